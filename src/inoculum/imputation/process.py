"""A Gaussian process for each column, over time, design and batch.

A curve is a sum of parts: what all batches share, what batches of one design share, and what is
its own, each either level or changing with time. The data decide how large each part is.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.imputation.design import Design

BLOCK_ROWS = 500  # the cost is cubic in these
CHUNK_ROWS = 1500
MOST_DESIGN_COLUMNS = 5
PASSES = 5
FREEDOM = 3  # of the Student noise that lets a process pass by bad samples


def predict_processes(
    values: Matrix, design: Design, robust: bool = False
) -> tuple[Matrix, Matrix]:
    """Mean and deviation of every cell given the other cells of its column, around zero.

    A long table is cut into blocks of neighbouring rows, each with a process of its own.
    """
    means, deviations = np.zeros_like(values), np.ones_like(values)
    for sampled, others in _blocks(design):
        rows = np.concatenate([sampled, others])
        kernels = _kernels(design, sampled, rows)
        for column, cells in enumerate(values[rows].T):
            seen = np.flatnonzero(np.isfinite(cells))
            if len(seen):
                near = kernels.take(seen, 1)
                sizes, noise = _fit_sizes(near.take(seen, 2), cells[seen], robust)
                covariance = np.tensordot(sizes.astype(np.float32), near, 1)
                means[rows, column], deviations[rows, column] = _predict(covariance, noise, cells)
    return means, deviations


def _blocks(design: Design) -> Iterator[tuple[Vector, Vector]]:
    """Runs of sampled rows, each with some of the unsampled rows that lie among them."""
    sampled = np.flatnonzero(design.sampled)
    count = -(-len(sampled) // BLOCK_ROWS)
    cuts = sampled[np.arange(1, count) * len(sampled) // count]
    # A batch stays whole unless it is a long one.
    starts = np.searchsorted(design.batches, design.batches[cuts])
    short = np.searchsorted(sampled, cuts) - np.searchsorted(sampled, starts) < BLOCK_ROWS / 4
    for rows in np.split(np.arange(len(design.batches)), np.where(short, starts, cuts)):
        others = rows[~design.sampled[rows]]
        for chunk in np.array_split(others, len(others) // CHUNK_ROWS + 1):
            yield rows[design.sampled[rows]], chunk


def _kernels(design: Design, sampled: Vector, rows: Vector) -> Stack:
    """Each part's covariance at unit size, as (parts, sampled, rows); `rows` start with those."""

    def same(codes: Vector) -> Matrix:
        return codes[sampled, None] == codes[rows]

    def close(positions: Vector, length: float) -> Matrix:
        distance = np.sqrt(3) * np.abs(positions[sampled, None] - positions[rows]) / (length or 1)
        # Matern's curve, cut to zero far out, where subnormal numbers would slow the arithmetic.
        return np.where(distance < 20, (1 + distance) * np.exp(-distance), 0)

    designs = [close(setting, 2 * np.nanstd(setting)) for setting in design.settings.T]
    designs = [d for d in [*map(same, design.factors.T), *designs] if d.min() < 1]
    groups = [np.ones((len(sampled), len(rows))), *designs[:MOST_DESIGN_COLUMNS]]
    if len(designs) > 1:
        groups.append(np.prod(designs, axis=0))
    if design.batches.max() > 0:
        groups.append(same(design.batches))
    courses = [groups[0]]
    if design.times is not None:
        courses.append(close(design.times, np.ptp(design.times[sampled])))
        courses.append(close(design.ranks, 1.5))
        courses.append(close(design.ranks, max(4, np.ptp(design.ranks[sampled]) / 4)))
    kernels = np.array([group * course for group in groups for course in courses], np.float32)
    own = np.arange(len(sampled))
    kernels[:, own, own] = 1  # a row whose design is unknown is like itself
    return kernels


def _fit_sizes(kernels: Stack, cells: Vector, robust: bool) -> tuple[Vector, Vector]:
    """The variance of each part and of each cell's noise, by MacKay's fixed point.

    Stopping early keeps the sizes near equal where a few cells cannot tell the parts apart.
    """
    flat = kernels.reshape(len(kernels), -1)
    total = max(np.mean(cells**2), 1e-12)
    noise = total / (len(kernels) + 1)
    sizes, excess = np.full(len(kernels), noise), np.ones(len(cells))
    for _ in range(PASSES * (2 if robust else 1)):
        variances = noise * excess
        inverse = _inverse((sizes.astype(np.float32) @ flat).reshape(len(cells), -1), variances)
        weights = inverse @ cells
        single = weights.astype(np.float32)
        explained = (kernels.reshape(-1, len(cells)) @ single).reshape(len(sizes), -1) @ single
        expected = flat @ inverse.astype(np.float32).ravel()
        sizes *= np.clip(explained / np.maximum(expected, 1e-30), 0.2, 5)
        noise *= np.clip(excess @ weights**2 / (excess @ inverse.diagonal()), 0.2, 5)
        noise = max(noise, 1e-4 * sizes.sum(), 1e-4 * total)
        if robust:
            errors = variances + variances**2 * (weights**2 - inverse.diagonal())
            excess = (FREEDOM + errors / noise) / (FREEDOM + 1)
    return sizes, noise * excess


def _predict(covariance: Matrix, noise: Vector, cells: Vector) -> tuple[Vector, Vector]:
    gaps, seen = np.isnan(cells), np.isfinite(cells)
    inverse = _inverse(covariance[:, seen], noise)
    weights, across = inverse @ cells[seen], covariance[:, gaps].astype(float)
    mean, variance = np.empty((2, len(cells)))
    mean[gaps] = weights @ across
    variance[gaps] = covariance.max() - (across * (inverse @ across)).sum(axis=0)
    mean[seen] = cells[seen] - weights / inverse.diagonal()
    variance[seen] = 1 / inverse.diagonal() - noise
    return mean, np.sqrt(np.maximum(variance, 0) + noise.mean())


def _inverse(covariance: Matrix, noise: Vector) -> Matrix:
    # An array in Fortran order is inverted in place, without further copies.
    matrix = covariance.astype(float, order="F")
    matrix[np.diag_indices_from(matrix)] += noise
    factor = lapack.dpotrf(matrix, lower=True, overwrite_a=True)[0]
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse
