"""The default synthesiser of records: register, draw, restore the noise, and warp again."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Stack, Vector
from inoculum.core.hyperbolic import arcsinh, sinh_in_place
from inoculum.preprocessing.scaling import log_unit
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.record_sampler import Batch, deviation_weights
from inoculum.synthesis.warping_sampler import WarpingSampler

# Large classes are drawn from in random parts of this size, which keeps the cost linear.
FAMILY = 24
# A draw keeps this much of its parent's deviation from the class mean.
KINSHIP = 0.6


class RegisteredDraws(WarpingSampler):
    """Gaussian draws among the registered records of a class, with new drift and fresh noise.

    Mixing registered records digs no holes beside peaks, and mixing at full resolution keeps
    the small peaks that an autoencoder would lose. A class of one record gets that record with
    new drift and noise.

    Args:
        factor: Synthetic records for each real one, in the real proportions of the classes.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
        task: "classes" or "numbers": what `y` holds. By default it holds classes unless it has
            fractions, as in scikit-learn. A made number is mixed as its record is.
        random_state: Seed of the draws.
    """

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        super()._fit(X, groups)
        self.unit_ = log_unit(X)

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for members in self._classes():
            for family in np.array_split(rng.permutation(members), -(-len(members) // FAMILY)):
                if np.isin(family, parents).any():
                    yield from self._draw_in(family, parents, rng)

    def _draw_in(self, family: Vector, parents: Vector, rng: Generator) -> Iterator[Batch]:
        logs = np.concatenate([self._registered(part) for part in self._parts(family)])
        lowest, highest = logs.min(axis=0), logs.max(axis=0)
        for places in self._offspring(parents, family):
            chosen = parents[places]
            # The two shares' squares sum to one, so the family's covariance is kept.
            weights = np.sqrt(1 - KINSHIP**2) * deviation_weights(len(family), len(chosen), rng)
            weights += KINSHIP * (chosen[:, None] == family) + (1 - KINSHIP) / len(family)
            drawn = np.tensordot(weights.astype(np.float32), logs, axes=1)
            np.minimum(np.maximum(drawn, lowest, out=drawn), highest, out=drawn)
            sinh_in_place(drawn)
            drawn *= self.unit_
            made = warp(drawn, self.drift_.draw(chosen, rng))
            self.noise_.add(made, self.roughness_[chosen], rng)
            yield places, made, family, weights

    def _parts(self, family: Vector) -> list[Vector]:
        return [family[places] for places in self._offspring(family, family)]

    def _registered(self, members: Vector) -> Stack:
        clean = self.noise_.removed(self.records_[members])
        registered = warp(clean, self.drift_.measured[members])
        registered /= self.unit_
        return arcsinh(registered, out=registered)
