"""A batch's own curve, carried on where past batches are no guide."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Vector
from inoculum.curves import FittedCurve, fit_curves

FEWEST_SAMPLES = 3
_UNDER_WAY = 6  # deviations of the noise
_FEW = 4  # samples, which cannot tell their noise: they must all go one way
_RECENT = 0.2  # of its age
# In units of the change so far, over as long again. A fit alone held 7 in 10 values, not 9.
_WANDER, _FURTHER_PHASE, _RUNAWAY = 0.15, 0.6, 0.3
_FURTHER_SHARE = 0.3


@dataclass(frozen=True)
class OwnCurve:
    """`change` is how far it has come, with its sign, and `pace` its recent slope over the mean."""

    curve: FittedCurve
    first: float
    last: float
    change: float
    pace: float

    @classmethod
    def of(
        cls, times: Vector, values: Vector, goal: float | None, draws: int, seed: int
    ) -> Self | None:
        """None with too few samples, or if it has not moved and no `goal` gives a scale."""
        if len(times) < FEWEST_SAMPLES:
            return None
        (curve,) = fit_curves([times], [values], draws=draws, seed=seed, ahead=True)
        marks = np.array([times[0], times[-1] - _RECENT * np.ptp(times), times[-1]])
        start, lately, now = np.median(curve.at(marks), axis=0)
        size = float(np.ptp(values))
        is_erratic = len(times) <= _FEW and np.abs(np.diff(values)).sum() > 1.2 * abs(
            values[-1] - values[0]
        )
        if size <= _UNDER_WAY * curve.noise or is_erratic:
            return None if goal is None else cls(curve, times[0], times[-1], 2 * (goal - now), 0)
        pace = abs(now - lately) / _RECENT / size
        heading = np.sign(now - lately if pace > 0.5 else now - start) or 1
        if goal is not None:  # a far goal says that most of the course is still to come
            size = max(size, heading * (goal - now) / 2)
        return cls(curve, times[0], times[-1], heading * size, pace)

    def draw(self, times: Vector, rng: Generator) -> Matrix:
        """The fitted curves, with what its samples cannot show yet: another phase or shape."""
        fitted = self.curve.at(times)
        size = (len(fitted), 1)
        lead = (times - self.last).clip(min=0) / (self.last - self.first)
        wander = _WANDER * (0.3 + min(self.pace, 2)) * rng.laplace(0, 0.7, size)
        further = (rng.random(size) < _FURTHER_SHARE) * rng.exponential(
            _FURTHER_PHASE + _RUNAWAY * self.pace**2, size
        )
        noise = self.curve.noise * rng.standard_normal(size)
        return (
            fitted
            + noise
            + self.change * (wander * np.sqrt(lead) + further * np.minimum(lead, lead**0.7))
        )
