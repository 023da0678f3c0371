"""The ways in which a running batch may go on, drawn at any times."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Stack, Vector
from inoculum.curves.condition import Limit
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.blend import Projection
from inoculum.forecasting.grid import Course
from inoculum.forecasting.history import History
from inoculum.forecasting.own_curve import OwnCurve

PATHS = 600


@dataclass(frozen=True)
class Guided:
    """Paths through the values that past batches suggest at their usual times, the `nodes`.

    `times` are draws of the condition's time that come from past batches' times, not from paths.
    """

    history: History
    projection: Projection
    nodes: Vector
    times: Vector

    def draw(self, head: Course, columns: list[int], times: Vector, rng: Generator) -> Stack:
        shapes, centre, spread = (
            self.history.shapes,
            self.projection.centre[0],
            self.projection.spread[0],
        )
        errors = self.projection.errors.draw(columns, PATHS, rng)
        paths = np.empty((PATHS, len(times), len(columns)))
        for at, column in enumerate(columns):
            sampled, values = head.series([column])
            if not len(sampled):
                sampled, values = head.times[-1:], self.projection.start[:, [column]]
            knots, coming = np.r_[sampled, self.nodes], centre[: len(self.nodes), column]
            doubts = spread[: len(self.nodes), column]
            chances = self.history.shape_prior[[column]] * shapes.chances(
                knots, np.r_[values, coming[:, None]], np.r_[0 * sampled, doubts][:, None]
            )
            drawn = coming + errors[:, : len(self.nodes), at] * doubts
            through = np.c_[np.tile(values.T, (PATHS, 1)), drawn]
            picks = shapes.draw(chances, PATHS, rng)[0]
            paths[..., at] = shapes.bend(knots, through, times, picks, rng)
        return paths


@dataclass(frozen=True)
class Paths:
    """In each column, a share of them follows the batch's `own` curve; the rest are `guided`."""

    head: Course
    batches: Batches
    guided: Guided | None
    own: Mapping[int, tuple[float, OwnCurve]]
    seed: int

    def draw(self, columns: list[int], times: Vector) -> Stack:
        """As (paths, times, columns). Up to its last sample, each passes through the samples."""
        rng = np.random.default_rng(self.seed)
        different, place = np.unique_inverse(columns)
        paths = np.full((PATHS, len(times), len(different)), np.nan)
        if self.guided:
            paths = self.guided.draw(self.head, different.tolist(), times, rng)
        for at, column in enumerate(different):
            sampled, values = self.head.series([column])
            if column in self.own:
                share, curve = self.own[column]
                count = round(share * PATHS)
                paths[:count, :, at] = curve.draw(times, rng)[:count]
            if len(sampled):
                known = times <= sampled[-1]
                paths[:, known, at] = np.interp(times[known], sampled, values[:, 0])
        return paths[..., place].clip(self.batches.lowest[columns], self.batches.highest[columns])


def own_curves(
    head: Course, shares: Vector, batches: Batches, seed: int
) -> dict[int, tuple[float, OwnCurve]]:
    """For the columns that have a share, and samples that tell something."""
    clauses = batches.condition.clauses if batches.condition else ()
    goals = {clause.column: clause.limit for clause in clauses if isinstance(clause, Limit)}
    curves = {}
    for column in np.flatnonzero(shares).tolist():
        times, values = head.series([column])
        if curve := OwnCurve.of(
            times, values[:, 0], goals.get(batches.columns[column]), PATHS, seed
        ):
            curves[column] = shares[column], curve
    return curves
