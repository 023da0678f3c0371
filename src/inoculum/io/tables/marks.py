"""The marks that tell made rows and filled cells from measured ones."""

from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.content import is_gzipped
from inoculum.io.selection import is_marked
from inoculum.io.text import find_column, parse_numbers, read_rows


def marks_path(table: Path) -> Path:
    """Where the filled cells of NAME.csv are listed: NAME.filled.csv."""
    return (table.with_suffix("") if is_gzipped(table) else table).with_suffix(".filled.csv")


def synthetic_rows(cells: pd.DataFrame) -> Vector:
    name = find_column(cells, "synthetic")
    if name is None:
        return np.zeros(len(cells), bool)
    return is_marked(cells[name]).to_numpy()


def filled_cells(frame: pd.DataFrame, marks: Path, time: str | None) -> tuple[pd.DataFrame, int]:
    """Which cells still hold the value that `marks` lists, and how many listed cells do not.

    A cell that has changed since was measured after all, or its row has moved.
    """
    rows = [row for row in read_rows(marks, TextOptions())[0] if any(row)]
    header = rows[0] if rows else []
    if not {"row", "column", "value"} <= set(header) or len(set(header)) < len(header):
        raise InputError(
            f"{marks} should list filled cells under row, column and value.\n"
            "Run `inoculum impute` again, or remove it if all cells were measured."
        )
    padded = [(row + [""] * len(header))[: len(header)] for row in rows[1:]]
    listing = pd.DataFrame(padded, columns=header, dtype=str)
    numbers = parse_numbers(listing[["row", "value"]], marks, TextOptions())
    at = frame.index.astype(float).get_indexer(numbers["row"] - 1)
    columns = frame.columns.get_indexer(listing["column"])
    filled, changed = np.zeros(frame.shape, bool), 0
    for column in np.unique(columns[columns >= 0]):
        here = (columns == column) & (at >= 0)
        now = frame.iloc[at[here], column].to_numpy()
        if now.dtype.kind == "f":
            same = np.isclose(now, numbers["value"][here], rtol=1e-3) | (
                frame.columns[column] == time
            )
        else:
            same = now == listing["value"][here].to_numpy()
        filled[at[here][same], column] = True
        changed += int((~same).sum())
    return pd.DataFrame(filled, frame.index, frame.columns), changed
