"""Concentrations in simulated runs, against the amounts that were put into them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from peak_studies import runs_with

import inoculum
from inoculum import InputError
from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table
from inoculum.quantification.calibration import fit_curve

KEPT = Path(__file__).parents[1] / "kept" / "peaks-1"
LEVELS = np.array([2, 5, 10, 25, 50, 100.0])
LIST = "compound,retention_time\nacid,1\n"


def quantified(tmp_path, known, heights, listing=LIST, column="acid", **sheet):
    """The first runs are standards. `heights` has the acid's, and perhaps a second peak's."""
    (tmp_path / "list.csv").write_text(listing)
    heights = np.c_[heights, np.full(len(heights), 40)][:, :2]
    rest = len(heights) - len(known)
    sheet |= {"role": ["standard"] * len(known) + ["sample"] * rest, column: [*known, *[""] * rest]}
    return inoculum.peaks(runs_with(heights, **sheet), compounds=tmp_path / "list.csv")


def findings(result):
    return {getattr(note, "code", ""): str(note) for note in result.notes}


def test_a_line_is_numpys_weighted_least_squares():
    responses = 3 * LEVELS * [1.01, 0.98, 1.02, 1, 0.99, 1.01] + 1
    fit = fit_curve(LEVELS, responses, np.zeros(6))
    expected = np.polyfit(LEVELS, responses, 1, w=1 / (responses + fit.knee))
    assert (fit.curve, [fit.slope, fit.intercept]) == ("line", pytest.approx(expected))


@pytest.mark.parametrize(
    ("curve", "response"),
    [
        ("line", lambda x: 3 * x + 4),
        ("saturating", lambda x: 300 * x / (x + 40)),
        ("power", lambda x: x**1.5),
    ],
)
def test_the_curve_bends_where_the_standards_do(curve, response, tmp_path):
    found = quantified(tmp_path, LEVELS, response(np.r_[LEVELS, 7, 70])).concentrations
    assert found.calibrations[0].curve == curve
    assert list(found.values["acid"]) == pytest.approx([*LEVELS, 7, 70], rel=0.03)


def test_intervals_hold_the_truth_as_often_as_they_say(tmp_path):
    rng, held = np.random.default_rng(0), []
    for _ in range(12):
        amounts = np.r_[LEVELS, rng.uniform(2, 100, 12)]
        found = quantified(tmp_path, LEVELS, rng.normal(amounts, 0.04 * amounts)).concentrations
        held += list((found.low["acid"] < amounts) & ~(found.high["acid"] < amounts))[6:]
        assert np.nanmedian((found.high - found.low)["acid"] / amounts) < 0.5
    assert 0.88 < np.mean(held) < 1


@pytest.mark.parametrize(
    ("order", "wrong"), [([0, 1, 2, 2, 4, 5], [3]), ([0, 2, 1, 3, 4, 5], [1, 2])]
)
def test_standards_that_disagree_are_named_and_left_out(order, wrong, tmp_path):
    result = quantified(tmp_path, LEVELS, [*3 * LEVELS[order], 90])
    assert (
        np.flatnonzero(~result.concentrations.calibrations[0].standards["used"]).tolist() == wrong
    )
    assert f"run{wrong[0]}.csv" in findings(result)["disagreeing-standard"]
    assert result.concentrations.values["acid"][6] == pytest.approx(30, rel=0.01)


def test_values_beyond_the_standards_are_flagged(tmp_path):
    found = quantified(tmp_path, LEVELS, 3 * np.r_[LEVELS, 0, 1, 30, 200]).concentrations
    assert list(found.flags["acid"][6:]) == [
        *("below the limit of detection", "below the calibrated range"),
        *("", "above the calibrated range"),
    ]
    assert found.high["acid"][6:].isna().tolist() == [False, False, False, True]
    # Three times the noise's deviation is 0.1 in amount. The pharmacopoeias, which take the noise
    # from peak to peak, would give 0.3, and 1 for quantification.
    one = found.calibrations[0]
    assert 0.1 < one.detection_limit < 0.3 and 0.33 < one.quantification_limit < 1


@pytest.mark.parametrize("rows", ["acid,1,marker\nmarker,2,", "acid,1,\nmarker,2,yes"])
def test_an_internal_standard_undoes_the_volume_injected(rows, tmp_path):
    injected = np.array([1, 1.3, 0.8, 1.1, 0.7, 1, 0.5, 1])
    heights = np.c_[np.r_[LEVELS, 30, 30] * 3, [40] * 7 + [0]] * injected[:, None]
    result = quantified(tmp_path, LEVELS, heights, f"compound,retention_time,ISTD\n{rows}")
    assert list(result.concentrations.values) == ["acid"]
    values = list(result.concentrations.values["acid"])
    assert values == pytest.approx([*LEVELS, 30, np.nan], rel=0.02, nan_ok=True)
    assert "no-internal-standard" in findings(result)


def test_dilutions_and_units_are_read_as_people_write_them(tmp_path):
    known = ["2000 uM", "5", "10 mM", "25,0", "0,05 M", "1E+02"]
    dilution = [""] * 6 + ["10", "1:10", "10x", "0.1", "1+9"]
    heights = 3 * np.r_[LEVELS, [20] * 5]
    listing = "compound,retention_time,unit\nacid,1,mM"
    result = quantified(
        tmp_path, known, heights, listing, "Acid (mM)", **{"Dilution factor": dilution}
    )
    assert list(result.concentrations.values["acid"]) == pytest.approx([*LEVELS, *[200] * 5], 0.02)
    assert result.concentrations.calibrations[0].unit == "mM"
    assert "Acid (mM)" not in result.areas


def test_too_little_to_calibrate_is_said_plainly(tmp_path):
    one = quantified(tmp_path, [10], [30, 60], LIST + "other,2\nabsent,9\n")
    assert {"one-standard", "no-standards", "missing-compound"} <= set(findings(one))
    assert one.concentrations.values["acid"][1] == pytest.approx(20, rel=0.01)
    assert one.concentrations.high["acid"].isna().all()
    level = quantified(tmp_path, LEVELS, [30] * 7)
    assert level.concentrations is None and "no-response" in findings(level)
    with pytest.raises(InputError, match=r"'lots' as the acid of run1\.csv"):
        quantified(tmp_path, [1, "lots"], [3, 6])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = inoculum.simulate("hplc", tmp_path_factory.mktemp("lab") / "lab", seed=3).folder
    inoculum.peaks(folder / "runs", folder / "result", compounds=folder / "compounds.csv")
    return folder


def test_fermentations_and_next_weeks_runs_give_their_true_amounts(lab):
    truth = pd.DataFrame(json.loads((lab / "truth.json").read_text())["concentrations"]).T
    earlier = pd.read_csv(lab / "result/concentrations.csv", index_col="file")[truth.columns]
    later = inoculum.peaks(lab / "next", like=lab / "result")
    for values in (earlier, later.concentrations.values.set_axis(later.sheet["file"])):
        errors = (values / truth - 1).abs()[truth > 0.2].stack().dropna()
        assert errors.median() < 0.02 and errors.quantile(0.95) < 0.08


def test_a_run_measured_like_earlier_ones_does_not_depend_on_its_company(lab, tmp_path):
    earlier = pd.read_csv(lab / "result/areas.csv", index_col="file")
    files = list(earlier.index[[3, 4, 12]])
    for file in files:
        shutil.copy(lab / "runs" / file, tmp_path)
    sheet = {"file": files, "role": ["standard", "standard", "sample"], "glucose": [5, 12.5, None]}
    pd.DataFrame(sheet).to_csv(tmp_path / "samples.csv", index=False)
    together, alone = (
        inoculum.peaks(x, like=lab / "result") for x in (tmp_path, tmp_path / files[2])
    )
    assert np.array_equal(together.concentrations.values[2:], alone.concentrations.values)
    names = list(alone.table.peaks["peak"])
    assert alone.table.areas[0] == pytest.approx(earlier.loc[files[2], names].to_numpy(float), 1e-5)
    assert re.search(r"glucose \(-(49|50|51)%\)", findings(together)["calibration-moved"])


def test_runs_unlike_the_earlier_ones_are_refused_or_pointed_out(lab, tmp_path):
    times, values = np.loadtxt(lab / "next/simulated_next_04.csv", delimiter=",", skiprows=1).T

    def like(header, times, values):
        np.savetxt(
            tmp_path / "run.csv", np.c_[times, values], "%g", ",", header=header, comments=""
        )
        return inoculum.peaks(tmp_path / "run.csv", like=lab / "result")

    usual, seconds = like("time (min),y", times, values), like("time (s),y", 60 * times, values)
    assert seconds.table.areas == pytest.approx(usual.table.areas, rel=1e-3)
    new = like("time (min),y", times, values + 3000 * np.exp(-0.5 * ((times - 20.2) / 0.15) ** 2))
    assert "20.2" in findings(new)["unlisted-peaks"]
    assert new.concentrations.values["ethanol"][0] == pytest.approx(
        usual.concentrations.values["ethanol"][0], rel=0.02
    )
    with pytest.raises(InputError, match="same method"):
        like("time (min),y", times / 10, values)
    with pytest.raises(InputError, match="--crop cannot be used with --like"):
        inoculum.peaks(lab / "next", like=lab / "result", crop={"time": (2, 9)})
    (tmp_path / "method.npz").write_bytes((lab / "result/method.npz").read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        inoculum.peaks(lab / "next", like=tmp_path)


@pytest.mark.parametrize("name", ["areas.csv", "concentrations.csv"])
def test_the_tables_are_read_as_courses_of_samples_with_the_offline_values(name, lab):
    table = load_table(lab / "result" / name, TableOptions(metadata=[lab / "offline.csv"]))
    assert (table.roles.batch, table.roles.time, len(table.frame)) == ("batch", "time (h)", 56)
    assert {"OD600", "glucose", "ethanol"} <= set(table.roles.numbers)
    assert not {"dilution", "run order"} & set(table.roles.numbers)
    assert not [note for note in table.notes if getattr(note, "code", "") == "no-courses"]


def test_a_kept_method_gives_its_concentrations():
    found = inoculum.peaks(KEPT / "run.csv.gz", like=KEPT).concentrations
    expected = pd.read_csv(KEPT / "expected.csv")
    for part, column in ((found.values, "concentration"), (found.low, "low"), (found.high, "high")):
        assert list(part.iloc[0]) == pytest.approx(list(expected[column]), rel=1e-4)
