"""Repeated, stratified, grouped cross-validation of recipes, with their selection nested inside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import assign_folds
from inoculum.evaluate.holdout import held_out_outputs, output_width
from inoculum.metrics.scoring import Estimate, Scoring, is_numeric, spread_classes
from inoculum.recipes.confidence import Confidence
from inoculum.recipes.pipeline import Recipes, Samples, uses_synthesis

FOLDS = 5
CLEAR = 0.75  # of the margin of a paired 95% interval: a one-sided test at about 7%


@dataclass(frozen=True)
class Pick:
    """What the training samples of one outer fold chose and learned, all by themselves."""

    repeat: int
    fold: int
    recipe: str
    confidence: Confidence | None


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


def testable(y: Vector, groups: Vector) -> Vector:
    """Mark the samples on which holding out groups can test a model; maybe none."""
    if is_numeric(y):
        return np.full(len(y), len(np.unique(groups)) > 1 and np.ptp(y) > 0)
    classes = spread_classes(y, groups)
    return np.isin(y, classes) & (len(classes) > 1)


def choose(outputs: Mapping[str, Stack], y: Vector, groups: Vector) -> str:
    """The first recipe, unless another is clearly better.

    Among few samples the highest score is mostly luck, so the order of the recipes counts.
    """
    first, counted = next(iter(outputs)), testable(y, groups)
    if not counted.any():
        return first
    scoring = Scoring(y, groups, counted)
    baseline = scoring.credits(outputs[first])
    gaps = {name: scoring.gain(scoring.credits(each), baseline) for name, each in outputs.items()}
    clear = [name for name, gap in gaps.items() if gap.value > CLEAR * (gap.value - gap.low) + 1e-9]
    return max(clear, key=lambda name: gaps[name].value, default=first)


def learn_confidence(outputs: Stack, y: Vector, groups: Vector) -> Confidence | None:
    counted = testable(y, groups)
    return Confidence.learn(outputs[:, counted], y[counted]) if counted.any() else None


def cross_validate(recipes: Recipes, samples: Samples, folds: Matrix) -> dict[str, Stack]:
    """Each recipe's outputs for every sample, from the fit that held out its fold."""
    held = [[(fold,) for fold in np.unique(repeat)] for repeat in folds]
    fits = _fits(recipes, samples, folds, held, "Cross-validating")
    return {
        name: np.array([sum(fit[key][name] for key in fit) for fit in fits]) for name in recipes
    }


def make_folds(samples: Samples, repeats: int, seed: int) -> Matrix:
    """A row of fold numbers for each repeat. With few groups there is only one way to split."""
    labels = None if is_numeric(samples.y) else samples.y
    count = repeats if len(np.unique(samples.groups)) > FOLDS else 1
    return np.array([assign_folds(samples.groups, labels, FOLDS, [seed, n]) for n in range(count)])


def compare_recipes(
    recipes: Recipes, samples: Samples, repeats: int, seed: int
) -> Comparison | None:
    """None when the groups allow no test."""
    counted = testable(samples.y, samples.groups)
    if not counted.any():
        return None
    scoring, folds = Scoring(samples.y, samples.groups, counted), make_folds(samples, repeats, seed)
    outputs = cross_validate(recipes, samples, folds)
    nested = _NestedSelection(recipes, samples, folds, outputs)
    credits = {name: scoring.credits(values) for name, values in outputs.items()}

    made = [name for name in recipes if uses_synthesis(recipes[name])]
    plain = [name for name in recipes if name not in made]
    synthesis = None
    if made and plain:
        best = [scoring.credits(nested.outputs_of(nested.picks(side))) for side in (made, plain)]
        synthesis = scoring.gain(*best)
    bases = {name: name.partition("+")[0] for name in made}
    # Two folds leave no way to score a choice, and so none is made.
    picks = nested.picks(list(recipes))
    return Comparison(
        scoring=scoring,
        folds=folds,
        outputs=outputs,
        picks=picks,
        score=scoring.estimate(scoring.credits(nested.outputs_of(picks))),
        chosen=choose(outputs, samples.y, samples.groups) if folds.max() > 1 else picks[0].recipe,
        recipes={name: scoring.estimate(earned) for name, earned in credits.items()},
        synthesis=synthesis,
        gains={n: scoring.gain(credits[n], credits[b]) for n, b in bases.items() if b in credits},
    )


class _NestedSelection:
    """The inner folds of an outer fold are the other outer folds.

    A fit that holds out two folds then serves the inner loops of both, which halves the work.
    """

    def __init__(
        self, recipes: Recipes, samples: Samples, folds: Matrix, outputs: Mapping[str, Stack]
    ) -> None:
        self.samples, self.folds, self.outputs = samples, folds, outputs
        needed = folds.max() > 1
        pairs = [list(combinations(np.unique(repeat), 2)) if needed else [] for repeat in folds]
        self.fits = _fits(recipes, samples, folds, pairs, "Choosing inside the folds")

    def picks(self, names: Sequence[str]) -> list[Pick]:
        return [
            self._pick(names, repeat, fold)
            for repeat, folds in enumerate(self.folds)
            for fold in np.unique(folds).tolist()
        ]

    def outputs_of(self, picks: Sequence[Pick]) -> Stack:
        selected = np.empty_like(self.outputs[picks[0].recipe])
        for pick in picks:
            held_out = pick.repeat, self.folds[pick.repeat] == pick.fold
            selected[held_out] = self.outputs[pick.recipe][held_out]
        return selected

    def _pick(self, names: Sequence[str], repeat: int, fold: int) -> Pick:
        inner = [fit for pair, fit in self.fits[repeat].items() if fold in pair]
        if not inner:
            return Pick(repeat, fold, names[0], None)
        train = self.folds[repeat] != fold
        y, groups = self.samples.y[train], self.samples.groups[train]
        outputs = {
            name: np.sum([fit[name][None, train] for fit in inner], axis=0) for name in names
        }
        best = choose(outputs, y, groups)
        return Pick(repeat, fold, best, learn_confidence(outputs[best], y, groups))


def _fits(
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
