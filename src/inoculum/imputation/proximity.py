"""Breiman's imputation by the proximities of a random forest (RFI)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from inoculum.core.arrays import Matrix, Stack
from inoculum.imputation.base import Count, Seed
from inoculum.imputation.donors import Coding, DonorImputer

MOST_ROWS = 5000  # that grow one tree


@dataclass(eq=False, repr=False)
class ProximityImputer(DonorImputer):
    """Start from medians; then refill each gap from the rows that often share a leaf with its own.

    A number gets the mean weighted by proximity, and a category the level of largest mean
    proximity. There is no response, so the forest learns to tell the rows from shuffled ones.

    Args:
        trees: Size of the forest. More give smoother proximities.
        iterations: Passes over the incomplete columns.
        categories: Positions of the columns that hold codes of categories.
        random_state: Seed of every random choice.
    """

    trees: Count = 100
    iterations: Count = 4
    categories: Sequence[int] = ()
    random_state: Seed = None

    def complete(self, table: Coding, rng: Generator) -> Stack:
        values = table.rough()
        for _ in range(self.iterations if table.incomplete else 0):
            leaves = _leaves(table.encode(values), table.training, self.trees, rng)
            values = fill_by_proximity(table, values, leaves)
        return values[None]


def fill_by_proximity(table: Coding, values: Matrix, leaves: Matrix) -> Matrix:
    """Refill the gaps, given each row's leaf in each tree.

    Sums are taken leaf by leaf, so the matrix of rows by rows is never formed.
    """
    rows, trees = leaves.shape
    places = (leaves + np.arange(trees) * (leaves.max() + 1)).ravel()
    members = sparse.csr_array((np.ones(leaves.size), places, np.arange(rows + 1) * trees))
    measured = table.encode(table.values[: table.training])
    donors = members[: table.training].T
    sums = members @ (donors @ np.nan_to_num(measured))
    weights = members @ (donors @ np.isfinite(measured).astype(float))
    values = values.copy()
    for column in table.incomplete:
        span = table.spans[column]
        near = table.gaps[:, column] & (weights[:, span.start] > 0)
        over = (
            np.nansum(measured[:, span], axis=0) if column in table.levels else weights[near, span]
        )
        values[near, column] = table.decode_column(sums[near, span] / over, column)
    return values


def _leaves(encoded: Matrix, training: int, trees: int, rng: Generator) -> Matrix:
    real = encoded[:training]
    forest = RandomForestClassifier(
        trees,
        min_samples_leaf=3,
        max_samples=min(2 * training, MOST_ROWS),
        random_state=int(rng.integers(2**30)),
    )
    forest.fit(np.vstack([real, rng.permuted(real, axis=0)]), np.repeat([1, 0], training))
    return forest.apply(encoded)
