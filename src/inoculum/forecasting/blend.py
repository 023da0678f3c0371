"""The forecast: learners blended by how well they forecast past batches, and its bands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import erf

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import blending_weights
from inoculum.data.growth import roots
from inoculum.data.parts import closed
from inoculum.forecasting.grid import Course
from inoculum.forecasting.learners import LEARNERS
from inoculum.forecasting.problem import Problem, Setting, pose

_PRIOR_BATCHES = 5  # the evidence that those weights are worth
_FEWEST_NEIGHBOURS = 12
_LEAST_SPREAD = 1e-6  # in column deviations


@dataclass(frozen=True)
class Errors:
    """Past errors as multiples of the expected ones: each batch's `curves`, and sorted `sizes`."""

    curves: Stack
    sizes: Vector

    def multiple(self, coverage: float) -> float:
        """The half-width of a band, in expected errors, with the conformal allowance for few."""
        rank = int(np.ceil(coverage * (len(self.sizes) + 1)))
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


def project(past: Sequence[Course], running: Sequence[Course], setting: Setting) -> Projection:
    """Forecast each running batch from its samples up to the cutoff, and from `past` alone."""
    problem = pose(past, running, setting)
    learned = [
        (learner(problem) * problem.scale).clip(setting.lowest, setting.highest)
        for learner, _ in LEARNERS.values()
    ]
    stacked = np.stack(learned, axis=-1)
    weights = _weights(stacked[: problem.past] / problem.scale[:, None], problem)
    centre = _with_total(stacked @ weights, setting)
    disagreement = np.abs(stacked - centre[..., None]) @ weights
    spread, errors = _expected_errors(centre / problem.scale, disagreement / problem.scale, problem)
    return Projection(
        problem.heads[problem.past :, -1] * problem.scale,
        centre[problem.past :],
        spread[problem.past :] * problem.scale,
        errors,
        {name: curves[problem.past :] for name, curves in zip(LEARNERS, learned, strict=True)},
        dict(zip(LEARNERS, weights.tolist(), strict=True)),
    )


def _weights(left_out: Stack, problem: Problem) -> Vector:
    """The errors are scaled to those of the prior blend, so that only the batches count."""
    prior = np.array([weight for _, weight in LEARNERS.values()])
    errors = left_out[problem.seen] - problem.tails[problem.seen][:, None]
    errors /= max(np.linalg.norm(errors @ prior), 1e-9)
    return blending_weights(errors, prior, np.sqrt(_PRIOR_BATCHES / problem.past), 100.0)


def _with_total(centre: Stack, setting: Setting) -> Stack:
    """A surplus is taken from all parts alike, since scaling would dilute a dominant one.

    A shortfall is shared in proportion, so that what is absent stays so.
    """
    if setting.parts.any():
        parts, total = centre[..., setting.parts], setting.highest[setting.parts][0]
        has_surplus = parts.sum(axis=-1, keepdims=True) > total
        centre[..., setting.parts] = closed(parts, total, np.where(has_surplus, 1, parts))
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


def _expected_errors(centre: Stack, disagreement: Stack, problem: Problem) -> tuple[Stack, Errors]:
    """The mean absolute error, at each node and column, of past batches with a like forecast.

    The `disagreement` among the learners adds to it, which widens the bands of an unusual batch.
    """
    errors = np.where(problem.seen, problem.tails - centre[: problem.past], 0)
    sizes = np.abs(errors)
    overall = sizes.sum() / max(problem.seen.sum(), 1)
    usual = (sizes.sum(axis=(0, 1)) + 0.1 * overall) / (problem.seen.sum(axis=(0, 1)) + 0.1)
    spread = np.empty_like(centre)
    for node, column in np.ndindex(centre.shape[1:]):
        cell = np.s_[:, node, column]
        spread[cell] = _among_neighbours(
            centre[cell], sizes[cell], problem.seen[cell], usual[column]
        )
    spread = (spread + disagreement).clip(min=_LEAST_SPREAD)
    curves = errors / spread[: problem.past]
    # What was absent and stayed so is easy, and would narrow the bands of everything else.
    present = (problem.tails != 0) | (
        (problem.heads[: problem.past, -1:] != 0) & problem.tails.any(axis=0)
    )
    telling = problem.seen & present
    multiples = np.sort(np.abs(curves[telling])) if telling.any() else np.zeros(1)
    return spread, Errors(curves, multiples)


def _among_neighbours(forecasts: Vector, sizes: Vector, seen: Vector, usual: float) -> Vector:
    """A past batch's own error is left out, and the column's `usual` one counts as a neighbour."""
    order = np.flatnonzero(seen)[np.argsort(forecasts[: len(seen)][seen], kind="stable")]
    width = min(len(order), max(_FEWEST_NEIGHBOURS, len(order) // 4))
    places = np.searchsorted(forecasts[order], forecasts)
    places[order] = np.arange(len(order))
    starts = (places - width // 2).clip(0, len(order) - width)
    running_sum = np.r_[0, sizes[order].cumsum()]
    sums, counts = running_sum[starts + width] - running_sum[starts], np.full(len(starts), width)
    sums[order] -= sizes[order]
    counts[order] -= 1
    return (sums + usual) / (counts + 1)
