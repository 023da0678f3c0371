"""The scores of the Shindari paper. Rows have no order, so values are paired by rank.

Unless stated, arguments are (ranks, columns), and there is a score for each column.
"""

import numpy as np
from scipy.stats import entropy

from inoculum.core.arrays import Matrix, Vector

# Its Table 2: the least size of a correlation that earns each wording.
WORDINGS = (
    (0.9, "extensively correlated"),
    (0.7, "highly correlated"),
    (0.5, "moderately correlated"),
    (0.3, "low correlation"),
    (0.0, "negligibly correlated"),
)


def wording(correlation: float) -> str:
    return next((words for least, words in WORDINGS if abs(correlation) >= least), "")


def by_rank(values: Matrix, count: int) -> Matrix:
    """`count` values of each column, evenly spaced in rank from least to greatest; no gaps."""
    lasts = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    positions = (np.linspace(0, 1, count)[:, None] * lasts).round().astype(int)
    return np.take_along_axis(np.sort(values, axis=0), positions, axis=0)


def pearson(real: Matrix, made: Matrix) -> Vector:
    """Zero where either column never varies."""
    real, made = real - real.mean(axis=0), made - made.mean(axis=0)
    varied = (np.ptp(real, axis=0) > 0) & (np.ptp(made, axis=0) > 0)
    sizes = np.linalg.norm(real, axis=0) * np.linalg.norm(made, axis=0)
    return (real * made).sum(axis=0) / np.where(varied, sizes, np.inf)


def mean_absolute_error(real: Matrix, made: Matrix) -> Vector:
    return np.abs(real - made).mean(axis=0)


def root_mean_square_error(real: Matrix, made: Matrix) -> Vector:
    return np.sqrt(np.square(real - made).mean(axis=0))


def percent_root_difference(real: Matrix, made: Matrix) -> Vector:
    return 100 * np.linalg.norm(real - made, axis=0) / np.linalg.norm(real, axis=0)


def frechet_distance(real: Matrix, made: Matrix) -> Vector:
    """The discrete distance between the curves of value against rank, which runs from 0 to 1."""
    count = len(real)
    # The table of shortest leashes is filled one antidiagonal at a time, for all columns at once.
    older, latest = np.full((2, count + 1, real.shape[1]), np.inf)
    older[0] = 0
    for diagonal in range(2 * count - 1):
        i = np.arange(max(0, diagonal - count + 1), min(diagonal, count - 1) + 1)
        j = diagonal - i
        leash = np.hypot(real[i] - made[j], ((i - j) / max(count - 1, 1))[:, None])
        current = np.full_like(latest, np.inf)
        current[i + 1] = np.maximum(leash, np.minimum.reduce([older[i], latest[i], latest[i + 1]]))
        older, latest = latest, current
    return latest[count]


def theils_u(real: Vector, made: Vector) -> float:
    """The share of the entropy of the real codes that the made codes explain."""

    def of(*codes: Vector) -> float:
        return float(entropy(np.unique(np.transpose(codes), axis=0, return_counts=True)[1]))

    return (of(real) + of(made) - of(real, made)) / of(real) if of(real) else 1.0
