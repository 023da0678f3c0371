"""How far a sample lies from everything in the training set."""

from collections.abc import Sequence
from dataclasses import replace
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
from inoculum.core.linear import decomposed, discounted, principal_components
from inoculum.core.stored import Stored
from inoculum.data.records import Axis
from inoculum.models.ensemble import made_centres
from inoculum.models.recipe import Steps, fit_steps, transformed
from inoculum.models.samples import Samples
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size
from inoculum.training.drift import HeldSet, held_sets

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
        self.usual_, self.weights_ = usual_axes(scatter, self.axes_, len(X))
        return self

    def outputs(self, X: Stack) -> Matrix:
        away = self.departures(X)[1].reshape(len(X), -1)
        return np.linalg.norm(away, axis=1, keepdims=True)

    def departures(self, X: Stack) -> tuple[Stack, Stack]:
        """Each sample in the view, and what makes up its distance; both on the pooled grid."""
        seen = self._seen(X)
        centred = seen.reshape(len(X), -1) - self.mean_
        nearest = cdist(centred @ self.axes_.T, self.known_, "sqeuclidean").argmin(axis=1)
        away = discounted(centred - self.known_[nearest] @ self.axes_, self.usual_, self.weights_)
        return seen, away.reshape(seen.shape)

    def _features(self, X: Stack) -> Matrix:
        return self._seen(X).reshape(len(X), -1)

    def _seen(self, X: Stack) -> Stack:
        return self.form_.seen(coarse(X, self.MAX_POINTS) / self.scale_)


def usual_axes(scatter: Matrix, pool_axes: Matrix, samples: int) -> tuple[Matrix, Vector]:
    """The axes of the `scatter` of samples about their pools, and a square's weight along each."""
    # With the pools' axes, these span at most half as many directions as there are samples.
    count = min(MAX_USUAL, samples // (2 * POOL))
    span = orth(np.vstack([pool_axes, principal_components(scatter, 0.9).axes[:count]]).T)
    powers, turns = decomposed((scatter @ span).T @ (scatter @ span))
    # Axes that vary more than the average one are discounted. Among few samples with many
    # points every axis would, so the average is over no more than four axes a sample.
    average = np.square(scatter).sum() / min(scatter.shape[1], 4 * len(scatter)) or 1.0
    return (span @ turns).T, np.maximum(average / np.maximum(powers, average), LEAST_WEIGHT)


def held_out_groups(samples: Samples, count: int, seed: int) -> tuple[Vector, list[Split]]:
    """What is held out together, and `count` splits. Of under three groups, single samples are."""
    several = len(np.unique(samples.groups)) > 2
    groups = samples.groups if several else np.arange(len(samples))
    return groups, grouped_splits(groups, samples.strata, count, seed)


def held_out_novelty(
    steps: Steps, samples: Samples, seed: int
) -> tuple[Vector, list[list[HeldSet]]]:
    """How novel real samples, and sets of them, look when their groups are held out."""
    groups, splits = held_out_groups(samples, FOLDS, seed)

    def novelty(split: Split) -> tuple[Vector, list[HeldSet]]:
        known, unseen = map(samples.take, split)
        *preparation, last = fit_steps(steps, known)
        away = last.departures(transformed(preparation, unseen.X, unseen.context))[1]
        away = away.reshape(len(unseen), -1)
        sets = held_sets(samples, split[1], away) if groups is samples.groups else []
        return np.linalg.norm(away, axis=1), sets

    distances = np.empty(len(samples))
    found, sets = zip(
        *over_splits(novelty, groups, splits, "Learning what is familiar", shared=samples.X),
        strict=True,
    )
    distances[np.concatenate([test for _, test in splits])] = np.concatenate(found)
    return distances, list(sets)


def familiar_limit(distances: Vector, false_alarms: float) -> float:
    return max(float(np.quantile(distances, 1 - false_alarms)), 1e-9)


def departing_columns(departure: Vector, names: Sequence[str]) -> str:
    """`names` are those of the first columns, which hold the numbers."""
    sizes = np.abs(departure[: len(names)])
    largest = [at for at in np.argsort(-sizes)[:3] if sizes[at] > 0.6 * np.abs(departure).max()]
    return ", ".join(f"{'high' if departure[at] > 0 else 'low'} {names[at]}" for at in largest)


def departing_place(departure: Vector | Matrix, axes: Sequence[Axis]) -> str:
    smooth = uniform_filter(departure, 3)
    return place_text(smooth, np.unravel_index(np.abs(smooth).argmax(), smooth.shape), axes)


def place_text(departure: Vector | Matrix, place: Sequence[int], axes: Sequence[Axis]) -> str:
    parts = [
        f"{axis.name.replace('_', ' ')} {axis.values[at]:.4g} {axis.unit}".strip()
        for axis, at in zip(pooled_axes(axes, departure.shape), place, strict=True)
    ]
    return f"{'more' if departure[tuple(place)] > 0 else 'less'} signal at {', '.join(parts)}"


def pooled_axes(axes: Sequence[Axis], shape: Sequence[int]) -> list[Axis]:
    """The axes of records that were pooled to this `shape`."""
    pooled = []
    for axis, size in zip(axes, shape, strict=True):
        step = -(-len(axis.values) // size)
        middles = np.minimum(step * np.arange(size) + step // 2, len(axis.values) - 1)
        pooled.append(replace(axis, values=axis.values[middles]))
    return pooled
