"""Chained equations: each incomplete column in turn is regressed on the others."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.imputation import equations
from inoculum.imputation.coding import Coding
from inoculum.imputation.donors import DonorImputer

Equation: TypeAlias = Callable[[Matrix, Vector, Matrix], Vector]


class MICEImputer(DonorImputer):
    """Multivariate imputation by chained equations, with predictive mean matching.

    A number is copied from one of the five rows whose predictions are nearest, under
    coefficients drawn from their posterior. A category is drawn from a linear discriminant of a
    bootstrap sample. Analyse each table of `draw`, and combine the results with `pooling.pool`.
    """

    def __init__(
        self,
        imputations: int = 10,
        iterations: int = 5,
        categories: Sequence[int] = (),
        random_state: Any = None,
    ) -> None:
        self.imputations = imputations
        self.iterations = iterations
        self.categories = categories
        self.random_state = random_state

    def complete(self, table: Coding, rng: Generator) -> Stack:
        number = partial(equations.matched_numbers, rng=rng)
        category = partial(equations.drawn_codes, rng=rng)
        chains = range(self.imputations)
        return np.array([_chain(table, self.iterations, number, category) for _ in chains])


class RegressionImputer(DonorImputer):
    """General regression imputation (GRI): each gap gets its fitted value, with no noise."""

    def __init__(
        self, iterations: int = 5, categories: Sequence[int] = (), random_state: Any = None
    ) -> None:
        self.iterations = iterations
        self.categories = categories
        self.random_state = random_state

    def complete(self, table: Coding, rng: Generator) -> Stack:
        number, category = equations.fitted_numbers, equations.likeliest_codes
        return _chain(table, self.iterations, number, category)[None]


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
        encoded[table.spans[column]] = table.encode_column(values[:, column], column).T
    return values
