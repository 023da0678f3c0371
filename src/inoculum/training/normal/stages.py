"""The usual course of a batch, as the means of samples of about the same age."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.disclosure import POOL
from inoculum.core.folds import FOLDS, grouped_splits
from inoculum.core.scoring import LEVEL

MOST_STAGES = 40


def stage_edges(ages: Vector, least: int = POOL, most: int = MOST_STAGES) -> Vector:
    """The ages that part the samples into at most `most` stages, of `least` samples or more.

    The nearest are joined first, so that the samples of one round stay together.
    """
    ages = np.sort(ages[np.isfinite(ages)])
    least = max(least, -(-len(ages) // most))
    gaps = np.diff(ages)
    cuts = np.flatnonzero(gaps > 0)
    cuts = np.sort(cuts[np.argsort(-gaps[cuts], kind="stable")][:: -(-len(cuts) // 2000) or 1])
    while len(cuts):
        small = np.diff(np.r_[-1, cuts, len(ages) - 1]) < least
        if not small.any():
            break
        cuts = np.delete(cuts, np.where(small[:-1] | small[1:], gaps[cuts], np.inf).argmin())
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
    edges = stage_edges(ages)
    if not len(edges):
        return False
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
