"""Partial least squares, with the number of components tuned on held-out groups."""

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import grouped_splits
from inoculum.core.linear import principal_components
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel

EXACT_UP_TO = 2000


class _PLS(TargetModel):
    """
    Args:
        max_components: Most components to try.
    """

    STORED = Stored(
        max_components="max_components",
        components="components_",
        mean="mean_",
        coefficients="coefficients_",
        intercept="intercept_",
    )

    def __init__(self, max_components: int = 20) -> None:
        self.max_components = max_components

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        flat = X.reshape(len(X), -1)
        self.mean_ = flat.mean(axis=0)
        # The exact path is cubic, so large problems are solved on their principal components.
        leading = principal_components(flat, 1.0) if min(flat.shape) > EXACT_UP_TO else None
        centred = leading.scores if leading else flat - self.mean_
        compact = _compact(centred)
        self.components_ = self._best_count(compact[real], targets[real], groups)
        self.intercept_ = targets.mean(axis=0)
        dual = _dual_paths(compact, targets - self.intercept_, self.components_)[-1]
        coefficients = centred.T @ dual.astype(centred.dtype)
        self.coefficients_ = leading.axes.T @ coefficients if leading else coefficients

    def _outputs(self, X: Stack) -> Matrix:
        return (X.reshape(len(X), -1) - self.mean_) @ self.coefficients_ + self.intercept_

    def _best_count(self, X: Matrix, targets: Matrix, groups: Vector) -> int:
        if len(X) < 2:
            return 1
        labels = targets.argmax(axis=1) if is_classifier(self) else None
        errors = np.zeros(self.max_components)
        for train, test in grouped_splits(groups, labels, 5, seed=0):
            centre, level = X[train].mean(axis=0), targets[train].mean(axis=0)
            known = X[train] - centre
            paths = known.T @ _dual_paths(known, targets[train] - level, self.max_components)
            learnable = np.ones(len(test)) if labels is None else targets[test] @ (level > 0)
            errors += self._loss((X[test] - centre) @ paths + level, targets[test], learnable)
        # Fewer components than the classes less one cannot tell them all apart.
        fewest = np.clip(targets.shape[1] - 1, 1, self.max_components)
        return int(errors[fewest - 1 :].argmin() + fewest)


def _compact(centred: Matrix) -> Matrix:
    """Rows with the same inner products, and no more columns than rows."""
    if centred.shape[1] <= len(centred):
        return centred.astype(float)
    powers, vectors = np.linalg.eigh((centred @ centred.T).astype(float))
    return vectors * np.sqrt(np.maximum(powers, 0))


def _dual_paths(X: Matrix, targets: Matrix, count: int) -> Stack:
    """For 1 to `count` components, the D for which X.T @ D are the coefficients of PLS2.

    Both inputs are centred. Each score is kept with the mixture of rows that gives it.
    """
    scores, mixtures = np.zeros((2, len(X), count))
    paths, residual = np.zeros((count, *targets.shape)), targets
    first = 0.0
    for k in range(count):
        cross = X.T @ residual
        mixture = residual @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
        score = X @ (X.T @ mixture)
        overlap = scores.T @ score
        score, mixture = score - scores @ overlap, mixture - mixtures @ overlap
        size = float(np.linalg.norm(score))
        first = first or size
        if size > 1e-9 * first:
            scores[:, k], mixtures[:, k] = score / size, mixture / size
        loading = scores[:, k] @ residual
        residual = residual - np.outer(scores[:, k], loading)
        paths[k] = paths[k - 1] + np.outer(mixtures[:, k], loading)
    return paths


class PLSClassifier(Classifier, _PLS):
    """PLS-DA: partial least squares on indicators of the classes."""


class PLSRegressor(Regressor, _PLS):
    """Partial least squares regression."""
