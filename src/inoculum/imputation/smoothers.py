"""Estimates of every cell from the other cells of its column, each with a deviation."""

from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.data.courses import Curves
from inoculum.data.growth import roots
from inoculum.imputation.base import centre_and_scale
from inoculum.imputation.curves import mean_curve
from inoculum.imputation.layout import Layout
from inoculum.imputation.process import predict_processes

Estimate: TypeAlias = tuple[Matrix, Matrix]

PENALTY = 6.0  # an effect of design counts half once this many rows show it
MOST_KNOTS = 8
MOST_TERMS = 300


def plain_process(values: Matrix, layout: Layout, robust: bool = False) -> Estimate:
    centre, scale = centre_and_scale(values)
    mean, deviation = predict_processes((values - centre) / scale, layout, robust)
    return centre + scale * mean, scale * deviation


def robust_process(values: Matrix, layout: Layout) -> Estimate:
    """For series in which some samples went wrong."""
    return plain_process(values, layout, robust=True)


def root_process(values: Matrix, layout: Layout) -> Estimate:
    """For amounts that vary more as they grow."""
    mean, deviation = plain_process(roots(values), layout)
    return mean * np.abs(mean), deviation * (2 * np.abs(mean) + deviation)


def scaled_process(values: Matrix, layout: Layout) -> Estimate:
    """For batches that differ more at some times than at others."""
    if not layout.shares_times:
        return plain_process(values, layout)
    curve = mean_curve(values, layout)
    spread = _spread(values - curve, layout)
    mean, deviation = predict_processes((values - curve) / spread, layout)
    return curve + spread * mean, spread * deviation


def design_curves(values: Matrix, layout: Layout) -> Estimate:
    """The mean curve, the design's effect on it, and the batch's own offset; linear in cost."""
    mean = mean_curve(values, layout) if layout.shares_times else centre_and_scale(values)[0]
    mean = mean + _ridge(values - mean, _terms(layout))
    spread = _spread(values - mean, layout)
    if layout.times is not None:
        misses = (values - mean) / spread
        offsets = np.nan_to_num(Curves(misses, layout.batches, layout.ranks).linear())
        strength = np.nansum(misses * offsets, axis=0) / (
            (np.isfinite(misses) * offsets**2).sum(axis=0) + 1
        )
        mean = mean + spread * offsets * np.clip(strength, 0, 1)
    return mean, _spread(values - mean, layout)


def _spread(misses: Matrix, layout: Layout) -> Matrix:
    """The size of `misses` at each row's time, which is never quite zero."""
    scale = centre_and_scale(misses)[1]
    if not layout.shares_times:
        return np.broadcast_to(scale, misses.shape)
    return np.sqrt(mean_curve(misses**2, layout, pull=0.02)) + 1e-6 * scale


def _terms(layout: Layout) -> Matrix:
    """The design, and its products with a few tents over time."""
    design = layout.design[:, :MOST_TERMS] - layout.design[:, :MOST_TERMS].mean(axis=0)
    knots = min(layout.visits.max() + 1, MOST_KNOTS, MOST_TERMS // max(design.shape[1], 1) - 1)
    if knots < 2:
        return design
    position = layout.ranks / layout.visits.max() * (knots - 1)
    tents = np.maximum(1 - np.abs(position[:, None] - np.arange(knots)), 0)
    return np.hstack([design, *(2 * design * tent[:, None] for tent in tents.T)])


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
