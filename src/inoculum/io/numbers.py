"""Numbers as people write them: with either decimal mark, and with or without thousands."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions

MARKS = {"point": ".", "comma": ","}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {
    ".": str.maketrans("", "", ", '\u2019"),
    ",": str.maketrans(",", ".", ". '\u2019"),
}
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\n{mark}-]") for mark in ".,"}
# A mark that cannot be separating thousands.
_DECIMAL = {
    mark: re.compile(rf"[{mark}](?:(?![0-9]{{3}}(?![0-9eE]))|(?<=(?<![0-9])0.)|(?<=[0-9]{{4}}.))")
    for mark in ".,"
}
RAISED = re.compile(r"[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]")
_POWER = re.compile(
    # In 5.10^6 the point multiplies, but a low raised digit after 5.10 marks a footnote.
    r"(?:(?<=\d)(?P<times> ?[xX*\u00d7\u00b7] ?|\.(?=10[\^\u2074-\u207b]))|(?<![\d.,]))10"
    r"(?P<power>\^[-+\u2212]?\d+|\u207b?[\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+)"
)


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_SPELLINGS["."].fullmatch(cell) or _SPELLINGS[","].fullmatch(cell))


def rough_number(cell: str) -> float:
    """For judging a layout, before the decimal mark is known: a lone comma is taken for one."""
    cell = _tidy(cell)
    value = _read(cell, "," if "." not in cell and cell.count(",") == 1 else ".")
    return value if np.isfinite(value) else np.nan


def with_exponent(text: str) -> str:
    """`4.4 x 10^5` as `4.4e5`, also with a raised 5, which would otherwise read as a digit."""

    def exponent(match: re.Match[str]) -> str:
        power = unicodedata.normalize("NFKC", match["power"]).lstrip("^").replace("\u2212", "-")
        return f"{'' if match['times'] else 1}e{power}"

    return _POWER.sub(exponent, text)


def shows_decimal(text: str, mark: str) -> bool:
    """Whether `mark` stands among these numbers where no thousands separator could."""
    return _DECIMAL[mark].search(text) is not None


def shown_mark(cells: list[str]) -> Literal["point", "comma"] | None:
    """The decimal mark of these numbers, if they show just one."""
    text = "\n".join(cells)
    point, comma = (shows_decimal(text, mark) for mark in ".,")
    return None if point == comma else "point" if point else "comma"


def parse_numbers(
    cells: pd.DataFrame, path: Path, options: TextOptions, separator: str = ","
) -> pd.DataFrame:
    """Floats, with NaN where a cell is no number.

    Most cells can be read in one way only. Those like 1,234 follow the rest of their column, or
    else the rest of the file, so pass all columns at once. The file's `separator` is a last hint.
    """
    values = np.empty(cells.shape, order="F")
    votes: Counter[str] = Counter()
    undecided = {}
    for at, (_, column) in enumerate(cells.items()):
        try:
            by_point, by_comma, mark = _readings(np.asarray(column).tolist())
        except TypeError:  # a look for NaN in every column would take as long as reading it
            by_point, by_comma, mark = _readings(column.fillna("").tolist())
        if mark:
            votes[mark] += 1
        values[:, at] = by_comma if mark == "," else by_point
        if by_point is not by_comma and (options.decimal or not mark):
            undecided[at] = by_point, by_comma
    for at, (by_point, by_comma) in undecided.items():
        if options.decimal:
            mark = MARKS[options.decimal]
        elif len(votes) == 1:
            (mark,) = votes
        else:
            mark = _usual_mark(cells.iloc[:, at], by_point, by_comma, path, separator)
        values[:, at] = by_comma if mark == "," else by_point
    values[np.isinf(values)] = np.nan
    return pd.DataFrame(values, index=cells.index, columns=cells.columns)


def parse_row(cells: list[str], path: Path, options: TextOptions) -> Vector:
    """`parse_numbers` for a single line, such as an axis in a header."""
    by_point, by_comma, _ = _readings(cells)
    if by_point is by_comma:
        return by_point
    return parse_numbers(pd.DataFrame({"header": cells}), path, options)["header"].to_numpy()


def _readings(column: list[str]) -> tuple[Vector, Vector, str | None]:
    """The column with a decimal point, with a decimal comma, and the mark that it shows.

    The first two are one object where they do not differ.
    """
    joined = "\n".join(column)
    for mark in ".,":
        if _NOT_PLAIN[mark].search(joined) or (mark in joined and not shows_decimal(joined, mark)):
            continue
        with suppress(ValueError):
            pointed = joined.replace(",", ".").split("\n") if mark == "," else column
            if "" in pointed:
                pointed = [cell or "nan" for cell in pointed]
            plain = np.fromiter(map(float, pointed), float).reshape(len(column))
            return plain, plain, mark if mark in joined else None

    codes, distinct = pd.factorize(np.array(column, object))
    tidy = [_tidy(cell) for cell in distinct]
    by_point, by_comma = (np.array([_read(cell, mark) for cell in tidy])[codes] for mark in ".,")
    lead = int(np.isnan(by_comma).sum() - np.isnan(by_point).sum())
    by_point = np.where(np.isnan(by_point), by_comma, by_point)
    by_comma = np.where(np.isnan(by_comma), by_point, by_comma)
    mostly_text = 2 * np.isfinite(by_point).sum() < sum(map(bool, column))
    if mostly_text or np.array_equal(by_point, by_comma, equal_nan=True):
        by_comma = by_point
    return by_point, by_comma, None if mostly_text or not lead else ".,"[lead < 0]


def _tidy(cell: str) -> str:
    if not cell.isascii() or "^" in cell:
        # A raised digit that is no power marks a footnote, and must not become a digit.
        cell = unicodedata.normalize("NFKC", RAISED.sub("*", with_exponent(cell)))
    return cell.replace("\u2212", "-").strip()


def _read(cell: str, mark: str) -> float:
    return float(cell.translate(_TO_PLAIN[mark])) if _SPELLINGS[mark].fullmatch(cell) else np.nan


def _usual_mark(
    column: pd.Series, by_point: Vector, by_comma: Vector, path: Path, separator: str
) -> str:
    """A point is decimal, unless the file looks European or 1.234 stands among whole numbers."""
    differs = np.isfinite(by_point) & (by_point != by_comma)
    doubtful = column[differs]
    among_whole = (np.isfinite(by_point) & ~differs).any()
    suspect = separator == ";" or (separator == "\t" and among_whole)
    if not suspect and not doubtful.str.contains(",").any():
        return "."
    first = differs.argmax()
    raise InputError(
        f"{path}: '{doubtful.iloc[0]}' in column '{column.name}' could be {by_point[first]:g} or "
        f"{by_comma[first]:g}, and nothing else in the file settles it.\n"
        "Name the decimal mark with `--decimal point` or `--decimal comma`."
    )
