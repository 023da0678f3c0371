"""What the paper's imputers share as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack
from inoculum.imputation.base import Imputer, seed_from
from inoculum.imputation.coding import Coding, consensus


class DonorImputer(Imputer):
    """Keeps its training rows, and fills any rows from those alone.

    `categories` lists the positions of columns that hold codes of categories. The models are
    fitted when rows are transformed, since only then is it known which columns need one.
    """

    categories: Sequence[int]
    random_state: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        self.donors_ = self._read(X, fitting=True).copy()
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
