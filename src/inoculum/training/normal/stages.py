"""The usual course of a batch, as the means of samples of about the same age."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.disclosure import POOL
from inoculum.core.folds import FOLDS, grouped_splits
from inoculum.core.scoring import LEVEL

MOST_STAGES = 40
ROUND = 1 / 3  # of the time from one of a batch's samples to the next


def stage_edges(ages: Vector, groups: Vector, least: int = POOL, most: int = MOST_STAGES) -> Vector:
    """The ages that part the samples into at most `most` stages, of `least` samples or more.

    A round of sampling takes a while, so stages far closer than a batch's own samples are one.
    """
    order = np.argsort(ages)[: np.isfinite(ages).sum()]
    ages, least = ages[order], max(least, -(-len(order) // most))
    own = pd.Series(ages).groupby(groups[order])
    steps = pd.concat([own.diff(), -own.diff(-1)], axis=1)
    steps = steps.where(steps > 0).min(axis=1).fillna(0).to_numpy()
    gaps, totals = np.diff(ages), np.r_[0, ages.cumsum()]
    cuts = np.flatnonzero(gaps > 0)
    cuts = cuts[:: len(cuts) // 2000 + 1]
    while len(cuts):
        ends = np.r_[0, cuts + 1, len(ages)]
        sizes = np.diff(ends)
        is_close = np.diff(np.diff(totals[ends]) / sizes) < ROUND * np.minimum(
            steps[cuts], steps[cuts + 1]
        )
        joinable = is_close | (np.minimum(sizes[:-1], sizes[1:]) < least)
        if not joinable.any():
            break
        costs = gaps[cuts] * (sizes[:-1] + sizes[1:])
        cuts = np.delete(cuts, np.where(joinable, costs, np.inf).argmin())
    return ages[cuts] + gaps[cuts] / 2


def stages_of(ages: Vector, edges: Vector) -> Vector:
    """Numbered from 0, without the empty ones."""
    return np.unique_inverse(np.searchsorted(edges, ages))[1]


def stage_means(values: Matrix, stages: Vector) -> Matrix:
    """A column that a stage lacks is taken from the stages around it."""
    means = np.array([_mean(values[stages == at]) for at in range(stages.max() + 1)])
    if np.isnan(means).any():
        means = pd.DataFrame(means).interpolate(limit_direction="both").fillna(0).to_numpy()
    return means


def along(knots: Vector, course: Matrix, ages: Vector) -> tuple[Matrix, Matrix]:
    """The `course` at these ages, on straight lines; and how far it may bend away from them."""
    if len(knots) == 1:
        return course[np.zeros(len(ages), int)], np.zeros((len(ages), 1), course.dtype)
    before = np.clip(np.searchsorted(knots, ages) - 1, 0, len(knots) - 2)
    share = ((ages - knots[before]) / np.diff(knots)[before])[:, None].astype(course.dtype)
    change = course[before + 1] - course[before]
    # Halfway between two stages, any value between theirs is possible.
    return course[before] + share * change, np.maximum(2 * share * (1 - share), 0) * np.abs(change)


def age_matters(values: Matrix, ages: Vector, groups: Vector, seed: int) -> bool:
    """Whether the course foretells held-out groups clearly better than the plain mean does."""
    known = np.isfinite(ages)
    values, ages, groups = values[known], ages[known], groups[known]
    edges = stage_edges(ages, groups)
    if not len(edges):
        return False
    if pd.Series(ages).groupby(groups).transform("nunique").median() > 1:
        # What sets a whole batch apart says nothing of its course.
        batches = np.unique_inverse(groups)[1]
        values = values - stage_means(values, batches)[batches]
    groups = groups if len(np.unique(groups)) > 1 else np.arange(len(ages))
    gains = np.empty(len(ages))
    for train, test in grouped_splits(groups, None, FOLDS, seed):
        centred = values - np.nan_to_num(_mean(values[train]))
        stages = stages_of(ages[train], edges)
        knots, course = (
            stage_means(ages[train, None], stages)[:, 0],
            stage_means(centred[train], stages),
        )
        # Shrunk where stages differ no more than noise, or a few columns that age would be lost.
        noise = np.nansum((centred[train] - course[stages]) ** 2, axis=0)
        noise *= (len(knots) - 1) / max(len(train) - len(knots), 1)
        trust = np.maximum(1 - noise / np.maximum(np.bincount(stages) @ course**2, 1e-12), 0)
        expected = along(knots, trust**2 * course, ages[test].clip(knots[0], knots[-1]))[0]
        gains[test] = np.nansum(centred[test] ** 2 - (centred[test] - expected) ** 2, axis=1)
    # So few groups would leave even a plain course in doubt.
    units = (
        pd.Series(gains).groupby(groups).mean() if len(np.unique(groups)) > 4 else pd.Series(gains)
    )
    return bool(units.mean() > stdtrit(len(units) - 1, 0.5 + LEVEL / 2) * units.sem())


def _mean(values: Matrix) -> Vector:
    counts = np.isfinite(values).sum(axis=0, dtype=values.dtype)
    return np.nansum(values, axis=0) / np.where(counts > 0, counts, np.nan)
