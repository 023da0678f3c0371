"""The areas of the peaks between two anchors, in each run."""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.quantification.peak_table import DETECTED
from inoculum.quantification.traces.grid import SIGMA
from inoculum.quantification.traces.shapes import Cluster, fit_runs, weights_of

POOR_FIT = 0.1  # the share of a peak's area that its shape may miss
FLANK = 0.03  # of its height; below this a peak takes less and less of what the fit leaves
RIVAL = 0.1  # how much of a neighbour's signal under a peak may be mistaken


class Signals(NamedTuple):
    """Aligned runs, as (runs, points). `steps` is the time that a point stands for in its run."""

    net: Matrix
    baseline: Matrix
    noise: Matrix
    steps: Matrix
    covered: Matrix
    saturated: Matrix

    def at(self, places: Vector) -> Self:
        return type(self)(*(field[:, places] for field in self))

    def cluster(self, places: Vector, signs: Vector) -> Cluster:
        own = self.at(places)
        weights = weights_of(own.net, own.noise, own.covered & ~own.saturated)
        return Cluster(places, own.net, weights, signs)


class Integrals(NamedTuple):
    """As (runs, peaks); `fitted` has each peak's shape, as (runs, peaks, points)."""

    areas: Matrix
    errors: Matrix
    saturated: Matrix
    poor: Matrix
    fitted: Stack


def integrate(
    runs: Signals, places: Vector, shapes: Matrix, signs: Vector, strays: Vector
) -> Integrals:
    """What the fit leaves is shared out among the peaks, so a wrong shape loses little area."""
    heights, curves = fit_runs(runs.cluster(places, signs), shapes, strays)
    net, baseline, noise, steps, covered, saturated = (x[:, None] for x in runs.at(places))

    def integral(values: Stack) -> Matrix:
        return (values * steps).sum(axis=2)

    fitted = heights[..., None] * curves
    left = net - fitted.sum(axis=1, keepdims=True)
    left = np.where(saturated & (left < 0), 0, left)
    sizes = np.abs(fitted)
    total = sizes.sum(axis=1, keepdims=True)
    shares = sizes / (total + FLANK * np.abs(heights[..., None]) + noise)
    areas = integral(fitted + shares * left).clip(0)

    # The baseline is in doubt where it has corners, and where the trace leaves it beside a peak.
    rounded = gaussian_filter1d(runs.baseline, 3 * SIGMA, mode="nearest")[:, None, places]
    beside = curves**0.1 * (noise / (noise + 0.05 * total)) ** 2
    astray = (beside * np.abs(left)).sum(axis=2) / (beside.sum(axis=2) + SIGMA)
    level = np.hypot(np.maximum(noise, astray[..., None]), baseline - rounded)
    by_level, missed = integral(curves * level), integral(shares * np.abs(left))
    rivals = (total - sizes) / (total + noise)
    disputed = integral(curves * rivals * (np.abs(left) + RIVAL * total))
    errors = np.hypot(by_level, disputed)
    is_missed = missed > POOR_FIT * areas + 2 * integral(curves * noise)
    return Integrals(
        np.where(((curves > 0.1) & ~covered).any(axis=2), np.nan, areas),
        errors,
        ((shares > 0.5) & saturated).any(axis=2),
        is_missed & (areas > DETECTED * errors),
        fitted,
    )
