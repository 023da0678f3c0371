"""Waters Empower .arw: a line of keys, one of values, then minutes and a signal or spectra."""

import re
from itertools import takewhile

from inoculum.data.records import Record
from inoculum.io.records.axes import minutes
from inoculum.io.records.matrix import second_axis
from inoculum.io.records.reader import SHEETS, Format, RecordFile, Stamp, diode_array, lone_trace

_CONDITIONS = {
    "Channel Description": "wavelength",
    "Column Name": "column",
    **dict.fromkeys(["Instrument Method Name", "Acq Method Set"], "method"),
    "System Name": "instrument",
}
_KEYS = {"SampleName", "Channel", "Date Acquired", *_CONDITIONS}


def _read(file: RecordFile) -> Record | None:
    block = file.block
    if not _is_empower(file, block.head):
        return None
    header, axis = _header(block.head), minutes(block.values[:, 0], "min")
    if block.values.shape[1] == 2:
        return lone_trace(file, axis, block.values[:, 1], header.get("Channel", "signal"), header)
    found = second_axis(block, file.path, file.options)
    if found and found[0] == "Wavelength":
        return diode_array(file, axis, found[1], block.values[:, 1:], header)
    return None


def _is_empower(file: RecordFile, head: list[list[str]]) -> bool:
    return file.suffix == ".arw" or any("SampleName" in row for row in head[:1])


def _header(head: list[list[str]]) -> dict[str, str]:
    """The export method sets whether the keys run across the file or down it."""
    rows = list(takewhile(lambda row: row[0] != "Wavelength", head))
    is_across = len(rows) == 2 and (len(rows[0]) != 2 or rows[1][0] not in _KEYS)
    pairs = zip(*rows, strict=False) if is_across else rows
    return {pair[0]: pair[1] for pair in pairs if len(pair) > 1}


def _stamp(file: RecordFile) -> Stamp:
    lines = takewhile(lambda line: line.startswith('"'), file.first_lines.split("\n", 99)[:99])
    head = [[cell.strip('"') for cell in line.split("\t")] for line in lines]
    header = _header(head) if _is_empower(file, head) else {}
    # The date ends in the name of a zone, such as CEST.
    date = re.sub(r" (?![AP]M)[A-Z]{2,5}$", "", header.get("Date Acquired", ""))
    return Stamp(date, header.get("SampleName", ""))


EMPOWER = Format((".arw", *SHEETS), _read, _stamp, conditions=_CONDITIONS)
