import numpy as np
import pandas as pd
import pytest
from growth_curves import diauxic, dying, first_order, hill, lingering_noise, truth, weibull
from scipy.special import expit

import inoculum
from inoculum.cli import main

HOURS = np.linspace(0, 24, 97)
SHAPE = (4, 0.2, 1)


def _table(courses, times=HOURS, noise=0.005, name="OD"):
    rng = np.random.default_rng(0)
    return pd.concat(
        pd.DataFrame({"batch": batch, "hour": times, name: y + rng.normal(0, noise, len(y))})
        for batch, y in courses.items()
    ).reset_index(drop=True)


@pytest.fixture(scope="module")
def plate():
    courses = {one.__name__: 0.1 + one(HOURS, *SHAPE) for one in (hill, weibull, diauxic, dying)}
    bubbles = courses["hill"] + 0.4 * np.isin(np.arange(97), [5, 26, 60, 61, 62, 96])
    courses |= {
        "falling": 1.2 - hill(HOURS, *SHAPE),
        "prompt": 0.1 + first_order(HOURS, *SHAPE),
        "unfinished": 0.05 * np.exp(0.12 * HOURS),
        "blank": 0.1 + 0.005 * lingering_noise(np.random.default_rng(1), (97,), 0.9),
        "bubbles": bubbles,
        "fed": 1 - HOURS % 6 / 7,
    }
    return inoculum.kinetics(_table(courses), until="OD > 0.6").batches.set_index("batch")


@pytest.mark.parametrize("family", [hill, weibull, diauxic, dying])
def test_parameters_of_other_families_are_recovered(plate, family):
    lag, rate, top = truth(family, SHAPE, 24)
    row = plate.loc[family.__name__]
    assert row["OD_max_rate"] == pytest.approx(rate, rel=0.05)
    assert row["OD_max_rate_low"] < rate < row["OD_max_rate_high"]
    assert row["OD_lag"] == pytest.approx(lag, abs=0.2)
    assert row["OD_plateau"] == pytest.approx(0.1 + top, rel=0.02)


def test_a_fall_has_a_negative_rate(plate):
    row = plate.loc["falling"]
    assert row["OD_max_rate"] == pytest.approx(-truth(hill, SHAPE, 24)[1], rel=0.05)
    assert row["OD_plateau"] == pytest.approx(0.2, abs=0.02)


def test_both_phases_are_given(plate):
    assert plate.loc["diauxic", "OD_shape"] == "rises in two phases"
    assert plate.loc["diauxic", "OD_second_rate"] == pytest.approx(0.1, rel=0.1)
    assert plate.loc["diauxic", "OD_first_plateau"] == pytest.approx(0.7, abs=0.03)
    assert plate.loc["dying", "OD_shape"] == "rises, then falls"
    assert plate.loc["dying", "OD_second_rate"] < 0
    assert np.isnan(plate.loc["hill", "OD_second_rate"])


def test_what_the_samples_cannot_tell_is_empty_with_the_reason(plate):
    assert plate.loc["unfinished", ["OD_max_rate", "OD_plateau"]].isna().all()
    assert "plateau: not levelled off" in plate.loc["unfinished", "OD_note"]
    assert plate.loc["unfinished", "OD_specific_growth_rate"] == pytest.approx(0.12, rel=0.05)
    assert plate.loc["blank", ["OD_shape", "OD_max_rate"]].tolist() == ["flat", 0]
    assert plate.loc["blank", ["OD_lag", "time_to_condition"]].isna().all()
    assert plate.loc["prompt", "OD_lag"] < 0.1


def test_a_sawtooth_is_neither_flat_nor_given_a_rate(plate):
    assert plate.loc["fed", "OD_shape"] == "irregular"
    assert np.isnan(plate.loc["fed", "OD_max_rate"])


def test_bubbles_change_nothing(plate):
    names = ["OD_lag", "OD_max_rate", "OD_plateau"]
    assert list(plate.loc["bubbles", names]) == pytest.approx(list(plate.loc["hill", names]), 0.04)


def test_the_time_of_a_condition_is_where_the_true_curve_meets_it(plate):
    low, high = plate.loc["hill", ["time_to_condition_low", "time_to_condition_high"]]
    assert 6.3 < low < 6.5 < high < 6.7


def test_a_rise_between_samples_has_a_plateau_but_no_rate():
    times = np.array([0, 3, 12, 24.0])
    table = _table({f"b{at}": hill(times, 5, 0.3, 1 + at / 10) for at in range(4)}, times)
    batches = inoculum.kinetics(table, until="OD > 0.5").batches
    assert batches[["OD_lag", "OD_max_rate"]].isna().all(axis=None)
    assert batches["OD_note"].str.contains("between samples").all()
    assert list(batches["OD_plateau"]) == pytest.approx([1, 1.1, 1.2, 1.3], rel=0.04)
    assert (batches["time_to_condition_high"] - batches["time_to_condition_low"] > 3).all()


def test_the_specific_growth_rate_is_the_same_from_readings_counts_and_logarithms():
    cells = expit(0.6 * HOURS - 8)
    table = _table({"a": 0.09 + expit(0.6 * HOURS - 4)}, noise=0.002)
    table["CFU/mL"] = 1e9 * cells * np.exp(np.random.default_rng(0).normal(0, 0.03, 97))
    table["log10 CFU"] = np.log10(table["CFU/mL"])
    row = inoculum.kinetics(table, blank=0.09).batches.iloc[0]
    assert list(row.filter(regex="growth_rate$")) == pytest.approx([0.6] * 3, rel=0.06)
    assert row["CFU/mL_max_rate"] == pytest.approx(0.15e9, rel=0.1)


def test_the_units_of_time_and_value_only_scale_the_result():
    table = _table({"a": hill(HOURS, *SHAPE), "b": weibull(HOURS, *SHAPE)}, name="y")
    scaled = table.assign(hour=table["hour"] * 3600, y=1.05 - table["y"] / 1e3)
    first, second = (inoculum.kinetics(one).batches for one in (table, scaled))
    assert list(second["y_max_rate"]) == pytest.approx(list(first["y_max_rate"] / -3.6e6), 0.02)


def test_the_command_writes_its_files_and_escapes_names(tmp_path, capsys):
    times = HOURS[::4]
    rates = {f"b{at}": 0.15 + 0.1 * (at % 2) + 0.002 * at for at in range(6)}
    table = _table({name: hill(times, 4, rate, 1) for name, rate in rates.items()}, times, 0.003)
    table["strain"] = np.repeat(["wt", "<b>$x"] * 3, len(times))
    table.to_csv(tmp_path / "plate.csv", index=False)
    assert main(["kinetics", str(tmp_path / "plate.csv"), "--out", str(tmp_path / "out")]) == 0
    assert "strain <b>$x in place of wt changes" in capsys.readouterr().out
    assert list(pd.read_csv(tmp_path / "out/batches.csv"))[:2] == ["batch", "strain"]
    effect = pd.read_csv(tmp_path / "out/effects.csv").query("parameter == 'max_rate'").iloc[0]
    assert effect["low"] < 0.105 < effect["high"]
    assert effect["batches"] == 6
    assert "<b>$x" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_table_without_time_is_refused():
    with pytest.raises(inoculum.InputError, match="no time column"):
        inoculum.kinetics(pd.DataFrame({"OD": [0.1, 0.5, 0.3], "pH": [7.0, 6.1, 6.6]}))
