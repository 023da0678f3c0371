"""The user's file with its gaps filled, and the list that says which cells those are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.options import TextOptions
from inoculum.core.table import Table
from inoculum.io.tables.writing import merge_cells
from inoculum.io.text import parse_numbers, read_rows


def filled_file(frame: pd.DataFrame, read: Table) -> pd.DataFrame:
    """Every row and column of the file that was `read`, with the values and new rows of `frame`."""
    redrawn = read.filled & (frame.loc[read.frame.index] != read.frame)
    file = merge_cells(frame, replace(read, frame=read.frame.mask(redrawn)))
    new, roles = ~frame.index.isin(read.frame.index), read.roles
    if not new.any():
        return file
    # What only describes a batch, such as an ignored column, holds for its new rows too.
    batches = frame[roles.batch] if roles.batch else pd.Series("", frame.index)
    modelled = [roles.time, roles.batch, *roles.numbers, *roles.categories]
    others = file.loc[read.frame.index, ~file.columns.isin(modelled)].groupby(batches)
    steady = others.first().loc[:, (others.nunique() <= 1).all()]
    file.loc[frame.index[new], steady.columns] = steady.loc[batches[new]].to_numpy()
    return file


def with_typed_digits(file: pd.DataFrame, read: Table) -> pd.DataFrame:
    """Measured numbers as text with the digits that were typed, since 0.10 says more than 0.1."""
    if read.spelling is None:
        return file
    typed = read.spelling.cells.select_dtypes(exclude="number")
    rows, columns = file.index.get_indexer(typed.index), file.columns.get_indexer(typed.columns)
    cells, numbers = (
        file.to_numpy(object, copy=True),
        read.spelling.numbers[typed.columns].to_numpy(),
    )
    at, across = np.nonzero(cells[np.ix_(rows, columns)] == numbers)
    digits = pd.Series(typed.to_numpy()[at, across], dtype=str).str.replace(",", ".")
    plain = np.isclose(pd.to_numeric(digits, errors="coerce"), numbers[at, across], 1e-12, 0)
    cells[rows[at[plain]], columns[across[plain]]] = digits[plain].to_numpy()
    return pd.DataFrame(cells, file.index, file.columns, dtype=object)


def list_marks(
    file: pd.DataFrame, table: Table, low: pd.DataFrame, high: pd.DataFrame, earlier: Path | None
) -> pd.DataFrame:
    """A line for each filled cell of `file`: row (from 1), column, value, low and high.

    Lines of the `earlier` list keep their intervals, and stay even for cells that were not read.
    """
    marked = table.filled.loc[:, table.filled.columns.isin(file.columns)]
    rows, columns = np.nonzero(marked.to_numpy())
    cells = pd.MultiIndex.from_arrays([marked.index[rows], marked.columns[columns]])
    sources = {"value": file, "low": low, "high": high}
    lines = pd.DataFrame(
        {
            name: part.reindex_like(marked).to_numpy()[rows, columns]
            for name, part in sources.items()
        },
        cells,
    )
    if earlier is not None:
        old = _earlier_lines(earlier)
        labels, names = (old.index.get_level_values(level) for level in (0, 1))
        unread = ~(labels.isin(table.frame.index) & names.isin(table.frame.columns))
        lines.update(old[["low", "high"]])
        lines = pd.concat([lines, old[unread & labels.isin(file.index) & names.isin(file.columns)]])
    row = file.index.get_indexer(lines.index.get_level_values(0))
    column = lines.index.get_level_values(1)
    lines = lines.assign(row=row + 1, column=column)[["row", "column", *sources]]
    return lines.iloc[np.lexsort((file.columns.get_indexer(column), row))].reset_index(drop=True)


def _earlier_lines(path: Path) -> pd.DataFrame:
    header, *rows = (row for row in read_rows(path, TextOptions())[0] if any(row))
    listing = pd.DataFrame(
        [dict(zip(header, row, strict=False)) for row in rows],
        columns=["row", "column", "value", "low", "high"],
        dtype=str,
    ).fillna("")
    numbers = parse_numbers(listing.drop(columns="column"), path, TextOptions())
    values = numbers["value"].astype(object).fillna(listing["value"])
    cells = pd.MultiIndex.from_arrays([numbers["row"].fillna(0).astype(int) - 1, listing["column"]])
    return numbers[["low", "high"]].assign(value=values).set_axis(cells)[~cells.duplicated()]
