"""What the synthesisers of traces and spectra share."""

from collections.abc import Iterator
from typing import Self, TypeAlias

import numpy as np
from numpy.random import Generator
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.estimators import StackEstimator
from inoculum.core.options import TaskName
from inoculum.synthesis.sampler import Factor, Sampler, evenly

# Real records with neighbouring numbers stand in for a class, this many at a time.
NEIGHBOURS = 6

# Which of the requested records these are; the records; the real records that they mix; and
# the (records, real records) weights of that mixture, whose rows sum to one.
Batch: TypeAlias = tuple[Vector, Stack, Vector, Matrix]


class RecordSampler(Sampler, StackEstimator):
    """A method gives `_fit` and `_draw`."""

    def __init__(
        self, factor: Factor = 1.0, random_state: int | None = None, task: TaskName | None = None
    ) -> None:
        self.factor = factor
        self.random_state = random_state
        self.task = task

    def fit(self, X: Stack, y: Vector, groups: Vector | None = None) -> Self:
        self.records_, y = validate_data(self, X, y, allow_nd=True, dtype=np.float32)
        self.targets_ = self._begin(y)
        lowest, highest = self.records_.min(axis=0), self.records_.max(axis=0)
        # Nothing leaves the range that was measured, and masked points keep their value.
        self.floor_ = np.where(lowest == highest, lowest, lowest.min())
        self.ceiling_ = np.where(lowest == highest, highest, highest.max())
        self._fit(self.records_, None if groups is None else np.asarray(groups))
        return self

    def fit_resample(
        self, X: Stack, y: Vector, groups: Vector | None = None
    ) -> tuple[Stack, Vector]:
        """The real records, then the synthetic ones, in the units of `X`."""
        real = self.fit(X, y, groups).records_
        parents = spread_parents(self.targets_, round(self.factor * len(real)), self.rng_)
        records = np.empty((len(real) + len(parents), *real.shape[1:]), np.float32)
        records[: len(real)] = real
        targets = self.sample(parents, out=records[len(real) :])[1]
        return records, np.concatenate([self.targets_, targets])

    def sample(self, parents: Vector, out: Stack | None = None) -> tuple[Stack, Vector]:
        """Make a record, with its target, in the class of each real record at `parents`."""
        check_is_fitted(self)
        if out is None:
            out = np.empty((len(parents), *self.records_.shape[1:]), np.float32)
        targets = self._targets_of(parents)
        for places, records, members, weights in self._draw(parents, self.rng_):
            np.maximum(records, self.floor_, out=records)
            out[places] = np.minimum(records, self.ceiling_, out=records)
            if self.numeric_:
                known = self.targets_[members]
                targets[places] = np.clip(weights @ known, known.min(), known.max())
        return out, targets

    def _targets_of(self, parents: Vector) -> Vector:
        return self.targets_[parents]

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        raise NotImplementedError

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        raise NotImplementedError

    def _classes(self) -> list[Vector]:
        """The positions of the real records of each class."""
        if self.numeric_:
            order = np.argsort(self.targets_, kind="stable")
            return np.array_split(order, max(1, len(order) // NEIGHBOURS))
        return [np.flatnonzero(self.targets_ == label) for label in np.unique(self.targets_)]

    def _offspring(self, parents: Vector, members: Vector) -> list[Vector]:
        """The places of the parents among `members`, in pieces small enough to stay in cache."""
        places = np.flatnonzero(np.isin(parents, members))
        size = max(4, 2**19 // self.records_[0].size)
        return [places[at : at + size] for at in range(0, len(places), size)]


def spread_parents(y: Vector, count: int, rng: Generator) -> Vector:
    """`count` positions in `y`, among which the classes have their own proportions."""
    return evenly(np.lexsort((rng.random(len(y)), y)), count)


def deviation_weights(size: int, count: int, rng: Generator) -> Matrix:
    """Weights that mix `size` rows into `count` Gaussian deviations with the rows' covariance.

    Mixing gives that distribution exactly, so the covariance, which has latent_size**4 entries,
    is never formed.
    """
    weights = rng.standard_normal((count, size), np.float32)
    return (weights - weights.mean(axis=1, keepdims=True)) / max(size - 1, 1) ** 0.5
