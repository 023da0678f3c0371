"""Peaks that the detector cut off."""

import numpy as np

from inoculum.core.arrays import Matrix, Vector

FEWEST_POINTS = 4
# The rounded top of a smooth peak holds at most 2.4 times the points of the level below it.
PILE_UP = 3


def saturated_share(values: Vector | Matrix, downward: bool = False) -> float:
    """The share of the points that are piled up at the extreme value; 0 if they are not."""
    rows = values.reshape(len(values), -1)
    tops = rows.min(axis=1) if downward else rows.max(axis=1)
    ceiling = tops.min() if downward else tops.max()
    stuck = np.count_nonzero(rows[tops == ceiling] == ceiling)
    if stuck < FEWEST_POINTS or stuck == values.size:
        return 0.0
    rest = rows[rows != ceiling]
    below = rest.min() if downward else rest.max()
    return stuck / values.size if stuck > PILE_UP * np.count_nonzero(rest == below) else 0.0
