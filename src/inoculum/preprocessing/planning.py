"""Choosing a reduction from the options, and from the axes and the RIP of one record."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Kind, Record
from inoculum.preprocessing.plan import RELATIVE, AxisPlan, Grid, Plan
from inoculum.preprocessing.ranges import Range, inside, overlap, parse_ranges
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.rip import PEAK_REGION, RIP_REGION, Rip, find_rip
from inoculum.preprocessing.soundness import check_length

# Each axis is halved until it has no more points than this.
MOST_POINTS: dict[Kind, tuple[int, ...]] = {
    "ion-mobility": (900, 220),
    "spectrum": (450, 450),
    "chromatogram": (8000,),
}
FEWEST_POINTS = 2


def plan_reduction(record: Record, name: str, options: RecordOptions) -> Plan:
    check_length(record, name)
    mobility = record.kind == "ion-mobility"
    time = given_rip_time(options)
    rip = find_rip(record, name, time) if mobility and options.rip != "keep" else None
    if time is not None and not mobility:
        raise InputError(f"{name} is a {record.kind}, which has no RIP. Leave out `--rip`.")

    crops, masks = _ranges(options, [axis.name for axis in record.axes], rip)
    plans = []
    for number, axis in enumerate(record.axes):
        relative = rip if number == 1 else None
        fine = _fine_grid(axis, record.kind, crops[number], relative)
        level = _level(fine.count, MOST_POINTS[record.kind][number], options.level, axis.name)
        fine = replace(fine, points=()) if level else fine
        extent = fine.first, fine.last
        masked = _checked_masks(masks[number], fine.values, axis.name)
        if relative and fine.first < RIP_REGION[1] - 1e-9:
            masked += (RIP_REGION,)
        source = Grid.through(axis.values, axis.unit, even=record.kind != "spectrum")
        plans.append(AxisPlan(axis.name, source, fine, level, extent, masked))
    baseline = mobility if options.baseline is None else options.baseline
    fixed = time is not None
    return Plan(record.kind, tuple(plans), baseline, rip, fixed, record.channel, options.channel)


def plan_as_it_is(kind: Kind, axes: Sequence[Axis]) -> Plan:
    """The plan of records that were reduced elsewhere: it only keeps their grid."""
    plans = []
    for axis in axes:
        fine = Grid.through(np.sort(axis.values), axis.unit)
        source = Grid.through(axis.values, axis.unit)
        plans.append(AxisPlan(axis.name, source, fine, 0, (fine.first, fine.last)))
    return Plan(kind, tuple(plans))


def with_late_edits(plan: Plan, options: RecordOptions) -> Plan:
    """Add the crops and masks that are asked of records which are already reduced."""
    crops, masks = _ranges(options, [axis.name for axis in plan.axes], plan.rip)
    plans = []
    for axis, crop, mask in zip(plan.axes, crops, masks, strict=True):
        values = axis.axis.values
        new = [span for span in mask if _clipped(span, axis.fine.values) not in axis.masks]
        if crop:
            values = _cropped(values, crop, axis.name)
        if len(values) < len(axis.axis.values):
            axis = replace(axis, late_crop=(float(values[0]), float(values[-1])))
        late = dict.fromkeys(axis.late_masks + _checked_masks(new, values, axis.name))
        plans.append(replace(axis, late_masks=tuple(late)))
    return replace(plan, axes=tuple(plans))


def given_rip_time(options: RecordOptions) -> float | None:
    if options.rip in ("auto", "keep"):
        return None
    try:
        time = float(options.rip)
    except ValueError:
        time = math.nan
    if not 0 < time < math.inf:
        raise InputError(f"`--rip` is '{options.rip}'. Give auto, keep, or a drift time in ms.")
    return time


def _ranges(
    options: RecordOptions, names: Sequence[str], rip: Rip | None
) -> tuple[list[list[Range]], list[list[Range]]]:
    """The crops and the masks of each axis, in the units of the reduced records."""
    crops = parse_ranges(options.crop, "`--crop`", names)
    masks = parse_ranges(options.mask, "`--mask`", names)
    if rip:
        crops[1], masks[1] = ([_relative(span, rip) for span in r[1]] for r in (crops, masks))
    return crops, masks


def _relative(span: Range, rip: Rip) -> Range:
    """No ion drifts in half the RIP's time, so such small numbers are relative already."""
    if all(abs(end) < rip.time / 2 or math.isinf(end) for end in span):
        return span
    return span[0] / rip.time, span[1] / rip.time


def _fine_grid(axis: Axis, kind: Kind, crops: Sequence[Range], rip: Rip | None) -> Grid:
    """Drift and warps are measured in points, so only spectra may keep an uneven axis."""
    values = np.sort(axis.values)
    if rip:
        # Rounding frees the grid from the small differences between the records' RIPs.
        cell = float(f"{step(values) / rip.time:.2g}")
        ends = np.array([values[0], values[-1]]) / rip.time
        low, high = np.ceil((ends[0] - PEAK_REGION[0]) / cell), (ends[1] - PEAK_REGION[0]) / cell
        values = PEAK_REGION[0] + cell * np.arange(low, high)
        low, high = overlap(crops or [PEAK_REGION])
        crops = [(PEAK_REGION[0] if math.isinf(low) else low, high)]
    elif kind != "spectrum":
        values = np.linspace(values[0], values[-1], len(values))
    values = _cropped(values, crops, axis.name) if crops else values
    return Grid.through(values, RELATIVE if rip else axis.unit)


def _cropped(values: Vector, crops: Sequence[Range], name: str) -> Vector:
    low, high = overlap(crops)
    slack = 1e-6 * step(values)
    kept = values[inside(values, [(low - slack, high + slack)])]
    if len(kept) < FEWEST_POINTS:
        raise InputError(
            f"Cropping {name} to {low:g}:{high:g} leaves nothing of an axis that runs from "
            f"{values[0]:.4g} to {values[-1]:.4g}.\nGive `--crop` a range within that."
        )
    return kept


def _checked_masks(masks: Sequence[Range], values: Vector, name: str) -> tuple[Range, ...]:
    missed = any(low > values[-1] or high < values[0] for low, high in masks)
    if missed or (masks and np.count_nonzero(~inside(values, masks)) < FEWEST_POINTS):
        raise InputError(
            f"`--mask` {'lies outside' if missed else 'covers all of'} {name}, which is kept from "
            f"{values[0]:.4g} to {values[-1]:.4g}.\nGive it a part of that range."
        )
    return tuple(_clipped(span, values) for span in masks)


def _clipped(span: Range, values: Vector) -> Range:
    """JSON has no infinity, so an open end is put well past the axis."""
    width = float(np.ptp(values))
    return max(span[0], float(values[0]) - width), min(span[1], float(values[-1]) + width)


def _level(count: int, most: int, given: int | None, name: str) -> int:
    if given is None:
        return max(0, math.ceil(math.log2(count / most)))
    highest = max(0, int(math.log2(count / 4)))
    if not 0 <= given <= highest:
        raise InputError(
            f"`--level` is {given}, and {name} has {count} points. Give 0 to {highest}, "
            "or leave it out."
        )
    return given
