"""What lets one algorithm serve classes and numbers: both become a matrix of targets."""

from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.estimators import FLOATS, StackEstimator, check_parameters
from inoculum.core.stored import Stored

BATCH = 1000  # samples predicted at once, which bounds the memory
NEAR_RANGE = 0.25  # of the training range, past either of its ends


class TargetModel(StackEstimator):
    """An algorithm gives `_fit` and `_outputs`; `Classifier` or `Regressor` gives the rest."""

    def fit(
        self, X: Stack, y: Vector, groups: Vector | None = None, synthetic: Vector | None = None
    ) -> Self:
        """Any tuning holds out whole `groups`, and never sees the samples marked `synthetic`."""
        self._fit(*self._checked(X, y, groups, synthetic))
        return self

    def _checked(
        self, X: Stack, y: Vector, groups: Vector | None, synthetic: Vector | None
    ) -> tuple[Stack, Matrix, Vector, Vector]:
        """The arguments of `_fit`."""
        check_parameters(self)
        X, y = validate_data(self, X, y, allow_nd=True, dtype=FLOATS)
        real = np.arange(len(X)) if synthetic is None else np.flatnonzero(~np.asarray(synthetic))
        units = real if groups is None else np.asarray(groups)[real]
        if len(np.unique(units)) < 2:
            units = real
        return X, self._targets(y), real, units

    def outputs(self, X: Stack) -> Matrix:
        """A column for each class, or one for a number."""
        check_is_fitted(self)
        X = validate_data(self, X, allow_nd=True, dtype=FLOATS, reset=False)
        return np.vstack([self._outputs(X[rows]) for rows in gen_batches(len(X), BATCH)])

    def _targets(self, y: Vector) -> Matrix:
        raise NotImplementedError

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        """`real` holds the positions of the real samples, and `groups` their groups."""
        raise NotImplementedError

    def _outputs(self, X: Stack) -> Matrix:
        raise NotImplementedError

    def _misses(self, outputs: Stack, targets: Matrix) -> Stack:
        errors = outputs - targets
        # For a class, overshooting on the right side is no error.
        return np.minimum(errors * (2 * targets - 1), 0) if is_classifier(self) else errors


class Classifier(ClassifierMixin, TargetModel):
    STORED = Stored(classes="classes_")

    def _targets(self, y: Vector) -> Matrix:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return np.eye(len(self.classes_))[codes]

    def decision_function(self, X: Stack) -> Matrix:
        scores = self.outputs(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Stack) -> Vector:
        best = self.outputs(X).argmax(axis=1)
        return self.classes_[best]


class Regressor(RegressorMixin, TargetModel):
    """Predictions stop a quarter of the training range beyond it, where nothing supports them.

    They stop at zero if no training target is negative.
    """

    STORED = Stored(limits="limits_")

    def _targets(self, y: Vector) -> Matrix:
        y = y.astype(float)
        self.limits_ = np.array([y.min(), y.max()]) + np.array([-1, 1]) * NEAR_RANGE * np.ptp(y)
        self.limits_ = self.limits_.clip(min=0) if y.min() >= 0 else self.limits_
        return y[:, None]

    def outputs(self, X: Stack) -> Matrix:
        return np.clip(self.unbounded_outputs(X), *self.limits_)

    def unbounded_outputs(self, X: Stack) -> Matrix:
        return super().outputs(X)

    def predict(self, X: Stack) -> Vector:
        return self.outputs(X)[:, 0]
