"""Each finding fires on a planted case, and none on a clean one."""

import numpy as np
import pandas as pd
import pytest
from studies import study_of, table, traces, with_columns

from inoculum.training.assessment import assess
from inoculum.training.catalogue import build_recipes
from inoculum.training.checks.advice import ADVICE
from inoculum.training.checks.design import confounded_labels
from inoculum.training.checks.samples import typos


def codes(data, **options):
    study = study_of(data, **options)
    recipes = build_recipes(study, ["pls-da" if study.classes else "pls"], seed=0)
    return {finding.code for finding in assess(study, recipes, seed=0).findings}


def days(numbers):
    return (np.datetime64("2024-01-01") + np.asarray(numbers)).astype(str)


def changed(change, records=None):
    records = records or traces()
    change(records.values)
    return records


def with_qcs(spread):
    records = traces(groups=9)
    records.values[-4:] = records.values[-1] * (1 + spread * np.array([-1, 1, -1, 1]))[:, None]
    return with_columns(records, role=["sample"] * 32 + ["qc"] * 4)


def twins():
    records = traces(groups=10, each=2, group="")
    records.values[1::2] = records.values[::2] + np.random.default_rng(0).normal(0, 0.2, (20, 200))
    return records


def markers_swapped_on_the_last_days():
    records = traces(groups=18, date=days(np.arange(72) // 4))
    records.values[48:] = traces(groups=18, signal=0, seed=1).values[48:]
    return records


def one_class_first():
    records = traces(groups=16, each=1)
    later = 40 * (records.samples["label"] == "class 1")
    return with_columns(records, group="", date=days(np.arange(32) + later))


def told_only_late():
    rows = table(24)
    is_fast, is_late = rows["label"] == "fast", rows["day"] == rows["day"].max()
    noise = np.random.default_rng(0).normal(size=len(rows))
    return rows[["batch", "day", "label"]].assign(acid=noise + 9 * (is_fast & is_late))


PLANTED = {
    "outcome-of-batch": told_only_late,
    "class-in-one-group": lambda: with_columns(traces(), label=["rare"] * 2 + ["a", "b"] * 15),
    "worse-on-later-days": markers_swapped_on_the_last_days,
    "no-better-than-chance": lambda: traces(signal=0),
    "untested-mixtures": lambda: traces(groups=4),
    "giveaway-column": lambda: table().assign(code=lambda t: (t["label"] == "fast") * 7.5),
    "label-confounded": one_class_first,
    "conflicting-duplicates": lambda: changed(lambda X: np.copyto(X[2], X[0])),
    "duplicates": lambda: changed(lambda X: np.copyto(X[1], X[0])),
    "ungrouped-replicates": lambda: with_columns(twins(), group=[str(n % 7) for n in range(40)]),
    "typo": lambda: table().assign(salt=lambda t: t["salt"].mask(t.index == 4, -999)),
    "nested-groups": lambda: traces(groups=12, tank=[f"T{n // 8}" for n in range(48)]),
    "too-few-groups": lambda: traces(groups=4),
    "blank-record": lambda: changed(lambda X: np.copyto(X[3], 5 + np.sin(np.arange(200)))),
    "saturated-record": lambda: traces(saturated=[0.01] + [0.0] * 31),
    "outlying-record": lambda: changed(lambda X: np.copyto(X[3, 180:195], 400)),
    "unstable-qc": lambda: with_qcs(0.5),
}


@pytest.mark.parametrize("code", ADVICE)
def test_a_planted_fault_is_found(code):
    assert code in codes(PLANTED[code](), mixtures=2 if code == "untested-mixtures" else None)


@pytest.mark.parametrize("seed", range(3))
def test_clean_studies_have_no_findings(seed):
    run = np.arange(48)
    extras = {"date": days(run // 4), "operator": np.where(run % 2, "A", "B"), "saturated": 0.0}
    assert codes(traces(groups=12, seed=seed, **extras)) == set()
    assert codes(traces(groups=12, seed=seed, group="")) == set()
    assert codes(table(seed=seed)) == set()
    assert codes(table(seed=seed), target="acid") == set()


def test_steady_qc_runs_and_grouped_replicates_are_no_findings():
    assert codes(with_qcs(0.02)) == set()
    assert codes(with_columns(twins(), group=[str(n // 2) for n in range(40)])) == set()


def test_an_operator_who_runs_one_class_is_a_confounder():
    records = traces(groups=12)
    operators = records.samples["label"].map({"class 0": "A", "class 1": "B"})
    assert "label-confounded" in codes(with_columns(records, operator=operators))


def test_near_twins_without_groups_are_grouped_and_so_are_no_finding():
    assert codes(twins()) == set()


def confounders(data, **options):
    return [finding.message for finding in confounded_labels(study_of(data, **options))]


@pytest.mark.parametrize("each", [3, 8])
def test_classes_that_follow_the_run_order_are_confounded(each):
    records = traces(groups=1, each=each, group="", injection=np.arange(2 * each).astype(str))
    assert "the run order" in confounders(records)[0]
    in_turns = np.arange(2 * each).reshape(-1, 2).T.ravel().astype(str)
    assert not confounders(with_columns(records, injection=in_turns))


@pytest.mark.parametrize("condition", ["column", "programme", "method"])
def test_classes_or_amounts_that_differ_in_their_headers_are_confounded(condition):
    records = traces(groups=1, each=4, group="", amount=list("12346789"))
    apart = with_columns(records, **{f"header {condition}": np.repeat(["old", "new"], 4)})
    assert f"the {condition} in the files' headers" in confounders(apart)[0]
    assert confounders(with_columns(apart, label=apart.samples["amount"]), target="amount")
    assert not confounders(with_columns(records, **{f"header {condition}": ["old", "new"] * 4}))


def test_the_time_stamps_or_the_column_in_a_table_can_be_confounders():
    rows = table().drop(columns=["batch", "day"]).sort_values("label")
    stamps = pd.date_range("2024-01-13 08:00", periods=60, freq="10min").astype(str)
    assert "the run order" in confounders(rows.assign(date=stamps))[0]
    assert confounders(rows.assign(**{"GC column": np.repeat(["DB5", "WAX"], 30)}))


def test_a_class_that_is_run_first_on_every_day_is_confounded():
    assert confounders(traces(order=np.arange(32).astype(str)))
    turns = np.arange(32).reshape(8, 4)
    turns[::2] = turns[::2, ::-1]
    assert not confounders(traces(order=turns.ravel().astype(str)))


def test_an_amount_that_follows_the_order_or_the_operator_of_a_table_is_confounded():
    rows = table().drop(columns=["batch", "day", "label"])
    rising = rows["acid"].rank().astype(int)
    ordered = rows.assign(**{"Run order": rising})
    assert "the run order" in confounders(ordered, target="acid")[0]
    assert "Run order" not in study_of(ordered, target="acid").input_columns
    assert confounders(rows.assign(operator=np.where(rising > 30, "A", "B")), target="acid")
    shuffled = np.random.default_rng(0).permutation(rising)
    assert not confounders(rows.assign(order=shuffled), target="acid")


@pytest.mark.parametrize(
    ("column", "value"),
    [("acid", 9999), ("acid", -999), ("acid", 78), ("salt", 0.05), ("salt", 51)],
)
@pytest.mark.parametrize("unit", [1, 1e-13])
def test_a_stray_target_or_input_is_named_by_its_row(column, value, unit):
    rows = table()
    rows.loc[4, column] = value
    rows[column] *= unit
    [found] = typos(study_of(rows, target="acid"))
    assert found.message.endswith(f"{column} is {value * unit:.6g} in row 5.")


def test_counts_that_span_many_orders_of_magnitude_are_no_strays():
    rows = table().assign(cfu=10 ** np.random.default_rng(0).normal(5, 1.5, 60))
    assert not list(typos(study_of(rows, target="cfu")))


def with_qc_rows(**columns):
    rows = table().drop(columns=["batch", "day"])
    rows.loc[::10, ["acid", "sugar", "salt"]] = np.outer([0.9, 1.1] * 3, [7, 16, 5])
    is_qc = rows.index % 10 == 0
    for name, (qc, other) in columns.items():
        rows[name] = np.where(is_qc, qc, rows.get(name, other))
    return rows


@pytest.mark.parametrize(
    "columns",
    [{"label": ("pooled QC", "")}, {"role": ("qc", "sample")}, {"Sample type": ("QC", "Unknown")}],
    ids=str,
)
def test_qc_rows_of_a_table_are_controls(columns):
    study = study_of(with_qc_rows(**columns))
    assert (study.classes, len(study.samples), len(study.unlabelled)) == (["fast", "slow"], 54, 0)
    assert study.input_columns == ["acid", "sugar", "salt"]
    assert study.controls.qc_deviation == pytest.approx(pd.Series([0.9, 1.1] * 3).std())


def test_blanks_are_a_class_if_there_is_only_one_other():
    rows = table().replace({"label": {"slow": "blank"}})
    assert study_of(rows).classes == ["blank", "fast"]


def test_a_number_in_other_units_gives_a_numeric_target_away():
    assert "giveaway-column" in codes(table().assign(mM=lambda t: t["acid"] * 11), target="acid")


def test_qc_deviation_is_that_of_the_planted_amounts():
    study = study_of(with_qcs(0.1))
    controls = assess(study, build_recipes(study, ["pls-da"], 0), 0).controls
    assert controls.qc_deviation == pytest.approx(pd.Series([0.9, 1.1] * 2).std(), rel=0.05)


def test_regions_are_the_planted_markers():
    records = traces(groups=12)
    study = study_of(records)
    top = assess(study, build_recipes(study, ["pls-da"], 0), 0).regions.table[:2]
    top = top.sort_values("highest in")
    assert top["retention_time (min)"].tolist() == pytest.approx([3.5, 6.0], abs=0.11)
    assert top["stability"].tolist() == [1, 1]


@pytest.mark.parametrize(("name", "values"), [("source", list("ABCDEF")), ("patient", range(6))])
def test_a_few_large_families_with_no_groups_are_found(name, values):
    rows = table().drop(columns=["batch", "day"]).sort_values("label")
    rows = rows.assign(**{name: np.repeat(values, 10)})
    # Left to itself, a column of patients becomes the groups.
    assert "nested-groups" in codes(rows, role=["patient=count"] if name == "patient" else [])


def test_a_single_time_course_is_too_few_groups():
    rows = table(4).drop(columns=["batch", "label"]).assign(day=np.arange(20))
    assert "too-few-groups" in codes(rows, target="acid")


def test_a_column_of_noise_is_not_called_stable():
    study = study_of(table(), target="acid")
    columns = assess(study, build_recipes(study, ["pls"], 0), 0).regions.table.set_index("column")
    assert columns["stability"]["day"] == 1
    assert columns["stability"]["salt"] < 0.5


def test_a_stray_amount_of_a_record_is_named_by_its_file():
    amounts = ["19.5", "21", "20.2", "9999", "18.8", "22.1", "20.9", "19.1"]
    [found] = typos(study_of(traces(groups=2, label=amounts), target="mM"))
    assert "mM is 9999 in run3.csv" in found.message
