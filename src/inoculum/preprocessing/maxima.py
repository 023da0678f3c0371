"""The peak finder: the maxima of a trace or a map, with their prominence and extent.

`reach` says, for each axis or for all, how many points away a neighbour may lie. Along an axis with
a reach of 0, such as m/z or a table's columns, the points have nothing to do with each other.
"""

from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
from scipy.ndimage import maximum_filter

from inoculum.core.arrays import Matrix, Vector

Box: TypeAlias = tuple[slice, ...]
Reach: TypeAlias = int | tuple[int, ...]


@dataclass(frozen=True)
class Maxima:
    """Peaks, highest first.

    `places` is (peaks, axes). A prominence, or persistence, is how far one must descend from a peak
    to reach a higher one, or the floor. `basins` has the shape of the values, and holds the number
    of the peak that each point belongs to, or -1. In a trace, basins meet at the valleys.
    """

    places: Matrix
    heights: Vector
    prominences: Vector
    basins: Vector | Matrix

    def __len__(self) -> int:
        return len(self.places)


def is_maximum(values: Vector | Matrix, reach: Reach = 1) -> Vector | Matrix:
    """Whether no neighbour is higher. Quick, where heights are all that is needed."""
    return values == maximum_filter(values, 2 * np.broadcast_to(reach, values.ndim) + 1)


def find_maxima(
    values: Vector | Matrix, prominence: float = 0, floor: float | None = None, reach: Reach = 1
) -> Maxima:
    """The peaks that are more prominent than `prominence`. Lesser ones join their basins.

    Points at or under `floor`, by default the lowest value, belong to no peak.
    """
    floor = float(values.min()) if floor is None else floor
    reaches = np.broadcast_to(reach, values.ndim)
    points = np.flatnonzero(values > floor)
    points = points[np.argsort(-values.ravel()[points], kind="stable")]
    levels = values.ravel()[points].astype(float)
    # Ranks break ties, so that every point has one way up, even on a flat top.
    ranks = np.full(values.shape, len(points))
    ranks.ravel()[points] = np.arange(len(points))
    uphill = -maximum_filter(-ranks, 2 * reaches + 1).ravel()[points]
    tops, basin_of = np.unique(_ends(uphill), return_inverse=True)
    basins = np.full(values.shape, -1)
    basins.ravel()[points] = basin_of

    heights = levels[tops]
    prominences = heights - floor
    highest, joins = list(range(len(tops))), np.arange(len(tops))
    for one, other, saddle in _saddles(basins, ranks, reaches):
        first, second = _root(highest, one), _root(highest, other)
        if first != second:
            lesser = max(first, second)
            highest[lesser] = min(first, second)
            prominences[lesser] = heights[lesser] - levels[saddle]
            if prominences[lesser] <= prominence:
                joins[lesser] = other if lesser == first else one
    kept = prominences > prominence
    numbers = np.where(kept, np.cumsum(kept) - 1, -1)[_ends(joins)]
    places = np.transpose(np.unravel_index(points[tops[kept]], values.shape))
    return Maxima(places, heights[kept], prominences[kept], np.r_[numbers, -1][basins])


def extent(values: Vector | Matrix, place: Vector, level: float, most: Reach | None = None) -> Box:
    """Out from `place` along each axis while the values reach `level`, by at most `most` points."""
    box, top = [], tuple(place)
    limits = np.broadcast_to(values.shape if most is None else most, values.ndim)
    for axis, at in enumerate(top):
        line = values[(*top[:axis], slice(None), *top[axis + 1 :])]
        far = np.abs(np.arange(len(line)) - at) > limits[axis]
        ends = np.r_[-1, np.flatnonzero(far | (line < level)), len(line)]
        box.append(slice(int(ends[ends < at].max()) + 1, int(ends[ends > at].min())))
    return tuple(box)


def _ends(following: Vector) -> Vector:
    """Where each chain of pointers ends."""
    while not np.array_equal(further := following[following], following):
        following = further
    return following


def _root(parents: list[int], at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


def _saddles(basins: Matrix, ranks: Matrix, reaches: Vector) -> list[list[int]]:
    """Each pair of basins that touch, and the rank of the highest pass between; highest first."""
    passes = [np.empty((0, 3), int)]
    for offsets in product(*(range(-reach, reach + 1) for reach in reaches)):
        if offsets > (0,) * basins.ndim:
            here = tuple(slice(max(-by, 0), -by if by > 0 else None) for by in offsets)
            there = tuple(slice(max(by, 0), by if by < 0 else None) for by in offsets)
            one, other = basins[here], basins[there]
            border = (one != other) & (one >= 0) & (other >= 0)
            lower = np.maximum(ranks[here][border], ranks[there][border])
            passes.append(np.c_[np.sort(np.c_[one[border], other[border]]), lower])
    found = np.concatenate(passes)
    found = found[np.argsort(found[:, 2], kind="stable")]
    _, firsts = np.unique(found[:, 0] * basins.size + found[:, 1], return_index=True)
    return found[np.sort(firsts)].tolist()
