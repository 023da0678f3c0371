"""Expectation-maximisation on bootstrap samples, as in Amelia."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.imputation.base import Count, Seed
from inoculum.imputation.donors import Coding, DonorImputer

MOST_COLUMNS = 300
MOST_PASSES = 50
TOLERANCE = 3e-3
CHUNK_ROWS = 2000


@dataclass(eq=False, repr=False)
class EMBImputer(DonorImputer):
    """Each imputation draws the gaps from a Gaussian that EM fitted to a bootstrap sample.

    A category enters as indicators, and is drawn in proportion to their expected values.

    Args:
        imputations: How many completed tables to draw. More steady their mean.
        categories: Positions of the columns that hold codes of categories.
        random_state: Seed of every random choice.
    """

    imputations: Count = 10
    categories: Sequence[int] = ()
    random_state: Seed = None

    def complete(self, table: Coding, rng: Generator) -> Stack:
        encoded = table.encode(table.values)
        if encoded.shape[1] > MOST_COLUMNS:
            raise InputError(
                f"EMB inverts a matrix of all columns and levels, and this table has "
                f"{encoded.shape[1]}, past the limit of {MOST_COLUMNS}.\n"
                "Use `--top` or `--columns`, or another `--method`."
            )
        return np.array([_draw(table, encoded, rng) for _ in range(self.imputations)])


def fit_gaussian(values: Matrix) -> tuple[Vector, Matrix]:
    """The likeliest mean and covariance of standardised `values`, under a slight ridge prior."""
    values = values[np.isfinite(values).any(axis=1)]
    rows, width = values.shape
    mean, covariance = np.zeros(width), np.eye(width)
    prior = min(width**2 / max(rows, 1), width) / 10  # worth this many rows of independent columns
    for _ in range(MOST_PASSES if rows else 0):
        filled, unexplained = _expect(values - mean, np.linalg.inv(covariance))
        shift, previous = filled.mean(axis=0), covariance
        scatter = (filled - shift).T @ (filled - shift) + unexplained
        mean, covariance = mean + shift, (scatter + prior * np.eye(width)) / (rows + prior)
        if np.abs(covariance - previous).max() < TOLERANCE:
            break
    return mean, covariance


def _draw(table: Coding, encoded: Matrix, rng: Generator) -> Matrix:
    mean, covariance = fit_gaussian(encoded[rng.integers(table.training, size=table.training)])
    precision = np.linalg.inv(covariance)
    expected = mean + _expect(encoded - mean, precision)[0]
    # A free draw, less what its measured cells explain of it, has the conditional covariance.
    free = rng.standard_normal(encoded.shape) @ np.linalg.cholesky(covariance).T
    drawn = expected + free - _expect(np.where(np.isnan(encoded), np.nan, free), precision)[0]
    values = table.values.copy()
    for column in table.incomplete:
        gaps, span = table.gaps[:, column], table.spans[column]
        scores = drawn[gaps, span]
        if column in table.levels:
            scores = np.log(expected[gaps, span].clip(1e-9)) + rng.gumbel(size=scores.shape)
        values[gaps, column] = table.decode_column(scores, column)
    return values


def _expect(centred: Matrix, precision: Matrix) -> tuple[Matrix, Matrix]:
    """The rows with conditional means in their gaps, and the sum of conditional covariances."""
    gaps, filled = np.isnan(centred), np.nan_to_num(centred)
    pulls, counts = filled @ precision, gaps.sum(axis=1)
    unexplained = np.zeros_like(precision)
    # Rows with equally many gaps are solved in one call, and each pattern is inverted once.
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, -(-len(alike) // CHUNK_ROWS)):
            at = np.flatnonzero(gaps[rows]).reshape(len(rows), count) % len(precision)
            patterns = np.unique_all(at.view(f"V{at.itemsize * count}")[:, 0])
            block = at[patterns.indices, :, None], at[patterns.indices, None, :]
            spreads = np.linalg.inv(precision[block])
            moves = spreads[patterns.inverse_indices] @ pulls[rows[:, None], at, None]
            filled[rows[:, None], at] = -moves[..., 0]
            np.add.at(unexplained, block, spreads * patterns.counts[:, None, None])
    return filled, unexplained
