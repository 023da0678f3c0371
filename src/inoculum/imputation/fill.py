"""Filling a matrix by any method, within limits, with intervals from hidden cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.imputation.base import centre_and_scale
from inoculum.imputation.blend import Cells, fit_weights, reaches, unseen_misses
from inoculum.imputation.layout import Layout
from inoculum.imputation.limits import Limits
from inoculum.imputation.masks import Gap
from inoculum.imputation.rehearsal import Stage, rehearse
from inoculum.imputation.task import Guesses, Planner

BLIND_REACH = 3.0  # column deviations, where nothing could check a guess
FEWEST_CELLS = 30  # of one kind of gap, to judge it apart from the others
FEWEST_MEASURED = 4  # in a column, for its deviation to say how far it may stray


@dataclass(frozen=True)
class Filled:
    """`kinds` holds the `Gap` of each guessed cell, and -1 elsewhere.

    `blind` marks guesses that nothing could check. `hidden` are the cells that rehearsals hid, and
    `misses` the errors there in column deviations, which are `scale`. `tallies` counts the hidden
    cells of each factor that were right, and tried.
    """

    values: Matrix
    low: Matrix
    high: Matrix
    factors: Matrix
    draws: Sequence[tuple[Matrix, Matrix]]
    kinds: Matrix
    blind: Matrix
    weights: Mapping[Gap, Mapping[str, float]]
    hidden: Cells
    misses: Vector
    scale: Vector
    tallies: Matrix
    notes: tuple[str, ...]


def fill_gaps(
    values: Matrix, layout: Layout, limits: Limits, planner: Planner, seed: int
) -> Filled:
    """Every column must have a measurement."""
    scale = centre_and_scale(values)[1]
    structured = layout.times is not None or layout.batches.max() > 0
    plan = planner(values[np.isfinite(values).any(axis=1)], bool(structured))
    stage = Stage(values, layout, limits, plan, scale)
    task = stage.task(seed)
    guesses = plan.guess(task)
    wanted = stage.cells(task, guesses, np.isnan(task.values))
    rounds, tallies = rehearse(stage, task)
    hidden = Cells.join([wanted.take(np.arange(0)), *rounds])

    kinds = np.full(values.shape, -1, np.int8)
    kinds[wanted.rows, wanted.columns] = wanted.kinds
    estimates, reach = np.zeros((2, *values.shape))
    misses, weights = np.full(len(hidden), np.nan), {}
    for kind in map(Gap, np.unique(wanted.kinds)):
        suited, prior = _prior(guesses, kind)
        alike = hidden.kinds == kind
        judges = alike | (alike.sum() < FEWEST_CELLS)
        evidence = hidden.take(judges).among(suited)
        cells = wanted.take(wanted.kinds == kind).among(suited)
        mix = fit_weights(evidence, prior, len(scale))
        missed = unseen_misses(evidence, prior, len(scale))
        estimates[kinds == kind] = cells.blended(mix)
        reach[kinds == kind] = reaches(evidence, missed, cells, len(scale))
        misses[alike] = missed[alike[judges]]
        names = np.array(list(guesses.values))[suited].tolist()
        weights[kind] = dict(zip(names, mix[cells.columns].mean(axis=0), strict=True))

    blindness = _blindness(values, task.layout) * (kinds >= 0)
    reach = scale * np.maximum(reach, blindness * np.hypot(BLIND_REACH, estimates))
    filled = limits.apply(task.values, scale * estimates, reach)
    least, most = limits.bounds(task.values)
    low = np.minimum(np.maximum(filled - reach, least), filled)
    high = np.maximum(np.minimum(filled + reach, most), filled)
    draws = [(limits.apply(task.values, drawn), factors) for drawn, factors in guesses.draws]
    scored = np.isfinite(misses)
    return Filled(
        values=filled,
        low=low,
        high=high,
        factors=guesses.factors,
        draws=draws,
        kinds=kinds,
        blind=blindness == 1,
        weights=weights,
        hidden=hidden.take(scored),
        misses=misses[scored],
        scale=scale,
        tallies=tallies,
        notes=plan.notes,
    )


def _prior(guesses: Guesses, kind: Gap) -> tuple[Vector, Vector]:
    """Which guesses suit this kind of gap, and their weights before any evidence."""
    believed = guesses.prior.get(kind) or dict.fromkeys(guesses.values, 1)
    prior = np.array([believed.get(name, np.nan) for name in guesses.values])
    return np.isfinite(prior), prior[np.isfinite(prior)] / np.nansum(prior)


def _blindness(values: Matrix, layout: Layout) -> Matrix:
    """From 0 within the times at which a column was measured, to 1 far outside them.

    No hidden cell shows the error there, nor in a column with hardly any measurement.
    """
    ranks = np.where(np.isnan(values), np.nan, layout.ranks[:, None])
    first, last = np.nanmin(ranks, axis=0), np.nanmax(ranks, axis=0)
    outside = np.maximum(first - layout.ranks[:, None], layout.ranks[:, None] - last)
    blindness = np.clip(2 * (outside - 0.25) / np.maximum((last - first) / 2, 1), 0, 1)
    return np.where(np.isfinite(values).sum(axis=0) < FEWEST_MEASURED, 1, blindness)
