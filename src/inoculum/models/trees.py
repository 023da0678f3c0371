"""Forests as plain arrays, which do not depend on the version of scikit-learn."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from inoculum.core.arrays import Matrix

Nodes: TypeAlias = dict[str, Matrix]

TREES, ROWS_PER_TREE = 100, 2000


def random_forest(inputs: Matrix, targets: Matrix, seed: int | None, **settings: Any) -> Nodes:
    """Breiman's forest. On indicators of classes, squared error is the Gini impurity.

    scikit-learn's own forest spends most of a small fit on checking and copying each tree.
    """
    rng, count = check_random_state(seed), len(inputs)
    inputs, targets = np.asfortranarray(inputs, np.float32), np.ascontiguousarray(targets, float)
    tree, trees = DecisionTreeRegressor(random_state=rng, **settings), []
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for drawn in rng.randint(count, size=(TREES, min(count, ROWS_PER_TREE))):
            times = np.bincount(drawn, minlength=count).astype(float)
            trees.append(tree.fit(inputs, targets, times, check_input=False).tree_)
    return node_arrays(trees)


def node_arrays(trees: Sequence[Any]) -> Nodes:
    """From the `tree_` of each of scikit-learn's trees."""
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> Matrix:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = np.c_[joined("children_left"), joined("children_right")]
    return {
        "roots": roots,
        "children": np.where(children < 0, -1, children + np.repeat(roots, sizes)[:, None]),
        "feature": joined("feature"),
        "threshold": joined("threshold"),
        "value": joined("value").reshape(sum(sizes), -1),
    }


def mean_leaf_value(nodes: Nodes, X: Matrix) -> Matrix:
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
