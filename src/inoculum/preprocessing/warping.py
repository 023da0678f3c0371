"""Moving records along their first axis."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack


def warp(stack: Stack, displacements: Matrix) -> Stack:
    """Give row r of record i the value at r + displacements[i, r]; the ends are held."""
    rows = stack.shape[1]
    positions = np.clip(np.arange(rows) + displacements, 0, rows - 1)
    below = positions.astype(np.intp)
    above = np.minimum(below + 1, rows - 1)
    warped = np.empty(stack.shape, np.result_type(stack, np.float32))
    shares = (positions - below).astype(warped.dtype).reshape(*below.shape, *[1] * (stack.ndim - 2))
    for record, out, low, high, share in zip(stack, warped, below, above, shares, strict=True):
        start = record.take(low, axis=0)
        np.subtract(record.take(high, axis=0), start, out=out)
        out *= share
        out += start
    return warped
