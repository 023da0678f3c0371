"""What nobody measured, and many batches at once, on curves whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import inoculum
from inoculum.forecasting import ForecastRequest, backtest
from inoculum.forecasting.parting import read_cellar

SPARSE, DAILY = [0, 3, 12, 24], np.arange(13.0)
MIDDLES = np.linspace(4, 6, 8)


@pytest.fixture(autouse=True)
def _few_folds(monkeypatch):
    monkeypatch.setattr(backtest, "_FOLDS", 3)


def density(hours, middle):
    return 0.1 + 2 * expit(np.subtract(hours, middle))


def wells(hours, middles=MIDDLES, name="past"):
    rng = np.random.default_rng(len(hours))
    return pd.concat(
        pd.DataFrame(
            {
                "batch": f"{name}{at}",
                "hour": hours,
                "OD": density(hours, middle) + rng.normal(0, 0.003, len(hours)),
            }
        )
        for at, middle in enumerate(middles)
    )


def tank(name, days, pace=1.0, stuck=0.0):
    gravity = np.maximum(1.010 + 0.04 * expit(3 - pace * days), stuck)
    return pd.DataFrame({"tank": name, "day": days, "gravity": gravity.round(4)})


FINISHED = pd.concat(
    tank(f"P{at}", DAILY, pace) for at, pace in enumerate(np.linspace(0.8, 1.2, 8))
)
RUNNING = pd.concat(
    [tank("young", DAILY[:3]), tank("stuck", DAILY[:8], stuck=1.03), tank("late", DAILY[:6], 0.9)]
)
CELLAR = pd.concat([FINISHED, RUNNING], ignore_index=True)


def forecast(table, **options):
    return inoculum.forecast(table, jobs=1, **options)


@pytest.fixture(scope="module")
def sparse():
    return forecast(wells(SPARSE), running=wells([0, 3], [5], "new"), until="OD > 1.1")


def test_a_time_in_a_gap_is_covered_and_nearer_than_a_straight_line_puts_it(sparse):
    straight = np.interp(1.1, density([3, 12], 5), [3, 12])
    assert sparse.crossing.low < 5 < sparse.crossing.high
    assert abs(sparse.crossing.time - 5) < (straight - 5) / 3


def test_bands_hold_the_values_in_a_gap(sparse):
    curves = sparse.curves
    assert curves["time"].between(4, 11).sum() > 5
    truth = density(curves["time"], 5)
    assert ((curves["low"] < truth + 0.01) & (truth - 0.01 < curves["high"])).all()


def test_the_back_test_claims_nothing_that_fell_in_a_gap(sparse):
    timing = sparse.backtest.timing
    assert (timing.in_interval, timing.missed, timing.gap) == (0, 0, 9)
    assert "could not be checked" in str(sparse)
    assert "samples 9 h apart" in str(sparse)


def test_a_sample_in_the_gap_is_advised_and_narrows_the_interval(sparse):
    assert 3.5 < sparse.outlook.next_sample.time < 6
    assert "would narrow the interval most" in str(sparse)
    running = wells([0, 3, 4.5], [5], "new")
    later = forecast(wells(SPARSE), running=running, until="OD > 1.1").crossing
    assert later.low < 5 < later.high
    assert later.time == pytest.approx(5, abs=0.15)
    assert later.high - later.low < sparse.crossing.high - sparse.crossing.low


def test_the_newest_readings_of_a_dense_log_count():
    past, hours = wells(np.arange(0, 12, 0.05)), np.arange(0, 3.42, 0.05)
    running = wells(hours, [5], "new")
    plain = forecast(past, running=running, until="OD > 1.5")
    running.loc[running["hour"] > 3.32, "OD"] += 0.05
    assert plain.crossing.time == pytest.approx(5 + logit(0.7), abs=0.1)
    assert plain.results["last_sample"] == hours[-1]
    assert forecast(past, running=running, until="OD > 1.5").crossing.time < plain.crossing.time


def test_nothing_is_borrowed_from_a_kind_that_was_followed_for_longer():
    kinds = {"ale": DAILY[:8], "lager": DAILY}
    past = pd.concat(
        tank(f"{kind}{at}", days, 1 + at / 20).assign(kind=kind)
        for kind, days in kinds.items()
        for at in range(4)
    )
    running = pd.concat(tank(kind, DAILY[:3]).assign(kind=kind) for kind in kinds)
    ends = forecast(past, running=running).curves.groupby("batch")["time"].max()
    assert ends.to_dict() == {"ale": 7, "lager": 12}


def test_a_cellar_lists_the_stalled_batch_first_and_times_the_others(tmp_path):
    forecast(CELLAR, out=tmp_path, until="gravity < 1.012")
    rows = pd.read_csv(tmp_path / "batches.csv", index_col="batch")
    assert list(rows)[:5] == ["time", "low", "high", "chance_not_met", "stalled"]
    assert rows["stalled"].to_dict() == {"stuck": True, "late": False, "young": False}
    assert rows.index[0] == "stuck"
    assert np.isnan(rows.at["stuck", "time"])
    truth = (3 - logit(0.05)) / np.array([1, 0.9])
    np.testing.assert_allclose(rows.loc[["young", "late"], "time"], truth, atol=0.25)
    assert "stuck has stalled: gravity is at 1.030" in (tmp_path / "report.html").read_text("utf-8")


def test_a_batch_is_forecast_alike_alone_and_in_a_cellar():
    alone, among = (
        forecast(FINISHED, running=rows, until="gravity < 1.012").batches.set_index("batch")
        for rows in (RUNNING[RUNNING["tank"] == "late"], RUNNING)
    )
    pd.testing.assert_series_equal(alone.loc["late"], among.loc["late"])


def test_one_batch_with_no_forecast_does_not_stop_the_cellar():
    running = pd.concat([tank("young", DAILY[:3]), tank("old", np.arange(20.0))])
    result = forecast(FINISHED, running=running)
    assert set(result.curves["batch"]) == {"young"}
    assert [note.code for note in result.notes if hasattr(note, "code")] == ["no-forecast"]


def test_the_time_of_a_stable_gravity_matches_the_known_one():
    until = "gravity < 1.02 and stable for 2 days within 0.001"
    crossing = forecast(FINISHED, running=tank("new", DAILY[:4]), until=until).crossing
    days = np.linspace(5, 12, 701)
    truth = days[0.04 * (expit(5 - days) - expit(3 - days)) < 0.001][0]
    assert crossing.low < truth < crossing.high
    assert crossing.time == pytest.approx(truth, abs=0.5)


def test_with_no_past_batches_a_fitted_curve_has_wide_bands_that_hold():
    result = forecast(tank("only", DAILY[:5]).drop(columns="tank"), until="gravity < 1.015")
    curves = result.curves
    assert tank("", curves["time"])["gravity"].between(curves["low"], curves["high"]).all()
    assert result.crossing.low < 3 - logit(1 / 8) < result.crossing.high
    assert result.backtest is None
    assert "untested" in str(result)


def test_with_no_past_a_batch_that_has_not_moved_gets_no_curve():
    level = pd.DataFrame({"day": range(4), "gravity": [1.050, 1.051, 1.049, 1.050]})
    with pytest.raises(inoculum.InputError, match="too little to go on"):
        forecast(level)


def _dated(table):
    """Past batches began ten days apart, and the running ones were all sampled today."""
    ages = table.groupby("tank")["day"].transform("max")
    ago = pd.to_numeric(table["tank"].str[1:], errors="coerce").add(1).mul(10).fillna(0)
    days = pd.to_timedelta(table["day"] - ages - ago, "D")
    return table.drop(columns="day").assign(date=(pd.Timestamp("2026-09-01") + days).astype(str))


IS_RUNNING = CELLAR["tank"].isin(RUNNING["tank"])
ALL = {"young", "stuck", "late"}


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (CELLAR, {}, ALL),
        (_dated(pd.concat([CELLAR, tank("old", DAILY)], ignore_index=True)), {}, ALL | {"old"}),
        (CELLAR.assign(status=np.where(CELLAR["tank"] == "P3", "Fermenting", "done")), {}, {"P3"}),
        (CELLAR.assign(finished=np.where(IS_RUNNING, "no", "yes")), {}, ALL),
        (CELLAR.assign(room=np.where(IS_RUNNING, "A", "B")), {"running": "room=A"}, ALL),
        (CELLAR, {"running": "young, late"}, {"young", "late"}),
        (CELLAR, {"running": ",".join(["young"] * 60)}, {"young"}),
        (CELLAR, {"running": ["stuck"]}, {"stuck"}),
        (RUNNING, {"until": "gravity < 1.012"}, ALL),
    ],
)
def test_running_batches_are_told_from_past_ones_in_one_table(table, options, expected):
    cellar = read_cellar(ForecastRequest(table, **options))
    assert set(cellar.running.frame["tank"]) == expected
    assert set(cellar.past.frame["tank"]) == set(table["tank"]) - expected
    assert cellar.past.roles.categories == ()


@pytest.mark.parametrize(
    ("table", "running", "message"),
    [
        (FINISHED, None, "looks finished"),
        (pd.concat([FINISHED, tank("slow", DAILY, 0.3)]), None, "looks finished"),
        (CELLAR, "tank9.csv", "neither a file nor a batch"),
    ],
)
def test_a_table_with_no_running_batch_is_refused(table, running, message):
    with pytest.raises(inoculum.InputError, match=message):
        forecast(table, running=running)
