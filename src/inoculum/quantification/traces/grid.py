"""The grid on which traces are worked: as fine as their peaks need, wherever they lie.

A usual peak has the same width in points everywhere on it, so all later lengths are in `SIGMA`s.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis
from inoculum.preprocessing.maxima import find_maxima
from inoculum.preprocessing.ranges import Range, inside

SIGMA = 4  # points in the standard deviation of a usual peak
HALF_HEIGHT = 2.355  # a Gaussian's width there, in standard deviations
_MOST_POINTS, _FEWEST_POINTS = 60_000, 64


class Trace(NamedTuple):
    """A run as its file holds it, with rising times, and without its `spikes`."""

    times: Vector
    values: Vector
    spikes: int

    @classmethod
    def cleaned(cls, times: Vector, values: Vector) -> Self:
        """A spike is one or two points that stand far out of level surroundings."""
        order = np.unique(times, return_index=True)[1]
        times, values = times[order].astype(float), values[order].astype(float)
        smooth = median_filter(values, 5, mode="mirror")
        around = maximum_filter1d(smooth, 3) - minimum_filter1d(smooth, 3)
        level = median_filter(values, 9, mode="mirror")
        excess = np.abs(values - smooth) - 8 * _point_noise(values)
        spikes = excess > 5 * np.maximum(around, np.abs(smooth - level))
        return cls(times, np.where(spikes, smooth, values), int(spikes.sum()))

    @property
    def rounding(self) -> float:
        """Noise averages the steps away, so they count as far as neighbours are equal."""
        jumps = np.abs(np.diff(self.values))
        return 0.4 * float(np.mean(jumps == 0) * jumps[jumps > 0].min(initial=jumps.max()))

    @property
    def saturated(self) -> Vector:
        """The points of a flat top. A round one has few at its summit, and more just below."""
        depths = (self.values.max() - self.values) / (np.ptp(self.values) or 1)
        summit = depths < 0.005
        count, below = summit.sum(), (depths < 0.1).sum() - summit.sum()
        return summit & (max(3, below) < count < len(summit) / 4)


class Gridded(NamedTuple):
    """Runs on the grid, as (runs, points), or one run. Past its ends a run keeps its last value.

    `rounding` is the least noise of each run, which the steps of its recorded values cause.
    """

    values: Matrix
    covered: Matrix
    saturated: Matrix
    rounding: Matrix


@dataclass(frozen=True)
class Grid:
    """Each point is the mean of the signal between two `edges`. `masks` are bridged by lines."""

    edges: Vector
    masks: Sequence[Range]
    name: str
    unit: str

    @classmethod
    def suiting(
        cls, traces: Sequence[Trace], span: Range, masks: Sequence[Range], axis: Axis
    ) -> Self:
        """Widths follow one robust line through those of the runs' plainest peaks."""
        times, widths = np.concatenate([_plain_peaks(x, span, masks) for x in traces], axis=1)
        fine = np.linspace(*span, 1000)
        steps = np.full(len(fine), np.diff(traces[0].times).mean())
        if len(times):
            steps = _trend(times, widths, fine) / HALF_HEIGHT / SIGMA
        places = np.cumsum(1 / steps) * (fine[1] - fine[0])
        count = int(np.clip(places[-1], _FEWEST_POINTS, _MOST_POINTS))
        edges = np.interp(np.linspace(places[0], places[-1], count + 1), places, fine)
        return cls(edges, masks, axis.name, axis.unit)

    @property
    def times(self) -> Vector:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def time_at(self, places: Vector | Matrix) -> Vector | Matrix:
        return np.interp(places, np.arange(len(self.edges)) - 0.5, self.edges)

    def place(self, trace: Trace) -> Gridded:
        times, kept, steps = trace.times, ~inside(trace.times, self.masks), np.diff(self.edges)
        values = np.interp(times, times[kept], trace.values[kept])
        # Straight lines between coarse points would leave ripples that pass for shoulders.
        means = np.diff(CubicSpline(times, values - values[0]).antiderivative()(self.edges)) / steps
        after = np.searchsorted(times, self.times).clip(1, len(times) - 1)
        is_whole = times[after] - times[after - 1] < 3 * np.maximum(
            steps, np.median(np.diff(times))
        )
        covered = is_whole & (times[0] <= self.edges[1:]) & (self.edges[:-1] <= times[-1])
        inner = is_whole & (times[0] <= self.edges[:-1]) & (self.edges[1:] <= times[-1])
        means = np.where(inner, means + values[0], np.interp(self.times, times, values))
        saturated = np.interp(self.times, times, trace.saturated) > 0
        return Gridded(means, covered, saturated, np.array([trace.rounding]))


def _point_noise(values: Vector) -> float:
    """From neighbouring points, and no less than rounding gives."""
    jumps = np.abs(np.diff(values, 2))
    return max(float(np.median(jumps)) / 1.65, float(jumps[jumps > 0].min(initial=jumps.max())) / 2)


def _plain_peaks(trace: Trace, span: Range, masks: Sequence[Range]) -> Matrix:
    """The times, and the widths at half prominence, of a run's most prominent peaks."""
    kept = inside(trace.times, [span]) & ~inside(trace.times, masks)
    times, values = trace.times[kept], trace.values[kept]
    if len(values) < 4:
        return np.empty((2, 0))
    found, rows = find_maxima(values, 10 * _point_noise(values)), []
    for at in np.argsort(-found.prominences)[:20]:
        place, level = found.places[at, 0], found.heights[at] - found.prominences[at] / 2
        low = np.flatnonzero(values < level)
        if 0 < (side := np.searchsorted(low, place)) < len(low):
            sides = low[side - 1] + np.array([0, 1]), low[side] - np.array([0, 1])
            start, end = (np.interp(level, values[pair], times[pair]) for pair in sides)
            rows.append((found.prominences[at], times[place], end - start))
    peaks = np.reshape(rows, (-1, 3))
    if len(peaks) > 1 and peaks[0, 0] > 10 * peaks[1, 0]:  # the solvent, or an overloaded peak
        peaks = peaks[1:] if peaks[0, 2] > 2 * peaks[1, 2] else peaks
    return peaks[peaks[:, 0] >= 0.03 * peaks[:2, 0].min(initial=np.inf), 1:].T


def _trend(times: Vector, widths: Vector, at: Vector) -> Vector:
    """Theil and Sen's line through the logarithms, set low, since overlaps only widen peaks."""
    logs, apart = np.log(widths), times[:, None] - times
    far = apart > 10 * np.median(widths)
    slope = np.median((logs[:, None] - logs)[far] / apart[far]) if far.any() else 0.0
    level = np.quantile(logs - slope * times, 0.35)
    return np.exp(level + slope * at.clip(times.min(), times.max()))
