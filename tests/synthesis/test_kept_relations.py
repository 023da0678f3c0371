"""Synthetic rows keep the relations of real ones, and `compare` checks them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from lab_tables import acids, ferments, plain

import inoculum
from inoculum.core.notes import Decision
from inoculum.fidelity.tables import judgement, learners
from inoculum.synthesis import TreeSampler


@pytest.fixture(autouse=True)
def quick_scores(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 2)
    monkeypatch.setattr(judgement, "HALVINGS", 1)
    monkeypatch.setattr(judgement, "DETECTION_HALVINGS", 1)


def assert_acids_add_up(made, ratio_error=0.00051):
    assert (made["total"] - made["lactate"] - made["acetate"]).abs().max() < 1e-9
    assert (made["ratio"] - made["lactate"] / made["acetate"]).abs().max() < ratio_error
    assert (made["sugar_end"] <= made["sugar_start"]).all()
    assert (made["species"].str[-1].astype(int) == made["strain"].str[-1].astype(int) // 2).all()
    assert (made[["lactate", "acetate"]] > 0).all(axis=None)


def impossible(real, made):
    counts = inoculum.compare(real, made).judgement.impossible["synthetic"]
    return {name.removeprefix("a breach of ").strip("'"): n for name, n in counts.items() if n}


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"given": {"total": acids()["total"][0]}},
        {"given": {"sugar_end": (40, None), "species": "species 1"}},
        {"given": {"total": (4, 9), "ratio": (2, 9)}},
        {"method": "tgan", "steps": 2},
    ],
)
def test_rows_keep_sums_ratios_orderings_and_lookups(asked):
    if "method" in asked:
        pytest.importorskip("torch")
    made = inoculum.synthesize(acids(), count=100, **asked).frame
    assert len(made) == 100
    assert_acids_add_up(made)


def test_each_relation_is_shown_and_rows_stay_new_and_in_range():
    real, result = acids(), inoculum.synthesize(acids(), count=200)
    shown = " ".join(note.what for note in result.notes if isinstance(note, Decision))
    for text in ("total = lactate + acetate", "sugar_end <= sugar_start", "strain determines"):
        assert text in shown
    assert len(result.frame.merge(real, on=["lactate", "acetate"])) < 10
    assert result.frame["ratio"].between(real["ratio"].min(), real["ratio"].max()).all()


def test_rows_that_must_move_far_towards_real_ones_keep_their_categories():
    rng = np.random.default_rng(0)
    real = acids().assign(gain=rng.normal(0, 5, 40).round(2), loss=rng.normal(0, 5, 40).round(2))
    real["balance"] = (real["gain"] / real["loss"]).round(3)
    real["share"] = (real["gain"] / (real["gain"] + real["loss"])).round(3)
    made = inoculum.synthesize(real, count=400).frame
    assert_acids_add_up(made)
    assert made["balance"].to_numpy() == pytest.approx(made["gain"] / made["loss"], abs=0.00051)


def test_a_sum_that_was_not_rounded_stays_exact():
    real = pd.DataFrame(np.random.default_rng(0).lognormal(size=(30, 2)), columns=["a", "b"])
    made = inoculum.synthesize(real.assign(total=real["a"] + real["b"])).frame
    assert made["total"].to_numpy() == pytest.approx(made["a"] + made["b"], abs=1e-12)


def test_the_sampler_keeps_a_relation_with_its_target():
    real = acids()
    X, y = TreeSampler(random_state=0).fit_resample(real.drop(columns="total"), real["total"])
    assert len(X) == 80
    assert_acids_add_up(X.assign(total=y))


@pytest.mark.parametrize("asked", [{}, {"every": "6h"}])
def test_batches_keep_their_formulas_and_trends(asked):
    made = inoculum.synthesize(ferments(), factor=2, **asked).frame
    assert (made["used"] - made["start"] + made["sugar"]).abs().max() < 1e-9
    assert (made.loc[made["hour"] == 0, ["used", "ethanol"]] == 0).all(axis=None)
    begun = made[made["used"] > 0]
    assert (begun["yield"] - begun["ethanol"] / begun["used"]).abs().max() < 0.00051
    assert begun["yield"].std() < 0.03  # 0.02 in the real batches
    batches = made.groupby("batch")
    assert batches["gas"].diff().min() >= 0
    assert set(batches.size()) == {9 if asked else 6}
    assert (batches[["start", "salt", "lot", "vessel_id"]].nunique() == 1).all(axis=None)


def test_each_made_batch_has_a_lot_and_a_vessel_of_its_own():
    real, made = ferments(), inoculum.synthesize(ferments(), factor=2).frame
    for name in ("lot", "vessel_id"):
        assert made[name].nunique() == 16 and not made[name].isin(real[name]).any()
    assert impossible(real, made) == {}


def test_compare_counts_the_rows_that_break_each_relation():
    made = acids(60, seed=1)
    made.loc[:1, "total"] += 0.02
    made.loc[10:12, "ratio"] *= 1.1
    made.loc[20, "sugar_end"] = made.loc[20, "sugar_start"] + 1
    made.loc[30, "species"] = "species 2"
    assert impossible(acids(), made) == {
        "total = lactate + acetate": 2,
        "ratio = lactate / acetate": 3,
        "sugar_end <= sugar_start": 1,
        "strain determines species": 1,
    }


def test_compare_sees_running_totals_that_fall():
    made = ferments(seed=1)
    made["gas"] = made.groupby("batch")["gas"].transform(lambda gas: gas.to_numpy()[::-1])
    assert list(impossible(ferments(), made)) == ["gas never falls within a batch"]


def test_new_real_rows_are_not_impossible_even_if_one_breaks_what_had_only_held_so_far():
    assert impossible(acids(), acids(200, seed=1)) == {}
    new = ferments(seed=1)
    new.loc[5, "ethanol"] = new.loc[4, "ethanol"] - 0.1
    real, new = (rows.drop(columns="yield") for rows in (ferments(), new))
    assert impossible(real, new) == {}


@pytest.mark.parametrize("unit", [2.0**-45, 2.0**140])
def test_the_unit_of_a_column_changes_nothing_and_raises_no_warning(unit):
    real = plain(60).assign(sugar=np.random.default_rng(0).normal(0, 1e-5, 60) + plain(60)["sugar"])
    with warnings.catch_warnings(action="error"):
        one, other = (
            inoculum.synthesize(real.assign(sugar=real["sugar"] * size)).frame for size in (1, unit)
        )
    pd.testing.assert_frame_equal(one, other.assign(sugar=other["sugar"] / unit), rtol=1e-4)


def test_many_small_classes_raise_no_warning():
    real = plain(40).assign(label=[f"class {number // 2}" for number in range(40)])
    with warnings.catch_warnings(action="error"):
        inoculum.compare(real, inoculum.synthesize(real).frame)
