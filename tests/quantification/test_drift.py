"""Drift is corrected where QC runs show it, in agreement with the calibration, and nowhere else."""

import numpy as np
import pandas as pd
import pytest
from peak_studies import runs_with

import inoculum

ROLES = np.array(["standard"] * 5 + ["qc", "sample", "sample", "sample"] * 7 + ["qc"])
ORDER = np.arange(len(ROLES))
FADING = np.exp(-0.012 * ORDER)[:, None]
AMOUNTS = np.where(ROLES == "qc", 3.0, 1 + ORDER * 0.618 % 1 * 4)
AMOUNTS[:5] = 1, 2, 3, 4, 5


def sequence(response, seed=0, **columns):
    """The first two peaks follow `AMOUNTS`, and the third is the same in every vial."""
    heights = 50 * np.c_[AMOUNTS, AMOUNTS, np.full(len(ROLES), 2)] * response
    heights *= np.random.default_rng(seed).lognormal(0, 0.01, heights.shape)
    acid = np.where(ROLES == "standard", AMOUNTS.astype(str), "")
    runs = runs_with(heights, seed, role=ROLES, acid=acid, **{"order": ORDER + 1, **columns})
    return runs.take(np.random.default_rng(seed).permutation(len(ROLES)))


def compounds(folder, **more):
    listing = {"compound": ["acid", "marker"], "retention_time": [1, 3], **more}
    pd.DataFrame(listing).to_csv(folder / "compounds.csv", index=False)
    return folder / "compounds.csv"


def errors(result):
    true = AMOUNTS[result.table.samples["order"].astype(int) - 1]
    return np.abs(result.concentrations.values["acid"] / true - 1)


def test_a_fading_peak_is_corrected_a_steady_one_is_not_and_like_measures_as_it_is(tmp_path):
    runs = sequence(FADING ** [1, 0, 1])
    result = inoculum.peaks(runs, tmp_path / "out", compounds=compounds(tmp_path))
    assert errors(result).max() < 0.04
    peaks = pd.read_csv(tmp_path / "out" / "peaks.csv")
    assert list(peaks["drift_corrected"]) == [True, False, True]
    raw = pd.read_csv(tmp_path / "out" / "areas_uncorrected.csv")
    in_qcs = raw["acid"][raw["role"] == "qc"]
    assert peaks["qc_rsd_uncorrected"][0] == pytest.approx(100 * in_qcs.std() / in_qcs.mean(), 1e-4)
    assert peaks["qc_rsd"].max() < 2

    again = inoculum.peaks(runs, like=tmp_path / "out")
    assert again.areas["acid"].to_numpy() == pytest.approx(raw["acid"], rel=1e-3)
    assert errors(again)[again.table.has_role("standard")].max() < 0.05
    assert "qc-drift" in [getattr(note, "code", "") for note in again.notes]


def test_a_steady_instrument_is_left_alone():
    results = [inoculum.peaks(sequence(1, seed)) for seed in range(6)]
    assert all(result.uncorrected_areas is None for result in results)
    assert np.mean([result.quality.peaks["qc_rsd"] for result in results]) == pytest.approx(1, 0.3)


def test_drift_that_an_internal_standard_removes_is_not_removed_twice(tmp_path):
    listing = compounds(tmp_path, internal_standard=["marker", ""])
    result = inoculum.peaks(sequence(FADING ** [1, 2, 1]), compounds=listing)
    assert list(result.quality.corrected) == [False, True, False]
    assert errors(result).max() < 0.05


def test_a_failed_qc_injection_is_named_and_does_not_bend_the_correction(tmp_path):
    response = FADING * np.where(ORDER == 17, 0.3, 1)[:, None]
    result = inoculum.peaks(sequence(response), compounds=compounds(tmp_path))
    assert errors(result)[result.table.has_role("sample")].max() < 0.04
    [finding] = [note for note in result.notes if getattr(note, "code", "") == "outlying-qc"]
    assert "run17.csv" in finding.message


def test_without_a_run_order_there_are_deviations_and_no_correction():
    result = inoculum.peaks(sequence(FADING, order=""))
    assert result.uncorrected_areas is None and result.quality.peaks["qc_rsd"].min() > 10
