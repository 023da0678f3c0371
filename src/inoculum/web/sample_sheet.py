"""The sample sheet as a grid to edit: every record, the excluded ones too."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.records import HEADER
from inoculum.io.records.sheet import NameIndex, find_sheet, read_sample_sheet, with_usual_names
from inoculum.io.text import find_column, name_key
from inoculum.io.units import split_unit
from inoculum.quantification.runs import Runs
from inoculum.web.opened import Opened

_FIRST = ["file", "label", "group", "role"]


def own_sheet(opened: Opened) -> Path | None:
    """The user's own file, which the edited sheet stands in for."""
    given = opened.edits.options.get("samples")
    return Path(given) if given else find_sheet(opened.path) if opened.path.is_dir() else None


def sheet_of(opened: Opened) -> pd.DataFrame:
    """Text throughout. What options choose, rename or join stays theirs, and is not written in."""
    options = opened.options
    bare = replace(options, where=(), target=None, group=None, time=None)
    rows = (opened.runs if opened.runs and bare == options else Runs.of(opened.path, bare)).samples
    path = opened.edits.files.get("samples") or own_sheet(opened)
    typed = read_sample_sheet(path, options)[0] if path else pd.DataFrame({"file": []}, dtype=str)
    derived = [name for name in rows if name.startswith(HEADER) and name != f"{HEADER}sample"]
    rows = rows.drop(columns=[*derived, "synthetic", "saturated", "sheet date"], errors="ignore")
    if options.metadata:
        rows = rows[[name for name in rows if name in (*_FIRST, *typed)]]
    rows = rows.set_index("file").astype(str)
    # The sheet's own cells come first: a listing drops excluded rows, and the labels of controls.
    index = NameIndex(rows.index)
    typed = typed.set_axis([next(iter(index.find(name)), name) for name in typed["file"]])
    typed = typed[~typed.index.duplicated()].drop(columns="file")
    every = typed.mask(typed == "").combine_first(rows).fillna("")
    every = every.loc[list(dict.fromkeys([*typed.index, *rows.index]))]
    order = dict.fromkeys([*_FIRST[1:], *typed, *rows])
    return checked_sheet(every[list(order)].rename_axis("file").reset_index())


def checked_sheet(sheet: pd.DataFrame) -> pd.DataFrame:
    """Where `batch` or `class` can serve, a bare copy or an empty `group` or `label` must not."""
    origin = Path("The sample sheet")
    sheet = sheet.assign(role=with_usual_names(sheet, origin)[0]["role"])
    for name in {"label", "group"} & set(sheet):
        rest = sheet.drop(columns=name)
        other = with_usual_names(rest, origin)[0].get(name)
        if other is not None and (sheet[name].equals(other) or (sheet[name] == "").all()):
            sheet = rest
    return sheet


def with_column(sheet: pd.DataFrame, name: str) -> pd.DataFrame:
    """Unless it has one of that name, with or without a unit."""
    taken = {name_key(text) for column in sheet for text in (column, split_unit(column)[0])}
    return sheet if not name or name_key(name) in taken else sheet.assign(**{name: ""})


def pasted(sheet: pd.DataFrame, text: str, row: int, column: int) -> pd.DataFrame:
    """The sheet with cells from a spreadsheet, from that cell on.

    If they have a header with `file` in it, they go by their names instead, in any order.
    """
    lines = csv.reader(io.StringIO(text, newline=""), delimiter="\t")
    cells = pd.DataFrame([line or [""] for line in lines], dtype=str).fillna("").map(str.strip)
    if len(cells) > 1 and "file" in map(name_key, cells.iloc[0]):
        return _joined(sheet, cells[1:].set_axis(cells.iloc[0], axis=1))
    if column == 0:
        raise InputError(
            "The names of files cannot be changed.\n"
            "Paste into another column, or copy the header too, with a column named file."
        )
    rows, columns = cells.shape
    if row + rows > len(sheet) or column + columns > sheet.shape[1]:
        raise InputError(
            f"{rows} rows of {columns} cells do not fit there, so nothing was pasted.\n"
            "Click the first cell to fill; add columns first if there are too few."
        )
    sheet = sheet.copy()
    sheet.iloc[row : row + rows, column : column + columns] = cells.to_numpy()
    return sheet


def _joined(sheet: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    cells = cells.loc[:, (cells.columns != "") & ~cells.columns.duplicated()]
    key, index = find_column(cells, "file"), NameIndex(sheet["file"])
    found = {name: index.find(name) for name in cells[key] if name}
    if lost := [name for name, files in found.items() if len(files) != 1]:
        raise InputError(
            f"No single record is named {listed(lost)}, so nothing was pasted.\n"
            "Spell the names as the grid does."
        )
    cells, sheet = cells[cells[key] != ""], sheet.set_index("file")
    for name in cells.columns.drop(key):
        sheet = sheet if find_column(sheet, name) else sheet.assign(**{name: ""})
        files = [found[typed][0] for typed in cells[key]]
        sheet.loc[files, find_column(sheet, name)] = cells[name].to_numpy()
    return sheet.reset_index()
