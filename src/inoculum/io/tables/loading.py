"""From a file, a folder or a DataFrame to a table with roles, and the Reading that gives it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.reading import FIRST, Column, Reading, Time
from inoculum.data.roles import COUNTED, TARGET, assign_roles, role_names
from inoculum.data.table import Roles, Spelling, Table
from inoculum.data.vocabulary import (
    GAP,
    likeness_to_time,
    names_a_design,
    names_a_key,
    names_a_measure,
)
from inoculum.io.content import checksum
from inoculum.io.dates import shown_order
from inoculum.io.numbers import shown_mark
from inoculum.io.selection import (
    columns_named,
    given_roles,
    lookalike_notes,
    named_column,
    rows_where,
    used_columns,
)
from inoculum.io.tables.columns import as_text, plain_numbers, type_columns
from inoculum.io.tables.courses import (
    course_faults,
    course_notes,
    find_carried,
    find_courses,
    made_roles,
    with_carried,
    with_courses,
)
from inoculum.io.tables.long_form import widened, with_unit_columns
from inoculum.io.tables.marks import filled_cells, synthetic_rows
from inoculum.io.tables.parts import commonest_parts, screen_depth, with_other
from inoculum.io.tables.reading import read_sheet
from inoculum.io.tables.reading_file import given_reading, name_of, reading_options
from inoculum.io.tables.runs import with_samples_only
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.times import Times, propose_time
from inoculum.io.text import find_column
from inoculum.io.units import split_unit


class Source(NamedTuple):
    """The cells of a table, what the user said of them, and the options with what that adds."""

    sheet: Sheet
    given: Reading
    options: TableOptions


def load_table(
    data: str | Path | pd.DataFrame, options: TableOptions, *, courses: bool = True
) -> Table:
    """Read a table, and infer what `options` and their `reading` leave open.

    Work on `courses` needs several rows, each with its own batch and time. Other work gets notes
    on such faults, and loses the rows that have no batch.
    """
    sheet, given, options = _with_choices(read_source(data, options))
    sheet = with_samples_only(sheet, courses=courses)
    asked = reading_options(options)
    if options.columns:
        options = _with_keys(Source(sheet, given, options), courses=courses)
    if options.top is not None:
        whole = infer_table(Source(sheet, given, replace(options, min_depth=None)), courses=False)
        kept = commonest_parts(whole, options.top, sheet.path)
        sheet = with_other(sheet, whole.frame[list(whole.roles.parts)], kept)
    table = infer_table(Source(sheet, given, options), courses=courses)
    if courses and len(table.frame) < 2:
        raise InputError(
            f"{sheet.path} has a single row, and nothing can be learned from one.\n"
            "Add the other samples."
        )
    return replace(table, reading=replace(table.reading, options=asked))


def read_source(
    data: str | Path | pd.DataFrame, options: TableOptions, named: Sequence[str] = ()
) -> Source:
    """No table is reshaped so that it would lose a column that is `named`, here or in `options`."""
    source = data if isinstance(data, pd.DataFrame) else Path(data)
    given, options = given_reading(source, options)
    texts = [*options.columns, *options.ignore, *(x.rpartition("=")[0] for x in options.role)]
    chosen = [name for text in texts for name in (text, *re.split("[:,]", text)) if name]
    sheet = read_sheet(source, options, given.blocks, [*chosen, *named])
    carried = find_carried(sheet) if given.carried is None else given.carried
    given = replace(given, file=name_of(source), carried=carried)
    sheet = with_carried(sheet, carried)
    ignored = [name for text in options.ignore for name in (text, *text.split(","))]
    if isinstance(source, Path) and not options.layout:
        asked = [options.target or "", *(x.partition("=")[0] for x in options.where)]
        sheet = widened(sheet, [*chosen, *named, *asked, *given.columns])
    return Source(with_unit_columns(sheet, ignored), given, options)


def infer_table(source: Source, *, courses: bool) -> Table:
    whole, given, options = source
    target = _target(whole, options)
    all_numbers = plain_numbers(whole, options)
    sheet, numbers = _selected(source, all_numbers, target)
    frame, columns, notes = type_columns(sheet, numbers, options, target, given.columns)

    found = find_courses(sheet, numbers, frame, options, target, given)
    found = replace(found, time=_with_starts(found.time, options, sheet, frame, found.batch))
    # A dose that tells the batches apart is still a number to learn from.
    doses = [name for name in found.batch if name not in sheet.roles and _is_dose(frame[name])]
    sheet = replace(sheet, roles={**sheet.roles, **dict.fromkeys(doses, "constant")})
    counted = replace(found, batch=found.batch + (COUNTED,) * (courses and found.replicates))
    frame, batch, times = with_courses(frame, sheet, counted, options)
    time = found.time.column or None

    faults = course_faults(frame, time, batch, sheet.path, replicates=found.replicates)
    if faults and (courses or (batch and frame[batch].isna().all())):
        raise faults[0]
    notes += [Finding("no-courses", fault.fact) for fault in faults]
    if batch and frame[batch].hasnans:
        frame = frame.dropna(subset=batch)
        notes.append(Decision(f"Rows with no {batch} are left out."))
    if len(empty := frame.columns[frame.isna().all()]):
        message = f"Empty throughout, and so not used: column {listed(map(repr, empty))}."
        notes.append(Finding("empty-column", message))

    chosen = _row_numbers(whole, all_numbers) | made_roles(batch, counted, frame)
    chosen |= {**({target: TARGET} if target else {}), **sheet.roles}
    open_to_roles = set(frame) - {*empty, time, batch}
    roles = assign_roles(frame, time, batch, {x: chosen[x] for x in open_to_roles & set(chosen)})
    notes += lookalike_notes(frame, filter(None, [batch, *roles.categories]))
    notes += course_notes(found, given)
    frame = _names_as_text(frame, sheet, roles)
    frame, shallow = screen_depth(frame, roles, options.min_depth, sheet)

    reading = replace(
        given,
        batch=found.batch,
        replicates=found.replicates,
        decimal=options.decimal or _shown_decimal(sheet, roles),
        dates=options.dates or _shown_dates(sheet, found.time),
        time=replace(found.time, unit=times.unit or "") if times else Time(),
        columns=_with_roles(columns, roles),
    )
    return table_of(frame, roles, times, whole, all_numbers, reading, [*notes, *shallow])


def table_of(
    frame: pd.DataFrame,
    roles: Roles,
    times: Times | None,
    sheet: Sheet,
    numbers: pd.DataFrame,
    reading: Reading,
    notes: list[Note],
) -> Table:
    spelling = Spelling(sheet.cells, numbers, sheet.marks, units=sheet.units)
    if times:
        spelling = replace(spelling, time_pattern=times.pattern, starts=times.starts)
    every = tuple(dict.fromkeys([*sheet.notes, *notes]))
    decisions = tuple(note for note in every if isinstance(note, Decision))
    return Table(
        frame,
        roles,
        synthetic_rows(sheet.cells.loc[frame.index]),
        filled_cells(frame, sheet.marks),
        times.unit if times else None,
        {str(path): checksum(path) for path in dict.fromkeys(sheet.files)},
        every,
        spelling,
        replace(reading, blocks=sheet.blocks, separator=sheet.separator, decisions=decisions),
    )


def _with_choices(source: Source) -> Source:
    """Options are short ways to set the fields of the Reading, and overrule a saved one."""
    sheet, given, options = source
    flags = given_roles(sheet.cells, sheet.path, options)
    target = _target(sheet, options)
    saved = {
        name: column.role
        for name, column in given.columns.items()
        if column.role and name in sheet.cells and (name != target or column.role == "category")
    }
    roles = {**sheet.roles, **saved, **flags}

    def having(role: str) -> list[str]:
        return [x for x in flags if flags[x] == role] or [x for x in roles if roles[x] == role]

    time, batch = given.time, given.batch
    if having("time") and having("time")[0] != (time and time.column):
        time = propose_time(sheet, having("time")[0])
    elif time and flags.get(time.column, "time") != "time":
        time = None
    if having("batch"):
        batch = tuple(having("batch"))
    elif batch and (batch == (target,) or flags.keys() & set(batch)):
        batch = None
    for name in [*(batch or ()), *filter(None, [time and time.column])]:
        if name not in sheet.cells:
            raise InputError(
                f"{sheet.path} has no column '{name}', which the `--reading` names.\n"
                f"Give it one of: {listed(sheet.cells, 30)}."
            )
    roles |= {name: "batch" for name in batch or () if roles.get(name) not in ("constant", "batch")}
    roles |= {time.column: "time"} if time and time.column else {}
    replicates = given.replicates if (time, batch) == (given.time, given.batch) else None
    return Source(
        replace(sheet, roles=roles),
        replace(given, time=time, batch=batch, replicates=replicates),
        options,
    )


def _with_keys(source: Source, *, courses: bool) -> TableOptions:
    """--columns chooses measurements. Were the batch lost with the rest, its rows would leak."""
    sheet, given, options = source
    every = replace(options, columns=(), min_depth=None)
    reading = infer_table(Source(sheet, given, every), courses=False).reading
    time = reading.time if courses and reading.time else Time()
    target = None if courses else _target(sheet, options)
    keys = [*(reading.batch or ()), time.column, time.beside, *time.start, target or ""]
    chosen = columns_named(sheet.cells, sheet.path, options.columns, "`--columns`")
    return replace(options, columns=[*chosen, *(name for name in keys if name in sheet.cells)])


def _target(sheet: Sheet, options: TableOptions) -> str | None:
    if options.target:
        return named_column(sheet.cells, options.target, sheet.path, "`--target`")
    return find_column(sheet.cells, "label")


def _selected(
    source: Source, numbers: pd.DataFrame, target: str | None
) -> tuple[Sheet, pd.DataFrame]:
    sheet, given, options = source
    keys = [*(given.batch or ()), *((given.time.column, given.time.beside) if given.time else ())]
    keys += [target] if target and options.target else []
    keys += filter(None, (find_column(sheet.cells, text) for text in options.start))
    marks = find_column(sheet.cells, "synthetic")
    columns = [x for x in used_columns(sheet.cells, sheet.path, options, keys) if x != marks]
    if not options.where and len(columns) == sheet.cells.shape[1]:
        return sheet, numbers
    used = rows_where(sheet.cells, options.where, sheet.path), columns
    roles = {name: sheet.roles[name] for name in columns if name in sheet.roles}
    return replace(sheet, cells=sheet.cells.loc[used], roles=roles), numbers.loc[used]


def _with_starts(
    time: Time, options: TableOptions, sheet: Sheet, frame: pd.DataFrame, batch: Sequence[str]
) -> Time:
    """One date for several batches is meant for the running batch of `forecast`, not for these."""
    if not options.start:
        return time
    is_single = not batch or len(frame[list(batch)].drop_duplicates()) == 1
    start = [find_column(sheet.cells, x) or x for x in options.start]
    start = [x for x in start if x in sheet.cells or "=" in x or is_single or x == FIRST]
    return replace(time, start=(*start, *(x for x in time.start if x not in start)))


def _is_dose(values: pd.Series) -> bool:
    """Numbers that are neither counted through like codes nor named like them."""
    if values.dtype.kind != "f" or names_a_key(str(values.name)):
        return False
    levels = np.unique(values.dropna())
    is_counted = len(levels) > 1 and np.median(np.diff(levels)) == 1
    is_arbitrary = levels.min() > 100 and np.mean(levels % 10 > 0) > 0.5
    return bool(np.any(levels % 1)) or not (is_counted or is_arbitrary)


def _row_numbers(sheet: Sheet, numbers: pd.DataFrame) -> dict[str, str]:
    """A first column that counts the rows, as R and pandas write one."""
    name, values = numbers.columns[0], numbers.iloc[:, 0].to_numpy()
    is_counting = len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    is_meaningful = split_unit(name)[1] or names_a_design(name) or names_a_measure(name)
    is_long = len(values) >= 20 and sheet.files and not is_meaningful
    is_bare = re.fullmatch(r"[XV]?[\W\d_]*", name) or is_long
    return {name: "identifier"} if is_counting and is_bare and not likeness_to_time(name) else {}


def _names_as_text(frame: pd.DataFrame, sheet: Sheet, roles: Roles) -> pd.DataFrame:
    numeric = frame[list(roles.identifiers)].select_dtypes("number")
    typed = {name: as_text(sheet.cells[name]) for name in numeric}
    return frame.assign(**{name: x.mask(x.str.fullmatch(GAP)) for name, x in typed.items()})


def _with_roles(columns: Mapping[str, Column], roles: Roles) -> dict[str, Column]:
    """Each column with the role that, if given, leads to these `roles` again."""
    named = role_names(roles) | dict.fromkeys(roles.categories, "category")
    named |= {name: "count" for name in roles.counts if named[name] == "number"}
    numeric = set(roles.numbers)
    return {
        name: replace(column, role=named[name])
        if name in numeric
        else Column(named[name], labels=column.labels or None)
        for name, column in columns.items()
        if name not in (roles.time, roles.batch)
    }


def _shown_decimal(sheet: Sheet, roles: Roles) -> Literal["point", "comma"] | None:
    typed = sheet.cells[list(roles.numbers[:30])].iloc[:40].select_dtypes(exclude="number")
    cells = typed.to_numpy(object).ravel()
    return shown_mark([cell for cell in cells if cell[:1].isdigit() and cell[-1].isdigit()])


def _shown_dates(sheet: Sheet, time: Time) -> Literal["day-first", "month-first"] | None:
    names = [name for name in (time.column, time.beside, *time.start) if name in sheet.cells]
    typed = sheet.cells[list(dict.fromkeys(names))].select_dtypes(exclude="number")
    return next(filter(None, (shown_order(cells) for _, cells in typed.items())), None)
