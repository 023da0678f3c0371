"""From a score and what real data scores to a plain verdict."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Vector

GOOD, DOUBTFUL, BAD, UNKNOWN = "like real", "differs", "fails", "not judged"


@dataclass(frozen=True)
class Score:
    """`real` is what real data gets by the same measure."""

    value: float
    real: float
    verdict: str


def graded(value: float, real: float, excess: float, good: float, doubtful: float) -> Score:
    """`excess` says how much worse than real data `value` is; the others are its limits."""
    if np.isnan(excess):
        return Score(value, real, UNKNOWN)
    return Score(value, real, GOOD if excess <= good else DOUBTFUL if excess <= doubtful else BAD)


def against_halves(value: float, halves: Vector, ideal: float) -> Score:
    """Good within the range of real halves; bad beyond twice their usual shortfall as well."""
    halves = halves[np.isfinite(halves)]
    if not len(halves):
        return Score(value, np.nan, UNKNOWN)
    shortfalls = np.abs(halves - ideal) + 1e-9
    good, usual = shortfalls.max(), float(np.median(shortfalls))
    return graded(value, float(np.median(halves)), abs(value - ideal), good, max(good, 2 * usual))


def as_ratio(value: float, real: float) -> Score:
    """For a size that should be as in real data."""
    with np.errstate(all="ignore"):
        excess = abs(np.log(np.float64(value) / real))
    return graded(value, real, excess, np.log(4 / 3), np.log(2))
