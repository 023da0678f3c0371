"""A table as a matrix: first with codes for its categories, then as standard scores and indicators.

A gap is NaN at every stage.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.table import put

MOST_LEVELS = 40


@dataclass(frozen=True)
class Codebook:
    """A column of the matrix for each of `names`.

    A category holds positions in its `levels`, and -1 for a level that is not among them.
    """

    names: list[str]
    levels: Mapping[str, pd.Index]

    @classmethod
    def of(cls, frame: pd.DataFrame, names: Sequence[str], categories: Collection[str]) -> Self:
        """The levels are those that `frame` holds, commonest first."""
        texts = (name for name in names if name in categories)
        return cls(list(names), {n: frame[n].astype(object).value_counts().index for n in texts})

    @cached_property
    def numeric(self) -> Vector:
        return np.array([name not in self.levels for name in self.names], bool)

    @cached_property
    def categories(self) -> dict[int, int]:
        """The position of each category, and how many levels it has."""
        return {at: len(self.levels[n]) for at, n in enumerate(self.names) if n in self.levels}

    def encode(self, frame: pd.DataFrame) -> Matrix:
        codes = {
            name: np.where(frame[name].isna(), np.nan, levels.get_indexer(frame[name]))
            for name, levels in self.levels.items()
        }
        coded = put(frame[self.names], pd.DataFrame(codes, frame.index))
        return coded.to_numpy(float, copy=True, na_value=np.nan)

    def decode(self, values: Matrix, index: pd.Index | None = None) -> pd.DataFrame:
        """The categories of `values` have no gaps."""
        frame = pd.DataFrame(values, index, self.names)
        texts = {name: own[frame[name].to_numpy(int)] for name, own in self.levels.items()}
        return put(frame, pd.DataFrame(texts, frame.index))


@dataclass(frozen=True)
class Encoder:
    """Numbers become standard scores, and each category an indicator for each of its `levels`.

    `levels` maps the position of a category to its codes.
    """

    centre: Vector
    scale: Vector
    levels: Mapping[int, Vector]

    @classmethod
    def of(cls, values: Matrix, categories: Iterable[int], most: int = MOST_LEVELS) -> Self:
        """A category has indicators for its `most` commonest levels."""
        levels = {at: common_levels(values[:, at], most) for at in categories}
        return cls(*centre_and_scale(values), levels)

    @cached_property
    def spans(self) -> list[slice]:
        """The encoded columns that each column becomes."""
        widths = [len(self.levels.get(at, [0])) for at in range(len(self.centre))]
        return [
            slice(end - width, end) for end, width in zip(np.cumsum(widths), widths, strict=True)
        ]

    def encode(self, values: Matrix) -> Matrix:
        return with_indicators(self.scores(values), self.levels)

    def scores(self, values: Matrix) -> Matrix:
        """Standard scores of the numbers, beside the codes as they are."""
        scores = (values - self.centre) / self.scale
        scores[:, list(self.levels)] = values[:, list(self.levels)]
        return scores

    def encode_column(self, cells: Vector, at: int) -> Matrix:
        if at in self.levels:
            return with_indicators(cells[:, None], {0: self.levels[at]})
        return (cells[:, None] - self.centre[at]) / self.scale[at]

    def decode_column(self, encoded: Matrix, at: int) -> Vector:
        """The number, or the level with the largest score."""
        if at in self.levels:
            return self.levels[at][encoded.argmax(axis=1)]
        return self.centre[at] + self.scale[at] * encoded[:, 0]


def centre_and_scale(values: Matrix) -> tuple[Vector, Vector]:
    """Mean and deviation of each column's measured cells; 0 and 1 where there is none."""
    counts = np.maximum(np.isfinite(values).sum(axis=0), 1)
    centre = np.nansum(values, axis=0) / counts
    scale = np.sqrt(np.nansum((values - centre) ** 2, axis=0) / counts)
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1.0)


def common_levels(codes: Vector, most: int = MOST_LEVELS) -> Vector:
    levels, counts = np.unique_counts(codes[np.isfinite(codes)])
    return levels[np.argsort(-counts, kind="stable")[:most]]


def indicators(codes: Vector, levels: Vector | None = None) -> Matrix:
    """A column of 0 and 1 for each of `levels`, by default the commonest. A gap is all zeros."""
    return (codes[:, None] == (common_levels(codes) if levels is None else levels)).astype(float)


def with_indicators(values: Matrix, levels: Mapping[int, Vector]) -> Matrix:
    """`values` with indicators in the place of each column that has `levels`."""
    blocks, start = [], 0
    for at in sorted(levels):
        flags = np.where(np.isnan(values[:, [at]]), np.nan, indicators(values[:, at], levels[at]))
        blocks += [values[:, start:at], flags]
        start = at + 1
    return np.hstack([*blocks, values[:, start:]])
