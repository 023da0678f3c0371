"""Reduced records back on the instrument's grid, for software that expects raw files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.preprocessing.plan import plan_of
from inoculum.preprocessing.ranges import inside
from inoculum.preprocessing.reduction import regridded
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.rip import Rip

LEAST_RIP = 0.1


def restore(records: RecordSet) -> Iterator[Record]:
    """Yield each record on the axes of a typical file of its study.

    What compression and the baseline took away does not come back. Ion-mobility records get the
    whole grid, with zeros where it was cropped, and a RIP; others get the part that was kept.
    """
    plan = plan_of(records)
    sources = [axis.source.values for axis in plan.axes]
    targets = [sources[0], sources[1] / plan.rip.time] if plan.rip else sources
    covered = [_covered(target, axis) for target, axis in zip(targets, records.axes, strict=True)]
    whole = records.kind == "ion-mobility"
    axes = tuple(
        Axis(axis.name, axis.source.unit, source if whole else source[part])
        for axis, source, part in zip(plan.axes, sources, covered, strict=True)
    )
    for values in records.values:
        for number, axis in reversed(list(enumerate(records.axes))):
            values = _enlarged(values, axis.values, targets[number][covered[number]], number)
        if whole:
            values = _on_whole_grid(values, covered, sources[1], plan.rip)
        yield Record(values, axes, records.kind, channel=plan.channel)


def on_mea_grid(record: Record) -> Record:
    """On the grids that .mea can state: from zero, in whole milliseconds and whole kilohertz.

    Records of other instruments need this, or other software would misplace their peaks.
    """
    times, drift = record.axes
    steps = (
        max(1, round(1000 * step(times.values))) / 1000,
        1 / max(1, round(1 / step(drift.values))),
    )
    axes = tuple(
        Axis(axis.name, axis.unit, size * np.arange(round(axis.values.max() / size) + 1))
        for axis, size in zip(record.axes, steps, strict=True)
    )
    pairs = zip(record.axes, axes, strict=True)
    if all(
        len(old.values) == len(new.values) and np.allclose(old.values, new.values)
        for old, new in pairs
    ):
        return record
    values = regridded(record.values[None], record.axes, axes)[0]
    values[:, axes[1].values < drift.values.min() - steps[1] / 2] = 0
    return replace(record, values=values, axes=axes)


def _covered(points: Vector, axis: Axis) -> Vector:
    slack = 0.99 * step(axis.values)
    return inside(points, [(axis.values.min() - slack, axis.values.max() + slack)])


def _enlarged(values: Matrix, points: Vector, targets: Vector, axis: int) -> Matrix:
    """A cubic spline, since straight lines would blunt peaks that are few points wide."""
    if len(points) == len(targets) and np.allclose(points, targets):
        return values
    spline = make_interp_spline(points, values, k=min(3, len(points) - 1), axis=axis)
    return spline(np.clip(targets, points[0], points[-1])).astype(np.float32)


def _on_whole_grid(peaks: Matrix, covered: list[Vector], drift: Vector, rip: Rip | None) -> Matrix:
    values = np.zeros([len(part) for part in covered], np.float32)
    values[np.ix_(*covered)] = peaks
    if rip is None:
        return values
    shape = 0.5 ** ((2 * (drift - rip.time) / rip.width) ** 2)
    # The peaks take their charge from the RIP.
    charge = values.sum(axis=1)
    heights = abs(rip.height) - np.maximum(charge - np.median(charge), 0) / shape.sum()
    near = shape > 1e-4
    values[:, near] += np.outer(np.maximum(heights, LEAST_RIP * abs(rip.height)), shape[near])
    return values
