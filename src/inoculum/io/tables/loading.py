"""From a file, a folder or a DataFrame to a table with roles."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TableOptions
from inoculum.data.course_roles import JOINT
from inoculum.data.roles import TARGET, assign_roles
from inoculum.data.table import Roles, Spelling, Table
from inoculum.data.vocabulary import time_candidates
from inoculum.io.checksums import checksum
from inoculum.io.selection import named_column, rows_where
from inoculum.io.tables.alignment import align_sheet
from inoculum.io.tables.columns import as_text, lookalike_notes, plain_numbers, type_columns
from inoculum.io.tables.depth import screen_depth
from inoculum.io.tables.layout import Layout, course_faults, find_layout, with_layout
from inoculum.io.tables.marks import filled_cells, synthetic_rows
from inoculum.io.tables.merging import commonest_parts, with_other
from inoculum.io.tables.reading import read_sheet
from inoculum.io.tables.selection import columns_named, given_roles, used_columns
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.times import read_times
from inoculum.io.text import find_column


def load_table(
    data: str | Path | pd.DataFrame, options: TableOptions, *, courses: bool = True
) -> Table:
    """Read a table and infer the roles that `options` leave open.

    Work on `courses` needs several rows, each with its own batch and time. Other work gets notes
    on such faults, and loses the rows that have no batch.
    """
    sheet = _read(data, options)
    sheet = replace(sheet, roles={**sheet.roles, **given_roles(sheet, options)})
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
    used = rows, used_columns(sheet, options, _keys(sheet, roles))
    sheet = align_sheet(replace(sheet, cells=sheet.cells.loc[used]), numbers.loc[used], roles)
    numbers = plain_numbers(sheet, options)
    target = find_column(sheet.cells, options.target or "label")
    frame, notes = type_columns(sheet, numbers, options, target)
    times = read_times(sheet, numbers[roles.time], options, required=True) if roles.time else None
    batch = [name for name, role in sheet.roles.items() if role == "batch"]
    frame, layout = with_layout(frame, sheet, Layout(times, batch))
    if layout.times:
        times = layout.times.converted(time_unit)
        frame[roles.time], layout = times.values, replace(layout, times=times)
    frame = frame.drop(columns="synthetic", errors="ignore")
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)
    return _table(frame, roles, layout, sheet, numbers, [*notes, *shallow])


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
    chosen = columns_named(sheet, options.columns, "`--columns`")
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
    frame, layout = with_layout(frame, sheet, find_layout(sheet, numbers, frame, options, target))
    time, batch = layout.time, JOINT.join(layout.batch) or None
    faults = course_faults(frame, time, batch, sheet.path)
    if courses and faults:
        raise faults[0]
    notes += [fault.fact for fault in faults]
    if batch and frame[batch].hasnans:
        frame = frame.dropna(subset=batch)
        notes.append(f"Rows with no {batch} are left out.")
        if frame.empty:
            raise faults[0]

    empty = frame.columns[frame.isna().all()]
    if len(empty):
        notes.append(f"Empty throughout, and so not used: column {listed(map(repr, empty))}.")
    given = {name: role for name, role in sheet.roles.items() if name not in empty}
    if target and target not in empty:
        given.setdefault(target, TARGET)
    roles = assign_roles(frame, time, batch, given)
    notes += lookalike_notes(frame, filter(None, [batch, *roles.categories]))
    frame = _names_as_text(frame, sheet, roles)
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)
    return _table(frame, roles, layout, whole, all_numbers, [*notes, *layout.notes, *shallow])


def _selected(
    sheet: Sheet, numbers: pd.DataFrame, options: TableOptions, target: str | None
) -> tuple[Sheet, pd.DataFrame]:
    keys = [name for name, role in sheet.roles.items() if role in ("time", "batch")]
    keys += [target] if target and options.target else []
    marks = find_column(sheet.cells, "synthetic")
    columns = [name for name in used_columns(sheet, options, keys) if name != marks]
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
    layout: Layout,
    sheet: Sheet,
    numbers: pd.DataFrame,
    notes: list[str],
) -> Table:
    times, spelling = layout.times, Spelling(sheet.cells, numbers, sheet.marks)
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
