"""Finding, for one column, the real courses that are like each new one in what is made so far."""

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.matrix import indicators
from inoculum.synthesis.tables.coding import Coded

TREES = 5
TREE_INPUTS = 14
LINEAR_INPUTS = 48
LEVELS = np.arange(12)  # of a category, the commonest
STAGES = 12
# In a wide table, inputs are sought among this many of the first columns and of the latest.
REACH = 96


class Likeness:
    """Random trees and a ridge regression that predict column `at` from the columns before it.

    Rows are alike when they share leaves and predictions. `scores` are standardised ranks.
    """

    def __init__(self, coded: Coded, scores: Matrix, at: int, rng: Generator) -> None:
        self.stages = coded.courses.stages
        categories = coded.codebook.categories
        ranked = _by_relevance(coded.kept, list(categories), scores, at)
        self.inputs = ranked[:TREE_INPUTS]
        # Trees see single precision, and take a range under 1e-7 for none.
        self.units = 2.0 ** np.frexp(np.ptp(coded.values[:, self.inputs], axis=0))[1]
        self.numbers = [j for j in ranked[:LINEAR_INPUTS] if j not in categories]
        self.categories = [j for j in self.inputs if j in categories][:4]

        known = np.flatnonzero(coded.measured[:, at])
        column = coded.values[known, at]
        if at in categories:
            target, column = indicators(column, LEVELS[: categories[at]]), 0 * column
        else:
            # Ranks separate the small values, and the values themselves the large ones.
            target = rankdata(column) / len(column) + column / (np.ptp(column) or 1)
        self._fit_ridge(self._design(coded.values)[known], column, self.stages[known])
        features, self.predictions = self._features(coded.values, self.stages)
        leaf = max(3, len(known) // 2000)
        self.trees = [_grow(features[known], target, leaf, rng) for _ in range(TREES)]
        self.leaves = self._leaves(features)

        flat = self.leaves[:, known].ravel()
        self.occupants = known[np.argsort(flat, kind="stable") % len(known)]
        self.sizes = np.bincount(flat)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def locate(self, made: Matrix, stages: Vector) -> tuple[Matrix, Vector]:
        """The leaves (trees, rows) of made rows, and their predictions."""
        features, predictions = self._features(made, stages)
        return self._leaves(features), predictions

    def neighbours(self, leaves: Matrix, rng: Generator) -> Matrix:
        """A real row from each of `leaves`."""
        return self.occupants[self.starts[leaves] + rng.integers(self.sizes[leaves])]

    def between(self, leaves: Matrix, predictions: Vector, stages: Vector, real: Matrix) -> Matrix:
        """How like each made row is to its `real` rows (made rows, candidates); at most 1."""
        shared = sum(
            own[real] == made[:, None] for own, made in zip(self.leaves, leaves, strict=True)
        )
        unlike = np.abs(self.predictions[real] - predictions[:, None])
        return shared / TREES - unlike - 3 * np.abs(self.stages[real] - stages[:, None])

    def _design(self, values: Matrix) -> Matrix:
        flags = [indicators(values[:, j], LEVELS) for j in self.categories]
        return np.hstack([values[:, self.numbers], *flags])

    def _fit_ridge(self, design: Matrix, column: Vector, stages: Vector) -> None:
        """It explains departures from the mean curve, in units of their deviation."""
        joint, stage = np.c_[design, column], (stages * STAGES).astype(int)
        flags = indicators(stage, np.arange(STAGES))
        means = flags.T @ joint / np.maximum(flags.sum(axis=0), 1)[:, None]
        joint -= means[stage]
        deviations = joint.std(axis=0)
        deviations[deviations <= 1e-9 * np.abs(means).max(axis=0)] = np.inf
        joint /= deviations
        inputs, width = joint[:, :-1], design.shape[1]
        gram = inputs.T @ inputs + (np.isfinite(deviations).sum() + 4) * np.eye(width)
        self.weights = np.linalg.solve(gram, inputs.T @ joint[:, -1]) / deviations[:-1]
        self.offsets = means[:, :-1] @ self.weights

    def _features(self, values: Matrix, stages: Vector) -> tuple[Matrix, Vector]:
        offsets = self.offsets[(stages * STAGES).astype(int)]
        predictions = self._design(values) @ self.weights - offsets
        features = np.c_[stages, predictions, values[:, self.inputs] / self.units]
        return np.ascontiguousarray(features, np.float32), predictions

    def _leaves(self, features: Matrix) -> Matrix:
        """Leaves are numbered through all the trees."""
        firsts = np.cumsum([0, *(tree.tree_.node_count for tree in self.trees[:-1])])
        leaves = np.array([tree.tree_.apply(features) for tree in self.trees])
        return (leaves + firsts[:, None]).astype(np.int32)


def _by_relevance(kept: int, categories: list[int], scores: Matrix, at: int) -> list[int]:
    earlier = np.union1d(np.arange(min(at, REACH)), np.arange(max(0, at - REACH), at))
    relevance = np.abs(scores[:, at] @ scores[:, earlier]) / len(scores)
    # Correlation understates categories, and the design matters even where it is weak.
    relevance += 0.3 * np.isin(earlier, [*range(kept), *categories]) * (relevance > 0)
    return earlier[np.argsort(-relevance, kind="stable")].tolist()


def _grow(features: Matrix, target: Matrix, leaf: int, rng: Generator) -> ExtraTreeRegressor:
    # Checking and seeding would take longer than growing so small a tree.
    seed = np.random.RandomState(rng.bit_generator)
    tree = ExtraTreeRegressor(min_samples_leaf=leaf, max_features=None, random_state=seed)
    with config_context(skip_parameter_validation=True):
        return tree.fit(features, target, check_input=False)


def deal(merits: Matrix, slots: Matrix, tolerance: float) -> Vector:
    """Choose a candidate for each row, so that few slots are taken twice.

    Donors drawn independently would double some real curves and lose others. A row gives way to
    one of more merit, unless that leaves it more than `tolerance` below its best.
    """
    choices = merits.argmax(axis=1)
    merits = np.where(merits >= merits.max(axis=1, keepdims=True) - tolerance, merits, -np.inf)
    waiting, taken = np.arange(len(merits)), np.zeros(slots.max() + 1, bool)
    for _ in range(6):
        free = np.where(taken[slots[waiting]], -np.inf, merits[waiting])
        best = free.max(axis=1)
        order = np.argsort(-best)[: np.isfinite(best).sum()]
        waiting, wishes = waiting[order], free.argmax(axis=1)[order]
        granted, winners = np.unique(slots[waiting, wishes], return_index=True)
        choices[waiting[winners]], taken[granted] = wishes[winners], True
        waiting = np.delete(waiting, winners)
        if not len(waiting):
            break
    return choices
