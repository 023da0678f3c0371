"""Records that are already reduced: further crops and masks, and a model's own grid."""

from dataclasses import replace

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import RecordSet
from inoculum.preprocessing.coverage import shortfalls
from inoculum.preprocessing.plan import AxisPlan, Plan
from inoculum.preprocessing.planning import given_rip_time, plan_as_it_is, with_late_edits
from inoculum.preprocessing.ranges import inside
from inoculum.preprocessing.reduction import edited, regridded
from inoculum.preprocessing.resampling import step

OTHER_STEP = 1.5


def plan_of(records: RecordSet) -> Plan:
    if records.reduction:
        return Plan.from_settings(records.reduction)
    return plan_as_it_is(records.kind, records.axes)


def with_options(records: RecordSet, name: str, options: RecordOptions) -> RecordSet:
    """Apply --crop and --mask. The other settings cannot be changed after the reduction."""
    plan = plan_of(records)
    time = plan.rip.time if plan.rip and plan.fixed_rip else None
    changed = {
        "`--level`": options.level not in (None, max(axis.level for axis in plan.axes)),
        "`--baseline`": options.baseline not in (None, plan.baseline),
        "`--rip`": given_rip_time(options) not in (None, time)
        or (options.rip == "keep" and plan.rip is not None),
        "`--channel`": (options.channel or "").casefold() not in (plan.channel or "").casefold(),
    }
    if flags := [flag for flag, differs in changed.items() if differs]:
        raise InputError(
            f"{name} is already reduced, so {' and '.join(flags)} cannot change it.\n"
            "Prepare the raw records again with that setting."
        )
    return _onto(records, plan, with_late_edits(plan, options))


def conformed(records: RecordSet, name: str, plan: Plan) -> RecordSet:
    """Put records that were prepared apart from a model's training set on that model's grid."""
    own = plan_of(records)
    if own != plan and not _alike(own, plan):
        raise InputError(
            f"{name} was not prepared like the training records: it differs in the kind of "
            "record, the resolution, the RIP, the baseline or the masks.\n"
            "Give the raw files in its place, and they will be reduced the same way."
        )
    extents = [(axis.values.min(), axis.values.max()) for axis in records.axes]
    notes = shortfalls(plan, extents, name, needed=True)
    if [axis.fine for axis in own.axes] != [axis.fine for axis in plan.axes]:
        notes.append(
            f"{name} was moved to the grid of the training records. Raw files match it exactly."
        )
    return _onto(replace(records, notes=(*records.notes, *notes)), own, plan)


def _alike(own: Plan, plan: Plan) -> bool:
    if (own.kind, own.baseline, own.rip is None) != (plan.kind, plan.baseline, plan.rip is None):
        return False
    return all(_axes_alike(*pair) for pair in zip(own.axes, plan.axes, strict=True))


def _axes_alike(own: AxisPlan, wanted: AxisPlan) -> bool:
    points = wanted.axis.values
    lost = inside(points, own.masks + own.late_masks)
    needed = ~inside(points, wanted.masks + wanted.late_masks)
    ratio = step(own.compressed) / step(wanted.compressed)
    return 1 / OTHER_STEP < ratio < OTHER_STEP and not (lost & needed).any()


def _onto(records: RecordSet, own: Plan, plan: Plan) -> RecordSet:
    axes = plan.reduced_axes
    same_grid = all(
        np.array_equal(old.values, new.values) for old, new in zip(records.axes, axes, strict=True)
    )
    values = records.values if same_grid else regridded(records.values, records.axes, axes)
    if own != plan:
        values = edited(values, [axis.values for axis in axes], plan)
    return replace(records, values=values, axes=axes, reduction=plan.settings())
