"""How compounds leave a column: tailing peaks, at times that drift."""

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError

KNOTS = 4
BATCH_SHARE = 0.8  # of the drift; the rest differs from run to run
TAIL_START = 0.6  # in deviations past the top
MOST_DRIFT = 0.1


def drift_knots(drift: float, runs: int, rng: np.random.Generator) -> Matrix:
    """For each run of one batch, the shifts of evenly spaced points, as shares of the run."""
    if not 0 <= drift <= MOST_DRIFT:
        raise InputError(f"`--drift` is {drift:g}. Give a share of the run from 0 to {MOST_DRIFT}.")
    batch, own = rng.uniform(-1, 1, KNOTS), rng.uniform(-1, 1, (runs, KNOTS))
    return drift * (BATCH_SHARE * batch + (1 - BATCH_SHARE) * own)


def drifted(retention: Vector, knots: Vector, duration: float) -> Vector:
    return retention + duration * np.interp(retention, np.linspace(0, duration, len(knots)), knots)


def tailing_peaks(times: Vector, tops: Vector, widths: Vector) -> Matrix:
    """(times, compounds) peaks of unit height: Gaussian, then an exponential tail."""
    offsets = (times[:, None] - tops) / widths
    exponents = np.where(
        offsets < TAIL_START, offsets**2 / 2, TAIL_START * (offsets - TAIL_START / 2)
    )
    # Subnormal floats would make every later product slow.
    return np.exp(-np.minimum(exponents, 30))
