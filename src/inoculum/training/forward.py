"""Validation forward in time: choose and train on the earlier days, then score the later once."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.folds import forward_split
from inoculum.core.scoring import Estimate
from inoculum.models.recipe import Recipes
from inoculum.models.samples import Samples
from inoculum.models.validation import hold_out
from inoculum.training.selection import choose_on_folds

MIN_LATER = 6


@dataclass(frozen=True)
class Forward:
    score: Estimate
    recipe: str
    first_later_day: str
    earlier: int
    later: int


def validate_forward(recipes: Recipes, samples: Samples, seed: int) -> Forward | None:
    """None when the later days hold too little that the earlier days could have taught."""
    dates, task = samples.context.dates, samples.task
    if dates is None or (split := forward_split(samples.groups, dates)) is None:
        return None
    earlier, later = map(samples.take, split)
    counted = np.isin(later.strata, earlier.strata)
    if counted.sum() < MIN_LATER or np.ptp(later.y[counted]) == 0:
        return None
    name = choose_on_folds(recipes, earlier, seed)
    chosen = [recipe for recipe in recipes if recipe.name == name]
    [fit] = hold_out(chosen, samples, [split], "Testing on later days")
    scoring = task.scoring(later.y, later.groups, counted)
    score = scoring.estimate(scoring.contributions(fit.outputs[name][None]))
    return Forward(score, name, str(dates[split[1]].min()), len(earlier), int(counted.sum()))
