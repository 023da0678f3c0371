"""The choice among recipes, and its repetition inside every fold so that its luck is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import split_off, splits_of
from inoculum.core.scoring import Estimate, Scoring
from inoculum.models.calibration import Confidence
from inoculum.models.recipe import Recipes
from inoculum.models.samples import Samples
from inoculum.models.tasks import Task
from inoculum.models.validation import hold_out, hold_out_each, make_folds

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
    gaps = _leads(outputs, y, groups, task)
    clear = [name for name, gap in gaps.items() if gap.value > CLEAR * (gap.value - gap.low) + 1e-9]
    return max(clear, key=lambda name: gaps[name].value, default=next(iter(outputs)))


def contenders(outputs: Mapping[str, Stack], y: Vector, groups: Vector, task: Task) -> list[str]:
    """The first recipe, and those that lead it in a heat. The other samples' outputs are zero.

    One that is clearly better on all the samples seldom trails on a quarter of them.
    """
    gaps = _leads(outputs, y, groups, task)
    return [next(iter(outputs)), *(name for name, gap in gaps.items() if gap.value > 1e-9)]


def choose_on_folds(recipes: Recipes, samples: Samples, seed: int) -> str:
    """By cross-validation, whose first fold is a heat."""
    if len(recipes) == 1 or not samples.testable.any():
        return recipes[0].name
    shape, truth = (1, len(samples), samples.task.width), (samples.y, samples.groups, samples.task)
    outputs = {recipe.name: np.zeros(shape) for recipe in recipes}
    heat, *others = splits_of(make_folds(samples, 1, seed)[0])
    for splits in ([heat], others):
        left = [recipe for recipe in recipes if recipe.name in outputs]
        fits = hold_out(left, samples, splits, "Choosing a recipe")
        for (_, test), fit in zip(splits, fits, strict=True):
            for name, values in fit.outputs.items():
                outputs[name][0, test] = values
        outputs = {name: outputs[name] for name in contenders(outputs, *truth)}
        if len(outputs) == 1:
            break
    return choose(outputs, *truth)


def _leads(
    outputs: Mapping[str, Stack], y: Vector, groups: Vector, task: Task
) -> dict[str, Estimate]:
    """What each later recipe gains over the first; nothing if the groups allow no test."""
    (first, *others), counted = outputs, task.testable(y, groups)
    if not others or not counted.any():
        return {}
    scoring = task.scoring(y, groups, counted)
    earned = {name: scoring.contributions(each) for name, each in outputs.items()}
    return {name: scoring.gain(earned[name], earned[first]) for name in others}


class NestedSelection:
    """The inner folds of an outer fold are the other outer folds.

    A fit that holds out two folds then serves the inner loops of both, which halves the work.
    Every recipe runs a heat, which gives each outer fold one inner fold or two. Only those that
    lead there go on. `fields` are the lists of recipes among which a choice is wanted.
    """

    def __init__(
        self,
        recipes: Recipes,
        samples: Samples,
        folds: Matrix,
        outputs: Mapping[str, Stack],
        fields: Sequence[Sequence[str]],
    ) -> None:
        self.recipes, self.samples, self.folds, self.outputs = recipes, samples, folds, outputs
        count = int(folds.max()) + 1
        self.is_nested = count > 2  # two folds leave no inner ones
        # (repeats, outer folds, samples, width): the outputs of fits that also lacked that fold.
        shape = len(folds), count, len(samples), samples.task.width
        self.inner = {name: np.zeros(shape) for name in outputs}
        self.is_known = {name: np.zeros(shape[:3], bool) for name in outputs}
        self.outer_folds = list(product(range(len(folds)), range(count)))
        pairs = list(combinations(range(count), 2)) if self.is_nested else []
        heats = [(a, b) for a, b in pairs if b == a + 1 and (a % 2 == 0 or b == count - 1)]
        repeats = range(len(folds))
        self._fit({held: set(outputs) for held in product(repeats, heats)}, "Running the heats")

        self.left = {
            tuple(names): {
                outer: contenders(*self._seen_by(*outer, names)) for outer in self.outer_folds
            }
            for names in fields
        }
        # The first recipe is always wanted, for its confidence.
        wanted = {outer: {recipes[0].name} for outer in self.outer_folds}
        for left, outer in product(self.left.values(), self.outer_folds):
            wanted[outer].update(left[outer] if len(left[outer]) > 1 else ())
        finals = {
            (repeat, pair): wanted[repeat, pair[0]] | wanted[repeat, pair[1]]
            for repeat, pair in product(repeats, pairs)
            if pair not in heats
        }
        self._fit(finals, "Choosing inside the folds")

    def picks(self, names: Sequence[str]) -> list[Pick]:
        """Each outer fold's choice in one of the `fields`."""
        left = self.left[tuple(names)]
        return [Pick(*outer, choose(*self._seen_by(*outer, left[outer]))) for outer in left]

    def calibrated(self, pick: Pick) -> Pick:
        if not self.is_nested:
            return pick
        outputs, y, groups, task = self._seen_by(pick.repeat, pick.fold, [pick.recipe])
        return replace(pick, confidence=task.calibrate(outputs[pick.recipe], y, groups))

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
        inner, is_known = self.inner[name], self.is_known[name]
        outer = scoring.contributions(self.outputs[name])
        earned = scoring.contributions(inner.reshape(-1, *inner.shape[2:]))
        earned = earned.reshape(*inner.shape[:2], -1)
        # A fit that never saw a sample's class says nothing of how fast that class is learned.
        unseen = np.isinf(inner[:, :, np.arange(len(self.samples)), self.samples.strata])
        earned = np.where(unseen[..., scoring.counted], outer[:, None], earned)
        earned = np.mean(earned, axis=1, where=is_known[..., scoring.counted])
        return scoring.value(outer), scoring.value(earned)

    def _fit(self, wanted: Mapping[tuple[int, tuple[int, int]], set[str]], title: str) -> None:
        """For each repeat and pair of folds, the recipes to fit without that pair."""
        trials = [
            (*split_off(self.folds[repeat], pair), [r for r in self.recipes if r.name in names])
            for (repeat, pair), names in wanted.items()
        ]
        fits = hold_out_each(trials, self.samples, title)
        for (repeat, pair), (_, test, _), fit in zip(wanted, trials, fits, strict=True):
            places = repeat, sum(pair) - self.folds[repeat, test], test
            for name, values in fit.outputs.items():
                self.inner[name][places], self.is_known[name][places] = values, True

    def _seen_by(
        self, repeat: int, fold: int, names: Sequence[str]
    ) -> tuple[dict[str, Stack], Vector, Vector, Task]:
        """The inner outputs, targets, groups and task of an outer fold's training samples."""
        train = self.folds[repeat] != fold
        outputs = {name: self.inner[name][repeat, fold][None, train] for name in names}
        return outputs, self.samples.y[train], self.samples.groups[train], self.samples.task
