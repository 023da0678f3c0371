"""The marks that tell made rows and filled cells from measured ones."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.core.options import TextOptions
from inoculum.io.content import is_gzipped
from inoculum.io.selection import is_marked
from inoculum.io.tables.columns import plain_numbers
from inoculum.io.tables.following import follow, listed_numbers
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import find_column, name_key, read_rows

FIELDS = ["row", "column", "value", "low", "high", "row_key"]
TYPED = "typed"  # the text that stood in a cell before it was filled
_ATTRIBUTE = "inoculum.filled"


def marks_path(table: Path) -> Path:
    """Where the filled cells of NAME.csv are listed: NAME.filled.csv."""
    return (table.with_suffix("") if is_gzipped(table) else table).with_suffix(".filled.csv")


def synthetic_rows(cells: pd.DataFrame) -> Vector:
    name = find_column(cells, "synthetic")
    if name is None:
        return np.zeros(len(cells), bool)
    return is_marked(cells[name]).to_numpy()


def row_keys(numbers: pd.DataFrame) -> pd.Series:
    """A digest of each row's numbers, which outlasts sorting and a spreadsheet's rounding."""
    values = numbers.to_numpy(float).clip(-1e38, 1e38).astype(np.float32) + 0
    hashes = pd.util.hash_array(values.ravel()).reshape(values.shape) * ~np.isnan(values)
    return pd.Series([f"k{total % 2**40:010x}" for total in hashes.sum(1).tolist()], numbers.index)


def attach_marks(frame: pd.DataFrame, listing: pd.DataFrame) -> None:
    """Let the marks travel with a DataFrame. As text, since pandas copies and compares `attrs`."""
    frame.attrs[_ATTRIBUTE] = listing.astype(str).mask(listing.isna(), "").to_json(orient="split")


def with_attached_marks(sheet: Sheet, frame: pd.DataFrame, options: TextOptions) -> Sheet:
    if _ATTRIBUTE not in frame.attrs:
        return sheet
    stored = json.loads(frame.attrs[_ATTRIBUTE])
    # A frame that an earlier release pickled has the lines alone.
    lines = stored if isinstance(stored, dict) else {"data": stored, "columns": FIELDS}
    listing = pd.DataFrame(lines["data"], columns=lines["columns"], dtype=str)
    return _with_marks(sheet, listing, "the DataFrame", options)


def with_marks_file(sheet: Sheet, options: TextOptions) -> Sheet:
    path = marks_path(sheet.path)
    if not path.is_file():
        return sheet
    header, *rows = [row for row in read_rows(path, TextOptions()).rows if any(row)] or [[]]
    if not {"row", "column", "value"} <= set(header) or len(set(header)) < len(header):
        raise InputError(
            f"{path} should list filled cells under row, column and value.\n"
            "Run `inoculum impute` again, or remove it if all cells were measured."
        )
    padded = [(row + [""] * len(header))[: len(header)] for row in rows]
    listing = pd.DataFrame(padded, columns=header, dtype=str)
    return _with_marks(replace(sheet, files=(*sheet.files, path)), listing, path.name, options)


def filled_cells(frame: pd.DataFrame, marks: pd.DataFrame | None) -> pd.DataFrame:
    filled = np.zeros(frame.shape, bool)
    if marks is not None:
        places = {name_key(name): at for at, name in enumerate(frame)}
        places |= {name: at for at, name in enumerate(frame)}
        named = {n: places.get(n, places.get(name_key(n), -1)) for n in marks["column"].unique()}
        rows, columns = frame.index.get_indexer(marks["row"]), marks["column"].map(named)
        here = (rows >= 0) & (columns >= 0).to_numpy()
        filled[rows[here], columns[here].to_numpy(int)] = True
    return pd.DataFrame(filled, frame.index, frame.columns)


def _with_marks(sheet: Sheet, listing: pd.DataFrame, origin: str, options: TextOptions) -> Sheet:
    numbers = plain_numbers(sheet, options)
    listing = listing.assign(**{name: "" for name in FIELDS if name not in listing})
    found = follow(listing, sheet.cells, numbers, row_keys(numbers).reset_index(drop=True))
    bounds = {
        name: np.where(found["is_same"], listed_numbers(listing[name])[found["line"]], np.nan)
        for name in ("low", "high")
    }
    places = {"row": numbers.index[found["row"]], "column": numbers.columns[found["column"]]}
    typed = {TYPED: listing[TYPED].to_numpy()[found["line"]]} if TYPED in listing else {}
    marks = pd.DataFrame(places | bounds | typed).drop_duplicates(["row", "column"])
    notes: list[Note] = [Decision(f"{len(marks)} cells were filled in, as {origin} says.")]
    if gone := len(listing) - found["line"].nunique():
        message = f"{gone} more that it lists are gone, or hold a new value and count as measured."
        notes.append(Finding("marks-lost", message))
    if (extra := len(marks) - found["line"].nunique()) > 0:
        what = f"{extra} of them may have been measured, and count as filled."
        notes.append(Decision(what, "After the table's changes, they look just like listed ones."))
    return replace(sheet, marks=marks, notes=(*sheet.notes, *notes))
