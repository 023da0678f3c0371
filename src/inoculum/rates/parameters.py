"""Lag, rates and plateau, read off each of the curves that were drawn through one series."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from inoculum.core.arrays import Matrix, Vector
from inoculum.curves.sigmoids import FittedCurve

LAG, MAX_RATE, PLATEAU, GROWTH_RATE = "lag", "max_rate", "plateau", "specific_growth_rate"
MAIN = (LAG, MAX_RATE, PLATEAU)
OF_PHASES = ("first_rate", "first_plateau", "second_lag", "second_rate")
FLAT, IRREGULAR, TOO_FEW = "flat", "irregular", "fewer than four samples"

FEWEST_SAMPLES = 4
_DENSE = 20  # samples
_STEPS = 150
_LEAST_PHASE = 0.12  # of the main rise, for a second phase or a turn to count
_MOST_TO_COME = 0.07  # of the rise, after the last sample
_DRIFT = 0.02  # of what the measure does in other batches: a blank that dries out moves as much
_LEAST_DOUBT = 0.002  # of the rise, in a plateau
_LIKELY = 0.8  # the interval whose width decides if the samples tell a parameter
_WIDEST_RATE = 3  # its top over its bottom
_WIDEST_PLATEAU = 0.4  # of the rise
_NO_CHANGE = "no clear change"
_IN_A_GAP = "the change came between samples"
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

    def within(self, lowest: float, highest: float) -> "Estimate":
        value, low, high = np.clip([self.value, self.low, self.high], lowest, highest)
        return Estimate(value, low, high, self.reason)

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
        self.mean = self.sign * mean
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

    @cached_property
    def last_pace(self) -> float:
        """The slope over the last samples, as a share of the greatest over such a stretch."""
        edges = self.samples[:: -max(len(self.samples) // 12, 1)]
        paces = np.diff(np.interp(edges, self.times, self.mean)) / np.diff(edges)
        return float(paces[0] / max(paces.max(), 1e-300))

    @property
    def is_clear(self) -> bool:
        """Whether the change stands out from the noise."""
        moves = self.values[:, self.last] - self.values[:, self.first]
        return self.rise > 2.5 * self.curve.noise and np.mean(moves > self.rise / 20) >= 0.95

    @property
    def is_irregular(self) -> bool:
        """Whether many readings move steadily, and far from any curve, as in a fed batch."""
        series = self.curve.series
        if len(series.times) < _DENSE:
            return False
        scatter = np.median(np.abs(np.diff(series.values, 2))) * series.scale / 1.65
        misfit = np.std(
            series.floor
            + series.scale * series.values
            - np.interp(self.samples, self.times, self.sign * self.mean)
        )
        return bool(misfit > max(6 * scatter, 0.15 * series.scale, 0.03 * series.size))

    def amount(self, values: Matrix) -> Matrix:
        return 10 ** (self.sign * values).clip(max=30) - 1 if self.in_logs else self.sign * values

    def greatest(self, drawn: Matrix) -> Vector:
        """Of each row. Noise raises it, so draws about one fit are centred on the fit's own."""
        tops = drawn.max(axis=1)
        is_one_fit = len(self.curve.phases) == 1
        return tops + is_one_fit * (drawn.mean(axis=0).max() - np.median(tops))

    def tangent(self, first: int, last: int, level: Vector, way: float = 1) -> Vector:
        """When the steepest tangent between two places left `level`."""
        slopes = way * self.slopes[:, first:last]
        rows, at = np.arange(len(level)), first + slopes.argmax(axis=1)
        height = (self.values[rows, at] + self.values[rows, at + 1]) / 2 - level
        times = self.middles[at] - way * height / self.greatest(slopes).clip(1e-300)
        times[times < self.times[0] + 1e-3 * np.ptp(self.times)] = self.times[0]  # not 2e-16
        return times.clip(max=self.times[-1])

    def is_unseen(self, first: int, last: int) -> bool:
        """Whether the change between two places has at most one sample in it."""
        places = self.samples.clip(self.times[first], self.times[last])
        steps = np.sort(np.abs(np.diff(np.interp(places, self.times, self.mean))))
        return bool(steps[-1] > 0.7 * steps.sum() or steps[-2:].sum() > 0.9 * steps.sum())

    def pause(self) -> int | None:
        """The place between two phases of the main rise."""
        slopes = self.slopes[:, self.first : self.last]
        usual = slopes.mean(axis=0)
        for at in sorted(_turns(usual)[1:-1], key=lambda place: usual[place]):
            peaks = [usual[:at].argmax(), at + usual[at:].argmax()]
            share = (self.mean[self.first + at] - self.mean[self.first]) / self.rise
            is_dip = usual[at] < 0.65 * usual[peaks].min()
            is_sure = np.mean(slopes[:, at] < slopes[:, peaks].min(axis=1)) >= 0.95
            if is_dip and is_sure and _LEAST_PHASE < share < 1 - _LEAST_PHASE:
                return self.first + at
        return None


def read_profile(course: Course, coverage: float, usual: float, blank: float | None) -> Profile:
    """`usual` is how far the measure moves in other batches. Only biomass has a `blank`."""
    shares = np.array([0.5, (1 - coverage) / 2, (1 + coverage) / 2])
    band = np.sort(course.drawn, axis=0)[(shares * len(course.drawn)).astype(int)]
    if course.is_irregular and course.curve.series.scale > 0.2 * usual:
        none = Estimate(reason="no curve of up to three phases follows the readings")
        return Profile(IRREGULAR, dict.fromkeys([*MAIN, GROWTH_RATE], none), course.times, band)
    # A scarce organism that doubles is no blank, however far below the others it stays.
    has_doubled = course.rise > course.drawn[:, course.first].mean() > 3 * course.curve.noise
    if not course.is_clear or (course.rise < _DRIFT * usual and not has_doubled):
        return Profile(FLAT, _of_flat(course, coverage, usual), course.times, band)

    shape, pause = "rises" if course.sign > 0 else "falls", course.pause()
    estimates = {
        LAG: _lag(course, pause or course.last, coverage),
        MAX_RATE: _rate(course, course.rates, course.first, course.last, coverage),
        PLATEAU: _plateau(course, coverage),
    }
    if blank is not None:
        estimates[GROWTH_RATE] = _growth_rate(course, blank, pause or course.last, coverage)
    if pause is not None:
        shape += " in two phases"
        estimates |= _of_phases(course, pause, course.last, coverage)
    if (end := _end_of_return(course)) is not None:
        shape += ", then falls" if course.sign > 0 else ", then rises"
        if pause is None:
            estimates |= _of_phases(course, course.last, end, coverage)
    return Profile(shape, estimates, course.times, band)


def _turns(curve: Vector) -> Vector:
    """The places of a curve's ends, and of its marked peaks and dips."""
    values, least = curve.tolist(), 0.04 * np.ptp(curve)
    turns, way, best = [0], 0, 0
    for at, value in enumerate(values):
        move = value - values[best]
        if way * move > 0:
            best = at
        elif abs(move) > least:
            turns += [best] if way else []
            way, best = 1 if move > 0 else -1, at
    return np.array([*turns, len(values) - 1])


def _of_flat(course: Course, coverage: float, usual: float) -> dict[str, Estimate]:
    """A rate of 0, give or take the slope that the samples could hide, if that is little."""
    series = course.curve.series
    if len(series.times) < _DENSE and series.scale > 0.2 * max(usual, 0.2 * series.size):
        return dict.fromkeys([*MAIN, GROWTH_RATE], Estimate(reason=_NO_CHANGE))
    hidden = max(course.rise, 2 * course.curve.noise) / np.ptp(course.times)
    level = Estimate.of(course.amount(course.values.mean(axis=1)), coverage)
    relative = hidden * np.log(10) if course.in_logs else hidden / (abs(level.value) or np.inf)
    absolute = relative * (1 + level.value) if course.in_logs else hidden
    return {
        LAG: Estimate(reason=_NO_CHANGE),
        MAX_RATE: Estimate(0.0, -absolute, absolute),
        PLATEAU: level,
        GROWTH_RATE: Estimate(0.0, 0.0, relative),
    }


def _rate(
    course: Course, slopes: Matrix, first: int, last: int, coverage: float, way: float = 1
) -> Estimate:
    usual = way * course.slopes[:, first:last].mean(axis=0)
    if course.is_unseen(first, last):
        return Estimate(reason=_IN_A_GAP)
    if last == _STEPS - 1 and way > 0 and course.last_pace > 0.85 and usual[0] < 0.7 * usual.max():
        return Estimate(reason="still speeding up at the last sample")
    steepest = course.greatest(way * slopes[:, first:last])
    if not _is_told(steepest):
        return Estimate(reason=_UNSURE)
    return Estimate.of(way * course.sign * steepest, coverage)


def _is_told(rates: Vector) -> bool:
    likely = Estimate.of(rates, _LIKELY)
    return 0 < likely.high <= _WIDEST_RATE * likely.low


def _lag(course: Course, last: int, coverage: float) -> Estimate:
    if (rate := _rate(course, course.slopes, course.first, last, coverage)).reason:
        return rate
    times = course.tangent(course.first, last, course.values[:, course.first])
    lag, start = Estimate.of(times, _LIKELY), course.times[0]
    climb = course.rise / course.slopes[:, course.first : last].mean(axis=0).max()
    if start > 0.1 * climb and lag.low - start < 0.05 * climb:
        return Estimate(reason="already under way at the first sample")
    is_told = lag.high - lag.low < 0.7 * (lag.value - start + climb)
    return Estimate.of(times, coverage) if is_told else Estimate(reason=_UNSURE)


def _plateau(course: Course, coverage: float) -> Estimate:
    """The top of the main rise, which may lie a little after the last sample."""
    is_open = course.last == _STEPS - 1
    end = _STEPS if is_open else course.turns[course.limb + 2]
    drawn = course.values[:, course.first : end]
    tops = course.greatest(drawn)
    if is_open:
        to_come = (course.later.max(axis=1) - drawn.max(axis=1)).clip(0)
        if np.median(to_come) > _MOST_TO_COME * course.rise or course.last_pace > 0.4:
            return Estimate(reason="not levelled off by the last sample")
        tops = tops + to_come
    # A slow tail or a rounded peak is hardly seen, and is not in the draws.
    tops = tops + _LEAST_DOUBT * course.rise * ndtri((np.arange(len(tops)) + 0.5) / len(tops))
    spread = Estimate.of(tops, _LIKELY)
    if spread.high - spread.low > _WIDEST_PLATEAU * course.rise:
        return Estimate(reason=_UNSURE)
    return Estimate.of(course.amount(tops), coverage)


def _growth_rate(course: Course, blank: float, last: int, coverage: float) -> Estimate:
    """The steepest slope of the logarithm, where the readings are high enough to tell it."""
    if course.sign < 0:
        return Estimate(reason="no growth")
    if course.is_unseen(course.first, last):
        return Estimate(reason=_IN_A_GAP)
    if course.in_logs:
        rates = np.log(10) * course.greatest(course.slopes[:, course.first : last])
    else:
        # A culture with no lag grows by one factor from the start, which steadies the low readings.
        times = course.times[course.first : last + 1]
        masses, steps = course.curve.from_level(blank).at(times) - blank, np.diff(times)
        every = np.diff(np.log(masses.clip(1e-6 * course.rise))) / steps
        is_told = masses[:, :-1].min(axis=0) > 1e-3 * course.rise
        if not is_told.any():
            return Estimate(reason="the readings do not rise above the blank")
        every = every[:, is_told]
        rates = every[:, (every.mean(axis=0) - 1.5 * every.std(axis=0)).argmax()]
    return Estimate.of(rates, coverage) if _is_told(rates) else Estimate(reason=_UNSURE)


def _end_of_return(course: Course) -> int | None:
    """Where the curve stops going back, if it clearly does so after its main rise."""
    for top, end in pairwise(course.turns[course.limb + 1 : course.limb + 3]):
        falls = course.values[:, top] - course.values[:, end]
        if falls.mean() > _LEAST_PHASE * course.rise and np.mean(falls > 0) >= 0.95:
            return int(end)
    return None


def _of_phases(course: Course, between: int, end: int, coverage: float) -> dict[str, Estimate]:
    level = course.values[:, between]
    way = np.sign((course.values[:, end] - level).mean())
    early = _rate(course, course.rates, course.first, between, coverage)
    late = _rate(course, course.rates, between, end, coverage, way)
    lag = late if late.reason else Estimate.of(course.tangent(between, end, level, way), coverage)
    found = (early, Estimate.of(course.amount(level), coverage), lag, late)
    return dict(zip(OF_PHASES, found, strict=True))
