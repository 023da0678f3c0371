"""The one place where text tables and workbooks are read and written."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median_high

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Note
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import name_key
from inoculum.io.content import read_text, suffix_of
from inoculum.io.dates import parse_dates
from inoculum.io.delimited import defuse, find_separator, rectangle, split_rows, undo_defusing
from inoculum.io.limits import MAX_CELLS
from inoculum.io.numbers import is_number, parse_numbers
from inoculum.io.workbook import WORKBOOKS, read_worksheet, write_worksheet

__all__ = [
    "check_table_name",
    "distinct_names",
    "find_column",
    "name_key",
    "parse_dates",
    "parse_numbers",
    "read_frame",
    "read_rows",
    "write_frame",
]

SEARCHED_ROWS = 200


@dataclass(frozen=True)
class Rows:
    rows: list[list[str]]
    separator: str = ","
    notes: tuple[Note, ...] = ()


def read_rows(path: Path, options: TextOptions, limit: int = MAX_CELLS) -> Rows:
    """Every row as it stands."""
    if suffix_of(path) in WORKBOOKS:
        rows, note = read_worksheet(path, options)
        return Rows(rows, notes=(note,) if note else ())
    text = read_text(path, options)
    lines = text.split("\n")
    declared = re.fullmatch(r'"?sep=([\t;,|])"?\s*', lines[0])  # Excel's hint
    separator = declared[1] if declared else find_separator(lines)
    rows = split_rows(lines[bool(declared) :], separator, path, limit)
    if "'" in text:
        rows = [[undo_defusing(cell) for cell in row] for row in rows]
    return Rows(rows, separator)


def read_frame(path: Path, options: TextOptions, expected: Collection[str] = ()) -> pd.DataFrame:
    """The table's cells as text, without outer spaces, and "" where empty."""
    return under_header(read_rows(path, options).rows, path, expected)


def under_header(rows: list[list[str]], path: Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """The rows below the header, which names their columns.

    Titles above the header and empty rows and columns are left out. A row with one of the
    `expected` names is the header.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    name_row_names(rows)
    rows = [row for row in rows[find_header(rows, expected) :] if any(row)]
    if len(rows) < 2:
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    cells = rectangle(rows, path)
    cells = cells[:, (cells != "").any(axis=0)]
    return pd.DataFrame(cells[1:], columns=distinct_names(cells[0].tolist()), dtype=str)


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    if name in frame.columns:
        return name
    return next((column for column in frame.columns if name_key(column) == name_key(name)), None)


def check_table_name(path: Path) -> None:
    """Refuse, before any work, an output that `write_frame` would not write as its name says."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        raise InputError(f"{path.name} cannot be written.\nEnd its name in .csv, .tsv or .xlsx.")


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write .xlsx, .tsv or CSV, without the index. Text stays text in a spreadsheet."""
    check_table_name(path)
    if suffix_of(path) == ".xlsx":
        write_worksheet(frame, path)
        return
    safe = frame.rename(columns=defuse)
    for at, kind in enumerate(frame.dtypes):
        if kind.kind == "O":
            safe.isetitem(at, pd.Series(map(defuse, frame.iloc[:, at]), frame.index, object))
    separator = "\t" if suffix_of(path) in (".tsv", ".txt") else ","
    safe.to_csv(path, sep=separator, index=False, encoding="utf-8", lineterminator="\n")


def name_row_names(rows: list[list[str]]) -> None:
    """R gives its column of row names no cell in the header, so put an empty one there."""
    start = find_header([[cell.strip() for cell in row] for row in rows[:SEARCHED_ROWS]])
    below = (row for row in rows[start + 1 :] if any(row))
    if rows and all(len(row) == len(rows[start]) + 1 and row[-1] for row in below):
        rows[start].insert(0, "")


def find_header(rows: list[list[str]], expected: Collection[str] = ()) -> int:
    """The first row that spans the table, which titles and `key, value` lines do not."""
    filled = [at for at, row in enumerate(rows[:SEARCHED_ROWS]) if any(row)]
    if len(filled) < 2:
        return 0
    lower = [rows[at] for at in filled[len(filled) // 2 :]]
    reach, count = median_high(map(_reach, lower)), median_high(map(_count, lower))
    if keys := set(map(name_key, expected)):
        named = [at for at in filled if keys & set(map(name_key, _words(rows[at])))]
        if named:
            return max(reversed(named), key=lambda at: _count(rows[at]))
    for at, below in pairwise(filled):
        row, following = rows[at], rows[below]
        numbers_follow = any(map(is_number, following))
        if row[0].startswith("# ") and not numbers_follow:
            continue
        lacks_corner = _count(row) == _count(following) - 1 > 1 and numbers_follow
        spans = _reach(row) >= reach or _count(row) > max(2, 0.6 * count) or lacks_corner
        is_one_name = reach == 2 and row[:1] == [""] and _count(following) == 2 and numbers_follow
        if is_one_name or (spans and _count(row) >= max(min(2, count), count / 2)):
            return at
    return filled[0]


def _words(row: list[str]) -> list[str]:
    return [cell for cell in row[:20] if cell and not cell[0].isdigit()]


def _count(row: list[str]) -> int:
    return len(row) - row.count("")


def _reach(row: list[str]) -> int:
    return next((len(row) - at for at, cell in enumerate(reversed(row)) if cell), 0)


def distinct_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for at, cell in enumerate(header, 1):
        name = cell or f"column {at}"
        while name in names:
            name = f"{name} ({at})"
        names[name] = None
    return list(names)
