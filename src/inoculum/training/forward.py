"""Validation forward in time: choose and train on the earlier days, then score the later once."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.folds import forward_split
from inoculum.core.scoring import Estimate, Scoring, is_numeric
from inoculum.models.recipe import Recipes, Samples
from inoculum.models.validation import cross_validate, held_out_outputs, make_folds, testable
from inoculum.training.selection import choose

MIN_LATER = 6


@dataclass(frozen=True)
class Forward:
    score: Estimate
    recipe: str
    first_later_day: str
    earlier: int
    later: int


def validate_forward(
    recipes: Recipes, samples: Samples, dates: Vector, seed: int
) -> Forward | None:
    """None when the later days hold too little that the earlier days could have taught."""
    split = forward_split(samples.groups, dates)
    if split is None:
        return None
    earlier, later = map(samples.take, split)
    counted = np.full(len(later), True) if is_numeric(later.y) else np.isin(later.y, earlier.y)
    if counted.sum() < MIN_LATER or np.ptp(later.y[counted]) == 0:
        return None

    name = next(iter(recipes))
    if len(recipes) > 1 and testable(earlier.y, earlier.groups).any():
        outputs = cross_validate(recipes, earlier, make_folds(earlier, 1, seed))
        name = choose(outputs, earlier.y, earlier.groups)
    [result] = held_out_outputs({name: recipes[name]}, samples, [split], "Testing on later days")
    scoring = Scoring(later.y, later.groups, counted)
    score = scoring.estimate(scoring.credits(result[name][None]))
    return Forward(score, name, str(dates[split[1]].min()), len(earlier), int(counted.sum()))
