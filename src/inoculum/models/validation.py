"""Fitting recipes on some samples and applying them to others."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import Split, assign_folds
from inoculum.core.parallel import parallel_map
from inoculum.core.scoring import is_numeric, spread_classes
from inoculum.models.recipe import Recipes, Samples, fit_recipes, outputs


def output_width(samples: Samples) -> int:
    return 1 if is_numeric(samples.y) else int(samples.y.max()) + 1


def held_out_outputs(
    recipes: Recipes, samples: Samples, splits: Sequence[Split], description: str
) -> list[dict[str, Matrix]]:
    """For each split, each recipe's outputs on its held-out samples."""
    return list(parallel_map(partial(_fit_and_apply, recipes, samples), splits, description))


def _fit_and_apply(recipes: Recipes, samples: Samples, split: Split) -> dict[str, Matrix]:
    train, test = split
    if np.isin(samples.groups[test], samples.groups[train]).any():
        raise RuntimeError("a group lies on both sides of a split")
    known, width = samples.take(train), output_width(samples)
    if np.ptp(known.y) == 0:
        only = known.y[0]
        answer = [only] if is_numeric(known.y) else np.where(np.arange(width) == only, 1, -np.inf)
        return dict.fromkeys(recipes, np.tile(answer, (len(test), 1)))
    unseen = samples.take(test).X
    results = {}
    for name, fitted in fit_recipes(recipes, known):
        results[name] = outputs(fitted, unseen, width)
        del fitted  # before the next one is fitted, since each may be as large as the data
    return results


FOLDS = 5


def testable(y: Vector, groups: Vector) -> Vector:
    """Mark the samples on which holding out groups can test a model; maybe none."""
    if is_numeric(y):
        return np.full(len(y), len(np.unique(groups)) > 1 and np.ptp(y) > 0)
    classes = spread_classes(y, groups)
    return np.isin(y, classes) & (len(classes) > 1)


def make_folds(samples: Samples, repeats: int, seed: int) -> Matrix:
    """A row of fold numbers for each repeat. With few groups there is only one way to split."""
    labels = None if is_numeric(samples.y) else samples.y
    count = repeats if len(np.unique(samples.groups)) > FOLDS else 1
    return np.array([assign_folds(samples.groups, labels, FOLDS, [seed, n]) for n in range(count)])


def cross_validate(recipes: Recipes, samples: Samples, folds: Matrix) -> dict[str, Stack]:
    """Each recipe's outputs for every sample, from the fit that held out its fold."""
    held = [[(fold,) for fold in np.unique(repeat)] for repeat in folds]
    fits = fold_outputs(recipes, samples, folds, held, "Cross-validating")
    return {
        name: np.array([sum(fit[key][name] for key in fit) for fit in fits]) for name in recipes
    }


def fold_outputs(
    recipes: Recipes,
    samples: Samples,
    folds: Matrix,
    held: Sequence[Sequence[tuple[int, ...]]],
    description: str,
) -> list[dict[tuple[int, ...], dict[str, Matrix]]]:
    """For each repeat and each set of folds held out: outputs, zero for the training samples."""
    tasks = [(repeat, key) for repeat, keys in enumerate(held) for key in keys]
    masks = [np.isin(folds[repeat], key) for repeat, key in tasks]
    splits = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    results = held_out_outputs(recipes, samples, splits, description)
    fits: list[dict[tuple[int, ...], dict[str, Matrix]]] = [{} for _ in folds]
    for (repeat, key), mask, result in zip(tasks, masks, results, strict=True):
        fits[repeat][key] = {n: np.zeros((len(samples), output_width(samples))) for n in recipes}
        for name, values in result.items():
            fits[repeat][key][name][mask] = values
    return fits
