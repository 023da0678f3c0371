"""Scores of columns and of their joint distribution: the Shindari paper's, spread and correlations.

Rows have no order, so the paper's scores pair values by rank: they take (ranks, columns), and give
a score for each column.
"""

import numpy as np
import pandas as pd
from scipy.stats import entropy, rankdata

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import Discrepancy
from inoculum.fidelity.tables.sides import Scale, Side

CURVE_POINTS = 50
MOST_CORRELATED = 100  # columns
# Its Table 2: the least size of a correlation that earns each wording.
WORDINGS = (
    (0.9, "extensively correlated"),
    (0.7, "highly correlated"),
    (0.5, "moderately correlated"),
    (0.3, "low correlation"),
    (0.0, "negligibly correlated"),
)


def column_scores(real: Side, made: Side, scale: Scale) -> pd.DataFrame:
    """A row for each column that both sides measured. Errors are in real deviations."""
    usable = np.isfinite(real.values).sum(axis=0) * np.isfinite(made.values).sum(axis=0) > 0
    sides = real.values[:, usable], made.values[:, usable]
    first, second = (by_rank(values, max(2, min(len(real), len(made)))) for values in sides)
    numeric = usable[: len(scale.numbers)]
    count, zero = numeric.sum(), (scale.centre / scale.deviation)[numeric]
    a, b = first[:, :count], second[:, :count]
    curves = (by_rank(values, min(CURVE_POINTS, len(a))) for values in (a, b))
    # A column that is flat in this part of the real data has nothing to correlate with.
    varies = np.ptp(a, axis=0) > 0
    correlations = np.where(varies, pearson(a, b), np.nan)
    with np.errstate(all="ignore"):
        percent = np.where(varies, percent_root_difference(a + zero, b + zero), np.nan)
        spread = b.std(axis=0) / a.std(axis=0)
    numbers = {
        "pearson": correlations,
        "mae": mean_absolute_error(a, b),
        "rmse": root_mean_square_error(a, b),
        "prd": percent,
        "frechet": frechet_distance(*curves),
        "mirror_association": correlations,
        "spread": np.where(varies, spread, np.nan),
    }
    names = np.array(scale.names, object)[usable]
    categories = list(map(theils_u, first.T[count:], second.T[count:]))
    table = pd.DataFrame(numbers, names[:count]).reindex(names)
    table.loc[names[count:], "mirror_association"] = np.array(categories, float)
    return table


def distribution_scores(real: Side, made: Side, scale: Scale) -> dict[str, float]:
    columns = column_scores(real, made, scale)
    first, second = scale.features(real), scale.features(made)
    return columns.mean().to_dict() | {
        "spread": columns["spread"].dropna().median() if columns["spread"].count() else np.nan,
        "mmd": Discrepancy(first)(second),
        "correlations": _correlation_error(correlations(first), correlations(second)),
    }


def _correlation_error(real: Matrix, made: Matrix) -> float:
    """Strong correlations weigh most, or the noise in the many weak ones would hide their loss."""
    real, made = (matrix[np.triu_indices_from(matrix, 1)] for matrix in (real, made))
    weights = (np.abs(real) + np.abs(made)) ** 4
    weights[real + made < -2 + 1e-9] = 0  # the two levels of a category, which cannot but agree
    return np.sqrt(np.average((real - made) ** 2, weights=weights)) if weights.any() else np.nan


def correlations(features: Matrix) -> Matrix:
    """Spearman's, between the first columns; zero for one that never varies."""
    ranks = rankdata(features[:, :MOST_CORRELATED], axis=0)
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    return ranks.T @ ranks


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
