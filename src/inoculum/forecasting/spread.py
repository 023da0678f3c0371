"""Bands and possible paths, from the errors made on past batches that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import erf

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.data.growth import roots
from inoculum.forecasting.grid import Course
from inoculum.forecasting.task import Task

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


def expected_errors(centre: Stack, discord: Stack, task: Task) -> tuple[Stack, Errors]:
    """The mean absolute error, at each node and column, of past batches with a like forecast.

    The `discord` among the learners adds to it, which widens the bands of an unusual batch.
    """
    misses = np.where(task.seen, task.tails - centre[: task.past], 0)
    sizes = np.abs(misses)
    overall = sizes.sum() / max(task.seen.sum(), 1)
    usual = (sizes.sum(axis=(0, 1)) + 0.1 * overall) / (task.seen.sum(axis=(0, 1)) + 0.1)
    spread = np.empty_like(centre)
    for node, column in np.ndindex(centre.shape[1:]):
        cell = np.s_[:, node, column]
        spread[cell] = _among_neighbours(centre[cell], sizes[cell], task.seen[cell], usual[column])
    spread = (spread + discord).clip(min=_LEAST_SPREAD)
    curves = misses / spread[: task.past]
    # What was absent and stayed so is easy, and would narrow the bands of everything else.
    present = (task.tails != 0) | ((task.heads[: task.past, -1:] != 0) & task.tails.any(axis=0))
    telling = task.seen & present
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
