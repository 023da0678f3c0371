"""The GC-IMS paper's classifier: principal components, then a random forest."""

from typing import Annotated, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, winsorised
from inoculum.core.linear import binary_unit, principal_components
from inoculum.core.options import Between
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel

ROWS_PER_TREE = 2000
FEW_SAMPLES = 60  # below which leaves of three cost too much accuracy, and hold two


class _PCAForest(TargetModel):
    STORED = Stored(
        variance="variance", random_state="random_state", mean="mean_", axes="axes_", nodes="nodes_"
    )

    def __init__(
        self,
        variance: Annotated[float | None, Between(0, 1)] = 0.9,
        random_state: int | None = None,
        shareable: bool = False,
    ) -> None:
        self.variance = variance
        self.random_state = random_state
        self.shareable = shareable

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            self.mean_ = inputs.mean(axis=0)
            held = winsorised(inputs, real) if self.shareable else inputs
            # Nearly as many axes as samples would span each sample, and so give it away.
            most = max(1, len(real) // 2) if self.shareable else None
            self.axes_ = principal_components(held, self.variance).axes[:most]
            inputs = (inputs - self.mean_) @ self.axes_.T
        # scikit-learn takes very small differences for none, in inputs and targets alike.
        units = binary_unit(inputs, axis=0)
        settings = {
            "random_state": self.random_state,
            "max_samples": ROWS_PER_TREE if len(X) > ROWS_PER_TREE else None,
            "n_jobs": 1,
        }
        if is_classifier(self):
            forest = RandomForestClassifier(**settings).fit(inputs / units, targets.argmax(axis=1))
            nodes = node_arrays(forest)
        elif not self.shareable:
            unit = binary_unit(targets, axis=0)
            forest = RandomForestRegressor(**settings).fit(inputs / units, targets[:, 0] / unit)
            nodes = node_arrays(forest)
            nodes["value"] *= unit
        else:
            leaf = POOL if len(real) >= FEW_SAMPLES else 2
            nodes = _regression_nodes(inputs / units, targets[:, 0], leaf, **settings)
        splits = nodes["children"][:, 0] >= 0
        nodes["value"][splits] = 0  # unused, and they tell how many samples went each way
        for column in np.unique(nodes["feature"][splits]):
            own = splits & (nodes["feature"] == column)
            kept = nodes["threshold"][own]
            kept = _few(kept, max(2, len(real) // POOL)) if self.shareable else kept
            nodes["threshold"][own] = units[column] * kept
        self.nodes_ = nodes

    def _outputs(self, X: Stack) -> Matrix:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            inputs = (inputs - self.mean_) @ self.axes_.T
        return mean_leaf_value(self.nodes_, inputs)


class PCAForestClassifier(Classifier, _PCAForest):
    """PCA and a random forest of classification trees.

    The steps are those of *Synthetic generation of 2D data records based on Autoencoders*.

    Args:
        variance: Share of the variance that the components keep. None gives the forest the
            inputs as they are.
        random_state: Seed of the forest.
        shareable: Keep too few axes and thresholds to give a training sample back, as `train` does.
    """

    def predict_proba(self, X: Stack) -> Matrix:
        return self.outputs(X)


class PCAForestRegressor(Regressor, _PCAForest):
    """PCA and a random forest of regression trees.

    The steps are those of *Synthetic generation of 2D data records based on Autoencoders*.

    Args:
        variance: Share of the variance that the components keep. None gives the forest the
            inputs as they are.
        random_state: Seed of the forest.
        shareable: Keep too few axes and thresholds to give a training sample back, as `train` does.
    """


def _regression_nodes(inputs: Matrix, y: Vector, leaf: int, **settings: Any) -> dict[str, Matrix]:
    """Leaves hold means of `leaf` samples or more, rounded so that they cannot be solved.

    A leaf of one sample would hold its target, which marks that sample's leaf in every tree.
    """
    low, span = y.min(), np.ptp(y) or 1.0
    forest = RandomForestRegressor(min_samples_leaf=leaf, **settings)
    nodes = node_arrays(forest.fit(inputs, ((y - low) / span).astype(np.float32)))
    digits, exponents = np.frexp(nodes["value"])
    return nodes | {"value": low + span * np.ldexp(np.round(128 * digits) / 128, exponents)}


def _few(thresholds: Vector, most: int) -> Vector:
    """Each moved to the nearest of `most` quantiles. Midpoints between all neighbouring values
    would give the values back.
    """
    if len(np.unique(thresholds)) <= most:
        return thresholds
    kept = np.quantile(thresholds, (np.arange(most) + 0.5) / most, method="nearest")
    return kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, thresholds)]


def node_arrays(forest: Any) -> dict[str, Matrix]:
    """A fitted forest as plain arrays, which do not depend on the version of scikit-learn."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [np.c_[tree.children_left, tree.children_right] for tree in trees]
    return {
        "roots": roots,
        "children": np.concatenate(
            [
                np.where(pair < 0, -1, pair + root)
                for pair, root in zip(children, roots, strict=True)
            ]
        ),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value.reshape(tree.node_count, -1) for tree in trees]),
    }


def mean_leaf_value(nodes: dict[str, Matrix], X: Matrix) -> Matrix:
    """Class shares, or the target, averaged over the leaves that each row reaches."""
    X = X.astype(np.float32)  # the precision in which scikit-learn chose the thresholds
    children, trees = nodes["children"], len(nodes["roots"])
    at = np.tile(nodes["roots"], len(X))
    moving = np.flatnonzero(children[at, 0] >= 0)
    while moving.size:
        node = at[moving]
        right = X[moving // trees, nodes["feature"][node]] > nodes["threshold"][node]
        at[moving] = children[node, right.astype(int)]
        if (at[moving] <= node).any():
            raise ValueError("a tree loops back on itself")
        moving = moving[children[at[moving], 0] >= 0]
    return nodes["value"][at].reshape(len(X), trees, -1).mean(axis=1)
