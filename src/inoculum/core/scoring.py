"""Balanced accuracy and R2, with intervals whose width comes from the number of groups.

Both are a mean over strata of (points earned) / (points possible). Each sample's `contributions`
have a row for each repeat of the folds.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri, stdtrit

from inoculum.core.arrays import Matrix, Stack, Vector

LEVEL = 0.95
_Z = float(ndtri(0.5 + LEVEL / 2))


@dataclass(frozen=True)
class Estimate:
    """A score, or a gain in one.

    Args:
        value: The best guess.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """For a gain: whether its interval excludes zero."""
        return "helps" if self.low > 0 else "hurts" if self.high < 0 else "unclear"


def is_numeric(y: Vector) -> bool:
    """Classes are held as whole-number codes, and numeric targets as floats."""
    return y.dtype.kind == "f"


class Scoring:
    """Scores predictions of `y`, counting only the samples that `counted` marks."""

    name: ClassVar[str]
    key: ClassVar[str]  # its name in results.json
    chance: float

    def __init__(self, y: Vector, groups: Vector, counted: Vector | None = None) -> None:
        self.counted = np.ones(len(y), bool) if counted is None else counted
        self.y = y[self.counted]
        self.group_of = np.unique_inverse(groups[self.counted])[1]
        self.stratum_of, possible, self.chance = self._strata()
        self.possible = self._sums(possible)

    def contributions(self, outputs: Stack) -> Matrix:
        """From outputs shaped (repeats, samples, classes or 1)."""
        raise NotImplementedError

    def estimate(self, contributions: Matrix) -> Estimate:
        raise NotImplementedError

    def gain(self, contributions: Matrix, baseline: Matrix) -> Estimate:
        """The paired difference."""
        value, margin = self.value(contributions - baseline), self._margin(contributions - baseline)
        return Estimate(value, value - margin, value + margin)

    def text(self, score: float) -> str:
        raise NotImplementedError

    def gain_text(self, gain: Estimate) -> str:
        raise NotImplementedError

    def estimate_text(self, score: Estimate) -> str:
        return f"{self.text(score.value)} ({self.text(score.low)} to {self.text(score.high)})"

    def value(self, contributions: Matrix) -> float:
        earned = self._sums(contributions.mean(axis=0)).sum(axis=0)
        return float(np.mean(earned / self.possible.sum(axis=0)))

    def standard_error(self, contributions: Matrix) -> float:
        """By leaving out each group. Repeats are averaged as variances, so they narrow nothing."""
        left = self.possible.sum(axis=0) - self.possible
        variances = []
        for repeat in contributions:
            earned = self._sums(repeat)
            whole = np.tile(earned.sum(axis=0) / self.possible.sum(axis=0), (len(earned), 1))
            without = np.divide(earned.sum(axis=0) - earned, left, out=whole, where=left > 0)
            variances.append((len(earned) - 1) * without.mean(axis=1).var())
        return float(np.sqrt(np.mean(variances)))

    def _strata(self) -> tuple[Vector, Vector, float]:
        """Each sample's stratum and the most that it can earn; and the score of guessing."""
        raise NotImplementedError

    def _margin(self, contributions: Matrix) -> float:
        return self._quantile() * self.standard_error(contributions)

    def _quantile(self) -> float:
        return float(stdtrit(max(len(self.possible) - 1, 1), 0.5 + LEVEL / 2))

    def _sums(self, values: Vector) -> Matrix:
        sums = np.zeros((self.group_of.max() + 1, self.stratum_of.max() + 1))
        np.add.at(sums, (self.group_of, self.stratum_of), values)
        return sums


class BalancedAccuracy(Scoring):
    """The strata are the classes, and a hit earns 1."""

    name, key = "balanced accuracy", "balanced_accuracy"

    def contributions(self, outputs: Stack) -> Matrix:
        return (outputs[:, self.counted].argmax(axis=-1) == self.y).astype(float)

    def estimate(self, contributions: Matrix) -> Estimate:
        """Wilson's interval for as many independent samples as would give the groups' margin.

        Near 100% errors are too few to show their spread, and the count falls to the effective
        number of (group, class) pairs.
        """
        value, margin = self.value(contributions), self._margin(contributions)
        shares = self.possible / self.possible.sum(axis=0) / self.possible.shape[1]
        prior, cells = 1 / len(self.y), 1 / (shares**2).sum()
        count = (value * (1 - value) + prior) / ((margin / _Z) ** 2 + prior / cells)
        count = min(count, len(self.y))
        shrink = 1 + _Z**2 / count
        centre = (value + _Z**2 / (2 * count)) / shrink
        half = _Z * np.sqrt(value * (1 - value) / count + (_Z / count) ** 2 / 4) / shrink
        return Estimate(value, max(float(centre - half), 0.0), min(float(centre + half), 1.0))

    def gain(self, contributions: Matrix, baseline: Matrix) -> Estimate:
        """One imagined disagreement keeps a tie from looking certain."""
        value = self.value(contributions - baseline)
        margin = float(np.hypot(self._margin(contributions - baseline), _Z / len(self.y)))
        return Estimate(value, max(value - margin, -1.0), min(value + margin, 1.0))

    def text(self, score: float) -> str:
        return f"{score:.0%}"

    def gain_text(self, gain: Estimate) -> str:
        return f"{100 * gain.value:+.1f} points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})"

    def _strata(self) -> tuple[Vector, Vector, float]:
        classes, class_of = np.unique_inverse(self.y)
        return class_of, np.ones(len(self.y)), 1 / len(classes)


def share_of_groups(marks: Vector, groups: Vector) -> Estimate:
    """The share of samples that are marked, with the interval that their groups allow."""
    return BalancedAccuracy(np.zeros(len(marks), int), groups).estimate(marks[None].astype(float))


class RSquared(Scoring):
    """One stratum; a sample earns its squared distance from the mean less its squared error."""

    name, key = "R²", "r2"

    def contributions(self, outputs: Stack) -> Matrix:
        return (self.y - self.y.mean()) ** 2 - (self.y - outputs[:, self.counted, 0]) ** 2

    def estimate(self, contributions: Matrix) -> Estimate:
        """The share left unexplained is positive and skewed, so its logarithm takes the margin.

        A few groups also leave the fit itself to luck, which leaving them out of the score cannot
        show. The allowance for that fades as they grow in number.
        """
        value = self.value(contributions)
        left = max(1 - value, 1e-12)
        luck = self._quantile() * 2 / len(self.possible)
        ratio = float(np.exp(min(np.hypot(self._margin(contributions) / left, luck), 5)))
        return Estimate(value, 1 - left * ratio, 1 - left / ratio)

    def text(self, score: float) -> str:
        return f"{score:.2f}"

    def gain_text(self, gain: Estimate) -> str:
        return f"{gain.value:+.2f} in R² ({gain.low:+.2f} to {gain.high:+.2f})"

    def _strata(self) -> tuple[Vector, Vector, float]:
        return np.zeros(len(self.y), int), (self.y - self.y.mean()) ** 2 + 1e-300, 0.0
