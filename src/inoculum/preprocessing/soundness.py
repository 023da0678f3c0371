"""What a record must be for a plan to apply to it: of its kind, unbroken, and long enough."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.data.mass_spectra import MZ
from inoculum.data.records import Record
from inoculum.preprocessing.plan import KINDS, AxisPlan, Plan, check_length
from inoculum.preprocessing.ranges import Range, inside
from inoculum.preprocessing.resampling import step

LARGEST = 1e18  # its square still fits in float32
# A pause counts as a gap when it is this many steps long and this share of the run.
GAP_STEPS, GAP_SHARE = 20, 0.03
# Shares of an axis: a study is cut by at most MOST_CUT, a record is filled out by at most
# MOST_FILLED, and less than UNNOTICED of either is not worth a word.
MOST_CUT, MOST_FILLED, UNNOTICED = 0.5, 0.1, 0.02
FEWEST_SATURATED = 4
# The rounded top of a smooth peak holds at most 2.4 times the points of the level below it.
PILE_UP = 3


def checked(record: Record, name: str, plan: Plan) -> tuple[Record, bool]:
    """The record with zeros for its empty cells, and whether it had any.

    Maps often come with their scatter cut out. A trace with a hole is refused, unless the hole
    is cropped or masked.
    """
    _check_kind(record, name, plan)
    check_length(record, name)
    if record.values.dtype.kind != "f" and record.values.ndim > 1:
        return record, False
    empty = ~np.isfinite(record.values)
    if empty.all() or np.abs(record.values[~empty]).max() > LARGEST:
        raise InputError(
            f"{name} holds no numbers, or some past {LARGEST:g}, which no detector gives.\n"
            "Export it again, or leave it out."
        )
    if record.values.ndim == 1:
        _check_unbroken(record.axes[0].values, empty, name, plan.axes[0])
    if not empty.any():
        return record, False
    return replace(record, values=np.where(empty, 0, record.values)), record.values.ndim > 1


def _check_kind(record: Record, name: str, plan: Plan) -> None:
    if record.kind != plan.kind:
        raise InputError(
            f"{name} is {KINDS[record.kind]}, where {KINDS[plan.kind]} is expected.\n"
            "One study or model takes one kind of record: keep the kinds in separate folders."
        )
    for axis, wanted in zip(record.axes, plan.axes, strict=True):
        if len({axis.unit, wanted.source.unit} - {""}) > 1:
            raise InputError(
                f"{name} has {axis.name} in {axis.unit}, where {wanted.source.unit} is expected.\n"
                "Export it in the same units as the other records."
            )


def _check_unbroken(times: Vector, empty: Vector, name: str, axis: AxisPlan) -> None:
    steps = np.abs(np.diff(times))
    pauses = steps > GAP_SHARE * steps.sum()
    if pauses.any():  # which is seldom, and a median is slow
        pauses &= steps > GAP_STEPS * np.median(steps)
    holes = np.r_[times[empty], (times[:-1] + times[1:])[pauses] / 2]
    holes = holes[inside(holes, [(axis.fine.first, axis.fine.last)]) & ~inside(holes, axis.masks)]
    if holes.size:
        raise FailedRunError(
            f"{name} has a gap in its trace, at {holes.min():.6g} {axis.fine.unit}".strip() + ".\n"
            "Export it again, leave it out, or pass over the gap with "
            f"`--mask {axis.name}=LOW:HIGH`."
        )


def narrowed(
    plan: Plan, extents: Sequence[Sequence[Range]], names: Sequence[str]
) -> tuple[Plan, list[Note]]:
    """The plan cut to what all the records cover, and a note for each axis that lost much."""
    plans = []
    notes: list[Note] = []
    for axis, ends in zip(plan.axes, np.swapaxes(extents, 0, 1), strict=True):
        low, high = max(ends[:, 0].max(), axis.fine.first), min(ends[:, 1].min(), axis.fine.last)
        cut = replace(axis, shared=(float(low), float(high)))
        usual = np.clip(np.median(ends, axis=0), axis.fine.first, axis.fine.last)
        lost = 1 - (high - low) / max(usual[1] - usual[0], 1e-30)
        odd = int(np.maximum(ends[:, 0] - usual[0], usual[1] - ends[:, 1]).argmax())
        fact = f"{names[odd]} covers {_span(axis, ends[odd])}, and most {_span(axis, usual)}"
        if lost > MOST_CUT or np.count_nonzero(cut.kept) < 2:
            raise InputError(
                f"{fact} of {axis.name}.\n"
                f"Leave it out, or keep only what they share with `--crop` {axis.name}=LOW:HIGH."
            )
        if lost > UNNOTICED:
            cut_to = f"All records were cut to {_span(axis, (low, high))} of {axis.name}."
            notes.append(Decision(cut_to, f"{fact}."))
        plans.append(cut)
    return replace(plan, axes=tuple(plans)), notes


def shortfalls(plan: Plan, extents: Sequence[Range], name: str, needed: bool) -> list[Note]:
    """Notes on where a record ends before the grid; an error if a `needed` one is far short."""
    notes: list[Note] = []
    for axis, (low, high) in zip(plan.axes, extents, strict=True):
        points = axis.axis.values
        slack = step(points)
        if low - slack <= points.min() and points.max() <= high + slack:
            continue
        missing = np.mean((points < low - slack) | (points > high + slack))
        fact = (
            f"{name} covers {_span(axis, (low, high))} of {axis.name}, where "
            f"{_span(axis, points[[0, -1]])} is needed"
        )
        if needed and missing > MOST_FILLED:
            raise FailedRunError(
                f"{fact}.\nMeasure it with the method of the training records, or train again "
                f"with `--crop` {axis.name}=LOW:HIGH on the part that they share."
            )
        if missing > UNNOTICED:
            filling = "zeros" if axis.name == MZ else "its outermost values"
            notes.append(Finding("short-run", f"{fact}; {filling} fill the rest."))
    return notes


def _span(axis: AxisPlan, ends: Sequence[float] | np.ndarray) -> str:
    return f"{ends[0]:.4g} to {ends[1]:.4g} {axis.fine.unit}".strip()


def saturated_share(values: Vector | Matrix, downward: bool = False) -> float:
    """The share of the points that are piled up at the extreme value; 0 if they are not."""
    rows = values.reshape(len(values), -1)
    tops = rows.min(axis=1) if downward else rows.max(axis=1)
    ceiling = tops.min() if downward else tops.max()
    stuck = np.count_nonzero(rows[tops == ceiling] == ceiling)
    if stuck < FEWEST_SATURATED or stuck == values.size:
        return 0.0
    rest = rows[rows != ceiling]
    below = rest.min() if downward else rest.max()
    return stuck / values.size if stuck > PILE_UP * np.count_nonzero(rest == below) else 0.0
