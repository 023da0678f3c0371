"""Excel workbooks, as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.core.options import TextOptions
from inoculum.io.content import damage_reported, opened
from inoculum.io.limits import MAX_BYTES, MAX_CELLS, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_COVER_CELLS = 30  # a worksheet with fewer is a cover page, if another has more
_SHADE = "FFFFE0A3"  # a light tint of the orange in which reports draw filled values
_EXCEL_SHAPE = (1_048_575, 16_384)


def read_worksheet(path: Path, options: TextOptions) -> tuple[list[list[str]], Decision | None]:
    """The rows of the chosen worksheet, and a note for the user if there was a choice."""
    from python_calamine import CalamineWorkbook

    with opened(path) as stream, damage_reported(path, "a workbook"):
        _check_declared_size(path)
        book = CalamineWorkbook.from_filelike(stream)
        names = book.sheet_names
        if options.sheet:
            names = [name for name in names if name.casefold() == options.sheet.casefold()]
        if not names:
            raise InputError(
                f"{path} has no worksheet '{options.sheet}'.\n"
                f"Give `--sheet` one of: {', '.join(book.sheet_names)}."
            )
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in names
        }
    sizes = {name: sum(len(row) - row.count("") for row in rows) for name, rows in sheets.items()}
    chosen = next(name for name in names if sizes[name] >= min(_COVER_CELLS, max(sizes.values())))
    others = ", ".join(name for name in names if name != chosen and sizes[name])
    note = Decision(
        f"Read worksheet '{chosen}' of {path.name}.", change=f"`--sheet` picks another ({others})."
    )
    return [[_as_text(cell) for cell in row] for row in sheets[chosen]], note if others else None


def write_worksheet(frame: pd.DataFrame, path: Path, shaded: Matrix | None = None) -> None:
    """`shaded` marks cells of `frame`. A failure to write is an `OSError`."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import PatternFill
    from openpyxl.utils import get_column_letter

    if len(frame) > _EXCEL_SHAPE[0] or frame.shape[1] > _EXCEL_SHAPE[1]:
        raise InputError(f"The table is too large for Excel. Write {path.stem}.csv instead.")
    book, shade = Workbook(write_only=True), PatternFill("solid", fgColor=_SHADE)
    sheet = book.create_sheet("data")
    # A date in too narrow a column is shown as ####.
    for at in np.flatnonzero(frame.head(100).map(lambda cell: isinstance(cell, date)).any()):
        sheet.column_dimensions[get_column_letter(at + 1)].width = 20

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


def _check_declared_size(path: Path) -> None:
    """One stray cell in a far corner would have the whole rectangle allocated."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                check_size(path, width * int(corner[2]), MAX_CELLS, "cells")


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored number is exact, so it must not look as if its point might mark thousands.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
