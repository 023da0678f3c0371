"""Columns and rows picked by the user's words, in sample sheets and in tables."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Finding, listed
from inoculum.core.options import TableOptions
from inoculum.data.roles import ROLES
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
        # A name may hold "=" too, as `OD (d=1 cm)` does.
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise InputError(f"`--where {text}` is not COLUMN=VALUE.\nWrite it like strain=K12.")
        name, value = next((two for two in splits[::-1] if find_column(cells, two[0])), splits[0])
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


def columns_named(
    cells: pd.DataFrame, origin: Path, texts: Iterable[str], option: str
) -> list[str]:
    """Each text is a name, a range FIRST:LAST, or several of these with commas between."""
    names: list[str] = []
    for text in texts:
        if found := find_column(cells, text):
            names.append(found)
        elif "," in text:
            names += columns_named(cells, origin, text.split(","), option)
        else:
            ends = [named_column(cells, end, origin, option) for end in text.split(":", 1)]
            places = [cells.columns.get_loc(end) for end in ends]
            names += cells.columns[min(places) : max(places) + 1].tolist()
    return names


def given_roles(cells: pd.DataFrame, origin: Path, options: TableOptions) -> dict[str, str]:
    """The roles that the user set. Several columns may share the role `batch`."""
    roles: dict[str, str] = {}
    for text in options.role:
        names, _, role = text.rpartition("=")
        if not names or name_key(role) not in ROLES:
            raise InputError(f"`--role {text}` is not COLUMN=ROLE.\nRoles are: {', '.join(ROLES)}.")
        roles |= dict.fromkeys(columns_named(cells, origin, [names], "`--role`"), name_key(role))
    if options.group:
        whole = find_column(cells, options.group)
        names = whole or options.group.replace("+", ",")
        roles |= dict.fromkeys(columns_named(cells, origin, [names], "`--group`"), "batch")
    if options.time:
        time = named_column(cells, options.time, origin, "`--time`")
        # Samples that are grouped by their day have no course of time within a group.
        roles[time] = "batch" if roles.get(time) == "batch" else "time"
    times = [name for name, role in roles.items() if role == "time"]
    if len(times) > 1:
        raise InputError(f"{listed(times)} are all given as the time.\nName only one.")
    return roles


def used_columns(
    cells: pd.DataFrame, origin: Path, options: TableOptions, needed: Iterable[str]
) -> list[str]:
    wanted = set(columns_named(cells, origin, options.columns, "`--columns`") or cells)
    wanted = wanted - set(columns_named(cells, origin, options.ignore, "`--ignore`")) | set(needed)
    if not wanted:
        raise InputError(f"No column of {origin} is left.\nCheck `--columns` and `--ignore`.")
    return [name for name in cells if name in wanted]


def lookalike_notes(frame: pd.DataFrame, names: Iterable[str]) -> list[Finding]:
    """Values that differ only in case, spaces or the way an accent is stored stay apart."""
    notes = []
    for name in names:
        levels = pd.Series(frame[name].dropna().unique())
        if alike := sorted(levels[levels.map(name_key).duplicated(keep=False)], key=name_key):
            notes.append(
                Finding(
                    "lookalike-names",
                    f"In '{name}', some values look alike: {listed(map(repr, alike))}.",
                    f"{alike[0]!r} and {alike[1]!r} count as different.",
                    "If they are one, spell them alike.",
                )
            )
    return notes
