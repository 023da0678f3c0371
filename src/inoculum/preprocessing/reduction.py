"""Reduction of one record by a plan. Nothing here sees a second record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Note
from inoculum.data.mass_spectra import MZ
from inoculum.data.records import Axis, Record
from inoculum.io.records.ions import spectra_of
from inoculum.preprocessing.plan import AxisPlan, Plan
from inoculum.preprocessing.ranges import Range, inside
from inoculum.preprocessing.resampling import Band, approximation, resampling, step
from inoculum.preprocessing.rip import Rip, find_rip
from inoculum.preprocessing.smoothing import interpolation
from inoculum.preprocessing.soundness import checked, saturated_share

# A chromatogram's baseline bends with the oven's programme. An ion-mobility record's barely moves,
# and its peaks can tail for half the run, which a supple line would take for baseline.
TRACE_KNOTS, SPECTRUM_KNOTS = 14, 3
QUANTILE = 0.25


class NoSpectraError(FailedRunError):
    """A run holds only a trace, among maps of mass spectra."""


@dataclass(frozen=True)
class Observation:
    """What compressing a record showed; extents and steps are in the units of the plan."""

    extents: tuple[Range, ...]
    steps: tuple[float, ...]
    rip: Rip | None
    saturated: float
    empty_cells: bool
    channel: str | None
    conditions: Mapping[str, str]
    notes: tuple[Note, ...]


def compress(record: Record, name: str, plan: Plan) -> tuple[Vector | Matrix, Observation]:
    """Crop, resample and compress in one product along each axis."""
    if plan.kind == "mass-spectra":
        return _compress_masses(record, name, plan)
    record, empty_cells = checked(record, name, plan)
    axes = [np.asarray(axis.values, float) for axis in record.axes]
    rip = plan.rip and find_rip(record, name, plan.rip.time if plan.fixed_rip else None)
    if rip:
        axes[1] = axes[1] / rip.time
    downward = rip is not None and rip.height < 0

    if len(axes) == 1:
        rows = _cached_operator(axes[0].tobytes(), plan.axes[0])
        raw = record.values[rows.indices.min() : rows.indices.max() + 1]
        values = (rows @ record.values).astype(np.float32)
    else:
        used, columns = _cached_columns(axes[1].tobytes(), plan.axes[1])
        band = _cached_band(axes[0].tobytes(), plan.axes[0])
        raw = record.values[band.reach, used]
        values = (columns @ (band @ record.values[:, used]).T).T

    seen = Observation(
        extents=tuple((float(axis.min()), float(axis.max())) for axis in axes),
        steps=tuple(map(step, axes)),
        rip=rip,
        saturated=saturated_share(raw, downward),
        empty_cells=empty_cells,
        channel=record.channel,
        conditions=record.conditions,
        notes=record.notes,
    )
    return -values if downward else values, seen


def _compress_masses(record: Record, name: str, plan: Plan) -> tuple[Matrix, Observation]:
    """Only time is compressed, since neighbouring masses are unrelated ions."""
    spectra, (time, mass) = spectra_of(record), plan.axes
    if spectra is None:
        raise NoSpectraError(
            f"{name} holds no mass spectra, and the other records do.\n"
            "Export it with its spectra, or train with `--channel TIC`."
        )
    totals = np.bincount(spectra.scans, spectra.intensities, spectra.count)
    as_trace = Record(totals, record.axes[:1], "chromatogram")
    checked(as_trace, name, replace(plan, kind="chromatogram", axes=(time,)))
    times = np.asarray(record.axes[0].values, float)
    ions = spectra.binned(spectra.nominal - round(mass.fine.first), mass.fine.count)
    values = (_cached_operator(times.tobytes(), time).astype(np.float32) @ ions).toarray()
    low, high = spectra.scanned
    scanned = (mass.fine.first if low < 0 else low, mass.fine.last if np.isinf(high) else high)
    seen = Observation(
        extents=((float(times.min()), float(times.max())), scanned),
        steps=(step(times), 1.0),
        rip=None,
        saturated=saturated_share(spectra.intensities),
        empty_cells=False,
        channel=record.channel,
        conditions=record.conditions,
        notes=record.notes,
    )
    return values, seen


def finish(values: Vector | Matrix, plan: Plan) -> Vector | Matrix:
    """Cut a compressed record to the study's grid, and remove its baseline."""
    values = values[np.ix_(*(axis.kept for axis in plan.axes))]
    if plan.baseline:
        values = remove_baseline(values)
    return edited(values[None], [axis.compressed[axis.kept] for axis in plan.axes], plan)[0]


def edited(stack: Stack, axes: Sequence[Vector], plan: Plan) -> Stack:
    """Blank the masks and make the late crops.

    Where the baseline remains, zeros would add two cliffs that never drift and mislead
    registration, so a straight line bridges the mask.
    """
    for number, (points, axis) in enumerate(zip(axes, plan.axes, strict=True), start=1):
        masked = inside(points, axis.masks + axis.late_masks)
        if masked.any() and (plan.baseline or (axis.name == MZ and plan.kind == "mass-spectra")):
            stack = np.where(masked.reshape(-1, *[1] * (stack.ndim - 1 - number)), 0, stack)
        elif masked.any():
            stack = _along(resampling(points, points, ~masked), stack, number)
        if axis.late_crop:
            stack = stack.compress(inside(points, [axis.late_crop]), axis=number)
    return stack


def regridded(stack: Stack, axes: Sequence[Axis], targets: Sequence[Axis]) -> Stack:
    """Reduced records moved to another grid."""
    for number, (axis, target) in enumerate(zip(axes, targets, strict=True), start=1):
        matrix = resampling(axis.values, target.values, np.ones(len(axis.values), bool))
        if axis.name == MZ:  # past the last mass lie no ions
            matrix = (
                sparse.diags_array(
                    1.0 * inside(target.values, [(min(axis.values), max(axis.values))])
                )
                @ matrix
            )
        stack = _along(matrix, stack, number)
    return stack


def _along(matrix: sparse.csr_array, stack: Stack, axis: int) -> Stack:
    moved = np.moveaxis(stack, axis, 0)
    product = matrix.astype(np.float32) @ moved.reshape(len(moved), -1)
    return np.ascontiguousarray(np.moveaxis(product.reshape(-1, *moved.shape[1:]), 0, axis))


def _operator(source: Vector, axis: AxisPlan) -> sparse.csr_array:
    """Masked points are never read, so not even the filter's ripple carries them outside."""
    usable = ~inside(source, axis.masks)
    onto_grid = resampling(source, axis.fine.values, usable if usable.any() else ~usable)
    return approximation(axis.fine.count, axis.level) @ onto_grid


# The files of a study mostly share their axes.
@lru_cache(maxsize=4)
def _cached_operator(source: bytes, axis: AxisPlan) -> sparse.csr_array:
    return _operator(np.frombuffer(source), axis)


@lru_cache(maxsize=4)
def _cached_columns(source: bytes, axis: AxisPlan) -> tuple[slice, Band]:
    """The columns that are read at all, and the operator on those alone."""
    columns = _operator(np.frombuffer(source), axis)
    used = slice(columns.indices.min(), columns.indices.max() + 1)
    return used, Band.of(columns[:, used])


@lru_cache(maxsize=4)
def _cached_band(source: bytes, axis: AxisPlan) -> Band:
    return Band.of(_operator(np.frombuffer(source), axis))


def remove_baseline(values: Vector | Matrix, most: int | None = None) -> Vector | Matrix:
    """Subtract the line through the lower quartiles of overlapping windows of rows.

    Peaks may fill three quarters of a window, and dips one quarter, before they move it. A slope
    pulls a quartile down, so a second pass fits what the first left. The line has at `most`
    so many knots.
    """
    rows = len(values)
    if most is None:
        most = TRACE_KNOTS if values.ndim == 1 else SPECTRUM_KNOTS
    knots = np.linspace(0, rows - 1, max(2, min(most, rows // 8)))
    reach = knots[1]
    windows = [slice(max(0, round(knot - reach)), round(knot + reach) + 1) for knot in knots]
    hats = interpolation(knots, rows)
    for _ in range(2):
        values = values - hats @ np.array([_low_level(values[window]) for window in windows])
    return values


def _low_level(window: Vector | Matrix) -> Vector:
    rank = int(QUANTILE * len(window))
    return np.partition(np.ascontiguousarray(window.T), rank)[..., rank]
