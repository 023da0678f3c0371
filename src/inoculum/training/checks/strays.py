"""Numbers that cannot belong to their column: slips of the pen, and codes for a gap.

`data.typos` marks what is safe to leave out. This only names values, and so can be bolder: it
judges short columns, and low values too.
"""

import re

import numpy as np

from inoculum.core.arrays import Vector

_FEWEST = 6  # different values, to show what is usual
_CODE = re.compile(r"-9+|9{2,}(\.9+)?")


def strays(values: Vector) -> Vector:
    """Mark the few values that a gap wider than the range of the rest parts from it.

    Amounts are often skewed, so a high value must also stand apart on a logarithmic scale, unless
    it is written as codes for a gap are: 9999, -999.
    """
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) <= _FEWEST:
        return np.zeros(len(values), bool)
    codes = [end for end in distinct[[0, -1]] if _CODE.fullmatch(f"{end:.10g}")]
    rest = distinct[~np.isin(distinct, codes)]
    found = [code for code in codes if np.abs(rest - code).min() > np.ptp(rest)]
    known = np.sort(values[np.isfinite(values) & ~np.isin(values, found)])

    few = 1 + min(len(known) // 15, 2 + len(known) // 200)
    for count in range(1, few + 1):
        # The other end is trimmed, since it may hold a slip of its own.
        if _is_apart(known[-count], known[few:-count]):
            found += list(known[-count:])
        if _is_apart(known[count - 1], known[count:-few]):
            found += list(known[:count])
    return np.isin(values, found)


def _is_apart(value: float, rest: Vector) -> bool:
    if len(np.unique(rest)) < _FEWEST - 2:
        return False
    # A handful of values shows less of its column's range.
    margin = 1 + 10 / len(rest)

    def gap(value: float, rest: Vector) -> float:
        return np.abs(rest - value).min() / np.ptp(rest) / margin

    if rest[-1] < 0:
        value, rest = -value, -rest[::-1]
    positive = rest[rest > 0]
    if value <= 0 or rest[0] < 0:
        return gap(value, rest) > 1.5
    if len(np.unique(positive)) < _FEWEST - 2:
        return False
    ratio = gap(np.log(value), np.log(positive))
    # A pH of 0.45 among fives is not far away, but is a tenth of values that are all of one size.
    return (gap(value, rest) > 1.5 and ratio > 1) or (rest[-1] < 3 * rest[0] and ratio > 2)
