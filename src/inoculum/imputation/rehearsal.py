"""Hiding measured cells and filling the table afresh, to see how well that goes."""

from dataclasses import dataclass, replace

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.parallel import parallel_map
from inoculum.imputation.blend import Cells
from inoculum.imputation.layout import Layout
from inoculum.imputation.limits import Limits, absent_cells
from inoculum.imputation.masks import SHARE, Gap, gap_kinds, hide_cells, hide_like
from inoculum.imputation.task import Guesses, Plan, Task

MOST_SCORED = 50_000  # cells in a round; more would not change the weights


@dataclass(frozen=True)
class Stage:
    """A table to fill by a plan. `scale` holds the deviations of its columns."""

    values: Matrix
    layout: Layout
    limits: Limits
    plan: Plan
    scale: Vector

    def task(self, seed: int) -> Task:
        layout = self.layout.seeing(self.values)
        absent = absent_cells(self.values, layout)
        return Task(np.where(absent, 0, self.values), np.isnan(self.values), absent, layout, seed)

    def cells(self, task: Task, guesses: Guesses, chosen: Matrix) -> Cells:
        """What was guessed for the `chosen` cells, beside what this stage holds there."""
        rows, columns = np.nonzero(chosen)
        layout, scale = task.layout, self.scale[columns, None]
        kinds = gap_kinds(task.gaps, layout.batches, layout.visits)[chosen]
        units = np.where(kinds == Gap.TIME, np.round(layout.ranks[rows]), rows).astype(int)
        said = [self.limits.apply(task.values, guess)[chosen] for guess in guesses.values.values()]
        size = np.minimum(np.abs(np.median(said, axis=0)), 3 * scale[:, 0])
        hints = [scale[:, 0], size, np.std(said, axis=0)]
        hints += [doubt[chosen] for doubt in guesses.doubts]
        guessed, doubts = np.transpose(said) / scale, np.transpose(hints) / scale
        return Cells(
            rows, columns, kinds, units, guessed, doubts, self.values[chosen] / scale[:, 0]
        )


def rehearse(stage: Stage, task: Task) -> tuple[list[Cells], Matrix]:
    """The cells that each round hid; and how many of each factor's were right, and tried."""
    layout, rng = task.layout, np.random.default_rng(task.seed)
    masks = hide_like(task.gaps, layout.batches, layout.visits, stage.plan.rounds, rng)
    # Rows with no measurement have nothing to hide or to teach.
    rows = layout.sampled
    stage = replace(stage, values=stage.values[rows], layout=layout.take(rows))
    unknown, lacking = np.isnan(stage.layout.factors), np.isnan(layout.factors).any(axis=0)
    if lacking.any() and not masks:
        masks = [np.zeros_like(task.gaps)] * stage.plan.rounds
    rounds = []
    for mask in masks:
        codes = hide_cells(unknown, SHARE, rng) & lacking
        codes &= (~unknown & ~codes).any(axis=0)
        rounds.append((stage, mask[rows], codes, int(rng.integers(2**30))))
    played = list(parallel_map(_play, rounds, "Hiding measured cells", prefer="threads"))
    tallies = sum((tally for _, tally in played), np.zeros((2, unknown.shape[1])))
    return [cells for cells, _ in played], tallies


def _play(round_: tuple[Stage, Matrix, Matrix, int]) -> tuple[Cells, Matrix]:
    stage, mask, codes, seed = round_
    layout = replace(stage.layout, factors=np.where(codes, np.nan, stage.layout.factors))
    task = replace(stage, values=np.where(mask, np.nan, stage.values), layout=layout).task(seed)
    guesses = stage.plan.guess(task)
    share = MOST_SCORED / max(mask.sum(), 1)
    scored = hide_cells(~mask | task.absent, share, np.random.default_rng(seed))
    right = codes & (guesses.factors == stage.layout.factors)
    return stage.cells(task, guesses, scored), np.array([right.sum(axis=0), codes.sum(axis=0)])
