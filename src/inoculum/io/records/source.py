"""A record that is yet to be read, and the checks that it must pass to be used."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from inoculum.core.errors import FailedRunError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.io.records.formats import read_record
from inoculum.io.records.gcims_tools import read_hdf5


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
            raise FailedRunError(
                f"{self.name} {fault}.\n"
                "Export it again, or leave it out: give it the role `exclude` in the sample sheet."
            )
        return replace(record, axes=tuple(map(_without_repeats, record.axes)))


def find_fault(record: Record) -> str | None:
    """Why the record cannot be used, in words that follow its name."""
    for axis in record.axes:
        steps = np.diff(axis.values)
        if not np.isfinite(steps).all():
            return f"has a gap in its {axis.name} axis: a cell is empty or is not a number"
        backwards = steps * (axis.values[-1] - axis.values[0]) < 0
        if backwards.any():
            return f"has its {axis.name} out of order after {axis.values[backwards.argmax()]:g}"
    values = record.values
    # The first test spares a pass over a large record.
    if not np.diff(values[len(values) // 2].ravel()).any() and values.min() == values.max():
        return f"is flat: every value is {values.flat[0]:g}"
    return None


def _without_repeats(axis: Axis) -> Axis:
    """Spread out the times that an export has rounded to one value."""
    repeats = np.diff(axis.values) == 0
    if repeats.all() or not repeats.any():
        return axis
    starts = np.flatnonzero([True, *~repeats])
    starts[-1] = len(axis.values) - 1
    spread = np.interp(np.arange(len(axis.values)), starts, axis.values[starts])
    return replace(axis, values=spread)
