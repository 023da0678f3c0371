"""How far a sample lies from everything in the training set."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import FOLDS, Split, grouped_splits, over_splits
from inoculum.core.linear import principal_components
from inoculum.core.stored import Stored
from inoculum.data.records import Axis
from inoculum.models.recipe import Steps, fit_steps, transformed
from inoculum.models.samples import Samples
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

    def departures(self, X: Stack) -> Stack:
        """What makes up each sample's distance, on the grid to which it is pooled."""
        centred = self._features(X) - self.mean_
        along = centred @ self.axes_.T
        nearest = self.known_[cdist(along, self.known_, "sqeuclidean").argmin(axis=1)]
        usual = (along - np.sqrt(self.ALONG_WEIGHT) * (along - nearest)) @ self.axes_
        return (centred - usual).reshape(len(X), *coarse(X[:1], self.MAX_POINTS).shape[1:])

    def _features(self, X: Stack) -> Matrix:
        return self.form_.features(coarse(X, self.MAX_POINTS) / self.scale_)


FLAGGED_SHARE = 0.1


def held_out_novelty(steps: Steps, samples: Samples, seed: int) -> Vector:
    """How novel real samples look when their group is held out: the yardstick for new ones."""
    several = len(np.unique(samples.groups)) > 2
    groups = samples.groups if several else np.arange(len(samples))
    splits = grouped_splits(groups, samples.strata, FOLDS, seed)

    def novelty(split: Split) -> Vector:
        known, unseen = map(samples.take, split)
        *preparation, last = fit_steps(steps, known)
        return last.outputs(transformed(preparation, unseen.X, unseen.context))[:, 0]

    distances = np.empty(len(samples))
    found = over_splits(novelty, groups, splits, "Learning what is familiar")
    distances[np.concatenate([test for _, test in splits])] = np.concatenate(found)
    return distances


def familiar_limit(distances: Vector) -> float:
    return max(float(np.quantile(distances, 1 - FLAGGED_SHARE)), 1e-9)


def departing_columns(departure: Vector, names: Sequence[str]) -> str:
    """`names` are those of the first columns, which hold the numbers."""
    sizes = np.abs(departure[: len(names)])
    largest = [at for at in np.argsort(-sizes)[:3] if sizes[at] > 0.6 * np.abs(departure).max()]
    return ", ".join(f"{'high' if departure[at] > 0 else 'low'} {names[at]}" for at in largest)


def departing_place(departure: Vector | Matrix, axes: Sequence[Axis]) -> str:
    smooth = uniform_filter(departure, 3)
    peak = np.unravel_index(np.abs(smooth).argmax(), smooth.shape)
    places = []
    for axis, at, size in zip(axes, peak, smooth.shape, strict=True):
        value = axis.values[int((at + 0.5) * len(axis.values) / size)]
        places.append(f"{axis.name.replace('_', ' ')} {value:.4g} {axis.unit}".strip())
    return f"{'more' if smooth[peak] > 0 else 'less'} signal at {', '.join(places)}"
