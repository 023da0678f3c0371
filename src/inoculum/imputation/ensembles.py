"""The paper's multiple imputation ensembles: an imputer, then bagged or stacked regressors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from scipy.optimize import nnls
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import grouped_splits
from inoculum.imputation.base import Seed, allowing_rare_levels
from inoculum.imputation.chained import MICEImputer
from inoculum.imputation.donors import Coding, DonorImputer, consensus

_TREE = {"min_samples_leaf": 2, "random_state": 0}
_FOREST = {"n_estimators": 20, "max_features": 0.5, **_TREE}
# For numbers, and for categories.
MEMBERS: dict[str, tuple[type, type, Mapping[str, Any]]] = {
    "support vector": (SVR, SVC, {}),
    "tree": (DecisionTreeRegressor, DecisionTreeClassifier, _TREE),
    "forest": (RandomForestRegressor, RandomForestClassifier, _FOREST),
    "linear": (Ridge, RidgeClassifier, {}),
}
BAGS = 5
FOLDS = 3
MOST_ROWS = 2000  # support vectors cost the square of these, or more


@dataclass(eq=False, repr=False)
class EnsembleImputer(DonorImputer):
    """An imputer completes the predictors; four regressors then predict each gap.

    Categories go by weighted vote.

    Args:
        imputer: Completes the predictors; MICE by default.
        combine: `bagging` fits the regressors to bootstrap samples, each of another imputation, and
            averages them. `stacking` weighs them by their cross-validated predictions.
        categories: Positions of the columns that hold codes of categories.
        random_state: Seed of every random choice.
    """

    imputer: DonorImputer | None = None
    combine: Literal["bagging", "stacking"] = "stacking"
    categories: Sequence[int] = ()
    random_state: Seed = None

    def complete(self, table: Coding, rng: Generator) -> Stack:
        return self.complete_with_members(table, rng)[:1]

    def complete_with_members(self, table: Coding, rng: Generator) -> Stack:
        """The ensemble's table, followed by the table of each of `MEMBERS` alone."""
        imputer = self.imputer or MICEImputer(BAGS)
        if self.combine == "bagging":
            combine, draws = _bag, imputer.several(table, BAGS, rng)
        else:
            combine, draws = _stack, consensus(imputer.complete(table, rng), self.categories)[None]
        encoded = np.array([table.encode(draw) for draw in draws])
        tables = np.repeat(draws[:1], 1 + len(MEMBERS), axis=0)
        for column in table.incomplete:
            known = rng.permutation(table.known(column))[:MOST_ROWS]
            pairs = zip(encoded, draws, strict=True)
            features = np.array([_features(table, column, *pair) for pair in pairs])
            if len(known) >= FOLDS and features.size:
                members, weights = combine(table, column, features, known, rng)
                scores = [np.tensordot(weights, members, 1), *members]
                tables[:, table.gaps[:, column], column] = [
                    table.decode_column(score, column) for score in scores
                ]
        return tables


def _features(table: Coding, column: int, encoded: Matrix, draw: Matrix) -> Matrix:
    return np.column_stack([encoded[:, table.predictors[column]], *table.level_means(draw, column)])


def _bag(
    table: Coding, column: int, features: Stack, known: Vector, rng: Generator
) -> tuple[Stack, Vector]:
    gaps = table.gaps[:, column]
    bags = [_predict(table, column, one, rng.choice(known, len(known)), gaps) for one in features]
    return np.mean(bags, axis=0), np.full(len(MEMBERS), 1 / len(MEMBERS))


def _stack(
    table: Coding, column: int, features: Stack, known: Vector, rng: Generator
) -> tuple[Stack, Vector]:
    splits = grouped_splits(known, None, FOLDS, int(rng.integers(2**30)))
    unseen = [_predict(table, column, features[0], known[a], known[b]) for a, b in splits]
    held = known[np.concatenate([b for _, b in splits])]
    truth = table.encode_column(table.values[held, column], column)
    weights = nnls(np.hstack(unseen).reshape(len(MEMBERS), -1).T, truth.ravel())[0]
    return _predict(table, column, features[0], known, table.gaps[:, column]), weights


def _predict(table: Coding, column: int, features: Matrix, known: Vector, wanted: Vector) -> Stack:
    """Each member's encoded predictions, as (members, wanted rows, levels or 1)."""
    cells, asked = table.values[known, column], features[wanted]
    levels, codes = np.unique_inverse(cells)
    predictions = []
    for regressor, classifier, settings in MEMBERS.values():
        if len(levels) == 1:
            predictions.append(table.encode_column(levels.repeat(len(asked)), column))
        elif column in table.levels:
            with allowing_rare_levels():
                said = classifier(**settings).fit(features[known], codes).predict(asked)
            predictions.append(table.encode_column(levels[said], column))
        else:
            scores = table.encode_column(cells, column)[:, 0]
            said = regressor(**settings).fit(features[known], scores).predict(asked)
            predictions.append(said[:, None])
    return np.array(predictions)
