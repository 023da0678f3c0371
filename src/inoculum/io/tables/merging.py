"""Making one table of several files, and one column of many rare taxa."""

from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.data.table import Table
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import find_column, name_key

OTHER = "Other"


def stack_sheets(sheets: list[Sheet], folder: Path) -> Sheet:
    """Tables of one kind, one below the other. Each file is a batch unless it names its own."""
    names = {name_key(name): name for sheet in reversed(sheets) for name in sheet.cells}
    shared = set.intersection(*({name_key(name) for name in sheet.cells} for sheet in sheets))
    if len(shared) < len(names) / 2:
        raise InputError(
            f"The tables in {folder} have different columns.\n"
            "Give one file, or a folder with a table of the same kind for each batch."
        )
    blocks = [sheet.cells.rename(columns=lambda name: names[name_key(name)]) for sheet in sheets]
    for block, sheet in zip(blocks, sheets, strict=True):
        if block.columns.has_duplicates:
            raise InputError(f"{sheet.path} has two columns of one name.\nRename one of them.")
        if find_column(block, "batch") is None:
            name = sheet.path.relative_to(folder).with_suffix("").as_posix()
            block.insert(0, names.get("batch", "batch"), name)
    cells = pd.concat(blocks, ignore_index=True).fillna("")
    notes = tuple(note for sheet in sheets for note in sheet.notes)
    starts = accumulate(map(len, blocks), initial=0)
    marks = [
        sheet.marks.assign(row=sheet.marks["row"] + start)
        for sheet, start in zip(sheets, starts, strict=False)
        if sheet.marks is not None
    ]
    files = tuple(file for sheet in sheets for file in sheet.files)
    return Sheet(cells, folder, {}, files, notes, pd.concat(marks) if marks else None)


def commonest_parts(table: Table, top: int, path: Path) -> list[str]:
    """The `top` parts with the largest mean share, so that deep samples count no more."""
    if top < 1 or not table.roles.parts:
        raise InputError(
            f"`--top` needs a number from 1 up, and taxa or other parts of a whole in {path}.\n"
            "If they were not recognised, name them with `--role` FIRST:LAST=part."
        )
    parts = table.frame[list(table.roles.parts)]
    shares = parts.div(parts.sum(axis=1), axis=0).mean().drop(OTHER, errors="ignore")
    return shares.sort_values(ascending=False, kind="stable").index[:top].tolist()


def with_other(sheet: Sheet, amounts: pd.DataFrame, kept: list[str]) -> Sheet:
    """Replace the columns of `amounts` by those `kept`, and the sum of the rest as Other."""
    rest = amounts.drop(columns=kept)
    if rest.columns.difference([OTHER]).empty:
        return sheet
    cells = sheet.cells.drop(columns=[*amounts, OTHER], errors="ignore")
    cells = pd.concat(
        [cells, sheet.cells[kept], rest.sum(axis=1, skipna=False).rename(OTHER)], axis=1
    )
    cells.attrs = sheet.cells.attrs
    roles = {name: role for name, role in sheet.roles.items() if name in cells}
    note = f"{len(rest.columns.difference([OTHER]))} rarer taxa were added up as {OTHER}."
    marks = sheet.marks
    if marks is not None:
        merged = marks[marks["column"].isin(rest.columns)]
        marks = pd.concat([marks, merged[["row"]].assign(column=OTHER)])
        marks = marks.drop_duplicates(["row", "column"])
    return replace(
        sheet,
        cells=cells,
        marks=marks,
        roles=roles | dict.fromkeys([*kept, OTHER], "part"),
        notes=(*sheet.notes, note),
    )
