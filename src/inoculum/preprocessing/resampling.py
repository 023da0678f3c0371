"""Interpolation and wavelet compression, as matrices that are zero outside a narrow band."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pywt
from scipy import sparse

from inoculum.core.arrays import Matrix, Vector

BLOCK_ROWS = 12
# Files round their axes, so points nearer than this share of a step are the same point.
SAME_POINT = 0.02
# The filter sums to one here, not to the root of two, so intensities keep their units.
TAPS = np.array(pywt.Wavelet("db3").dec_lo) / np.sqrt(2)


def resampling(source: Vector, target: Vector, usable: Vector) -> sparse.csr_array:
    """The (target, source) matrix of linear interpolation between the `usable` source points.

    The ends are held. A coarser target gets means over its cells, so that no peak is missed.
    """
    order = np.flatnonzero(usable)
    order = order[np.argsort(source[order], kind="stable")]
    cell = step(target)
    finer = max(1, round(cell / step(source[order]))) if len(order) > 1 else 1
    points = target[:, None] + cell * ((np.arange(finer) + 0.5) / finer - 0.5)
    positions = np.interp(points.ravel(), source[order], np.arange(len(order)))
    nearest = positions.round()
    positions = np.where(np.abs(positions - nearest) < SAME_POINT, nearest, positions)

    below, above = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    shares = positions - below
    rows = np.tile(np.arange(len(positions)) // finer, 2)
    entries = (np.r_[1 - shares, shares] / finer, (rows, order[np.r_[below, above]]))
    return sparse.csr_array(entries, shape=(len(target), len(source)))


def step(axis: Vector) -> float:
    return float(np.ptp(axis)) / max(1, len(axis) - 1)


@dataclass(frozen=True)
class Band:
    """A banded matrix cut into dense blocks, each with the input rows that it reads.

    A block's input is converted to floats while it is in the cache, so a memory-mapped file of
    integers is read once and never copied whole.
    """

    blocks: tuple[tuple[slice, Matrix], ...]
    reach: slice

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        blocks = []
        for top in range(0, matrix.shape[0], BLOCK_ROWS):
            bounds = matrix.indptr[top : top + BLOCK_ROWS + 1]
            columns = matrix.indices[bounds[0] : bounds[-1]]
            rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            left, right = columns.min(), columns.max() + 1
            block = np.zeros((len(bounds) - 1, right - left), np.float32)
            block[rows, columns - left] = matrix.data[bounds[0] : bounds[-1]]
            blocks.append((slice(left, right), block))
        return cls(tuple(blocks), slice(matrix.indices.min(), matrix.indices.max() + 1))

    def __matmul__(self, values: Matrix) -> Matrix:
        products = [block @ values[rows].astype(np.float32) for rows, block in self.blocks]
        return np.concatenate(products)


@lru_cache(maxsize=8)
def approximation(count: int, level: int) -> sparse.csr_array:
    """The matrix that takes `count` points to their approximation at `level`.

    The wavelet is db3, with symmetric ends.
    """
    matrix = sparse.eye_array(count, format="csr")
    for _ in range(level):
        matrix = _halving(matrix.shape[0]) @ matrix
    return matrix


def centres(count: int, level: int) -> Vector:
    """Where each compressed point lies among the `count` points; a few lie past the ends."""
    delay = TAPS @ np.arange(len(TAPS))
    first = 0.0
    for done in range(level):
        first += (1 - delay) * 2**done
        count = _halved(count)
    return first + 2**level * np.arange(count)


def _halved(count: int) -> int:
    return (count + len(TAPS) - 1) // 2


def _halving(count: int) -> sparse.csr_array:
    rows, taps = np.indices((_halved(count), len(TAPS)))
    unfolded = (2 * rows + 1 - taps) % (2 * count)
    columns = np.minimum(unfolded, 2 * count - 1 - unfolded)
    entries = (TAPS[taps].ravel(), (rows.ravel(), columns.ravel()))
    return sparse.csr_array(entries, shape=(len(rows), count))
