"""The user's file with its gaps filled, and the list that says which cells those are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.data.table import Table, batch_names
from inoculum.io.tables.marks import FIELDS, row_keys
from inoculum.io.tables.writing import merge_cells


def filled_file(frame: pd.DataFrame, read: Table) -> pd.DataFrame:
    """Every row and column of the file that was `read`, with the values and new rows of `frame`."""
    redrawn = read.filled & (frame.loc[read.frame.index] != read.frame)
    file = merge_cells(frame, replace(read, frame=read.frame.mask(redrawn)))
    new, roles = ~frame.index.isin(read.frame.index), read.roles
    if not new.any():
        return file
    # What only describes a batch, such as an ignored column, holds for its new rows too.
    batches = batch_names(frame, roles)
    modelled = [roles.time, roles.batch, *roles.measures]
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
    cells = file.to_numpy(object, copy=True)
    numbers = read.spelling.numbers[typed.columns].to_numpy()
    at, across = np.nonzero(cells[np.ix_(rows, columns)] == numbers)
    digits = pd.Series(typed.to_numpy()[at, across], dtype=str).str.replace(",", ".")
    plain = np.isclose(pd.to_numeric(digits, errors="coerce"), numbers[at, across], 1e-12, 0)
    cells[rows[at[plain]], columns[across[plain]]] = digits[plain].to_numpy()
    return pd.DataFrame(cells, file.index, file.columns, dtype=object)


def with_units_row(file: pd.DataFrame, read: Table) -> pd.DataFrame:
    """The units may be stated nowhere else, and the next command needs that of the time."""
    units = read.spelling.cells.attrs.get("units") if read.spelling else None
    if not units:
        return file
    return pd.concat([pd.DataFrame([units], columns=file.columns, dtype=object), file])


def list_marks(
    file: pd.DataFrame, table: Table, low: pd.DataFrame, high: pd.DataFrame
) -> pd.DataFrame:
    """A line for each filled cell of `file`, whose rows count from 1.

    Cells that were filled earlier keep their intervals, and their lines even if they were not read.
    """
    rows, columns = np.nonzero(table.filled.to_numpy())
    cells = pd.MultiIndex.from_arrays([table.filled.index[rows], table.filled.columns[columns]])
    bounds = {"low": low, "high": high}
    lines = pd.DataFrame(
        {n: one.reindex_like(table.filled).to_numpy()[rows, columns] for n, one in bounds.items()},
        cells,
    )
    if table.spelling and table.spelling.marks is not None:
        earlier = table.spelling.marks.set_index(["row", "column"]).rename_axis([None, None])
        lines = earlier.combine_first(lines)
    rows = file.index.get_indexer(lines.index.get_level_values(0))
    columns = file.columns.get_indexer(lines.index.get_level_values(1))
    keys = row_keys(file.apply(pd.to_numeric, errors="coerce"))
    lines = lines.assign(
        row=rows + 1,
        column=file.columns[columns],
        value=file.to_numpy()[rows, columns],
        row_key=keys.to_numpy()[rows],
    )
    order = np.lexsort((columns, rows))
    return lines.iloc[order[columns[order] >= 0]][FIELDS].reset_index(drop=True)
