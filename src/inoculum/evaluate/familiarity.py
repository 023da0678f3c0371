"""How novel real samples look when their group is held out, which sets the limit for new ones."""

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.folds import grouped_splits
from inoculum.core.parallel import parallel_map
from inoculum.evaluate.cross_validation import FOLDS
from inoculum.metrics.scoring import is_numeric
from inoculum.recipes.pipeline import Samples, Steps, fit_steps, outputs

FLAGGED_SHARE = 0.1


def held_out_novelty(steps: Steps, samples: Samples, seed: int) -> Vector:
    several = len(np.unique(samples.groups)) > 2
    groups = samples.groups if several else np.arange(len(samples))
    splits = grouped_splits(groups, None if is_numeric(samples.y) else samples.y, FOLDS, seed)

    def novelty(split: tuple[Vector, Vector]) -> Vector:
        train, test = map(samples.take, split)
        return outputs(fit_steps(steps, train), test.X, 1)[:, 0]

    distances = np.empty(len(samples))
    for split, values in zip(
        splits, parallel_map(novelty, splits, "Learning what is familiar"), strict=True
    ):
        distances[split[1]] = values
    return distances


def familiar_limit(distances: Vector) -> float:
    return max(float(np.quantile(distances, 1 - FLAGGED_SHARE)), 1e-9)
