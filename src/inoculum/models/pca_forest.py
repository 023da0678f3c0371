"""The GC-IMS paper's classifier: principal components, then a default random forest."""

from typing import Annotated, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.core.options import Between
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel

ROWS_PER_TREE = 2000


class _PCAForest(TargetModel):
    STORED = Stored(
        variance="variance", random_state="random_state", mean="mean_", axes="axes_", nodes="nodes_"
    )

    def __init__(
        self,
        variance: Annotated[float | None, Between(0, 1)] = 0.9,
        random_state: int | None = None,
    ) -> None:
        self.variance = variance
        self.random_state = random_state

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            self.mean_ = inputs.mean(axis=0)
            self.axes_, _, inputs = principal_components(inputs, self.variance)
        kind = RandomForestClassifier if is_classifier(self) else RandomForestRegressor
        forest = kind(
            random_state=self.random_state,
            max_samples=ROWS_PER_TREE if len(X) > ROWS_PER_TREE else None,
            n_jobs=1,
        )
        y = targets.argmax(axis=1) if is_classifier(self) else targets[:, 0]
        self.nodes_ = node_arrays(forest.fit(inputs, y))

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
    """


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
