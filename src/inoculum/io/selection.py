"""Columns and rows picked by the user's words, in sample sheets and in tables."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.io.text import find_column, name_key

_REAL = ("", "0", "0.0", "false", "falsch", "no", "n", "f", "na", "real", "measured")


def named_column(cells: pd.DataFrame, name: str, origin: Path, option: str) -> str:
    found = find_column(cells, name)
    if found is None:
        raise InputError(
            f"{origin} has no column '{name}'.\nGive {option} one of: {listed(cells, 30)}."
        )
    return found


def rows_where(cells: pd.DataFrame, conditions: Iterable[str], origin: Path) -> pd.Series:
    """Rows that meet --where: any of the values given for a column, for every column given."""
    matches: dict[str, pd.Series] = {}
    for text in conditions:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"`--where {text}` is not COLUMN=VALUE.\nWrite it like strain=K12.")
        name = named_column(cells, name, origin, "`--where`")
        column = cells[name].astype(str).fillna("")
        found = column == value.strip()
        if not found.any():
            numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce")
            same_number = numbers == pd.to_numeric(value.replace(",", "."), errors="coerce")
            found = same_number | (column.map(name_key) == name_key(value))
        if not found.any():
            raise InputError(
                f"No row of {origin} has {text}.\nIts values are: {listed(column.unique(), 20)}."
            )
        matches[name] = found | matches.get(name, False)
    kept = pd.DataFrame(matches, cells.index).all(axis=1)
    if not kept.any():
        raise InputError(f"No row of {origin} meets every `--where`.\nGive fewer conditions.")
    return kept


def is_marked(cells: pd.Series) -> pd.Series:
    """Which cells of a `synthetic` column say so. In doubt they do, and so are never scored."""
    return ~cells.astype(str).fillna("").str.lower().isin(_REAL)
