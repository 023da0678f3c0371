"""The GC-IMS paper's synthesiser: a Gaussian for each class in a double autoencoder's latents."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from sklearn.base import clone

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.options import TaskName
from inoculum.features.autoencoders.double import DoubleAutoencoder
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.synthesis.record_sampler import Batch, RecordSampler, deviation_weights
from inoculum.synthesis.sampler import Factor


class LatentGaussian(RecordSampler):
    """Draw latents with the mean and covariance of each class, and decode them.

    A class of one record has no covariance, and borrows that within the other classes.

    Args:
        factor: Synthetic records for each real one.
        autoencoder: By default, linear stages with d = 32.
        task: "classes" or "numbers": what `y` holds. By default it holds classes unless it has
            fractions, as in scikit-learn. A made number is mixed as its record is.
        random_state: Seed of the draws.
    """

    def __init__(
        self,
        factor: Factor = 1.0,
        autoencoder: DoubleAutoencoder | None = None,
        random_state: int | None = None,
        task: TaskName | None = None,
    ) -> None:
        super().__init__(factor, random_state, task)
        self.autoencoder = autoencoder

    def decode(self, latents: Matrix) -> Stack:
        """Records in the original units. `decode(latents_)` reconstructs the real ones."""
        scaled = self.autoencoder_.inverse_transform(latents)
        # Beyond the training range the inverse logarithm would make absurd peaks.
        return self.scale_.inverse_transform(np.clip(scaled, 0, 1, out=scaled))

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        self.scale_ = LogMinMax()
        scaled = self.scale_.fit_transform(X)
        self.autoencoder_ = clone(self.autoencoder or DoubleAutoencoder())
        self.autoencoder_.set_params(random_state=int(self.rng_.integers(2**31)))
        self.latents_ = self.autoencoder_.fit(scaled, groups=groups).transform(scaled)

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for members in self._classes():
            for places in self._offspring(parents, members):
                weights = 1 / len(members) + deviation_weights(len(members), len(places), rng)
                latents = weights @ self.latents_[members]
                if len(members) == 1:
                    latents += self._pooled_deviations(len(places), rng)
                yield places, self.decode(latents), members, weights

    def _pooled_deviations(self, count: int, rng: Generator) -> Matrix:
        classes = [self.latents_[members] for members in self._classes()]
        centred = np.concatenate([latents - latents.mean(axis=0) for latents in classes])
        freedom = max(len(centred) - len(classes), 1)
        return rng.standard_normal((count, len(centred)), np.float32) @ centred / freedom**0.5
