"""Wavelet compression (db3, symmetric ends, approximation only) as a banded matrix."""

from functools import lru_cache

import numpy as np
import pywt
from scipy import sparse

from inoculum.core.arrays import Vector

# The filter sums to one here, not to the root of two, so intensities keep their units.
TAPS = np.array(pywt.Wavelet("db3").dec_lo) / np.sqrt(2)


@lru_cache(maxsize=8)
def approximation(count: int, level: int) -> sparse.csr_array:
    """The matrix that takes `count` points to their approximation at `level`."""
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
