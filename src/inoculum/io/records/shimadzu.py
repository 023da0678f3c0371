"""Shimadzu LabSolutions text: `[Sections]` of `key, value` lines, some followed by a trace."""

import re
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.records.axes import time_unit
from inoculum.io.records.block import block_of_lines
from inoculum.io.records.trace import check_count, minutes, pick_channel, trace

_SECTION = re.compile(r'\n"?\[([^\]\n]+)\]"?[^\w\n]*(?=\n)')
# Status traces, such as the pump's pressure, are no signal.
_TRACE = re.compile(r"(?:\w+ )*Chromatogram ?(?:\((.+)\))?")
_FACTOR = re.compile(r"[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?")


def is_shimadzu(text: str) -> bool:
    return "[Header]" in text[:200]


def read_shimadzu(text: str, path: Path, options: RecordOptions) -> Record:
    _, *parts = _SECTION.split("\n" + text)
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
