"""The choice among recipes, and its repetition inside every fold so that its luck is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.scoring import Scoring
from inoculum.models.calibration import Confidence
from inoculum.models.recipe import Recipes, Samples
from inoculum.models.validation import fold_outputs, testable

CLEAR = 0.75  # of the margin of a paired 95% interval: a one-sided test at about 7%


@dataclass(frozen=True)
class Pick:
    """What the training samples of one outer fold chose and learned, all by themselves."""

    repeat: int
    fold: int
    recipe: str
    confidence: Confidence | None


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


class NestedSelection:
    """The inner folds of an outer fold are the other outer folds.

    A fit that holds out two folds then serves the inner loops of both, which halves the work.
    """

    def __init__(
        self, recipes: Recipes, samples: Samples, folds: Matrix, outputs: Mapping[str, Stack]
    ) -> None:
        self.samples, self.folds, self.outputs = samples, folds, outputs
        needed = folds.max() > 1
        pairs = [list(combinations(np.unique(repeat), 2)) if needed else [] for repeat in folds]
        self.fits = fold_outputs(recipes, samples, folds, pairs, "Choosing inside the folds")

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

    def growth(self, name: str, scoring: Scoring) -> float:
        """What the recipe gained from the inner fits to the outer ones, which saw one more fold."""
        inner = []
        for folds, fits in zip(self.folds, self.fits, strict=True):
            count = folds.max() + 1
            # Each turn pairs every fold with another, and so calls every sample once.
            for turn in range(1, count) if fits else ():
                calls = np.empty_like(self.outputs[name][0])
                for fold in range(count):
                    pair = tuple(sorted((fold, (fold + turn) % count)))
                    calls[folds == fold] = fits[pair][name][folds == fold]
                inner.append(calls)
        if not inner:
            return 0.0
        outer, smaller = (scoring.credits(each) for each in (self.outputs[name], np.array(inner)))
        return max(scoring.value(outer) - scoring.value(smaller), 0.0)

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
