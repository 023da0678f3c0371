"""The learners: what a lab would do by hand, Gaussian processes across batches, and extra trees.

Each also forecasts every past batch without its help.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.folds import interleaved_splits
from inoculum.data.growth import roots
from inoculum.forecasting.problem import Problem

_NOISE = 0.1  # of the variance between batches
_LEVEL = 5.0  # prior variance of the mean, which is all but free
_DESIGN = 2.0
_SHARPNESS = 10.0
_TREES, _TREE_NODES, _BATCHES_TO_A_LEAF = 32, 6, 60
_LEFT_OUT = 4  # each tree goes without a quarter of the batches, and forecasts those
MEAN_CURVE, LAST_VALUE, SAME_DESIGN = "mean past curve", "last value", "mean curve, same design"
MEAN_CHANGE = "last value and mean change"
OF_VALUES = (LAST_VALUE, MEAN_CHANGE)  # these can forecast nothing but a column's later values


def _mean_tail(problem: Problem) -> Stack:
    return _average(problem.tails, np.ones_like(problem.unlikeness))


def _last_value(problem: Problem) -> Stack:
    return np.repeat(problem.heads[:, -1:], problem.tails.shape[1], axis=1)


def _mean_change(problem: Problem) -> Stack:
    """The last value, changed by as much as past batches changed from there."""
    changes = problem.tails - problem.heads[: problem.past, -1:]
    return _last_value(problem) + _average(changes, np.ones_like(problem.unlikeness))


def _same_design(problem: Problem) -> Stack:
    """The mean curve of the batches with the same design, or else with the nearest one."""
    unlikeness = problem.unlikeness + 1e9 * np.eye(*problem.unlikeness.shape)
    return _average(problem.tails, unlikeness <= unlikeness.min(axis=1, keepdims=True) + 1e-3)


def _average(curves: Stack, weights: Matrix) -> Stack:
    weights = weights * (1 - np.eye(*weights.shape))
    return np.tensordot(weights / weights.sum(axis=1, keepdims=True), curves, 1)


def _alike_overall(problem: Problem) -> Stack:
    """Likeness of all columns and of the design."""
    tails = problem.tails.reshape(problem.past, -1)
    return _regress(_likeness(problem), tails, problem).reshape(-1, *problem.tails.shape[1:])


def _alike_in_column(problem: Problem) -> Stack:
    """Likeness overall and in the column itself at once, and a slope on its last value."""
    overall = _likeness(problem)
    kernels = (overall * own + slope / 2 for own, slope, _ in _column_kernels(problem))
    return _by_column(kernels, problem)


def _alike_in_growth(problem: Problem) -> Stack:
    """Alike batches multiply a column by alike factors, so what is absent stays absent."""
    overall = _likeness(problem)
    kernels = (
        overall * size + slope / 2 + own / 6 for own, slope, size in _column_kernels(problem)
    )
    return _by_column(kernels, problem)


def _by_column(kernels: Iterator[Matrix], problem: Problem) -> Stack:
    columns = [
        _regress(kernel, problem.tails[:, :, at], problem) for at, kernel in enumerate(kernels)
    ]
    return np.stack(columns, axis=-1)


def _regress(kernel: Matrix, targets: Matrix, problem: Problem) -> Matrix:
    """Leave-one-out predictions for the past batches, which have a closed form, then the others."""
    past, mean = len(targets), targets.mean(axis=0)
    # A batch that began like no other falls back on those of its design, not on the mean of all.
    kernel = kernel + _LEVEL + _DESIGN * np.exp(-problem.unlikeness)
    inverse = np.linalg.inv(kernel[:past] + _NOISE * np.eye(past))
    weights = inverse @ (targets - mean)
    left_out = targets - weights / np.diag(inverse)[:, None]
    return np.concatenate([left_out, mean + kernel[past:] @ weights])


def _likeness(problem: Problem) -> Matrix:
    return _gaussian(roots(problem.heads), problem.past) * np.exp(-problem.unlikeness)


def _column_kernels(problem: Problem) -> Iterator[tuple[Matrix, Matrix, Matrix]]:
    """For each column: likeness of its early values, and products of the last and of its root."""
    past = problem.past
    for heads in np.moveaxis(problem.heads, -1, 0):
        last, root = _standard(heads[:, -1:], past), roots(heads[:, -1:])
        root = root / np.sqrt(np.mean(root[:past] ** 2) + 1e-12)
        yield _gaussian(roots(heads), past), last * last[:past].T, root * root[:past].T


def _gaussian(heads: Stack, past: int) -> Matrix:
    """The latest sample counts as much as all samples together."""
    distances = np.zeros((len(heads), past))
    for cells in (heads[:, -1], heads):
        standard = _standard(cells.reshape(len(cells), -1), past)
        squares = cdist(standard, standard[:past], "sqeuclidean")
        distances += squares / max(squares[:past].mean(), 1e-12)
    return np.exp(-distances / 4)


def _standard(values: Matrix, past: int) -> Matrix:
    spread = values[:past].std(axis=0)
    return (values - values[:past].mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)


def _linear_in_head(problem: Problem) -> Stack:
    """Straight in the column's early values, which averages out their noise and reads its slope."""
    heads = np.moveaxis(problem.heads - problem.heads[: problem.past].mean(axis=0), -1, 0)
    products = heads @ heads[:, : problem.past].mT
    sizes = np.trace(products, axis1=1, axis2=2)[:, None, None] / problem.past
    return _by_column(iter(_SHARPNESS * products / (sizes + 1e-12)), problem)


def _extra_trees(problem: Problem) -> Stack:
    """They find the few early values that decide a column."""
    heads = problem.heads[:, :: -1 - problem.heads.shape[1] // _TREE_NODES]
    features = np.c_[heads.reshape(len(heads), -1), problem.design].astype(np.float32)
    state = np.random.RandomState(problem.seed)
    sums = np.zeros((len(features), *problem.tails.shape[1:]))
    votes, leaf = np.zeros(len(features)), 1 + problem.past // _BATCHES_TO_A_LEAF
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES // _LEFT_OUT):
            for known, held in interleaved_splits(state.permutation(problem.past), _LEFT_OUT):
                asked = np.r_[held, problem.past : len(features)]
                seen, wanted, tails = features[known], features[asked], problem.tails[known]
                votes[asked] += 1
                for at in range(sums.shape[2]):
                    tree = ExtraTreeRegressor(min_samples_leaf=leaf, random_state=state)
                    tree.fit(seen, tails[:, :, at], check_input=False)
                    sums[asked, :, at] += tree.tree_.predict(wanted).reshape(len(wanted), -1)
    return sums / votes[:, None, None]


def learners_for(problem: Problem) -> dict[str, Callable[[Problem], Stack]]:
    """Trees take most of the time, and repay it only where there are columns to choose among."""
    has_choice = problem.heads.shape[2] > 2
    return {name: one for name, (one, _) in LEARNERS.items() if has_choice or one != _extra_trees}


# Each learner with its weight before any evidence.
LEARNERS = {
    MEAN_CURVE: (_mean_tail, 0.0),
    LAST_VALUE: (_last_value, 0.0),
    MEAN_CHANGE: (_mean_change, 0.1),
    SAME_DESIGN: (_same_design, 0.1),
    "batches alike overall": (_alike_overall, 0.15),
    "batches alike in the column": (_alike_in_column, 0.15),
    "batches alike in growth": (_alike_in_growth, 0.2),
    "straight in the early values": (_linear_in_head, 0.1),
    "extra trees": (_extra_trees, 0.2),
}
