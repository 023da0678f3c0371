"""Keeping made rows about as far from real ones as real batches are from each other."""

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import nearest_distances
from inoculum.data.matrix import centre_and_scale
from inoculum.synthesis.tables.blending import Blender, closed
from inoculum.synthesis.tables.coding import Coded

# Shares of real rows that come as near to another batch as a crowded row does, and a near copy.
CROWDED, COPIED = 0.15, 0.06
NUDGES = 6
ROWS_AT_ONCE = 500


class Spacing:
    """Distances are in deviations of the numeric columns."""

    def __init__(self, coded: Coded, blenders: dict[int, Blender], rng: Generator) -> None:
        self.numeric, self.parts, self.blenders = coded.codebook.numeric, coded.parts, blenders
        self.centre, self.scale = centre_and_scale(coded.values)
        self.low, self.high = coded.values.min(axis=0), coded.values.max(axis=0)
        self.real = self._scores(coded.values)

        probes, batches = rng.permutation(len(self.real))[:ROWS_AT_ONCE], coded.batches
        gaps = nearest_distances(self.real[probes], self.real, (batches[probes], batches))
        gaps = gaps[(gaps > 0) & np.isfinite(gaps)]
        self.crowded, self.copied = np.quantile(gaps if len(gaps) else 0, [CROWDED, COPIED])
        # A nudge must stay small beside the bends of a curve, or it would roughen a smooth one.
        courses = coded.courses.of_row
        bends = np.diff(self.real, 2, axis=0)[courses[2:] == courses[:-2]]
        if len(bends):
            self.crowded = min(self.crowded, np.median(np.linalg.norm(bends, axis=1)) / 2)

    def spread(self, made: Matrix, sources: Matrix, rng: Generator) -> Vector:
        """Nudge crowded rows of `made` in place, and mark those that remain near copies.

        Rows meet only the real rows that they and their neighbours came from, which `sources`
        holds as (some columns, made rows). That keeps the work linear.
        """
        gaps = np.empty(len(made))
        for rows in np.array_split(np.arange(len(made)), 1 + len(made) // ROWS_AT_ONCE):
            reference = self.real[np.unique(sources[:, rows])]
            gaps[rows] = nearest_distances(self._scores(made[rows]), reference)
            free = self._movable(made[rows])
            for attempt in range(NUDGES):
                close = gaps[rows] < self.crowded
                size = self.crowded * (1 + attempt / NUDGES)
                moved = self._nudged(made[rows[close]], free[close], size, rng)
                found = nearest_distances(self._scores(moved), reference)
                clear = found >= self.crowded
                made[rows[close][clear]], gaps[rows[close][clear]] = moved[clear], found[clear]
        return gaps < self.copied

    def _movable(self, rows: Matrix) -> Matrix:
        free = np.zeros(rows.shape, bool)
        for at, blender in self.blenders.items():
            free[:, at] = ~blender.is_step(rows[:, at])
        return free & (rows != 0)

    def _nudged(self, rows: Matrix, free: Matrix, size: float, rng: Generator) -> Matrix:
        """A move of length `size` that changes no sign, and small values only a little."""
        moves = rng.standard_normal(rows.shape) * free * np.minimum(np.abs(rows) / self.scale, 1)
        moves *= size / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-300)
        factors = np.exp((moves * self.scale / np.where(free, rows, 1)).clip(-0.7, 0.7))
        moved = np.where(free, (rows * factors).clip(self.low, self.high), rows)
        return closed(moved, rows, self.parts)

    def _scores(self, values: Matrix) -> Matrix:
        return np.ascontiguousarray(((values - self.centre) / self.scale)[:, self.numeric])
