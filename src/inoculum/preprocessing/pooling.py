"""Fewer rows for a model, so that it need not pool columns that are unrelated ions."""

from typing import Self

from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Stack, Vector
from inoculum.core.estimators import COMPACT_FLOATS, Count, StackTransformer, check_parameters
from inoculum.core.stored import Stored
from inoculum.preprocessing.smoothing import pooled


class RowPooling(StackTransformer):
    """Average neighbouring rows of each record, and leave its columns as they are.

    Args:
        points: The most values that a record then has, as long as one row has no more.
    """

    STORED = Stored(points="points", step="step_")

    def __init__(self, points: Count = 20_000) -> None:
        self.points = points

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        check_parameters(self)
        X = validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS)
        self.step_ = -(-X.shape[1] // max(1, self.points // X[0, 0].size))
        return self

    def transform(self, X: Stack) -> Stack:
        check_is_fitted(self)
        X = validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS, reset=False)
        return pooled(X, self.step_, axis=1)
