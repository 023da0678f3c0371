"""How far a sample lies from everything in the training set."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import grouped_splits
from inoculum.core.linear import principal_components
from inoculum.core.parallel import parallel_map
from inoculum.core.scoring import is_numeric
from inoculum.core.stored import Stored
from inoculum.models.recipe import Samples, Steps, fit_steps, outputs
from inoculum.models.validation import FOLDS
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size

MAX_KNOWN, MAX_AXES = 800, 60


class Novelty(BaseEstimator):
    """The residual off the training set's principal axes, with the distance along them to the
    nearest training sample. The first catches new peaks, the second known ones in new amounts.
    """

    MAX_POINTS = 20_000
    ALONG_WEIGHT = 0.25  # of the square, since familiar samples lie far apart along the axes too
    STORED = Stored(
        view="view",
        form="form_",
        scale="scale_",
        mean="mean_",
        axes="axes_",
        known="known_",
        max_points="MAX_POINTS",
        along_weight="ALONG_WEIGHT",
    )

    def __init__(self, view: str = "relative") -> None:
        self.view = view

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        X = X[:: -(-len(X) // MAX_KNOWN)]
        self.form_, self.scale_ = VIEWS[self.view], typical_size(X)
        features = self._features(X)
        self.mean_ = features.mean(axis=0)
        axes, _, scores = principal_components(features, 0.95)
        self.axes_, self.known_ = axes[:MAX_AXES], scores[:, :MAX_AXES]
        return self

    def outputs(self, X: Stack) -> Matrix:
        centred = self._features(X) - self.mean_
        along = centred @ self.axes_.T
        off = np.square(centred - along @ self.axes_).sum(axis=1)
        nearest = cdist(along, self.known_, "sqeuclidean").min(axis=1)
        return np.sqrt(off + self.ALONG_WEIGHT * nearest)[:, None]

    def _features(self, X: Stack) -> Matrix:
        return self.form_.features(coarse(X, self.MAX_POINTS) / self.scale_)


FLAGGED_SHARE = 0.1


def held_out_novelty(steps: Steps, samples: Samples, seed: int) -> Vector:
    several = len(np.unique(samples.groups)) > 2
    groups = samples.groups if several else np.arange(len(samples))
    splits = grouped_splits(groups, None if is_numeric(samples.y) else samples.y, FOLDS, seed)

    def novelty(split: tuple[Vector, Vector]) -> Vector:
        train, test = map(samples.take, split)
        return outputs(fit_steps(steps, train), test.X, 1)[:, 0]

    distances = np.empty(len(samples))
    for split, values in zip(
        splits, parallel_map(novelty, splits, "Learning what is familiar"), strict=True
    ):
        distances[split[1]] = values
    return distances


def familiar_limit(distances: Vector) -> float:
    return max(float(np.quantile(distances, 1 - FLAGGED_SHARE)), 1e-9)
