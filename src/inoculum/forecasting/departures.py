"""Values of a running batch that lie outside the range of past batches."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.data.growth import roots
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.grid import Course, along, latest_for, slack
from inoculum.forecasting.history import History

_FALSE_ALARMS = 0.05
_FEW = 5  # with this many past batches, the margins double
_MARGINS = (0.1, 1.0)  # least and most, in widths of the range
_NARROWEST = 0.05  # of a range at one time, as a share of the column's whole range
_NEGLIGIBLE = 0.02  # of the same; so much is the scatter or the last digit of a reading


@dataclass(frozen=True)
class Departures:
    """`table` lists the values outside the past range, `flagged` if far outside.

    `false_alarms` counts the past batches that the same rule flags. `latest` is the distance of
    each column's latest value beyond the range, in widths of it.
    """

    table: pd.DataFrame
    false_alarms: int
    latest: Vector


def find_departures(running: Course, history: History, batches: Batches) -> Departures:
    cube, nodes, watched = history.cube, history.nodes, batches.watched
    running = running.until(latest_for(nodes, -1))
    lower, upper = _at_times(cube, nodes, running.times)
    least, most = (roots(limit.reduce(cube, axis=(0, 1))) for limit in (np.fmin, np.fmax))
    whole = most - least + 1e-9
    lows, highs = np.sort(lower, axis=0), -np.sort(-upper, axis=0)  # gaps go last
    excess = _excess(running.values, running.values, lows[0], highs[0], whole)
    # For the batch that sets a limit, the limit is that of the next one.
    own_low = np.where(lower == lows[0], lows[1], lows[0])
    own_high = np.where(upper == highs[0], highs[1], highs[0])
    past_excess = _excess(lower, upper, own_low, own_high, whole) * ~np.isnan(running.values)

    flagged = _flagged(np.r_[past_excess, [excess]], watched)
    rows, columns = cells = np.nonzero(excess > _MARGINS[0] / 2)
    found = {
        "column": np.array(batches.columns)[columns],
        "time": running.times[rows],
        "value": running.values[cells],
        "low": lows[0][cells],
        "high": highs[0][cells],
        "flagged": flagged[-1][cells],
    }
    newest = len(excess) - 1 - np.isnan(running.values[::-1]).argmin(axis=0)
    alarms = int(flagged[:-1].any(axis=(1, 2)).sum())
    return Departures(pd.DataFrame(found), alarms, excess[newest, np.arange(len(newest))])


def _at_times(cube: Stack, nodes: Vector, times: Vector) -> tuple[Stack, Stack]:
    """The least and most that each past batch may have held. Between two nodes that is a range."""
    before, after = slack(nodes)
    near = (times[:, None] >= nodes - before) & (times[:, None] <= nodes + after)
    upper = np.searchsorted(nodes, times).clip(1, len(nodes) - 1)
    ends = np.stack([cube[:, upper - 1], cube[:, upper]])
    lines = (
        along(nodes, np.hstack(list(cube)), times).reshape(len(times), len(cube), -1).swapaxes(0, 1)
    )
    lines = np.where(np.isnan(lines), cube[:, near.argmax(axis=1)], lines)
    ends[:, :, times < nodes[0]] = np.nan
    lines = np.maximum(lines, np.fmin.reduce(cube, axis=(0, 1)))
    at_node = near.any(axis=1, keepdims=True)
    return np.where(at_node, lines, ends.min(axis=0)), np.where(at_node, lines, ends.max(axis=0))


def _excess(least: Stack, most: Stack, low: Matrix, high: Matrix, whole: Vector) -> Stack:
    """The distance beyond the range, in widths of it, on a scale that suits skewed amounts."""
    beyond = np.maximum(roots(low) - roots(least), roots(most) - roots(high))
    widths = np.maximum(roots(high) - roots(low), _NARROWEST * whole)
    return np.nan_to_num((beyond - _NEGLIGIBLE * whole) / widths).clip(min=0)


def _flagged(excess: Stack, watched: list[int]) -> Stack:
    """Of many values a few lie just outside by chance, so past batches set what is far enough.

    A batch stands out by one value, by one of the `watched` columns, or by all its values together.
    """
    allowance = 1 + _FEW / (len(excess) - 1)

    def limit(scores: Vector) -> float:
        return float(np.quantile(scores[:-1], 1 - _FALSE_ALARMS, method="higher"))

    flagged = excess > allowance * np.clip(limit(excess.max(axis=(1, 2))), *_MARGINS)
    if watched:
        own = excess[:, :, watched]
        flagged[:, :, watched] |= own > allowance * np.clip(limit(own.max(axis=(1, 2))), *_MARGINS)
    together = excess.clip(max=_MARGINS[0]).sum(axis=(1, 2))
    broadly = together > allowance * max(limit(together), 2 * _MARGINS[0])
    return flagged | (broadly[:, None, None] & (excess > _MARGINS[0] / 2))
