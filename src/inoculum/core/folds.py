"""Splits that keep every group on one side."""

from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Vector

Split: TypeAlias = tuple[Vector, Vector]


def assign_folds(groups: Vector, labels: Vector | None, count: int, seed: int) -> Vector:
    """Number each sample's fold, spreading every label over the folds as evenly as groups allow.

    There are fewer than `count` folds when there are fewer groups, and none is empty.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    label_of = np.zeros_like(group_of) if labels is None else np.unique_inverse(labels)[1]
    shares = np.zeros((group_of.max() + 1, label_of.max() + 1))
    np.add.at(shares, (group_of, label_of), 1)
    shares /= shares.sum(axis=0)

    # Groups that hold much of a label go first; the jitter makes repeats differ.
    rng = np.random.default_rng(seed)
    order = np.argsort(-shares.max(axis=1) * rng.uniform(0.5, 1, len(shares)))
    held = np.zeros((min(count, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), int)
    for group in order:
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
        held[fold_of[group]] += shares[group]
    return fold_of[group_of]


def grouped_splits(groups: Vector, labels: Vector | None, count: int, seed: int) -> list[Split]:
    """Training and held-out positions for each fold of `assign_folds`."""
    folds = assign_folds(groups, labels, count, seed)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
