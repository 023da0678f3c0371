"""The baseline: straight lines between anchors that all runs share, and that avoid dips."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import (
    gaussian_filter1d,
    grey_opening,
    maximum_filter1d,
    percentile_filter,
)

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.maxima import extent, is_maximum
from inoculum.quantification.traces.grid import SIGMA, Gridded
from inoculum.quantification.traces.tops import CLEAR, Tops

AROUND = 30 * SIGMA  # how far to each side the level of the baseline is sought
LONGEST = 30 * SIGMA  # of a line under a crowd of peaks
DEEP = 0.5  # a valley that serves lies above the line by less than this share of its depth
BESIDE = 0.75  # deviations, and one more for each tenfold of the noise, that lie on a flank
SKIMMED = 0.1  # of a peak's height, below which its tail may serve as a baseline
CORE, TAIL = 3, 9  # in a peak's deviations: what is surely its own, and what may be


def find_dips(values: Matrix, noise: Matrix) -> Tops:
    """Narrow troughs that go below the low stretches on both sides, as no valley does."""
    smooth = gaussian_filter1d(values, SIGMA / 2, mode="nearest")
    points, size = values.shape[1], AROUND // SIGMA
    low, middle = (
        percentile_filter(smooth[:, ::SIGMA], share, (1, size), mode="nearest")
        for share in (15, 50)
    )
    sides = (np.arange(points) // SIGMA + np.array([[-1], [1]]) * (size // 2 + 2)).clip(
        0, low.shape[1] - 1
    )
    depths = low[:, sides].min(axis=1) - smooth
    least = np.maximum(CLEAR * noise, 2 * (middle - low)[:, sides].min(axis=1))
    rows = []
    for run, place in np.argwhere(is_maximum(-smooth, (0, 2 * SIGMA)) & (depths > least)):
        depth = depths[run, place]
        (half,) = extent(-smooth[run], np.array([place]), -smooth[run, place] - depth / 2)
        deviation = (half.stop - half.start) / 2.355
        if deviation < 3 * SIGMA and half.start > 0 and half.stop < points:
            rows.append((run, place, max(deviation, SIGMA / 2), depth, depth / noise[run, place]))
    runs, *rest = np.array(rows).reshape(-1, 5).T
    return Tops(runs.astype(int), *rest)


def choose_anchors(runs: Gridded, noise: Matrix, peaks: Tops, dips: Tops) -> Matrix:
    """The first and the last point but one of each stretch whose mean the baseline passes through.

    They lie clear of all peaks; in a crowd of peaks, in the lowest valleys.
    """
    values, grid = runs.values, np.arange(runs.values.shape[1])
    sunk = _within(dips, CORE, grid)
    sunk[[0, -1]] = False
    bridged = [np.interp(grid, grid[~sunk], row[~sunk]) for row in values]
    smooth = gaussian_filter1d(np.array(bridged), SIGMA / 2, mode="nearest")
    # What stands out in a few runs must keep anchors away too.
    raised = np.sqrt(np.mean((smooth - grey_opening(smooth, (1, AROUND), mode="nearest")) ** 2, 0))
    guide = (smooth.mean(axis=0) + raised) / 2
    above = guide - _clipped(guide)
    slack = 2 * np.median(noise, axis=0) + 5e-4 * maximum_filter1d(above, 2 * TAIL * SIGMA)
    tails = TAIL / 2 + TAIL / 3 * np.log10(peaks.clarity)
    free = ~_within(peaks, tails, grid) | ((above < slack) & ~_within(peaks, CORE, grid))
    free &= ~sunk
    free[[0, -1]] = True
    bounds = np.flatnonzero(np.diff(np.r_[False, free, False])).reshape(-1, 2)
    anchors = []
    for start, stop in bounds:
        cuts = np.linspace(start, stop, -(-(stop - start) // (4 * SIGMA)) + 1).astype(int)
        anchors += list(pairwise(cuts))
    crowd = _Crowd.of(
        guide, smooth, slack, peaks, sunk | maximum_filter1d(runs.saturated.any(0), AROUND // 2)
    )
    spans = [(start - 1, stop) for (_, start), (stop, _) in pairwise(bounds)]
    while spans:
        first, last = spans.pop()
        if at := crowd.corner(first, last):
            anchors.append((at - 1, at + 2))
            spans += [(first, at), (at, last)]
    return np.array(sorted(anchors))


def baselines(values: Matrix, anchors: Matrix, skipped: Matrix | None = None) -> Matrix:
    """`skipped` has a run and one of the anchors in each row."""
    starts, stops = anchors.T
    sums = np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0)))
    levels, middles = (
        (sums[:, stops] - sums[:, starts]) / (stops - starts),
        (starts + stops - 1) / 2,
    )
    used, grid = np.ones(levels.shape, bool), np.arange(values.shape[1])
    if skipped is not None:
        used[*skipped.T] = False
        used[:, [0, -1]] = True
    return np.array(
        [np.interp(grid, middles[x], row[x]) for row, x in zip(levels, used, strict=True)]
    )


def touched(anchors: Matrix, tops: Tops) -> Matrix:
    """The run, and the anchor, wherever one of these tops lies on one."""
    reach = (CORE + 2) * tops.deviations[:, None]
    offsets = anchors - tops.places[:, None, None]
    top, anchor = np.nonzero((offsets[..., 0] < reach) & (offsets[..., 1] > -reach))
    return np.c_[tops.runs[top], anchor]


def _within(tops: Tops, deviations: float | Vector, grid: Vector) -> Vector:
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


class _Crowd(NamedTuple):
    """For anchors among peaks. `guide` shows what any run holds, and `usual` what most do.

    `depths` are how far the peaks rise on both sides of each point.
    """

    guide: Vector
    usual: Vector
    slack: Vector
    depths: Vector
    places: Vector
    allowed: Vector
    off_flanks: Vector

    @classmethod
    def of(cls, guide: Vector, smooth: Matrix, slack: Vector, peaks: Tops, barred: Vector) -> Self:
        grid, tallest = np.arange(len(guide)), maximum_filter1d(guide, LONGEST // 2 + 1)
        return cls(
            guide,
            np.median(smooth - smooth.mean(axis=1, keepdims=True), axis=0),
            slack,
            np.minimum(np.roll(tallest, LONGEST // 4), np.roll(tallest, -LONGEST // 4)) - guide,
            peaks.places,
            ~barred & ~_within(peaks, 1.5, grid),
            ~_within(peaks, BESIDE + np.log10(peaks.clarity), grid),
        )

    def corner(self, first: int, last: int) -> int | None:
        """Where a line must bend: to stay under the trace, or not to be too long."""
        inner, ends = np.arange(first + SIGMA, last - SIGMA + 1), [first, last]
        highest, above = (x[inner] - np.interp(inner, ends, x[ends]) for x in self[:2])
        is_deep = highest < DEEP * self.depths[inner]
        choices = [is_deep & (above < -self.slack[inner])]
        if last - first > LONGEST:
            clear = (np.minimum(inner - first, last - inner) > LONGEST / 4) & self.off_flanks[inner]
            choices.append(clear & is_deep & is_maximum(-self.guide[inner], SIGMA))
            # Peaks on the tail of a far taller one, such as the solvent, are skimmed off it.
            if np.count_nonzero((first < self.places) & (self.places < last)) > 1:
                choices.append(clear & (highest < SKIMMED * highest.max()))
        for choice in choices:
            if (wanted := choice & self.allowed[inner]).any():
                return int(inner[wanted][above[wanted].argmin()])
        return None
