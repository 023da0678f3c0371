"""Where runs have peaks, by their curvature, which shows shoulders too; and the study's list."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d, percentile_filter
from scipy.optimize import linear_sum_assignment

from inoculum.core.arrays import Matrix, Vector
from inoculum.preprocessing.maxima import find_maxima
from inoculum.quantification.traces.grid import SIGMA, Gridded

SCALES = (0.5, 1.0, 2.5)  # of smoothing, in SIGMAs: for shoulders, faint peaks and broad ones
BROAD = 7.0  # the scale of the broadest
FAINT, CLEAR = 4.0, 8.0  # times the noise
SLIGHTEST = 5e-4  # of a run's second peak; a quiet detector shows ripples of no meaning below that
RIPPLE = 0.01  # of the curvature of a peak near by, below which a top is a flaw in its shape
STEEP = 1.5  # times its own height, by which a flank falls in one deviation at a shoulder
RESTLESS = 1.5
SAME, CLOSEST = 2.2, 1.5  # in deviations: how far a top may stray, and how near two peaks may lie


class Tops(NamedTuple):
    """Places and deviations are in points, heights in the signal's unit, and `clarity` in noise."""

    runs: Vector
    places: Vector
    deviations: Vector
    heights: Vector
    clarity: Vector

    def where(self, chosen: Vector) -> Self:
        return type(self)(*(field[chosen] for field in self))

    @classmethod
    def joined(cls, *several: Self) -> Self:
        return cls._make(map(np.concatenate, zip(*several, strict=True)))


def concavity(values: Matrix, scale: float) -> Matrix:
    """Scaled so that a usual peak gives its height."""
    offsets = np.arange(-round(4 * scale * SIGMA), round(4 * scale * SIGMA) + 1) / SIGMA
    bell = np.exp(-0.5 * (offsets / scale) ** 2)
    kernel = bell * (np.average(offsets**2, weights=bell) - offsets**2)
    return correlate1d(values, kernel / (kernel @ np.exp(-0.5 * offsets**2)), mode="nearest")


def noise_of(response: Matrix, runs: Gridded) -> Matrix:
    """The deviation in each run's quiet parts; up to `RESTLESS` times that elsewhere."""
    size = min(8 * SIGMA, response.shape[1] // 8)
    starts = np.arange(0, response.shape[1] - size + 1, size)
    blocks = np.sqrt(np.add.reduceat(response**2, starts, axis=1) / size)
    # A stretch that is exactly level was padded, blanked or clipped.
    floor = 1e-6 * np.abs(response).max(axis=1, keepdims=True) + np.finfo(float).tiny ** 0.25
    live = np.logical_and.reduceat(runs.covered, starts, axis=1) & (blocks > floor / 1000)
    ranked = np.sort(np.where(live | ~live.any(axis=1)[:, None], blocks, np.inf), axis=1)
    quiet = np.take_along_axis(ranked, live.sum(axis=1, keepdims=True) // 5, axis=1)
    local = percentile_filter(blocks, 20, (1, 15), mode="mirror").clip(quiet, RESTLESS * quiet)
    if len(starts) < 16:  # so short a run may have no quiet part, but its peaks are smooth
        local = local.clip(max=np.median(np.abs(np.diff(runs.values, 4)), axis=1, keepdims=True))
    block_of = np.minimum(np.arange(response.shape[1]) // size, len(starts) - 1)
    return np.maximum(1.3 * local, floor + runs.rounding)[:, block_of]


def find_tops(runs: Gridded) -> Tops:
    """Each at the finest scale that shows it. A saturated stretch is one top."""
    found = [_flat_tops(runs)]
    taken = maximum_filter1d(runs.saturated, 2 * SIGMA + 1)
    inner = ~maximum_filter1d(~runs.covered, 3 * SIGMA + 1, mode="constant", cval=True)
    for scale in SCALES:
        tops = _tops_at(scale, runs, taken)
        at = tops.runs, nearest(tops.places, taken)
        taken[at] = True
        found.append(tops.where(inner[at]))
    tops = Tops.joined(*found)
    tops = tops.where(tops.heights > SLIGHTEST * second_highest(tops))
    return Tops.joined(*_with_broad(tops, runs))


def _with_broad(tops: Tops, runs: Gridded) -> tuple[Tops, Tops]:
    """Noise hides the curvature of a broad peak, unless it is smoothed far more.

    Only a tall hump that levels off on both sides counts; any other is the baseline wandering.
    """
    broad = _tops_at(BROAD, runs, np.zeros_like(runs.covered))
    offsets = np.outer([-4.5, -3, 0, 3, 4.5], broad.deviations)
    around = runs.values[broad.runs, nearest(broad.places + offsets, runs.values)]
    rise = around[2] - np.maximum(around[1], around[3])
    slope = np.abs(around[[0, 4]] - around[[1, 3]]).max(axis=0)
    scales = np.zeros(len(runs.values))
    scales[tops.runs] = second_highest(tops)
    is_peak = (broad.deviations > 3 * SIGMA) & (
        rise > np.maximum(5 * slope, scales[broad.runs] / 10)
    )
    broad = broad._replace(heights=rise).where(is_peak)
    # The tops that noise makes on it give way. A true one is a peak of its own.
    near = np.abs(tops.places[:, None] - broad.places) < broad.deviations
    on = near & (tops.runs[:, None] == broad.runs)
    alone = ~(on & (tops.heights[:, None] > broad.heights / 10)).any(axis=0)
    return tops.where(~on[:, alone].any(axis=1)), broad.where(alone)


def nearest(places: Vector | Matrix, values: Matrix) -> Vector | Matrix:
    return places.round().astype(int).clip(0, values.shape[1] - 1)


def _tops_at(scale: float, runs: Gridded, taken: Matrix) -> Tops:
    """Where the trace is concave; or, for a slight shoulder on a flank, much less convex."""
    response = concavity(runs.values, scale)
    noise = noise_of(response, runs)
    quiet = noise.min(axis=1, keepdims=True)
    maxima = find_maxima(response / quiet, FAINT, None if scale == SCALES[0] else 0, (0, 1))
    at = rows, places = tuple(maxima.places.T)
    summits, prominences = response[at], maxima.prominences * quiet[rows, 0]
    concave = (np.minimum(summits, prominences) > FAINT * noise[at]) & (prominences > 0.4 * summits)
    steep = np.abs(np.gradient(runs.values, axis=1)[at]) * SIGMA
    shoulder = ~concave & (prominences > CLEAR * noise[at]) & (steep > STEEP * prominences)
    heights = np.where(shoulder, prominences, summits)
    # A peak is concave for one deviation to each side.
    basins = np.where(response > 0, maxima.basins, -1)
    halves = np.bincount(basins[basins >= 0], minlength=len(maxima)) / 2
    deviations = np.sqrt(np.maximum(halves**2 - (scale * SIGMA) ** 2, (SIGMA / 2) ** 2))
    deviations[summits < 0.3 * prominences] = SIGMA
    kept = (concave | shoulder) & ~taken[at] & ~np.isin(np.arange(len(maxima)), basins[taken])
    nearby = maximum_filter1d(response, 8 * SIGMA + 1)[at]
    kept &= np.maximum(heights, prominences) > RIPPLE * np.where(shoulder, 4, 1) * nearby
    kept &= (places > 0) & (places < response.shape[1] - 1)
    tops = Tops(rows, places, deviations, heights, heights / noise[at]).where(kept)
    return tops._replace(places=_summits(response, tops))


def second_highest(tops: Tops) -> Vector:
    """For each top, the scale of its run. The highest may be the solvent."""
    scales = np.empty(len(tops.runs))
    for run in np.unique(tops.runs):
        scales[tops.runs == run] = np.sort(tops.heights[tops.runs == run])[-2:][0]
    return scales


def _summits(response: Matrix, tops: Tops) -> Vector:
    left, centre, right = (response[tops.runs, tops.places + side] for side in (-1, 0, 1))
    bend = np.maximum(2 * centre - left - right, 1e-9 * tops.heights)
    return tops.places + ((right - left) / (2 * bend)).clip(-0.5, 0.5)


def _flat_tops(runs: Gridded) -> Tops:
    steps = np.diff(np.pad(runs.saturated, ((0, 0), (1, 1))).astype(int))
    (rows, starts), ends = np.nonzero(steps > 0), np.nonzero(steps < 0)[1]
    deviations = np.maximum((ends - starts) / 3, SIGMA)
    heights = np.ptp(runs.values, axis=1)[rows]
    return Tops(rows, (starts + ends - 1) / 2, deviations, heights, np.full(len(rows), 1e3))


def study_peaks(tops: Tops, pooled: Tops) -> tuple[Tops, Vector]:
    """The peaks that aligned runs share, each as its tallest top; and how far their tops stray.

    A peak must be clear in some run, or show in the `pooled` runs.
    """
    last = tops.runs.max(initial=0) + 1
    every = Tops.joined(tops, pooled._replace(runs=pooled.runs + last))
    votes = np.log1p(every.clarity)
    fullest_first = np.argsort(-np.bincount(tops.runs, minlength=last), kind="stable")
    peak_of = _joined(every, votes, _matched(every, votes, [*fullest_first, last]))
    places, deviations = (
        _means(field, votes, peak_of) for field in (every.places, every.deviations)
    )
    strays = np.sqrt(_means((every.places - places[peak_of]) ** 2, votes, peak_of))
    convincing = np.bincount(peak_of, (every.clarity > CLEAR) | (every.runs == last)) > 0
    # Noise alone makes a faint top now and then, but not many.
    faint = convincing & (np.bincount(peak_of, every.clarity > 1.4 * FAINT) == 0)
    convincing &= ~faint | (faint.sum() > 3 + every.places.max(initial=0) / 1000)
    by_height = np.lexsort((-every.heights, peak_of))
    tallest = every.where(by_height[np.searchsorted(peak_of[by_height], np.arange(len(places)))])
    peaks = tallest._replace(runs=tallest.runs % last, places=places, deviations=deviations)
    return peaks.where(convincing), strays[convincing]


def _means(values: Vector, votes: Vector, peak_of: Vector) -> Vector:
    return np.bincount(peak_of, votes * values) / np.bincount(peak_of, votes)


def _matched(tops: Tops, votes: Vector, order: list[int]) -> Vector:
    """Each top's peak. It is a new one only if each known peak near it has a nearer top."""
    peak_of = np.full(len(tops.runs), -1)
    for run in order:
        own, seen = np.flatnonzero(tops.runs == run), peak_of >= 0
        places, deviations = (_means(x[seen], votes[seen], peak_of[seen]) for x in tops[1:3])
        reach = SAME * np.maximum(tops.deviations[own, None], deviations).clip(SIGMA)
        distances = np.abs(tops.places[own, None] - places) / reach
        rows, peaks = linear_sum_assignment(np.minimum(distances, 1))
        near = distances[rows, peaks] < 1
        peak_of[own[rows[near]]] = peaks[near]
        new = own[peak_of[own] < 0]
        peak_of[new] = len(places) + np.arange(len(new))
    return peak_of


def _joined(tops: Tops, votes: Vector, peak_of: Vector) -> Vector:
    """Numbered by place. Neighbours are one peak if very close, or close and seldom in one run."""
    while True:
        peak_of = np.unique_inverse(_means(tops.places, votes, peak_of)[peak_of])[1]
        places, deviations = (_means(x, votes, peak_of) for x in (tops.places, tops.deviations))
        held = np.zeros((len(places), tops.runs.max(initial=0) + 1), bool)
        held[peak_of, tops.runs] = True
        counts = held.sum(axis=1)
        together = (held[1:] & held[:-1]).sum(axis=1) > 0.2 * np.minimum(counts[1:], counts[:-1])
        lesser, greater = np.sort([deviations[1:], deviations[:-1]], axis=0)
        room = np.where(together, CLOSEST * lesser.clip(0.75 * SIGMA), SAME * greater.clip(SIGMA))
        gaps = np.diff(places) / room
        closest = (gaps < 1) & (gaps < np.r_[np.inf, gaps[:-1]]) & (gaps <= np.r_[gaps[1:], np.inf])
        if not closest.any():
            return peak_of
        peak_of = np.r_[0, np.cumsum(~closest)][peak_of]
