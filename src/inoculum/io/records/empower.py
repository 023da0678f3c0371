"""Waters Empower .arw: a line of keys, a line of their values, then minutes and the signal."""

from pathlib import Path

from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.content import suffix_of
from inoculum.io.records.block import Block
from inoculum.io.records.trace import minutes, pick_channel, trace


def is_empower(block: Block, path: Path) -> bool:
    named = suffix_of(path) == ".arw" or any("SampleName" in row for row in block.head[:1])
    return named and block.values.shape[1] == 2


def empower_record(block: Block, path: Path, options: RecordOptions) -> Record:
    # The export method sets whether the keys run across the file or down it.
    across = len(block.head) == 2
    pairs = zip(*block.head, strict=False) if across else block.head
    header = {pair[0]: pair[1] for pair in pairs if len(pair) > 1}
    channel = pick_channel([header.get("Channel", "signal")], options.channel, path)
    return trace(minutes(block.values[:, 0], "min"), block.values[:, 1], channel, [channel], header)
