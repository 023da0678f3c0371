"""Waters Empower .arw: a line of keys, a line of their values, then minutes and the signal."""

from inoculum.data.records import Record
from inoculum.io.content import suffix_of
from inoculum.io.records.axes import minutes
from inoculum.io.records.reader import SHEETS, Format, RecordFile, lone_trace


def _read(file: RecordFile) -> Record | None:
    block = file.block
    named = suffix_of(file.path) == ".arw" or any("SampleName" in row for row in block.head[:1])
    if not named or block.values.shape[1] != 2:
        return None
    # The export method sets whether the keys run across the file or down it.
    pairs = zip(*block.head, strict=False) if len(block.head) == 2 else block.head
    header = {pair[0]: pair[1] for pair in pairs if len(pair) > 1}
    times, values = block.values.T
    return lone_trace(file, minutes(times, "min"), values, header.get("Channel", "signal"), header)


EMPOWER = Format((".arw", *SHEETS), _read)
