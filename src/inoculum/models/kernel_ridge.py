"""Kernel ridge regression, with its errors on held-out groups in closed form."""

import numpy as np
from scipy.linalg.lapack import dgtsv, dormqr, dpstrf, dsytrd, dtrtri

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import decomposed

PENALTIES = np.logspace(-5, 1, 10)
# Kernel name: its width squared, in median squared distances; None is the linear kernel.
WIDTHS = {"linear": None, "wide": 2.0, "narrow": 0.5}
# A constant added to a kernel gives it an intercept that is hardly penalised.
INTERCEPT = 10.0


def kernel(width: float | None, products: Matrix, distances: Matrix) -> Matrix:
    """Both matrices are in units of the median squared distance between training samples."""
    return INTERCEPT + 2 * (products if width is None else np.exp(-distances / width))


def path(gram: Matrix, targets: Matrix, weights: Vector, new: Matrix) -> Stack:
    """(penalties, new samples, targets): the outputs where the kernel has the values `new`.

    A rotation to three diagonals serves every penalty, in a third of the time of eigenvectors.
    """
    root, room = np.sqrt(weights)[:, None], 64 * max(len(gram), len(PENALTIES) * targets.shape[1])
    reflectors, diagonal, beside, scales, _ = dsytrd(root * gram * root.T, lower=1, lwork=room)

    def rotated(columns: Matrix, way: str) -> Matrix:
        return np.r_[
            columns[:1], dormqr("L", way, reflectors[1:, :-1], scales, columns[1:], room)[0]
        ]

    aims = rotated(root * targets, "T")
    duals = np.hstack([dgtsv(beside, diagonal + each, beside, aims)[3] for each in PENALTIES])
    return np.array(np.hsplit(new @ (root * rotated(duals, "N")), len(PENALTIES)))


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


def whitening(gram: Matrix) -> Matrix:
    """Turns a kernel's values at some points into features whose inner products approximate it.

    This is Nystrom's method, and `gram` holds the values among those points. A Cholesky factor
    with pivots passes over the points that add nothing.
    """
    factor, order, rank, _ = dpstrf(gram, tol=1e-7 * gram.diagonal().max())
    whitening = np.zeros((len(gram), rank))
    if rank:
        whitening[order[:rank] - 1] = dtrtri(np.triu(factor[:rank, :rank]))[0]
    return whitening


def ridge(features: Matrix, targets: Matrix, penalties: Vector) -> tuple[Vector, Matrix]:
    """The intercept and coefficients of kernel ridge on `features`, with a penalty a sample."""
    design = np.c_[np.full(len(features), INTERCEPT**0.5), 2**0.5 * features]
    if len(design) <= design.shape[1]:
        solution = design.T @ np.linalg.solve(design @ design.T + np.diag(penalties), targets)
    else:
        weighted = design.T / penalties
        solution = np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ targets)
    return INTERCEPT**0.5 * solution[0], 2**0.5 * solution[1:]
