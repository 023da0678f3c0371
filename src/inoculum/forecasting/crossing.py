"""When a condition is first met."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import expit, logit

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.condition import Condition
from inoculum.forecasting.blend import Projection
from inoculum.forecasting.grid import Course
from inoculum.forecasting.problem import Setting

_PATHS = 1000
_TRACE = 0.005  # added to shares, so that 0 and 1 have odds
_STEPS = 300  # at which paths are looked at


@dataclass(frozen=True)
class Crossing:
    """The median time and its interval, which are infinite where they lie past the last node.

    If a sample has `already` met the condition, the interval runs from the sample before it.
    """

    time: float
    low: float
    high: float
    chance_not_met: float
    already: bool = False


def observed_crossing(
    course: Course, setting: Setting, condition: Condition, columns: list[int]
) -> Crossing | None:
    """Where the samples first meet the condition, or None if none does."""
    values = course.values[:, columns]
    complete = ~np.isnan(values).any(axis=1)
    times, values = course.times[complete], values[complete]
    met = np.flatnonzero(condition.holds(times, values))
    if not len(met):
        return None
    low, high = times[max(met[0] - 1, 0)], times[met[0]]
    if low == high:
        return Crossing(high, low, high, 0.0, already=True)
    fine = np.linspace(low, high, _STEPS)
    curves = [
        _through(times, values[None, :, at], fine, setting.highest[column])
        for at, column in enumerate(columns)
    ]
    time = _first(fine, condition.holds(fine, np.stack(curves, axis=-1)))[0]
    return Crossing(min(time, high), low, high, 0.0, already=True)


def crossing_times(
    course: Course,
    projection: Projection,
    at: int,
    setting: Setting,
    condition: Condition,
    columns: list[int],
) -> Vector:
    """The time on each of many paths for the `at`th batch of `projection`; infinite for never."""
    noise = projection.errors.draw(columns, _PATHS, np.random.default_rng(setting.seed))
    paths = projection.centre[at][:, columns] + noise * projection.spread[at][:, columns]
    paths = paths.clip(setting.lowest[columns], setting.highest[columns])
    nodes, now = setting.nodes[setting.known :], course.times[-1]
    edges = np.r_[now, nodes]
    fine = np.interp(np.linspace(0, len(nodes), _STEPS), np.arange(len(edges)), edges)
    curves = []
    for place, column in enumerate(columns):
        seen = ~np.isnan(course.values[:, column])
        times, values = course.times[seen][-2:], course.values[seen, column][-2:]
        if not seen.any():
            times, values = np.array([now]), projection.start[at, [column]]
        knots = np.c_[np.tile(values, (_PATHS, 1)), paths[:, :, place]]
        curves.append(_through(np.r_[times, nodes], knots, fine, setting.highest[column]))
    return _first(fine, condition.holds(fine, np.stack(curves, axis=-1)))


def summarise(times: Vector, coverage: float) -> Crossing:
    shares = [0.5, (1 - coverage) / 2, (1 + coverage) / 2]
    time, low, high = np.quantile(times, shares, method="inverted_cdf").tolist()
    return Crossing(time, low, high, float(np.isinf(times).mean()))


def _through(times: Vector, values: Matrix, wanted: Vector, whole: float) -> Matrix:
    """Smooth curves through each row. A part takes over its `whole` along an S, not a line."""
    if np.isinf(whole):
        return PchipInterpolator(times, values, axis=1)(wanted)
    odds = logit((values.clip(0, whole) / whole + _TRACE) / (1 + 2 * _TRACE))
    shares = expit(PchipInterpolator(times, odds, axis=1)(wanted)) * (1 + 2 * _TRACE) - _TRACE
    return (whole * shares).round(9)


def _first(times: Vector, met: Stack) -> Vector:
    """Halfway between the last time at which each row is not met and the first at which it is."""
    first = met.argmax(axis=1)
    return np.where(met.any(axis=1), (times[first] + times[(first - 1).clip(min=0)]) / 2, np.inf)
