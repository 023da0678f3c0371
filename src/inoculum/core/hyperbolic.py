"""arcsinh and its inverse, for records in units of their typical size.

In single precision NumPy's own are several times slower than its log and exp. These err by about
1e-7, which matters only for values far below the unit.
"""

from collections.abc import Iterator

import numpy as np

from inoculum.core.arrays import Stack

_CACHED = 2**16  # values
_LARGEST = 1e18  # whose square is still a number


def arcsinh(stack: Stack, out: Stack | None = None) -> Stack:
    if stack.dtype != np.float32:
        return np.arcsinh(stack, out=out)
    out = np.empty_like(stack) if out is None else out
    for rows in _pieces(stack):
        sizes = np.minimum(np.abs(stack[rows]), _LARGEST)
        sizes += np.sqrt(sizes * sizes + 1)
        np.copysign(np.log(sizes, out=sizes), stack[rows], out=out[rows])
    return out


def sinh_in_place(stack: Stack) -> None:
    for rows in _pieces(stack):
        grown = np.exp(stack[rows])
        stack[rows] = (grown - 1 / grown) / 2


def _pieces(stack: Stack) -> Iterator[slice]:
    step = max(1, _CACHED * len(stack) // max(stack.size, 1))
    return (slice(start, start + step) for start in range(0, len(stack), step))
