"""What the paper's imputers share: training rows to fill from, coded as predictors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.estimators import check_parameters
from inoculum.data.matrix import Encoder, centre_and_scale
from inoculum.imputation.base import Imputer, Seed, majority, seed_from

MOST_PREDICTORS = 30
FEW_LEVELS = MOST_PREDICTORS // 2


class Coding(Encoder):
    """A table with gaps, in which only the first `training` rows may be learned from."""

    def __init__(self, values: Matrix, training: int, categories: Sequence[int]) -> None:
        self.training = training
        self.values = values.copy()
        self.values[:, np.isnan(values[:training]).all(axis=0)] = 0  # nothing to learn from
        self.gaps = np.isnan(self.values)
        self.incomplete: list[int] = np.flatnonzero(self.gaps.any(axis=0)).tolist()
        encoder = Encoder.of(self.values[:training], categories)
        super().__init__(encoder.centre, encoder.scale, encoder.levels)

    def known(self, column: int) -> Vector:
        """The training rows in which `column` was measured."""
        return np.flatnonzero(~self.gaps[: self.training, column])

    def rough(self) -> Matrix:
        """The table with medians and commonest levels in its gaps."""
        typical = np.nanmedian(self.values[: self.training], axis=0)
        for column, levels in self.levels.items():
            typical[column] = levels[0]
        return np.where(self.gaps, typical, self.values)

    @cached_property
    def predictors(self) -> dict[int, Vector]:
        """For each incomplete column, the encoded columns that correlate with it most."""
        encoded = self.encode(self.values[: self.training])
        centre, scale = centre_and_scale(encoded)
        scores = np.nan_to_num((encoded - centre) / scale)
        chosen = {}
        for column in self.incomplete:
            span = self.spans[column]
            strength = np.abs(scores[:, span].T @ scores).max(axis=0)
            unused = [span, *(self.spans[other] for other in self._groupings(column))]
            others = np.delete(np.arange(len(strength)), np.r_[*unused])
            chosen[column] = others[np.argsort(-strength[others], kind="stable")[:MOST_PREDICTORS]]
        return chosen

    def level_means(self, values: Matrix, column: int) -> list[Vector]:
        """For each category of many levels, such as the batch: `column`'s mean in each row's level.

        One predictor so stands for many indicators. A row is left out of its own mean.
        """
        known, weights, cells = self.known(column), np.zeros(len(values)), np.zeros(len(values))
        means = []
        for other in self._groupings(column):
            weights[known] = 1
            cells[known] = self.encode_column(values[known, column], column)[:, 0]
            at = np.unique_inverse(values[:, other]).inverse_indices
            # One more row, at the overall mean, steadies the small levels.
            means.append(
                (np.bincount(at, cells)[at] - cells) / (np.bincount(at, weights)[at] - weights + 1)
            )
        return means

    def _groupings(self, column: int) -> list[int]:
        many = [other for other, levels in self.levels.items() if len(levels) > FEW_LEVELS]
        return [] if column in self.levels else many


def consensus(draws: Stack, categories: Sequence[int]) -> Matrix:
    """The mean of several imputations, or for a category the commonest level."""
    agreed = draws.mean(axis=0)
    for column in categories:
        agreed[:, column] = majority(draws[:, :, column])
    return agreed


class DonorImputer(Imputer):
    """Keeps its training rows, and fills any rows from those alone.

    The models are fitted when rows are transformed, since only then is it known which columns
    need one.
    """

    categories: Sequence[int]
    random_state: Seed

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
        self.donors_ = self._read(X, fitting=True).copy()
        if not set(self.categories) <= set(range(width := self.donors_.shape[1])):
            raise InputError(f"`--categories` takes positions of columns, from 0 to {width - 1}.")
        self.seed_ = seed_from(self.random_state)
        return self

    def transform(self, X: Any) -> Matrix:
        """`X` with each gap at the consensus of its imputations."""
        values = self._read(X, fitting=False)
        return np.where(np.isnan(values), consensus(self.draw(X), self.categories), values)

    def draw(self, X: Any) -> Stack:
        """Every completed table, as (imputations, rows, columns)."""
        values = self._read(X, fitting=False)
        own = np.array_equal(values, self.donors_, equal_nan=True)
        rows = values if own else np.vstack([self.donors_, values])
        table = Coding(rows, len(self.donors_), self.categories)
        draws = self.complete(table, np.random.default_rng(self.seed_))
        return np.where(np.isnan(values), draws[:, -len(values) :], values)

    def complete(self, table: Coding, rng: Generator) -> Stack:
        raise NotImplementedError

    def several(self, table: Coding, count: int, rng: Generator) -> Stack:
        """`count` imputations that differ, however many `complete` gives at once."""
        draws: list[Matrix] = []
        while len(draws) < count:
            draws.extend(self.complete(table, rng))
        return np.array(draws[:count])
