"""The scores of recipes and of the choice among them, and what synthesis gains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.scoring import Estimate, Scoring
from inoculum.models.recipe import Recipes, Samples, uses_synthesis
from inoculum.models.validation import cross_validate, make_folds, testable
from inoculum.training.selection import NestedSelection, Pick, choose


@dataclass(frozen=True)
class Comparison:
    """Outputs are shaped (repeats, samples, classes or 1), and `folds` (repeats, samples).

    `score` is that of the `picks`, and so includes the luck of choosing. `gains` has each recipe
    with synthesis against the same model without.
    """

    scoring: Scoring
    folds: Matrix
    outputs: Mapping[str, Stack]
    picks: Sequence[Pick]
    score: Estimate
    chosen: str
    recipes: Mapping[str, Estimate]
    synthesis: Estimate | None
    gains: Mapping[str, Estimate]


def compare_recipes(
    recipes: Recipes, samples: Samples, repeats: int, seed: int
) -> Comparison | None:
    """None when the groups allow no test."""
    counted = testable(samples.y, samples.groups)
    if not counted.any():
        return None
    scoring, folds = Scoring(samples.y, samples.groups, counted), make_folds(samples, repeats, seed)
    outputs = cross_validate(recipes, samples, folds)
    nested = NestedSelection(recipes, samples, folds, outputs)
    credits = {name: scoring.credits(values) for name, values in outputs.items()}

    made = [name for name in recipes if uses_synthesis(recipes[name])]
    plain = [name for name in recipes if name not in made]
    synthesis = None
    if made and plain:
        best = [scoring.credits(nested.outputs_of(nested.picks(side))) for side in (made, plain)]
        synthesis = scoring.gain(*best)
    bases = {name: name.partition("+")[0] for name in made}
    picks = nested.picks(list(recipes))
    # Two folds leave no way to score a choice, and so none is made.
    chosen = choose(outputs, samples.y, samples.groups) if folds.max() > 1 else picks[0].recipe
    score = scoring.estimate(scoring.credits(nested.outputs_of(picks)))
    # The saved model sees one more fold than any that was scored, and may gain as much again.
    score = replace(score, high=min(score.high + nested.growth(chosen, scoring), 1.0))
    return Comparison(
        scoring=scoring,
        folds=folds,
        outputs=outputs,
        picks=picks,
        score=score,
        chosen=chosen,
        recipes={name: scoring.estimate(earned) for name, earned in credits.items()},
        synthesis=synthesis,
        gains={n: scoring.gain(credits[n], credits[b]) for n, b in bases.items() if b in credits},
    )
