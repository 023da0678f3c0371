"""Curves through time, for all columns and batches at once."""

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.data.courses import Curves
from inoculum.imputation.layout import Layout


def mean_curve(values: Matrix, layout: Layout, pull: float = 0.0) -> Matrix:
    """Each column's mean over batches at each row's time, interpolated between visits.

    `pull` adds that many rows at the column's overall mean to each visit.
    """
    measured = np.isfinite(values)
    overall = np.nansum(values, axis=0) / np.maximum(measured.sum(axis=0), 1)
    visits = np.where(layout.visits < 0, layout.visits.max() + 1, layout.visits)
    sums, counts = np.zeros((2, visits.max() + 1, values.shape[1]))
    np.add.at(sums, visits, np.nan_to_num(values))
    np.add.at(counts, visits, measured)
    means = (sums + pull * overall) / np.where(counts > 0, counts + pull, np.nan)
    curve = means[visits]
    if np.isnan(curve).any():
        ranks, at = np.unique_inverse(np.append(np.arange(len(means)), layout.ranks))
        knots = np.full((len(ranks), values.shape[1]), np.nan)
        knots[at[: len(means)]] = means
        between = Curves(knots, np.zeros(len(ranks)), ranks).pchip()
        between = np.where(np.isnan(knots), between, knots)[at[len(means) :]]
        curve = np.where(np.isnan(curve), between, curve)
    return np.where(np.isnan(curve), overall, curve)
