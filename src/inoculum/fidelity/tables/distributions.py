"""Scores of columns and of their joint distribution: the paper's, spread and correlations."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from inoculum.core.arrays import Matrix
from inoculum.core.distances import Discrepancy
from inoculum.fidelity.tables import ranked
from inoculum.fidelity.tables.sides import Scale, Side

CURVE_POINTS = 50
MOST_CORRELATED = 100  # columns


def column_scores(real: Side, made: Side, scale: Scale) -> pd.DataFrame:
    """A row for each column that both sides measured. Errors are in real deviations."""
    usable = np.isfinite(real.values).sum(axis=0) * np.isfinite(made.values).sum(axis=0) > 0
    sides = real.values[:, usable], made.values[:, usable]
    first, second = (ranked.by_rank(values, max(2, min(len(real), len(made)))) for values in sides)
    numeric = usable[: len(scale.numbers)]
    count, zero = numeric.sum(), (scale.centre / scale.deviation)[numeric]
    a, b = first[:, :count], second[:, :count]
    curves = (ranked.by_rank(values, min(CURVE_POINTS, len(a))) for values in (a, b))
    # A column that is flat in this part of the real data has nothing to correlate with.
    varies = np.ptp(a, axis=0) > 0
    correlations = np.where(varies, ranked.pearson(a, b), np.nan)
    with np.errstate(all="ignore"):
        percent = np.where(varies, ranked.percent_root_difference(a + zero, b + zero), np.nan)
        spread = b.std(axis=0) / a.std(axis=0)
    numbers = {
        "pearson": correlations,
        "mae": ranked.mean_absolute_error(a, b),
        "rmse": ranked.root_mean_square_error(a, b),
        "prd": percent,
        "frechet": ranked.frechet_distance(*curves),
        "mirror_association": correlations,
        "spread": np.where(varies, spread, np.nan),
    }
    names = np.array(scale.names, object)[usable]
    categories = list(map(ranked.theils_u, first.T[count:], second.T[count:]))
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
