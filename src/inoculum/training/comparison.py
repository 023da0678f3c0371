"""The scores of recipes and of the choice among them, and what synthesis gains."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.folds import splits_of
from inoculum.core.scoring import Estimate, Scoring
from inoculum.models.recipe import Recipe, Recipes
from inoculum.models.samples import Samples
from inoculum.models.validation import assembled, hold_out, make_folds
from inoculum.training.selection import NestedSelection, Pick, choose


@dataclass(frozen=True)
class Comparison:
    """Outputs are shaped (repeats, samples, classes or 1), and `folds` (repeats, samples).

    `held_out` is the score of the `picks`, and so includes the luck of choosing; `score` projects
    it to a fit on all the samples. `recipes_held_out` and `recipes` are the same for each recipe.
    `made` names the recipes with synthesis, and `gains` has each against the same model without.
    `examples` were made inside the folds.
    """

    scoring: Scoring
    folds: Matrix
    outputs: Mapping[str, Stack]
    picks: Sequence[Pick]
    score: Estimate
    held_out: float
    chosen: Recipe
    recipes: Mapping[str, Estimate]
    recipes_held_out: Mapping[str, float]
    made: Collection[str]
    synthesis: Estimate | None
    gains: Mapping[str, Estimate]
    examples: Sequence[Mapping[str, Samples]]


def compare_recipes(
    recipes: Recipes, samples: Samples, repeats: int, seed: int
) -> Comparison | None:
    """None when the groups allow no test."""
    counted = samples.testable
    if not counted.any():
        return None
    scoring = samples.task.scoring(samples.y, samples.groups, counted)
    folds = make_folds(samples, repeats, seed)
    splits = [split for repeat in folds for split in splits_of(repeat)]
    fits = hold_out(recipes, samples, splits, "Cross-validating")
    by_name = {recipe.name: recipe for recipe in recipes}
    outputs = assembled(fits, splits, len(samples))
    earned = {name: scoring.contributions(values) for name, values in outputs.items()}
    made = {recipe.name: recipe.model for recipe in recipes if recipe.synthesiser}
    plain = [name for name in by_name if name not in made]
    sides = [list(made), plain] if made and plain else []
    nested = NestedSelection(recipes, samples, folds, outputs, [list(by_name), *sides])
    synthesis = None
    if sides:
        best = (nested.outputs_of(nested.picks(side)) for side in sides)
        synthesis = scoring.gain(*map(scoring.contributions, best))
    picks = [nested.calibrated(pick) for pick in nested.picks(list(by_name))]
    # Two folds leave no way to score a choice, and so none is made.
    chosen = picks[0].recipe
    if nested.is_nested:
        chosen = choose(outputs, samples.y, samples.groups, samples.task)
    held_out = scoring.estimate(scoring.contributions(nested.outputs_of(picks)))
    own = {name: scoring.estimate(each) for name, each in earned.items()}
    return Comparison(
        scoring=scoring,
        folds=folds,
        outputs=outputs,
        picks=picks,
        score=nested.projected(held_out, chosen, scoring),
        held_out=held_out.value,
        chosen=by_name[chosen],
        recipes={name: nested.projected(each, name, scoring) for name, each in own.items()},
        recipes_held_out={name: each.value for name, each in own.items()},
        made=list(made),
        synthesis=synthesis,
        gains={n: scoring.gain(earned[n], earned[b]) for n, b in made.items() if b in earned},
        examples=[fit.examples for fit in fits[:2]],
    )
