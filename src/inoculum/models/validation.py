"""Repeated, stratified, grouped cross-validation of recipes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import Split, balanced_folds, over_splits, splits_of
from inoculum.models.recipe import Recipes, Steps, fit_recipes, outputs, transformed
from inoculum.models.samples import Samples

Trial: TypeAlias = tuple[Vector, Vector, Recipes]  # a split, and what to fit on it

EXAMPLES = 3


@dataclass(frozen=True)
class HeldOut:
    """Each recipe's outputs on a split's held-out samples, and a few that each synthesiser made."""

    outputs: dict[str, Matrix]
    examples: dict[str, Samples] = field(default_factory=dict)


def make_folds(samples: Samples, repeats: int, seed: int) -> Matrix:
    """A row of fold numbers for each repeat."""
    return balanced_folds(samples.groups, samples.strata, repeats, seed)


def cross_validate(recipes: Recipes, samples: Samples, folds: Matrix) -> dict[str, Stack]:
    """Each recipe's outputs for every sample, from the fit that held out its fold."""
    splits = [split for repeat in folds for split in splits_of(repeat)]
    return assembled(hold_out(recipes, samples, splits, "Cross-validating"), splits, len(samples))


def hold_out(
    recipes: Recipes, samples: Samples, splits: Sequence[Split], description: str
) -> list[HeldOut]:
    return hold_out_each([(*split, recipes) for split in splits], samples, description)


def hold_out_each(trials: Sequence[Trial], samples: Samples, description: str) -> list[HeldOut]:
    suit_threads = all(recipe.suits_threads for *_, recipes in trials for recipe in recipes)
    shared = samples.X if suit_threads else None
    return over_splits(partial(_try, samples), samples.groups, trials, description, shared=shared)


def assembled(fits: Sequence[HeldOut], splits: Sequence[Split], count: int) -> dict[str, Stack]:
    """(repeats, samples, width) outputs, from splits that hold out all `count` samples in turn."""
    order = np.argsort(np.concatenate([test for _, test in splits]).reshape(-1, count), axis=1)
    rows = order + count * np.arange(len(order))[:, None]
    return {name: np.vstack([fit.outputs[name] for fit in fits])[rows] for name in fits[0].outputs}


def _try(samples: Samples, trial: Trial) -> HeldOut:
    return _fit_and_apply(trial[2], samples, trial[:2])


def _fit_and_apply(recipes: Recipes, samples: Samples, split: Split) -> HeldOut:
    known, test = samples.take(split[0]), split[1]
    if np.ptp(known.y) == 0:
        answer = np.tile(samples.task.only_answer(known.y[0]), (len(test), 1))
        return HeldOut({recipe.name: answer for recipe in recipes})
    held = HeldOut({recipe.name: np.empty(0) for recipe in recipes})  # whose order decides ties

    def keep_examples(synthesiser: str, made: Samples) -> None:
        firsts = np.unique(made.y, return_index=True)[1]
        parts = np.array_split(firsts[: EXAMPLES if made.task.classes else None], EXAMPLES)
        rows = [part[len(part) // 2] for part in parts if len(part)]
        held.examples[synthesiser] = made.take(np.array(rows, int))

    # Recipes that share their first steps come one after another.
    applied: Steps | None = None
    context = samples.context.take(test)
    for name, (*steps, model) in fit_recipes(recipes, known, keep_examples):
        if applied is None or list(map(id, steps)) != list(map(id, applied)):
            applied, inputs = steps, transformed(steps, samples.take(test).X, context)
        held.outputs[name] = outputs([model], inputs, samples.task, context)
        del model  # before the next one is fitted, since each may be as large as the data
    return held
