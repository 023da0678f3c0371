"""A reduction's settings, which repeat it on any file: choosing, storing and describing them."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision
from inoculum.core.options import RecordOptions
from inoculum.data.mass_spectra import MZ, MassSpectra
from inoculum.data.records import Axis, Kind, Record, RecordSet
from inoculum.io.records.ions import spectra_of, without_totals
from inoculum.preprocessing.ranges import Range, inside, overlap, parse_ranges
from inoculum.preprocessing.resampling import SAME_POINT, centres, step
from inoculum.preprocessing.rip import PEAK_REGION, RIP_REGION, Rip, find_rip

RELATIVE = "RIP relative"
KINDS = {
    "ion-mobility": "an ion-mobility record",
    "spectrum": "a 2D spectrum",
    "chromatogram": "a chromatogram",
    "mass-spectra": "a run of mass spectra",
}
_FEWEST_POINTS = {"ion-mobility": 3, "spectrum": 2, "chromatogram": 8, "mass-spectra": 8}
_LONGEST_GRID = 20_000_000
# Each axis is halved until it has no more points than this.
_MOST_POINTS: dict[Kind, tuple[int, ...]] = {
    "ion-mobility": (900, 220),
    "spectrum": (450, 450),
    "chromatogram": (8000,),
}
_FEWEST_KEPT = 2
# Masses are never compressed, so a wide range of them leaves room for fewer rows.
_MASS_ROWS, _MASS_POINTS, _MOST_MASSES = (120, 450), 400_000, 20_000


@dataclass(frozen=True)
class AxisGrid:
    """Points on an axis: evenly spaced, unless `points` lists them."""

    unit: str
    first: float
    last: float
    count: int
    points: tuple[float, ...] = ()

    @classmethod
    def through(cls, values: Vector, unit: str, even: bool = False) -> Self:
        spaced = np.linspace(values[0], values[-1], len(values))
        even = even or bool(np.abs(values - spaced).max() < SAME_POINT * step(values))
        points = () if even else tuple(map(float, values))
        return cls(unit, float(values[0]), float(values[-1]), len(values), points)

    @property
    def values(self) -> Vector:
        if self.points:
            return np.array(self.points)
        return np.linspace(self.first, self.last, self.count)


@dataclass(frozen=True)
class AxisPlan:
    """A file's axis is resampled to `fine`, compressed by `level` and cut to `shared`.

    `source` is the axis of a typical file. The late crop and masks are those that were asked for
    after the records had been prepared, and so come last for raw files too.
    """

    name: str
    source: AxisGrid
    fine: AxisGrid
    level: int
    shared: Range
    masks: tuple[Range, ...] = ()
    late_crop: Range | None = None
    late_masks: tuple[Range, ...] = ()

    @cached_property
    def compressed(self) -> Vector:
        if not self.level:
            return self.fine.values
        return self.fine.first + step(self.fine.values) * centres(self.fine.count, self.level)

    @cached_property
    def kept(self) -> Vector:
        """Which of the compressed points every record of the study covered."""
        slack = step(self.fine.values) / 2
        return inside(self.compressed, [(self.shared[0] - slack, self.shared[1] + slack)])

    @cached_property
    def axis(self) -> Axis:
        """The axis of the reduced records."""
        values = self.compressed[self.kept]
        values = values[inside(values, [self.late_crop])] if self.late_crop else values
        return Axis(self.name, self.fine.unit, values)


@dataclass(frozen=True)
class Plan:
    """`rip` is that of a typical file, or None where drift times are left as they are.

    With `fixed_rip`, its drift time was given, and is not sought in each file. `channel` is
    the typical file's, and `channel_asked` the words that chose it, which fit other files too.
    `conditions` lists what the headers of the study's samples state.
    """

    kind: Kind
    axes: tuple[AxisPlan, ...]
    baseline: bool = False
    rip: Rip | None = None
    fixed_rip: bool = False
    channel: str | None = None
    channel_asked: str | None = None
    conditions: Mapping[str, list[str]] = field(default_factory=dict, compare=False)

    @property
    def reduced_axes(self) -> tuple[Axis, ...]:
        return tuple(plan.axis for plan in self.axes)

    def settings(self) -> dict[str, Any]:
        """The plan as JSON holds it."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        try:
            axes = tuple(_axis_plan(axis) for axis in settings["axes"])
            rip = Rip(**settings["rip"]) if settings["rip"] else None
            stated = dict(settings.get("conditions", {}))
            conditions = {name: list(map(str, texts)) for name, texts in stated.items()}
            return cls(**{**settings, "axes": axes, "rip": rip, "conditions": conditions})
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                "The stored settings of the reduction are damaged.\n"
                "Make the model or the prepared file again from the raw records."
            ) from error


def _axis_plan(settings: Mapping[str, Any]) -> AxisPlan:
    def pair(ends: Any) -> Range:
        return float(ends[0]), float(ends[1])

    source, fine = (
        AxisGrid(**{**settings[key], "points": tuple(settings[key]["points"])})
        for key in ("source", "fine")
    )
    fewest = 2 ** min(settings["level"], 64)
    if not (fewest <= fine.count <= _LONGEST_GRID and source.count <= _LONGEST_GRID):
        raise ValueError("an impossible grid")
    return AxisPlan(
        settings["name"],
        source,
        fine,
        settings["level"],
        pair(settings["shared"]),
        tuple(map(pair, settings["masks"])),
        settings["late_crop"] and pair(settings["late_crop"]),
        tuple(map(pair, settings["late_masks"])),
    )


def plan_reduction(record: Record, name: str, options: RecordOptions) -> Plan:
    check_length(record, name)
    if spectra := spectra_of(record):
        return _plan_of_masses(record, spectra, options)
    mobility = record.kind == "ion-mobility"
    time = given_rip_time(options)
    rip = None
    if mobility and options.rip != "keep":
        with suppress(FailedRunError) if record.processed else nullcontext():
            rip = find_rip(record, name, time)
    if time is not None and not mobility:
        raise InputError(f"{name} is a {record.kind}, which has no RIP. Leave out `--rip`.")

    crops, masks = _ranges(options, [axis.name for axis in record.axes], rip)
    plans = []
    for number, axis in enumerate(record.axes):
        relative = rip if number == 1 else None
        fine = _fine_grid(axis, record.kind, crops[number], relative)
        level = _level(fine.count, _MOST_POINTS[record.kind][number], options.level, axis.name)
        fine = replace(fine, points=()) if level else fine
        extent = fine.first, fine.last
        masked = _checked_masks(masks[number], fine.values, axis.name)
        if relative and fine.first < RIP_REGION[1] - 1e-9:
            masked += (RIP_REGION,)
        source = AxisGrid.through(axis.values, axis.unit, even=record.kind != "spectrum")
        plans.append(AxisPlan(axis.name, source, fine, level, extent, masked))
    baseline = mobility if options.baseline is None else options.baseline
    fixed = time is not None
    return Plan(record.kind, tuple(plans), baseline, rip, fixed, record.channel, options.channel)


def _plan_of_masses(record: Record, spectra: MassSpectra, options: RecordOptions) -> Plan:
    """Retention time by nominal mass. Other runs may hold ions past those of this one, so the
    grid has room to spare wherever the end of the scan does not show."""
    if given_rip_time(options):
        raise InputError("Mass spectra have no RIP. Leave out `--rip`.")
    time, (low, high) = record.axes[0], spectra.scanned
    crops, masks = _ranges(options, [time.name, MZ], None)
    low, high = max(low, 1), min(high, 2 * spectra.nominal.max() + 100, _MOST_MASSES)
    masses = Axis(MZ, "", np.arange(low, high + 1.0))
    most = int(np.clip(_MASS_POINTS / np.ptp(spectra.nominal), *_MASS_ROWS))
    plans = []
    for axis, crop, mask in zip((time, masses), crops, masks, strict=True):
        fine = _fine_grid(axis, "mass-spectra", crop, None)
        level = _level(fine.count, most, options.level, axis.name) if axis is time else 0
        source = AxisGrid.through(axis.values, axis.unit, even=True)
        masked = _checked_masks(mask, fine.values, axis.name)
        plans.append(AxisPlan(axis.name, source, fine, level, (fine.first, fine.last), masked))
    channel = without_totals(record.channel or "") or None
    baseline = bool(options.baseline)
    return Plan("mass-spectra", tuple(plans), baseline, None, False, channel, options.channel)


def plan_of(records: RecordSet) -> Plan:
    """For records that were reduced elsewhere, the plan only keeps their grid."""
    if records.reduction:
        return Plan.from_settings(records.reduction)
    plans = []
    for axis in records.axes:
        fine = AxisGrid.through(np.sort(axis.values), axis.unit)
        source = AxisGrid.through(axis.values, axis.unit)
        plans.append(AxisPlan(axis.name, source, fine, 0, (fine.first, fine.last)))
    return Plan(records.kind, tuple(plans))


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


def _fine_grid(axis: Axis, kind: Kind, crops: Sequence[Range], rip: Rip | None) -> AxisGrid:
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
    return AxisGrid.through(values, RELATIVE if rip else axis.unit)


def _cropped(values: Vector, crops: Sequence[Range], name: str) -> Vector:
    low, high = overlap(crops)
    slack = 1e-6 * step(values)
    kept = values[inside(values, [(low - slack, high + slack)])]
    if len(kept) < _FEWEST_KEPT:
        raise InputError(
            f"Cropping {name} to {low:g}:{high:g} leaves nothing of an axis that runs from "
            f"{values[0]:.4g} to {values[-1]:.4g}.\nGive `--crop` a range within that."
        )
    return kept


def _checked_masks(masks: Sequence[Range], values: Vector, name: str) -> tuple[Range, ...]:
    missed = any(low > values[-1] or high < values[0] for low, high in masks)
    if missed or (masks and np.count_nonzero(~inside(values, masks)) < _FEWEST_KEPT):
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


def check_length(record: Record, name: str) -> None:
    if min(record.values.shape) < _FEWEST_POINTS[record.kind]:
        raise FailedRunError(
            f"{name} is too short: it has {' x '.join(map(str, record.values.shape))} points, and "
            f"{KINDS[record.kind]} needs {_FEWEST_POINTS[record.kind]} along an axis.\n"
            "Export the whole run, or leave it out."
        )


def describe_reduction(settings: Mapping[str, Any]) -> list[Decision]:
    """`settings` is the `reduction` of a RecordSet."""
    if not settings:
        return []
    plan = Plan.from_settings(settings)
    decisions = [Decision(f"The channel is {plan.channel}.")] if plan.channel else []
    if plan.kind == "mass-spectra":
        what = "The runs are read as maps of retention time by nominal mass."
        change = "`--channel TIC` gives their total ions, and `--channel mz=326` one ion."
        decisions.append(Decision(what, "They all hold mass spectra.", change))
    if plan.rip:
        where = "given as" if plan.fixed_rip else "found in each file, near"
        what = (
            f"Drift time is relative to the reactant ion peak ({where} {plan.rip.time:.2f} ms), "
            "which is removed."
        )
        decisions.append(Decision(what, change="`--rip` changes that."))
    elif plan.kind == "ion-mobility":
        what = "Drift times are left as they are, and no reactant ion peak is removed."
        decisions.append(Decision(what, change="`--rip` gives its drift time."))
    decisions += [Decision(_describe_axis(axis)) for axis in plan.axes]
    if plan.baseline:
        decisions.append(Decision(f"A baseline along {plan.axes[0].name} is subtracted."))
    return decisions


def _describe_axis(plan: AxisPlan) -> str:
    axis = plan.axis
    unit = f" ({axis.unit})" if axis.unit else ""
    text = f"{axis.name}{unit} runs from {axis.values[0]:.4g} to {axis.values[-1]:.4g}"
    text += f" in {len(axis.values)} points"
    if plan.level:
        text += f", after db3 wavelet compression at level {plan.level}"
    if masks := plan.masks + plan.late_masks:
        spans = np.clip(masks, axis.values[0], axis.values[-1])
        text += "; masked: " + ", ".join(f"{low:.4g} to {high:.4g}" for low, high in spans)
    return f"The axis {text}."
