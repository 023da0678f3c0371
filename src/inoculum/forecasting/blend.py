"""The forecast: learners blended by how well they forecast past batches, and its bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import erf

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import blending_weights
from inoculum.data.growth import roots
from inoculum.data.parts import closed
from inoculum.forecasting.grid import Course
from inoculum.forecasting.learners import LEARNERS, learners_for
from inoculum.forecasting.problem import Problem, Setting, pose

_PRIOR_BATCHES = 5  # the evidence that those weights are worth
_FEWEST_NEIGHBOURS = 12
_ALLOWANCE = 2  # batches; the errors of one batch go together, so few batches show too few misses
_LEAST_SPREAD = 1e-6  # in column deviations


@dataclass(frozen=True)
class Errors:
    """Past errors as multiples of the expected ones: each batch's `curves`, and sorted `sizes`."""

    curves: Stack
    sizes: Vector

    def multiple(self, coverage: float) -> float:
        """The half-width of a band, in expected errors, with the conformal allowance for few."""
        misses = (1 - coverage) * len(self.curves) / (len(self.curves) + _ALLOWANCE)
        rank = int(np.ceil((1 - misses) * (len(self.sizes) + 1)))
        return float(self.sizes[min(rank, len(self.sizes)) - 1])

    def draw(self, columns: list[int], count: int, rng: Generator) -> Stack:
        """New error curves, as (count, nodes, columns), of the sizes that the bands assume.

        Mixing past curves keeps the way that errors go together over times and columns.
        """
        curves = roots(self.curves[:, :, columns])  # so that no one batch sets the shape
        curves /= np.linalg.norm(curves, axis=0).clip(min=1e-12)
        normal = np.tensordot(rng.standard_normal((count, len(curves))), curves, 1)
        ranks = (erf(np.abs(normal) / np.sqrt(2)) * (len(self.sizes) + 1)).astype(int)
        return np.sign(normal) * self.sizes[ranks.clip(max=len(self.sizes) - 1)]


@dataclass(frozen=True)
class Projection:
    """Values as (running batches, coming nodes, columns), in the table's units.

    `start` holds the values at the last known node, and `spread` the expected absolute errors.
    """

    start: Matrix
    centre: Stack
    spread: Stack
    errors: Errors
    by_learner: dict[str, Stack]
    weights: dict[str, float]
    problem: Problem

    def of(self, batch: int) -> "Projection":
        """That of one running batch."""
        own = slice(batch, batch + 1)
        learned = {name: curves[own] for name, curves in self.by_learner.items()}
        return replace(
            self,
            start=self.start[own],
            centre=self.centre[own],
            spread=self.spread[own],
            by_learner=learned,
        )


def project(past: Sequence[Course], running: Sequence[Course], setting: Setting) -> Projection:
    """Forecast each running batch from its samples up to the cutoff, and from `past` alone."""
    problem = pose(past, running, setting)
    scale, limits = problem.scale, (setting.lowest / problem.scale, setting.highest / problem.scale)
    learned = {
        name: learner(problem).clip(*limits) for name, learner in learners_for(problem).items()
    }
    centre, disagreement, weights = blended(learned, problem)
    centre = with_total(centre * scale, setting.parts, setting.highest)
    spread, errors = expected_errors(centre / scale, disagreement, problem)
    return Projection(
        problem.heads[problem.past :, -1] * scale,
        centre[problem.past :],
        spread[problem.past :] * scale,
        errors,
        {name: curves[problem.past :] * scale for name, curves in learned.items()},
        weights,
        problem,
    )


def blended(learned: dict[str, Stack], problem: Problem) -> tuple[Stack, Stack, dict[str, float]]:
    """The blend, the learners' mean distance from it, and their weights."""
    stacked = np.stack(list(learned.values()), axis=-1)
    prior = np.array([LEARNERS[name][1] for name in learned])
    prior /= prior.sum()
    errors = stacked[: problem.past][problem.seen] - problem.tails[problem.seen][:, None]
    errors /= max(np.linalg.norm(errors @ prior), 1e-9)  # so that only the batches count
    weights = blending_weights(errors, prior, np.sqrt(_PRIOR_BATCHES / problem.past), 100.0)
    centre = stacked @ weights
    named = dict(zip(learned, weights.tolist(), strict=True))
    return centre, np.abs(stacked - centre[..., None]) @ weights, named


def with_total(centre: Stack, is_part: Vector, highest: Vector) -> Stack:
    """A surplus is taken from all parts alike, since scaling would dilute a dominant one.

    A shortfall is shared in proportion, so that what is absent stays so.
    """
    if is_part.any():
        parts, total = centre[..., is_part], highest[is_part][0]
        has_surplus = parts.sum(axis=-1, keepdims=True) > total
        centre[..., is_part] = closed(parts, total, np.where(has_surplus, 1, parts))
    return centre


def detection_limits(past: Sequence[Course]) -> Vector:
    """The least amount above zero in each column that has zeros, and 0 in the others."""
    values = np.concatenate([course.values for course in past])
    least = np.where(values > 0, values, np.inf).min(axis=0)
    has_floor = (values == 0).any(axis=0) & ~(values < 0).any(axis=0) & np.isfinite(least)
    return np.where(has_floor, least, 0)


def band(centre: Matrix, half_width: Matrix, limits: Vector) -> tuple[Matrix, Matrix]:
    """An amount under its detection limit is recorded as zero, so such a band goes down to zero."""
    low = centre - half_width
    return np.where((low > 0) & (low < limits), 0, low), centre + half_width


def expected_errors(centre: Stack, disagreement: Stack, problem: Problem) -> tuple[Stack, Errors]:
    """The mean absolute error, at each node and column, of past batches with a like forecast.

    The `disagreement` among the learners adds to it, which widens the bands of an unusual batch.
    """
    errors = np.where(problem.seen, problem.tails - centre[: problem.past], 0)
    sizes = np.abs(errors)
    overall = sizes.sum() / max(problem.seen.sum(), 1)
    usual = (sizes.sum(axis=(0, 1)) + 0.1 * overall) / (problem.seen.sum(axis=(0, 1)) + 0.1)
    spread = (_among_neighbours(centre, sizes, problem.seen, usual) + disagreement).clip(
        min=_LEAST_SPREAD
    )
    curves = errors / spread[: problem.past]
    # What was absent and stayed so is easy, and would narrow the bands of everything else.
    present = (problem.tails != 0) | (
        (problem.heads[: problem.past, -1:] != 0) & problem.tails.any(axis=0)
    )
    telling = problem.seen & present
    multiples = np.sort(np.abs(curves[telling])) if telling.any() else np.zeros(1)
    return spread, Errors(curves, multiples)


def _among_neighbours(forecasts: Stack, sizes: Stack, seen: Stack, usual: Vector) -> Stack:
    """A past batch's own error is left out, and the column's `usual` one counts as a neighbour."""
    ranked = np.where(seen, forecasts[: len(seen)], np.inf)
    order, known = np.argsort(ranked, axis=0, kind="stable"), seen.sum(axis=0)
    places = [
        *np.argsort(order, axis=0),
        *((ranked < one).sum(axis=0) for one in forecasts[len(seen) :]),
    ]
    width = np.minimum(known, np.maximum(_FEWEST_NEIGHBOURS, known // 4))
    starts = (np.array(places) - width // 2).clip(0, known - width)
    totals = np.r_[0 * sizes[:1], np.take_along_axis(sizes, order, 0).cumsum(axis=0)]
    sums = np.take_along_axis(totals, starts + width, 0) - np.take_along_axis(totals, starts, 0)
    counts = np.tile(width, (len(sums), 1, 1))
    sums[: len(seen)] -= sizes
    counts[: len(seen)] -= seen
    return (sums + usual) / (counts + 1)
