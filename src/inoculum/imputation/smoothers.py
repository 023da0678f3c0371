"""Estimates of every cell from the other cells of its column, each with a deviation."""

from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.data.courses import Curves
from inoculum.data.growth import roots
from inoculum.data.matrix import centre_and_scale
from inoculum.imputation.design import Design
from inoculum.imputation.process import predict_processes

Estimate: TypeAlias = tuple[Matrix, Matrix]

PENALTY = 6.0  # an effect of design counts half once this many rows show it
MOST_KNOTS = 8
MOST_TERMS = 300


def mean_curve(values: Matrix, design: Design, pull: float = 0.0) -> Matrix:
    """Each column's mean over batches at each row's time, interpolated between visits.

    `pull` adds that many rows at the column's overall mean to each visit.
    """
    measured = np.isfinite(values)
    overall = np.nansum(values, axis=0) / np.maximum(measured.sum(axis=0), 1)
    visits = np.where(design.visits < 0, design.visits.max() + 1, design.visits)
    sums, counts = np.zeros((2, visits.max() + 1, values.shape[1]))
    np.add.at(sums, visits, np.nan_to_num(values))
    np.add.at(counts, visits, measured)
    means = (sums + pull * overall) / np.where(counts > 0, counts + pull, np.nan)
    curve = means[visits]
    if np.isnan(curve).any():
        ranks, at = np.unique_inverse(np.append(np.arange(len(means)), design.ranks))
        knots = np.full((len(ranks), values.shape[1]), np.nan)
        knots[at[: len(means)]] = means
        between = Curves(knots, np.zeros(len(ranks)), ranks).pchip()
        between = np.where(np.isnan(knots), between, knots)[at[len(means) :]]
        curve = np.where(np.isnan(curve), between, curve)
    return np.where(np.isnan(curve), overall, curve)


def plain_process(values: Matrix, design: Design, robust: bool = False) -> Estimate:
    centre, scale = centre_and_scale(values)
    mean, deviation = predict_processes((values - centre) / scale, design, robust)
    return centre + scale * mean, scale * deviation


def robust_process(values: Matrix, design: Design) -> Estimate:
    """For series in which some samples went wrong."""
    return plain_process(values, design, robust=True)


def root_process(values: Matrix, design: Design) -> Estimate:
    """For amounts that vary more as they grow."""
    mean, deviation = plain_process(roots(values), design)
    return mean * np.abs(mean), deviation * (2 * np.abs(mean) + deviation)


def scaled_process(values: Matrix, design: Design) -> Estimate:
    """For batches that differ more at some times than at others."""
    if not design.shares_times:
        return plain_process(values, design)
    curve = mean_curve(values, design)
    spread = _spread(values - curve, design)
    mean, deviation = predict_processes((values - curve) / spread, design)
    return curve + spread * mean, spread * deviation


def design_curves(values: Matrix, design: Design) -> Estimate:
    """The mean curve, the design's effect on it, and the batch's own offset; linear in cost."""
    mean = mean_curve(values, design) if design.shares_times else centre_and_scale(values)[0]
    mean = mean + _ridge(values - mean, _terms(design))
    spread = _spread(values - mean, design)
    if design.times is not None:
        errors = (values - mean) / spread
        offsets = np.nan_to_num(Curves(errors, design.batches, design.ranks).linear())
        strength = np.nansum(errors * offsets, axis=0) / (
            (np.isfinite(errors) * offsets**2).sum(axis=0) + 1
        )
        mean = mean + spread * offsets * np.clip(strength, 0, 1)
    return mean, _spread(values - mean, design)


def _spread(errors: Matrix, design: Design) -> Matrix:
    """The size of `errors` at each row's time, which is never quite zero."""
    scale = centre_and_scale(errors)[1]
    if not design.shares_times:
        return np.broadcast_to(scale, errors.shape)
    return np.sqrt(mean_curve(errors**2, design, pull=0.02)) + 1e-6 * scale


def _terms(design: Design) -> Matrix:
    """The design, and its products with a few tents over time."""
    terms = design.matrix[:, :MOST_TERMS] - design.matrix[:, :MOST_TERMS].mean(axis=0)
    knots = min(design.visits.max() + 1, MOST_KNOTS, MOST_TERMS // max(terms.shape[1], 1) - 1)
    if knots < 2:
        return terms
    position = design.ranks / design.visits.max() * (knots - 1)
    tents = np.maximum(1 - np.abs(position[:, None] - np.arange(knots)), 0)
    return np.hstack([terms, *(2 * terms * tent[:, None] for tent in tents.T)])


def _ridge(values: Matrix, terms: Matrix) -> Matrix:
    """Ridge regression of each column on `terms`, with measured cells left out of their own fit."""
    fitted = np.zeros_like(values)
    gram = terms.T @ terms + PENALTY * np.eye(terms.shape[1])
    for column, cells in enumerate(values.T if terms.size else ()):
        gaps = np.isnan(cells)
        spread = terms @ np.linalg.inv(gram - terms[gaps].T @ terms[gaps])
        estimate = spread @ (np.nan_to_num(cells) @ terms)
        leverage = np.where(gaps, 0, (spread * terms).sum(axis=1))
        fitted[:, column] = (estimate - leverage * np.nan_to_num(cells)) / (1 - leverage)
    return fitted
