"""Gaussian processes across batches: those that began alike go on alike."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from inoculum.core.arrays import Matrix, Stack
from inoculum.data.growth import roots
from inoculum.forecasting.task import Task

_NOISE = 0.1  # of the variance between batches
_LEVEL = 5.0  # prior variance of the mean, which is all but free
_DESIGN = 2.0


def alike_overall(task: Task) -> Stack:
    """Likeness of all columns and of the design."""
    tails = task.tails.reshape(task.past, -1)
    return _regress(_likeness(task), tails, task).reshape(-1, *task.tails.shape[1:])


def alike_in_column(task: Task) -> Stack:
    """Likeness overall and in the column itself at once, and a slope on its last value."""
    overall = _likeness(task)
    kernels = (overall * own + slope / 2 for own, slope, _ in _column_kernels(task))
    return _by_column(kernels, task)


def alike_in_growth(task: Task) -> Stack:
    """Alike batches multiply a column by alike factors, so what is absent stays absent."""
    overall = _likeness(task)
    kernels = (overall * size + slope / 2 + own / 6 for own, slope, size in _column_kernels(task))
    return _by_column(kernels, task)


def _by_column(kernels: Iterator[Matrix], task: Task) -> Stack:
    columns = [_regress(kernel, task.tails[:, :, at], task) for at, kernel in enumerate(kernels)]
    return np.stack(columns, axis=-1)


def _regress(kernel: Matrix, targets: Matrix, task: Task) -> Matrix:
    """Leave-one-out predictions for the past batches, which have a closed form, then the others."""
    past, mean = len(targets), targets.mean(axis=0)
    # A batch that began like no other falls back on those of its design, not on the mean of all.
    kernel = kernel + _LEVEL + _DESIGN * np.exp(-task.unlikeness)
    inverse = np.linalg.inv(kernel[:past] + _NOISE * np.eye(past))
    weights = inverse @ (targets - mean)
    left_out = targets - weights / np.diag(inverse)[:, None]
    return np.concatenate([left_out, mean + kernel[past:] @ weights])


def _likeness(task: Task) -> Matrix:
    return _gaussian(roots(task.heads), task.past) * np.exp(-task.unlikeness)


def _column_kernels(task: Task) -> Iterator[tuple[Matrix, Matrix, Matrix]]:
    """For each column: likeness of its early values, and products of the last and of its root."""
    past = task.past
    for heads in np.moveaxis(task.heads, -1, 0):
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
