"""The score against the number of training groups: is it worth measuring more?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.folds import some_groups, splits_of
from inoculum.core.scoring import Estimate
from inoculum.models.recipe import Recipes
from inoculum.models.samples import Samples
from inoculum.models.validation import assembled, hold_out
from inoculum.training.comparison import Comparison

SHARES = (0.25, 0.5)


@dataclass(frozen=True)
class LearningCurve:
    """`doubling` is what the saved recipe gains from half of the training groups to all."""

    groups: list[float]
    scores: Mapping[str, list[Estimate]]
    doubling: Estimate


def learning_curve(
    recipes: Recipes, samples: Samples, comparison: Comparison, seed: int
) -> LearningCurve | None:
    """For the chosen model, with and without synthesis; None when groups cannot be thinned."""
    shown = [recipe for recipe in recipes if recipe.model == comparison.chosen.model]
    scoring, labels = comparison.scoring, samples.strata
    trains, tests = zip(*splits_of(comparison.folds[0]), strict=True)

    def size(parts: Sequence[Vector]) -> float:
        return float(np.mean([len(np.unique(samples.groups[part])) for part in parts]))

    thinned = [
        [rows[some_groups(samples.groups[rows], labels[rows], share, seed)] for rows in trains]
        for share in SHARES
    ]
    stages = {size(parts): parts for parts in thinned if size(parts) < size(trains)}
    if not stages:
        return None
    splits = [split for parts in stages.values() for split in zip(parts, tests, strict=True)]
    fits = hold_out(shown, samples, splits, "Drawing the learning curve")
    earned = {
        name: scoring.contributions(np.r_[outputs, comparison.outputs[name][:1]])[:, None]
        for name, outputs in assembled(fits, splits, len(samples)).items()
    }
    *_, half, whole = earned[comparison.chosen.name]
    return LearningCurve(
        groups=[*stages, size(trains)],
        scores={name: list(map(scoring.estimate, each)) for name, each in earned.items()},
        doubling=scoring.gain(whole, half),
    )
