"""A batch that has all but stopped where others went on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.curves.condition import Limit
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.grid import Course
from inoculum.forecasting.history import History

_SLOW = 0.2  # of the change that even slow past batches made
_CLEAR = 0.1  # of a whole course: a smaller change may be noise, or the end of the course
_SHORTEST = 0.08  # of the time that a course takes
_STARTS = 16  # of a stall that are tried


@dataclass(frozen=True)
class Stall:
    """`column` has stayed near `value` from the time `since`.

    From there, even slow past batches changed by `usual` in as long; None with no past batches.
    """

    column: str
    since: float
    value: float
    usual: float | None


def find_stalls(head: Course, history: History | None, batches: Batches) -> list[Stall]:
    """In the columns of the condition or, with none, in most of those that should be moving."""
    clauses = batches.condition.clauses if batches.condition else ()
    stalls, moving = [], 0
    for at in dict.fromkeys(batches.watched) or range(len(batches.columns)):
        name, (times, values) = batches.columns[at], head.series([at])
        limits = [one for one in clauses if isinstance(one, Limit) and one.column == name]
        unmet = [one for one in limits if not one.holds(times, values[:, 0]).any()]
        if len(times) < 2 or (limits and not unmet):
            continue
        if history:
            kin = history.kin(head, batches.categorical)
            found = _against_past(times, values[:, 0], history, at, kin, has_goal=bool(unmet))
        else:
            found = _against_itself(times, values[:, 0], unmet[0].limit) if unmet else None
        if found:
            since, usual, is_stalled = found
            moving += 1
            stalls += [Stall(name, since, values[-1, 0], usual)] if is_stalled else []
    return stalls if clauses or len(stalls) >= moving / 2 else []


def _against_past(
    times: Vector, values: Vector, history: History, column: int, kin: Vector, *, has_goal: bool
) -> tuple[float, float | None, bool] | None:
    """Since when, the usual change since then, and whether it stalled; None if it need not move."""
    nodes, curves = history.nodes, history.cube[:, :, column]
    measured = ~np.isnan(curves).all(axis=1)
    curves, kin = (
        pd.DataFrame(curves[measured]).ffill(axis=1).bfill(axis=1).to_numpy(),
        kin[measured],
    )
    if not kin.any():
        return None
    changes = (curves[:, -1] - curves[:, 0])[kin | has_goal]
    course = np.median(changes)
    if not has_goal and abs(course) <= np.median(np.ptp(curves[kin], axis=1)) / 2:
        return None  # it goes up and down, or differs from batch to batch
    progress, own = (
        np.maximum.accumulate(np.sign(course) * curves, axis=1),
        np.sign(course) * values,
    )
    went_on = progress[:, -1] > own[-1] + _CLEAR * abs(course)
    if not has_goal and went_on[kin].mean() < 0.75:
        return None
    guides = progress[went_on & kin if (went_on & kin).sum() >= 2 else went_on]
    starts = np.flatnonzero(times[-1] - times >= _SHORTEST * np.ptp(nodes))
    if len(guides) < 2 or not len(starts):
        return None
    starts = starts[np.unique(np.linspace(0, len(starts) - 1, _STARTS).astype(int))]
    usual = _usual_changes(guides, nodes, times[starts], own[starts], times[-1])
    is_due, moved = usual > _CLEAR * abs(course), own[-1] - own[starts]
    is_slow = is_due & (moved < _SLOW * usual)
    is_moving_again = moved[-1] > max(usual[-1] / 2, _SLOW * _CLEAR * abs(course))
    first = is_slow.argmax()
    if not is_due.any():
        return None
    return times[starts[first]], usual[first], bool(is_slow.any() and not is_moving_again)


def _usual_changes(
    guides: Matrix, nodes: Vector, since: Vector, levels: Vector, now: float
) -> Vector:
    """What slow `guides` were measured to gain, from each of the `levels`, in the time `since`."""
    gains = []
    for guide in guides:
        passed = np.minimum(
            np.interp(levels, guide + 1e-9 * np.ptp(guide) * np.arange(len(guide)), nodes), since
        )
        later = np.searchsorted(nodes, passed + 1.1 * (now - since), "right") - 1
        gains.append(guide[later.clip(min=0)] - np.maximum(levels, np.interp(passed, nodes, guide)))
    return np.quantile(gains, 0.2, axis=0)


def _against_itself(
    times: Vector, values: Vector, limit: float
) -> tuple[float, float | None, bool]:
    """It got well under way, and has been level for a quarter of its age, short of the `limit`."""
    own = np.sign(limit - values[0]) * (values - values[0])
    is_level = np.abs(own - own[-1]) <= _SLOW * _CLEAR * 2 * own.max()
    first = np.flatnonzero(~is_level).max(initial=-1) + 1
    is_long = times[-1] - times[first] >= np.ptp(times) / 4
    is_short_of_it = _CLEAR / 2 < abs(limit - values[-1]) / max(own.max(), 1e-300) < 1 / _CLEAR
    return times[first], None, bool(is_long and is_short_of_it)
