"""Where each row stands in a study: its batch, its time and its design."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from inoculum.core.arrays import Matrix, Vector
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
        """Numbers the sampling rounds, since batches are seldom sampled at quite the same time.

        A row gets -1 when nothing was measured near its time, or its batch has that visit already.
        """
        if self.times is None:
            return np.zeros(len(self.batches), int)
        times, batches = self.times[self.sampled], self.batches[self.sampled]
        steps = np.where((np.diff(batches) == 0) & (np.diff(times) > 0), np.diff(times), np.inf)
        reaches = 0.6 * np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
        # A batch's only sample shows no rhythm of its own.
        reaches[np.isinf(reaches)] = reaches.min() if np.isfinite(reaches).any() else 0
        order = np.lexsort((reaches, times))
        firsts: list[float] = []
        lasts, limit = [], -np.inf
        for time, reach in zip(times[order].tolist(), reaches[order].tolist(), strict=True):
            if time > limit or time - reach > firsts[-1]:
                firsts.append(time)
                lasts.append(time)
                limit = time + reach
            lasts[-1] = time
        starts, ends = np.array(firsts), np.array(lasts)
        nearest = np.searchsorted((ends[:-1] + starts[1:]) / 2, self.times)
        outside = np.maximum(starts[nearest] - self.times, self.times - ends[nearest])
        visit_of_batch = self.batches * len(starts) + nearest
        spare = ~self.sampled & np.isin(visit_of_batch, visit_of_batch[self.sampled])
        return np.where((outside > (ends - starts)[nearest] / 2) | spare, -1, nearest)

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
