"""Lone numbers that no process would give: a slipped point, a lost sign, 9999 for a gap.

A real peak has shoulders, or recurs in other batches, or lies in a column that often jumps. Each
rule therefore holds a cell against the roughest of what is left of its column.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Finding, listed
from inoculum.data.courses import Curves, batch_numbers, course_order, sampling_visits
from inoculum.data.growth import growing_columns, roots, to_logs
from inoculum.data.table import Roles

_FEWEST_IN_COURSES, _FEWEST_IN_COLUMN = 6, 10
_FEWEST_BATCHES = 3  # at one time, to show what is usual then
_FEWEST_LEVELS = 4  # with fewer, a column is a setting or a flag, and may well step
_MOST_SHARE = 0.05  # of a column; what happens more often is no slip
_LEAST_SPIKE = 0.25  # of the column's range
_TIMES_ROUGHEST = 6
_TIMES_RANGE = 3
_LONG_TAIL = 4  # ranges of the middle half
_LARGEST = 1e100
_SLIP = 5  # a slipped point or a doubled key changes a number by more than this factor


def find_typos(frame: pd.DataFrame, roles: Roles, *, judge_ends: bool = True) -> pd.DataFrame:
    """Marks the cells of `frame` that are plainly wrong. Parts of a whole are never marked.

    Without `judge_ends`, a course's first and last values are held against the whole column only.
    """
    _refuse_huge(frame, roles)
    names = [name for name in roles.numbers if name not in {*roles.parts, *roles.constants}]
    values = to_logs(frame[names], growing_columns(frame, roles)).to_numpy(float)
    found = np.array([_far_outside(column) for column in values.T], bool).T.reshape(values.shape)
    if roles.time:
        batches, times = batch_numbers(frame, roles), frame[roles.time].to_numpy(float)
        rows = course_order(batches, times)
        rows = rows[np.isfinite(times[rows]) & np.isfinite(values[rows]).any(axis=1)]
        if len(rows) >= _FEWEST_IN_COURSES:
            curves = Curves(values[rows], batches[rows], times[rows])
            found[rows] &= ~_has_company(curves)
            found[rows] |= _spikes(_without(curves, found[rows]), judge_ends)
    return pd.DataFrame(found, frame.index, names).reindex(columns=frame.columns, fill_value=False)


def typo_findings(
    frame: pd.DataFrame, roles: Roles, typos: pd.DataFrame, are_kept: bool
) -> list[Finding]:
    """Names the marked cells by value, row, batch and time."""

    def place(row: int, name: str) -> str:
        keys = [f"{roles.batch} {frame.at[row, roles.batch]}"] if roles.batch else []
        keys += [f"{roles.time} {frame.at[row, roles.time]:g}"] if roles.time else []
        where = f" ({', '.join(keys)})" if keys else ""
        return f"{name} is {frame.at[row, name]:.10g} in row {row + 1}{where}"

    rows, columns = np.nonzero(typos.to_numpy())
    places = map(place, typos.index[rows], typos.columns[columns])
    message = f"Far from the values around it, and so probably a typo: {listed(places, 20)}."
    if not len(rows):
        return []
    if are_kept:
        return [Finding("typo", message, "It was used like any other value.")]
    remedy = "Correct it, or give `--keep-outliers` if it is right."
    return [
        Finding("typo", message, "It is left as typed, and nothing was learned from it.", remedy)
    ]


def _refuse_huge(frame: pd.DataFrame, roles: Roles) -> None:
    """Such a number is a program's mark for a gap, and no variance could be taken with it."""
    is_huge = frame[list(roles.numbers)].abs() > _LARGEST
    if is_huge.any(axis=None):
        name = is_huge.any().idxmax()
        row = is_huge[name].idxmax()
        raise InputError(
            f"{name} is {frame.at[row, name]:g} in row {row + 1}, too large to compute with.\n"
            "Empty that cell, or give the column in a larger unit."
        )


def _far_outside(column: Vector) -> Vector:
    """The few values that lie several times the range of the others away from them."""
    found = np.zeros(len(column), bool)
    ranked = roots(np.sort(column[np.isfinite(column)]))
    if len(ranked) < _FEWEST_IN_COLUMN:
        return found
    few = int(_most_typos(len(ranked)))
    core, (lower, upper) = ranked[few:-few], np.quantile(ranked, [0.25, 0.75])
    # In a column with a long tail or few levels, a far value is to be expected.
    if len(np.unique(core)) < _FEWEST_LEVELS or np.ptp(core) > _LONG_TAIL * (upper - lower):
        return found
    for sign, ranks in ((1, ranked), (-1, -ranked[::-1])):
        gaps = np.diff(ranks[-few - 1 :]) > _TIMES_RANGE * (ranks[-few - 1 : -1] - ranks[few])
        if gaps.any():
            found |= sign * roots(column) > ranks[gaps.argmax() - few - 1]
    # A zero is an absence, not a slip.
    return found & (column != 0)


def _has_company(curves: Curves) -> Matrix:
    """A batch that stays far from the others, or climbs away from them, is no slip."""
    middle = pd.DataFrame(curves.values).median().to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = (np.array(_sides(curves)) - middle) / (curves.values - middle)
    return (shares > 1 / 3).any(axis=0)


def _spikes(curves: Curves, judge_ends: bool) -> Matrix:
    """The few cells that leave their course and come straight back, as no others do."""
    values, visits = curves.values, sampling_visits(curves.batches, curves.times)
    sizes, is_end, usual = _spike_sizes(curves, visits)
    ranges = np.array([_inner_range(column) for column in values.T])
    beside = np.fmax(*_sides(replace(curves, values=np.where(np.isnan(values), np.nan, sizes))))
    suspects = (sizes > _LEAST_SPIKE * ranges) & ~(sizes < beside) & ~_has_shoulders(curves, sizes)
    # Batches do begin and end differently, so an end must be further out.
    suspects &= ~is_end | (judge_ends & ((sizes > ranges) | _slipped(values, usual)))
    if not suspects.any():
        return suspects

    # Amounts vary more as they grow, so theirs must stand out among the roots as well.
    is_amount = ~(np.where(suspects, 0, values) < 0).any(axis=0)
    rooted = replace(curves, values=np.where(is_amount, roots(values), values))
    plain = _above_roughness(curves, suspects, visits, _TIMES_ROUGHEST)
    plain &= _above_roughness(rooted, suspects, visits, _TIMES_ROUGHEST * 2 / 3)
    others = pd.DataFrame(np.where(suspects, np.nan, values))
    counts, levels = others.count().to_numpy(), others.nunique().to_numpy()
    plain &= (levels >= _FEWEST_LEVELS) | _slipped(values, curves.nearest())
    are_few = plain.sum(axis=0) <= _most_typos(counts + plain.sum(axis=0))
    return plain & are_few & (counts + 1 >= _FEWEST_IN_COURSES)


def _above_roughness(curves: Curves, suspects: Matrix, visits: Vector, times: float) -> Matrix:
    """The `suspects` that are many `times` the largest spike, and the usual step, of the rest."""
    sizes, is_end, _ = _spike_sizes(curves, visits)
    rest = _without(curves, suspects)
    rough, rough_end, _ = _spike_sizes(rest, visits)
    steps = pd.DataFrame(np.abs(rest.values - _sides(rest)[0]))
    step = steps.where(steps > 0).median().fillna(0).to_numpy()
    inner = np.maximum((rough * ~rough_end).max(axis=0), step / 2)
    allowance = 1 + _FEWEST_IN_COURSES / np.isfinite(curves.values).sum(axis=0).clip(min=1)
    limits = times * allowance * np.where(is_end, np.maximum(inner, rough.max(axis=0)), inner)
    plain = suspects & (sizes > limits)
    # A suspect that is cleared also shows how rough its column can be.
    return plain & (sizes > times / 2 * (sizes * (suspects & ~plain)).max(axis=0))


def _spike_sizes(curves: Curves, visits: Vector) -> tuple[Matrix, Matrix, Matrix]:
    """How far each cell lies beyond both its neighbours, less what batches share at that time.

    Also gives which cells end a course, and the usual value at each cell's time. An end has one
    neighbour, so only other batches can judge it.
    """
    values, (before, after) = curves.values, _sides(curves)
    jumps = values - np.clip(values, np.fmin(before, after), np.fmax(before, after))
    is_end = np.isnan(before) | np.isnan(after)

    def at_visit(cells: Matrix) -> Matrix:
        by_visit = pd.DataFrame(cells).groupby(visits)
        is_shared = by_visit.transform("count") >= _FEWEST_BATCHES
        return by_visit.transform("median").where(is_shared).to_numpy()

    usual = at_visit(values)
    inner = np.fmin(np.abs(jumps), np.abs(jumps - at_visit(np.where(is_end, np.nan, jumps))))
    outer = np.abs([jumps, jumps - at_visit(np.where(is_end, jumps, np.nan)), values - usual])
    return np.nan_to_num(np.where(is_end, outer.min(axis=0), inner)), is_end, usual


def _has_shoulders(curves: Curves, sizes: Matrix) -> Matrix:
    """Whether the course climbs towards a cell from both sides, or steeply from one."""
    earlier, before, after, later = curves.around()[1]
    towards = np.sign(curves.values - curves.nearest())
    leans = np.nan_to_num([towards * (before - earlier), towards * (after - later)])
    return (leans.min(axis=0) > sizes / 20) | (leans.max(axis=0) > sizes / 3)


def _sides(curves: Curves) -> tuple[Matrix, Matrix]:
    return curves.at(curves.before)[1], curves.at(curves.after)[1]


def _without(curves: Curves, cells: Matrix) -> Curves:
    return replace(curves, values=np.where(cells, np.nan, curves.values))


def _slipped(values: Matrix, expected: Matrix) -> Matrix:
    small, large = np.sort(np.abs([values, expected]), axis=0)
    return (small > 0) & (large > _SLIP * small)


def _inner_range(column: Vector) -> float:
    ranked = np.sort(column[np.isfinite(column)])
    few = int(_most_typos(len(ranked)))
    return float(np.ptp(ranked[few:-few])) if len(ranked) > 2 else np.inf


def _most_typos(count: Vector | int) -> Vector:
    return np.maximum(1 + (np.asarray(count) >= 2 * _FEWEST_IN_COLUMN), _MOST_SHARE * count)
