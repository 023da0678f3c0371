"""Fitting recipes on some samples and applying them to others."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.core.folds import Split
from inoculum.core.parallel import parallel_map
from inoculum.metrics.scoring import is_numeric
from inoculum.recipes.pipeline import Recipes, Samples, fit_recipes, outputs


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
