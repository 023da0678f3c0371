"""Giving each column its type: floats or text, with NaN for gaps."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.roles import NUMBER_ROLES, TEXT_ROLES
from inoculum.data.vocabulary import GAP, names_a_condition, words_of
from inoculum.io.numbers import with_exponent
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import parse_numbers

# Written like a number, but a name: 007, or more digits than a float keeps.
_CODE = re.compile(r"^(?:0\d+|\d{17,})$", re.MULTILINE)
_GAP_MARKS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL"}
_MOST_CLASSES = 10
_LIMIT = r"l?\.?[lu]?\.?o\.?[dq]\.?|m?[dqr]l|(?:detection|quantification) limit"
_BELOW = re.compile(
    rf"(?:(?:<=?|\u2264|below|under|b) ?)?(?:{_LIMIT})|n\.? ?[dq]\.?|n/d|n\.n\.|b\.d\.(?:l\.)?"
    r"|< ?(?:bg|nw?g)|not detected|undetected|traces?|tr\.?|no growth",
    re.IGNORECASE,
)
_ABOVE = re.compile(rf"(?:>=?|\u2265|above) ?(?:{_LIMIT})|tntc|over|overflow|ovrflw", re.IGNORECASE)
_BOUND = re.compile(r"([<>\u2264\u2265])=? ?([-\d., ]*\d(?:[eE][-+]?\d+)?)(?: ?[%a-zA-Z\u00b5/]+)?")
_WITH_ERROR = re.compile(r"([-\d., ]*\d) ?(?:\u00b1|\+/-) ?[\d.,]+ ?[a-z]{0,3}")
_WITH_UNIT = re.compile(
    r"([-\d., ]*\d) ?(%|\u00b0[CF]?|[mu\u00b5]M|pp[mb]|[a-zA-Z\u00b5]+/[a-zA-Z]+)"
)


def plain_numbers(sheet: Sheet, options: TextOptions) -> pd.DataFrame:
    """The cells that are numbers, and NaN for the others."""
    floats = sheet.cells.select_dtypes("number")
    text = sheet.cells.drop(columns=floats.columns)
    parsed = parse_numbers(text, sheet.path, options, sheet.separator)
    return pd.concat([floats, parsed], axis=1)[sheet.cells.columns]


def type_columns(
    sheet: Sheet, numbers: pd.DataFrame, options: TextOptions, target: str | None
) -> tuple[pd.DataFrame, list[Note]]:
    """The typed frame, and notes on what was assumed. `sheet.roles` overrule the cells."""
    floats: dict[str, Vector] = {}
    notes: list[Note] = []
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
) -> tuple[Vector, list[Note]] | None:
    if cells.dtype.kind == "f":
        return values, []
    if not forced and not np.any(values % 1 > 0) and holds_codes(cells):
        return None
    words = cells.to_numpy()[np.isnan(values)]
    if not any(words):
        return values, []
    read = _read_words(cells, values, sheet.path, options, forced=forced)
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


def _read_words(
    cells: pd.Series, numbers: Vector, path: Path, options: TextOptions, *, forced: bool
) -> tuple[Vector, list[Note]] | None:
    """The column's values and what was assumed, or None if it is text and not `forced` to be more.

    `numbers` holds the cells that are plain numbers.
    """
    words = cells[np.isnan(numbers)]
    tally = words.value_counts(sort=False)
    tally = tally[[not GAP.fullmatch(word) for word in tally.index]]
    values = numbers.copy()
    stated = _stated_numbers(tally.index.tolist(), cells, path, options)
    plain = {word: value for word, value in stated.items() if word[0] not in "<>\u2264\u2265"}
    values[np.isnan(numbers)] = words.map(plain).to_numpy(float)

    measured = values[~np.isnan(values)]
    limits = _limit_values(tally.index.tolist(), stated, measured, str(cells.name))
    stray = tally.drop([*plain, *limits])
    is_text = 2 * stray.sum() > len(np.unique(measured)) or (not len(measured) and len(limits) > 1)
    if is_text and not forced:
        return None
    values[np.isnan(numbers)] = words.map(plain | limits).to_numpy(float)

    notes: list[Note] = []
    if limits:
        rules = (
            f"'{word}' as {'a gap' if np.isnan(value) else f'{value:g}'} ({tally[word]})"
            for word, value in limits.items()
        )
        notes.append(
            Decision(f"In '{cells.name}', cells beyond a limit were read: {listed(rules)}.")
        )
    if len(stray):
        found = words[words.isin(stray.index)]
        places = (f"'{word}' in row {row + 1}" for row, word in found.items())
        message = f"In '{cells.name}', what is no number was read as a gap: {listed(places)}."
        notes.append(Finding("no-number", message))
    return values, notes


def _stated_numbers(
    words: list[str], cells: pd.Series, path: Path, options: TextOptions
) -> dict[str, float]:
    """The numbers in cells such as `<0.1`, `4.5 ± 0.2`, and `12 %` in a column of one unit."""
    texts = {word: match[2] for word in words if (match := _BOUND.fullmatch(with_exponent(word)))}
    texts |= {word: match[1] for word in words if (match := _WITH_ERROR.fullmatch(word))}
    with_unit = [match for word in words if (match := _WITH_UNIT.fullmatch(word))]
    if len({match[2].lower() for match in with_unit}) == 1:
        texts |= {match[0]: match[1] for match in with_unit}
    if not texts:
        return {}
    # The rest of the column shows which decimal mark it has.
    column = pd.DataFrame({cells.name: [*texts.values(), *cells.drop_duplicates()]})
    values = parse_numbers(column, path, options).to_numpy()[: len(texts), 0]
    return {word: value for word, value in zip(texts, values, strict=True) if not np.isnan(value)}


def _limit_values(
    words: list[str], stated: dict[str, float], measured: Vector, name: str
) -> dict[str, float]:
    """`<x` is x/2 and `>x` is x. An unnamed limit is the column's own, or else zero or its top."""
    below = {word: x / 2 if x > 0 else x for word, x in stated.items() if word[0] in "<\u2264"}
    above = {word: x for word, x in stated.items() if word[0] in ">\u2265"}
    # Where nothing can be absent, n.d. means "not determined".
    can_be_absent = not (measured < 0).any() and not names_a_condition(name)
    low = min(below.values(), default=0.0) if can_be_absent else np.nan
    high = max([*above.values(), *measured], default=np.nan)
    unnamed = {word: low for word in words if _BELOW.fullmatch(word)}
    return below | above | unnamed | {word: high for word in words if _ABOVE.fullmatch(word)}
