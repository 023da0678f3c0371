"""The GC-IMS paper's reversible scale: a logarithm, then the training range mapped to 0 to 1."""

from typing import Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Stack, Vector
from inoculum.core.estimators import COMPACT_FLOATS, StackTransformer
from inoculum.core.hyperbolic import arcsinh, sinh_in_place
from inoculum.core.stored import Stored
from inoculum.preprocessing.smoothing import typical_size

# Three deviations of Gaussian noise, in medians of its size.
NOISE_DEPTH = 4.5


class LogMinMax(OneToOneFeatureMixin, StackTransformer):
    """One scale for all points of all records, on which small peaks count beside large ones.

    The logarithm is arcsinh(x / unit), which is log(x) plus a constant for peaks and passes
    straight through zero, so negative values are safe. The unit is the typical size of the
    training values, or the depth of the noise below zero if that is more. So the result is the
    same in any unit of intensity, and noise is not magnified.
    """

    STORED = Stored(unit="unit_", low="low_", span="span_")

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        X = validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS)
        self.unit_ = log_unit(X)
        low, high = np.arcsinh([float(X.min()) / self.unit_, float(X.max()) / self.unit_])
        self.low_, self.span_ = float(low), float(high - low) or 1.0
        return self

    def transform(self, X: Stack) -> Stack:
        check_is_fitted(self)
        X = validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS, reset=False)
        scaled = X / self.unit_
        arcsinh(scaled, out=scaled)
        scaled -= self.low_
        scaled /= self.span_
        return scaled

    def inverse_transform(self, X: Stack) -> Stack:
        check_is_fitted(self)
        values = np.asarray(X) * self.span_
        values += self.low_
        sinh_in_place(values)
        values *= self.unit_
        return values


def log_unit(X: Stack) -> float:
    """The size below which the logarithmic scale is a straight line."""
    some = X.reshape(len(X), -1)[:, :: max(1, X.size // 200_000) | 1]
    negative = some[some < 0]
    depth = NOISE_DEPTH * -float(np.median(negative)) if negative.size else 0.0
    return max(typical_size(some), depth)
