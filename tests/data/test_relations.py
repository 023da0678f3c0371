"""Relations are planted in simulated tables, and must be found there and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from lab_tables import courses, ferments, plain

from inoculum.data.relations import learn_relations
from inoculum.data.roles import infer_roles


def measured(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    ranges = {"a": (1, 9), "b": (0.2, 3), "c": (0.1, 1), "start": (100, 200), "end": (5, 60)}
    return pd.DataFrame({name: rng.uniform(*ends, rows) for name, ends in ranges.items()})


def learned(frame):
    return [str(relation) for relation in learn_relations(frame, infer_roles(frame))]


FORMULAS = {
    "x = a + b + c": "a + b + c",
    "x = start - end": "start - end",
    "x = (a + b + c) / 3": "(a + b + c) / 3",
    "x = 1.8 * a + 32": "1.8 * a + 32",
    "x = 4 * a + 9 * b": "4 * a + 9 * b",
    "x = a / b": "a / b",
    "x = 1000 * a * b / start": "1000 * a * b / start",
    "x = 100 * a / (a + b)": "100 * a / (a + b)",
    "x = 100 * (start - end) / start": "100 * (start - end) / start",
    "x = (b - a) / c": "(b - a) / c",
    "x = log10(end)": "log10(end)",
}


@pytest.mark.parametrize("rounded_first", [True, False])
@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_is_found_and_holds_in_new_rows(text, rounded_first):
    known, new = (
        rows.round(2 if rounded_first else 12).eval(f"x = {FORMULAS[text]}").round(2)
        for rows in (measured(), measured(200, seed=1))
    )
    (relation,) = (one for one in learn_relations(known, infer_roles(known)) if one.certain)
    assert set(relation.columns) == {
        name for name in known if f" {name} " in f" {text} ".replace("(", " ").replace(")", " ")
    }
    assert not relation.broken(new, np.arange(200)).any()
    assert relation.broken(new.assign(x=new["x"] * 1.3), np.arange(200)).mean() > 0.9


def test_a_formula_is_written_for_the_column_that_was_computed():
    table = measured().round(2).eval("total = a + b").eval("ratio = c / b").round(3)
    assert set(learned(table)) == {"total = a + b", "ratio = c / b"}


def test_gaps_and_a_typo_do_not_hide_a_sum():
    table = measured(60).round(2).eval("total = a + b + c").round(2)
    table.loc[3, "total"] *= 10
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    assert learned(table) == learned(gappy) == ["total = a + b + c"]


def test_a_summand_that_is_seldom_above_zero_is_not_taken_for_typos():
    table = measured().round(2).assign(c=[4.2, 1.3, *[0] * 38]).eval("total = a + b + c").round(2)
    assert learned(table) == ["total = a + b + c"]


def test_a_total_of_more_columns_than_there_are_rows_is_found():
    peaks = pd.DataFrame(np.random.default_rng(0).lognormal(size=(15, 20)).round(2)).add_prefix("p")
    assert learned(peaks.assign(total=peaks.sum(axis=1))) == ["total = " + " + ".join(peaks)]


def test_an_ordering_is_found_unless_it_is_an_accident_of_scale():
    table = measured().round(2)
    table["left"] = (table["start"] - table["b"] * np.random.default_rng(1).random(40)).round(1)
    assert (table["c"] <= table["a"]).all() and (table["end"] <= table["start"]).all()
    assert "left <= start" in learned(table) or "left <= start" in learned(table.drop(columns="b"))
    assert learned(table.drop(columns="left")) == []


def test_names_lend_weight_to_an_ordering():
    rng = np.random.default_rng(0)
    total = rng.uniform(20, 200, 40).round()
    table = pd.DataFrame({"u": (total * rng.uniform(0.1, 0.6, 40)).round(), "v": total})
    assert learned(table) == []
    assert learned(table.set_axis(["free SO2", "total SO2"], axis=1)) == ["free SO2 <= total SO2"]


def test_a_chain_of_categories_is_found_link_by_link():
    strain = np.arange(48) % 8
    names = {"strain": strain, "species": strain // 2, "genus": strain // 4}
    table = plain(48).assign(**{name: [f"{name}{n}" for n in at] for name, at in names.items()})
    assert set(learned(table)) == {"strain determines species", "species determines genus"}


def test_a_running_total_is_found_to_never_fall():
    assert "gas never falls within a batch" in learned(ferments())


def test_columns_that_only_correlate_have_no_relation():
    rng = np.random.default_rng(0)
    alike = pd.DataFrame(rng.normal(10, 1, (40, 1)) + rng.normal(0, 0.3, (40, 8))).round(1)
    scores = pd.DataFrame(rng.integers(1, 4, (40, 8)))
    for table in (
        plain(),
        courses().drop(columns="yeast"),
        alike.add_prefix("x"),
        scores.add_prefix("x"),
    ):
        assert learned(table) == []
