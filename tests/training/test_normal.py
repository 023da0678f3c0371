"""Models of what is normal, on simulated good batches with faults planted in new ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orth
from studies import traces, with_columns, write_traces

import inoculum
from inoculum.store import load_model
from inoculum.training import NormalModel
from inoculum.training.normal.task import OneClass

DAYS = np.arange(6)


def brews(count=14, seed=0, days=DAYS):
    """Sugar falls along an S-curve and becomes ethanol. Acid and salt keep their level."""
    rng = np.random.default_rng(seed)
    batch, day = np.repeat(np.arange(count), len(days)), np.tile(days, count)
    sugar = 100 / (1 + np.exp(2 * (day - 2.5 + rng.normal(0, 0.08, count)[batch])))
    return pd.DataFrame(
        {
            "batch": [f"B{seed}-{number}" for number in batch],
            "day": day,
            "label": "good",
            "sugar": 5 + sugar + rng.normal(0, 1, len(day)),
            "ethanol": 55 - sugar / 2 + rng.normal(0, 0.5, len(day)),
            "acid": 2 + rng.normal(0, 0.05, count)[batch] + rng.normal(0, 0.1, len(day)),
            "salt": rng.normal(5, 0.5, len(day)),
        }
    )


def good_traces(groups=10, each=3, seed=0):
    return traces(groups, each, classes=1, seed=seed, label="good")


def codes(notes):
    return [note.code for note in notes if hasattr(note, "code")]


@pytest.fixture(scope="module")
def brewery(tmp_path_factory):
    out = tmp_path_factory.mktemp("normal")
    return inoculum.train(brews(), out), load_model(out / "model.inoculum"), out


@pytest.fixture(scope="module")
def trace_model():
    return inoculum.train(good_traces()).model


def test_the_measured_false_alarms_are_those_of_fresh_good_batches(brewery):
    result, model, out = brewery
    fresh = inoculum.predict(model, brews(150, seed=1))
    assert result.score.low < fresh.table["unfamiliar"].mean() < result.score.high
    assert fresh.score["false_alarms"] == pytest.approx(0.1, abs=0.06)
    assert pd.read_csv(out / "out_of_fold.csv")["unfamiliar"].mean() == result.score.value
    assert "false alarm" in (out / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_limits_give_the_rate_that_was_set(rate):
    rng = np.random.default_rng(0)
    fresh, passed = rng.chisquare(8, (4000, 5)), []
    for _ in range(40):
        limits = OneClass(["good"]).limits(rng.chisquare(8, (60, 5)), np.arange(60), rate)
        passed.append((fresh > limits[1]).any(axis=1).mean())
    assert np.mean(passed) == pytest.approx(rate, rel=0.3)


def test_a_stuck_batch_is_unusual_for_its_age_and_its_columns_are_named(brewery):
    late = brews(1, seed=2)
    late.loc[4, ["sugar", "ethanol"]] = late.loc[2, ["sugar", "ethanol"]]
    late.loc[1, "acid"] = 3.2
    calls = inoculum.predict(brewery[1], late).table
    assert (calls["novelty"][[1, 4]] > 2).all()
    assert calls["differs_in"][1].startswith("high acid (3.2, usually 2")
    assert {"high sugar", "low ethanol"} == {
        x[:11].strip() for x in calls["differs_in"][4].split("; ")
    }


def test_ages_outside_the_known_ones_are_said_and_those_between_are_not_flagged(brewery):
    calls = inoculum.predict(brewery[1], brews(20, seed=3, days=np.r_[1.5, 3.5, 9])).table
    assert set(calls["reason"][calls["day"] == 9]) == {"its day is outside the known 0 to 5"}
    assert calls["unfamiliar"][calls["day"] < 9].mean() < 0.2


def test_a_gap_is_no_fault_and_hides_none(brewery):
    rows = brews(20, seed=4).assign(ethanol=np.nan)
    rows.loc[0, "acid"], rows.loc[1, "day"] = 3.2, np.nan
    result = inoculum.predict(brewery[1], rows)
    assert result.table["unfamiliar"][0]
    assert result.table["unfamiliar"].mean() < 0.2
    assert "unknown-age" in codes(result.notes)


def test_an_age_that_foretells_nothing_is_not_used():
    rows = brews().drop(columns=["sugar", "ethanol"])
    model = inoculum.train(rows).model
    assert model.age is None
    assert (
        inoculum.predict(model, rows.assign(day=rows["day"] + 50)).table["unfamiliar"].mean() < 0.2
    )


def test_good_rows_may_be_chosen_by_a_column_that_is_then_no_input():
    rows = brews().rename(columns={"label": "status"})
    rows.loc[:11, ["status", "acid"]] = "sour", 4.0
    model = inoculum.train(rows, where={"status": "good"}, false_alarms=0.2).model
    result = inoculum.predict(model, rows)
    assert result.score["caught"] == 1
    assert result.table["differs_in"][:12].str.startswith("high acid").all()


def test_a_column_that_names_each_batch_raises_no_alarm_and_a_steady_one_does():
    def with_more(rows):
        return rows.assign(malt="lot " + rows["batch"].str[::-1], lactate=0.0)

    model = inoculum.train(with_more(brews()), group="batch").model
    fresh = with_more(brews(10, seed=5))
    fresh.loc[0, "lactate"] = 1.5
    calls = inoculum.predict(model, fresh).table
    assert calls["unfamiliar"][0]
    assert calls["differs_in"][0].startswith("high lactate (1.5, usually 0)")
    assert calls["unfamiliar"].mean() < 0.25


def test_few_groups_are_said_and_one_gives_no_rate():
    few, one = (inoculum.train(brews(count, days=np.arange(0, 6, 0.5))) for count in (3, 1))
    assert one.score is None
    assert few.score.high > 0.25
    assert all("too-few-groups" in codes(each.assessment.findings) for each in (few, one))


def test_unlabelled_data_counts_as_good_only_when_that_is_said(tmp_path):
    rows = brews().drop(columns="label")
    rows.to_csv(tmp_path / "good_batches.csv", index=False)
    assert isinstance(inoculum.train(tmp_path / "good_batches.csv").model, NormalModel)
    assert isinstance(inoculum.train(rows, task="normal").model, NormalModel)
    with pytest.raises(inoculum.InputError, match="--task normal"):
        inoculum.train(rows)


def test_a_new_peak_is_found_where_it_was_planted(trace_model, tmp_path):
    fresh = good_traces(seed=1)
    time, values = fresh.axes[0].values, fresh.values.copy()
    values[0] += 12 * np.exp(-(((time - 5.5) / 0.12) ** 2))
    values[1] *= 5
    calls = inoculum.predict(trace_model, replace(fresh, values=values), tmp_path / "a.csv").table
    assert calls["novelty"][:2].min() > max(1, calls["novelty"][2:].max())
    assert calls["differs_in"][0].startswith("more signal at retention time")
    assert float(calls["differs_in"][0].split()[5]) == pytest.approx(5.5, abs=0.1)
    assert "times the usual" in calls["differs_in"][1]
    assert "The most unusual samples" in (tmp_path / "a.report.html").read_text(encoding="utf-8")


def test_a_records_result_is_the_same_alone(trace_model):
    fresh = good_traces(2, seed=2)
    together = inoculum.predict(trace_model, fresh).table["novelty"]
    alone = inoculum.predict(trace_model, fresh.take(np.array([4]))).table["novelty"]
    assert alone[0] == pytest.approx(together[4], abs=2e-3)


def test_records_take_their_age_from_the_sheet_or_their_names(tmp_path):
    def growing(groups, seed):
        records = good_traces(groups, 4, seed)
        hours = np.tile([0, 24, 48, 72], groups)
        peak = np.exp(-(((records.axes[0].values - 5.5) / 0.12) ** 2))
        values = (records.values + hours[:, None] * peak).astype(np.float32)
        return with_columns(replace(records, values=values), hour=hours.astype(str))

    model, fresh = inoculum.train(growing(6, 0)).model, growing(1, 1).take(np.array([1, 1]))
    named = with_columns(fresh, file=["a_1d.csv", "b_3d.csv"])
    folder = write_traces(named, tmp_path / "new")
    (folder / "samples.csv").unlink()
    for data in (with_columns(fresh, hour=["24", "72"]), folder):
        calls = inoculum.predict(model, data).table
        assert calls["novelty"][0] < 1.3 < calls["novelty"][1]
        assert calls["differs_in"][1].startswith("less signal at retention time 5.")


@pytest.mark.parametrize("hours", [np.zeros(24), np.tile([0, 1, 2], 8)])
def test_the_stored_arrays_cannot_be_mixed_into_a_training_record(hours):
    def with_own_peaks(seed):
        records = good_traces(8, seed=seed)
        values = records.values.copy()
        values[np.arange(24), 8 * np.arange(24) + 3 * seed] += 12
        values[:, 110:114] += 30 * hours[:, None]
        return with_columns(replace(records, values=values), hour=hours.astype(str))

    known, strangers = map(with_own_peaks, (0, 1))
    alignment, last = inoculum.train(known).model.novelty
    seen = last.viewed(alignment.transform(np.r_[known.values, strangers.values]))[0][:, :-1]
    span = orth(
        np.vstack([last.course_[:, :-1], last.offsets_, last.usual_, last.spreads_]).T, 1e-5
    )
    own, other = np.linalg.norm(seen - seen @ span @ span.T, axis=1).reshape(2, 24)
    assert own.min() > 0.4 * other.min()


def test_an_alarm_that_categories_raise_blames_no_number():
    kinds = np.resize(["ale", "lager"], 60)
    good = pd.DataFrame(
        {
            "yeast": kinds,
            "room": np.where(kinds == "ale", "warm", "cold"),
            "pH": np.random.default_rng(0).normal(4.2, 0.05, 60),
        }
    )
    model = inoculum.train(good, task="normal", jobs=1).model
    odd = pd.DataFrame({"yeast": ["ale"], "room": ["cold"], "pH": [4.21]})
    assert list(inoculum.predict(model, odd).table["differs_in"]) == ["a rare mix of categories"]
