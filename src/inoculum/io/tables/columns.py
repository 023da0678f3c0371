"""Giving each column its type: floats or text, with NaN for gaps."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TextOptions
from inoculum.data.roles import NUMBER_ROLES, TEXT_ROLES
from inoculum.data.vocabulary import words_of
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.words import GAP, read_words
from inoculum.io.text import name_key, parse_numbers

# Written like a number, but a name: 007, or more digits than a float keeps.
_CODE = re.compile(r"^(?:0\d+|\d{17,})$", re.MULTILINE)
_GAP_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL"}
_MOST_CLASSES = 10


def plain_numbers(sheet: Sheet, options: TextOptions) -> pd.DataFrame:
    """The cells that are numbers, and NaN for the others."""
    floats = sheet.cells.select_dtypes("number")
    text = sheet.cells.drop(columns=floats.columns)
    parsed = parse_numbers(text, sheet.path, options)
    return pd.concat([floats, parsed], axis=1)[sheet.cells.columns]


def type_columns(
    sheet: Sheet, numbers: pd.DataFrame, options: TextOptions, target: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The typed frame, and notes on what was assumed. `sheet.roles` overrule the cells."""
    floats: dict[str, Vector] = {}
    notes = []
    for name, values in zip(numbers, numbers.to_numpy().T, strict=True):
        role, cells = sheet.roles.get(name), sheet.cells[name]
        if role == "time":
            floats[name] = values
        elif role not in TEXT_ROLES and (role or name != target or not _are_labels(cells, values)):
            read = _as_numbers(cells, values, sheet, options, forced=role in NUMBER_ROLES)
            if read:
                floats[name] = read[0]
                notes += read[1]
    texts = {name: as_text(sheet.cells[name]) for name in numbers if name not in floats}
    gaps = _marked_gaps(sheet.cells, floats)
    texts = {name: _without_gaps(cells, gaps, name == target) for name, cells in texts.items()}
    return pd.DataFrame(floats | texts, sheet.cells.index)[list(numbers)], notes


def lookalike_notes(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Values that differ only in case, spaces or the way an accent is stored stay apart."""
    notes = []
    for name in names:
        levels = pd.Series(frame[name].dropna().unique())
        alike = levels[levels.map(name_key).duplicated(keep=False)]
        if len(alike):
            found = listed(map(repr, sorted(alike, key=name_key)))
            notes.append(f"In '{name}', these count as different but look alike: {found}.")
    return notes


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "f":
        return column
    return column.map(lambda value: "" if np.isnan(value) else number_text(value)).astype(str)


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def holds_codes(cells: pd.Series) -> bool:
    return cells.dtype.kind != "f" and _CODE.search("\n".join(cells.tolist())) is not None


def _as_numbers(
    cells: pd.Series, values: Vector, sheet: Sheet, options: TextOptions, *, forced: bool
) -> tuple[Vector, list[str]] | None:
    if cells.dtype.kind == "f":
        return values, []
    if not forced and not np.any(values % 1 > 0) and holds_codes(cells):
        return None
    words = cells.to_numpy()[np.isnan(values)]
    if not any(words):
        return values, []
    read = read_words(cells, values, sheet.path, options, forced=forced)
    if read and np.isnan(read[0]).all():
        if not forced:
            return None
        if not all(map(GAP.fullmatch, words)):
            raise InputError(
                f"{sheet.path}: column '{cells.name}' should hold numbers, but holds text such as "
                f"'{max(words, key=bool)}'.\nCorrect its cells, or leave it out with `--ignore`."
            )
    return read


def _are_labels(cells: pd.Series, values: Vector) -> bool:
    """Whether a target that is written in numbers names a few classes, such as 0 and 1."""
    levels = as_text(cells)[~np.isnan(values)].unique()
    if np.any(values % 1 > 0) or len(levels) > min(_MOST_CLASSES, len(cells) / 2):
        return False
    named = {"label", "class"} & set(words_of(str(cells.name)))
    powers = ["e" in level.lower() for level in levels]
    return bool(named) or len(levels) <= 2 or (any(powers) and not all(powers))


def _marked_gaps(cells: pd.DataFrame, floats: Mapping[str, Vector]) -> dict[str, set[int]]:
    """The rows in which columns of numbers have a mark such as NA, for each such mark."""
    rows: dict[str, set[int]] = {}
    for name, values in floats.items():
        if np.isnan(values).any():
            gaps = cells[name][np.isnan(values)]
            for row, mark in gaps[gaps.isin(_GAP_MARKS)].items():
                rows.setdefault(mark, set()).add(row)
    return rows


def _without_gaps(cells: pd.Series, gaps: dict[str, set[int]], is_target: bool) -> pd.Series:
    """NA is a label like any other, unless the numbers show that this file marks gaps with it."""
    marks = [] if (cells == "").any() else list(gaps)
    if is_target:
        marks = [mark for mark in marks if gaps[mark].issuperset(cells.index[cells == mark])]
    return cells.mask(cells.isin(["", "#N/A", *marks]))
