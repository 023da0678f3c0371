import json

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum.cli import main
from inoculum.forecasting import backtest
from inoculum.simulation.counts import TAXA, write_counts

DAYS = np.arange(6.0)


def souring(rates, seed=0):
    """The pH falls from 6.5 along a straight line, so it reaches 4.6 at day 1.9 / rate."""
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(rates), len(DAYS)))
    return pd.DataFrame(
        {
            "batch": np.repeat([f"{seed}-{at}" for at in range(len(rates))], len(DAYS)),
            "day": np.tile(DAYS, len(rates)),
            "pH": (6.5 - np.outer(rates, DAYS) + noise).ravel(),
        }
    )


PAST = souring(np.linspace(0.25, 0.75, 12))


def forecast(rate, until="pH < 4.6", samples=2, past=PAST, **options):
    running = souring([rate], seed=1).head(samples)
    return inoculum.forecast(past, running=running, until=until, jobs=1, **options)


def test_the_time_of_a_condition_matches_the_known_one():
    result = forecast(0.6)
    assert result.crossing.time == pytest.approx(1.9 / 0.6, abs=0.15)
    assert result.crossing.low < 1.9 / 0.6 < result.crossing.high
    assert result.crossing.chance_not_met < 0.01
    assert not result.outlook.outside_range
    assert result.backtest.ratio < 0.3


def test_three_past_batches_and_one_step_to_go_are_enough():
    result = forecast(0.27, "pH < 5.3", samples=5, past=PAST.head(18))
    assert result.curves["forecast"].item() == pytest.approx(6.5 - 5 * 0.27, abs=0.05)
    assert "all of this is rough" in str(result)


def test_a_slow_batch_is_not_expected_to_meet_it():
    result = forecast(0.28)
    assert result.crossing.chance_not_met > 0.9
    assert "pH < 4.6 is not expected" in str(result)


def test_a_condition_that_a_sample_has_met_is_said_to_be_met():
    assert "met already, in the sample of day 3" in str(forecast(0.7, samples=4))


@pytest.mark.parametrize("gaps", [[], [0, 11]])
def test_a_stuck_batch_is_flagged(gaps):
    result = forecast(0.0, samples=3, past=PAST.drop(index=gaps))
    assert result.outlook.outside_range
    assert str(result).startswith("This batch is outside the range of past batches: pH is 6.5")


def test_a_design_that_no_past_batch_had_is_flagged():
    past = PAST.assign(temperature=np.repeat([25, 30], 36))
    running = souring([0.5], seed=1).head(2).assign(temperature=42)
    assert "no past batch had temperature = 42" in str(inoculum.forecast(past, running=running))


def test_on_pure_noise_the_back_test_shows_no_skill():
    noise = souring(np.zeros(24))
    assert forecast(0, past=noise, until=None).backtest.ratio > 0.95


def test_synthetic_rows_and_the_running_batch_itself_teach_nothing():
    made = souring([3.0] * 5, seed=2).assign(synthetic=True)
    crowded = pd.concat([PAST.assign(synthetic=False), made, souring([0.6], seed=1)])
    result, plain = forecast(0.6, past=crowded), forecast(0.6)
    pd.testing.assert_frame_equal(result.curves, plain.curves)
    assert result.backtest.rmse == plain.backtest.rmse


def test_nothing_is_forecast_for_times_at_which_a_column_was_never_measured():
    past = PAST.assign(ethanol=(7 - PAST["pH"]).where(PAST["day"] == 5))
    curves = forecast(0.5, past=past).curves
    assert curves.loc[curves["column"] == "ethanol", "time"].tolist() == [5]
    with pytest.raises(inoculum.InputError, match="no values of 'ethanol' around 2"):
        forecast(0.5, "ethanol > 3", past=past)


def test_a_batch_with_dates_is_told_the_date():
    running = souring([0.6], seed=1).head(2).assign(day=["2025-06-01", "2025-06-02"])
    result = inoculum.forecast(
        PAST, running=running.drop(columns="batch"), until="pH < 4.6", start="2025-06-01"
    )
    assert "expected at 2025-06-04 0" in str(result)


@pytest.mark.parametrize(
    ("past", "running", "message"),
    [
        (PAST.head(12), PAST.tail(6).head(2), "needs 3 past batches"),
        (PAST, PAST.head(6), "last sampled at day 5"),
        (PAST, PAST.iloc[[0, 0]], "day 0 is repeated"),
        (PAST.drop(columns="day"), PAST.head(2), "no time column"),
        (PAST, PAST.head(2).drop(columns="day"), "'day' is empty"),
        (PAST, PAST.head(2).rename(columns={"pH": "OD"}), "none of the expected columns"),
    ],
)
def test_what_cannot_be_forecast_is_refused_with_the_reason(past, running, message):
    with pytest.raises(inoculum.InputError, match=message):
        inoculum.forecast(past, running=running)


def test_the_command_writes_a_report_results_and_possible_curves(tmp_path):
    write_counts(tmp_path, 0, False)
    files = [
        tmp_path / "batches.csv",
        "--running",
        tmp_path / "running.csv",
        "--out",
        tmp_path / "out",
    ]
    assert main(["forecast", *map(str, files), "--until", "Pediococcus > 90", "--quiet"]) == 0
    results = json.loads((tmp_path / "out/results.json").read_text(), parse_constant=pytest.fail)
    assert 0.8 < results["backtest"]["coverage"] < 0.97
    assert "mean curve, same design" in results["backtest"]["rmse"]
    assert "not a food-safety release test" in (tmp_path / "out/report.html").read_text("utf-8")
    curves = pd.read_csv(tmp_path / "out/forecast.csv")
    assert (curves["low"] >= 0).all()
    taxa = curves[curves["column"].isin(TAXA.index)]
    np.testing.assert_allclose(taxa.groupby("time")["forecast"].sum(), 100)


def test_real_reactors_are_forecast_far_better_than_by_the_mean_curve(real_data):
    table = pd.read_csv(real_data / "tables/ecoli.csv")
    assert inoculum.forecast(table, running=table.tail(5).head(2)).backtest.ratio < 0.3


def test_plate_counts_are_forecast_as_logarithms():
    def growing(table):
        return table.assign(CFU=(10 ** (2 + 2 * (6.5 - table["pH"]))).round()).drop(columns="pH")

    running = growing(souring([0.6], seed=1).head(2))
    result = inoculum.forecast(growing(PAST), running=running, until="CFU > 1e6", jobs=1)
    assert result.crossing.time == pytest.approx(2 / 0.6, abs=0.15)
    assert set(result.curves["column"]) == {"log10 CFU"}
    assert "CFU > 1e+06 is expected" in str(result)


def test_replicates_do_not_flatter_the_back_test():
    rng = np.random.default_rng(0)
    batches = souring([0.5] * 6)
    batches["pH"] += rng.normal(0, 0.2, len(batches))  # what follows cannot be foretold
    past = pd.concat(batches.assign(rep=rep) for rep in (1, 2, 3))
    running = pd.concat(souring([0.5], seed=1).head(2).assign(rep=rep) for rep in (1, 2))
    result = inoculum.forecast(past, running=running, jobs=1)
    assert result.backtest.batches == 6
    assert result.backtest.ratio > 0.8
    assert result.backtest.coverage > 0.7
    assert not result.outlook.batches.new_designs


def test_results_do_not_depend_on_the_number_of_jobs(monkeypatch):
    monkeypatch.setattr(backtest, "_CURVES_FOR_PROCESSES", 0)
    running = souring([0.6], seed=1).head(2)
    one, two = (inoculum.forecast(PAST, running=running, until="pH < 5", jobs=n) for n in (1, 2))
    assert one.results == two.results


def test_a_typo_in_a_past_or_the_running_batch_is_named_and_teaches_nothing():
    def typed(value, early):
        past, running = PAST.copy(), souring([0.4], seed=1).head(4)
        past.loc[10, "pH"], running.loc[1, "pH"] = value, early
        return inoculum.forecast(past, running=running)

    slipped = typed(53.2, 0.61)
    pd.testing.assert_frame_equal(slipped.curves, typed(np.nan, np.nan).curves)
    assert "pH is 53.2 in row 11" in str(slipped)
    assert "pH is 0.61 in row 2" in str(slipped)


def test_a_sudden_turn_in_the_latest_sample_is_flagged_and_not_taken_for_a_typo():
    running = souring([0.6], seed=1).head(4).assign(pH=[6.5, 5.9, 5.3, 9.5])
    result = inoculum.forecast(PAST, running=running)
    assert result.outlook.outside_range
    assert "typo" not in str(result)
