"""The curve model: a level plus a few phases, each a sigmoid that may be bent a little.

A phase is four numbers: its middle; its log width (the rise over the steepest slope); a skew (0 is
the logistic, far below it Gompertz's curve, and far above it growth that stops short); and a
straightness (0 is Richards' curve, and 2 a ramp between corners, as Baranyi's is in logarithms).
Given those, the curve is linear in everything else.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector

# The linear terms of a phase are its rise, a shift and a stretch, six bends, and changes of its
# skew and straightness. Curves through few samples have only the first five.
FEW_TERMS, ALL_TERMS = 5, 11
_BENDS = np.arange(2, 8, dtype=np.float32)  # half-waves over the rise
_NUDGE = 0.02


def sigmoid(times: Stack, phases: Stack) -> tuple[Stack, Stack, Stack]:
    """Progress from 0 to 1, its slope for each width, and widths from the middle.

    `phases` is (..., 4), and `times` is (..., times).
    """
    middle, log_skew = phases[..., :1], phases[..., 2:3]
    width, skew, longer = np.exp(phases[..., 1:2]), np.exp(log_skew), np.exp(phases[..., 3:])
    straight = 2 * np.sqrt((longer - 1) * (longer + 2) + 1e-4)
    haste, reach = longer * (1 + skew) ** (1 + 1 / skew), np.expm1(2 * straight)
    place = (times - middle) / width
    odds = haste * place - (log_skew + straight)
    held = odds.clip(-60, 60)
    logistic = 1 / (1 + np.exp(-held))
    grown = reach * logistic
    ramp = np.log1p(grown)
    logs = (np.log(ramp / (2 * straight)) + np.minimum(odds - held, 0)) / skew
    progress = np.exp(np.maximum(logs, -30))
    return progress, haste / skew * progress * (1 - logistic) * (grown / (1 + grown) / ramp), place


def reshapings(times: Stack, phases: Stack, progress: Stack) -> list[Stack]:
    """How `progress` changes with the skew, and with the straightness."""
    nudges = _NUDGE * np.eye(4, dtype=phases.dtype)[2:]
    return [(sigmoid(times, phases + nudge)[0] - progress) / _NUDGE for nudge in nudges]


def terms(times: Stack, phases: Stack, count: int) -> Stack:
    """The level and `count` terms of each phase as (..., terms, times), for (..., phases, 4)."""
    progress, slope, place = sigmoid(times[..., None, :], phases)
    each = [progress, slope, slope * place]
    each += [np.sin(np.pi * bend * progress) for bend in _BENDS[: count - 3]]
    each += reshapings(times[..., None, :], phases, progress) if count == ALL_TERMS else []
    *lead, used, length = progress.shape
    every = np.ones((*lead, 1 + used * count, length), progress.dtype)
    for at, term in enumerate(each):
        every[..., 1 + at :: count, :] = term
    return every


def prior_spreads(
    rises: Matrix, slack: float, bending: float, loose: Stack | None = None
) -> Matrix:
    """Of each term's weight, for phases whose `rises` are (series, phases).

    `slack` is how far a phase may shift and stretch, and `bending` how far it may leave its shape.
    `loose` is the spread of skew and straightness, for curves with all terms.
    """
    shares = np.r_[3, slack, 2 * slack, bending / _BENDS**2]
    shares = shares[:FEW_TERMS] if loose is None else np.r_[shares, loose]
    each = (rises[..., None] * shares).reshape(len(rises), rises.shape[1] * len(shares))
    return np.c_[3 + rises.sum(axis=1), each]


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
        phases: (draws, phases, 4), or (1, phases, 4) where the draws share them.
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
        count = (self.weights.shape[1] - 1) // max(self.phases.shape[1], 1) or FEW_TERMS
        basis = terms(scaled, self.phases.astype(np.float32), count)
        weights = self.weights.astype(np.float32)
        values = weights @ basis[0] if len(basis) == 1 else (weights[:, None] @ basis)[:, 0]
        return self.series.floor + self.series.scale * values.astype(float)

    def from_level(self, level: float) -> Self:
        """The curves that began at `level` before the first sample, unless the samples deny it."""
        gaps = self.weights[:, 0] - (level - self.series.floor) / self.series.scale
        if len(self.phases) > 1 or abs(gaps.mean()) >= 2 * gaps.std():
            return self
        pulls = (gaps - gaps.mean()) @ self.weights / (len(gaps) * gaps.var())
        return replace(self, weights=self.weights - gaps[:, None] * pulls)

    def thinned(self, draws: int) -> Self:
        """Only the first few draws, for a quick look."""
        return replace(self, phases=self.phases[:draws], weights=self.weights[:draws])
