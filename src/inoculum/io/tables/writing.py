"""Writing a table back in the form in which its owner keeps it, with its gaps filled."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.roles import JOINT
from inoculum.data.table import Roles, Table, batch_names
from inoculum.data.vocabulary import HOURS
from inoculum.io.content import suffix_of
from inoculum.io.dates import parse_dates
from inoculum.io.tables.columns import GAP_MARKS, holds_codes, number_text
from inoculum.io.tables.following import BESIDE, PLACE
from inoculum.io.tables.marks import FIELDS, TYPED, row_keys
from inoculum.io.tables.times import CLOCK_PATTERN
from inoculum.io.text import write_frame
from inoculum.io.workbook import write_worksheet

_WITNESSES, _MOST_SEARCHED = 4, 50
_YEAR = r"^\d{4}\D|\D\d{4}(?:$|[ T,])"
_ZONE = r":\d\d.*(?:Z|UTC|GMT|[+-]\d\d)"  # a workbook has none
_FIRST_DAY = pd.Timestamp("1900-03-01")  # of a workbook's calendar


def write_table(frame: pd.DataFrame, path: Path, like: Table) -> None:
    """Write made rows, whose columns are those of `like` and perhaps a few more."""
    cells = spelled(frame, like)
    write_frame(_with_dates(cells, like) if suffix_of(path) == ".xlsx" else cells, path)


def spelled(frame: pd.DataFrame, like: Table) -> pd.DataFrame:
    """Times as `like` has them, and whole numbers without a point."""
    cells, time = plain_cells(frame), like.roles.time
    if time in frame and frame[time].dtype.kind == "f":
        cells[time] = pd.Series(spell_times(frame, like), frame.index, object)
    return cells


def plain_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as objects, with whole numbers as integers."""
    cells = frame.to_numpy(object, copy=True)
    floats = np.array([kind.kind == "f" for kind in frame.dtypes], bool)
    cells[:, floats] = whole_numbers(frame.loc[:, floats].to_numpy(float))
    return pd.DataFrame(cells, frame.index, frame.columns, dtype=object)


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
    return np.array(
        [None if np.isnan(time) else _spell(time, pattern, like.time_unit) for time in times],
        object,
    )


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


def _spell(time: float, pattern: str, unit: str | None) -> str:
    if pattern != CLOCK_PATTERN:
        return pattern.format(number_text(round(time, 9)))
    if unit == "min":
        return "{}:{:02}".format(*divmod(round(time * 60), 60))
    minutes, seconds = divmod(round(time * 3600), 60)
    return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")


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
    # A remark beside one sample says nothing of the next.
    is_steady = (others.nunique(dropna=False) == 1).all()
    steady = others.first().loc[:, is_steady]
    file.loc[frame.index[new], steady.columns] = steady.loc[batches[new]].to_numpy()
    return file


def _with_typed_digits(file: pd.DataFrame, read: Table) -> pd.DataFrame:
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


def _with_units_row(file: pd.DataFrame, read: Table) -> pd.DataFrame:
    """The units may be stated nowhere else, and the next command needs that of the time."""
    units = read.spelling.units if read.spelling else None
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
    lines[TYPED] = _replaced_texts(table)[rows, columns]
    if table.spelling and table.spelling.marks is not None:
        earlier = table.spelling.marks.set_index(["row", "column"]).rename_axis([None, None])
        lines = earlier.combine_first(lines)
    rows = file.index.get_indexer(lines.index.get_level_values(0))
    columns = file.columns.get_indexer(lines.index.get_level_values(1))
    numbers = file.apply(pd.to_numeric, errors="coerce")
    keys = row_keys(numbers)
    lines = lines.assign(
        row=rows + 1,
        column=file.columns[columns],
        value=file.to_numpy()[rows, columns],
        row_key=keys.to_numpy()[rows],
    )
    order = np.lexsort((columns, rows))
    order = order[columns[order] >= 0]
    witnesses = _witnesses(file, numbers, table.roles).iloc[rows[order]].reset_index(drop=True)
    lines = lines.iloc[order].reset_index(drop=True).fillna({TYPED: ""})
    return lines[[*FIELDS, TYPED] if (lines[TYPED] != "").any() else FIELDS].join(witnesses)


def _replaced_texts(table: Table) -> Matrix:
    """What was typed in the cells that are now filled, such as `spilled`; otherwise empty."""
    if table.spelling is None:
        return np.full(table.filled.shape, "", object)
    typed = table.spelling.cells.select_dtypes(exclude="number")
    typed = typed.mask(table.spelling.numbers[typed.columns].notna() | typed.isin(GAP_MARKS))
    filled = table.filled
    typed = typed.reindex(index=filled.index, columns=filled.columns).astype(object)
    return typed.mask(typed == table.frame.astype(object)).to_numpy(object, na_value="")


def _witnesses(file: pd.DataFrame, numbers: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The columns by which a row is found again: its batch and time, and a few that vary."""
    keys = [*(roles.batch or "").split(JOINT), roles.batch, roles.time]
    keys = keys if roles.time else []
    places = [name for name in file if name in keys]
    others = file.drop(columns=places).iloc[:, :_MOST_SEARCHED]
    varying = others.columns[others.nunique() > 1]
    is_number = numbers[varying].notna().any().to_numpy(bool)
    texts = [] if places else others[varying[~is_number]].nunique().nlargest(2).index
    beside = [*texts, *varying[is_number][:_WITNESSES]]
    headings = [*(PLACE + name for name in places), *(BESIDE + name for name in beside)]
    return file[[*places, *beside]].set_axis(headings, axis=1)


def write_filled(file: pd.DataFrame, marks: pd.DataFrame, read: Table, path: Path) -> None:
    """In a workbook, the cells that `marks` lists are shaded."""
    if suffix_of(path) != ".xlsx":
        write_frame(_with_units_row(_with_typed_digits(file, read), read), path)
        return
    cells = _with_units_row(_with_dates(file, read), read)
    shaded = np.zeros(cells.shape, bool)
    rows = marks["row"].to_numpy(int) - 1 + len(cells) - len(file)
    shaded[rows, file.columns.get_indexer(marks["column"])] = True
    write_worksheet(cells, path, shaded)


def _with_dates(file: pd.DataFrame, like: Table) -> pd.DataFrame:
    """Dates for a spreadsheet. Batch names, and text that might be read otherwise, stay text."""
    dated = file.copy()
    for name in file.columns.difference((like.roles.batch or "").split(JOINT)):
        texts = file[name][file[name].map(type).eq(str) & (file[name] != "")]
        is_time = name == like.roles.time and like.spelling and like.spelling.starts is not None
        if texts.empty or not (is_time or texts.str.contains(_YEAR).all()):
            continue
        with suppress(InputError):
            moments = parse_dates(texts.mask(texts.str.contains(_ZONE)), Path(), TextOptions())
            if (is_time or moments.notna().all()) and moments.min() >= _FIRST_DAY:
                has_clock = (moments != moments.dt.normalize())[moments.notna()].any()
                dates = moments.dropna().astype(object) if has_clock else moments.dropna().dt.date
                dated.loc[dates.index, name] = dates
    return dated
