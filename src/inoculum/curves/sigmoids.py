"""The curve model: a level plus a few phases, each a Richards sigmoid that may be bent a little.

A phase has a middle (its steepest point), a log width (the rise over the steepest slope) and a
skew (0 is the logistic, far below it Gompertz's, and far above it growth that stops short). Given
those three, the curve is linear in everything else.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector

BENDS = np.arange(2, 8, dtype=np.float32)  # the half-waves that bend a phase
TERMS = 3 + len(BENDS)  # of a phase: its rise, a shift, a stretch and the bends


def sigmoid(times: Stack, phases: Stack) -> tuple[Stack, Stack, Stack]:
    """Progress from 0 to 1, its slope as a share of the steepest, and widths from the middle.

    `phases` is (..., 3), and `times` is (..., times).
    """
    middle, width, skew = phases[..., :1], np.exp(phases[..., 1:2]), np.exp(phases[..., 2:])
    haste = (1 + skew) ** (1 + 1 / skew)
    place = (times - middle) / width
    rest = np.exp(np.clip(-haste * place, -30, 30))
    progress = np.exp(np.maximum(np.log1p(skew * rest) / -skew, -30))
    return progress, haste * progress * (rest / (1 + skew * rest)), place


def terms(times: Stack, phases: Stack) -> Stack:
    """The linear terms as (..., terms, times), for `phases` as (..., phases, 3)."""
    progress, slope, place = sigmoid(times[..., None, :], phases)
    *lead, count, length = progress.shape
    every = np.ones((*lead, 1 + count * TERMS, length), progress.dtype)
    every[..., 1::TERMS, :], every[..., 2::TERMS, :] = progress, slope
    every[..., 3::TERMS, :] = slope * place
    for at, bend in enumerate(BENDS):
        every[..., 4 + at :: TERMS, :] = np.sin(np.pi * bend * progress)
    return every


def prior_spreads(rises: Stack, slack: Stack | float, bending: Stack | float) -> Stack:
    """Of each term's weight, for phases whose `rises` are (..., phases).

    `slack` is how far a phase may shift and stretch, and `bending` how far it may leave its shape.
    """
    each = [
        3 * rises,
        slack * rises,
        2 * slack * rises,
        *(bending * rises / BENDS[:, None, None] ** 2),
    ]
    flat = np.stack(np.broadcast_arrays(*each), axis=-1).reshape(len(rises), rises.shape[1] * TERMS)
    return np.c_[3 + rises.sum(axis=1), flat]


@dataclass(frozen=True)
class Series:
    """Samples in order of time, with times and values both scaled to run from 0 to 1."""

    times: Vector
    values: Vector
    start: float
    span: float
    floor: float
    scale: float

    @classmethod
    def of(cls, times: Vector, values: Vector) -> Self:
        start, span = float(times[0]), float(np.ptp(times)) or 1.0
        floor, scale = float(values.min()), float(np.ptp(values))
        return cls(
            (times - start) / span, (values - floor) / (scale or 1), start, span, floor, scale
        )

    @property
    def size(self) -> float:
        """The largest value, in the measure's own unit."""
        return max(abs(self.floor), abs(self.floor + self.scale))


@dataclass(frozen=True)
class FittedCurve:
    """Equally likely curves through one series.

    Args:
        series: The samples, and their scales.
        phases: (draws, phases, 3), or (1, phases, 3) where the draws share them.
        weights: (draws, terms).
        noise: The standard deviation of a sample about the curve, in the measure's unit.
        outliers: The times of the samples that were left out as spikes.
    """

    series: Series
    phases: Stack
    weights: Matrix
    noise: float
    outliers: tuple[float, ...] = ()

    def at(self, times: Vector) -> Matrix:
        """The value of each drawn curve at `times`, as (draws, times)."""
        scaled = ((np.asarray(times) - self.series.start) / self.series.span).astype(np.float32)
        basis = terms(scaled, self.phases.astype(np.float32))
        weights = self.weights.astype(np.float32)
        values = weights @ basis[0] if len(basis) == 1 else (weights[:, None] @ basis)[:, 0]
        return self.series.floor + self.series.scale * values.astype(float)

    def thinned(self, draws: int) -> Self:
        """Only the first few draws, for a quick look."""
        return replace(self, phases=self.phases[:draws], weights=self.weights[:draws])
