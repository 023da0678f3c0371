"""Weights for the guesses, and intervals around their blend, learned from hidden cells."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import interleaved_splits
from inoculum.core.linear import blending_weights
from inoculum.imputation.masks import Gap

COVERAGE = 0.9
ENOUGH = 9  # errors, for the next one to lie below their largest at that rate
# As many hidden cells as these weigh as much as what was believed before them.
TABLE_STRENGTH, COLUMN_STRENGTH, WIDTH_STRENGTH = 100, 40, 15
LEAST_SCALE = 1e-3
IMAGINED_ERROR = 0.5  # in column deviations


@dataclass(frozen=True)
class Cells:
    """Some cells of a table, with what the learners said of them, in column deviations.

    `guesses` is (cells, learners) and `uncertainties` (cells, hints); the first two hints are a
    constant and the size of the value. Cells of one `unit` err together.
    """

    rows: Vector
    columns: Vector
    kinds: Vector
    units: Vector
    guesses: Matrix
    uncertainties: Matrix
    truth: Vector

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Vector) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def among(self, learners: Vector) -> Self:
        return replace(self, guesses=self.guesses[:, learners])

    def blended(self, weights: Matrix) -> Vector:
        return (self.guesses * weights[self.columns]).sum(axis=1)

    def repeats(self) -> Vector:
        """How many times each cell was hidden; a second time adds little evidence."""
        cells = np.unique_all(self.rows * (self.columns.max(initial=0) + 1) + self.columns)
        return cells.counts[cells.inverse_indices]


def fit_weights(hidden: Cells, prior: Vector, width: int) -> Matrix:
    """Weights as (columns, learners): each column's lean on the table's, and those on `prior`."""
    errors = (hidden.guesses - hidden.truth[:, None]) / np.sqrt(hidden.repeats())[:, None]
    weights = np.tile(_stack(errors, prior, TABLE_STRENGTH), (width, 1))
    order = np.argsort(hidden.columns, kind="stable")
    columns, starts = np.unique(hidden.columns[order], return_index=True)
    for column, cells in zip(columns, np.split(order, starts[1:]), strict=False):
        weights[column] = _stack(errors[cells], weights[column], COLUMN_STRENGTH)
    return weights


def held_out_errors(hidden: Cells, prior: Vector, width: int) -> Vector:
    """The blend's error at each hidden cell, with weights that were learned without it."""
    errors = np.empty(len(hidden))
    for training, held in interleaved_splits(hidden.units, 4):
        weights = fit_weights(hidden.take(training), prior, width)
        errors[held] = hidden.take(held).blended(weights) - hidden.truth[held]
    return errors


def half_widths(hidden: Cells, errors: Vector, wanted: Cells, width: int) -> Vector:
    """Half the width of the interval at each `wanted` cell.

    The hints are mixed into a scale that tracks the errors, and stretched until it covers
    `COVERAGE` of them, as in conformal prediction.
    """
    evidence = 1 / hidden.repeats()
    count = evidence.sum()
    if count < ENOUGH:
        # Student's interval, with one imagined error among the few real ones.
        spread = np.sqrt((evidence @ errors**2 + IMAGINED_ERROR**2) / (count + 1))
        return np.full(len(wanted), spread * stdtrit(count + 1, (1 + COVERAGE) / 2))
    sizes = np.abs(errors) + LEAST_SCALE
    mix = _fit_scale(hidden.uncertainties, sizes)
    scales = hidden.uncertainties @ mix + LEAST_SCALE
    excess = np.bincount(hidden.columns, evidence * np.minimum(sizes / scales, 5), width)
    by_column = (excess + WIDTH_STRENGTH) / (
        np.bincount(hidden.columns, evidence, width) + WIDTH_STRENGTH
    )
    level = min(1, COVERAGE * (count + 1) / count)
    stretch = np.quantile(sizes / scales / by_column[hidden.columns], level, method="higher")
    reach = stretch * by_column[wanted.columns] * (wanted.uncertainties @ mix + LEAST_SCALE)
    if len(np.unique(hidden.units)) < ENOUGH:
        # Hiding one of few times doubles the gap, and so the variance of a random walk across it.
        reach = reach / np.where(wanted.kinds == Gap.TIME, np.sqrt(2), 1)
        # They also say little about the other times, so no uncertainty is dismissed.
        reach = np.hypot(reach, wanted.uncertainties[:, 2:].max(axis=1) / 2)
    return reach


def _stack(errors: Matrix, prior: Vector, strength: float) -> Vector:
    """Non-negative weights that sum to 1, between the least squares and `prior`."""
    sizes = np.sqrt(errors**2 @ (0.9 * prior + 0.1 / len(prior)))
    if sizes.max(initial=0) < 1e-100 or len(prior) == 1:
        return prior
    # One wild cell would otherwise pick the learner that happened to be nearest to it.
    errors = errors / np.maximum(sizes / (2 * np.sqrt(np.mean(sizes**2))), 1)[:, None]
    errors = errors / (np.sqrt(np.mean((errors @ prior) ** 2)) + 1e-6 * sizes.max())
    return blending_weights(errors, prior, np.sqrt(strength), 1e3 * np.sqrt(len(errors)))


def _fit_scale(uncertainties: Matrix, sizes: Vector) -> Vector:
    """The non-negative mix of `uncertainties` that is likeliest as the scale of Laplace errors."""
    mix = sizes.mean() / (uncertainties.mean(axis=0) + LEAST_SCALE) / uncertainties.shape[1]
    for _ in range(60):
        scales = uncertainties @ mix + LEAST_SCALE
        # The 1 is a small cost of each hint, or one that is tiny so far could be huge later.
        mix *= np.sqrt((sizes / scales**2) @ uncertainties / ((1 / scales) @ uncertainties + 1))
    return mix
