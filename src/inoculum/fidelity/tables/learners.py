"""What forests make of synthetic rows: whether they can spot them, and learn from them."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import nearest_rows
from inoculum.core.folds import Split, assign_folds, following_folds, over_splits, splits_of
from inoculum.core.scoring import BalancedAccuracy, RSquared
from inoculum.fidelity.tables.sides import Scale, Side

FOLDS = 3
TREES = 50
MOST_TRIED = 30  # columns at a split of a regression tree


@dataclass(frozen=True)
class Utility:
    """Scores on real rows of forests that were trained on `made` rows, and on other `real` ones."""

    target: str
    metric: str
    chance: float
    made: float
    real: float
    error: float  # the standard error of their difference


def detection(real: Side, made: Side, scale: Scale, seed: int) -> float:
    """The area under the ROC curve, as the mean over folds; 0.5 when nothing tells them apart."""
    pool, is_made = _pooled(real, made)
    splits = splits_of(_paired_folds(real, made, scale, seed))
    splits = [split for split in splits if all(len(set(is_made[rows])) == 2 for rows in split)]
    forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=seed)
    areas = detection_areas(forest, scale.features(pool), is_made, pool.batches, splits)
    return float(np.mean(areas)) if areas else np.nan


def detection_areas(
    forest: RandomForestClassifier, X: Matrix, is_made: Vector, groups: Vector, splits: list[Split]
) -> list[float]:
    """The AUC on each split."""

    def area(split: Split) -> float:
        fitted = clone(forest).fit(X[split[0]], is_made[split[0]])
        return roc_auc_score(is_made[split[1]], fitted.predict_proba(X[split[1]])[:, 1])

    return over_splits(area, groups, splits, "Detecting", prefer="threads")


def utility(
    real: Side, made: Side, unseen: Side | None, scale: Scale, target: str, seed: int
) -> Utility | None:
    """Scored on the `unseen` rows, or else on each fold of the real ones; None if too few."""
    at, numeric = scale.names.index(target), target in scale.numbers
    real, made = (side.take(~np.isnan(side.values[:, at])) for side in (real, made))
    scored = real if unseen is None else unseen.take(~np.isnan(unseen.values[:, at]))
    if len(scale.names) < 2 or not len(made) or min(len(real), len(scored)) < 2 * FOLDS:
        return None
    pool, side_of = _pooled(real, made, *([] if unseen is None else [scored]))
    folds = side_of == 2
    if unseen is None:
        folds = _paired_folds(real, made, scale, seed, None if numeric else at)
    tested = side_of == (0 if unseen is None else 2)
    splits = [
        (train[side_of[train] == teacher], test[tested[test]])
        for teacher in (1, 0)
        for train, test in splits_of(folds)
        if tested[test].any()
    ]
    if not all(len(train) for train, _ in splits) or np.ptp(scored.values[:, at]) == 0:
        return None

    work = partial(_calls, scale.features(pool, without=at), pool.values[:, at], numeric, seed)
    with warnings.catch_warnings():  # the table's roles have said that these are classes
        warnings.filterwarnings("ignore", "The number of unique classes")
        calls = over_splits(work, pool.batches, splits, "Training", prefer="threads")
    scored = pool.take(np.concatenate([test for _, test in splits[: len(splits) // 2]]))
    truth = scored.values[:, at]
    scoring = (RSquared if numeric else BalancedAccuracy)(truth, scored.batches)
    outputs = np.concatenate(calls).reshape(2, -1)
    both = scoring.contributions(outputs[..., None]) if numeric else 1.0 * (outputs == truth)
    with_made, with_real = (scoring.value(earned[None]) for earned in both)
    error = scoring.standard_error(np.diff(both, axis=0))
    return Utility(target, scoring.name, scoring.chance, with_made, with_real, error)


def _calls(X: Matrix, y: Vector, numeric: bool, seed: int, split: Split) -> Vector:
    if numeric:
        tried = min(X.shape[1], max(MOST_TRIED, X.shape[1] // 20))
        forest = RandomForestRegressor(TREES, max_features=tried, random_state=seed)
    else:
        forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=seed)
    return forest.fit(X[split[0]], y[split[0]]).predict(X[split[1]])


def _pooled(*sides: Side) -> tuple[Side, Vector]:
    """All their rows, with each side's groups as batches of their own; and each row's side."""
    side_of = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    groups = np.concatenate([side.groups for side in sides])
    return Side(
        np.vstack([side.values for side in sides]), groups + side_of * (groups.max() + 1)
    ), side_of


def _paired_folds(
    real: Side, made: Side, scale: Scale, seed: int, classes: int | None = None
) -> Vector:
    """Folds of the real rows and then the made ones, balanced in the column `classes`.

    Made batches go with the real ones most like them. A near copy is then held out with its
    original, so it cannot give away a real row's target.
    """
    labels, made_labels = (
        np.zeros(len(side)) if classes is None else side.values[:, classes] for side in (real, made)
    )
    folds = assign_folds(real.groups, labels, FOLDS, seed)
    twins = nearest_rows(scale.features(made), scale.features(real))
    return np.r_[folds, following_folds(folds, labels, twins, made.groups, made_labels)]
