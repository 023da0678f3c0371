"""Time courses: the rows of each batch in order of time, and curves through their values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.table import Roles, batch_names

_HASTE = 8  # how sharply the early and late curves bend


def batch_numbers(frame: pd.DataFrame, roles: Roles) -> Vector:
    """Each row's batch, numbered from 0 in order of appearance. Rows with no name are one batch."""
    return pd.factorize(batch_names(frame, roles), use_na_sentinel=False)[0]


def course_order(batches: Vector, times: Vector | None) -> Vector:
    """The positions of the rows by batch and then by time. Ties keep their order."""
    return np.lexsort((batches,) if times is None else (times, batches))


def sampling_visits(batches: Vector, times: Vector, sampled: Vector | None = None) -> Vector:
    """Numbers the sampling rounds, since batches are seldom sampled at quite the same time.

    Rows are in `course_order`. One that was not `sampled` gets -1 when nothing was measured near
    its time, or its batch has that visit already.
    """
    sampled = np.ones(len(times), bool) if sampled is None else sampled
    taken, steps = times[sampled], np.diff(times[sampled])
    steps = np.where((np.diff(batches[sampled]) == 0) & (steps > 0), steps, np.inf)
    reaches = 0.6 * np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    # A batch's only sample shows no rhythm of its own.
    reaches[np.isinf(reaches)] = reaches.min() if np.isfinite(reaches).any() else 0
    order = np.lexsort((reaches, taken))
    firsts: list[float] = []
    lasts, limit = [], -np.inf
    for time, reach in zip(taken[order].tolist(), reaches[order].tolist(), strict=True):
        if time > limit or time - reach > firsts[-1]:
            firsts.append(time)
            lasts.append(time)
            limit = time + reach
        lasts[-1] = time
    starts, ends = np.array(firsts), np.array(lasts)
    nearest = np.searchsorted((ends[:-1] + starts[1:]) / 2, times)
    outside = np.maximum(starts[nearest] - times, times - ends[nearest])
    visit_of_batch = batches * len(starts) + nearest
    spare = ~sampled & np.isin(visit_of_batch, visit_of_batch[sampled])
    return np.where((outside > (ends - starts)[nearest] / 2) | spare, -1, nearest)


class Courses:
    """Looks up rows by course and time. In a plain table, each row is a course of its own.

    `of_row` numbers the courses from 0, and rows are in `course_order`.
    """

    def __init__(self, of_row: Vector, times: Vector) -> None:
        self.of_row = of_row
        self.times = times
        self.sizes = np.bincount(of_row)
        self.starts = np.cumsum(self.sizes) - self.sizes
        # People sample often when things move fast, so ranks compare better than hours.
        self.stages = (pd.Series(times).rank().to_numpy() - 0.5) / len(times)
        self._span = 2 * np.ptp(times) + 1
        self._keys = of_row * self._span + (times - times.min())

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def are_rows(self) -> bool:
        return len(self) == len(self.of_row)

    def around(self, courses: Matrix, times: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        """The rows of `courses` before and after `times`, and the way between them, 0 to 1."""
        if self.are_rows:
            return courses, courses, np.zeros(courses.shape)
        keys = courses * self._span + (times - self.times.min())
        first = self.starts[courses]
        after = np.clip(np.searchsorted(self._keys, keys), first, first + self.sizes[courses] - 1)
        before = np.maximum(after - 1, first)
        step = self.times[after] - self.times[before]
        way = (times - self.times[before]) / np.where(step > 0, step, np.inf)
        return before, after, way.clip(0, 1)

    def nearest(self, courses: Matrix, times: Matrix) -> Matrix:
        before, after, way = self.around(courses, times)
        return np.where(way < 0.5, before, after)

    def read(self, column: Vector, courses: Vector, times: Vector) -> Vector:
        """The curves of `courses` at `times`. A sample nearly on time is taken as it is."""
        before, after, way = self.around(courses, times)
        way = np.where(np.abs(way - 0.5) < 1 / 6, way, way.round())
        return (1 - way) * column[before] + way * column[after]

    def bridged(self, column: Vector, stepwise: bool) -> Vector:
        return Curves(column[:, None], self.of_row, self.times).bridged(stepwise)[:, 0]


@dataclass(frozen=True)
class Curves:
    """What the other measurements of its batch say about each cell; NaN where there are none.

    Rows are in `course_order`. A measured cell is left out of its own estimate, and curves stay
    level beyond their ends.
    """

    values: Matrix
    batches: Vector
    times: Vector

    @cached_property
    def before(self) -> Matrix:
        return _last_measured(self.values, self.batches)

    @cached_property
    def after(self) -> Matrix:
        mirrored = _last_measured(self.values[::-1], self.batches[::-1])[::-1]
        return np.where(mirrored < 0, -1, len(self.values) - 1 - mirrored)

    def previous(self) -> Matrix:
        return self.at(np.where(self.before < 0, self.after, self.before))[1]

    def next(self) -> Matrix:
        return self.at(np.where(self.after < 0, self.before, self.after))[1]

    def nearest(self) -> Matrix:
        return np.where(self.position() > 0.5, self.next(), self.previous())

    def position(self) -> Matrix:
        """From 0 at the previous measurement to 1 at the next; NaN outside the measured span."""
        start, end = self.at(self.before)[0], self.at(self.after)[0]
        return (self.times[:, None] - start) / np.where(end > start, end - start, np.nan)

    def linear(self) -> Matrix:
        return self._between(self.position())

    def early(self) -> Matrix:
        """Most of the change comes soon after the previous measurement, as when growth ends."""
        return self._between(1 - (1 - self.position()) ** _HASTE)

    def late(self) -> Matrix:
        return self._between(self.position() ** _HASTE)

    def pchip(self) -> Matrix:
        """The cubic of Fritsch and Butland, which never overshoots its neighbours."""
        times, values = self.around()
        with np.errstate(divide="ignore", invalid="ignore"):
            widths = np.diff(times, axis=0)
            slopes = np.diff(values, axis=0) / widths
            left, right = _tangent(widths, slopes), _tangent(widths[::-1], slopes[::-1])
            share = self.position()
            bend = (1 - share) * (left - slopes[1]) - share * (right - slopes[1])
            bulge = widths[1] * share * (1 - share) * bend
        return self.linear() + np.where(np.isfinite(bulge), bulge, 0)

    def bridged(self, stepwise: bool = False) -> Matrix:
        """The values with each gap on the line between its neighbours, or at the nearer one."""
        previous, way = self.previous(), np.nan_to_num(self.position())
        between = self.nearest() if stepwise else previous + way * (self.next() - previous)
        return np.where(np.isnan(self.values), between, self.values)

    def _between(self, share: Matrix) -> Matrix:
        share = np.nan_to_num(share, nan=0.5)
        return (1 - share) * self.previous() + share * self.next()

    def around(self) -> Matrix:
        """Times and values of two measurements on each side, as (2, 4, rows, columns)."""
        earlier = np.where(self.before < 0, -1, np.take_along_axis(self.before, self.before, 0))
        later = np.where(self.after < 0, -1, np.take_along_axis(self.after, self.after, 0))
        return np.array(
            [self.at(rows) for rows in (earlier, self.before, self.after, later)]
        ).swapaxes(0, 1)

    def at(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        values = np.take_along_axis(self.values, rows, axis=0)
        return np.where(rows < 0, np.nan, self.times[rows]), np.where(rows < 0, np.nan, values)


def _last_measured(values: Matrix, batches: Vector) -> Matrix:
    """The nearest earlier row of the same batch in which each column is measured, or -1."""
    rows = np.where(np.isfinite(values), np.arange(len(values))[:, None], -1)
    latest = np.vstack([np.full_like(rows[:1], -1), np.maximum.accumulate(rows[:-1], axis=0)])
    return np.where(batches[latest] == batches[:, None], latest, -1)


def _tangent(widths: Matrix, slopes: Matrix) -> Matrix:
    """The slope at the first end of the middle one of three intervals."""
    (outer, width, far), (outside, slope, beyond) = widths, slopes
    harmonic = 3 * (outer + width) / ((2 * width + outer) / outside + (width + 2 * outer) / slope)
    inner = np.where(outside * slope > 0, harmonic, 0)
    end = slope + width * (slope - beyond) / (width + far)
    end = np.clip(end, np.minimum(3 * slope, 0), np.maximum(3 * slope, 0))
    return np.where(np.isnan(outside), np.where(np.isnan(beyond), slope, end), inner)
