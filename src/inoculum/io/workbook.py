"""Excel workbooks, as rows of text."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.core.options import TextOptions
from inoculum.io.content import damage_reported, opened, split_worksheet
from inoculum.io.limits import MAX_BYTES, MAX_CELLS, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SHADE = "FFFFE0A3"  # a light tint of the orange in which reports draw filled values
COVER_CELLS = 30  # a worksheet with fewer is a cover page, if another has more
_EXCEL_SHAPE = (1_048_575, 16_384)
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_CELL = rb'<c r="([A-Z]+\d+)"'
_EPOCHS = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}


@dataclass(frozen=True)
class Worksheet:
    """`rows` start at A1. `percent` lists the places of the numbers that were turned into the
    percentages that they show, and `uncomputed` the formulas that have no stored value."""

    name: str
    rows: list[list[str]]
    percent: tuple[tuple[int, int], ...] = ()
    uncomputed: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Markup:
    """What the XML of a worksheet says, and the library that reads the values does not."""

    percent: Sequence[str] = ()
    uncomputed: Sequence[str] = ()
    has_merged: bool = False


def read_worksheets(
    path: Path, options: TextOptions, *, as_shown: bool = False, limit: int = MAX_CELLS
) -> tuple[list[Worksheet], list[str]]:
    """The worksheet that was asked for, or else the visible ones; and the names of the hidden."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    file, wanted = split_worksheet(path)
    wanted = wanted or options.sheet
    with opened(file) as stream, damage_reported(file, "a workbook"):
        _check_packed_size(file)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        hidden = [one.name for one in sheets if one.visible != SheetVisibleEnum.Visible]
        names = [one.name for one in sheets if one.name not in hidden]
        if wanted:
            names = [one.name for one in sheets if one.name.casefold() == wanted.casefold()]
        if not names:
            raise InputError(
                f"{file} has no worksheet '{wanted or 'that is visible'}'.\n"
                f"Give `--sheet` one of: {', '.join(book.sheet_names)}."
            )
        markups = _read_markups(file, names, limit)
        other = _Markup(has_merged=not zipfile.is_zipfile(file))  # known for .xls, not for .ods
        read = [_worksheet(book, name, markups.get(name, other), as_shown) for name in names]
    return read, [] if wanted else hidden


def read_worksheet(path: Path, options: TextOptions) -> tuple[list[list[str]], Decision | None]:
    """The rows of the chosen worksheet, and a note for the user if there was a choice."""
    sheets = {one.name: one.rows for one in read_worksheets(path, options)[0]}
    sizes = {name: sum(len(row) - row.count("") for row in rows) for name, rows in sheets.items()}
    chosen = next(name for name in sheets if sizes[name] >= min(COVER_CELLS, max(sizes.values())))
    others = ", ".join(name for name in sheets if name != chosen and sizes[name])
    note = Decision(
        f"Read worksheet '{chosen}' of {path.name}.", change=f"`--sheet` picks another ({others})."
    )
    return sheets[chosen], note if others else None


def column_letters(at: int) -> str:
    """`A` for 0."""
    return (column_letters(at // 26 - 1) if at >= 26 else "") + chr(65 + at % 26)


def column_number(letters: str) -> int:
    """0 for `A`."""
    return sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters))) - 1


def place_of(address: str) -> tuple[int, int]:
    """The row and the column, from 0, of a cell such as `B6`."""
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]) - 1, column_number(letters)


def write_worksheet(frame: pd.DataFrame, path: Path, shaded: Matrix | None = None) -> None:
    """`shaded` marks cells of `frame`. A failure to write is an `OSError`."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import PatternFill

    if len(frame) > _EXCEL_SHAPE[0] or frame.shape[1] > _EXCEL_SHAPE[1]:
        raise InputError(f"The table is too large for Excel. Write {path.stem}.csv instead.")
    book, shade = Workbook(write_only=True), PatternFill("solid", fgColor=_SHADE)
    sheet = book.create_sheet("data")
    # A date in too narrow a column is shown as ####.
    for at in np.flatnonzero(frame.head(100).map(lambda cell: isinstance(cell, date)).any()):
        sheet.column_dimensions[column_letters(int(at))].width = 20

    def cell_of(value: object, is_shaded: bool = False) -> object:
        if isinstance(value, str):
            # Excel's own escapes, for control characters and for text that looks like an escape.
            escaped = re.sub(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", _escape, value)
            cell = WriteOnlyCell(sheet, escaped)
            cell.data_type = "s"  # never a formula
        elif is_shaded and pd.notna(value):
            cell = WriteOnlyCell(sheet, value)
        else:
            return None if pd.isna(value) else value
        if is_shaded:
            cell.fill = shade
        return cell

    marks = np.zeros(frame.shape, bool) if shaded is None else shaded
    with _closed_on_failure(sheet):
        sheet.append([cell_of(name) for name in frame.columns])
        for row, own in zip(frame.itertuples(index=False, name=None), marks, strict=True):
            sheet.append(list(map(cell_of, row, own)))
        sheet.close()
    book.save(archive := BytesIO())
    path.write_bytes(archive.getvalue())


@contextmanager
def _closed_on_failure(sheet: Any) -> Iterator[None]:
    """openpyxl streams rows to a temporary file. Left open, its streams print tracebacks later."""
    try:
        yield
    except Exception as error:
        for stream in filter(None, (sheet._rows, sheet._writer)):
            with suppress(Exception):
                stream.close()
        # lxml, which openpyxl uses if it is there, has its own error for a full disk.
        if type(error).__name__ == "SerialisationError":
            raise OSError(f"the folder for temporary files took no more ({error})") from error
        raise


def _escape(character: re.Match[str]) -> str:
    return f"_x{ord(character[0]):04X}_"


def _worksheet(book: Any, name: str, markup: _Markup, as_shown: bool) -> Worksheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=markup.has_merged)
    rows = sheet.to_python(skip_empty_area=False) if sheet.start else []
    height, width = len(rows), len(rows[0]) if rows else 0

    def places(addresses: Sequence[str]) -> list[tuple[int, int]]:
        return [(y, x) for y, x in map(place_of, addresses) if y < height and x < width]

    for y, x in places(markup.uncomputed):
        rows[y][x] = ""
    percent = [(y, x) for y, x in places(markup.percent) if as_shown and type(rows[y][x]) is float]
    for y, x in percent:
        rows[y][x] = float(f"{100 * rows[y][x]:.15g}")
    for at, row in enumerate(rows):
        rows[at] = [cell if type(cell) is str else _as_text(cell) for cell in row]
    _fill_merged(rows, (markup.has_merged and sheet.merged_cell_ranges) or [])
    return Worksheet(name, rows, tuple(percent), tuple(markup.uncomputed))


def _fill_merged(
    rows: list[list[str]], areas: list[tuple[tuple[int, int], tuple[int, int]]]
) -> None:
    """Give each cell of a merged area its value, unless merging only made room for it."""
    spans = {(top, left, right) for (top, left), (_, right) in areas}
    roomy: set[tuple[int, int, int]] = set()
    for (top, left), (bottom, right) in sorted(areas):
        if top >= len(rows) or left >= len(rows[top]):
            continue
        is_title = rows[top].count("") == len(rows[top]) - 1
        is_first = (top - 1, left, right) not in spans and (top + 2, left, right) in spans
        is_column = is_first and not any(rows[top - 1][left + 1 : right + 1] if top else [])
        if left < right and (is_title or is_column or (top - 1, left, right) in roomy):
            roomy |= set() if is_title else {(top, left, right)}
            right = left
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _check_packed_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(one.file_size for one in archive.infolist()), MAX_BYTES, "bytes")


def _read_markups(path: Path, names: list[str], limit: int) -> dict[str, _Markup]:
    """Only .xlsx has this markup. Its size is checked here, before any memory is taken."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if not {_BOOK, _LINKS} <= set(archive.namelist()):
            return {}
        book = archive.read(_BOOK)
        links = {x.get("Id"): x.get("Target", "") for x in fromstring(archive.read(_LINKS))}
        styles = _percent_styles(archive)
        markups, cells = {}, 0
        for sheet in fromstring(book).iterfind(".//{*}sheet"):
            if (name := sheet.get("name", "")) not in names:
                continue
            link = next(links[value] for key, value in sheet.items() if key.endswith("}id"))
            xml = archive.read(link[1:] if link.startswith("/") else f"xl/{link}")
            cells += _used_cells(xml, limit - cells)
            check_size(path, cells, limit, "cells")
            percent = re.findall(rb'%b[^>]*? s="(?:%b)"' % (_CELL, styles), xml) if styles else []
            markups[name] = _Markup(
                [address.decode() for address in percent],
                [address.decode() for address in _uncomputed(xml, book)],
                b"mergeCell " in xml,
            )
    return markups


def _used_cells(xml: bytes, limit: int) -> int:
    """One stray value in a far corner would have the whole rectangle allocated."""

    def area(addresses: list[bytes]) -> int:
        rows, columns = zip((0, 0), *(place_of(one.decode()) for one in addresses), strict=True)
        return (max(rows) + 1) * (max(columns) + 1)

    declared = area(re.findall(rb'<dimension ref="\w+:([A-Z]+\d+)"', xml[:4096]))
    if declared <= limit or xml.count(b"</c>") > limit // 100:
        return declared
    # The declared area also holds cells that are only formatted.
    return area(re.findall(_CELL + rb"[^>]*(?<!/)>(?!</c>)", xml))


def _percent_styles(archive: zipfile.ZipFile) -> bytes:
    """The numbers of the styles that show a hundredfold value, with bars between them."""
    if "xl/styles.xml" not in archive.namelist():
        return b""
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"} | {
        one.get("numFmtId")
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in re.sub(r'"[^"]*"|\\.', "", one.get("formatCode", ""))
    }
    every = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return b"|".join(b"%d" % at for at, style in every if style.get("numFmtId") in formats)


def _uncomputed(xml: bytes, book: bytes) -> list[bytes]:
    """Programs that cannot calculate store no value for a formula, or 0 for every one."""
    if not (count := xml.count(b"<f>") + xml.count(b"<f ")):
        return []
    formula = _CELL + rb'(?![^>]*t="str")[^>]*><f[^>]*?(?:/>|>[^<]*</f>)'
    if (
        b'fullCalcOnLoad="1"' in book
        and len(zeros := re.findall(formula + b"<v>0</v>", xml)) == count
    ):
        return zeros
    return re.findall(formula + rb"(?:<v ?/>|<v></v>)?</c>", xml)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored number is exact, so it must not look as if its point might mark thousands.
        return (
            text + "0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 and "e" not in text else text
        )
    if isinstance(cell, date) and cell.year in _EPOCHS:
        # A time of 24 h or more, in the format of a time of day, comes as one of the first days.
        leap = timedelta(cell.year == 1900 and cell.month > 2)  # Excel has a 29 February 1900
        cell = datetime.fromisoformat(cell.isoformat()) - _EPOCHS[cell.year] + leap
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
