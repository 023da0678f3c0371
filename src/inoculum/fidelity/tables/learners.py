"""What forests make of synthetic rows: whether they can spot them, and learn from them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import nearest_rows
from inoculum.core.folds import assign_folds
from inoculum.core.parallel import parallel_map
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


def paired_folds(
    real: Side, made: Side, scale: Scale, seed: int, classes: int | None = None
) -> tuple[Vector, Vector]:
    """Folds of whole batches, in which made batches go with the real ones most like them.

    A near copy is then held out with its original, so it cannot give away a real row's target.
    Each fold takes its share of the made rows, even when they all resemble one real batch, and
    its share of each class in the column `classes`.
    """
    labels, made_labels = (
        np.zeros(len(side)) if classes is None else side.values[:, classes] for side in (real, made)
    )
    real_folds = assign_folds(real.groups, labels, FOLDS, seed)
    _, firsts, groups, sizes = np.unique_all(made.groups)
    votes = np.zeros((len(sizes), FOLDS))
    twins = nearest_rows(scale.features(made), scale.features(real))
    np.add.at(votes, (groups, real_folds[twins]), 1)
    folds = votes.argmax(axis=1)
    order = np.argsort(folds, kind="stable")
    for label in np.unique(labels):
        own = order[made_labels[firsts[order]] == label]
        ends = np.cumsum(np.bincount(real_folds[labels == label])) / np.sum(labels == label)
        folds[own] = np.searchsorted(
            ends * sizes[own].sum(), np.cumsum(sizes[own]) - sizes[own] / 2
        )
    return real_folds, folds[groups]


def detection(real: Side, made: Side, scale: Scale, seed: int) -> float:
    """The area under the ROC curve, as the mean over folds; 0.5 when nothing tells them apart."""
    X = np.vstack([scale.features(real), scale.features(made)])
    y = np.repeat([0, 1], [len(real), len(made)])
    folds = np.concatenate(paired_folds(real, made, scale, seed))
    tests = [folds == k for k in range(FOLDS)]
    tests = [test for test in tests if len(set(y[test])) == len(set(y[~test])) == 2]
    areas = list(parallel_map(partial(_area, X, y, seed), tests, "Detecting", prefer="threads"))
    return float(np.mean(areas)) if areas else np.nan


def _area(X: Matrix, y: Vector, seed: int, test: Vector) -> float:
    forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=seed)
    return roc_auc_score(y[test], forest.fit(X[~test], y[~test]).predict_proba(X[test])[:, 1])


def utility(
    real: Side, made: Side, unseen: Side | None, scale: Scale, target: str, seed: int
) -> Utility | None:
    """Scored on the `unseen` rows, or else on each fold of the real ones; None if too few."""
    at, numeric = scale.names.index(target), target in scale.numbers
    real, made = (side.take(~np.isnan(side.values[:, at])) for side in (real, made))
    scored = real if unseen is None else unseen.take(~np.isnan(unseen.values[:, at]))
    if len(scale.names) < 2 or not len(made) or min(len(real), len(scored)) < 2 * FOLDS:
        return None
    if unseen is None:
        real_folds, made_folds = paired_folds(real, made, scale, seed, None if numeric else at)
        tests = [np.flatnonzero(real_folds == k) for k in np.unique(real_folds)]
        trainings = [
            side.take(folds != k)
            for side, folds in ((made, made_folds), (real, real_folds))
            for k in np.unique(real_folds)
        ]
    else:
        tests, trainings = [np.arange(len(scored))], [made, real]
    if not all(map(len, trainings)) or np.ptp(scored.values[:, at]) == 0:
        return None

    jobs = list(zip(trainings, [scored.take(test) for test in tests] * 2, strict=True))
    calls = list(parallel_map(partial(_calls, scale, at, seed), jobs, "Training", prefer="threads"))
    scored = scored.take(np.concatenate(tests))
    truth = scored.values[:, at]
    scoring = (RSquared if numeric else BalancedAccuracy)(truth, scored.groups)
    outputs = np.concatenate(calls).reshape(2, -1)
    both = scoring.contributions(outputs[..., None]) if numeric else 1.0 * (outputs == truth)
    with_made, with_real = (scoring.value(earned[None]) for earned in both)
    error = scoring.standard_error(np.diff(both, axis=0))
    return Utility(target, scoring.name, scoring.chance, with_made, with_real, error)


def _calls(scale: Scale, at: int, seed: int, job: tuple[Side, Side]) -> Vector:
    X, unseen = (scale.features(side, without=at) for side in job)
    if at < len(scale.numbers):
        tried = min(X.shape[1], max(MOST_TRIED, X.shape[1] // 20))
        forest = RandomForestRegressor(TREES, max_features=tried, random_state=seed)
    else:
        forest = RandomForestClassifier(TREES, class_weight="balanced", random_state=seed)
    return forest.fit(X, job[0].values[:, at]).predict(unseen)
