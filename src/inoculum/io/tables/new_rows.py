"""Reading rows that are to meet an earlier table. Each row's values are its own alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.reading import FIRST, Column, Reading, Time
from inoculum.data.roles import COUNTED, role_names
from inoculum.data.table import Roles, Table
from inoculum.data.vocabulary import can_be_absent, name_key, names_a_start, time_candidates
from inoculum.io.selection import rows_where, used_columns
from inoculum.io.tables.columns import GAP_MARKS, plain_numbers, stated_unit, type_columns
from inoculum.io.tables.courses import CourseColumns, batch_columns, batches_of, with_courses
from inoculum.io.tables.joining import column_key
from inoculum.io.tables.loading import Source, infer_table, read_source, table_of
from inoculum.io.tables.parts import OTHER, screen_depth
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.times import (
    Times,
    propose_time,
    read_starts,
    read_times,
    start_column,
)
from inoculum.io.text import find_column
from inoculum.io.units import split_unit


def load_new_rows(
    data: str | Path | pd.DataFrame,
    options: TableOptions,
    roles: Roles,
    time_unit: str | None,
    earlier: Reading | None = None,
) -> Table:
    """The rows with the columns, types, units and words of the `earlier` table.

    Columns that the rows lack become gaps, and are listed in the notes. Where the time comes from
    dates, each batch's start must be known. Without `earlier`, a limit that states no number is
    0 if it is a lower one, and a gap if it is an upper one.
    """
    earlier = (earlier or Reading()).meaning(roles.measures)
    columns = {name: _meaning(name, roles, earlier) for name in role_names(roles)}
    whole, given, options = read_source(data, options, roles.numbers[:50])
    numbers, options = _numbers(whole, options, earlier)
    if options.top is not None and not whole.roles:
        free = Source(whole, Reading(), replace(options, target=None, group=None))
        whole = replace(
            whole, roles=dict.fromkeys(infer_table(free, courses=False).roles.parts, "part")
        )
    heading = _time_heading(whole, roles)
    rows = rows_where(whole.cells, options.where, whole.path)
    used = used_columns(whole.cells, whole.path, options, _keys(whole, roles, heading))
    whole, numbers = replace(whole, cells=whole.cells.loc[rows]), numbers.loc[rows]

    sheet = _aligned(replace(whole, cells=whole.cells[used]), numbers, roles, heading, columns)
    if heading:
        time, times, options = _times(whole, numbers[heading], options, time_unit, earlier)
    else:
        time, times = (
            Time(),
            Times(pd.Series(math.nan, whole.cells.index), None) if roles.time else None,
        )
    all_numbers, numbers = numbers, plain_numbers(sheet, options)
    target = find_column(sheet.cells, options.target or "label")
    frame, _, notes = type_columns(sheet, numbers, options, target, columns)

    naming = batch_columns(roles.batch, [name for name in sheet.cells if name in sheet.roles])
    courses = CourseColumns(replace(time, column=roles.time or ""), times, naming)
    if times and (times.moments is not None or time.clock == "time of day"):
        _require_starts(whole, frame, sheet, courses, options)
    frame, _, times = with_courses(frame, sheet, courses, options, whole)
    if times:
        times = times.converted(time_unit)
        frame[roles.time] = times.values
    frame = frame.drop(columns="synthetic", errors="ignore")
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)
    reading = replace(given, batch=naming, time=time, columns=columns)
    # The other columns, such as a sample's name or its true label, stay at hand as they were typed.
    known = set(map(name_key, [*sheet.cells, heading]))
    others = [x for x in whole.cells if name_key(x) not in known and whole.roles.get(x) != "part"]
    sheet = replace(sheet, cells=sheet.cells.join(whole.cells[others]))
    numbers = numbers.join(all_numbers[others])
    return table_of(frame, roles, times, sheet, numbers, reading, [*notes, *shallow])


def _meaning(name: str, roles: Roles, earlier: Reading) -> Column:
    """What the earlier table left open is settled without a look at the new rows."""
    column = earlier.columns.get(name)
    if column is not None:
        return replace(column, labels=column.labels or ())
    is_amount = name in roles.amounts and can_be_absent(name)
    below = 0.0 if is_amount else math.nan
    return Column(None, split_unit(name)[1], {}, below, math.nan, is_amount, GAP_MARKS)


def _numbers(
    sheet: Sheet, options: TableOptions, earlier: Reading
) -> tuple[pd.DataFrame, TableOptions]:
    """A file like the earlier one that does not show its decimal mark has the earlier one's."""
    is_like = sheet.separator == earlier.separator and earlier.decimal and not options.decimal
    # Between semicolons, a lone 1.234 is in doubt.
    wary = replace(sheet, separator=";") if is_like and earlier.decimal == "comma" else sheet
    try:
        return plain_numbers(wary, options), options
    except InputError:
        if not is_like:
            raise
    options = replace(options, decimal=earlier.decimal)
    return plain_numbers(sheet, options), options


def _time_heading(sheet: Sheet, roles: Roles) -> str | None:
    if not roles.time:
        return None
    known = set(map(name_key, roles.measures))
    others = time_candidates(
        name for name in sheet.cells if name_key(name) not in known and not names_a_start(name)
    )
    return find_column(sheet.cells, roles.time) or next(iter(others), None)


def _keys(sheet: Sheet, roles: Roles, heading: str | None) -> list[str]:
    """The columns that place a new row, which --columns and --ignore leave alone."""
    names = [heading, roles.batch, *batch_columns(roles.batch, ()), "synthetic"]
    return list(filter(None, (find_column(sheet.cells, name) for name in names if name)))


def _times(
    sheet: Sheet, numbers: pd.Series, options: TableOptions, unit: str | None, earlier: Reading
) -> tuple[Time, Times | None, TableOptions]:
    """What the new header does not state is as in the earlier table."""
    time, kept = propose_time(sheet, str(numbers.name)), earlier.time or Time()
    if name_key(time.column) == name_key(kept.column):
        time = replace(
            time,
            clock=kept.clock,
            beside=time.beside or find_column(sheet.cells, kept.beside) or "",
        )
    columns = [find_column(sheet.cells, name) for name in kept.start] + [start_column(sheet, time)]
    start = (*options.start, *dict.fromkeys(filter(None, columns)))
    time = replace(time, unit=time.unit or unit or "", start=start)
    try:
        return time, read_times(sheet, numbers, options, time, required=True), options
    except InputError as error:
        if error.option != "dates" or not earlier.dates:
            raise
    options = replace(options, dates=earlier.dates)
    return time, read_times(sheet, numbers, options, time, required=True), options


def _require_starts(
    whole: Sheet, frame: pd.DataFrame, sheet: Sheet, courses: CourseColumns, options: TableOptions
) -> None:
    """A file's first date for a batch may be that of its last samples."""
    time, times = courses.time, courses.times
    assert times is not None
    batches = batches_of(frame, sheet, courses.batch).fillna("")
    if times.moments is None:
        unknown, fact = batches.iloc[:0] if FIRST in time.start else batches, "times of day"
    else:
        starts = read_starts(whole, options, time.start, times, batches)
        unknown, fact = batches[starts.isna() & times.moments.notna()], "dates"
    if len(unknown):
        which = (
            f"batch {listed(map(repr, unknown.unique()), 3)}" if unknown.iat[0] else "their batch"
        )
        dated = "a column 'start' with that date, or `--start DATE`, or " if fact == "dates" else ""
        raise InputError(
            f"{whole.path} gives {fact}, but not the start of {which}, so the age of its samples "
            f"is not known.\nGive {dated}`--start {FIRST}` if each batch is there "
            "from its first sample on."
        )


def _aligned(
    sheet: Sheet,
    numbers: pd.DataFrame,
    roles: Roles,
    heading: str | None,
    columns: Mapping[str, Column],
) -> Sheet:
    """The sheet with just the columns of `roles`, named as there, and its synthetic marks."""
    wanted = _role_of_each(roles)
    renamed = _matched_names(sheet, wanted, columns) | (
        {heading: roles.time} if heading and roles.time else {}
    )
    cells = sheet.cells[list(renamed)].rename(columns=renamed)
    cells = cells.loc[:, ~cells.columns.duplicated()]
    notes: list[Note] = []
    if roles.parts and "part" in sheet.roles.values():
        new = [
            name for name in sheet.cells if name not in renamed and sheet.roles.get(name) == "part"
        ]
        cells, notes = _with_earlier_taxa(cells, numbers, new, roles.parts, sheet.path)

    absent = [name for name in roles.measures if name not in cells and name != COUNTED]
    if absent and len(absent) == len(set(roles.measures) - {COUNTED}):
        raise InputError(
            f"{sheet.path} has none of the expected columns: {listed(roles.measures)}.\n"
            "Give its columns the same names."
        )
    if absent:
        message = f"{sheet.path.name} has no column {listed(absent)}; treated as not measured."
        notes.append(Finding("missing-column", message))
    naming = [name for name in batch_columns(roles.batch, list(cells)) if name != COUNTED]
    if (
        roles.batch
        and roles.batch not in cells
        and (COUNTED in roles.batch or all(name in cells for name in naming))
    ):
        del wanted[roles.batch]
        wanted |= {name: "batch" for name in naming if name not in roles.numbers}
    cells = _with_columns(cells, [name for name in wanted if name not in cells], "")
    return replace(
        sheet,
        cells=cells,
        roles=wanted,
        units={
            new: stated_unit(sheet, old)
            for old, new in renamed.items()
            if old in sheet.units or old != new
        },
        percent=frozenset(renamed[name] for name in sheet.percent if name in renamed),
        notes=(*sheet.notes, *notes),
    )


def _matched_names(
    sheet: Sheet, wanted: Mapping[str, str], columns: Mapping[str, Column]
) -> dict[str, str]:
    """The earlier name of each column that has one, though it may now be in another unit."""
    by_key = {name_key(name): name for name in (*wanted, "synthetic")}
    renamed = {name: name if name in wanted else by_key.get(name_key(name)) for name in sheet.cells}
    lacking = set(wanted) - set(renamed.values())
    by_stem = {column_key(name): name for name in lacking if columns[name].unit}
    for name in sheet.cells if by_stem else ():
        if not renamed[name] and stated_unit(sheet, name):
            renamed[name] = by_stem.get(column_key(name))
    return {name: known for name, known in renamed.items() if known}


def _with_earlier_taxa(
    cells: pd.DataFrame, numbers: pd.DataFrame, new: list[str], taxa: Sequence[str], path: Path
) -> tuple[pd.DataFrame, list[Note]]:
    """A list of taxa leaves out those that were not seen, and may name `new` ones."""
    # A code is named with its parent only in a file that has it under several.
    codes = pd.Series({name: name.rpartition(" (")[0] for name in new}, dtype=object)
    for code in set(codes) & set(taxa) - set(cells):
        cells = cells.assign(**{code: numbers[codes.index[codes == code]].sum(axis=1)})
        new = [name for name in new if codes[name] != code]
    if not any(name in cells for name in taxa if name != OTHER):
        raise InputError(
            f"{path} has none of the expected taxa: {listed(taxa)}.\n"
            "Read it with the same `--rank` and `--taxonomy` as the earlier table."
        )
    cells = _with_columns(cells, [name for name in taxa if name not in cells], 0.0)
    if new and OTHER not in taxa:
        return cells, [Decision(f"Taxa that the earlier table lacks are not used: {listed(new)}.")]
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
    return pd.concat([cells, pd.DataFrame(value, cells.index, names)], axis=1)
