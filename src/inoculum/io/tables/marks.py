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
from inoculum.io.tables.columns import as_text, plain_numbers
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import find_column, name_key, parse_numbers, read_rows

FIELDS = ["row", "column", "value", "low", "high", "row_key"]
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
    frame.attrs[_ATTRIBUTE] = listing.astype(str).fillna("").to_json(orient="values")


def with_attached_marks(sheet: Sheet, frame: pd.DataFrame, options: TextOptions) -> Sheet:
    if _ATTRIBUTE not in frame.attrs:
        return sheet
    listing = pd.DataFrame(json.loads(frame.attrs[_ATTRIBUTE]), columns=FIELDS, dtype=str)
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
    listing = pd.DataFrame(padded, columns=header, dtype=str).reindex(columns=FIELDS, fill_value="")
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
    """Keep the lines whose cell still holds the listed value. The others were measured since."""
    numbers = plain_numbers(sheet, options)
    listed = parse_numbers(listing[["row", "value", "low", "high"]], sheet.path, TextOptions())
    names = {name: find_column(sheet.cells, name) for name in listing["column"].unique()}
    lines = listed.assign(
        row=listed["row"] - 1, column=listing["column"].map(names), text=listing["value"]
    )
    lines, is_intact = _followed(lines, listing["row_key"], row_keys(numbers))
    rows = numbers.index.astype(float).get_indexer(lines["row"])
    columns = numbers.columns.get_indexer(lines["column"])
    same = np.isclose(numbers.to_numpy()[rows, columns], lines["value"], rtol=1e-3, atol=0)
    same |= sheet.cells.apply(as_text).to_numpy()[rows, columns] == lines["text"].to_numpy()
    # A spreadsheet may spell a date anew.
    same |= is_intact & lines["text"].str.match(r"\d{4}-\d\d-\d\d").to_numpy(bool)
    marks = lines.loc[same & (rows >= 0) & (columns >= 0), ["row", "column", "low", "high"]]
    marks = marks.astype({"row": int}).drop_duplicates(["row", "column"])
    notes: list[Note] = [Decision(f"{len(marks)} cells were filled in, as {origin} says.")]
    if (gone := len(listing) - len(marks)) > 0:
        message = f"{gone} more that it lists are gone, or have changed and count as measured."
        notes.append(Finding("marks-lost", message))
    return replace(sheet, marks=marks, notes=(*sheet.notes, *notes))


def _followed(lines: pd.DataFrame, keys: pd.Series, now: pd.Series) -> tuple[pd.DataFrame, Vector]:
    """The lines with the rows that have their keys now, and which lines found one.

    Rows with the same numbers cannot be told apart once they have moved, so all are marked.
    """
    lines = lines.assign(key=keys)
    found = keys.isin(now)
    if lines["row"][found].map(now).eq(keys[found]).all():
        return lines, found.to_numpy()
    distinct = lines[found].drop(columns="row").drop_duplicates(["key", "column", "text"])
    moved = distinct.merge(now.rename("key").rename_axis("row").reset_index(), on="key")
    edited = lines[~found & ~lines["row"].isin(moved["row"])]
    return pd.concat([moved, edited]), np.arange(len(moved) + len(edited)) < len(moved)
