"""Principal components of few records with many points."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.utils.extmath import randomized_svd

from inoculum.core.arrays import Matrix, Stack, Vector

EXACT_UP_TO, APPROXIMATE_COUNT = 1000, 100
EXACT_AXES_UP_TO = 1200
BLOCK = 2048
NEWTON_STEPS = 12


class Components(NamedTuple):
    axes: Matrix  # of unit length, as rows
    shares: Vector  # of the variance
    scores: Matrix


def principal_components(X: Matrix, variance: float, most: int | None = None) -> Components:
    """The fewest components, about the mean of `X`, that explain `variance`; up to `most`.

    The smaller of the two Gram matrices is decomposed. When both are large, only the first
    100 axes are sought, by a randomised method.
    """
    unit = binary_unit(X)
    if not 2**-20 <= unit <= 2**20:  # squares would leave the range of single precision
        axes, shares, scores = principal_components(X / unit, variance, most)
        return Components(axes, shares, scores * unit)
    if len(X) <= EXACT_UP_TO and len(X) < X.shape[1]:
        gram = sum((block @ block.T for block in _centred_blocks(X)), np.zeros((len(X), len(X))))
        vectors, sizes, shares = _leading(gram, variance, most, X.dtype)
        axes = np.empty((len(sizes), X.shape[1]), X.dtype)
        for at, block in enumerate(_centred_blocks(X)):
            axes[:, at * BLOCK : (at + 1) * BLOCK] = (vectors / sizes).T @ block
        return Components(axes, shares, vectors * sizes)

    centred = X - X.mean(axis=0)
    if X.shape[1] <= EXACT_UP_TO:
        vectors, _, shares = _leading(centred.T @ centred, variance, most, X.dtype)
        return Components(vectors.T, shares, centred @ vectors)

    left, sizes, axes = randomized_svd(centred, APPROXIMATE_COUNT, n_iter=2, random_state=0)
    shares = sizes**2 / np.einsum("ij,ij->", centred, centred)
    count = _needed(shares[:most], variance)
    return Components(axes[:count], shares[:count], (left * sizes)[:, :count])


def leading_axes(centred: Matrix, count: int) -> Matrix:
    """The first `count` principal axes as orthonormal rows, even where nothing varies."""
    if min(centred.shape) > EXACT_AXES_UP_TO:
        return randomized_svd(centred, count, n_iter=3, random_state=0)[2]
    if len(centred) >= centred.shape[1]:
        return np.ascontiguousarray(decomposed(centred.T @ centred, count)[1].T)
    # QR rather than division by the singular values, of which the last may be zero.
    spanning = np.ascontiguousarray(decomposed(centred @ centred.T, count)[1].T) @ centred
    return np.ascontiguousarray(np.linalg.qr(spanning.T)[0].T)


def discounted(rows: Matrix, axes: Matrix, weights: Vector) -> Matrix:
    """The rows, shrunk so that a square along each of the orthonormal `axes` has its weight."""
    return rows - (rows @ axes.T * (1 - np.sqrt(weights))) @ axes


def compact(rows: Matrix) -> Matrix:
    """Rows with the same inner products, and no more columns than rows."""
    if rows.shape[1] <= len(rows):
        return rows.astype(float)
    powers, vectors = decomposed((rows @ rows.T).astype(float))
    return vectors * np.sqrt(powers)


def decomposed(gram: Matrix, count: int | None = None) -> tuple[Vector, Matrix]:
    """The `count` largest eigenvalues of a Gram matrix, or all, and their vectors as columns."""
    if count is None:
        powers, vectors = np.linalg.eigh(gram)
    else:
        powers, vectors = eigh(gram, subset_by_index=(len(gram) - count, len(gram) - 1))
    return np.maximum(powers[::-1], 0), np.ascontiguousarray(vectors[:, ::-1])


def binary_unit(values: Matrix, axis: int | None = None) -> Vector:
    """A power of two near the largest size. Dividing by it changes no digit."""
    largest = np.maximum(values.max(axis=axis), -values.min(axis=axis))
    return np.ldexp(np.ones_like(largest), np.frexp(largest)[1])


def _centred_blocks(X: Matrix) -> Iterator[Matrix]:
    """A centred copy of all the columns at once would take longer than the products do."""
    for start in range(0, X.shape[1], BLOCK):
        block = X[:, start : start + BLOCK]
        yield block - block.mean(axis=0)


def _leading(
    gram: Matrix, variance: float, most: int | None, dtype: np.dtype
) -> tuple[Matrix, Vector, Vector]:
    """Eigenvectors as columns, singular values and shares of the variance."""
    powers, vectors = decomposed(gram.astype(float))
    powers = np.maximum(powers, 1e-30)
    shares = powers / powers.sum()
    count = _needed(shares[:most], variance)
    return vectors[:, :count].astype(dtype), np.sqrt(powers[:count]).astype(dtype), shares[:count]


def _needed(shares: Vector, variance: float) -> int:
    """Components that are only rounding error are never counted."""
    enough = int(np.searchsorted(np.cumsum(shares), variance, side="right")) + 1
    return max(1, min(enough, int(np.count_nonzero(shares > 1e-7))))


def blending_weights(errors: Matrix, prior: Vector, pull: float, firmness: float) -> Vector:
    """Weights that are not negative and sum to 1, for `errors` of shape (cases, learners).

    A larger `pull` keeps them nearer to `prior`. Their sum enters the least squares as one more
    equation, whose `firmness` must far outweigh the errors.
    """
    system = np.vstack([errors, pull * np.eye(len(prior)), np.full(len(prior), firmness)])
    aim = np.concatenate([np.zeros(len(errors)), pull * prior, [firmness]])
    weights = nnls(system, aim, maxiter=100 * len(prior))[0]
    return weights / weights.sum()


class Lines(NamedTuple):
    intercepts: Matrix
    slopes: Matrix
    losses: Matrix


def logistic_lines(values: Stack, targets: Stack, weights: Stack, penalty: float = 0.1) -> Lines:
    """A logistic regression on each series along the last axis, all at once by Newton's method.

    The `penalty` is on the slope for standardised values.
    """
    mean, spread = values.mean(axis=-1), values.std(axis=-1) + 1e-12
    scores = (values - mean[..., None]) / spread[..., None]
    design, ridge = np.stack([np.ones_like(scores), scores], axis=-2), np.diag([1e-3, penalty])
    lines = np.zeros((*mean.shape, 2))
    for _ in range(NEWTON_STEPS):
        chances = expit(np.vecmat(lines, design))
        curvature = (design * (weights * chances * (1 - chances))[..., None, :]) @ design.mT + ridge
        gradient = np.matvec(design, weights * (targets - chances)) - lines @ ridge
        lines += np.linalg.solve(curvature, gradient[..., None])[..., 0]
    log_odds, slopes = np.vecmat(lines, design), lines[..., 1] / spread
    losses = np.sum(weights * (np.logaddexp(0, log_odds) - targets * log_odds), axis=-1)
    return Lines(lines[..., 0] - slopes * mean, slopes, losses + penalty * lines[..., 1] ** 2 / 2)
