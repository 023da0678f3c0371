import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum import InputError
from inoculum.cli import main
from inoculum.core.options import TableOptions
from inoculum.imputation import fill, learners
from inoculum.io.tables.loading import load_table

NUMBERS = ["sugar", "acid"]
TAXA = ["Lactococcus", "Leuconostoc", "Pantoea", "Bacillus", "Other"]


def courses(batches=6, seed=0):
    """Simulated batches that turn sugar into acid, each at its own pace."""
    rng = np.random.default_rng(seed)
    batch, day = np.divmod(np.arange(batches * 6), 6)
    pace = rng.uniform(0.8, 1.2, batches) + 0.5 * (np.arange(batches) % 2)
    progress = 1 / (1 + np.exp(3 - day * pace[batch]))
    return pd.DataFrame(
        {
            "batch": [f"B{at}" for at in batch],
            "day": day,
            "grain": np.where(batch % 2, "rice", "barley"),
            "sugar": 40 * (1 - progress) * rng.lognormal(0, 0.02, len(day)),
            "acid": 9 * progress * rng.lognormal(0, 0.02, len(day)),
        }
    )


def community(batches=6):
    table = courses(batches)
    logs = np.outer(table["acid"], [0.4, 0.2, -0.4, -0.2, 0]) + np.array([-2, -1, 1, 0, 0])
    shares = 100 * np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return table[["batch", "day"]].join(pd.DataFrame(shares, columns=TAXA))


def holed(table, columns, share=0.15):
    hidden = np.random.default_rng(1).random((len(table), len(columns))) < share
    return table.assign(**table[columns].mask(hidden)), hidden


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def as_typed(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_the_default_beats_lines_in_time_and_states_its_error_and_intervals_truly():
    table = courses(25)
    gappy, hidden = holed(table, NUMBERS, 0.2)
    result = inoculum.impute(gappy)
    truth, filled = table[NUMBERS], result.filled

    def error(frame):
        return np.sqrt(np.mean(((frame[NUMBERS] - truth) / truth.std()).to_numpy()[hidden] ** 2))

    lines = gappy.groupby("batch")[NUMBERS].transform(
        lambda c: c.interpolate(limit_direction="both")
    )
    assert error(result.frame) < 0.4 * error(lines)
    assert 0.5 < result.accuracy.error / error(result.frame) < 2.5
    assert ((filled.low <= truth) & (truth <= filled.high)).to_numpy()[hidden].mean() >= 0.85


def test_every_row_column_and_digit_of_the_file_is_kept(tmp_path):
    table = holed(courses(), NUMBERS)[0].sample(frac=1, random_state=0).reset_index(drop=True)
    table = table.assign(remark="007", site=np.where(table["batch"] == "B0", "far", "near"))
    table = table.astype({"acid": object})
    table.loc[3, "acid"], table.loc[4, "remark"] = "<0.1", None
    table.loc[[5, 6, 7], "acid"] = ["-0.10", "2.0", "1.50E-03"]
    source, out = saved(table, tmp_path / "in.csv"), tmp_path / "out.csv"
    inoculum.impute(source, out, ignore=["remark"], where=["site=near"])
    before, after = as_typed(source), as_typed(out)
    gaps = (before == "") & before.columns.isin(NUMBERS) & (before[["site"]] == "near").to_numpy()
    assert (before != after).equals(gaps)

    marks = pd.read_csv(tmp_path / "out.filled.csv", dtype={"value": str})
    listed = list(zip(marks["row"] - 1, marks["column"], strict=True))
    assert listed == gaps.stack().loc[lambda gap: gap].index.tolist()
    assert marks["value"].tolist() == [after.loc[cell] for cell in listed]
    assert marks["value"].astype(float).between(marks["low"], marks["high"]).all()
    assert marks.query("column == 'sugar'")["low"].min() >= 0


@pytest.mark.parametrize("method", ["blend", "mice", "emb", "gri"])
def test_percentages_keep_their_total_by_any_method(method):
    gappy, hidden = holed(community(), TAXA, 0.1)
    filled = inoculum.impute(gappy, method=method, every=0.5).frame
    np.testing.assert_allclose(filled[TAXA].sum(axis=1), 100, atol=1e-6)
    assert filled[TAXA].min(axis=None) >= 0
    np.testing.assert_array_equal(filled.loc[gappy.index, TAXA].mask(hidden), gappy[TAXA])


def test_a_missing_count_follows_the_depth_of_its_own_sample():
    table = community(10)
    depths = np.random.default_rng(0).lognormal(10, 1, (len(table), 1))
    table[TAXA] = (table[TAXA] * depths / 100).round()
    gappy, hidden = holed(table, TAXA, 0.1)
    gappy.loc[8, TAXA], hidden[8] = np.nan, False
    counts = inoculum.impute(gappy, role=["Lactococcus:Other=part"]).frame[TAXA]
    assert np.median(np.abs(counts / table[TAXA] - 1).to_numpy()[hidden]) < 0.1
    assert (counts % 1 == 0).all(axis=None)
    lost, truth = counts.loc[8], table.loc[8, TAXA].astype(float)
    np.testing.assert_allclose(lost / lost.sum(), truth / truth.sum(), atol=0.08)


def test_a_species_that_was_not_inoculated_stays_zero():
    table = courses()
    table["yeast"] = table["acid"] * (table["grain"] == "rice")
    table.loc[[2, 15], "yeast"] = np.nan
    assert inoculum.impute(table).frame.loc[[2, 15], "yeast"].tolist() == [0, 0]


def test_what_is_fixed_for_a_batch_is_filled_alike_throughout_it():
    table = courses(12)
    table["warmth"] = np.where(table["grain"] == "rice", 30.5, 20.5)
    table["phase"] = np.where(table["day"] < 3, "growth", "rest")
    gappy = table.copy()
    gappy.loc[1, ["grain", "warmth", "phase"]] = gappy.loc[6:11, "grain"] = np.nan
    gappy.loc[12:17, "warmth"] = np.nan
    result = inoculum.impute(gappy)
    pd.testing.assert_frame_equal(result.frame[["grain", "phase"]], table[["grain", "phase"]])
    assert result.frame.loc[1, "warmth"] == 20.5
    (warmth,) = result.frame.loc[12:17, "warmth"].unique()
    assert abs(warmth - 20.5) < 3


def test_one_batch_on_four_days_becomes_a_six_hourly_grid_with_wide_intervals(tmp_path):
    inoculum.simulate("counts", tmp_path / "study")
    out = tmp_path / "fine.csv"
    result = inoculum.impute(tmp_path / "study" / "paper_form.csv", out, every="6h")
    assert as_typed(out)["day"].tolist() == [f"Day {1 + step / 4:g}" for step in range(25)]
    assert "6h is a step of 0.25" in str(result)
    model, taxa = result.filled.model, list(result.table.roles.parts)
    course = pd.read_csv(tmp_path / "study" / "truth.csv").drop_duplicates("day").set_index("day")
    truth = course.loc[model.frame["day"], taxa].to_numpy()
    new, low, high = model.kinds[taxa].to_numpy() >= 0, model.low[taxa], model.high[taxa]
    assert ((low <= truth) & (truth <= high)).to_numpy()[new].mean() > 0.85
    assert 2 < (high - low).to_numpy()[new].mean() < 30


def test_marks_survive_a_second_run_that_adds_rows_and_ignores_a_column(tmp_path):
    table = holed(courses(), NUMBERS)[0].assign(tank=lambda t: "T" + t["batch"])
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    inoculum.impute(saved(table, tmp_path / "in.csv"), first, method="gri")
    inoculum.impute(first, second, method="gri", every="12h", ignore=["acid", "tank"])

    def by_sample(path):
        marks, rows = as_typed(path.with_suffix(".filled.csv")), as_typed(path)
        keys = rows.loc[marks.pop("row").astype(int) - 1, ["batch", "day"]].to_numpy()
        return {(*key, *line) for key, line in zip(keys, marks.to_numpy(), strict=True)}

    assert by_sample(first) < by_sample(second)
    finer = as_typed(second)
    assert len(finer) == 66
    assert (finer["tank"] == "T" + finer["batch"]).all()
    made = load_table(second, TableOptions()).filled
    assert made["sugar"].sum() == table["sugar"].isna().sum() + 30


def test_earlier_fills_and_synthetic_rows_teach_nothing(tmp_path):
    table = courses()
    table.loc[3, "sugar"] = np.nan
    fakes = courses(seed=1).assign(batch=lambda t: "S" + t["batch"], sugar=999.5, synthetic=True)
    both = pd.concat([table.assign(synthetic=False), fakes], ignore_index=True)
    alone = inoculum.impute(table, method="gri").frame.loc[3, "sugar"]
    assert inoculum.impute(both, method="gri").frame.loc[3, "sugar"] == alone

    answers = []
    for value in (1.5, 999.5):
        table.loc[4, "sugar"] = value
        (tmp_path / "in.filled.csv").write_text(f"row,column,value\n5,sugar,{value}\n")
        filled = inoculum.impute(saved(table, tmp_path / "in.csv"), method="gri").frame
        assert filled.loc[4, "sugar"] == value
        answers.append(filled.loc[3, "sugar"])
    assert answers[0] == answers[1]


def test_each_multiple_imputation_is_a_table_with_its_own_marks(tmp_path, capsys):
    gappy, hidden = holed(courses(), NUMBERS)
    source, out = saved(gappy, tmp_path / "in.csv"), tmp_path / "out.csv"
    assert main(["impute", str(source), "--out", str(out), "--imputations", "3"]) == 0
    assert "mice" in capsys.readouterr().out
    draws = [load_table(tmp_path / f"out.{at}.csv", TableOptions()) for at in (1, 2, 3)]
    assert all((draw.filled[NUMBERS] == hidden).all(axis=None) for draw in draws)
    assert not draws[0].frame.equals(draws[1].frame)
    mean = sum(draw.frame[NUMBERS] for draw in draws) / 3
    np.testing.assert_allclose(pd.read_csv(out)[NUMBERS], mean, rtol=1e-5)


def test_a_column_measured_only_at_the_end_gets_wide_intervals_and_a_warning():
    table = courses()
    table["ethanol"] = table["acid"].where(table["day"] == 5)
    result = inoculum.impute(table.assign(never=np.nan), method="gri")
    assert "ethanol. Nothing could check" in str(result)
    assert "'never'" in str(result)
    assert result.filled.low.loc[0, "ethanol"] == 0
    assert result.frame["never"].isna().all()


def test_a_large_table_changes_method_and_says_so(monkeypatch):
    monkeypatch.setattr(learners, "MOST_PROCESS_CELLS", 50)
    table = courses(25)
    gappy, hidden = holed(table, NUMBERS)
    result = inoculum.impute(gappy)
    assert "in place of Gaussian processes" in str(result)
    errors = (result.frame[NUMBERS] - table[NUMBERS]) / table[NUMBERS].std()
    assert np.abs(errors.to_numpy()[hidden]).mean() < 0.1


def test_results_do_not_depend_on_the_number_of_jobs(monkeypatch):
    monkeypatch.setattr(fill, "_CELLS_FOR_PROCESSES", 0)
    gappy = holed(courses(), NUMBERS)[0]
    one, two = (inoculum.impute(gappy, jobs=jobs).marks for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_names_stay_text_in_the_report():
    gappy = holed(courses(), NUMBERS)[0].rename(columns={"acid": "<b>$acid_{$"})
    html = inoculum.impute(gappy, method="gri").page().html()
    assert "&lt;b&gt;$acid_{$" in html
    assert "<img" in html


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"every": "0.001s"}, "this table's limit"),
        ({}, {"every": "0"}, "above zero"),
        ({}, {"every": "soon"}, "no length of time"),
        ({"day": "time"}, {"every": "6h"}, "'time' does not state its unit"),
        ({}, {"every": "6h", "ignore": ["day"]}, "needs times"),
        ({}, {"method": "magic"}, "Choose from blend"),
        ({}, {"method": "rfi", "imputations": 5}, "mice or emb"),
        ({}, {"imputations": 1}, "Give 2 to"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(tmp_path, change, options, message):
    with pytest.raises(InputError, match=message):
        inoculum.impute(courses().rename(columns=change), tmp_path / "out.csv", **options)
    assert not list(tmp_path.iterdir())


def test_the_input_is_never_replaced(tmp_path):
    source = saved(courses(), tmp_path / "in.csv")
    with pytest.raises(InputError, match="is an input"):
        inoculum.impute(source, source, overwrite=True)


def test_lost_samples_of_real_reactors_are_recovered(real_data):
    table = pd.read_csv(real_data / "tables" / "ecoli.csv").drop(columns=["tryptophan", "ammonium"])
    numbers, lost = table.columns[4:], [2, 13, 26, 38, 51]
    gappy = table.copy()
    gappy.loc[lost, numbers] = np.nan
    errors = (inoculum.impute(gappy).frame[numbers] - table[numbers]) / table[numbers].std()
    assert np.sqrt((errors.loc[lost] ** 2).mean(axis=None)) < 0.25


def filled_keys(data):
    table = load_table(data, TableOptions())
    return set(
        table.filled.set_index([table.frame["batch"], table.frame["day"]])
        .stack()
        .loc[lambda x: x]
        .index
    )


def test_marks_follow_rows_that_were_sorted_or_removed(tmp_path):
    out = tmp_path / "out.csv"
    inoculum.impute(holed(courses(3), NUMBERS)[0], out, method="mice", every="12h")
    before, rows = filled_keys(out), pd.read_csv(out)
    rows[rows["batch"] != "B0"].sort_values("sugar").to_csv(out, index=False, sep=";", decimal=",")
    assert filled_keys(out) == {key for key in before if key[0] != "B0"} != set()


def test_marks_last_in_dataframes_and_in_folders(tmp_path):
    gappy, hidden = holed(courses(4), NUMBERS)
    frame = inoculum.impute(gappy, method="mice").frame
    assert len(filled_keys(frame)) == hidden.sum()
    assert filled_keys(frame.sort_values("acid")) == filled_keys(frame)
    assert inoculum.inspect(frame).facts["filled_cells"] == hidden.sum()
    inoculum.impute(gappy[:12], tmp_path / "a.csv", method="mice")
    inoculum.impute(gappy[12:], tmp_path / "b.csv", method="mice")
    assert filled_keys(tmp_path) == filled_keys(frame)


def test_the_marks_of_an_output_cannot_be_taken_for_those_of_its_input(tmp_path):
    courses().to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=r"data_full\.xlsx"):
        inoculum.impute(tmp_path / "data.csv", tmp_path / "data.xlsx")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_the_row_of_units_is_kept(tmp_path, name):
    (tmp_path / "in.csv").write_text("Zeit;Zucker\nh;g/L\n0;9,5\n6;8,5\n12;\n18;4,5\n24;2,5\n")
    inoculum.impute(tmp_path / "in.csv", tmp_path / name, method="mice")
    table = load_table(tmp_path / name, TableOptions())
    assert table.time_unit == "h"
    assert table.filled["Zucker"].tolist() == [False, False, True, False, False]


def test_plate_counts_are_filled_within_a_small_factor():
    table = courses()
    truth = (10 ** (2 + 0.7 * table["acid"])).round()
    gappy, hidden = holed(table.assign(LAB=truth), ["LAB"], 0.25)
    result = inoculum.impute(gappy)
    assert np.abs(np.log10(result.frame["LAB"] / truth)).max() < 0.5
    assert result.frame["LAB"][~hidden[:, 0]].tolist() == truth[~hidden[:, 0]].tolist()
    assert (result.marks["low"] > 0).all()
    assert "log10" in str(result)


@pytest.mark.parametrize(
    ("name", "top", "is_capped"),
    [
        ("Yield (%)", 100, True),
        ("percent_used", 100, True),
        ("yield", 100, False),
        ("DO %", 101, False),
    ],
)
def test_a_lone_percentage_is_not_filled_above_100(name, top, is_capped):
    dose = np.arange(40.0)
    values = np.where(dose < 36, top * dose / 35, np.nan)
    marks = inoculum.impute(pd.DataFrame({"dose": dose, name: values}), method="gri").marks
    assert (marks["value"].max() == 100) == is_capped
    assert (marks["high"].max() == 100) == is_capped


def test_overwriting_removes_an_earlier_run_s_further_imputations_and_no_other_file(tmp_path):
    (tmp_path / "out.7.csv").write_text("mine")
    for count in (3, 2):
        gappy = holed(courses(3), NUMBERS)[0]
        inoculum.impute(gappy, tmp_path / "out.csv", imputations=count, overwrite=True)
    assert {path.name.split(".")[1] for path in tmp_path.glob("out.[0-9]*")} == {"1", "2", "7"}


def test_text_in_a_filled_cell_is_kept_in_the_marks_through_a_second_run(tmp_path):
    table = courses().astype({"acid": object})
    table.loc[[3, 8, 14], "acid"] = ["4.2 or 4.7", None, "lost"]
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    inoculum.impute(saved(table, tmp_path / "lab.csv"), out=first)
    inoculum.impute(first, out=second)
    for path in (first, second):
        marks = pd.read_csv(path.with_suffix(".filled.csv"), keep_default_na=False)
        assert marks["typed"].tolist() == ["4.2 or 4.7", "", "lost"]
