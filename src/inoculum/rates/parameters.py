"""Lag, rates and plateau, read off each of the curves that were drawn through one series."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from inoculum.core.arrays import Matrix, Vector
from inoculum.curves.sigmoids import FittedCurve

LAG, MAX_RATE, PLATEAU, GROWTH_RATE = "lag", "max_rate", "plateau", "specific_growth_rate"
MAIN = (LAG, MAX_RATE, PLATEAU)
OF_PHASES = ("first_rate", "first_plateau", "second_lag", "second_rate")
FLAT, TOO_FEW = "flat", "fewer than four samples"

FEWEST_SAMPLES = 4
_STEPS = 150
_LEAST_PHASE = 0.12  # of the main rise, for a second phase or a turn to count
_MOST_UNSEEN = 0.75  # of the rise, between two samples
_MOST_TO_COME = 0.07  # of the rise, after the last sample
_WIDEST_RATE = 3  # its interval's top over its bottom
_WIDEST_PLATEAU = 0.6  # of the rise
_IN_A_GAP = "most of the change fell between two samples"
_UNSURE = "the samples are too few or too noisy"


@dataclass(frozen=True)
class Estimate:
    """A number with its interval, or the reason that there is none."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    reason: str = ""

    @classmethod
    def of(cls, draws: Vector, coverage: float) -> "Estimate":
        ranks = np.array([0.5, (1 - coverage) / 2, (1 + coverage) / 2]) * (len(draws) + 1) - 1
        rounded = np.r_[np.round(ranks[0]), np.floor(ranks[1]), np.ceil(ranks[2])]
        return cls(*np.sort(draws)[rounded.clip(0, len(draws) - 1).astype(int)].tolist())

    def times(self, factor: float) -> "Estimate":
        return Estimate(factor * self.value, factor * self.low, factor * self.high, self.reason)


@dataclass(frozen=True)
class Profile:
    """A series' shape in words, its parameters by name, and its fitted curve for drawing.

    `band` is the median, low and high curve at `times`.
    """

    shape: str
    estimates: dict[str, Estimate]
    times: Vector
    band: Matrix


class Course:
    """The drawn curves on a grid that is finest where they move, turned so that they rise.

    With `in_logs`, the curves are of log10(1 + amount).
    """

    def __init__(self, curve: FittedCurve, *, in_logs: bool) -> None:
        self.curve, self.in_logs = curve, in_logs
        series = curve.series
        self.samples = series.start + series.span * series.times
        even = np.linspace(self.samples[0], self.samples[-1], _STEPS // 2)
        coarse = np.union1d(even, self.samples) if len(self.samples) < _STEPS // 2 else self.samples
        moves = np.abs(np.diff(curve.thinned(20).at(coarse))).mean(axis=0)
        way = np.r_[0, np.cumsum(moves / (moves.sum() or 1) + np.diff(coarse) / series.span)]
        self.times = np.interp(np.linspace(0, way[-1], _STEPS), way, coarse)
        later = self.times[-1] + series.span * np.array([0.1, 0.25, 0.5])
        every = curve.at(np.r_[self.times, later])
        self.drawn = every[:, :_STEPS]
        mean = self.drawn.mean(axis=0)
        self.turns = _turns(mean)
        rises = np.diff(mean[self.turns])
        # What a culture does first is its kinetics, unless that is only a slight dip or bump.
        self.limb = int(np.argmax(np.abs(rises) >= 0.4 * np.abs(rises).max()))
        self.rise, self.sign = abs(rises[self.limb]), np.sign(rises[self.limb]) or 1.0
        self.values, self.later = self.sign * self.drawn, self.sign * every[:, _STEPS:]
        self.first, self.last = self.turns[self.limb], self.turns[self.limb + 1]
        self.middles = (self.times[1:] + self.times[:-1]) / 2

    @cached_property
    def slopes(self) -> Matrix:
        return np.diff(self.values) / np.diff(self.times)

    @cached_property
    def rates(self) -> Matrix:
        """The slopes in the measure's own unit."""
        if not self.in_logs:
            return self.slopes
        return self.sign * np.diff(self.amount(self.values)) / np.diff(self.times)

    @property
    def is_clear(self) -> bool:
        """Whether the change stands out from the noise."""
        moves = self.values[:, self.last] - self.values[:, self.first]
        return self.rise > 2.5 * self.curve.noise and np.mean(moves > self.rise / 20) >= 0.95

    def amount(self, values: Matrix) -> Matrix:
        return 10 ** (self.sign * values).clip(max=30) - 1 if self.in_logs else self.sign * values

    def tangent(self, first: int, last: int, level: Vector, way: float = 1) -> Vector:
        """When the steepest tangent between two places left `level`."""
        rows, at = np.arange(len(level)), first + (way * self.slopes[:, first:last]).argmax(axis=1)
        height = (self.values[rows, at] + self.values[rows, at + 1]) / 2 - level
        times = self.middles[at] - way * height / (way * self.slopes[rows, at]).clip(1e-300)
        return times.clip(self.times[0], self.times[-1])

    def unseen(self, first: int, last: int) -> float:
        """The greatest share of the change between two places that lies between two samples."""
        places = self.samples.clip(self.times[first], self.times[last])
        seen = np.interp(places, self.times, self.values.mean(axis=0))
        return float(np.abs(np.diff(seen)).max() / (np.ptp(seen) or 1))

    def pause(self) -> int | None:
        """The place between two phases of the main rise."""
        slopes, mean = self.slopes[:, self.first : self.last], self.values.mean(axis=0)
        usual = slopes.mean(axis=0)
        for at in sorted(find_peaks(-usual)[0], key=lambda dip: usual[dip]):
            peaks = [usual[:at].argmax(), at + usual[at:].argmax()]
            share = (mean[self.first + at] - mean[self.first]) / self.rise
            is_dip = usual[at] < 0.65 * usual[peaks].min()
            is_sure = np.mean(slopes[:, at] < slopes[:, peaks].min(axis=1)) >= 0.95
            if is_dip and is_sure and _LEAST_PHASE < share < 1 - _LEAST_PHASE:
                return self.first + at
        return None


def read_profile(course: Course, coverage: float, *, is_flat: bool, blank: float | None) -> Profile:
    """`blank` is None unless the measure is biomass."""
    ranks = (np.array([0.5, (1 - coverage) / 2, (1 + coverage) / 2]) * len(course.drawn)).astype(
        int
    )
    band = np.sort(course.drawn, axis=0)[ranks]
    names = [*MAIN, *([] if blank is None else [GROWTH_RATE])]
    if is_flat:
        estimates = _of_flat(course, coverage)
        return Profile(FLAT, {name: estimates[name] for name in names}, course.times, band)

    shape, pause = "rises" if course.sign > 0 else "falls", course.pause()
    rate = _rate(course, course.first, course.last, coverage)
    early = rate if pause is None else _rate(course, course.first, pause, coverage)
    estimates = {
        LAG: _lag(course, pause or course.last, early, coverage),
        MAX_RATE: rate,
        PLATEAU: _plateau(course, coverage),
    }
    if blank is not None:
        estimates[GROWTH_RATE] = _growth_rate(course, blank, pause or course.last, coverage)
    if pause is not None:
        shape += " in two phases"
        estimates |= _of_phases(course, pause, course.last, early, coverage)
    if (end := _end_of_return(course)) is not None:
        shape += ", then falls" if course.sign > 0 else ", then rises"
        if pause is None:
            estimates |= _of_phases(course, course.last, end, early, coverage)
    return Profile(shape, estimates, course.times, band)


def _turns(curve: Vector) -> Vector:
    """The places of a curve's ends, and of its marked peaks and dips."""
    least = 0.04 * np.ptp(curve)
    inner = [find_peaks(way * curve, prominence=least)[0] for way in (1, -1)]
    return np.unique(np.r_[0, *inner, len(curve) - 1]).astype(int)


def _of_flat(course: Course, coverage: float) -> dict[str, Estimate]:
    """A rate of 0, give or take the slope that the samples could hide."""
    hidden = max(course.rise, 2 * course.curve.noise) / np.ptp(course.times)
    level = Estimate.of(course.amount(course.values.mean(axis=1)), coverage)
    relative = hidden * np.log(10) if course.in_logs else hidden / (abs(level.value) or np.inf)
    absolute = relative * (1 + level.value) if course.in_logs else hidden
    return {
        LAG: Estimate(reason="no clear change"),
        MAX_RATE: Estimate(0.0, -absolute, absolute),
        PLATEAU: level,
        GROWTH_RATE: Estimate(0.0, 0.0, relative),
    }


def _rate(course: Course, first: int, last: int, coverage: float, way: float = 1) -> Estimate:
    usual = way * course.slopes[:, first:last].mean(axis=0)
    if course.unseen(first, last) > _MOST_UNSEEN:
        return Estimate(reason=_IN_A_GAP)
    if last == _STEPS - 1 and usual[-1] > 0.93 * usual.max() > 1.3 * usual[0]:
        return Estimate(reason="still speeding up at the last sample")
    steepest = (way * course.rates[:, first:last]).max(axis=1)
    size = Estimate.of(steepest, coverage)
    if not 0 < size.high <= _WIDEST_RATE * size.low:
        return Estimate(reason=_UNSURE)
    return Estimate.of(way * course.sign * steepest, coverage)


def _lag(course: Course, last: int, rate: Estimate, coverage: float) -> Estimate:
    if rate.reason:
        return rate
    times = course.tangent(course.first, last, course.values[:, course.first])
    lag, start = Estimate.of(times, coverage), course.times[0]
    climb = course.rise / course.slopes[:, course.first : last].mean(axis=0).max()
    if start > 0.1 * climb and lag.low - start < 0.05 * climb:
        return Estimate(reason="already under way at the first sample")
    return lag if lag.high - lag.low < lag.value - start + climb else Estimate(reason=_UNSURE)


def _plateau(course: Course, coverage: float) -> Estimate:
    """The top of the main rise, which may lie a little after the last sample."""
    is_open = course.last == _STEPS - 1
    end = _STEPS if is_open else course.turns[course.limb + 2]
    tops = course.values[:, course.first : end].max(axis=1)
    if is_open:
        to_come = (course.later.max(axis=1) - tops).clip(0)
        if np.median(to_come) > _MOST_TO_COME * course.rise:
            return Estimate(reason="not levelled off by the last sample")
        tops = tops + to_come
    spread = Estimate.of(tops, coverage)
    if spread.high - spread.low > _WIDEST_PLATEAU * course.rise:
        return Estimate(reason=_UNSURE)
    return Estimate.of(course.amount(tops), coverage)


def _growth_rate(course: Course, blank: float, last: int, coverage: float) -> Estimate:
    """The steepest slope of the logarithm, where the readings are high enough to tell it."""
    if course.sign < 0:
        return Estimate(reason="no growth")
    if course.unseen(course.first, last) > _MOST_UNSEEN and not course.in_logs:
        return Estimate(reason=_IN_A_GAP)
    if course.in_logs:
        rates = np.log(10) * course.slopes[:, course.first : last].max(axis=1)
    else:
        masses = course.values[:, course.first : last + 1] - blank
        steps = np.diff(course.times[course.first : last + 1])
        every = np.diff(np.log(masses.clip(1e-6 * course.rise))) / steps
        is_told = masses[:, :-1].min(axis=0) > 1e-3 * course.rise
        if not is_told.any():
            return Estimate(reason="the readings do not rise above the blank")
        every = every[:, is_told]
        rates = every[:, (every.mean(axis=0) - 2 * every.std(axis=0)).argmax()]
    rate = Estimate.of(rates, coverage)
    return rate if 0 < rate.high <= _WIDEST_RATE * rate.low else Estimate(reason=_UNSURE)


def _end_of_return(course: Course) -> int | None:
    """Where the curve stops going back, if it clearly does so after its main rise."""
    for top, end in pairwise(course.turns[course.limb + 1 : course.limb + 3]):
        falls = course.values[:, top] - course.values[:, end]
        if falls.mean() > _LEAST_PHASE * course.rise and np.mean(falls > 0) >= 0.95:
            return int(end)
    return None


def _of_phases(
    course: Course, between: int, end: int, early: Estimate, coverage: float
) -> dict[str, Estimate]:
    level = course.values[:, between]
    way = np.sign((course.values[:, end] - level).mean())
    late = _rate(course, between, end, coverage, way)
    lag = late if late.reason else Estimate.of(course.tangent(between, end, level, way), coverage)
    found = (early, Estimate.of(course.amount(level), coverage), lag, late)
    return dict(zip(OF_PHASES, found, strict=True))
