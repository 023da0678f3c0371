"""Balanced accuracy and R2, with intervals whose width comes from the number of groups.

Both are a mean over strata of (credit earned) / (credit possible). For accuracy the strata are
the classes and a hit earns 1. For R2 there is one stratum, and a sample earns its squared
distance from the mean less its squared error. Credits have a row for each repeat of the folds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from inoculum.core.arrays import Matrix, Stack, Vector

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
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


def spread_classes(y: Vector, groups: Vector) -> Vector:
    """The classes that lie in two or more groups: only they can be learned and then tested."""
    classes, counts = np.unique(np.unique(np.c_[y, groups], axis=0)[:, 0], return_counts=True)
    return classes[counts > 1]


class Scoring:
    """Scores predictions of `y`, counting only the samples that `counted` marks."""

    def __init__(self, y: Vector, groups: Vector, counted: Vector | None = None) -> None:
        self.counted = np.ones(len(y), bool) if counted is None else counted
        self.y = y[self.counted]
        self.numeric = is_numeric(y)
        self.group_of = np.unique_inverse(groups[self.counted])[1]
        self.stratum_of = np.unique_inverse(self.y * (not self.numeric))[1]
        possible = (self.y - self.y.mean()) ** 2 + 1e-300 if self.numeric else np.ones(len(self.y))
        self.possible = self._sums(possible)

    @property
    def chance(self) -> float:
        return 0.0 if self.numeric else 1 / self.possible.shape[1]

    @property
    def name(self) -> str:
        return "R²" if self.numeric else "balanced accuracy"

    def text(self, score: float) -> str:
        return f"{score:.2f}" if self.numeric else f"{score:.0%}"

    def credits(self, outputs: Stack) -> Matrix:
        """From outputs shaped (repeats, samples, classes or 1)."""
        outputs = outputs[:, self.counted]
        if self.numeric:
            return (self.y - self.y.mean()) ** 2 - (self.y - outputs[..., 0]) ** 2
        return (outputs.argmax(axis=-1) == self.y).astype(float)

    def value(self, credits: Matrix) -> float:
        earned = self._sums(credits.mean(axis=0)).sum(axis=0)
        return float(np.mean(earned / self.possible.sum(axis=0)))

    def estimate(self, credits: Matrix) -> Estimate:
        value, margin = self.value(credits), self._margin(credits)
        if self.numeric:
            # The share left unexplained is positive and skewed, so its logarithm takes the margin.
            left = max(1 - value, 1e-12)
            ratio = float(np.exp(min(margin / left, 5)))
            return Estimate(value, 1 - left * ratio, 1 - left / ratio)

        # Wilson's interval for as many independent samples as would give this margin. Near 100%
        # errors are too few to show their spread, and the count falls to that of the cells.
        z, cells = ndtri(0.5 + LEVEL / 2), self._cells()
        prior = 1 / len(self.y)
        count = (value * (1 - value) + prior) / ((margin / z) ** 2 + prior / cells)
        count = min(count, len(self.y))
        centre = (value + z**2 / (2 * count)) / (1 + z**2 / count)
        half = z * np.sqrt(value * (1 - value) / count + (z / count) ** 2 / 4) / (1 + z**2 / count)
        return Estimate(value, max(float(centre - half), 0.0), min(float(centre + half), 1.0))

    def gain(self, credits: Matrix, baseline: Matrix) -> Estimate:
        """The paired difference. One imagined disagreement keeps a tie from looking certain."""
        difference = credits - baseline
        doubt = 0 if self.numeric else ndtri(0.5 + LEVEL / 2) / len(self.y)
        value, margin = self.value(difference), float(np.hypot(self._margin(difference), doubt))
        most = np.inf if self.numeric else 1.0
        return Estimate(value, max(value - margin, -most), min(value + margin, most))

    def standard_error(self, credits: Matrix) -> float:
        """By leaving out each group. Repeats are averaged as variances, so they narrow nothing."""
        left = self.possible.sum(axis=0) - self.possible
        variances = []
        for repeat in credits:
            earned = self._sums(repeat)
            whole = np.tile(earned.sum(axis=0) / self.possible.sum(axis=0), (len(earned), 1))
            without = np.divide(earned.sum(axis=0) - earned, left, out=whole, where=left > 0)
            variances.append((len(earned) - 1) * without.mean(axis=1).var())
        return float(np.sqrt(np.mean(variances)))

    def _margin(self, credits: Matrix) -> float:
        freedom = max(len(self.possible) - 1, 1)
        return float(stdtrit(freedom, 0.5 + LEVEL / 2)) * self.standard_error(credits)

    def _cells(self) -> float:
        """The effective number of (group, class) pairs."""
        shares = self.possible / self.possible.sum(axis=0) / self.possible.shape[1]
        return float(1 / (shares**2).sum())

    def _sums(self, values: Vector) -> Matrix:
        sums = np.zeros((self.group_of.max() + 1, self.stratum_of.max() + 1))
        np.add.at(sums, (self.group_of, self.stratum_of), values)
        return sums
