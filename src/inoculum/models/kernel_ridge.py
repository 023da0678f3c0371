"""Kernel ridge regression, with its errors on held-out groups in closed form."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import decomposed

PENALTIES = np.logspace(-4, 1, 11)
# Kernel name: its width squared, in median squared distances; None is the linear kernel.
WIDTHS = {"linear": None, "wide": 2.0, "narrow": 0.5}


def kernel(width: float | None, intercept: float, products: Matrix, distances: Matrix) -> Matrix:
    """Both matrices are in units of the median squared distance between training samples."""
    return intercept + 2 * (products if width is None else np.exp(-distances / width))


def held_out_outputs(gram: Matrix, targets: Matrix, weights: Vector, groups: Vector) -> Stack:
    """(penalties, samples, targets): each group's outputs from a fit on all the other groups."""
    root = np.sqrt(weights)[:, None]
    powers, vectors = decomposed(root * gram * root.T)
    inverse_powers = 1 / (powers + PENALTIES[:, None])
    duals = vectors @ (inverse_powers[:, :, None] * (vectors.T @ (root * targets)))

    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(group_of, kind="stable")
    residuals = np.empty_like(duals)
    for size in np.unique(sizes):
        members = order[sizes[group_of[order]] == size].reshape(-1, size)
        own = vectors[members]
        blocks = (own * inverse_powers[:, None, None]) @ own.transpose(0, 2, 1)
        residuals[:, members] = np.linalg.solve(blocks, duals[:, members])
    return targets - residuals / root


def dual_coefficients(
    gram: Matrix, centres: Vector, targets: Matrix, weights: Vector, penalty: float
) -> Matrix:
    """Weights of the kernel columns in `gram`, which belong to the samples `centres`."""
    if len(centres) == len(gram):
        return np.linalg.solve(gram + np.diag(penalty / weights), targets)
    weighted = gram.T * weights
    normal = weighted @ gram + penalty * gram[centres]
    normal += 1e-12 * np.trace(normal) * np.eye(len(centres))
    return np.linalg.solve(normal, weighted @ targets)
