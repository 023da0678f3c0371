"""What a lab would do by hand. Like every learner, each forecasts a past batch without its help."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.forecasting.task import Task


def mean_curve(task: Task) -> Stack:
    return _average(task.tails, np.ones_like(task.unlikeness))


def last_value(task: Task) -> Stack:
    return np.repeat(task.heads[:, -1:], task.tails.shape[1], axis=1)


def mean_change(task: Task) -> Stack:
    """The last value, changed by as much as past batches changed from there."""
    changes = task.tails - task.heads[: task.past, -1:]
    return last_value(task) + _average(changes, np.ones_like(task.unlikeness))


def same_design(task: Task) -> Stack:
    """The mean curve of the batches with the same design, or else with the nearest one."""
    unlikeness = task.unlikeness + 1e9 * np.eye(*task.unlikeness.shape)
    return _average(task.tails, unlikeness <= unlikeness.min(axis=1, keepdims=True) + 1e-3)


def _average(curves: Stack, weights: Matrix) -> Stack:
    weights = weights * (1 - np.eye(*weights.shape))
    return np.tensordot(weights / weights.sum(axis=1, keepdims=True), curves, 1)
