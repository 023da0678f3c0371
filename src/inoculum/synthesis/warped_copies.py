"""Copies of real records, as if they had been measured with another drift."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Vector
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.record_sampler import Batch
from inoculum.synthesis.warping_sampler import WarpingSampler


class WarpedCopies(WarpingSampler):
    """Replace a real record's drift by a new one, drawn from the drifts of all the records.

    The noise that interpolation smooths away is made up. Peaks keep their heights, so records
    that do not drift come back as they are.

    Args:
        factor: Synthetic records for each real one, in the real proportions of the classes.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
        task: "classes" or "numbers": what `y` holds. By default it holds classes unless it has
            fractions, as in scikit-learn.
        random_state: Seed of the draws.
    """

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for places in self._offspring(parents, parents):
            chosen = parents[places]
            # One warp for both moves, since each interpolation blurs.
            new = self.drift_.draw(chosen, rng)
            moves = new + warp(self.drift_.measured[chosen], new)
            made = warp(self.records_[chosen], moves)
            self.noise_.add(made, self.roughness_[chosen], rng)
            yield places, made, chosen, np.eye(len(chosen))
