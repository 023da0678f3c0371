"""The forecasting problem as arrays: how batches began, and how the past ones went on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.data.courses import Curves
from inoculum.data.matrix import centre_and_scale
from inoculum.forecasting.grid import Course, latest_for, on_nodes


@dataclass(frozen=True)
class Setting:
    """What the forecasts of batches that were sampled alike share.

    The first `known` of the `nodes` have been sampled, in the cells that are `measured`.
    `categorical` marks columns of the design, and values stay between `lowest` and `highest`.
    The columns that `parts` marks sum to their highest value.
    """

    nodes: Vector
    known: int
    measured: Matrix
    categorical: Vector
    lowest: Vector
    highest: Vector
    parts: Vector
    seed: int

    @property
    def cutoff(self) -> float:
        return latest_for(self.nodes, self.known - 1)


@dataclass(frozen=True)
class Problem:
    """Values are (batches, nodes, columns) in units of `scale`, with their gaps bridged.

    `heads` and `unlikeness` list the past batches, and then those to forecast. `unlikeness` is the
    share of its design in which each differs from each past one. `seen` marks measured `tails`.
    """

    heads: Stack
    tails: Stack
    seen: Stack
    design: Matrix
    unlikeness: Matrix
    scale: Vector
    seed: int

    @property
    def past(self) -> int:
        return len(self.tails)


def pose(past: Sequence[Course], running: Sequence[Course], setting: Setting) -> Problem:
    """Of the `running` batches, only the samples up to the cutoff count."""
    everyone, known = [*past, *running], setting.known
    whole = on_nodes(past, setting.nodes).clip(setting.lowest, setting.highest)
    early = [on_nodes([course.until(setting.cutoff)], setting.nodes) for course in running]
    heads = np.concatenate([whole, *early])[:, :known]
    scale, mean = deviations(past), _mean_curve(whole)
    heads = _bridged(np.where(setting.measured, heads, np.nan), mean[:known])
    design, unlikeness = _compare_designs(everyone, len(past), setting.categorical)
    return Problem(
        heads.clip(setting.lowest, setting.highest) / scale,
        _bridged(whole, mean)[:, known:].clip(setting.lowest, setting.highest) / scale,
        ~np.isnan(whole[:, known:]),
        design,
        unlikeness,
        scale,
        setting.seed,
    )


def deviations(courses: Sequence[Course]) -> Vector:
    """Each column's standard deviation over all samples, or 1 if it has none."""
    return centre_and_scale(np.concatenate([course.values for course in courses]))[1]


def _mean_curve(cube: Stack) -> Matrix:
    """It follows the mean change, so it does not jump where some batches end."""
    known = np.ma.masked_invalid(cube)
    level = _carried(known.mean(axis=0, keepdims=True).filled(np.nan))[0]
    changes = np.ma.diff(known, axis=1).mean(axis=0).filled(np.nan)
    changes = np.where(np.isnan(changes), np.diff(level, axis=0), changes)
    return np.cumsum(np.r_[level[:1], changes], axis=0)


def _bridged(cube: Stack, mean: Matrix) -> Stack:
    """A gap keeps the batch's distance from the mean curve."""
    return mean + _carried(cube - mean)


def _carried(cube: Stack) -> Stack:
    """Each gap takes the value before it, or else the one after it, or else 0."""
    batches, nodes = np.indices(cube.shape[:2]).reshape(2, -1)
    previous = Curves(cube.reshape(len(nodes), -1), batches, nodes).previous()
    return np.nan_to_num(np.where(np.isnan(cube), previous.reshape(cube.shape), cube))


def _compare_designs(
    courses: Sequence[Course], past: int, categorical: Vector
) -> tuple[Matrix, Matrix]:
    """The designs as numbers for trees, and how unlike each is to each past one, from 0 to 1."""
    designs = np.array([course.design for course in courses])
    columns, unlike = [np.zeros((len(courses), 0))], []
    for values, is_category in zip(designs.T, categorical, strict=True):
        levels = np.unique(values[:past][~np.isnan(values[:past])])
        is_name = is_category and len(levels) > 0.7 * past
        if len(levels) < 2 or is_name or np.isnan(values[past:]).any():
            continue
        if is_category:
            columns.append(values[:, None] == levels)
            unlike.append(values[:, None] != values[:past])
        else:
            values = np.nan_to_num(values, nan=np.nanmean(values[:past]))
            columns.append(values[:, None])
            unlike.append(((values[:, None] - values[:past]) / np.ptp(levels)) ** 2)
    return np.hstack(columns), np.mean(unlike or [np.zeros((len(courses), past))], axis=0)
