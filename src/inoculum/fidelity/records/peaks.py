"""Dips and small peaks of traces and spectra, measured from a running median along the rows."""

import numpy as np
from scipy.ndimage import maximum_filter, median_filter

from inoculum.core.arrays import Matrix, Stack, Vector

WINDOW = 0.1  # of the run
LEAST_HEIGHT = 5  # in deviations of the noise
KEPT_HEIGHT = 0.5
MOST_PEAKS = 200
TRIMMED_SIZE = 0.657  # mean size of the lower nine tenths of a standard Gaussian


def above_background(record: Vector | Matrix) -> Matrix:
    """The record, as (rows, columns), less its running median."""
    columns = record.reshape(len(record), -1).T
    half = max(1, round(WINDOW * len(record) / 2))
    padded = np.pad(columns, ((0, 0), (half, half)), mode="symmetric")
    # SciPy's median of one long line is many times quicker than that of a matrix.
    medians = median_filter(padded.ravel(), 2 * half + 1).reshape(padded.shape)[:, half:-half]
    return (columns - medians).T


def ghost_dip_ratio(made: Stack, real: Stack) -> float:
    """The median of each record's deepest dip, made over real. Both are on the log scale."""
    made_dip, real_dip = (
        np.median([-above_background(record).min() for record in stack]) for stack in (made, real)
    )
    return float(made_dip / real_dip) if real_dip else np.nan


def noise_deviation(stack: Stack) -> float:
    """From the lower nine tenths of the second differences along the rows, which leave out peaks.

    Their median would be zero for a detector whose steps are larger than its noise.
    """
    columns = stack.reshape(*stack.shape[:2], -1)[:, :, :: stack.size // 2_000_000 | 1]
    sizes = np.abs(np.diff(columns, 2, axis=1))
    if not sizes.size:
        return 0.0
    return float(sizes[sizes <= np.quantile(sizes, 0.9)].mean() / TRIMMED_SIZE / 6**0.5)


def small_peaks(real: Stack, noise: float) -> tuple[Matrix, Vector]:
    """The (row, column) places and heights of the lower half of the aligned records' peaks."""
    heights = above_background(np.median(real, axis=0))
    tops = heights == maximum_filter(heights, (4 * _reach(len(heights)) + 1, 5))
    places = np.argwhere(tops & (heights > LEAST_HEIGHT * noise))
    places = places[np.argsort(heights[*places.T])[: (len(places) + 1) // 2]]
    places = places[:: len(places) // MOST_PEAKS + 1]
    return places, heights[*places.T]


def peak_heights(stack: Stack, places: Matrix) -> Matrix:
    """(records, places) heights above the background of the tallest point near each place."""
    stack = stack.reshape(*stack.shape[:2], -1)
    reach, half = _reach(stack.shape[1]), max(1, round(WINDOW * stack.shape[1] / 2))
    heights = np.empty((len(stack), len(places)))
    for at, (row, column) in enumerate(places):
        top = stack[:, _around(row, reach), _around(column, 1)].max(axis=(1, 2))
        heights[:, at] = top - np.median(stack[:, _around(row, half), column], axis=1)
    return heights


def _reach(rows: int) -> int:
    return max(1, round(rows / 300))


def _around(centre: int, reach: int) -> slice:
    return slice(max(centre - reach, 0), centre + reach + 1)
