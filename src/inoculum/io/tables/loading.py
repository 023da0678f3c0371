"""From a file, a folder or a DataFrame to a table with roles."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.roles import JOINT, TARGET, assign_roles
from inoculum.data.table import Roles, Spelling, Table
from inoculum.data.vocabulary import time_candidates
from inoculum.io.content import checksum
from inoculum.io.selection import (
    columns_named,
    given_roles,
    lookalike_notes,
    named_column,
    rows_where,
    used_columns,
)
from inoculum.io.tables.columns import as_text, plain_numbers, type_columns
from inoculum.io.tables.courses import CourseColumns, course_faults, find_courses, with_courses
from inoculum.io.tables.marks import filled_cells, synthetic_rows
from inoculum.io.tables.parts import OTHER, commonest_parts, screen_depth, with_other
from inoculum.io.tables.reading import read_sheet
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.times import read_times
from inoculum.io.text import find_column, name_key


def load_table(
    data: str | Path | pd.DataFrame, options: TableOptions, *, courses: bool = True
) -> Table:
    """Read a table and infer the roles that `options` leave open.

    Work on `courses` needs several rows, each with its own batch and time. Other work gets notes
    on such faults, and loses the rows that have no batch.
    """
    sheet = _read(data, options)
    sheet = replace(sheet, roles={**sheet.roles, **given_roles(sheet.cells, sheet.path, options)})
    if options.columns:
        options = _with_keys(sheet, options, courses=courses)
    if options.top is not None:
        whole = _infer(sheet, replace(options, min_depth=None), courses=False)
        kept = commonest_parts(whole, options.top, sheet.path)
        sheet = with_other(sheet, whole.frame[list(whole.roles.parts)], kept)
    table = _infer(sheet, options, courses=courses)
    if courses and len(table.frame) < 2:
        raise InputError(
            f"{sheet.path} has a single row, and nothing can be learned from one.\n"
            "Add the other samples."
        )
    return table


def load_new_rows(
    data: str | Path | pd.DataFrame, options: TableOptions, roles: Roles, time_unit: str | None
) -> Table:
    """Read rows that are to meet an earlier table, with its columns, types and unit of time.

    Columns that the rows lack become gaps, and are listed in the notes.
    """
    sheet = _read(data, options)
    if options.top is not None and not sheet.roles:
        own = _infer(sheet, replace(options, target=None, group=None), courses=False).roles
        sheet = replace(sheet, roles=dict.fromkeys(own.parts, "part"))
    numbers = plain_numbers(sheet, options)
    rows = rows_where(sheet.cells, options.where, sheet.path)
    used = rows, used_columns(sheet.cells, sheet.path, options, _keys(sheet, roles))
    sheet = _aligned(replace(sheet, cells=sheet.cells.loc[used]), numbers.loc[used], roles)
    numbers = plain_numbers(sheet, options)
    target = find_column(sheet.cells, options.target or "label")
    frame, notes = type_columns(sheet, numbers, options, target)
    times = read_times(sheet, numbers[roles.time], options, required=True) if roles.time else None
    batch = [name for name, role in sheet.roles.items() if role == "batch"]
    frame, keys = with_courses(frame, sheet, CourseColumns(times, batch))
    if keys.times:
        times = keys.times.converted(time_unit)
        frame[roles.time], keys = times.values, replace(keys, times=times)
    frame = frame.drop(columns="synthetic", errors="ignore")
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)
    return _table(frame, roles, keys, sheet, numbers, [*notes, *shallow])


def _read(data: str | Path | pd.DataFrame, options: TableOptions) -> Sheet:
    return read_sheet(data if isinstance(data, pd.DataFrame) else Path(data), options)


def _keys(sheet: Sheet, roles: Roles) -> list[str]:
    """The columns that place a new row, which --columns and --ignore leave alone."""
    names = [roles.time, roles.batch, *(roles.batch or "").split(JOINT), "synthetic"]
    found = (find_column(sheet.cells, name) for name in names if name)
    return [*filter(None, found), *time_candidates(sheet.cells)[: bool(roles.time)]]


def _with_keys(sheet: Sheet, options: TableOptions, *, courses: bool) -> TableOptions:
    """--columns chooses measurements. Were the batch lost with the rest, its rows would leak."""
    roles = _infer(sheet, replace(options, columns=(), min_depth=None), courses=False).roles
    batch = [roles.batch] if roles.batch in sheet.cells else (roles.batch or "").split(JOINT)
    keys = [*batch, roles.time if courses else _target(sheet, options)]
    chosen = columns_named(sheet.cells, sheet.path, options.columns, "`--columns`")
    return replace(options, columns=[*chosen, *filter(None, keys)])


def _target(sheet: Sheet, options: TableOptions) -> str | None:
    if options.target:
        return named_column(sheet.cells, options.target, sheet.path, "`--target`")
    return find_column(sheet.cells, "label")


def _infer(whole: Sheet, options: TableOptions, *, courses: bool) -> Table:
    target = _target(whole, options)
    all_numbers = plain_numbers(whole, options)
    sheet, numbers = _selected(whole, all_numbers, options, target)
    frame, notes = type_columns(sheet, numbers, options, target)
    frame, keys = with_courses(frame, sheet, find_courses(sheet, numbers, frame, options, target))
    time, batch = keys.time, JOINT.join(keys.batch) or None
    faults = course_faults(frame, time, batch, sheet.path)
    if courses and faults:
        raise faults[0]
    notes += [Finding("no-courses", fault.fact) for fault in faults]
    if batch and frame[batch].hasnans:
        frame = frame.dropna(subset=batch)
        notes.append(Decision(f"Rows with no {batch} are left out."))
        if frame.empty:
            raise faults[0]

    empty = frame.columns[frame.isna().all()]
    if len(empty):
        message = f"Empty throughout, and so not used: column {listed(map(repr, empty))}."
        notes.append(Finding("empty-column", message))
    given = {name: role for name, role in sheet.roles.items() if name not in empty}
    if target and target not in empty:
        given.setdefault(target, TARGET)
    roles = assign_roles(frame, time, batch, given)
    notes += lookalike_notes(frame, filter(None, [batch, *roles.categories]))
    frame = _names_as_text(frame, sheet, roles)
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)
    return _table(frame, roles, keys, whole, all_numbers, [*notes, *keys.notes, *shallow])


def _selected(
    sheet: Sheet, numbers: pd.DataFrame, options: TableOptions, target: str | None
) -> tuple[Sheet, pd.DataFrame]:
    keys = [name for name, role in sheet.roles.items() if role in ("time", "batch")]
    keys += [target] if target and options.target else []
    marks = find_column(sheet.cells, "synthetic")
    columns = [
        name for name in used_columns(sheet.cells, sheet.path, options, keys) if name != marks
    ]
    used = rows_where(sheet.cells, options.where, sheet.path), columns
    roles = {name: sheet.roles[name] for name in columns if name in sheet.roles}
    return replace(sheet, cells=sheet.cells.loc[used], roles=roles), numbers.loc[used]


def _names_as_text(frame: pd.DataFrame, sheet: Sheet, roles: Roles) -> pd.DataFrame:
    numeric = frame[list(roles.identifiers)].select_dtypes("number")
    return frame.assign(
        **{name: as_text(sheet.cells[name]).mask(numeric[name].isna()) for name in numeric}
    )


def _table(
    frame: pd.DataFrame,
    roles: Roles,
    keys: CourseColumns,
    sheet: Sheet,
    numbers: pd.DataFrame,
    notes: list[Note],
) -> Table:
    times, spelling = keys.times, Spelling(sheet.cells, numbers, sheet.marks, units=sheet.units)
    if times:
        spelling = replace(spelling, time_pattern=times.pattern, starts=times.starts)
    return Table(
        frame,
        roles,
        synthetic_rows(sheet.cells.loc[frame.index]),
        filled_cells(frame, sheet.marks),
        times.unit if times else None,
        {str(path): checksum(path) for path in sheet.files},
        (*sheet.notes, *notes),
        spelling,
    )


def _aligned(sheet: Sheet, numbers: pd.DataFrame, roles: Roles) -> Sheet:
    """The sheet with just the columns of `roles`, named as there, and its synthetic marks."""
    wanted = _role_of_each(roles)
    cells, unknown, heading = _renamed(sheet.cells, wanted, roles.time)
    notes: list[Note] = []
    if roles.parts and "part" in sheet.roles.values():
        new = [name for name in unknown if sheet.roles.get(name) == "part"]
        cells, notes = _with_earlier_taxa(cells, numbers, new, roles.parts, sheet.path)

    absent = [name for name in roles.measures if name not in cells]
    if len(absent) == len(roles.measures):
        raise InputError(
            f"{sheet.path} has none of the expected columns: {listed(roles.measures)}.\n"
            "Give its columns the same names."
        )
    if absent:
        message = f"{sheet.path.name} has no column {listed(absent)}; treated as not measured."
        notes.append(Finding("missing-column", message))
    naming = (roles.batch or "").split(JOINT)
    if roles.batch and roles.batch not in cells and all(name in cells for name in naming):
        others = {name: role for name, role in wanted.items() if name not in (roles.batch, *naming)}
        wanted = dict.fromkeys(naming, "batch") | others
    cells = _with_columns(cells, [name for name in wanted if name not in cells], "")
    # A time column under another name may state another unit.
    units = {roles.time or "": f"{heading} {sheet.units.get(heading, '')}"}
    return replace(sheet, cells=cells, roles=wanted, units=units, notes=(*sheet.notes, *notes))


def _renamed(
    cells: pd.DataFrame, wanted: Collection[str], time: str | None
) -> tuple[pd.DataFrame, list[str], str]:
    """The `wanted` columns under those names, the names that match none, and that of the time."""
    by_key = {name_key(name): name for name in (*wanted, "synthetic")}
    renamed = {name: name if name in wanted else by_key.get(name_key(name)) for name in cells}
    renamed = {name: known for name, known in renamed.items() if known}
    unknown = [name for name in cells if name not in renamed]
    if time and time not in renamed.values():
        renamed |= dict.fromkeys(time_candidates(unknown)[:1], time)
    cells = cells[list(renamed)].rename(columns=renamed)
    cells = cells.loc[:, ~cells.columns.duplicated()]
    return cells, unknown, next((name for name, known in renamed.items() if known == time), "")


def _with_earlier_taxa(
    cells: pd.DataFrame, numbers: pd.DataFrame, new: list[str], taxa: Sequence[str], path: Path
) -> tuple[pd.DataFrame, list[Note]]:
    """A list of taxa leaves out those that were not seen, and may name `new` ones."""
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
