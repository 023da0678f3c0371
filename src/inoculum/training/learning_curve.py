"""The score against the number of training groups: is it worth measuring more?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.folds import some_groups, splits_of
from inoculum.core.scoring import Estimate, is_numeric
from inoculum.models.recipe import Recipes, Samples
from inoculum.models.validation import held_out_outputs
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
    model = comparison.chosen.partition("+")[0]
    shown = {name: steps for name, steps in recipes.items() if name.partition("+")[0] == model}
    scoring = comparison.scoring
    labels = np.zeros(len(samples), int) if is_numeric(samples.y) else samples.y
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
    results = held_out_outputs(shown, samples, splits, "Drawing the learning curve")

    credits = {}
    for name in shown:
        outputs = np.repeat(comparison.outputs[name][:1], len(stages) + 1, axis=0)
        for at, ((_, test), result) in enumerate(zip(splits, results, strict=True)):
            outputs[at // len(tests), test] = result[name]
        credits[name] = scoring.credits(outputs)[:, None]
    return LearningCurve(
        groups=[*stages, size(trains)],
        scores={name: list(map(scoring.estimate, earned)) for name, earned in credits.items()},
        doubling=scoring.gain(credits[comparison.chosen][-1], credits[comparison.chosen][-2]),
    )
