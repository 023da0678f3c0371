"""How far a sample lies from everything in the training set."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.ndimage import uniform_filter
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, winsorised
from inoculum.core.distances import nearest_rows
from inoculum.core.folds import FOLDS, Split, grouped_splits, over_splits
from inoculum.core.linear import decomposed, principal_components
from inoculum.core.stored import Stored
from inoculum.data.records import Axis
from inoculum.models.ensemble import made_centres
from inoculum.models.recipe import Steps, fit_steps, transformed
from inoculum.models.samples import Samples
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size

MAX_AXES, MAX_USUAL, MAX_SAMPLES = 60, 30, 800
LEAST_WEIGHT = 0.1  # of a square; a known peak in a new amount must still count


class Novelty(BaseEstimator):
    """The distance to the nearest pool of training samples. It counts less along the axes on which
    samples usually differ from their pool.

    The pools' means are kept as scores on their own principal axes. No sample is kept.
    """

    MAX_POINTS = 20_000
    STORED = Stored(
        view="view",
        form="form_",
        scale="scale_",
        mean="mean_",
        axes="axes_",
        known="known_",
        usual="usual_",
        weights="weights_",
        max_points="MAX_POINTS",
    )

    def __init__(self, view: str = "relative") -> None:
        self.view = view

    def fit(self, X: Stack, y: Vector | None = None, groups: Vector | None = None) -> Self:
        X = coarse(X, self.MAX_POINTS)
        self.form_, self.scale_ = VIEWS[self.view], typical_size(X)
        groups = np.arange(len(X)) if groups is None else groups
        classes = np.zeros(len(X)) if y is None or y.dtype.kind == "f" else y
        centres = self._features(made_centres(X, groups, classes))
        self.mean_ = centres.mean(axis=0)
        axes, _, scores = principal_components(centres, 0.99)
        self.axes_, self.known_ = axes[:MAX_AXES], scores[:, :MAX_AXES]

        features = self._features(X[:: -(-len(X) // MAX_SAMPLES)])
        scatter = winsorised(features) - centres[nearest_rows(features, centres)]
        # With the pools' axes, these span at most half as many directions as there are samples.
        count = min(MAX_USUAL, len(X) // (2 * POOL))
        span = orth(np.vstack([self.axes_, principal_components(scatter, 0.9).axes[:count]]).T)
        powers, turns = decomposed((scatter @ span).T @ (scatter @ span))
        self.usual_ = (span @ turns).T
        # Axes that vary more than the average one are discounted. Among few samples with many
        # points every axis would, so the average is over no more than four axes a sample.
        average = np.square(scatter).sum() / min(scatter.shape[1], 4 * len(scatter)) or 1.0
        self.weights_ = np.maximum(average / np.maximum(powers, average), LEAST_WEIGHT)
        return self

    def outputs(self, X: Stack) -> Matrix:
        return np.linalg.norm(self._away(X), axis=1, keepdims=True)

    def departures(self, X: Stack) -> Stack:
        """What makes up each sample's distance, on the grid to which it is pooled."""
        return self._away(X).reshape(len(X), *coarse(X[:1], self.MAX_POINTS).shape[1:])

    def _away(self, X: Stack) -> Matrix:
        centred = self._features(X) - self.mean_
        nearest = cdist(centred @ self.axes_.T, self.known_, "sqeuclidean").argmin(axis=1)
        away = centred - self.known_[nearest] @ self.axes_
        return away - (away @ self.usual_.T * (1 - np.sqrt(self.weights_))) @ self.usual_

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
