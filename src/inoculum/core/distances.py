"""How near rows come to the rows of another table."""

import numpy as np

from inoculum.core.arrays import Matrix, Vector

_CELLS_AT_ONCE = 2**22


def nearest_distances(
    rows: Matrix, reference: Matrix, groups: tuple[Vector, Vector] | None = None
) -> Vector:
    """Each row's distance to the nearest reference row.

    Given the `groups` of both tables, only other groups count, and none gives infinity.
    """
    distances = np.empty(len(rows))
    half_norms = (reference**2).sum(axis=1) / 2
    step = max(1, _CELLS_AT_ONCE // len(reference))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        remoteness = half_norms - rows[part] @ reference.T
        if groups is not None:
            remoteness[groups[0][part, None] == groups[1]] = np.inf
        # Measured again directly, so that a copy is at exactly zero.
        exact = np.linalg.norm(rows[part] - reference[remoteness.argmin(axis=1)], axis=1)
        distances[part] = np.where(np.isinf(remoteness.min(axis=1)), np.inf, exact)
    return distances


def nearest_rows(rows: Matrix, reference: Matrix) -> Vector:
    """The position of the reference row nearest to each row."""
    return ((reference**2).sum(axis=1) / 2 - rows @ reference.T).argmin(axis=1)


BANDWIDTHS = (0.25, 0.5, 1.0)  # times the median distance between real rows


class Discrepancy:
    """The biased estimate against `real`, with the mean of three Gaussian kernels."""

    def __init__(self, real: Matrix) -> None:
        self.real = real
        squares = squared_distances(real, real)
        apart = squares[squares > 1e-9]
        self.usual = np.median(apart) if len(apart) else 1.0
        self.within = self._likeness(real, real)

    def __call__(self, made: Matrix) -> float:
        square = self.within + self._likeness(made, made) - 2 * self._likeness(made, self.real)
        return float(np.sqrt(max(square, 0)))

    def _likeness(self, first: Matrix, second: Matrix) -> float:
        squares = squared_distances(first, second) / (2 * self.usual)
        return float(np.mean([np.exp(-squares / width**2).mean() for width in BANDWIDTHS]))


def squared_distances(first: Matrix, second: Matrix, products: Matrix | None = None) -> Matrix:
    """Between every pair of rows; from their inner `products`, if those are at hand."""
    norms = np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second)
    return np.maximum(norms - 2 * (first @ second.T if products is None else products), 0)
