"""Areas of traces whose true areas are known, since SciPy's densities integrate to 1."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import exponnorm, norm

import inoculum
from inoculum import InputError

TIMES = np.linspace(0, 10, 1200)


def peak(top, area, deviation=0.05):
    return area * norm.pdf(TIMES, top, deviation)


PAIR = peak(3, 10) + peak(6, 20)


def written(folder, runs, **sheet):
    """A run is its values, or its times and its values. Each gets noise."""
    folder.mkdir(exist_ok=True)
    rng, files = np.random.default_rng(0), [f"run{at}.csv" for at in range(len(runs))]
    for file, run in zip(files, runs, strict=True):
        times, values = run if isinstance(run, tuple) else (TIMES, rng.normal(run, 0.2))
        np.savetxt(folder / file, np.c_[times, values], "%.7g", ",", header="time (min),signal")
    pd.DataFrame({"file": files, **sheet}).to_csv(folder / "samples.csv", index=False)
    return folder


def codes(result):
    return {getattr(note, "code", "") for note in result.notes}


@pytest.mark.parametrize(
    ("values", "areas", "tolerance"),
    [
        pytest.param(PAIR, [10, 20], 0.01, id="plain"),
        pytest.param(PAIR + 50 + 4 * TIMES - 0.5 * TIMES**2, [10, 20], 0.02, id="wandering"),
        pytest.param(PAIR + 30 * (TIMES > 4.5), [10, 20], 0.02, id="step"),
        pytest.param(PAIR - peak(3.3, 6), [10, 20], 0.04, id="dip"),
        pytest.param(PAIR + 300 * (np.arange(1200) == 500), [10, 20], 0.01, id="spike"),
        pytest.param(PAIR + peak(3.15, 10), [10, 10, 20], 0.03, id="overlap"),
        pytest.param(PAIR + peak(6.14, 5), [10, 20, 5], 0.12, id="shoulder"),
        pytest.param(10 * exponnorm.pdf(TIMES, 3, 4, 0.04), [10], 0.03, id="tailing"),
        pytest.param(10 * exponnorm.pdf(-TIMES, 3, -4, 0.04), [10], 0.03, id="fronting"),
        pytest.param(
            peak(2, 5, 0.02) + peak(3, 5, 0.02) + peak(7, 50, 0.4), [5, 5, 50], 0.04, id="broad"
        ),
        pytest.param(peak(3.5, 90, 0.7) + peak(6.5, 90, 0.7), [90, 90], 0.03, id="no quiet part"),
    ],
)
def test_one_run_gives_its_true_areas(values, areas, tolerance, tmp_path):
    table = inoculum.peaks(written(tmp_path, [values]) / "run0.csv").table
    assert table.areas[0] == pytest.approx(areas, rel=tolerance)


def test_a_peak_on_the_solvents_tail_gets_none_of_the_solvent(tmp_path):
    solvent = 3000 * exponnorm.pdf(TIMES, 10, 1, 0.05)
    areas = inoculum.peaks(written(tmp_path, [PAIR + solvent])).table.areas[0]
    assert areas[1:] == pytest.approx([10, 20], rel=0.15)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_detectors_unit_does_not_matter(scale, tmp_path):
    values = scale * np.random.default_rng(1).normal(PAIR, 0.2)
    areas = inoculum.peaks(written(tmp_path, [(TIMES, values)])).table.areas[0]
    assert areas / scale == pytest.approx([10, 20], rel=0.01)


def test_drifting_runs_share_their_peaks_and_a_lone_one_is_kept(tmp_path):
    tops, areas = np.array([2, 3.5, 3.9, 6, 8]), [10, 4, 8, 20, 6]
    runs = [sum(map(peak, tops * stretch, areas)) for stretch in (1, 0.96, 1.04, 1.02, 0.99)]
    runs[2] = runs[2] + peak(7 * 1.04, 3)
    table = inoculum.peaks(written(tmp_path, runs)).table
    assert list(table.peaks["retention_time"]) == pytest.approx([2, 3.5, 3.9, 6, 7, 8], abs=0.03)
    assert np.delete(table.areas, 4, axis=1) == pytest.approx(np.tile(areas, (5, 1)), rel=0.03)
    assert table.areas[:, 4] == pytest.approx([0, 0, 3, 0, 0], abs=0.1)


def test_standards_of_single_compounds_are_not_laid_on_each_other(tmp_path):
    runs = [peak(top, area) for top in (5, 5.3) for area in (5, 20)]
    areas = inoculum.peaks(written(tmp_path, runs)).table.areas
    assert areas == pytest.approx(np.array([[5, 0], [20, 0], [0, 5], [0, 20]]), abs=0.15)


def test_runs_of_other_rates_and_lengths_are_measured_as_far_as_they_go(tmp_path):
    runs = [PAIR, PAIR, (TIMES[::3], PAIR[::3]), (TIMES[:600], PAIR[:600]), (TIMES[:99], PAIR[:99])]
    result = inoculum.peaks(written(tmp_path, runs))
    expected = np.array([[10, 20]] * 3 + [[10, np.nan]])
    assert result.table.areas == pytest.approx(expected, rel=0.02, nan_ok=True)
    assert {"short-run", "failed-run"} <= codes(result)


def test_doubtful_areas_are_flagged_in_their_own_runs(tmp_path):
    clipped = np.minimum(np.random.default_rng(1).normal(PAIR + peak(6, 30), 0.2), 250)
    misshapen = peak(3, 10) + peak(6, 10, 0.03) + peak(6, 12, 0.25)
    runs = [PAIR] * 5 + [(TIMES, clipped), misshapen, peak(3, 4)]
    table = inoculum.peaks(written(tmp_path, runs, role=["sample"] * 7 + ["blank"])).table
    assert np.argwhere(table.flags["saturated"]).tolist() == [[5, 1]]
    assert table.areas[5, 1] == pytest.approx(50, rel=0.1)
    assert np.argwhere(table.flags["poor fit"]).tolist() == [[6, 1]]
    assert table.flags["in blanks"].sum(axis=0).tolist() == [7, 0]


def test_labels_change_no_area(tmp_path):
    runs = [PAIR * size for size in (1, 2, 3, 4)]
    one, other = (
        inoculum.peaks(written(tmp_path / labels, runs, label=list(labels))).table.areas
        for labels in ("aabb", "abab")
    )
    assert np.array_equal(one, other)


def test_a_table_of_traces_and_a_prepared_file_give_the_same_areas(tmp_path):
    wide = pd.DataFrame({"time (min)": TIMES, "run 1": PAIR, "run 2": 2 * PAIR, "run 3": 3 * PAIR})
    wide.to_csv(tmp_path / "traces.csv", index=False)
    inoculum.prepare(tmp_path / "traces.csv", tmp_path / "traces.nc")
    for name in ("traces.csv", "traces.nc"):
        areas = inoculum.peaks(tmp_path / name).table.areas
        assert areas == pytest.approx(np.outer([1, 2, 3], [10, 20]), rel=0.01)


def test_crops_and_masks_leave_peaks_out(tmp_path):
    folder = written(tmp_path, [PAIR + peak(8, 5)])
    result = inoculum.peaks(folder, crop={"time": (4, 10)}, mask={"time": (7.5, 8.5)})
    assert result.table.areas[0] == pytest.approx([20], rel=0.01)
    with pytest.raises(InputError, match="Nothing is left"):
        inoculum.peaks(folder, crop={"time": (40, 50)})


def test_runs_without_peaks_are_said_to_be(tmp_path):
    flat = TIMES, np.ones(len(TIMES))
    with pytest.raises(InputError, match="is flat"):
        inoculum.peaks(written(tmp_path / "flat", [flat]))
    with pytest.raises(InputError, match="No peak stands out"):
        inoculum.peaks(written(tmp_path / "noise", [TIMES, TIMES]))
    result = inoculum.peaks(written(tmp_path / "some", [PAIR, flat, 0 * TIMES]))
    assert {"failed-run", "empty-run"} <= codes(result)
