"""What a column's cells mean: numbers in which unit, limits, gaps, or text.

A column's meaning is proposed from all its cells. After that, each cell is read by itself.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.reading import Column
from inoculum.data.roles import NUMBER_ROLES, TEXT_ROLES
from inoculum.data.vocabulary import (
    ABOVE,
    BELOW,
    GAP,
    can_be_absent,
    is_limit_word,
    unit_in,
    words_of,
)
from inoculum.io.cells import is_word
from inoculum.io.numbers import parse_numbers, with_exponent
from inoculum.io.tables.sheet import Sheet
from inoculum.io.units import (
    DEGREES,
    FRACTION,
    assumes_water,
    conversion,
    is_temperature,
    is_unit,
    split_unit,
)

GAP_MARKS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL")
# Written like a number, but a name: 007, or more digits than a float keeps.
_CODE = re.compile(r"\n(?:0\d+|\d{17,})\n")
_MOST_CLASSES = 10
_STATED = re.compile(
    r"(?:(?P<sign>[<>\u2264\u2265])=?|[~\u2248]|ca\.?|approx\.?)? ?"
    r"(?P<number>[-+\u2212]?(?:[.,]?\d+(?:[.,']\d+| \d{3}\b)*)(?:[eE][-+]?\d+)?)"
    r"(?P<error>\D{0,3}(?:\u00b1|\+/?-) ?[\d.,]*\d| ?\([\d.,]+\))? ?(?P<tail>.*)"
)
_FOOTNOTE = re.compile(
    r" ?(?:[*#,\u2020\u2021\u00a7\u00aa\u00b2\u00b3\u00b9"
    r"\u02b0-\u02e4\u1d2c-\u1dbf\u2070-\u207f]+\)?|\^\w+)$"
)
_LETTERS = re.compile(r"[a-h](?:,?[a-h]){0,4}|[A-H]{1,3}[a-h]{0,3}|[a-h]{1,3}[A-H]{1,3}|[w-z]{1,2}")
_REMARK = re.compile(r"\(.*\)|\[.*\]")
_RATIO = re.compile(r"[^\W\d]+/[^\W\d]+|\u00b0\w*")
_UNDETERMINED = re.compile(r"n[./]? ?d\.?", re.IGNORECASE)  # not detected, or not determined


class _Stated(NamedTuple):
    """A number with something around it. `sign` is `<`, `>` or empty."""

    sign: str
    value: float
    unit: str
    may_be_letters: bool  # `g` and `d` also mark significant differences
    may_be_name: bool  # as `1 a` and `2 (control)` may


class Typed(NamedTuple):
    frame: pd.DataFrame
    columns: dict[str, Column]
    notes: list[Note]


def plain_numbers(sheet: Sheet, options: TextOptions) -> pd.DataFrame:
    """The cells that are numbers, and NaN for the others."""
    floats = sheet.cells.select_dtypes("number")
    text = sheet.cells.drop(columns=floats.columns)
    parsed = parse_numbers(text, sheet.path, options, sheet.separator)
    return pd.concat([floats, parsed], axis=1)[sheet.cells.columns] if floats.size else parsed


def stated_unit(sheet: Sheet, name: str) -> str:
    """The unit in a row or column of units, the number format or the name, if it is known."""
    below = (sheet.units_beside.get(name) or sheet.units.get(name, "")).strip("()[] ")
    return below if is_unit(below) else "%" if name in sheet.percent else split_unit(name)[1]


def type_columns(
    sheet: Sheet,
    numbers: pd.DataFrame,
    options: TextOptions,
    target: str | None,
    given: Mapping[str, Column],
) -> Typed:
    """Floats or text, with NaN for gaps. `sheet.roles` and what is `given` overrule the cells."""
    floats: dict[str, Vector] = {}
    columns, notes = {}, []
    parsed = {name for name, kind in sheet.cells.dtypes.items() if kind.kind == "f"}
    for name, values in zip(numbers, numbers.to_numpy().T, strict=True):
        role = sheet.roles.get(name)
        if role == "time":
            floats[name] = values
        elif role == "part" and name in parsed and name not in given:
            floats[name], columns[name] = values, Column()  # taxa have no units or words
        elif role not in TEXT_ROLES and (
            role or name != target or not _are_labels(sheet.cells[name], values)
        ):
            read = _as_numbers(sheet, name, values, options, given.get(name, Column()))
            if read:
                floats[name], columns[name] = read[:2]
                notes += read[2]
    texts, gaps = {}, _marked_gaps(sheet.cells, floats)
    for name in numbers:
        if name not in floats:
            cells = as_text(sheet.cells[name])
            column = given.get(name, Column())
            if column.labels is None:
                column = replace(column, labels=_labels_like_gaps(cells, gaps, name == target))
            marks = set(GAP_MARKS) - set(column.labels or ())
            texts[name], columns[name] = cells.mask(cells.isin(["", "#N/A", *marks])), column
    return Typed(pd.DataFrame(floats | texts, sheet.cells.index)[list(numbers)], columns, notes)


def as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "f":
        return column
    return column.map(lambda value: "" if np.isnan(value) else number_text(value)).astype(str)


def number_text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def holds_codes(cells: pd.Series) -> bool:
    if cells.dtype.kind == "f":
        return False
    text = "\n".join(["", *np.asarray(cells).tolist(), ""])
    return _CODE.search(text) is not None


def _as_numbers(
    sheet: Sheet, name: str, plain: Vector, options: TextOptions, given: Column
) -> tuple[Vector, Column, list[Note]] | None:
    """The values, their meaning and notes; None for a column of text that has no numeric role."""
    cells, forced = sheet.cells[name], sheet.roles.get(name) in NUMBER_ROLES
    unread = np.isnan(plain)
    words, bare = _words_of(cells, unread, given), plain[~unread]
    if not forced and _is_plainly_text(cells, bare, words):
        return None
    stated = _stated_numbers(list(words), cells, sheet, options)
    if not forced and not len(bare):
        is_time = all(one.unit and unit_in(one.unit) for one in stated.values())
        stated = {word: one for word, one in stated.items() if not (one.may_be_name or is_time)}

    own = stated_unit(sheet, name)
    unit = given.unit if given.unit is not None else own or _unit_of_cells(stated, bare)
    if name in sheet.percent and not unit and (given.above or 0) <= 1.1:
        unit = FRACTION  # as the spreadsheet stores it, and as the earlier table had it
    if (values := _converted(plain, own, unit)) is None:
        raise InputError(
            f"{sheet.path}: '{name}' is in {own}, which cannot be converted to {unit}.\n"
            f"Give its values in {unit}."
        )
    numbers = {word: _in_unit(one, unit) for word, one in stated.items()}
    measured = np.append(values, [x for word, x in numbers.items() if not stated[word].sign])
    measured = measured[~np.isnan(measured)]
    column = _completed(replace(given, unit=unit), name, measured, words, stated, numbers)
    if not words:
        return values, column, _unit_notes(name, own, unit, {}, {})

    meant = {word: _value_of(word, stated.get(word), numbers.get(word), column) for word in words}
    limits = [x for x in words if is_limit_word(x) or (x in stated and stated[x].sign)]
    known = {*limits, *given.words}
    stray = [word for word in words if math.isnan(meant[word]) and word not in known]
    values = np.where(unread, cells.map(meant).to_numpy(float), values)
    distinct = len(np.unique(measured))
    is_text = 2 * sum(words[x] for x in stray) > distinct or (not distinct and len(limits) > 1)
    if not forced and (is_text or np.isnan(values).all()):
        return None
    if stray and np.isnan(values).all() and given.below is None:
        raise InputError(
            f"{sheet.path}: column '{name}' should hold numbers, but holds text such as "
            f"'{stray[0]}'.\nCorrect its cells, or leave it out with `--ignore`."
        )
    _refuse_other_units(
        sheet, name, unit, [x for x in numbers if x not in given.words and math.isnan(numbers[x])]
    )
    _refuse_doubtful_units(sheet, name, own, given, bare, stated, numbers)

    converted = {
        x: y for x, y in numbers.items() if x not in known and abs(y - stated[x].value) > 0
    }
    notes = _unit_notes(name, own, unit, converted, stated) + _word_notes(
        cells, words, meant, limits, stray
    )
    listed_words = {word: meant[word] for word in [*limits, *stray[:20]]}
    return values, replace(column, words=listed_words | dict(given.words)), notes


def _words_of(cells: pd.Series, unread: Vector, given: Column) -> Counter[str]:
    """How often each cell occurs that is neither a plain number nor a gap."""
    if cells.dtype.kind == "f" or not unread.any():
        return Counter()
    every = Counter(np.asarray(cells)[unread].tolist())
    return Counter({x: n for x, n in every.items() if x in given.words or not GAP.fullmatch(x)})


def _is_plainly_text(cells: pd.Series, bare: Vector, words: Collection[str]) -> bool:
    if len(bare):
        return not np.any(bare > np.floor(bare)) and holds_codes(cells)
    is_typed = cells.dtype.kind != "f" and (cells != "").any()
    return is_typed and all(map(is_word, islice(words, 50)))


def _stated_numbers(
    words: list[str], cells: pd.Series, sheet: Sheet, options: TextOptions
) -> dict[str, _Stated]:
    """The numbers in cells such as `<0.1`, `4.5 ± 0.2 ab`, `5.2*` and `500 mg/L`."""
    found, texts = {}, []
    # Where there is an A or a B, a C marks a significant difference too.
    has_degrees = is_temperature(str(cells.name), stated_unit(sheet, str(cells.name)))
    has_degrees = has_degrees and not any(re.search(r"\d ?[AB]+$", word) for word in words)
    for word in words:
        if not (match := _STATED.fullmatch(with_exponent(word))):
            continue
        tail = match["tail"] if is_unit(match["tail"]) else _FOOTNOTE.sub("", match["tail"])
        tail = DEGREES.get(tail, tail) if has_degrees else tail
        is_whole = not match["error"] and match["number"].isdigit()
        is_joined = is_whole and not match["sign"] and match.start("tail") == match.end("number")
        is_letters = bool(
            _LETTERS.fullmatch(tail) or (match["error"] and re.fullmatch(r"[a-z]{1,3}", tail))
        )
        has_unit = is_unit(tail) or bool(_RATIO.fullmatch(tail))
        if is_joined and tail.isalpha() and (len(tail) == 1 or not has_unit):
            continue  # 1a, 5M and 3rd are names
        if has_unit or is_letters or not tail or _REMARK.fullmatch(tail):
            sign = {"\u2264": "<", "\u2265": ">"}.get(match["sign"], match["sign"] or "")
            may_be_name = is_whole and bool(tail) and not has_unit
            found[word] = _Stated(sign, 0, tail if has_unit else "", is_letters, may_be_name)
            texts.append(match["number"])
    if not found:
        return {}
    # The rest of the column shows which decimal mark it has.
    column = pd.DataFrame({cells.name: [*texts, *(x for x in cells.unique() if x not in found)]})
    values = parse_numbers(column, sheet.path, options, sheet.separator).to_numpy()[:, 0]
    read = zip(found.items(), values.tolist(), strict=False)
    return {word: one._replace(value=value) for (word, one), value in read if not math.isnan(value)}


def _unit_of_cells(stated: Mapping[str, _Stated], bare: Vector) -> str:
    """The commonest. Bare numbers that are a hundredth of the percentages are fractions."""
    has_letters = any(one.may_be_letters and not one.unit for one in stated.values())
    units = Counter(
        x.unit for x in stated.values() if x.unit and not (has_letters and x.may_be_letters)
    )
    if not units:
        return ""
    unit = units.most_common(1)[0][0]
    typical = np.median([one.value for one in stated.values() if one.unit == unit])
    is_hundredfold = len(bare) and 0 < bare.max() <= 1 and 10 * bare.max() < typical <= 100
    return FRACTION if unit == "%" and is_hundredfold else unit


def _converted(values: Vector, unit: str, wanted: str) -> Vector | None:
    if not unit or not wanted or unit == wanted:
        return values
    if not (change := conversion(unit, wanted)):
        return None
    # Dividing by 1000 is exact where multiplying by 0.001 is not.
    factor, offset = change
    scaled = values * factor if factor >= 1 else values / float(f"{1 / factor:.12g}")
    return np.round(scaled + offset, 9) if offset else scaled


def _in_unit(stated: _Stated, unit: str) -> float:
    value = _converted(np.array([stated.value]), stated.unit, unit)
    if value is None:
        return stated.value if stated.may_be_letters else math.nan
    return float(value[0])


def _completed(
    given: Column,
    name: str,
    measured: Vector,
    words: Iterable[str],
    stated: Mapping[str, _Stated],
    numbers: Mapping[str, float],
) -> Column:
    """Propose what `given` leaves open: the values of limits that state no number."""
    lows, highs = (
        [x for word, x in numbers.items() if stated[word].sign == sign and not math.isnan(x)]
        for sign in "<>"
    )
    least, most = (measured.min(), measured.max()) if len(measured) else (0.0, math.nan)
    is_absent = any(x < least / 2 for x in lows) or any(
        BELOW.fullmatch(word) and not _UNDETERMINED.fullmatch(word) for word in words
    )
    # A density or a pH stays in a narrow band, far from zero. Logarithms only seem to.
    is_narrow = 0 < least < most < 1.5 * least and not re.search("log|lg|cfu", name, re.IGNORECASE)
    reaches_zero = least >= 0 and (is_absent or not is_narrow) and can_be_absent(name)
    if given.reaches_zero is not None:
        reaches_zero = given.reaches_zero
    above = max([*highs, most])  # NaN, if nothing was measured and no limit is stated
    if not highs and not any(map(ABOVE.fullmatch, words)):
        above = _just_above(above)
    below = min((x / 2 if x > 0 else x for x in lows), default=0.0) if reaches_zero else math.nan
    below = below if given.below is None else given.below
    above = above if given.above is None else given.above
    return Column(given.role, given.unit, given.words, below, float(above), bool(reaches_zero))


def _just_above(value: float) -> float:
    """The next number of two digits. A model that keeps it then holds no sample's value."""
    if not 1e-300 < abs(value) < 1e300:
        return value
    step = 10.0 ** (math.floor(math.log10(abs(value))) - 1)
    return float(f"{(math.floor(value / step + 1e-9) + 1) * step:.3g}")


def _value_of(word: str, stated: _Stated | None, number: float | None, column: Column) -> float:
    if word in column.words:
        return column.words[word]
    if stated and number is not None:
        return number / 2 if stated.sign == "<" and column.reaches_zero and number > 0 else number
    value = (
        column.below if BELOW.fullmatch(word) else column.above if ABOVE.fullmatch(word) else None
    )
    return math.nan if value is None else value


def _refuse_other_units(sheet: Sheet, name: str, unit: str, words: list[str]) -> None:
    """Such a cell was measured. As a gap, it would be filled with a guess."""
    if not words:
        return
    cells = sheet.cells[name]
    places = (f"'{word}' in row {row + 1}" for row, word in cells[cells.isin(words)].items())
    raise InputError(
        f"{sheet.path}: '{name}' is in {unit}, and {listed(places)} cannot be converted.\n"
        f"Give the value in {unit}, empty the cell, or leave the column out with `--ignore`."
    )


def _refuse_doubtful_units(
    sheet: Sheet,
    name: str,
    own: str,
    given: Column,
    bare: Vector,
    stated: Mapping[str, _Stated],
    numbers: Mapping[str, float],
) -> None:
    """Where the other numbers have no unit, a cell with one must be of their size."""
    with_unit = [
        x
        for x, one in stated.items()
        if one.unit and not one.may_be_letters and x not in given.words
    ]
    top = given.above if given.unit == "" else np.abs(bare).max() if len(bare) > 1 else None
    if own or given.unit or not top or not with_unit:
        return
    # New rows are judged one by one, and an earlier table's cells by the nearest of them.
    word = (max if given.unit == "" else min)(with_unit, key=lambda word: abs(numbers[word]))
    if abs(numbers[word]) > 10 * top:
        raise InputError(
            f"{sheet.path}: '{word}' in column '{name}' is far above its numbers without a unit, "
            f"which could be in {stated[word].unit} or in a larger unit.\n"
            f"State their unit in the header, as in '{name} (g/L)', or convert that cell."
        )


def _unit_notes(
    name: str, own: str, unit: str, changed: Mapping[str, float], stated: Mapping[str, _Stated]
) -> list[Note]:
    notes: list[Note] = []
    if any(assumes_water(x, unit) for x in {own, *(one.unit for one in stated.values())}):
        what = f"In '{name}', ppm was taken as mg/L and ppb as \u00b5g/L."
        notes.append(
            Decision(
                what, "That holds where a litre weighs 1 kg.", "Convert the cells if it does not."
            )
        )
    if own and unit and conversion(own, unit) != (1, 0):
        notes.append(Decision(f"'{name}' was converted from {own} to {unit}."))
    if changed:
        rules = listed(f"'{word}' as {value:g}" for word, value in changed.items())
        notes.append(Decision(f"In '{name}', cells were converted to {unit}: {rules}."))
    return notes


def _word_notes(
    cells: pd.Series,
    words: Counter[str],
    meant: Mapping[str, float],
    limits: list[str],
    stray: list[str],
) -> list[Note]:
    notes: list[Note] = []
    if limits:
        values = ("a gap" if math.isnan(meant[word]) else f"{meant[word]:g}" for word in limits)
        rules = (f"'{x}' as {value} ({words[x]})" for x, value in zip(limits, values, strict=True))
        notes.append(
            Decision(f"In '{cells.name}', cells beyond a limit were read: {listed(rules)}.")
        )
    if stray:
        places = (f"'{word}' in row {row + 1}" for row, word in cells[cells.isin(stray)].items())
        message = (
            f"In '{cells.name}', what is no number in its unit was read as a gap: {listed(places)}."
        )
        notes.append(Finding("no-number", message))
    return notes


def _are_labels(cells: pd.Series, values: Vector) -> bool:
    """Whether a target that is written in numbers names a few classes, such as 0 and 1."""
    texts = as_text(cells)
    if np.isnan(values).all():
        return texts.nunique() <= min(
            _MOST_CLASSES, max(len(cells) / 2, 3)
        )  # such as `5 %` and `10 %`
    levels = texts[~np.isnan(values)].unique()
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
            for row, mark in gaps[gaps.isin(GAP_MARKS)].items():
                rows.setdefault(mark, set()).add(row)
    return rows


def _labels_like_gaps(
    cells: pd.Series, gaps: dict[str, set[int]], is_target: bool
) -> tuple[str, ...]:
    """NA is a label like any other, unless the numbers show that this file marks gaps with it."""
    present = cells[cells.isin(GAP_MARKS)].unique().tolist()
    marks = [] if not present or (cells == "").any() else list(gaps)
    if is_target:
        marks = [mark for mark in marks if gaps[mark].issuperset(cells.index[cells == mark])]
    return tuple(mark for mark in present if mark not in marks)
