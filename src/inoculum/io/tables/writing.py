"""Writing a table back in the form in which its owner keeps it."""

from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.data.table import Table, batch_names
from inoculum.data.vocabulary import HOURS
from inoculum.io.tables.columns import holds_codes, number_text
from inoculum.io.tables.times import CLOCK_PATTERN
from inoculum.io.text import write_frame


def write_table(frame: pd.DataFrame, path: Path, like: Table) -> None:
    """Write made rows, whose columns are those of `like` and perhaps a few more."""
    write_frame(spelled(frame, like), path)


def spelled(frame: pd.DataFrame, like: Table) -> pd.DataFrame:
    """Times as `like` has them, and whole numbers without a point."""
    floats = frame.select_dtypes("float")
    columns = {
        name: whole_numbers(values)
        for name, values in zip(floats, floats.to_numpy().T, strict=True)
    }
    if like.roles.time in floats:
        columns[like.roles.time] = spell_times(frame, like)
    others = {name: frame[name].to_numpy(object) for name in frame if name not in columns}
    return pd.DataFrame(columns | others, frame.index, dtype=object)[list(frame)]


def spell_times(frame: pd.DataFrame, like: Table) -> Vector:
    times, spelling = frame[like.roles.time].to_numpy(float), like.spelling
    if spelling and spelling.starts is not None and like.time_unit:
        batches = batch_names(frame, like.roles)
        starts = spelling.starts.reindex(batches).fillna(spelling.starts.min())
        seconds = np.round(times * HOURS[like.time_unit] * 3600)
        moments = pd.Series(starts.to_numpy() + pd.to_timedelta(seconds, "s"))
        return moments.astype(str).to_numpy(object)
    pattern = spelling.time_pattern if spelling else "{}"
    if pattern == "{}":
        return whole_numbers(times)
    return np.array([None if np.isnan(time) else _spell(time, pattern) for time in times], object)


def merge_cells(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Every row and column that was read, with `frame`'s values in the gaps and in new rows.

    New rows have labels past those of the file. The result keeps the labels, in output order.
    """
    made = spelled(frame, table)
    if table.spelling is None:
        return made
    cells, numbers = table.spelling.cells, table.spelling.numbers
    grows = not frame.index.isin(cells.index).all()
    order = frame.index.append(cells.index.difference(frame.index)) if grows else cells.index
    known = table.frame.notna().reindex(order, fill_value=False)
    made = made.reindex(order)
    texts = set(table.frame) - {*table.roles.numbers, table.roles.time}
    merged = {}
    for name in cells:
        typed = cells[name].to_numpy(object)
        if name not in texts and not holds_codes(cells[name]):
            # One decimal mark throughout, and real numbers for a spreadsheet.
            values = numbers[name].to_numpy()
            typed = np.where(np.isnan(values), typed, whole_numbers(values))
        column = pd.Series(typed, cells.index, object).reindex(order)
        if name in made:
            # Dates take one spelling, which for the new rows can only be ISO's.
            dated = grows and name == table.roles.time and table.spelling.starts is not None
            column = column.where((known[name] & (not dated)) | made[name].isna(), made[name])
        merged[name] = column
    return pd.DataFrame(merged, order, dtype=object)


def whole_numbers(values: Vector) -> Vector:
    """The floats as objects, of which the whole ones are integers."""
    tidy = values.astype(object)
    whole = (values % 1 == 0) & (np.abs(values) < 1e15)
    tidy[whole] = values[whole].astype(np.int64).tolist()
    return tidy


def _spell(time: float, pattern: str) -> str:
    if pattern != CLOCK_PATTERN:
        return pattern.format(number_text(round(time, 9)))
    minutes, seconds = divmod(round(time * 3600), 60)
    return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
