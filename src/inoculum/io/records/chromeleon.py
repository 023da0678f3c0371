"""Thermo Chromeleon text: `key, value` lines, then the time, the step and the value."""

from pathlib import Path

from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.records.axes import time_unit
from inoculum.io.records.block import Block
from inoculum.io.records.trace import check_count, minutes, pick_channel, trace


def is_chromeleon(block: Block) -> bool:
    titles = {row[0].rstrip(":") for row in block.head[-2:]}
    return bool(titles & {"Chromatogram Data", "Raw Data"}) and block.values.shape[1] == 3


def chromeleon_record(block: Block, path: Path, options: RecordOptions) -> Record:
    header = {row[0]: row[1] for row in block.head[:-1] if len(row) > 1 and row[1]}
    check_count(header.get("Data Points", ""), len(block.values), path)
    channel = pick_channel([header.get("Channel", "signal")], options.channel, path)
    axis = minutes(block.values[:, 0], time_unit(block.head[-1][0]) or "min")
    return trace(axis, block.values[:, 2], channel, [channel], header)
