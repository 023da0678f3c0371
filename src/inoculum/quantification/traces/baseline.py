"""The baseline: straight lines between anchors that all runs share, and that avoid dips."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d, percentile_filter

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.maxima import extent, is_maximum
from inoculum.quantification.traces.grid import SIGMA
from inoculum.quantification.traces.tops import CLEAR, SLIGHTEST, Tops

AROUND = 30 * SIGMA  # how far to each side the level of the baseline is sought
LONGEST = 60 * SIGMA  # of a line under a crowd of peaks
CORE, TAIL = 3, 9  # in a peak's deviations: what is surely its own, and what may be


def find_dips(values: Matrix, noise: Matrix) -> Tops:
    """Narrow troughs that go below the low stretches on both sides, as no valley does."""
    smooth = gaussian_filter1d(values, SIGMA / 2, mode="nearest")
    points, size = values.shape[1], AROUND // SIGMA
    low = percentile_filter(smooth[:, ::SIGMA], 15, (1, size), mode="nearest")
    sides = (np.arange(points) // SIGMA + np.array([[-1], [1]]) * (size // 2 + 2)).clip(
        0, low.shape[1] - 1
    )
    depths = low[:, sides].min(axis=1) - smooth
    least = np.maximum(CLEAR * noise, SLIGHTEST * np.quantile(-depths, 0.98, axis=1)[:, None])
    rows = []
    for run, place in np.argwhere(is_maximum(-smooth, (0, 2 * SIGMA)) & (depths > least)):
        depth = depths[run, place]
        (half,) = extent(-smooth[run], np.array([place]), -smooth[run, place] - depth / 2)
        deviation = (half.stop - half.start) / 2.355
        if deviation < 3 * SIGMA and half.start > 0 and half.stop < points:
            rows.append((run, place, max(deviation, SIGMA / 2), depth, depth / noise[run, place]))
    runs, *rest = np.array(rows).reshape(-1, 5).T
    return Tops(runs.astype(int), *rest)


def choose_anchors(values: Matrix, noise: Matrix, peaks: Tops, dips: Tops) -> Matrix:
    """The first and the last point but one of each stretch whose mean the baseline passes through.

    They lie clear of all peaks; in a crowd of peaks, in the lowest valleys.
    """
    grid = np.arange(values.shape[1])
    sunk = _within(dips, CORE, grid)
    sunk[[0, -1]] = False
    bridged = [np.interp(grid, grid[~sunk], row[~sunk]) for row in values]
    smooth = gaussian_filter1d(np.array(bridged), SIGMA / 2, mode="nearest")
    # What stands out in a few runs must keep anchors away too.
    raised = np.sqrt(np.mean((smooth - grey_opening(smooth, (1, AROUND), mode="nearest")) ** 2, 0))
    guide = (smooth.mean(axis=0) + raised) / 2
    above = guide - _clipped(guide)
    slack = 2 * np.median(noise, axis=0) + 5e-4 * maximum_filter1d(above, 2 * TAIL * SIGMA)
    free = ~_within(peaks, TAIL, grid) | ((above < slack) & ~_within(peaks, CORE, grid))
    free &= ~sunk
    free[[0, -1]] = True
    barred = sunk | _within(peaks, 1, grid)
    bounds = np.flatnonzero(np.diff(np.r_[False, free, False])).reshape(-1, 2)
    anchors = []
    for start, stop in bounds:
        cuts = np.linspace(start, stop, -(-(stop - start) // (4 * SIGMA)) + 1).astype(int)
        anchors += list(pairwise(cuts))
    for (_, start), (stop, _) in pairwise(bounds):
        anchors += [(at - 1, at + 2) for at in _valleys(guide, slack, barred, start - 1, stop)]
    return np.array(sorted(anchors))


def baselines(values: Matrix, anchors: Matrix) -> Matrix:
    starts, stops = anchors.T
    sums = np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0)))
    levels, grid = (sums[:, stops] - sums[:, starts]) / (stops - starts), np.arange(values.shape[1])
    return np.array([np.interp(grid, (starts + stops - 1) / 2, row) for row in levels])


def _within(tops: Tops, deviations: float, grid: Vector) -> Vector:
    reach = deviations * tops.deviations
    starts, stops = (np.sort(tops.places + side * reach) for side in (-1, 1))
    return np.searchsorted(starts, grid, "right") > np.searchsorted(stops, grid)


def _clipped(values: Vector) -> Vector:
    """Each point lowered to the middle of any chord that passes under it (Ryan's SNIP)."""
    values = values.copy()
    for half in range(min(AROUND // 2, (len(values) - 1) // 2), 0, -1):
        chords = (values[: -2 * half] + values[2 * half :]) / 2
        values[half:-half] = np.minimum(values[half:-half], chords)
    return values


def _valleys(guide: Vector, slack: Vector, barred: Vector, first: int, last: int) -> list[int]:
    """Where a line between two points must bend: to stay under the trace, or not to be too long."""
    valleys, spans = [], [(first, last)]
    while spans:
        first, last = spans.pop()
        inner = np.arange(first + SIGMA, last - SIGMA + 1)
        above = guide - np.interp(np.arange(len(guide)), [first, last], guide[[first, last]])
        inner = inner[~barred[inner]]
        wanted = inner[above[inner] < -slack[inner]]
        if not wanted.size and last - first > LONGEST:
            wanted = inner[np.minimum(inner - first, last - inner) > LONGEST / 4]
        if wanted.size:
            valleys.append(at := int(wanted[above[wanted].argmin()]))
            spans += [(first, at), (at, last)]
    return valleys
