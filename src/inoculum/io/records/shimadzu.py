"""Shimadzu LabSolutions text: `[Sections]` of `key, value` lines, some followed by a trace."""

import re

from inoculum.core.errors import InputError
from inoculum.data.records import Record
from inoculum.io.records.axes import minutes, time_unit
from inoculum.io.records.block import block_of_lines
from inoculum.io.records.reader import (
    MOMENT,
    SHEETS,
    Format,
    RecordFile,
    Stamp,
    check_count,
    pick_channel,
    trace,
)

_SECTION = re.compile(r'\n"?\[([^\]\n]+)\]"?[^\w\n]*(?=\n)')
# Status traces, such as the pump's pressure, are no signal.
_TRACE = re.compile(r"(?:\w+ )*Chromatogram ?(?:\((.+)\))?")
_FACTOR = re.compile(r"[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?")


def _read(file: RecordFile) -> Record | None:
    path, options = file.path, file.options
    if "[Header]" not in file.text[:200]:
        return None
    _, *parts = _SECTION.split("\n" + file.text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    traces = {m[1] or m[0]: sections[title] for title in sections if (m := _TRACE.fullmatch(title))}
    channel = pick_channel(traces, options.channel, path)
    block = block_of_lines(traces[channel].split("\n"), path, options)
    header = {row[0]: row[1] for row in block.head if len(row) > 1}
    check_count(header.get("# of Points", ""), len(block.values), path)
    # The multiplier is never written with thousands, so either mark in it is decimal.
    multiplier = header.get("Intensity Multiplier", "1").replace(",", ".")
    if block.values.shape[1] < 2 or not block.head or not _FACTOR.fullmatch(multiplier):
        raise InputError(f"{path} has no readable trace for {channel}.\nExport it again.")
    axis = minutes(block.values[:, 0], time_unit(block.head[-1][0]) or "min")
    return trace(axis, block.values[:, 1] * float(multiplier), channel, traces, header)


def _stamp(file: RecordFile) -> Stamp:
    return Stamp(file.stated(rf"\nAcquired[\t,]{MOMENT}"))


SHIMADZU = Format(SHEETS, _read, _stamp, signature=r"\[Header\]")
