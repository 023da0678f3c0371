"""Where runs have peaks, by their curvature, which shows shoulders too; and the study's list."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, percentile_filter
from scipy.optimize import linear_sum_assignment

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.maxima import find_maxima
from inoculum.quantification.traces.grid import SIGMA, Gridded

SCALES = (0.5, 1.0, 2.5)  # of smoothing, in SIGMAs: for shoulders, faint peaks and broad ones
FAINT, CLEAR = 4.5, 8.0  # times the noise
SLIGHTEST = 5e-4  # of a run's second peak; a quiet detector shows ripples of no meaning below that
SAME, CLOSEST = 2.2, 1.5  # in deviations: how far a top may stray, and how near two peaks may lie


class Tops(NamedTuple):
    """Places and deviations are in points, heights in the signal's unit, and `clarity` in noise."""

    runs: Vector
    places: Vector
    deviations: Vector
    heights: Vector
    clarity: Vector

    def where(self, chosen: Vector) -> Self:
        return self._make(field[chosen] for field in self)

    @classmethod
    def joined(cls, *several: Self) -> Self:
        return cls._make(map(np.concatenate, zip(*several, strict=True)))


def concavity(values: Matrix, scale: float) -> Matrix:
    """Scaled so that a usual peak gives its height."""
    offsets = np.arange(-round(4 * scale * SIGMA), round(4 * scale * SIGMA) + 1) / SIGMA
    bell = np.exp(-0.5 * (offsets / scale) ** 2)
    kernel = bell * (np.average(offsets**2, weights=bell) - offsets**2)
    return correlate1d(values, kernel / (kernel @ np.exp(-0.5 * offsets**2)), mode="nearest")


def noise_of(response: Matrix, covered: Matrix) -> Matrix:
    """The deviation of each run's quiet stretches, and up to three times that in restless parts."""
    size = min(8 * SIGMA, response.shape[1] // 8)
    starts = np.arange(0, response.shape[1] - size + 1, size)
    blocks = np.sqrt(np.add.reduceat(response**2, starts, axis=1) / size)
    # A stretch that is exactly level was padded, blanked or clipped.
    floor = 1e-6 * np.abs(response).max(axis=1, keepdims=True) + np.finfo(float).tiny ** 0.25
    live = np.logical_and.reduceat(covered, starts, axis=1) & (blocks > floor / 1000)
    ranked = np.sort(np.where(live | ~live.any(axis=1)[:, None], blocks, np.inf), axis=1)
    quiet = np.take_along_axis(ranked, live.sum(axis=1, keepdims=True) // 5, axis=1)
    local = percentile_filter(blocks, 20, (1, 15), mode="mirror").clip(quiet, 3 * quiet)
    block_of = np.minimum(np.arange(response.shape[1]) // size, len(starts) - 1)
    return np.maximum(1.3 * local, floor)[:, block_of]


def find_tops(runs: Gridded) -> Tops:
    """Each at the finest scale that shows it. A saturated stretch is one top."""
    found = [_flat_tops(runs)]
    taken = maximum_filter1d(runs.saturated, 2 * SIGMA + 1)
    for scale in SCALES:
        response = concavity(runs.values, scale)
        noise = noise_of(response, runs.covered)
        maxima = find_maxima(response / noise, FAINT, floor=0, reach=(0, 1))
        rows, places = maxima.places.T
        heights, inside = response[rows, places], maxima.basins >= 0
        # A basin is where the trace is concave, and so reaches a deviation to each side.
        halves = np.bincount(maxima.basins[inside], minlength=len(maxima)) / 2
        deviations = np.sqrt(np.maximum(halves**2 - (scale * SIGMA) ** 2, (SIGMA / 2) ** 2))
        kept = ~np.isin(np.arange(len(maxima)), maxima.basins[taken])
        kept &= maxima.prominences > 0.1 * maxima.heights
        kept &= heights > 0.01 * maximum_filter1d(response, 8 * SIGMA + 1)[rows, places]
        kept &= (places >= SIGMA) & (places < response.shape[1] - SIGMA)
        kept &= minimum_covered(runs.covered)[rows, places]
        tops = Tops(rows, places, deviations, heights, maxima.heights).where(kept)
        taken[tops.runs, tops.places] = True
        found.append(tops._replace(places=_summits(response, tops)))
    tops = Tops.joined(*found)
    return tops.where(tops.heights > SLIGHTEST * second_highest(tops))


def minimum_covered(covered: Matrix) -> Matrix:
    """Where a run has points for two deviations to each side."""
    return ~maximum_filter1d(~covered, 4 * SIGMA + 1)


def second_highest(tops: Tops) -> Vector:
    """For each top, the scale of its run. The highest may be the solvent."""
    scales = np.empty(len(tops.runs))
    for run in np.unique(tops.runs):
        scales[tops.runs == run] = np.sort(tops.heights[tops.runs == run])[-2:][0]
    return scales


def _summits(response: Matrix, tops: Tops) -> Vector:
    left, centre, right = (response[tops.runs, tops.places + side] for side in (-1, 0, 1))
    bend = np.maximum(2 * centre - left - right, 1e-9 * centre)
    return tops.places + ((right - left) / (2 * bend)).clip(-0.5, 0.5)


def _flat_tops(runs: Gridded) -> Tops:
    steps = np.diff(np.pad(runs.saturated, ((0, 0), (1, 1))).astype(int))
    (rows, starts), ends = np.nonzero(steps > 0), np.nonzero(steps < 0)[1]
    deviations = np.maximum((ends - starts) / 3, SIGMA)
    heights = np.ptp(runs.values, axis=1)[rows]
    return Tops(rows, (starts + ends - 1) / 2, deviations, heights, np.full(len(rows), 1e3))


def study_peaks(tops: Tops, pooled: Tops) -> tuple[Tops, Vector]:
    """The peaks that aligned runs share, each as its tallest top; and how far their tops stray.

    A top is a new peak only if every known peak near it has a nearer top in that run. A peak must
    be clear in some run, or show in the `pooled` runs.
    """
    last = tops.runs.max(initial=0) + 1
    every = Tops.joined(tops, pooled._replace(runs=pooled.runs + last))
    votes = np.log1p(every.clarity)
    peak_of = np.full(len(every.runs), -1)
    sums = np.empty((3, 0))  # of votes, and of places and deviations weighted by them
    order = np.argsort(-np.bincount(tops.runs, minlength=last), kind="stable")
    for run in [*order, *np.unique(pooled.runs) + last]:
        own = np.flatnonzero(every.runs == run)
        places, deviations = sums[1:] / sums[0]
        reach = SAME * np.maximum(every.deviations[own, None], deviations)
        distances = np.abs(every.places[own, None] - places) / reach
        rows, peaks = linear_sum_assignment(np.minimum(distances, 1))
        near = distances[rows, peaks] < 1
        peak_of[own[rows[near]]] = peaks[near]
        new = own[peak_of[own] < 0]
        peak_of[new] = sums.shape[1] + np.arange(len(new))
        sums = np.c_[sums, np.zeros((3, len(new)))]
        sums[:, peak_of[own]] += votes[own] * [
            np.ones(len(own)),
            every.places[own],
            every.deviations[own],
        ]
    places, deviations = sums[1:] / sums[0]
    squares = np.bincount(peak_of, votes * (every.places - places[peak_of]) ** 2, len(places))
    convincing = np.bincount(peak_of, (every.clarity > CLEAR) | (every.runs >= last)) > 0
    kept: list[int] = []
    for peak in np.flatnonzero(convincing)[np.argsort(-sums[0, convincing], kind="stable")]:
        room = CLOSEST * np.minimum(deviations[kept], deviations[peak]).clip(0.75 * SIGMA)
        if (np.abs(places[kept] - places[peak]) > room).all():
            kept.append(peak)
    kept.sort(key=lambda peak: places[peak])
    by_height = np.lexsort((-every.heights, peak_of))
    tallest = every.where(by_height[np.searchsorted(peak_of[by_height], kept)])
    peaks = tallest._replace(places=places[kept], deviations=deviations[kept])
    return peaks, np.sqrt(squares / sums[0])[kept]
