"""A block of numbers under some lines of text: the body of every record that is saved as text."""

import re
from contextlib import suppress
from dataclasses import dataclass
from io import TextIOBase
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.delimited import find_separator, rectangle, split_rows
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.numbers import is_number, parse_numbers, shows_decimal

_SEARCHED_ROWS = 400
_PROBED_CELLS = 4
_NARROW, _SHORT = 4, 25_000  # columns, and characters
_DIGIT_FIRST = re.compile(r'[\s"+-]*\d')


class NoRecordError(InputError):
    """The file is sound, but holds something other than a record."""


@dataclass(frozen=True)
class NumberBlock:
    """`head` holds the rows above the numbers, in the same columns. Gaps are NaN."""

    head: list[list[str]]
    values: Matrix
    empty: tuple[str, ...] = ()  # the titles of columns that were dropped for having no cells
    decimal: Literal["point", "comma"] | None = None  # if the first rows of numbers show it


def block_of_text(text: str, path: Path, options: TextOptions) -> NumberBlock:
    """Plain numbers take a fast path; anything else is read cell by cell."""
    lines = text[: 1 << 15].split("\n", _SEARCHED_ROWS)
    lines = (lines if lines[_SEARCHED_ROWS:] else text.split("\n", _SEARCHED_ROWS))[:_SEARCHED_ROWS]
    while lines and not lines[-1].strip():
        lines.pop()
    # A footer of settings, as Cary writes, says nothing of the separator.
    end = next((at for at in range(len(lines), 0, -1) if _DIGIT_FIRST.match(lines[at - 1])), None)
    separator = find_separator(lines[:end][-30:])
    cut = None if separator == " " else separator
    probes = (line[:200].split(cut, _PROBED_CELLS) for line in lines)
    start = next((at for at, cells in enumerate(probes) if cells and is_number(cells[0])), None)
    if start is not None:
        around = [line.split(cut) for line in ["", *lines[: start + 2], ""][start : start + 3]]
        start += _lacks_corner(*around)
        body = sum(len(line) + 1 for line in lines[:start])
        values = _plain_numbers(text, body, separator, path, options)
        if values is not None:
            head = split_rows([line.rstrip(separator) for line in lines[:start]], separator, path)
            head = [[cell.strip() for cell in row] for row in head if any(row)]
            return NumberBlock(
                head, values, decimal=_decimal(text[body : body + 500].split(cut)[:-1])
            )
    rows = split_rows(text.rstrip("\n ").split("\n"), separator, path)
    if len(rows) > 2 and len(rows[-1]) < len(rows[-2]) == len(rows[-3]) and _is_data(rows[-1]):
        raise InputError(
            f"{path} is cut short: its last line has {len(rows[-1])} of {len(rows[-2])} values.\n"
            "Copy or export it again."
        )
    return block_of_rows(rows, path, options, separator)


def block_of_rows(
    rows: list[list[str]], path: Path, options: TextOptions, separator: str = ","
) -> NumberBlock:
    rows = [row for row in ([cell.strip() for cell in row] for row in rows) if any(row)]
    data = [at for at, row in enumerate(rows[:_SEARCHED_ROWS]) if _is_data(row)]
    if len(data) < 2:
        raise NoRecordError(
            f"{path} holds no trace or matrix: it has no rows of numbers.\n"
            "Export it again, or leave it out."
        )
    # Rows whose numbers start further right than the last one's are headers.
    margin = _margin(rows[data[-1]])
    start = next(at for at in data if _margin(rows[at]) == margin)
    start += _lacks_corner(*(row[margin:] for row in [[], *rows, []][start : start + 3]))
    body = [row[margin:] for row in rows[start:] if any(map(is_number, row[margin:]))]
    while len(body) > 1 and not is_number(body[-1][0]):
        body.pop()  # a total or a footnote
    cells = pd.DataFrame(rectangle(body, path), dtype=object)
    cells.columns += margin + 1
    head = [row[margin:] if _margin(row) >= margin else row for row in rows[:start]]
    used = (cells != "").any().to_numpy()
    titles = zip(head[-1] if head else [], used, strict=False)
    empty = tuple(title for title, is_used in titles if title and not is_used)
    head = [[cell for at, cell in enumerate(row) if at >= len(used) or used[at]] for row in head]
    values = parse_numbers(cells.loc[:, used], path, options, separator).to_numpy()
    return NumberBlock(head, values, empty, _decimal([x for x in body[-1][:200] if is_number(x)]))


def _decimal(cells: list[str]) -> Literal["point", "comma"] | None:
    text = " ".join(cells)
    return "point" if shows_decimal(text, ".") else "comma" if shows_decimal(text, ",") else None


def _margin(row: list[str]) -> int:
    return next((at for at, cell in enumerate(row) if cell), 0)


def _is_data(row: list[str]) -> bool:
    return bool(row) and is_number(row[_margin(row)])


def _lacks_corner(above: list[str], row: list[str], below: list[str]) -> bool:
    """Whether `row` is a matrix's second axis: under no header, and a cell short."""
    header, filled, full = (sum(bool(cell.strip()) for cell in x) for x in (above, row, below))
    return header < filled == full - 1 > 2 and all(row[:filled])


def _plain_numbers(
    text: str, start: int, separator: str, path: Path, options: TextOptions
) -> Matrix | None:
    """Those from the character `start` onwards, which are copied only where they must be."""
    cut = None if separator == " " else separator
    first = text[start : text.find("\n", start)].split(cut)
    if len(text) > MAX_CELLS:
        check_size(path, text.count("\n") * len(first), MAX_CELLS, "cells")
    if separator != ",":
        text, start = text[start:], 0
        marks = [mark for mark in ".," if mark in text]
        if len(marks) > 1 or (marks and not shows_decimal(text, marks[0])):
            return None
        text = text.replace(",", ".") if marks == [","] else text
    elif options.decimal == "comma":
        return None
    # pandas is quicker down long columns, and NumPy across many.
    is_long = len(first) <= _NARROW and cut is not None and len(text) > _SHORT
    values = _by_pandas(text, start, separator) if is_long else _by_numpy(text[start:], first, cut)
    return values if values is not None and len(values) > 1 else None


class _Pieces(TextIOBase):
    """A text as a file. StringIO would first copy it at four bytes a character."""

    def __init__(self, text: str, start: int) -> None:
        self._text, self._at = text, start

    def read(self, size: int | None = -1, /) -> str:
        start = self._at
        self._at = len(self._text) if size is None or size < 0 else start + size
        return self._text[start : self._at]


def _by_pandas(text: str, start: int, separator: str) -> Matrix | None:
    with suppress(ValueError, OverflowError):
        stream = _Pieces(text, start)
        frame = pd.read_csv(stream, sep=separator, header=None, na_filter=False, low_memory=False)
        values = frame.to_numpy()
        if values.dtype.kind in "if" and "\0" not in text:  # at which pandas ends a cell
            return values.astype(float, copy=False)
    return None


def _by_numpy(text: str, first: list[str], cut: str | None) -> Matrix | None:
    lines = text.rstrip().split("\n")
    # Intensities are mostly whole numbers, which parse three times as fast.
    axes = max((at + 1 for at, cell in enumerate(first) if "." in cell or "," in cell), default=0)
    for floats in sorted({max(axes, min(2, len(first) - 1)), len(first)}) if lines[1:] else ():
        layout = [("floats", float, (floats,)), ("whole", int, (len(first) - floats,))]
        with suppress(ValueError):
            parts = np.loadtxt(lines, layout, comments=None, delimiter=cut, ndmin=1)
            return np.hstack([parts["floats"], parts["whole"]])
    return None
