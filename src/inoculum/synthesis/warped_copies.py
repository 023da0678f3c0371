"""Copies of real records, as if they had been measured with another drift."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Stack, Vector
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.drift import measure_drift
from inoculum.synthesis.noise import measure_noise
from inoculum.synthesis.record_sampler import Batch, RecordSampler


class WarpedCopies(RecordSampler):
    """Replace a real record's drift by a new one, drawn from the drifts of all the records.

    The noise that interpolation smooths away is made up. Peaks keep their heights, so records
    that do not drift come back as they are.

    Args:
        factor: Synthetic records for each real one.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
    """

    def __init__(
        self, factor: float = 1.0, drifts: bool = True, random_state: int | None = None
    ) -> None:
        super().__init__(factor, random_state)
        self.drifts = drifts

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        self.drift_ = measure_drift(X, self._classes(), groups, self.drifts)
        self.noise_ = measure_noise(X, self.rng_)

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for places in self._offspring(parents, parents):
            chosen = parents[places]
            # One warp for both moves, since each interpolation blurs.
            new = self.drift_.draw(chosen, rng)
            moves = new + warp(self.drift_.measured[chosen], new)
            real = self.records_[chosen]
            made = warp(real, moves)
            self.noise_.add(made, self.noise_.roughness(real), rng)
            yield places, made, chosen, np.eye(len(chosen))
