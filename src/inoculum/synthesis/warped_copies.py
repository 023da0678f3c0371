"""Copies of real records, as if they had been measured with another drift."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Stack, Vector
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.drift import measure_drift
from inoculum.synthesis.record_sampler import Batch, RecordSampler


class WarpedCopies(RecordSampler):
    """Replace a real record's drift by a new one, drawn from the drifts of all the records.

    Peaks keep their heights, so these add nothing to records that do not drift.

    Args:
        factor: Synthetic records for each real one.
    """

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        self.drift_ = measure_drift(X, self._classes(), groups)

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for places in self._offspring(parents, parents):
            chosen = parents[places]
            # One warp for both moves, since each interpolation blurs.
            new = self.drift_.draw(chosen, rng)
            moves = new + warp(self.drift_.measured[chosen], new)
            yield places, warp(self.records_[chosen], moves), chosen, np.eye(len(chosen))
