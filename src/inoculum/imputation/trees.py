"""Extra trees, which find what the linear guesses miss, and fill categories."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from inoculum.core.arrays import Matrix, Vector

TREES = 24
MOST_ROWS = 3000


def predict_numbers(features: Matrix, cells: Vector, wanted: Vector, seed: int) -> Matrix:
    """Each tree's estimates for the `wanted` rows, learned from the rows where `cells` is known."""
    return _grow(ExtraTreeRegressor, features, cells, wanted, seed)


def predict_codes(features: Matrix, codes: Vector, wanted: Vector, seed: int) -> Vector:
    return majority(_grow(ExtraTreeClassifier, features, codes, wanted, seed))


def majority(votes: Matrix) -> Vector:
    """The commonest value in each column of `votes`."""
    agreeing = np.array([(votes == vote).sum(axis=0) for vote in votes])
    return np.take_along_axis(votes, agreeing.argmax(axis=0)[None], axis=0)[0]


def _grow(kind: type, features: Matrix, cells: Vector, wanted: Vector, seed: int) -> Matrix:
    # A forest object would spend longer checking its arguments than growing these small trees.
    random = np.random.RandomState(seed)
    features = features.astype(np.float32)
    known, asked = np.flatnonzero(np.isfinite(cells)), features[wanted]
    estimates = []
    with config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            rows = known if len(known) <= MOST_ROWS else random.choice(known, MOST_ROWS)
            tree = kind(min_samples_leaf=2, max_features=0.5, random_state=random)
            tree.fit(features[rows], cells[rows], check_input=False)
            estimates.append(tree.predict(asked, check_input=False))
    return np.array(estimates)
