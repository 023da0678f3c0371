"""The one list of the formats of records, and reading a file in whichever is its own."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import numpy as np

from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, listed
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.io.content import suffix_of
from inoculum.io.records import (
    agilent,
    andi,
    chromeleon,
    columns,
    empower,
    gcims_tools,
    isas,
    matrix,
    mea,
    mzml,
    sample_rows,
    scans,
    shimadzu,
)
from inoculum.io.records.block import NoRecordError
from inoculum.io.records.conditions import conditions_of, wavelength_in
from inoculum.io.records.ions import ion_trace, split_ion
from inoculum.io.records.netcdf import write_records
from inoculum.io.records.reader import SHEETS, Columns, Format, RecordFile, Stamp, pick_channel
from inoculum.io.records.unread import is_binary, refuse_unread

# Formats that share a suffix are tried in this order, and the last takes what is left.
FORMATS = (
    mea.MEA,
    gcims_tools.GCIMS_TOOLS,
    mzml.MZML,
    andi.ANDI,
    agilent.AGILENT,
    shimadzu.SHIMADZU,
    isas.ISAS,
    chromeleon.CHROMELEON,
    empower.EMPOWER,
    scans.SCANS,
    matrix.MATRIX,
    sample_rows.SAMPLE_ROWS,
    columns.COLUMNS,
)
_FORMATS_OF = {
    suffix: [format for format in FORMATS if suffix in format.suffixes]
    for suffix in {suffix for format in FORMATS for suffix in format.suffixes}
}
# Each of these holds a whole set of reduced records in one file.
SET_WRITERS = {".nc": write_records, ".csv": sample_rows.write_sample_rows}


def formats_for(path: Path) -> list[Format]:
    return _FORMATS_OF.get(suffix_of(path), [])


def has_instrument_suffix(path: Path) -> bool:
    """Whether the suffix alone shows a record."""
    return suffix_of(path) not in SHEETS and bool(formats_for(path))


def read_file(file: RecordFile) -> Record | Columns:
    """A file with an unknown suffix is tried as text."""
    refuse_unread(file.path)
    if file.suffix not in _FORMATS_OF and is_binary(file.path):
        raise InputError(
            f"{file.path} is a binary file, perhaps in a vendor's own format, which is not read.\n"
            "Export it from the program that made it as CSV or text, AIA (.cdf) or mzML."
        )
    *earlier, last = _FORMATS_OF.get(file.suffix) or _FORMATS_OF[".txt"]
    for format in earlier:
        with suppress(NoRecordError):
            if held := _read_as(format, file):
                return held
    return cast(Record | Columns, _read_as(last, file))


def _read_as(format: Format, file: RecordFile) -> Record | Columns | None:
    held = format.read(file)
    if isinstance(held, Record):
        return replace(held, conditions=conditions_of(held, format.conditions))
    return held


def read_record(path: Path, options: RecordOptions, member: str | None = None) -> Record:
    """One record as its file holds it. Of several columns of traces, --channel picks one."""
    scans, ion = split_ion(options.channel)
    if ion:
        totals = read_record(path, replace(options, channel=scans), member)
        stored = [name for name in totals.channels if re.search(rf"m/z\W*{ion}\b", name)]
        if stored and not totals.spectra:
            return read_record(path, replace(options, channel=stored[0]), member)
        return ion_trace(totals, ion, path)
    file = RecordFile(path, options, member)
    record = read_file(file)
    if isinstance(record, Columns):
        traces = record.traces
        record, *others = traces.values()
        if others:
            channel = pick_channel(traces, options.channel, path)
            record = replace(traces[channel], channel=channel, channels=tuple(traces))
        else:  # the name of a lone column may be the sample's
            record = replace(record, conditions={"wavelength": wavelength_in(next(iter(traces)))})
        record = replace(record, conditions=conditions_of(record, {}))
    if not record.values.size:
        raise InputError(f"{path} holds no points.\nExport it again, or leave it out.")
    if len(record.channels) > 1 and not options.channel:
        unread = [name for name in record.channels if name != record.channel]
        change = f"`--channel` picks another: {listed(unread)}."
        first = Decision(f"The first channel, {record.channel}, is read.", change=change)
        record = replace(record, notes=(first, *record.notes))
    return replace(record, synthetic=True) if matrix.is_marked(file) else record


def stamp_of(file: RecordFile) -> Stamp:
    formats = (x for x in _FORMATS_OF.get(file.suffix, []) if not x.signature or x.is_signed(file))
    return next(filter(any, (format.stamp(file) for format in formats)), Stamp())


@dataclass(frozen=True)
class RecordSource:
    """`member` names one of several records in the file. A wide sheet's are `held` once read."""

    path: Path
    options: RecordOptions
    member: str | None = None
    held: Record | None = None

    @property
    def name(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)

    def read_unchecked(self) -> Record:
        return self.held or read_record(self.path, self.options, self.member)

    def read(self) -> Record:
        record = self.read_unchecked()
        if fault := _fault(record):
            raise FailedRunError(
                f"{self.name} {fault}.\n"
                "Export it again, or leave it out: give it the role `exclude` in the sample sheet."
            )
        return replace(record, axes=tuple(map(_without_repeats, record.axes)))


def _fault(record: Record) -> str | None:
    """Why the record cannot be used, in words that follow its name."""
    for axis in record.axes:
        steps = np.diff(axis.values)
        if not np.isfinite(steps).all():
            return f"has a gap in its {axis.name} axis: a cell is empty or is not a number"
        backwards = steps * (axis.values[-1] - axis.values[0]) < 0
        if (axis.values[1:] == axis.values[0])[steps != 0].any():
            return (
                f"holds stacked scans or runs: its {axis.name} starts at {axis.values[0]:g} again"
            )
        if backwards.any():
            return f"has its {axis.name} out of order after {axis.values[backwards.argmax()]:g}"
    values = record.values
    if record.conditions.get("detector", "").startswith("MS at"):  # a run may lack an ion
        return None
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
