"""Partial least squares, with the number of components tuned on held-out groups."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.estimators import Count
from inoculum.core.folds import grouped_splits
from inoculum.core.linear import binary_unit, compact, decomposed, principal_components
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel

EXACT_UP_TO = 2000


class _PLS(TargetModel):
    STORED = Stored(
        max_components="max_components",
        components="components_",
        mean="mean_",
        coefficients="coefficients_",
        intercept="intercept_",
    )

    def __init__(self, max_components: Count = 20) -> None:
        self.max_components = max_components

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        flat = X.reshape(len(X), -1)
        self.mean_ = flat.mean(axis=0)
        # The exact path is cubic, so large problems are solved on their principal components.
        leading = principal_components(flat, 1.0) if min(flat.shape) > EXACT_UP_TO else None
        centred = leading.scores if leading else flat - self.mean_
        unit = binary_unit(centred)  # or squares could leave the range of single precision
        centred /= unit
        rows = compact(centred)
        self.components_ = self._best_count(rows[real], targets[real], groups)
        self.intercept_ = targets.mean(axis=0)
        *_, (dual, _) = pls_path(rows, targets - self.intercept_, self.components_)
        coefficients = centred.T @ dual.astype(centred.dtype) / unit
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
            path = pls_path(known, targets[train] - level, self.max_components)
            paths = known.T @ np.array([dual for dual, _ in path])
            learnable = np.ones(len(test)) if labels is None else targets[test] @ (level > 0)
            missed = self._misses((X[test] - centre) @ paths + level, targets[test])
            errors += np.square(missed).sum(axis=-1) @ learnable
        # Fewer components than the classes less one cannot tell them all apart.
        fewest = np.clip(targets.shape[1] - 1, 1, self.max_components)
        return int(errors[fewest - 1 :].argmin() + fewest)


def pls_path(X: Matrix, targets: Matrix, count: int) -> Iterator[tuple[Matrix, float]]:
    """For 1 to `count` components, the D for which X.T @ D are the coefficients of PLS2, and the
    last component's covariance with the targets.

    Both inputs are centred. Each score is kept with the mixture of rows that gives it.
    """
    scores, mixtures = np.zeros((2, count, len(X)))
    dual, residual, first = np.zeros(targets.shape), targets, 0.0
    for k in range(count):
        cross = X.T @ residual
        strongest = decomposed(cross.T @ cross)[1][:, 0]
        direction, mixture = cross @ strongest, residual @ strongest
        score = X @ direction
        # Deflation: each score is made orthogonal to those before it.
        overlap = scores[:k] @ score
        score, mixture = score - overlap @ scores[:k], mixture - overlap @ mixtures[:k]
        size = float(np.linalg.norm(score))
        first = first or size
        if size > 1e-9 * first:
            scores[k], mixtures[k] = score / size, mixture / size
        loading = scores[k] @ residual
        residual = residual - np.outer(scores[k], loading)
        dual = dual + np.outer(mixtures[k], loading)
        yield dual, float(np.linalg.norm(direction))


class PLSClassifier(Classifier, _PLS):
    """PLS-DA: partial least squares on indicators of the classes (Barker and Rayens 2003).

    Args:
        max_components: Most components to try on held-out groups.
    """


class PLSRegressor(Regressor, _PLS):
    """Partial least squares regression (Wold, Sjostrom and Eriksson 2001).

    Args:
        max_components: Most components to try on held-out groups.
    """
