"""What a format of records is, the file that its reader is given, and what readers share."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.data.vocabulary import name_key
from inoculum.io.content import opened, read_text, suffix_of
from inoculum.io.records.block import Block, block_of_lines, block_of_rows
from inoculum.io.workbook import WORKBOOKS, read_worksheet

# Files with these suffixes are told apart by their content, and may hold something else.
SHEETS = (".csv", ".tsv", ".txt", ".asc", ".dat", ".xy", *WORKBOOKS)
MOMENT = r"(?!1970)([0-9][-0-9/.:T APM]+)"  # 1970 is what a clock that was never set says


@dataclass(frozen=True)
class RecordFile:
    """Each view of the file is made once, for whichever reader first asks for it."""

    path: Path
    options: RecordOptions
    member: str | None = None

    @cached_property
    def head(self) -> str:
        """The first lines, a character for each byte."""
        if self.path.is_dir():
            return ""
        with opened(self.path) as stream:
            return stream.read(1 << 16).partition(b"\0")[0].decode("cp1252", "replace")

    @cached_property
    def text(self) -> str:
        return "" if suffix_of(self.path) in WORKBOOKS else read_text(self.path, self.options)

    @cached_property
    def block(self) -> Block:
        path, options = self.path, self.options
        if suffix_of(path) in WORKBOOKS:
            return block_of_rows(read_worksheet(path, options)[0], path, options)
        return block_of_lines(self.text.split("\n"), path, options)

    def stated(self, pattern: str) -> str:
        """The pattern's group, if the first lines have it."""
        found = re.search(pattern, self.head)
        return found[1].strip() if found else ""


class Stamp(NamedTuple):
    """What a file says about its run, without its values being read."""

    date: str = ""
    synthetic: bool = False


class Columns(NamedTuple):
    """Traces that may be runs, detectors or no record at all, beside a column with this `title`."""

    traces: dict[str, Record]
    title: str
    has_text: bool


@dataclass(frozen=True)
class Format:
    """One line of `formats.FORMATS`.

    Args:
        suffixes: In lower case.
        read: Gives None for a file of another format with the same suffix.
        stamp: Gives an empty stamp for such a file.
        signature: A pattern in the first lines that shows even a damaged file to be a record.
        folders: Whether a folder with such a suffix is one run.
        members: The label and sample of each record, if one file may hold a whole study.
    """

    suffixes: tuple[str, ...]
    read: Callable[[RecordFile], Record | Columns | None]
    stamp: Callable[[RecordFile], Stamp] = lambda _: Stamp()
    signature: str | None = None
    folders: bool = False
    members: Callable[[Path], dict[str, tuple[str, str]]] = lambda _: {}


def pick_channel(channels: Collection[str], wanted: str | None, path: Path) -> str:
    """The channel with that name, with that text in its name, or with that number."""
    names = list(channels)
    if not names:
        raise InputError(f"{path} holds no chromatogram.\nExport it again with its raw data.")
    if wanted is None:
        return names[0]
    key = name_key(wanted)
    for matches in (
        [name for name in names if name_key(name) == key],
        [name for number, name in enumerate(names, 1) if str(number) == key],
        [name for name in names if key in name_key(name)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise InputError(
        f"{path} has no single channel '{wanted}'.\nGive `--channel` one of: {listed(names, 20)}"
    )


def trace(
    axis: Axis, values: Vector, channel: str, channels: Collection[str], header: Mapping[str, str]
) -> Record:
    values = np.ascontiguousarray(values, float)
    return Record(values, (axis,), "chromatogram", header, channel, tuple(channels))


def lone_trace(
    file: RecordFile, axis: Axis, values: Vector, channel: str, header: Mapping[str, str]
) -> Record:
    """Of a format with one channel in a file."""
    pick_channel([channel], file.options.channel, file.path)
    return trace(axis, values, channel, [channel], header)


def check_count(promised: str, held: int, path: Path) -> None:
    digits = re.sub(r"[^0-9]", "", promised)[:12]
    if digits and held < int(digits):
        raise InputError(
            f"{path} is cut short: its header promises {digits} points and it holds {held}.\n"
            "Export it again, or leave it out."
        )
