"""Thermo Chromeleon text: `key, value` lines, then the time, the step and the value."""

from inoculum.data.records import Record
from inoculum.io.records.axes import minutes, time_unit
from inoculum.io.records.reader import (
    SHEETS,
    Format,
    RecordFile,
    Stamp,
    check_count,
    lone_trace,
)

_CONDITIONS = {
    **dict.fromkeys(["Wavelength", "Wavelength (nm)", "Signal Info"], "wavelength"),
    **dict.fromkeys(["Instrument Method", "Program"], "method"),
    "Detector": "detector",
}


def _read(file: RecordFile) -> Record | None:
    block = file.block
    titles = {row[0].rstrip(":") for row in block.head[-2:]}
    if not titles & {"Chromatogram Data", "Raw Data"} or block.values.shape[1] != 3:
        return None
    header = {row[0]: row[1] for row in block.head[:-1] if len(row) > 1 and row[1]}
    check_count(header.get("Data Points", ""), len(block.values), file.path)
    axis = minutes(block.values[:, 0], time_unit(block.head[-1][0]) or "min")
    return lone_trace(file, axis, block.values[:, 2], header.get("Channel", "signal"), header)


def _stamp(file: RecordFile) -> Stamp:
    return Stamp(
        file.stated("(?:Injection|Sample) Date", "(?:Injection|Sample) Time"),
        file.stated("(?:Injection|Sample Name)"),
    )


CHROMELEON = Format(SHEETS, _read, _stamp, signature=r"\nData Points\t", conditions=_CONDITIONS)
