"""Repeated, stratified, grouped cross-validation of recipes."""

from collections.abc import Sequence

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import assign_folds
from inoculum.evaluate.holdout import held_out_outputs, output_width
from inoculum.metrics.scoring import is_numeric, spread_classes
from inoculum.recipes.pipeline import Recipes, Samples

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
