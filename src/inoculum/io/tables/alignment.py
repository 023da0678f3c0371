"""Fitting new rows to the columns of an earlier table."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.course_roles import JOINT
from inoculum.data.table import Roles
from inoculum.data.vocabulary import time_candidates
from inoculum.io.tables.merging import OTHER
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import name_key


def align_sheet(sheet: Sheet, numbers: pd.DataFrame, roles: Roles) -> Sheet:
    """The sheet with just the columns of `roles`, named as there, and its synthetic marks."""
    wanted = _role_of_each(roles)
    cells, unknown = _renamed(sheet.cells, wanted, roles.time)
    notes: list[str] = []
    if roles.parts and "part" in sheet.roles.values():
        new = [name for name in unknown if sheet.roles.get(name) == "part"]
        cells, notes = _with_earlier_taxa(cells, numbers, new, roles.parts, sheet.path)

    absent = [name for name in roles.measures if name not in cells]
    if len(absent) == len(roles.measures):
        raise InputError(
            f"{sheet.path} has none of the expected columns: {listed(roles.measures)}.\n"
            "Give its columns the same names."
        )
    if absent:
        notes.append(f"{sheet.path.name} has no column {listed(absent)}; treated as not measured.")
    naming = (roles.batch or "").split(JOINT)
    if roles.batch and roles.batch not in cells and all(name in cells for name in naming):
        others = {name: role for name, role in wanted.items() if name not in (roles.batch, *naming)}
        wanted = dict.fromkeys(naming, "batch") | others
    cells = _with_columns(cells, [name for name in wanted if name not in cells], "")
    return replace(sheet, cells=cells, roles=wanted, notes=(*sheet.notes, *notes))


def _renamed(
    cells: pd.DataFrame, wanted: Collection[str], time: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The `wanted` columns under those names, and the names that match none of them."""
    by_key = {name_key(name): name for name in (*wanted, "synthetic")}
    renamed = {name: name if name in wanted else by_key.get(name_key(name)) for name in cells}
    renamed = {name: known for name, known in renamed.items() if known}
    unknown = [name for name in cells if name not in renamed]
    if time and time not in renamed.values():
        renamed |= dict.fromkeys(time_candidates(unknown)[:1], time)
    cells = cells[list(renamed)].rename(columns=renamed)
    cells = cells.loc[:, ~cells.columns.duplicated()]
    # A time column under another name may state another unit.
    heading = next((name for name, known in renamed.items() if known == time), "")
    cells.attrs["units"] = {time: f"{heading} {cells.attrs.get('units', {}).get(heading, '')}"}
    return cells, unknown


def _with_earlier_taxa(
    cells: pd.DataFrame, numbers: pd.DataFrame, new: list[str], taxa: Sequence[str], path: Path
) -> tuple[pd.DataFrame, list[str]]:
    """A list of taxa leaves out those that were not seen, and may name `new` ones."""
    if not any(name in cells for name in taxa if name != OTHER):
        raise InputError(
            f"{path} has none of the expected taxa: {listed(taxa)}.\n"
            "Read it with the same `--rank` and `--taxonomy` as the earlier table."
        )
    cells = _with_columns(cells, [name for name in taxa if name not in cells], 0.0)
    if new and OTHER not in taxa:
        return cells, [f"Taxa that the earlier table lacks are not used: {listed(new)}."]
    if new:
        cells[OTHER] = numbers[[name for name in (*new, OTHER) if name in numbers]].sum(axis=1)
    return cells, []


def _role_of_each(roles: Roles) -> dict[str, str]:
    named = {
        "batch": [roles.batch],
        "time": [roles.time],
        "identifier": roles.identifiers,
        "category": roles.categories,
        "number": roles.numbers,
    }
    return {name: role for role, names in named.items() for name in names if name}


def _with_columns(cells: pd.DataFrame, names: list[str], value: float | str) -> pd.DataFrame:
    wider = pd.concat([cells, pd.DataFrame(value, cells.index, names)], axis=1)
    wider.attrs = cells.attrs
    return wider
