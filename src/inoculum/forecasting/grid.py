"""Batches that were sampled at their own times, brought onto common ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector

_MOST_NODES = 101
_SLACK = 0.25  # of a step: a sample this near to a node counts as taken there


@dataclass(frozen=True)
class Course:
    """One batch: `values` has a row for each of the rising `times`, and NaN for gaps.

    `design` holds what is constant in it: numbers, and the codes of categories.
    """

    name: str
    times: Vector
    values: Matrix
    design: Vector

    def until(self, time: float) -> "Course":
        early = self.times <= time
        return Course(self.name, self.times[early], self.values[early], self.design)

    def series(self, columns: list[int]) -> tuple[Vector, Matrix]:
        """The samples in which all these columns were measured."""
        complete = ~np.isnan(self.values[:, columns]).any(axis=1)
        return self.times[complete], self.values[complete][:, columns]

    def blocks(self) -> Iterator[tuple[list[int], Vector, Matrix]]:
        """Columns that were measured in the same samples, with their `series`."""
        seen = ~np.isnan(self.values)
        patterns: dict[bytes, list[int]] = {}
        for column in np.flatnonzero(seen.any(axis=0)).tolist():
            patterns.setdefault(seen[:, column].tobytes(), []).append(column)
        return ((columns, *self.series(columns)) for columns in patterns.values())

    def averaged(self, span: float) -> "Course":
        """A dense log as the means of short runs of readings, and still ending at its newest."""
        step = span / (_MOST_NODES - 1)
        if len(self.times) < 10 or np.median(np.diff(self.times)) > 0.9 * step:
            return self
        runs = ((self.times[-1] - self.times) / step + 1e-6).astype(int)
        if runs[0] < 4:
            return self
        means = pd.DataFrame(np.c_[self.times, self.values]).groupby(-runs).mean().to_numpy()
        times, values = means[:, 0], means[:, 1:]
        ends = along(times, values, self.times[[0, -1]])
        ends = np.where(np.isnan(ends), values[[0, -1]], ends)
        return replace(
            self,
            times=np.r_[self.times[0], times[1:-1], self.times[-1]],
            values=np.r_[ends[:1], values[1:-1], ends[1:]],
        )


def usual_times(courses: Sequence[Course]) -> Vector:
    """The sampling plan behind the times, as far as two batches followed it."""
    times = np.sort(np.concatenate([course.times for course in courses]))
    nodes = np.unique(times)
    samples = max(len(course.times) for course in courses)
    if len(nodes) > min(1.5 * samples, _MOST_NODES):
        count = min(samples, _MOST_NODES)
        gaps = np.diff(times)
        cuts = np.sort(np.argsort(gaps)[len(gaps) - count + 1 :])
        rounds = np.split(times, cuts + 1)
        if count > 1 and max(map(np.ptp, rounds)) < gaps[cuts].min():
            nodes = np.array([np.median(one) for one in rounds])
        else:
            nodes = np.unique(np.quantile(times, np.linspace(0, 1, min(2 * count, _MOST_NODES))))
    first, last = np.array([course.times[[0, -1]] for course in courses]).T
    before, after = slack(nodes)
    reaching = (first[:, None] <= nodes + after) & (last[:, None] >= nodes - before)
    return nodes[reaching.sum(axis=0) >= 2]


def slack(nodes: Vector) -> tuple[Vector, Vector]:
    """How far before, and after, each node a sample may lie and still stand for it."""
    steps = _SLACK * np.diff(nodes) if len(nodes) > 1 else np.zeros(1)
    return np.r_[steps[0], steps][: len(nodes)], np.r_[steps, steps[-1]][: len(nodes)]


def latest_for(nodes: Vector, node: int) -> float:
    return float(nodes[node] + slack(nodes)[1][node])


def on_nodes(courses: Sequence[Course], nodes: Vector) -> Stack:
    """Values as (batches, nodes, columns), linear between samples and NaN beyond their reach."""
    before, after = slack(nodes)
    cube = np.full((len(courses), len(nodes), courses[0].values.shape[1]), np.nan)
    for course, out in zip(courses, cube, strict=True):
        for columns, times, values in course.blocks():
            near = np.flatnonzero((nodes + after >= times[0]) & (nodes - before <= times[-1]))
            out[near[:, None], columns] = along(times, values, nodes[near])
    return cube


def along(times: Vector, values: Matrix, wanted: Vector) -> Matrix:
    """Rows of `values` at the `wanted` times, on straight lines that continue past both ends."""
    if len(times) == 1:
        return np.repeat(values, len(wanted), axis=0)
    upper = np.searchsorted(times, wanted).clip(1, len(times) - 1)
    share = (wanted - times[upper - 1]) / (times[upper] - times[upper - 1])
    return values[upper - 1] + share.clip(-1, 2)[:, None] * (values[upper] - values[upper - 1])
