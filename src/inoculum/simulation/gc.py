"""Simulated headspace chromatograms of four closely related species."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.io.records.folders import write_truth
from inoculum.io.records.matrix import write_matrix
from inoculum.io.text import write_frame
from inoculum.simulation.elution import drift_knots, drifted, tailing_peaks

SPECIES = ("B. cereus", "B. licheniformis", "B. mycoides", "B. subtilis")
DRIFT = 0.005
RUN_MINUTES = 60.0
POINTS, FULL_POINTS = 2000, 12000
SHARED_PEAKS, MARKER_PEAKS = 36, 3
SHARED_HEIGHTS, MARKER_HEIGHTS = (300, 30_000), (1500, 9000)
WIDTHS = (0.05, 0.12)  # deviation in minutes, at the start and the end of the run
# Log-normal deviations of each compound's amount, and of the volume injected.
SPECIES_SPREAD, DAY_SPREAD, RUN_SPREAD, INJECTION_SPREAD = 0.35, 0.15, 0.25, 0.2
BASELINE, BLEED, NOISE = 400.0, 1200.0, 30.0


def write_gc(folder: Path, seed: int, full_size: bool, drift: float = DRIFT) -> None:
    """Write a file for each run, a sample sheet, and the truth as truth.json."""
    records = simulate_traces(FULL_POINTS if full_size else POINTS, drift=drift, seed=seed)
    for values, name in zip(records.values, records.samples["file"], strict=True):
        write_matrix(Record(values, records.axes, records.kind), folder / name)
    write_frame(records.samples[["file", "label", "group"]], folder / "samples.csv")
    times, heights = _chemistry()
    peaks = [
        {"retention_time": time, "heights": dict(zip(SPECIES, by_species, strict=True))}
        for time, by_species in zip(times.tolist(), heights.T.tolist(), strict=True)
    ]
    write_truth({"seed": seed, "drift": drift, "peaks": peaks}, folder)


def simulate_traces(
    points: int = POINTS, *, days: int = 9, drift: float = DRIFT, seed: int = 0
) -> RecordSet:
    """One run of each species on each day. A day's runs share most of their drift."""
    times = np.arange(points) * (RUN_MINUTES / points)
    tops, heights = _chemistry()
    rng = np.random.default_rng(seed)
    traces, rows = [], []
    for day in range(1, days + 1):
        today = heights * rng.lognormal(0, DAY_SPREAD, len(tops))
        shifts = drift_knots(drift, len(SPECIES), rng)
        for number in rng.permutation(len(SPECIES)):
            moved = drifted(tops, shifts[number], RUN_MINUTES)
            traces.append(_trace(times, moved, today[number], rng))
            rows.append((f"simulated_{len(traces):03}.csv", SPECIES[number], f"day {day}"))
    samples = pd.DataFrame(rows, columns=["file", "label", "group"])
    return RecordSet(
        np.array(traces, np.float32),
        (Axis("retention_time", "min", times),),
        "chromatogram",
        samples.assign(role="sample", synthetic=False, saturated=0.0),
    ).as_simulated()


@cache
def _chemistry() -> tuple[Vector, Matrix]:
    """Retention times, and the (species, compounds) heights, which every seed shares."""
    rng = np.random.default_rng(2009)
    shared = np.geomspace(*SHARED_HEIGHTS, SHARED_PEAKS)
    shared = shared * rng.lognormal(0, SPECIES_SPREAD, (len(SPECIES), SHARED_PEAKS))
    markers = np.kron(np.eye(len(SPECIES)), np.geomspace(*MARKER_HEIGHTS, MARKER_PEAKS))
    heights = np.c_[shared, markers].round()
    return (rng.uniform(0.05, 0.95, heights.shape[1]) * RUN_MINUTES).round(2), heights


def _trace(times: Vector, tops: Vector, heights: Vector, rng: np.random.Generator) -> Vector:
    amounts = heights * rng.lognormal(0, RUN_SPREAD, len(tops)) * rng.lognormal(0, INJECTION_SPREAD)
    peaks = tailing_peaks(times, tops, np.interp(tops, (0, RUN_MINUTES), WIDTHS)) @ amounts
    levels = rng.lognormal(0, 0.25, 2)
    baseline = BASELINE * levels[0] + BLEED * levels[1] * (times / RUN_MINUTES) ** 4
    return np.rint(peaks + baseline + rng.normal(0, NOISE, len(times)))
