"""Coarse forms of records, as matrix products: far quicker than filters on large stacks."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector


def interpolation(knots: Vector, size: int) -> Matrix:
    """The (size, knots) matrix that joins values at `knots` by straight lines."""
    points = np.arange(size)
    places = np.interp(points, knots, np.arange(len(knots)))
    below = places.astype(int)
    hats = np.zeros((len(knots) + 1, size), np.float32)
    hats[below, points], hats[below + 1, points] = 1 - (places - below), places - below
    return hats[:-1].T


def along_rows(matrix: Matrix, stack: Stack) -> Stack:
    return stack @ matrix.T if stack.ndim == 2 else matrix @ stack


def trend(stack: Stack, knots: int) -> Stack:
    """What varies more slowly along the rows than `knots` evenly spaced points can follow."""
    rows = stack.shape[1]
    hats = interpolation(np.linspace(0, rows - 1, _fitting(knots, rows)), rows)
    return along_rows(hats, along_rows((hats / hats.sum(axis=0)).T, stack))


def floor(stack: Stack, blocks: int) -> Stack:
    """The line through the least value of each block of rows."""
    rows = stack.shape[1]
    parts = np.array_split(stack, _fitting(blocks, rows), axis=1)
    lowest = np.stack([part.min(axis=1) for part in parts], axis=1)
    sizes = np.array([part.shape[1] for part in parts])
    return along_rows(interpolation(np.cumsum(sizes) - (sizes + 1) / 2, rows), lowest)


def pooled(stack: Stack, step: int, axis: int) -> Stack:
    """Means of `step` neighbours along an axis."""
    if step == 1:
        return stack
    size = stack.shape[axis]
    if axis == 2:
        bins = np.eye(-(-size // step), dtype=stack.dtype)[np.arange(size) // step]
        return (stack.reshape(-1, size) @ (bins / bins.sum(axis=0))).reshape(*stack.shape[:2], -1)
    total = stack[:, ::step].copy()
    for offset in range(1, step):
        part = stack[:, offset::step]
        total[:, : part.shape[1]] += part
    counts = np.bincount(np.arange(size) // step).astype(stack.dtype)
    return total / counts.reshape(-1, *[1] * (stack.ndim - 2))


def coarse(stack: Stack, points: int) -> Stack:
    """Pool the longer axis, again and again, until a record has at most `points` values."""
    sizes, steps = np.array(stack.shape[1:]), np.ones(stack.ndim - 1, int)
    while np.prod(-(-sizes // steps)) > points:
        steps[np.argmax(sizes / steps**2)] += 1
    for axis, step in reversed(list(enumerate(steps, start=1))):
        stack = pooled(stack, step, axis)
    return stack


def typical_size(stack: Stack) -> float:
    """The median size of the values that are not zero: in sparse signals, about the noise."""
    sizes = np.abs(stack.reshape(len(stack), -1)[:, :: max(1, stack.size // 200_000) | 1])
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _fitting(knots: int, rows: int) -> int:
    return max(1, min(knots, rows // 4))
