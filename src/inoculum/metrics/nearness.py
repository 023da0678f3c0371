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
