"""Where each row stands in a study: its batch, its time and its design."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.courses import sampling_visits
from inoculum.data.matrix import centre_and_scale, indicators


@dataclass(frozen=True)
class Design:
    """Rows are ordered by batch, then time, and batches are numbered from 0 in that order.

    `factors` holds the codes of categories, and `settings` the numbers that are fixed for a
    batch; both may have NaN. `sampled` marks the rows in which anything was measured.
    """

    batches: Vector
    times: Vector | None
    factors: Matrix
    settings: Matrix
    sampled: Vector

    def seeing(self, values: Matrix) -> Self:
        return replace(self, sampled=np.isfinite(values).sum(axis=1) > 0)

    def take(self, rows: Vector) -> Self:
        batches = np.unique_inverse(self.batches[rows]).inverse_indices
        times = None if self.times is None else self.times[rows]
        return type(self)(
            batches, times, self.factors[rows], self.settings[rows], self.sampled[rows]
        )

    @cached_property
    def visits(self) -> Vector:
        if self.times is None:
            return np.zeros(len(self.batches), int)
        return sampling_visits(self.batches, self.times, self.sampled)

    @cached_property
    def shares_times(self) -> bool:
        """Whether enough batches are sampled together for a mean curve to mean something."""
        return self.times is not None and self.sampled.sum() >= 3 * (self.visits.max() + 1)

    @cached_property
    def ranks(self) -> Vector:
        """Time counted in visits. People sample often when things move fast."""
        if self.times is None or self.visits.max() < 1:
            return np.zeros(len(self.batches))
        visits, times = self.visits[self.sampled], self.times[self.sampled]
        centres = np.bincount(visits, times) / np.bincount(visits)
        inside = np.clip(self.times, centres[0], centres[-1])
        beyond = (self.times - inside) * (len(centres) - 1) / np.ptp(centres)
        return PchipInterpolator(centres, np.arange(len(centres)))(inside) + beyond

    @cached_property
    def matrix(self) -> Matrix:
        """The settings, standardised, and an indicator for each common level of each factor."""
        centre, scale = centre_and_scale(self.settings)
        settings = np.nan_to_num((self.settings - centre) / (2 * scale))
        return np.hstack([settings, *map(indicators, self.factors.T)])
