"""Fit every series of one measure, each in the way that suits its number of samples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter

from inoculum.core.arrays import Vector
from inoculum.curves.few import weigh_shapes
from inoculum.curves.many import fit_readings
from inoculum.curves.sigmoids import FittedCurve, Series

_FEW, _MANY, _MOST = 12, 20, 400  # samples
_BREAK = 3  # usual steps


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
    every = [_Samples.of(*one) for one in zip(times, values, strict=True)]
    is_dense = np.array([not ahead and one.follow_the_change() for one in every], bool)
    most = np.where(is_dense, _MOST, _FEW if ahead else _MANY)
    series = [one.averaged(count) for one, count in zip(every, most, strict=True)]
    moves = np.array([one.scale > 0 for one in series], bool)
    level = np.zeros((1, 0, 4)), np.zeros((draws, 1))
    curves = [FittedCurve(one, *level, noise=0.0) for one in series]
    fit_many = partial(fit_readings, keep_spikes=keep_spikes)
    for fit, chosen in ((weigh_shapes, moves & ~is_dense), (fit_many, moves & is_dense)):
        if len(rows := np.flatnonzero(chosen)):
            for at, curve in zip(rows, fit([series[at] for at in rows], draws, rng), strict=True):
                curves[at] = curve
    return curves


class _Samples(NamedTuple):
    """In order of time, with those of one time averaged."""

    times: Vector
    values: Vector

    @classmethod
    def of(cls, times: Vector, values: Vector) -> Self:
        times, values = np.asarray(times, float), np.asarray(values, float)
        known = np.isfinite(times) & np.isfinite(values)
        times, visit = np.unique_inverse(times[known])
        return cls(times, np.bincount(visit, values[known]) / np.bincount(visit))

    def follow_the_change(self) -> bool:
        """Whether they are close enough for one best shape to stand for all that fit."""
        if len(self.times) < _FEW - 1:
            return False
        calm = median_filter(self.values, 3, mode="nearest")
        steps, gaps = np.abs(np.diff(calm)), np.diff(self.times)
        is_leap = steps.max() > 0.6 * np.ptp(calm)
        if len(self.times) > _MANY:
            return not (is_leap and gaps[steps.argmax()] > _BREAK * np.median(gaps))
        return not is_leap and np.abs(np.diff(self.values)).sum() < 2.5 * np.ptp(self.values)

    def averaged(self, most: int) -> Series:
        """Runs of samples become one, until about `most` are left. No run spans a night's break."""
        if len(self.times) <= most:
            return Series.of(*self)
        gaps = np.diff(self.times)
        is_break = (gaps > _BREAK * np.median(gaps)) & (gaps >= np.sort(gaps)[-3])
        is_next = np.diff(np.linspace(0, most - 1, len(self.times)).round()) > 0
        run = np.r_[0, np.cumsum(is_next | is_break)]
        means = Series.of(*(np.bincount(run, one) / np.bincount(run) for one in self))
        start, span = float(self.times[0]), float(np.ptp(self.times))
        scaled = (means.start + means.span * means.times - start) / span
        return replace(means, times=scaled, start=start, span=span)
