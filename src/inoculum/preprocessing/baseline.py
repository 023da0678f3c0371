"""The slow background along retention time, for every column of a record at once."""

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.smoothing import interpolation

# A chromatogram's baseline bends with the oven's programme. An ion-mobility record's barely moves,
# and its peaks can tail for half the run, which a supple line would take for baseline.
TRACE_KNOTS, SPECTRUM_KNOTS = 14, 3
QUANTILE = 0.25


def remove_baseline(values: Vector | Matrix) -> Vector | Matrix:
    """Subtract the line through the lower quartiles of overlapping windows of rows.

    Peaks may fill three quarters of a window, and dips one quarter, before they move it. A slope
    pulls a quartile down, so a second pass fits what the first left.
    """
    rows = len(values)
    most = TRACE_KNOTS if values.ndim == 1 else SPECTRUM_KNOTS
    knots = np.linspace(0, rows - 1, max(2, min(most, rows // 8)))
    reach = knots[1]
    windows = [slice(max(0, round(knot - reach)), round(knot + reach) + 1) for knot in knots]
    hats = interpolation(knots, rows)
    for _ in range(2):
        values = values - hats @ np.array([_low_level(values[window]) for window in windows])
    return values


def _low_level(window: Vector | Matrix) -> Vector:
    return np.sort(window, axis=0)[int(QUANTILE * len(window))]
