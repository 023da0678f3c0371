"""What a format of records is, the file that its reader is given, and what readers share."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import listed
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.data.vocabulary import name_key
from inoculum.io.content import opened, read_text, suffix_of, text_of
from inoculum.io.records.block import NoRecordError, NumberBlock, block_of_rows, block_of_text
from inoculum.io.records.conditions import detector_in, wavelength_in
from inoculum.io.records.ions import wants_totals, without_totals
from inoculum.io.text import Rows, read_rows
from inoculum.io.workbook import WORKBOOKS

# Files with these suffixes are told apart by their content, and may hold something else.
SHEETS = (".csv", ".tsv", ".txt", ".asc", ".dat", ".xy", ".dpt", *WORKBOOKS)
_HEAD, _FIRST_LINES = 1 << 16, 1 << 14  # bytes


@dataclass(frozen=True)
class RecordFile:
    """Each view of the file is made once, for whichever reader first asks for it."""

    path: Path
    options: RecordOptions
    member: str | None = None

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def head(self) -> bytes:
        with opened(self.path) as stream:
            return stream.read(_HEAD)

    @cached_property
    def first_lines(self) -> str:
        """Empty unless the file is text."""
        if self.suffix in WORKBOOKS or "text" in vars(self):
            return self.text[:_FIRST_LINES]
        start = self.head[:_FIRST_LINES]
        # An even number of bytes, up to the end of a line, holds whole characters.
        end = start.rfind(b"\n") // 2 * 2 if len(start) == _FIRST_LINES else None
        with suppress(InputError):
            return text_of(start[:end], self.path, self.options)
        return ""

    @cached_property
    def text(self) -> str:
        return "" if self.suffix in WORKBOOKS else read_text(self.path, self.options)

    @property
    def block(self) -> NumberBlock:
        if isinstance(self._block, NoRecordError):
            raise self._block
        return self._block

    @cached_property
    def _block(self) -> NumberBlock | NoRecordError:
        try:
            if self.suffix in WORKBOOKS:
                return block_of_rows(self.rows.rows, self.path, self.options)
            return block_of_text(self.text, self.path, self.options)
        except NoRecordError as error:
            return error

    @cached_property
    def rows(self) -> Rows:
        return read_rows(self.path, self.options)

    def stated(self, *keys: str) -> str:
        """What follows each key, where it opens one of the first lines."""
        text = self.first_lines
        lines = (re.search(rf'\n"?{key}"?[\t,;]"?([^\t\n;"]*)', text) for key in keys)
        return " ".join(found[1].strip(", ") for found in lines if found)


class Stamp(NamedTuple):
    """What a file says about its run, without its values being read."""

    date: str = ""
    sample: str = ""
    synthetic: bool = False


class Columns(NamedTuple):
    """Traces that may be runs, detectors or no record at all, beside a column with this `title`."""

    traces: dict[str, Record]
    title: str
    has_text: bool
    sheet: pd.DataFrame | None = (
        None  # a row for each, if the file itself describes them as samples
    )


@dataclass(frozen=True)
class Format:
    """One line of `formats.FORMATS`.

    Args:
        suffixes: In lower case.
        read: Gives None, or a NoRecordError, for a file of another format with the same suffix.
        stamp: Is asked only of files that have the signature, if the format has one.
        signature: A pattern in the first lines that shows even a damaged file to be a record.
        folders: Whether a folder with such a suffix is one run.
        members: The label and sample of each record, if one file may hold a whole study.
        conditions: Which of `CONDITIONS` each key of the header states; the first key wins.
    """

    suffixes: tuple[str, ...]
    read: Callable[[RecordFile], Record | Columns | None]
    stamp: Callable[[RecordFile], Stamp] = lambda _: Stamp()
    signature: str | None = None
    folders: bool = False
    members: Callable[[Path], dict[str, tuple[str, str]]] = lambda _: {}
    conditions: Mapping[str, str] = field(default_factory=dict)

    def is_signed(self, file: RecordFile) -> bool:
        return bool(self.signature and re.search(self.signature, file.first_lines[:4096]))


def pick_channel(
    channels: Collection[str], wanted: str | None, path: Path, spectra: str | None = None
) -> str:
    """The channel with that name or number, with that text in its name, or of that detector.

    A wavelength that no channel has is sought in the channel of `spectra`, if there is one.
    """
    names = list(channels)
    if not names:
        raise FailedRunError(f"{path} holds no chromatogram.\nExport it again with its raw data.")
    if wanted is None:
        return names[0]
    key = name_key(wanted)
    for matches in (
        [name for name in names if name_key(name) == key],
        [name for number, name in enumerate(names, 1) if str(number) == key],
        [name for name in names if key in name_key(name)],
        [name for name in names if key == name_key(detector_in(name)) and name != spectra],
        [name for name in names if wavelength_in(name) == (wavelength_in(wanted) or None)],
        [spectra] if spectra and _nanometres(wanted) else [],
    ):
        if len(matches) == 1:
            return matches[0]
    ions = [name for name in names if detector_in(name).startswith("MS")]
    if ions and wants_totals(wanted):
        return pick_channel(ions, without_totals(wanted) or None, path)
    raise FailedRunError(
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


def diode_array(
    file: RecordFile, axis: Axis, wavelengths: Vector, values: Matrix, header: Mapping[str, str]
) -> Record:
    """A spectrum at each time; or the trace at the wavelength that --channel gives."""
    wanted = _nanometres(file.options.channel or "")
    if wanted is None:
        return Record(values, (axis, Axis("wavelength", "nm", wavelengths)), "spectrum", header)
    if not wavelengths.min() - 1 <= wanted <= wavelengths.max() + 1:
        raise FailedRunError(
            f"{file.path} has spectra from {wavelengths.min():g} to {wavelengths.max():g} nm.\n"
            "Give `--channel` a wavelength within that."
        )
    nearest = np.abs(wavelengths - wanted).argmin()
    channel = f"UV {wavelengths[nearest]:.0f} nm"
    return trace(axis, values[:, nearest], channel, [channel], header)


def _nanometres(text: str) -> float | None:
    found = re.fullmatch(r"(?:UV ?)?(\d{3}(?:\.\d+)?) ?(?:nm)?", text.strip(), re.IGNORECASE)
    return float(found[1]) if found else None


def check_count(promised: str, held: int, path: Path) -> None:
    digits = re.sub(r"[^0-9]", "", promised)[:12]
    if digits and held < int(digits):
        raise InputError(
            f"{path} is cut short: its header promises {digits} points and it holds {held}.\n"
            "Export it again, or leave it out."
        )
