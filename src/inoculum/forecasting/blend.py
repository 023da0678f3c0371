"""The forecast: learners blended by how well they forecast past batches, with its errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import blending_weights
from inoculum.data.parts import closed
from inoculum.forecasting import baselines, kernels, trees
from inoculum.forecasting.grid import Course
from inoculum.forecasting.spread import Errors, expected_errors
from inoculum.forecasting.task import Setting, Task, pose

MEAN_CURVE, LAST_VALUE, SAME_DESIGN = "mean past curve", "last value", "mean curve, same design"
# Each learner with its weight before any evidence.
LEARNERS = {
    MEAN_CURVE: (baselines.mean_curve, 0.0),
    LAST_VALUE: (baselines.last_value, 0.0),
    "last value and mean change": (baselines.mean_change, 0.1),
    SAME_DESIGN: (baselines.same_design, 0.1),
    "batches alike overall": (kernels.alike_overall, 0.2),
    "batches alike in the column": (kernels.alike_in_column, 0.2),
    "batches alike in growth": (kernels.alike_in_growth, 0.2),
    "extra trees": (trees.extra_trees, 0.2),
}
_PRIOR_BATCHES = 5  # the evidence that those weights are worth


@dataclass(frozen=True)
class Prediction:
    """Values as (running batches, coming nodes, columns), in the table's units.

    `start` holds the values at the last known node, and `spread` the expected absolute errors.
    """

    start: Matrix
    centre: Stack
    spread: Stack
    errors: Errors
    by_learner: dict[str, Stack]
    weights: dict[str, float]


def predict(past: Sequence[Course], running: Sequence[Course], setting: Setting) -> Prediction:
    """Forecast each running batch from its samples up to the cutoff, and from `past` alone."""
    task = pose(past, running, setting)
    learned = [
        (learner(task) * task.scale).clip(setting.lowest, setting.highest)
        for learner, _ in LEARNERS.values()
    ]
    stacked = np.stack(learned, axis=-1)
    weights = _weights(stacked[: task.past] / task.scale[:, None], task)
    centre = _with_total(stacked @ weights, setting)
    discord = np.abs(stacked - centre[..., None]) @ weights
    spread, errors = expected_errors(centre / task.scale, discord / task.scale, task)
    return Prediction(
        task.heads[task.past :, -1] * task.scale,
        centre[task.past :],
        spread[task.past :] * task.scale,
        errors,
        {name: curves[task.past :] for name, curves in zip(LEARNERS, learned, strict=True)},
        dict(zip(LEARNERS, weights.tolist(), strict=True)),
    )


def _weights(left_out: Stack, task: Task) -> Vector:
    """The errors are scaled to those of the prior blend, so that only the batches count."""
    prior = np.array([weight for _, weight in LEARNERS.values()])
    misses = left_out[task.seen] - task.tails[task.seen][:, None]
    misses /= max(np.linalg.norm(misses @ prior), 1e-9)
    return blending_weights(misses, prior, np.sqrt(_PRIOR_BATCHES / task.past), 100.0)


def _with_total(centre: Stack, setting: Setting) -> Stack:
    """A surplus is taken from all parts alike, since scaling would dilute a dominant one.

    A shortfall is shared in proportion, so that what is absent stays so.
    """
    if setting.parts.any():
        parts, total = centre[..., setting.parts], setting.highest[setting.parts][0]
        has_surplus = parts.sum(axis=-1, keepdims=True) > total
        centre[..., setting.parts] = closed(parts, total, np.where(has_surplus, 1, parts))
    return centre
