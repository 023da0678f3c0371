"""What a course may have done between its samples: plausible shapes, bent to pass through them.

A shape only says how the change across a gap is spread over its time. All series of a study are
weighed against one set of shapes, which is far cheaper than a fit and lets them share evidence.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtri
from scipy.stats import qmc

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves.sigmoids import sigmoid

_SHAPES, _STEPS = 2048, 192
_TIMES = np.linspace(0, 1, _STEPS) ** 1.5  # as shares of the span
_STRAIGHT, _NO_LAG, _TWO_PHASES = 0.06, 0.2, 0.45  # shares; the second includes the first
_GENERATIONS = 6.0  # the usual rate of a lagging curve, times the time of its middle
_SPREAD = 0.35  # of its logarithm
_FAMILIES = 30  # of like steepness and number of phases
_TOLERANCE = (
    0.008,
    0.08,
)  # of the range, and of the change so far: small early rises tell the rate
_TAILS = 8  # degrees of freedom of a misfit
_MOST_EVIDENCE = 8  # samples; more would pick one shape, though none is quite right
_SHARED_EVIDENCE = 3.5  # batches; like batches mislead alike, so the rest add nothing
_ANYWHERE = 0.12  # of draws follow no shape, and change at any time in the gap
_HUMP = 0.1  # of the range, in a gap as long as the study


@dataclass(frozen=True)
class GapShapes:
    """The ways in which a course may rise between its samples.

    Args:
        times: Those at which the shapes are known.
        progress: Each shape's share of its rise, as (times, shapes).
        families: For each shape, the number of its family of like ones.
    """

    times: Vector
    progress: Matrix
    families: Vector
    family_count = _FAMILIES

    @classmethod
    def of(cls, sampled: Vector) -> Self:
        """For courses that are usually `sampled` at these rising times."""
        span = np.ptp(sampled)
        earliest = np.clip((sampled[1] - sampled[0]) / span / 2, 0.02, 0.2)
        return cls(sampled[0] + span * _TIMES, *_shapes(round(float(earliest), 3)))

    def chances(self, times: Vector, values: Matrix, doubts: Matrix | float = 0) -> Matrix:
        """As (columns, shapes), for `values` as (times, columns), give or take `doubts`."""
        ranges = np.ptp(values, axis=0) + 1e-300
        changes = ((values - values[0]) / ranges).T
        slack = _TOLERANCE[0] ** 2 + (_TOLERANCE[1] * changes) ** 2
        weights = 1 / (slack + (np.minimum(doubts + 0 * values, ranges) / ranges).T ** 2)
        weights = (weights * min(1, _MOST_EVIDENCE / len(times))).astype(np.float32)
        shapes, total = self._at(times), weights.sum(axis=1, keepdims=True)
        changes = changes - (weights * changes).sum(axis=1, keepdims=True) / total
        variances = (weights @ shapes**2 - (weights @ shapes) ** 2 / total).clip(min=1e-3)
        explained = ((weights * changes).astype(np.float32) @ shapes) ** 2 / variances
        misfits = (weights * changes**2).sum(axis=1, keepdims=True, dtype=np.float32) - explained
        free = min(len(times), _MOST_EVIDENCE) - 2
        chances = (1 + misfits.clip(min=0) / _TAILS) ** (-(_TAILS + free) / 2)
        return chances / chances.sum(axis=1, keepdims=True)

    def support(self, chances: Matrix) -> Matrix:
        """The log of how well each family suits these `chances`, as (columns, families)."""
        members = np.eye(_FAMILIES, dtype=np.float32)[self.families]
        return np.log(0.1 + 0.9 * _SHAPES * (chances @ members) / members.sum(axis=0).clip(min=1))

    def shared(self, supports: Stack) -> Matrix:
        """What the `support` of several batches says of another's shape, as (columns, shapes)."""
        known = (supports != 0).any(axis=-1).sum(axis=0)[:, None]
        mean = supports.sum(axis=0) / np.maximum(known, _SHARED_EVIDENCE)
        return np.exp(_SHARED_EVIDENCE * mean)[:, self.families]

    def draw(self, chances: Matrix, count: int, rng: Generator) -> Matrix:
        """The numbers of `count` shapes for each column, with -1 for none."""
        steps = (rng.permutation(count) + rng.random((len(chances), 1))) / count
        picks = [
            np.searchsorted(row, (own - _ANYWHERE) / (1 - _ANYWHERE) * row[-1])
            for row, own in zip(chances.cumsum(axis=1), steps, strict=True)
        ]
        return np.where(steps < _ANYWHERE, -1, np.minimum(picks, _SHAPES - 1))

    def bend(
        self, times: Vector, values: Matrix, wanted: Vector, picks: Vector, rng: Generator
    ) -> Matrix:
        """Each row of `values` at the `wanted` times, along the shape that was picked for it."""
        if len(times) == 1:
            return np.repeat(values, len(wanted), axis=1)
        wanted = wanted.clip(times[0], times[-1])
        gap = np.searchsorted(times, wanted).clip(1, len(times) - 1) - 1
        widths = np.diff(times)[gap]
        elapsed = ((wanted - times[gap]) / widths)[:, None].astype(np.float32)
        ends, between = self._at(times, picks), self._at(wanted, picks)
        rises = np.diff(ends, axis=0)[gap]
        shares = np.where(rises > 1e-6, (between - ends[gap]) / rises.clip(min=1e-6), elapsed)
        free = picks < 0
        turns = (rng.permutation(free.sum()) + rng.random()) / max(free.sum(), 1)
        before, now, after = (expit(14 * (share - turns)) for share in (0, elapsed, 1))
        shares[:, free] = (now - before) / (after - before)
        humps = _HUMP * np.ptp(values, axis=1) * rng.laplace(0, 0.7, len(values))
        arch = 4 * elapsed * (1 - elapsed) * widths[:, None] / np.ptp(self.times)
        return (values.T[gap] + shares * np.diff(values.T, axis=0)[gap] + arch * humps).T

    def _at(self, times: Vector, picks: Vector | slice = slice(None)) -> Matrix:
        places = np.interp(times, self.times, np.arange(_STEPS))
        lower = places.astype(int).clip(max=_STEPS - 2)
        before, after = self.progress[lower][:, picks], self.progress[lower + 1][:, picks]
        return before + (places - lower).astype(np.float32)[:, None] * (after - before)


@lru_cache(maxsize=8)
def _shapes(earliest: float) -> tuple[Matrix, Vector]:
    """Their progress and families. People sample soon where things move soon: at `earliest`."""
    kind, place, depth, skew, second, *rest = qmc.Sobol(8, seed=0).random(_SHAPES).T
    reach, lags = earliest ** (1 - place), kind > _NO_LAG
    depth = np.where(lags, _GENERATIONS * np.exp(_SPREAD * ndtri(depth)), 4.5 * depth - 3)
    rate = np.where(lags, depth, 0.7) / reach
    is_double = second < _TWO_PHASES
    later, slower = reach + (1 - reach) * (0.05 + 0.85 * rest[0]), np.exp(-1.3 * rest[1])
    phases = [
        np.c_[depth / rate, np.log(4 / rate), 0.2 + ndtri(skew), 0 * rate],
        np.c_[later, np.log(4 / (rate.clip(max=60) * slower)), 0 * rate, 0 * rate],
    ]
    one, two = sigmoid(_TIMES.astype(np.float32), np.array(phases, np.float32))[0]
    share = (is_double * (0.1 + 0.55 * rest[2]))[:, None]
    progress = (1 - share) * one + share * two
    progress = (progress - progress[:, :1]) / np.ptp(progress, axis=1, keepdims=True)
    progress[kind < _STRAIGHT] = _TIMES
    families = 2 * (3 * np.log(rate).clip(0.4, 4.9)).astype(int) + is_double
    rising = np.ascontiguousarray((progress + 1e-3 * _TIMES).T, np.float32)
    return rising, np.where(kind < _STRAIGHT, 0, families)
