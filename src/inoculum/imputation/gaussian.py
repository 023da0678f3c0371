"""Gaps as conditional means of a shrunk Gaussian, for tall and wide tables alike."""

from typing import Any, Self

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import decomposed
from inoculum.core.stored import Stored
from inoculum.data.matrix import centre_and_scale
from inoculum.imputation.base import Imputer

MOST_FACTORS = 60
MOST_ROWS = 5000  # more would hardly change the correlations
PASSES = 6


class GaussianImputer(Imputer):
    """Fill each gap with its expected value given the measured cells of its row.

    The correlations are a few factors plus noise in each column, so no matrix of columns by
    columns is formed for a wide table. They are shrunk more when rows are few or columns
    predict each other poorly. A column with no measured cell is filled with zero.
    """

    STORED = Stored(
        n_features_in="n_features_in_",
        centre="centre_",
        scale="scale_",
        loadings="loadings_",
        noise="noise_",
    )

    def fit(self, X: Any, y: Any = None) -> Self:
        values = self._read(X, fitting=True)
        self.centre_, self.scale_ = centre_and_scale(values)
        self.loadings_, self.noise_ = fit_factors((values - self.centre_) / self.scale_)
        return self

    def transform(self, X: Any) -> Matrix:
        values = self._read(X, fitting=False)
        scores = condition((values - self.centre_) / self.scale_, self.loadings_, self.noise_)
        return np.where(np.isnan(values), self.centre_ + self.scale_ * scores, values)

    def draws(self, X: Any, count: int) -> Stack:
        """(count, rows, columns): the rows, with gaps drawn given their measured cells.

        The draws use the same random numbers for every row, and so do not depend on the others.
        """
        values, factors = self._read(X, fitting=False), len(self.loadings_)
        normal = np.random.default_rng(0).standard_normal((count, factors + values.shape[1]))
        # So few draws have the right variance only if they are made to.
        left, _, right = np.linalg.svd(normal - normal.mean(axis=0), full_matrices=False)
        normal = left[:, : count - 1] @ right[: count - 1]
        normal /= normal.std(axis=0)
        free = normal[:, :factors] @ self.loadings_ + normal[:, factors:] * np.sqrt(self.noise_)
        shifts = (self.scale_ * free)[:, None]
        shifted = (values - shifts).reshape(-1, values.shape[1])
        return self.transform(shifted).reshape(count, *values.shape) + shifts


def fit_factors(scores: Matrix) -> tuple[Matrix, Vector]:
    """Loadings (factors, columns) and noise variances for standard `scores` with gaps."""
    scores = scores[np.isfinite(scores).any(axis=1)]
    scores = scores[:: max(1, -(-len(scores) // MOST_ROWS))]
    rows, columns = scores.shape
    # With as many factors as rows, each row would explain its own gaps.
    rank = min(columns, rows // 3, MOST_FACTORS)
    loadings, noise = np.zeros((1, columns)), np.ones(columns)
    filled, unexplained = np.nan_to_num(scores), 0.3
    for _ in range(PASSES if rank else 0):
        penalty = rank * unexplained / (1 - unexplained)  # the best one for ridge regression
        shrinkage = penalty / (rows + penalty)
        loadings = _leading_factors(filled, rank) * np.sqrt((1 - shrinkage) / rows)
        # Filled cells vary too little; the noise restores each column's unit variance.
        noise = np.maximum(1 - (loadings**2).sum(axis=0), shrinkage)
        precision = (1 - (_whitened(loadings, noise) ** 2).sum(axis=0)) / noise
        unexplained = np.clip(np.median(1 / precision), 0.01, 0.9)
        filled = condition(scores, loadings, noise, tolerance=1e-2)
    return loadings, noise


def condition(scores: Matrix, loadings: Matrix, noise: Vector, tolerance: float = 1e-9) -> Matrix:
    """`scores` with each gap at its conditional mean.

    Conjugate gradients solve all rows at once, though each has its own pattern of gaps.
    """
    filled = np.nan_to_num(scores)
    factors, deviations = _whitened(loadings, noise), np.sqrt(noise)
    rows = np.flatnonzero(np.isnan(scores).any(axis=1))
    gaps, current = np.isnan(scores[rows]), filled[rows] / deviations
    residual = gaps * (current @ factors.T @ factors)
    direction, size = residual, (residual**2).sum(axis=1, keepdims=True)
    for _ in range(3 * len(factors) + 3):
        if size.max(initial=0) < tolerance**2:
            break
        pushed = direction - gaps * (direction @ factors.T @ factors)
        step = size / np.maximum((direction * pushed).sum(axis=1, keepdims=True), 1e-300)
        current, residual = current + step * direction, residual - step * pushed
        size, previous = (residual**2).sum(axis=1, keepdims=True), size
        direction = residual + direction * size / np.maximum(previous, 1e-300)
    filled[rows] = np.where(gaps, current * deviations, filled[rows])
    return filled


def _leading_factors(filled: Matrix, rank: int) -> Matrix:
    """The first right singular vectors times their values, from the smaller Gram matrix."""
    wide = filled.shape[1] > len(filled)
    gram = filled @ filled.T if wide else filled.T @ filled
    sizes, vectors = decomposed(gram, rank)
    return vectors.T @ filled if wide else (vectors * np.sqrt(sizes)).T


def _whitened(loadings: Matrix, noise: Vector) -> Matrix:
    """W such that the precision, in units of the noise, is I - W'W."""
    scaled = loadings / np.sqrt(noise)
    return np.linalg.solve(np.linalg.cholesky(np.eye(len(scaled)) + scaled @ scaled.T), scaled)
