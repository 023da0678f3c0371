"""Each batch as one row of numbers: its design, and its samples up to an age."""

from collections.abc import Sequence

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.forecasting.grid import Course, along

_MOST_TIMES = 5
_RUN = 5  # readings of a dense log that are averaged into one, at most


def heads(courses: Sequence[Course], nodes: Vector) -> Matrix:
    """Values at a few of the `nodes`, the latest change, and the change since the start.

    The courses are already cut. A column that a course lacks is NaN.
    """
    places = np.unique(np.linspace(0, len(nodes) - 1, _MOST_TIMES).round().astype(int))
    run = int(np.clip(len(nodes) // (2 * _MOST_TIMES), 1, _RUN))
    looks = nodes[(places[:, None] - np.arange(run)).clip(0)]
    cube = np.full((len(courses), len(places), courses[0].values.shape[1]), np.nan)
    for course, out in zip(courses, cube, strict=True):
        for columns, times, values in course.blocks():
            read = along(times, values, looks.ravel())
            out[:, columns] = read.reshape(*looks.shape, -1).mean(axis=1)
    changes = [cube[:, -1] - cube[:, at] for at in (-2, 0)[: len(places) - 1]]
    return np.hstack([cube.reshape(len(courses), -1), *changes])


def designs(courses: Sequence[Course], categorical: Vector) -> Matrix:
    """Numbers as they are, and categories as an indicator for each level. Gaps are NaN."""
    columns = [np.zeros((len(courses), 0))]
    for values, is_category in zip(
        np.array([x.design for x in courses]).T, categorical, strict=True
    ):
        known = ~np.isnan(values)
        coded = values[:, None] == np.unique(values[known]) if is_category else values[:, None]
        columns.append(np.where(known[:, None], coded, np.nan))
    return np.hstack(columns)
