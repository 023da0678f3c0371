"""What a record must be for a plan to apply to it."""

from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.data.records import Record
from inoculum.preprocessing.plan import AxisPlan, Plan
from inoculum.preprocessing.ranges import inside

KINDS = {
    "ion-mobility": "an ion-mobility record",
    "spectrum": "a 2D spectrum",
    "chromatogram": "a chromatogram",
}
FEWEST_POINTS = {"ion-mobility": 3, "spectrum": 2, "chromatogram": 8}
LARGEST = 1e18  # its square still fits in float32
# A pause counts as a gap when it is this many steps long and this share of the run.
GAP_STEPS, GAP_SHARE = 20, 0.03


def check_length(record: Record, name: str) -> None:
    if min(record.values.shape) < FEWEST_POINTS[record.kind]:
        raise FailedRunError(
            f"{name} is too short: it has {' x '.join(map(str, record.values.shape))} points, and "
            f"{KINDS[record.kind]} needs {FEWEST_POINTS[record.kind]} along an axis.\n"
            "Export the whole run, or leave it out."
        )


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
    pauses = steps > max(GAP_STEPS * np.median(steps), GAP_SHARE * steps.sum())
    holes = np.r_[times[empty], (times[:-1] + times[1:])[pauses] / 2]
    holes = holes[inside(holes, [(axis.fine.first, axis.fine.last)]) & ~inside(holes, axis.masks)]
    if holes.size:
        raise FailedRunError(
            f"{name} has a gap in its trace, at {holes.min():.6g} {axis.fine.unit}".strip() + ".\n"
            "Export it again, leave it out, or pass over the gap with "
            f"`--mask {axis.name}=LOW:HIGH`."
        )
