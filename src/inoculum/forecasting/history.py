"""What past batches teach: the times that they cover, and the shapes of their curves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.curves import GapShapes
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.blend import detection_limits
from inoculum.forecasting.crossing import bracket
from inoculum.forecasting.grid import Course, on_nodes, slack, usual_times
from inoculum.forecasting.parting import FEWEST_BATCHES
from inoculum.forecasting.problem import Setting

_SAME_VISIT = 0.4  # of a node's slack
_BY_CHANCE = 0.1
_FEW_KINDS = 4  # among more, a lone batch is likelier to share a tank than a kind
_STEPS = 60


@dataclass(frozen=True)
class History:
    """`past` holds the batches as measured, and `cube` at their usual times, the `nodes`.

    In `completed`, each has one draw of what it did between its samples. Straight lines there would
    teach that a sample in a gap foretells the next one exactly. `supports` are for `shapes`.
    `met_at` has, for each batch, when its draw meets the condition and the samples on either side.
    """

    past: list[Course]
    nodes: Vector
    cube: Stack
    shapes: GapShapes
    completed: list[Course]
    supports: Stack
    met_at: Matrix
    seed: int

    @classmethod
    def of(cls, batches: Batches, seed: int) -> Self | None:
        """None if there are too few batches, or they share no stretch of time."""
        if not batches.has_history or len(nodes := usual_times(batches.past)) < 2:
            return None
        shapes, rng = GapShapes.of(nodes), np.random.default_rng(seed)
        wanted = np.union1d(
            nodes, np.linspace(nodes[0], nodes[-1], _STEPS) if len(nodes) < _STEPS else nodes
        )
        completed, supports = zip(
            *(_completed(one, shapes, wanted, rng) for one in batches.past), strict=True
        )
        cube = on_nodes(batches.past, nodes)
        met_at = [_met_at(*pair, batches) for pair in zip(batches.past, completed, strict=True)]
        return cls(
            batches.past,
            nodes,
            cube,
            shapes,
            list(completed),
            np.array(supports),
            np.array(met_at),
            seed,
        )

    def take(self, rows: Vector) -> Self:
        return replace(
            self,
            past=[self.past[at] for at in rows],
            cube=self.cube[rows],
            completed=[self.completed[at] for at in rows],
            supports=self.supports[rows],
            met_at=self.met_at[rows],
        )

    @cached_property
    def shape_prior(self) -> Matrix:
        return self.shapes.shared(self.supports)

    @cached_property
    def detection_limits(self) -> Vector:
        return detection_limits(self.past)

    @cached_property
    def _designs(self) -> Matrix:
        return np.array([course.design for course in self.past])

    def kin(self, course: Course, categorical: Vector) -> Vector:
        """Marks the past batches that share most of its categories, if there are enough."""
        shared = (self._designs == course.design)[:, categorical].sum(axis=1)
        return shared >= np.sort(shared)[-min(FEWEST_BATCHES, len(shared))]

    def reach(self, course: Course, categorical: Vector) -> Matrix:
        """The nodes and columns at which batches of its kind were measured.

        A setting makes a kind where its batches all lack what the others' have, beyond chance.
        """
        seen = ~np.isnan(self.cube)
        counts = seen.sum(axis=0)
        reach, foreign = counts >= 2, np.zeros_like(seen[0])
        followed = seen.any(axis=2).mean(axis=0) >= 0.25
        for values, value, is_category in zip(
            self._designs.T, course.design, categorical, strict=True
        ):
            own, is_kind = values == value, is_category and len(set(values)) <= _FEW_KINDS
            if own.sum() >= (1 if is_kind else 2) and not own.all():
                lacking = (1 - counts / (~own).sum()).clip(min=0) ** own.sum()
                foreign |= ~seen[own].any(axis=0) & (lacking < _BY_CHANCE)
                followed |= seen[own].any(axis=2).mean(axis=0) >= 0.5
        return reach & ~foreign & followed[:, None]

    def visits(self, times: Vector) -> Vector:
        """`times`, each moved to the usual time that it stands for, if there is one."""
        nearest = np.abs(times[:, None] - self.nodes).argmin(axis=1)
        leeway = _SAME_VISIT * np.minimum(*slack(self.nodes))[nearest]
        return np.where(np.abs(times - self.nodes[nearest]) <= leeway, self.nodes[nearest], times)

    def setting(self, head: Course, batches: Batches) -> Setting:
        """Past batches are read at the times of the `head`'s own samples, so that all count."""
        known, visit = np.unique_inverse(self.visits(head.times))
        measured = np.zeros((len(known), len(batches.columns)), bool)
        np.logical_or.at(measured, visit, ~np.isnan(head.values))
        covered = (~np.isnan(self.cube)).sum(axis=0) >= 2
        measured &= covered[np.abs(known[:, None] - self.nodes).argmin(axis=1)]
        measured[known < self.nodes[0] - slack(self.nodes)[0][0]] = False
        return Setting(
            np.r_[known, self.nodes[self.nodes > known[-1]]],
            len(known),
            measured,
            batches.categorical,
            batches.lowest,
            batches.highest,
            batches.parts,
            self.seed,
        )


def _met_at(course: Course, completed: Course, batches: Batches) -> tuple[float, float, float]:
    if not batches.condition or not (found := bracket(course, batches.condition, batches.watched)):
        return np.inf, course.times[-1], np.inf
    times, values = completed.series(batches.watched)
    return np.clip(batches.condition.first_met(times, values[None])[0], *found), *found


def _completed(
    course: Course, shapes: GapShapes, wanted: Vector, rng: np.random.Generator
) -> tuple[Course, Matrix]:
    wanted = np.union1d(
        course.times, wanted[(wanted > course.times[0]) & (wanted < course.times[-1])]
    )
    drawn = np.full((len(wanted), course.values.shape[1]), np.nan)
    supports = np.zeros((course.values.shape[1], shapes.family_count))
    for columns, times, values in course.blocks():
        inside = np.flatnonzero((wanted >= times[0]) & (wanted <= times[-1]))
        chances = shapes.chances(times, values)
        picks = shapes.draw(chances, 1, rng)[:, 0]
        drawn[inside[:, None], columns] = shapes.bend(times, values.T, wanted[inside], picks, rng).T
        supports[columns] = shapes.support(chances) * (np.ptp(values, axis=0) > 0)[:, None]
    return replace(course, times=wanted, values=drawn), supports
