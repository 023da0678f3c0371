"""The choice among recipes, and its repetition inside every fold so that its luck is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import split_off
from inoculum.core.scoring import Estimate, Scoring
from inoculum.models.calibration import Confidence
from inoculum.models.recipe import Recipes
from inoculum.models.samples import Samples
from inoculum.models.tasks import Task
from inoculum.models.validation import hold_out

CLEAR = 0.75  # of the margin of a paired 95% interval: a one-sided test at about 7%


@dataclass(frozen=True)
class Pick:
    """What the training samples of one outer fold chose and learned, all by themselves."""

    repeat: int
    fold: int
    recipe: str
    confidence: Confidence | None = None


def choose(outputs: Mapping[str, Stack], y: Vector, groups: Vector, task: Task) -> str:
    """The first recipe, unless another is clearly better.

    Among few samples the highest score is mostly luck, so the order of the recipes counts.
    """
    first, counted = next(iter(outputs)), task.testable(y, groups)
    if not counted.any():
        return first
    scoring = task.scoring(y, groups, counted)
    earned = {name: scoring.contributions(each) for name, each in outputs.items()}
    gaps = {name: scoring.gain(each, earned[first]) for name, each in earned.items()}
    clear = [name for name, gap in gaps.items() if gap.value > CLEAR * (gap.value - gap.low) + 1e-9]
    return max(clear, key=lambda name: gaps[name].value, default=first)


class NestedSelection:
    """The inner folds of an outer fold are the other outer folds.

    A fit that holds out two folds then serves the inner loops of both, which halves the work.
    """

    def __init__(
        self, recipes: Recipes, samples: Samples, folds: Matrix, outputs: Mapping[str, Stack]
    ) -> None:
        self.samples, self.folds, self.outputs = samples, folds, outputs
        count = int(folds.max()) + 1
        self.is_nested = count > 2  # two folds leave no inner ones
        pairs = list(combinations(range(count), 2)) if self.is_nested else []
        held = [(repeat, pair) for repeat in range(len(folds)) for pair in pairs]
        splits = [split_off(folds[repeat], pair) for repeat, pair in held]
        fits = hold_out(recipes, samples, splits, "Choosing inside the folds")
        # (repeats, outer folds, samples, width): the outputs of fits that also lacked that fold.
        shape = len(folds), count, len(samples), samples.task.width
        self.inner = {name: np.zeros(shape) for name in outputs}
        for (repeat, pair), (_, test), fit in zip(held, splits, fits, strict=True):
            other = sum(pair) - folds[repeat, test]
            for name, values in fit.outputs.items():
                self.inner[name][repeat, other, test] = values

    def picks(self, names: Sequence[str]) -> list[Pick]:
        return [
            Pick(repeat, fold, choose(*self._seen_by(repeat, fold, names), self.samples.task))
            if self.is_nested
            else Pick(repeat, fold, names[0])
            for repeat, folds in enumerate(self.folds)
            for fold in np.unique(folds).tolist()
        ]

    def calibrated(self, pick: Pick) -> Pick:
        if not self.is_nested:
            return pick
        outputs, y, groups = self._seen_by(pick.repeat, pick.fold, [pick.recipe])
        return replace(
            pick, confidence=self.samples.task.calibrate(outputs[pick.recipe], y, groups)
        )

    def outputs_of(self, picks: Sequence[Pick]) -> Stack:
        selected = np.empty_like(self.outputs[picks[0].recipe])
        for pick in picks:
            held_out = pick.repeat, self.folds[pick.repeat] == pick.fold
            selected[held_out] = self.outputs[pick.recipe][held_out]
        return selected

    def projected(self, held_out: Estimate, name: str, scoring: Scoring) -> Estimate:
        """The score to expect from all the samples, given that from all the folds but one.

        Errors fall as a power of the number of samples, which the recipe's inner and outer fits
        give. The lead over chance cannot grow faster than that number. The interval keeps its lower
        end, so that beating chance rests on held-out calls alone, and allows for the whole gain of
        the last fold again.
        """
        if not self.is_nested:
            return held_out
        count, (outer, inner) = int(self.folds.max()) + 1, self._last_step(name, scoring)
        if outer <= inner:
            return held_out
        power = np.log(count / (count - 1)) / np.log((count - 1) / (count - 2))
        gain = (1 - held_out.value) * (1 - ((1 - outer) / (1 - inner)) ** power)
        value = held_out.value + min(gain, max(held_out.value - scoring.chance, 0) / (count - 1))
        high = min(max(held_out.high + outer - inner, value), 1.0)
        return Estimate(float(value), held_out.low, float(high))

    def _last_step(self, name: str, scoring: Scoring) -> tuple[float, float]:
        """The recipe's scores from the outer fits, and from the inner ones on a fold less."""
        count, everyone = self.folds.max() + 1, np.arange(len(self.samples))
        # Each turn pairs every fold with another, and so calls every sample once.
        inner = np.array(
            [
                outputs[(folds + turn) % count, everyone]
                for folds, outputs in zip(self.folds, self.inner[name], strict=True)
                for turn in range(1, count)
            ]
        )
        outer = self.outputs[name].repeat(count - 1, axis=0)
        # A fit that never saw a sample's class says nothing of how fast that class is learned.
        unseen = np.isinf(inner[:, everyone, self.samples.strata])
        inner[unseen] = outer[unseen]
        return scoring.value(scoring.contributions(outer)), scoring.value(
            scoring.contributions(inner)
        )

    def _seen_by(
        self, repeat: int, fold: int, names: Sequence[str]
    ) -> tuple[dict[str, Stack], Vector, Vector]:
        """The inner outputs, targets and groups of an outer fold's training samples."""
        train = self.folds[repeat] != fold
        outputs = {name: self.inner[name][repeat, fold][None, train] for name in names}
        return outputs, self.samples.y[train], self.samples.groups[train]
