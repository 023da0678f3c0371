"""Fitted scikit-learn forests as plain node arrays, which any later release can read."""

from typing import Any

import numpy as np

from inoculum.core.arrays import Matrix


def node_arrays(forest: Any) -> dict[str, Matrix]:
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
