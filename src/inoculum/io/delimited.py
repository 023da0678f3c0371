"""Text whose cells stand between separators."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.numbers import is_number

_SEPARATORS = "\t;,| "  # the earlier wins a tie
_SAMPLED_LINES = 12
# What a spreadsheet would run, or such text after apostrophes.
_FORMULA = re.compile(r"'*(?:[=@].|[+-]+[^+-])", re.DOTALL)


def find_separator(lines: list[str]) -> str:
    """The separator that gives rows of one length, and cells that are whole numbers or words."""
    sample = lines[:2] + lines[2 :: len(lines) // _SAMPLED_LINES + 1]
    sample = [line for line in sample if line.strip()]
    present = [separator for separator in _SEPARATORS if any(separator in x for x in sample)]
    if len(present) == 1 and present != [" "]:
        return present[0]
    # Commas that stand only between digits are decimal marks, if every line has another mark.
    steady = [
        mark for mark in "\t;" if all(mark in line for line in sample[-_SAMPLED_LINES // 2 :])
    ]
    if steady and not any(re.search(r"(?<!\d),|,(?!\d)", line) for line in sample):
        return steady[0]
    # Bars in names and commas in numbers may look more regular than tabs, but miss the header.
    rivals = [mark for mark in ";,|" if all(mark in line for line in sample)]
    if not rivals and sum("\t" in line.strip() for line in sample) > len(sample) / 2:
        return "\t"
    return max(
        [*present, ","], key=lambda separator: _fitness(sample, separator) or -(separator != ",")
    )


def _fitness(lines: list[str], separator: str) -> float:
    rows: list[list[str]] = []
    for line in lines:
        with suppress(csv.Error):
            rows += csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if not lengths:
        return 0
    cells = [cell for row in rows for cell in row[:8] if cell]
    numeric = sum(is_number(cell) and cell[-1] != "," for cell in cells) / max(len(cells), 1)
    if separator == " " and numeric < 0.6:
        return 0
    return max(lengths.values()) / len(rows) + numeric


def split_rows(
    lines: list[str], separator: str, path: Path, limit: int = MAX_CELLS
) -> list[list[str]]:
    lines = [line.strip() for line in lines] if separator == " " else lines
    check_size(path, sum(line.count(separator) + 1 for line in lines), limit, "cells")
    # An open quotation mark would swallow the empty line at the end.
    ended = (f"{line}\n" for line in chain(lines or [""], [""]))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        *rows, last = reader
        if not last:
            return rows
    raise InputError(
        f'{path} has a quotation mark (") that is never closed, or is not a text table.\n'
        "Close or remove the mark, or save the table as CSV again."
    )


def rectangle(rows: list[list[str]], path: Path, limit: int = MAX_CELLS) -> Matrix:
    """The rows as an array of text, the shorter ones filled out with empty cells."""
    width = max(map(len, rows))
    check_size(path, width * len(rows), limit, "cells")
    return np.array([x if len(x) == width else x + [""] * (width - len(x)) for x in rows], object)


def defuse(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    dangerous = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.lstrip("'"))
    return f"'{cell}" if dangerous else cell


def undo_defusing(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and defuse(cell[1:]) == cell else cell
