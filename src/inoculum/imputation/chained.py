"""Chained equations: each incomplete column in turn is regressed on the others.

An equation takes the predictors of the known rows, their cells, and the predictors of the gaps;
the last predictor is the constant.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.imputation.base import Count, Seed
from inoculum.imputation.donors import Coding, DonorImputer

Equation: TypeAlias = Callable[[Matrix, Vector, Matrix], Vector]
DONORS = 5
BUMPS = 40
MOST_DEVIATIONS = 1000  # columns with hardly a measurement can drive each other without bound
BUMP_PENALTIES = (1e4, 3, 0.3, 0.03)  # the first leaves the model linear


@dataclass(eq=False, repr=False)
class MICEImputer(DonorImputer):
    """Multivariate imputation by chained equations, with predictive mean matching.

    A number is copied from one of the five rows whose predictions are nearest, under
    coefficients drawn from their posterior. A category is drawn from a linear discriminant of a
    bootstrap sample. Analyse each table of `draw`, and combine the results with `pooling.pool`.

    Args:
        imputations: How many completed tables to draw. More steady their mean.
        iterations: Passes over the incomplete columns.
        categories: Positions of the columns that hold codes of categories.
        random_state: Seed of every random choice.
    """

    imputations: Count = 10
    iterations: Count = 5
    categories: Sequence[int] = ()
    random_state: Seed = None

    def complete(self, table: Coding, rng: Generator) -> Stack:
        number = partial(_matched_numbers, rng=rng)
        category = partial(_drawn_codes, rng=rng)
        chains = range(self.imputations)
        return np.array([_chain(table, self.iterations, number, category) for _ in chains])


@dataclass(eq=False, repr=False)
class RegressionImputer(DonorImputer):
    """General regression imputation (GRI): each gap gets its fitted value, with no noise.

    Args:
        iterations: Passes over the incomplete columns.
        categories: Positions of the columns that hold codes of categories.
        random_state: Seed of every random choice.
    """

    iterations: Count = 5
    categories: Sequence[int] = ()
    random_state: Seed = None

    def complete(self, table: Coding, rng: Generator) -> Stack:
        number, category = _fitted_numbers, _likeliest_codes
        return _chain(table, self.iterations, number, category)[None]

    def several(self, table: Coding, count: int, rng: Generator) -> Stack:
        """Fitted values have no noise, so each equation is fitted to a bootstrap sample."""
        number, category = (
            partial(_resampled, equation, rng) for equation in (_fitted_numbers, _likeliest_codes)
        )
        return np.array([_chain(table, self.iterations, number, category) for _ in range(count)])


def _chain(table: Coding, iterations: int, number: Equation, category: Equation) -> Matrix:
    values = table.rough()
    # Columns are stored as rows, so that each equation gathers its predictors in a few copies.
    encoded = np.ascontiguousarray(table.encode(values).T)
    # A column predicts nothing until it has been filled once. Parts of a whole that are missing
    # together would otherwise hold each other at their starting values.
    for column in table.incomplete:
        encoded[table.spans[column]] = 0
    order = sorted(table.incomplete, key=lambda column: -len(table.known(column)))
    for column in order * iterations:
        known, gaps = table.known(column), np.flatnonzero(table.gaps[:, column])
        means = table.level_means(values, column)
        predictors = np.vstack([encoded[table.predictors[column]], *means, np.ones(len(values))])
        equation = category if column in table.levels else number
        values[gaps, column] = equation(
            predictors.take(known, 1).T, values[known, column], predictors.take(gaps, 1).T
        )
        scores = table.encode_column(values[:, column], column).T
        encoded[table.spans[column]] = scores.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    return values


def _resampled(
    equation: Equation, rng: Generator, known: Matrix, cells: Vector, wanted: Matrix
) -> Vector:
    sample = rng.integers(len(cells), size=len(cells))
    return equation(known[sample], cells[sample], wanted)


def _fitted_numbers(known: Matrix, cells: Vector, wanted: Matrix) -> Vector:
    return wanted @ _coefficients(known, cells)


def _matched_numbers(known: Matrix, cells: Vector, wanted: Matrix, rng: Generator) -> Vector:
    """Predictive mean matching, with coefficients drawn from their posterior.

    Fermentations bend, so smooth bumps join the linear terms as far as the evidence supports.
    """
    rows, centred = len(known), cells - cells.mean()
    predictors = np.vstack([known, wanted])
    relevance = np.sqrt(np.abs(_coefficients(known, centred)))
    terms = np.hstack([predictors, _bumps(predictors * relevance, rows, rng)])
    gram, moments = terms[:rows].T @ terms[:rows], centred @ terms[:rows]
    fits, bumps = [], terms.shape[1] - known.shape[1]
    for penalty in BUMP_PENALTIES:
        factor = np.linalg.cholesky(gram + np.diag([*_penalties(known), *[penalty] * bumps]))
        half = solve_triangular(factor, moments, lower=True, check_finite=False)
        residual = max(centred @ centred - half @ half, 1e-300)
        cost = (rows - 1) * np.log(residual) + 2 * np.log(factor.diagonal()).sum()
        fits.append((cost - bumps * np.log(penalty), factor, half, residual))
    _, factor, half, residual = min(fits, key=lambda fit: fit[0])

    freedom = max(rows - known.shape[1], rows / 2)
    shift = np.sqrt(residual / rng.chisquare(freedom)) * rng.standard_normal(len(half))
    best, drawn = solve_triangular(factor.T, np.c_[half, half + shift], check_finite=False).T
    return cells[match(terms[:rows] @ best, terms[rows:] @ drawn, rng)]


def _likeliest_codes(known: Matrix, codes: Vector, wanted: Matrix) -> Vector:
    levels, scores = _discriminant(known, codes, wanted)
    return levels[scores.argmax(axis=1)]


def _drawn_codes(known: Matrix, codes: Vector, wanted: Matrix, rng: Generator) -> Vector:
    sample = rng.integers(len(codes), size=len(codes))
    levels, scores = _discriminant(known[sample], codes[sample], wanted)
    return levels[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]


def match(offered: Vector, wanted: Vector, rng: Generator) -> Vector:
    """For each wanted prediction, the position of one of the nearest offered ones."""
    count = min(DONORS, len(offered))
    # The jitter breaks ties, or rows that look alike would always have the same few donors.
    offered = offered + 1e-9 * offered.std() * rng.random(len(offered))
    order = np.argsort(offered)
    ranked = offered[order]
    # The nearest are a run of the ranking, which moves on at the middle of its two ends.
    first = np.searchsorted((ranked[:-count] + ranked[count:]) / 2, wanted)
    return order[first + rng.integers(count, size=len(wanted))]


def _penalties(known: Matrix) -> Vector:
    """A ridge that fades as rows outnumber predictors, and spares the constant."""
    rows, width = known.shape
    return np.array([width**2 / (4 * rows)] * (width - 1) + [0])


def _coefficients(known: Matrix, cells: Vector) -> Vector:
    return np.linalg.solve(known.T @ known + np.diag(_penalties(known)), cells @ known)


def _bumps(places: Matrix, known: int, rng: Generator) -> Matrix:
    """Gaussian bumps around some of the first `known` rows."""
    centres = places[rng.choice(known, min(BUMPS, known), replace=False)]
    squares = squared_distances(places, centres)
    return np.exp(-2 * squares / (squares[:known].mean() or 1))


def _discriminant(known: Matrix, codes: Vector, wanted: Matrix) -> tuple[Vector, Matrix]:
    """The levels, and each wanted row's log-probability of them, up to a constant."""
    levels, at, counts = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.eye(len(levels))[at].T @ known / counts[:, None]
    within = known - means[at]
    covariance = within.T @ within / len(codes) + np.diag(_penalties(known) / len(codes) + 0.02)
    directions = np.linalg.solve(covariance, means.T)
    return levels, wanted @ directions - (means.T * directions).sum(axis=0) / 2 + np.log(counts)
