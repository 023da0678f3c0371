"""A file as a grid of cells for each visible worksheet, and what a single cell can show."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import GAP, is_limit_word
from inoculum.io.content import suffix_of
from inoculum.io.delimited import rectangle
from inoculum.io.limits import MAX_TABLE_CELLS
from inoculum.io.text import name_row_names, read_rows
from inoculum.io.workbook import WORKBOOKS, place_of, read_worksheets

# Not 2-butanol, 16S or 3HB.
_VALUE = re.compile(r"[<>\u2264\u2265~]?=? ?[-+\u2212]?[.,]?\d(?![\d,]*-[^\W\d].*\D$|\d*[A-Z]+\b)")


@dataclass(frozen=True)
class Grid:
    """`cells` holds text without outer spaces, from A1 on, with merged areas filled.

    `percent` lists the places of numbers that are shown, and given here, as percentages.
    `uncomputed` lists those of formulas that have no stored value.
    """

    cells: Matrix
    sheet: str = ""
    separator: str = ","
    percent: tuple[tuple[int, int], ...] = ()
    notes: tuple[Note, ...] = ()
    uncomputed: tuple[tuple[int, int], ...] = ()


def read_grids(path: Path, options: TextOptions) -> tuple[list[Grid], list[Note]]:
    """The grids that are not empty, and a note on hidden worksheets."""
    if suffix_of(path) not in WORKBOOKS:
        read = read_rows(path, options, MAX_TABLE_CELLS)
        name_row_names(read.rows)
        return [Grid(_stripped(read.rows, path), separator=read.separator)], []
    worksheets, hidden = read_worksheets(path, options, as_shown=True, limit=MAX_TABLE_CELLS)
    grids = []
    for one in worksheets:
        lacking = Finding(
            "formulas-without-values",
            f"Formulas in worksheet '{one.name}' have no stored value: {listed(one.uncomputed)}.",
            "They count as not measured.",
            "Open the file in a spreadsheet program, and save it.",
        )
        notes = (lacking,) if one.uncomputed else ()
        formulas = tuple(map(place_of, one.uncomputed))
        grids.append(Grid(_stripped(one.rows, path), one.name, ",", one.percent, notes, formulas))
    note = Decision(
        f"Hidden worksheets were not read: {listed(hidden)}.", change="`--sheet` reads one."
    )
    return [grid for grid in grids if grid.cells.size], [note] if hidden else []


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Whether a cell holds a result and not a name: a number, a date, `24 h`, `<LOD`."""
    return bool(_VALUE.match(cell)) or is_limit_word(cell)


def is_word(cell: str) -> bool:
    return not (is_value(cell) or GAP.fullmatch(cell))


def values_in(cells: Matrix) -> Matrix:
    return np.vectorize(is_value, [bool])(cells)


def words_in(cells: Matrix) -> Matrix:
    return np.vectorize(is_word, [bool])(cells)


def valued_columns(cells: Matrix) -> Vector:
    """Which columns hold mostly values, judged by a few of the rows."""
    rows = 40 if cells.shape[1] < 100 else 6
    some = cells[:: len(cells) // rows + 1]
    values = values_in(some)
    words = np.zeros(some.shape, bool)
    words[~values] = words_in(some[~values])
    return values.sum(axis=0) > words.sum(axis=0)


def _stripped(rows: list[list[str]], path: Path) -> Matrix:
    if not any(rows):
        return np.empty((0, 0), object)
    cells = rectangle(rows, path, MAX_TABLE_CELLS)
    rows.clear()  # a large table is not held twice
    return np.frompyfunc(str.strip, 1, 1)(cells, out=cells)
