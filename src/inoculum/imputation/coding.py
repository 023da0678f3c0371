"""Numbers and categories in one matrix of predictors, for the paper's imputers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.imputation.base import centre_and_scale
from inoculum.imputation.layout import common_levels, indicators
from inoculum.imputation.trees import majority

MOST_PREDICTORS = 30
FEW_LEVELS = MOST_PREDICTORS // 2


class Coding:
    """A table with gaps, in which only the first `training` rows may be learned from.

    Encoded, each number is standardised and each category is an indicator for each level.
    """

    def __init__(self, values: Matrix, training: int, categories: Sequence[int]) -> None:
        self.training = training
        self.values = values.copy()
        self.values[:, np.isnan(values[:training]).all(axis=0)] = 0  # nothing to learn from
        self.gaps = np.isnan(self.values)
        self.incomplete: list[int] = np.flatnonzero(self.gaps.any(axis=0)).tolist()
        self.centre, self.scale = centre_and_scale(self.values[:training])
        self.levels = {
            column: common_levels(self.values[:training, column]) for column in categories
        }
        widths = [len(self.levels.get(column, [0])) for column in range(values.shape[1])]
        ends = np.cumsum(widths)
        self.spans = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]

    def known(self, column: int) -> Vector:
        """The training rows in which `column` was measured."""
        return np.flatnonzero(~self.gaps[: self.training, column])

    def encode(self, values: Matrix) -> Matrix:
        return np.hstack([self.encode_column(cells, at) for at, cells in enumerate(values.T)])

    def encode_column(self, cells: Vector, column: int) -> Matrix:
        if column not in self.levels:
            return (cells[:, None] - self.centre[column]) / self.scale[column]
        return np.where(np.isnan(cells)[:, None], np.nan, indicators(cells, self.levels[column]))

    def decode_column(self, encoded: Matrix, column: int) -> Vector:
        """The number, or the level with the largest score."""
        if column in self.levels:
            return self.levels[column][encoded.argmax(axis=1)]
        return self.centre[column] + self.scale[column] * encoded[:, 0]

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
