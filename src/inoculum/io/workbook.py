"""Excel workbooks, as rows of text."""

import re
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.core.options import TextOptions
from inoculum.io.content import damage_reported, opened
from inoculum.io.limits import MAX_BYTES, MAX_CELLS, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_COVER_CELLS = 30  # a worksheet with fewer is a cover page, if another has more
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


def write_worksheet(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > _EXCEL_SHAPE[0] or frame.shape[1] > _EXCEL_SHAPE[1]:
        raise InputError(f"The table is too large for Excel. Write {path.stem}.csv instead.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def cell_of(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        # Excel's own escapes, for control characters and for text that looks like an escape.
        escaped = re.sub(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", _escape, value)
        cell = WriteOnlyCell(sheet, escaped)
        cell.data_type = "s"  # never a formula
        return cell

    for row in (frame.columns, *frame.itertuples(index=False, name=None)):
        sheet.append([cell_of(value) for value in row])
    book.save(path)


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
