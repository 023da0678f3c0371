"""Whether a running batch has left the range of past ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.forecasting.grid import Course, along, on_nodes, slack
from inoculum.forecasting.task import deviations

_FALSE_ALARMS = 0.05
_MARGINS = (0.1, 1.0)  # least and most, in widths of the range
_NARROWEST = 0.05  # of a range, in column deviations


@dataclass(frozen=True)
class Departure:
    column: int
    time: float
    value: float
    low: float
    high: float


def find_departures(
    past: Sequence[Course], running: Course, nodes: Vector, watched: list[int]
) -> tuple[list[Departure], int]:
    """The values well outside the past range, and how many past batches would have been flagged.

    Among many values a few lie just outside by chance, so a value must lie further out than the
    worst one of nearly every past batch. The `watched` columns are also judged by themselves.
    """
    lower, upper = _at_times(on_nodes(past, nodes), nodes, running.times)
    floor = _NARROWEST * deviations(past)
    lows, highs = np.sort(lower, axis=0), -np.sort(-upper, axis=0)  # gaps go last
    excess = _excess(running.values, running.values, lows[0], highs[0], floor)
    # For the batch that sets a limit, the limit is that of the next one.
    own_low, own_high = (
        np.where(lower == lows[0], lows[1], lows[0]),
        np.where(upper == highs[0], highs[1], highs[0]),
    )
    past_excess = _excess(lower, upper, own_low, own_high, floor) * ~np.isnan(running.values)

    margins = np.full(len(floor), _margin(past_excess))
    if watched:
        margins[watched] = min(margins[0], _margin(past_excess[:, :, watched]))
    found = [
        Departure(
            column,
            *map(
                float,
                (
                    running.times[row],
                    running.values[row, column],
                    lows[0, row, column],
                    highs[0, row, column],
                ),
            ),
        )
        for row, column in np.argwhere(excess > margins).tolist()
    ]
    return found, int((past_excess > margins).any(axis=(1, 2)).sum())


def _at_times(cube: Stack, nodes: Vector, times: Vector) -> tuple[Stack, Stack]:
    """The least and most that each past batch may have held. Between two nodes that is a range."""
    before, after = slack(nodes)
    near = (times[:, None] >= nodes - before) & (times[:, None] <= nodes + after)
    upper = np.searchsorted(nodes, times).clip(1, len(nodes) - 1)
    ends = np.stack([cube[:, upper - 1], cube[:, upper]])
    lines = np.array([along(nodes, batch, times) for batch in cube])
    lines = np.where(np.isnan(lines), cube[:, near.argmax(axis=1)], lines)
    ends[:, :, times < nodes[0]] = np.nan
    at_node = near.any(axis=1)[:, None]
    return np.where(at_node, lines, ends.min(axis=0)), np.where(at_node, lines, ends.max(axis=0))


def _excess(least: Stack, most: Stack, low: Matrix, high: Matrix, floor: Vector) -> Stack:
    return np.nan_to_num(np.maximum(low - least, most - high) / np.maximum(high - low, floor)).clip(
        min=0
    )


def _margin(past_excess: Stack) -> float:
    worst = past_excess.max(axis=(1, 2))
    return float(np.clip(np.quantile(worst, 1 - _FALSE_ALARMS, method="higher"), *_MARGINS))
