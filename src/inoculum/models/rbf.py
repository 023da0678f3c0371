"""Radial basis networks with a Gaussian node at every training sample."""

from typing import Annotated, TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.core.folds import grouped_splits
from inoculum.core.options import Between
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier

# Widths to try, as multiples of the median distance between training samples.
WIDTHS = (0.3, 0.5, 1.0, 2.0, 4.0)
MOST_CENTRES, MOST_TUNING_SAMPLES = 1000, 300

Width: TypeAlias = Annotated[float | None, Between(0)]
Layer: TypeAlias = tuple[Stack, Stack]  # alternative weights, and their intercepts


class RBFNetwork(Classifier):
    """A kind of network gives `_weights`, its way to fit the output layer.

    The cost is cubic, so past 1,000 samples a spread of 1,000 become the centres, and a spread of
    300 tunes the width.
    """

    width: float | None

    STORED = Stored(width="width_", centres="centres_", weights="weights_", intercept="intercept_")

    def _weights(self, nodes: Matrix, targets: Matrix) -> Stack:
        """One or more (centres, classes) matrices to choose from; both inputs are centred."""
        raise NotImplementedError

    def _squared_distances(self, X: Matrix, centres: Matrix) -> Matrix:
        return squared_distances(X, centres)

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        X = X.reshape(len(X), -1).astype(float)
        labels = targets.argmax(axis=1)
        centres = _spread(labels, MOST_CENTRES)
        self.centres_ = X[centres]
        squares = self._squared_distances(X, self.centres_)

        picked = _spread(labels[real], MOST_TUNING_SAMPLES)
        tuning = real[picked]
        among = (
            squares[np.ix_(tuning, tuning)]
            if len(centres) == len(X)
            else self._squared_distances(X[tuning], X[tuning])
        )
        self.width_, choice = self._tuned(among, targets[tuning], groups[picked])
        weights, intercepts = self._layer(_nodes(squares, self.width_), targets)
        self.weights_, self.intercept_ = weights[choice], intercepts[choice]

    def _outputs(self, X: Stack) -> Matrix:
        squares = self._squared_distances(X.reshape(len(X), -1).astype(float), self.centres_)
        return nearness_to_one(_nodes(squares, self.width_) @ self.weights_ + self.intercept_)

    def _layer(self, nodes: Matrix, targets: Matrix) -> Layer:
        middle, level = nodes.mean(axis=0), targets.mean(axis=0)
        weights = self._weights(nodes - middle, targets - level)
        return weights, level - (middle @ weights)[:, None]

    def _tuned(self, squares: Matrix, targets: Matrix, groups: Vector) -> tuple[float, int]:
        """The width and the choice of weights with the least error on held-out groups."""
        apart = squares[squares > 1e-12 * squares.max()]
        typical = float(np.sqrt(np.median(apart))) if apart.size else 1.0
        widths = [self.width] if self.width else [typical * share for share in WIDTHS]
        if len(np.unique(groups)) < 2:
            return widths[len(widths) // 2], 0
        splits = grouped_splits(groups, targets.argmax(axis=1), 5, seed=0)
        errors = np.array(
            [
                sum(self._errors(_nodes(squares, width), targets, *split) for split in splits)
                for width in widths
            ]
        )
        at, choice = np.unravel_index(errors.argmin(), errors.shape)
        return widths[at], int(choice)

    def _errors(self, nodes: Matrix, targets: Matrix, train: Vector, test: Vector) -> Vector:
        weights, intercepts = self._layer(nodes[np.ix_(train, train)], targets[train])
        outputs = nodes[np.ix_(test, train)] @ weights + intercepts
        return np.square(np.clip(outputs, -0.5, 1.5) - targets[test]).sum(axis=(1, 2))


def nearness_to_one(outputs: Matrix) -> Matrix:
    """The paper calls the class whose output is nearest to 1, which need not be the largest."""
    return 1 - np.abs(1 - outputs)


def _nodes(squares: Matrix, width: float) -> Matrix:
    return np.exp(-np.minimum(squares / (2 * width**2), 100))


def _spread(labels: Vector, most: int) -> Vector:
    """At most `most` positions, with every class in its proportion."""
    if len(labels) <= most:
        return np.arange(len(labels))
    return np.argsort(labels, kind="stable")[np.linspace(0, len(labels) - 1, most).astype(int)]
