"""Looking up rows by course and time. In a plain table, each row is a course of its own."""

import numpy as np
from scipy.stats import rankdata

from inoculum.core.arrays import Matrix, Vector


class Courses:
    """`of_row` numbers the courses from 0, and rows are ordered by course and then by time."""

    def __init__(self, of_row: Vector, times: Vector) -> None:
        self.of_row = of_row
        self.times = times
        self.sizes = np.bincount(of_row)
        self.starts = np.cumsum(self.sizes) - self.sizes
        # People sample often when things move fast, so ranks compare better than hours.
        self.stages = (rankdata(times) - 0.5) / len(times)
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
        """`column` with its gaps interpolated, in every course that measured it at all."""
        seen = ~np.isnan(column)
        if self.are_rows or not seen.any():
            return column
        known, numbered = np.unique_inverse(self.of_row[seen])
        gaps = ~seen & np.isin(self.of_row, known)
        courses = np.searchsorted(known, self.of_row[gaps])
        before, after, way = Courses(numbered, self.times[seen]).around(courses, self.times[gaps])
        way = way.round() if stepwise else way
        filled = column.copy()
        filled[gaps] = column[seen][before] + way * (column[seen][after] - column[seen][before])
        return filled


def members(of_row: Vector, chosen: Vector) -> tuple[Vector, Vector]:
    """The rows of each `chosen` group in turn, and each row's position in `chosen`."""
    sizes = np.bincount(of_row)
    places = np.repeat(np.arange(len(chosen)), sizes[chosen])
    within = np.arange(len(places)) - np.searchsorted(places, places)
    return (np.cumsum(sizes) - sizes)[chosen][places] + within, places
