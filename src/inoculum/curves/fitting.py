"""Fit every series of one measure, each in the way that suits its number of samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.curves.few import weigh_shapes
from inoculum.curves.many import fit_readings
from inoculum.curves.sigmoids import FittedCurve, Series

_FEW, _MANY, _MOST = 10, 20, 400  # samples
_ENOUGH_SHAPES = 20


def fit_curves(
    times: Sequence[Vector],
    values: Sequence[Vector],
    *,
    draws: int = 200,
    seed: int = 0,
    ahead: bool = False,
    keep_spikes: bool = False,
) -> list[FittedCurve]:
    """Rising, falling, flat or two-phase curves through each series.

    The series are of one measure, since they tell each other how noisy it is.

    Args:
        times: Each series' sampling times, in any order.
        values: Each series' values. Gaps are NaN, and at least one value is not.
        draws: How many equally likely curves to draw through each series.
        seed: Seed of the draws.
        ahead: Whether the curves will be read past the last sample. Dense series are then
            averaged down to a few samples, so that every way of going on is weighed.
        keep_spikes: Also fit the readings of a dense series that look like bubbles.
    """
    rng = np.random.default_rng(seed)
    every = [_series(*one, 12 if ahead else _MOST) for one in zip(times, values, strict=True)]
    sizes = np.array([len(one.times) * (one.scale > 0) for one in every])
    level = np.zeros((1, 0, 3)), np.zeros((draws, 1))
    curves = [FittedCurve(one, *level, noise=0.0) for one in every]
    is_dense = sizes > _MANY
    if len(few := np.flatnonzero((sizes > 0) & ~is_dense)):
        weighed, shapes = weigh_shapes([every[at] for at in few], draws, rng)
        is_dense[few] = (shapes < _ENOUGH_SHAPES) & (sizes[few] >= _FEW) & (not ahead)
        for at, curve in zip(few, weighed, strict=True):
            curves[at] = curve
    if len(many := np.flatnonzero(is_dense)):
        for at, curve in zip(
            many, fit_readings([every[at] for at in many], draws, rng, keep_spikes), strict=True
        ):
            curves[at] = curve
    return curves


def _series(times: Vector, values: Vector, most: int) -> Series:
    """Samples at one time are averaged, and so are runs of them in a series of over `most`."""
    times, values = np.asarray(times, float), np.asarray(values, float)
    known = np.isfinite(times) & np.isfinite(values)
    times, visit = np.unique_inverse(times[known])
    values = np.bincount(visit, values[known]) / np.bincount(visit)
    if len(times) <= most:
        return Series.of(times, values)
    run = np.round(np.linspace(0, most - 1, len(times))).astype(int)
    means = Series.of(*(np.bincount(run, one) / np.bincount(run) for one in (times, values)))
    span = float(np.ptp(times))
    scaled = (means.start + means.span * means.times - times[0]) / span
    return replace(means, times=scaled, start=float(times[0]), span=span)
