"""The guesses that the default imputer blends."""

from dataclasses import replace
from functools import partial

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.data.courses import Curves
from inoculum.imputation import smoothers
from inoculum.imputation.base import centre_and_scale
from inoculum.imputation.curves import mean_curve
from inoculum.imputation.gaussian import condition, fit_factors
from inoculum.imputation.layout import Layout, indicators
from inoculum.imputation.masks import Gap
from inoculum.imputation.process import BLOCK_ROWS
from inoculum.imputation.task import Guesses, Plan, Task
from inoculum.imputation.trees import predict_codes, predict_numbers

# Past these, the learners that are fitted column by column give way to those of linear cost.
MOST_PROCESS_CELLS = 40_000
MOST_COLUMNS = 100

_LINEAR = {"design curves": smoothers.design_curves}
# The trees build on the last smoother that ran.
_PROCESSES = {
    "scaled process": smoothers.scaled_process,
    "robust process": smoothers.robust_process,
    "root process": smoothers.root_process,
    "process": smoothers.plain_process,
}
_AT_KNOWN_TIMES = {
    "design curves + row": 0.5,
    "process + row": 2,
    "root process + row": 1.5,
    "scaled process + row": 1.5,
    "robust process + row": 0.5,
    "trees": 3,
} | dict.fromkeys(["mean", "row", "design curves", "process", "line", "early", "late"], 0.0)


def plan_blend(values: Matrix, structured: bool) -> Plan:
    """Choose the learners that a table of this size can afford, and say what was left out."""
    rows, columns = values.shape
    processes = structured and values.size <= MOST_PROCESS_CELLS and columns <= MOST_COLUMNS
    notes = []
    if columns > MOST_COLUMNS:
        notes.append(
            f"With {columns:,} columns, the blend leaves out the Gaussian processes and trees, "
            "which are fitted a column at a time. `--top` or `--columns` brings them back."
        )
    elif structured and not processes:
        notes.append(
            f"With {rows:,} rows of {columns} numbers, the blend uses curves of linear cost in "
            "place of Gaussian processes."
        )
    elif processes and rows > BLOCK_ROWS:
        notes.append(
            f"With {rows:,} rows, the Gaussian processes are fitted to blocks of about "
            f"{BLOCK_ROWS}, since their cost grows with the cube of the rows."
        )
    # Small tables need many rounds to hide enough cells, and their rounds are quick.
    rounds = int(np.clip(350 / np.sqrt(values.size), 1 if values.size > 1e5 else 2, 12))
    return Plan(partial(guess_all, processes=processes), rounds, tuple(notes))


def guess_all(task: Task, processes: bool) -> Guesses:
    """Every learner's guess at every gap."""
    layout = replace(task.layout, factors=_carried(task.layout.factors, task.layout))
    centre, scale = centre_and_scale(task.values)
    guesses = {"mean": mean_curve(task.present, layout)}
    guesses["row"] = centre + _from_row(task.values - centre, scale)
    doubts: list[Matrix] = []
    for name, smoother in (_LINEAR | _PROCESSES if processes else _LINEAR).items():
        base, doubt = smoother(task.present, layout)
        best = guesses[f"{name} + row"] = base + _from_row(task.present - base, doubt)
        guesses[name] = base
        doubts.append(doubt)

    hints = [base]
    if layout.times is not None:
        near = Curves(task.present, layout.batches, layout.times)
        curves = {"line": near.linear, "PCHIP": near.pchip, "early": near.early, "late": near.late}
        for name, curve in curves.items():
            guesses[name] = _or_else(curve(), best)
        hints += [_or_else(near.previous(), base), _or_else(near.next(), base)]
        doubts.append(np.abs(guesses["early"] - guesses["late"]))
    filled = _or_else(task.values, best)
    if task.values.shape[1] <= MOST_COLUMNS:
        guesses["trees"], doubt = _from_trees(task, layout, filled, hints)
        doubts.append(doubt)
    prior = _prior(layout)
    used = {
        name: guess for name, guess in guesses.items() if any(name in p for p in prior.values())
    }
    return Guesses(used, _filled_factors(task, layout, filled), doubts, prior)


def _prior(layout: Layout) -> dict[Gap, dict[str, float]]:
    """New times get only smooth curves, since a finer grid would show every step of the others."""
    # It takes many times to tell a curve from its noise; with few, follow the measurements.
    smoothing = float(np.clip((layout.visits.max() - 3) / 4, 0, 3))
    new = {"PCHIP": 2, "line": 1, "early": 0.5, "robust process + row": smoothing}
    new |= dict.fromkeys(["process + row", "design curves + row"], 0)
    return {kind: new if kind == Gap.TIME else _AT_KNOWN_TIMES for kind in Gap}


def _from_row(misses: Matrix, doubt: Matrix) -> Matrix:
    """The miss to expect in each gap, given the misses in the rest of its row."""
    centre, scale = centre_and_scale(misses / doubt)
    scores = (misses / doubt - centre) / scale
    return condition(scores, *fit_factors(scores), tolerance=1e-3) * scale * doubt


def _from_trees(
    task: Task, layout: Layout, filled: Matrix, hints: list[Matrix]
) -> tuple[Matrix, Matrix]:
    estimates, doubts = hints[0].copy(), np.zeros_like(filled)
    for column, cells in enumerate(task.present.T):
        wanted = np.isnan(task.values[:, column])
        if wanted.any() and np.isfinite(cells).any():
            own = [hint[:, column] for hint in hints]
            others = np.delete(filled, column, axis=1)
            features = np.column_stack([others, layout.design, layout.ranks, *own])
            trees = predict_numbers(features, cells, wanted, task.seed + column)
            estimates[wanted, column], doubts[wanted, column] = trees.mean(0), trees.std(0)
    return estimates, doubts


def _filled_factors(task: Task, layout: Layout, numbers: Matrix) -> Matrix:
    factors = task.layout.factors.copy()
    for column in np.flatnonzero(np.isnan(factors).any(axis=0) & np.isfinite(factors).any(axis=0)):
        codes, wanted = task.layout.factors[:, column], np.isnan(factors[:, column])
        others = replace(layout, factors=np.delete(layout.factors, column, axis=1))
        features = [numbers[:, :MOST_COLUMNS], others.design, layout.ranks]
        if layout.times is not None:
            near = Curves(codes[:, None], layout.batches, layout.times)
            features.append(indicators(near.nearest()[:, 0]))
        factors[wanted, column] = predict_codes(np.column_stack(features), codes, wanted, task.seed)
    return factors


def _carried(factors: Matrix, layout: Layout) -> Matrix:
    if layout.times is None:
        return factors
    return Curves(factors, layout.batches, layout.times).bridged(stepwise=True)


def _or_else(first: Matrix, second: Matrix) -> Matrix:
    return np.where(np.isnan(first), second, first)
