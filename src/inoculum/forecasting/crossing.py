"""When a condition is first met, and which sample would tell most about that."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Stack, Vector
from inoculum.curves import GapShapes
from inoculum.curves.condition import Condition
from inoculum.forecasting.grid import Course

_STEPS = 120  # at which paths are looked at
_DRAWS, _CANDIDATES, _OUTCOMES = 200, 24, 10
_NOISE = 0.02  # of a column's range, in the sample that is yet to be taken


@dataclass(frozen=True)
class Crossing:
    """The median time and its interval, which are infinite where they lie past the forecast's end.

    If a sample has `already` met the condition, the interval runs from the sample before it.
    """

    time: float
    low: float
    high: float
    chance_not_met: float
    already: bool = False


@dataclass(frozen=True)
class NextSample:
    """A sample at `time` is expected to leave an interval of this `share` of today's width."""

    time: float
    share: float


def bracket(course: Course, condition: Condition, columns: list[int]) -> tuple[float, float] | None:
    """The times of the first sample that meets the condition, and of the one before it."""
    times, values = course.series(columns)
    met = np.flatnonzero(condition.holds(times, values)) if len(times) else np.empty(0, int)
    return (float(times[max(met[0] - 1, 0)]), float(times[met[0]])) if len(met) else None


def observed_crossing(course: Course, condition: Condition, columns: list[int]) -> Crossing | None:
    """Where the samples first meet the condition, or None if none does."""
    if (found := bracket(course, condition, columns)) is None:
        return None
    (low, high), (times, values) = found, course.series(columns)
    if low == high:
        return Crossing(high, low, high, 0.0, already=True)
    shapes, rng = GapShapes.of(times), np.random.default_rng(0)
    fine = np.r_[times[times < low], np.linspace(low, high, _STEPS)]
    picks = shapes.draw(shapes.chances(times, values), _DRAWS, rng)
    curves = [
        shapes.bend(times, np.tile(column, (_DRAWS, 1)), fine, own, rng)
        for column, own in zip(values.T, picks, strict=True)
    ]
    time = np.median(condition.first_met(fine, np.stack(curves, axis=-1), low))
    return Crossing(min(time, high), low, high, 0.0, already=True)


def between(edges: Vector, steps: int = _STEPS) -> Vector:
    """The `edges`, and times between them that are about 1 / `steps` of their span apart."""
    counts = np.ceil(np.diff(edges) / np.ptp(edges) * steps - 0.5).clip(min=1)
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, counts.cumsum()], edges)


def summarise(times: Vector, coverage: float) -> Crossing:
    shares = [0.5, (1 - coverage) / 2, (1 + coverage) / 2]
    time, low, high = np.quantile(times, shares, method="inverted_cdf").tolist()
    return Crossing(time, low, high, float(np.isinf(times).mean()))


def best_sample(
    times: Vector, paths: Stack, answers: Stack, now: float, last: float
) -> NextSample | None:
    """Groups the paths that would give like readings, and compares their `answers`."""
    later = np.flatnonzero((times > now) & (times <= last))
    count = len(paths) // _OUTCOMES * _OUTCOMES

    def width(groups: Stack) -> float:
        ranked = np.sort(groups, axis=1)
        edge = len(ranked[0]) // 20
        return float(np.mean(ranked[:, -1 - edge] - ranked[:, edge]))

    if not len(later) or not (whole := width(answers[None])):
        return None
    later = later[np.unique(np.linspace(0, len(later) - 1, _CANDIDATES).astype(int))]
    ranges = np.ptp(np.median(paths, axis=0), axis=0) + np.ptp(paths[:, -1], axis=0) / 10
    noise = _NOISE * ranges * np.random.default_rng(0).standard_normal((count, len(ranges)))
    orders = np.argsort(paths[:count, later] + noise[:, None], axis=0).transpose(1, 2, 0)
    widths = [
        min(width(answers[order.reshape(_OUTCOMES, -1)]) for order in by_column)
        for by_column in orders
    ]
    return NextSample(times[later[np.argmin(widths)]], min(min(widths) / whole, 1))
