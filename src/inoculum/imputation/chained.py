"""Chained equations: each incomplete column in turn is regressed on the others."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.linalg import cho_solve, solve_triangular

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.imputation.coding import Coding
from inoculum.imputation.donors import DonorImputer

# From the predictors of the known rows, their cells, and the predictors of the gaps.
Equation: TypeAlias = Callable[[Matrix, Vector, Matrix], Vector]


class MICEImputer(DonorImputer):
    """Multivariate imputation by chained equations, with predictive mean matching.

    A number is copied from one of the `neighbours` rows whose predictions are nearest, under
    coefficients drawn from their posterior. A category is drawn from a linear discriminant of a
    bootstrap sample. Analyse each table of `draw`, and combine the results with `pooling.pool`.
    """

    def __init__(
        self,
        imputations: int = 10,
        iterations: int = 5,
        neighbours: int = 5,
        categories: Sequence[int] = (),
        random_state: Any = None,
    ) -> None:
        self.imputations = imputations
        self.iterations = iterations
        self.neighbours = neighbours
        self.categories = categories
        self.random_state = random_state

    def complete(self, table: Coding, rng: Generator) -> Stack:
        def number(known: Matrix, cells: Vector, wanted: Matrix) -> Vector:
            best, factor = _regress(known, cells)
            freedom = max(len(cells) - known.shape[1], 1)
            spread = np.sqrt(np.sum((cells - known @ best) ** 2) / rng.chisquare(freedom))
            shift = solve_triangular(factor.T, rng.standard_normal(len(best)), check_finite=False)
            return cells[
                _match(known @ best, wanted @ (best + spread * shift), self.neighbours, rng)
            ]

        def category(known: Matrix, cells: Vector, wanted: Matrix) -> Vector:
            sample = rng.integers(len(cells), size=len(cells))
            levels, scores = _discriminant(known[sample], cells[sample], wanted)
            return levels[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]

        starts = (_random_start(table, rng) for _ in range(self.imputations))
        return np.array([_chain(table, s, self.iterations, number, category) for s in starts])


class RegressionImputer(DonorImputer):
    """General regression imputation (GRI): each gap gets its fitted value, with no noise."""

    def __init__(
        self, iterations: int = 5, categories: Sequence[int] = (), random_state: Any = None
    ) -> None:
        self.iterations = iterations
        self.categories = categories
        self.random_state = random_state

    def complete(self, table: Coding, rng: Generator) -> Stack:
        def number(known: Matrix, cells: Vector, wanted: Matrix) -> Vector:
            return wanted @ _regress(known, cells)[0]

        def category(known: Matrix, cells: Vector, wanted: Matrix) -> Vector:
            levels, scores = _discriminant(known, cells, wanted)
            return levels[scores.argmax(axis=1)]

        return _chain(table, table.rough(), self.iterations, number, category)[None]


def _chain(
    table: Coding, values: Matrix, iterations: int, number: Equation, category: Equation
) -> Matrix:
    # Columns are stored as rows, so that each equation gathers its predictors in a few copies.
    encoded = np.vstack([table.encode(values).T, np.ones(len(values))])
    for _ in range(iterations):
        for column in table.incomplete:
            known, gaps = table.known(column), np.flatnonzero(table.gaps[:, column])
            predictors = encoded[np.append(table.predictors[column], -1)]
            equation = category if column in table.levels else number
            cells = equation(
                predictors.take(known, 1).T, values[known, column], predictors.take(gaps, 1).T
            )
            values[gaps, column] = cells
            encoded[table.spans[column], gaps] = table.encode_column(cells, column).T
    return values


def _random_start(table: Coding, rng: Generator) -> Matrix:
    values = table.values.copy()
    for column in table.incomplete:
        gaps = table.gaps[:, column]
        values[gaps, column] = rng.choice(values[table.known(column), column], gaps.sum())
    return values


def _penalty(known: Matrix) -> Matrix:
    """A ridge that fades as rows outnumber predictors. It spares the last, the constant."""
    rows, width = known.shape
    return np.diag([width**2 / rows] * (width - 1) + [0])


def _regress(known: Matrix, cells: Vector) -> tuple[Vector, Matrix]:
    """The coefficients, and the lower Cholesky factor of their precision at unit noise."""
    factor = np.linalg.cholesky(known.T @ known + _penalty(known))
    return cho_solve((factor, True), cells @ known, check_finite=False), factor


def _discriminant(known: Matrix, codes: Vector, wanted: Matrix) -> tuple[Vector, Matrix]:
    """The levels, and each wanted row's log-probability of them, up to a constant."""
    levels, at, counts = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.eye(len(levels))[at].T @ known / counts[:, None]
    within = known - means[at]
    covariance = (within.T @ within + _penalty(known)) / len(codes) + 0.02 * np.eye(known.shape[1])
    directions = np.linalg.solve(covariance, means.T)
    return levels, wanted @ directions - (means.T * directions).sum(axis=0) / 2 + np.log(counts)


def _match(offered: Vector, wanted: Vector, neighbours: int, rng: Generator) -> Vector:
    """For each wanted prediction, the position of one of the nearest offered ones."""
    neighbours = min(neighbours, len(offered))
    # The jitter breaks ties, or rows that look alike would always have the same few donors.
    offered = offered + 1e-9 * offered.std() * rng.random(len(offered))
    order = np.argsort(offered)
    ranked = offered[order]
    # The nearest are a run of the ranking, which moves on at the middle of its two ends.
    first = np.searchsorted((ranked[:-neighbours] + ranked[neighbours:]) / 2, wanted)
    return order[first + rng.integers(neighbours, size=len(wanted))]
