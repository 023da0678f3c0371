"""The real and the synthetic table as arrays on one scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import nearest_rows
from inoculum.core.folds import assign_folds
from inoculum.data.courses import batch_numbers
from inoculum.data.matrix import Codebook, Encoder, with_indicators
from inoculum.data.parts import to_shares
from inoculum.data.table import Roles

MOST_ROWS = 1000  # of a side, for the scores that cost more than one pass
FEWEST_BATCHES = 4  # to split by batch; with fewer, rows are split


@dataclass(frozen=True)
class Side:
    """`values` holds the numbers in real deviations, then the codes of categories; NaN for gaps.

    `batches` numbers the batches, or the rows if they form none.
    """

    values: Matrix
    batches: Vector

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Vector) -> Self:
        return replace(self, values=self.values[rows], batches=self.batches[rows])

    @property
    def groups(self) -> Vector:
        """What a split keeps together: batches, or rows where batches are too few."""
        few = len(np.unique(self.batches)) < FEWEST_BATCHES
        return np.arange(len(self)) if few else self.batches

    def thinned(self, rng: Generator, most: int = MOST_ROWS) -> Self:
        return self.take(np.sort(rng.permutation(len(self))[:most]))

    def halves(self, rng: Generator) -> tuple[Self, Self]:
        first = assign_folds(self.groups, None, 2, int(rng.integers(2**31))) == 0
        return self.take(first), self.take(~first)


class Scale:
    """The columns that vary in the real table. Read counts are percentages and a depth."""

    def __init__(self, real: pd.DataFrame, roles: Roles) -> None:
        self.roles = roles
        real, shared = to_shares(real, roles)
        numbers = real[[name for name in (roles.time, *shared.numbers) if name]]
        self.numbers = list(numbers.columns[numbers.max() > numbers.min()])
        categories = [name for name in roles.categories if real[name].nunique() > 1]
        self.names = [*self.numbers, *categories]
        self.codebook = Codebook.of(real, self.names, categories)
        self.encoder = Encoder.of(self.codebook.encode(real), self.codebook.categories)
        self.centre = self.encoder.centre[: len(self.numbers)]
        self.deviation = self.encoder.scale[: len(self.numbers)]

    def side(self, frame: pd.DataFrame) -> Side:
        frame = to_shares(frame, self.roles)[0]
        scores = self.encoder.scores(self.codebook.encode(frame))
        return Side(scores, batches_of(frame, self.roles))

    def features(self, side: Side, without: int | None = None) -> Matrix:
        """Numbers with gaps at the mean, and indicators of the common levels."""
        features = np.nan_to_num(with_indicators(side.values, self.encoder.levels))
        return features if without is None else np.delete(features, self.encoder.spans[without], 1)


def batches_of(frame: pd.DataFrame, roles: Roles) -> Vector:
    """Without names, batches are runs of rows that start together and go forward in time."""
    if roles.batch and frame[roles.batch].notna().any():
        return batch_numbers(frame, roles)
    if roles.time:
        times = frame[roles.time].to_numpy()
        starts = np.r_[True, np.diff(times) < 0]
        if np.ptp(times[starts]) == 0 and np.mean(np.diff(times) == 0) < 0.2:
            return np.cumsum(starts) - 1
    return np.arange(len(frame))


def with_gaps_of(real: Side, made: Side) -> Side:
    """Each made row gets the gaps of the real row most like it, in columns where it has none.

    Otherwise a complete synthetic table would be told from a real one by its gaps alone.
    """
    gaps = np.isnan(real.values)
    if not gaps.any():
        return made
    basis = gaps.mean(axis=0) <= np.median(gaps.mean(axis=0))
    twins = nearest_rows(*(np.nan_to_num(side.values[:, basis]) for side in (made, real)))
    lost = gaps[twins] & ~np.isnan(made.values).any(axis=0)
    return replace(made, values=np.where(lost, np.nan, made.values))
