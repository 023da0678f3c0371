"""A record that is yet to be read, and the checks that it must pass to be used."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.core.records import Axis, Record
from inoculum.io.formats import read_record
from inoculum.io.gcims_tools import read_hdf5

MIN_POINTS = 16
# A pause counts as a gap when it is this many steps long and this share of the run.
_GAP_STEPS, _GAP_SHARE = 20, 0.05


@dataclass(frozen=True)
class Source:
    """`member` names one of several records in the file. A wide sheet's are `held` once read."""

    path: Path
    options: RecordOptions
    member: str | None = None
    held: Record | None = None

    @property
    def name(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)

    def read_unchecked(self) -> Record:
        if self.held:
            return self.held
        if self.member:
            return read_hdf5(self.path, self.options, self.member)
        return read_record(self.path, self.options)

    def read(self) -> Record:
        record = self.read_unchecked()
        if fault := find_fault(record):
            raise InputError(
                f"{self.name} {fault}.\n"
                "Export it again, or leave it out: give it the role `exclude` in the sample sheet."
            )
        return replace(record, axes=tuple(map(_without_repeats, record.axes)))


def find_fault(record: Record) -> str | None:
    """Why the record cannot be used, in words that follow its name."""
    values, axis = record.values, record.axes[0]
    if values.size < MIN_POINTS or min(values.shape) < 2:
        shape = " x ".join(map(str, values.shape))
        return f"is too short: it has {shape} points, and {MIN_POINTS} are needed"
    for each in record.axes:
        steps = np.diff(each.values)
        if not np.isfinite(steps).all():
            return f"has a gap in its {each.name} axis: a cell is empty or is not a number"
        backwards = steps * (each.values[-1] - each.values[0]) < 0
        if backwards.any() or each.values[-1] == each.values[0]:
            return f"has its {each.name} out of order after {_place(each, backwards.argmax())}"
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        rows = np.nonzero(~np.isfinite(values))[0]
        return f"has gaps: {len(rows)} of its values are missing, first at {_place(axis, rows[0])}"
    # The first test spares a pass over a large record.
    if np.ptp(values[len(values) // 2]) == 0 and values.min() == values.max():
        return f"is flat: every value is {values.flat[0]:g}"
    return _pause(axis) if values.ndim == 1 else None


def _pause(axis: Axis) -> str | None:
    steps = np.abs(np.diff(axis.values))
    at = steps.argmax()
    if steps[at] > _GAP_SHARE * steps.sum() and steps[at] > _GAP_STEPS * np.median(
        steps[steps > 0]
    ):
        return f"has a gap: no points from {_place(axis, at)} to {_place(axis, at + 1)}"
    return None


def _place(axis: Axis, at: np.integer) -> str:
    return f"{axis.values[at]:g} {axis.unit}".strip()


def _without_repeats(axis: Axis) -> Axis:
    """Spread out the times that an export has rounded to one value."""
    repeats = np.diff(axis.values) == 0
    if not repeats.any():
        return axis
    starts = np.flatnonzero([True, *~repeats])
    starts[-1] = len(axis.values) - 1
    spread = np.interp(np.arange(len(axis.values)), starts, axis.values[starts])
    return replace(axis, values=spread)
