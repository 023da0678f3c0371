"""New values near a donor's, on the scale of its difference from a second donor."""

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Vector

# With this mean and deviation, (1 - w) a + w b has the variance of a and b.
WEIGHT = (0.1, 0.3)
RECURRENCES = 3


class Blender:
    """Zeros stay zeros, the real range is never left, and values that recur stay recurring ones.

    Those are set points, detection limits and the steps of a scale, which show as the same value
    in several `groups`.
    """

    def __init__(self, column: Vector, groups: Vector, recurrences: int = RECURRENCES) -> None:
        self.low, self.high = column.min(), column.max()
        values, numbered = np.unique_inverse(column)
        self.values = values
        pairs = np.unique(groups * len(values) + numbered)
        self.steps = values[np.bincount(pairs % len(values)) >= recurrences]

    def blend(self, first: Vector, second: Vector, courses: Vector, rng: Generator) -> Vector:
        """Each of the numbered `courses` has one weight, so that its curve stays smooth."""
        weights = rng.normal(*WEIGHT, courses[-1] + 1).clip(-0.6, 0.8)
        values = self._moved(first, second, weights[courses])
        leaving = courses[(values < self.low) | (values > self.high)]
        weights[leaving] = np.abs(weights[leaving])
        values = self._moved(first, second, weights[courses]).clip(self.low, self.high)
        stepped = self.is_step(first)
        values[stepped] = self.steps[_nearest_step(self.steps, values[stepped])]
        return np.where((values == 0) | (first == 0), first, values)

    def settle(self, values: Vector) -> Vector:
        """Free `values`, in range, and on a step wherever the nearest real value is one."""
        nearest = self.values[_nearest_step(self.values, values)]
        return np.where(self.is_step(nearest), nearest, values.clip(self.low, self.high))

    def is_step(self, values: Vector) -> Vector:
        if not len(self.steps):
            return np.zeros(len(values), bool)
        return self.steps[_nearest_step(self.steps, values)] == values

    def _moved(self, first: Vector, second: Vector, weights: Vector) -> Vector:
        if self.low < 0:
            return first + weights * (second - first)
        # Nearly a blend of logarithms, but bounded where one of the two is nothing.
        return first * np.exp(2 * weights * (second - first) / np.maximum(first + second, 1e-300))


def _nearest_step(steps: Vector, values: Vector) -> Vector:
    """Positions in the sorted `steps`."""
    return np.searchsorted((steps[1:] + steps[:-1]) / 2, values)
