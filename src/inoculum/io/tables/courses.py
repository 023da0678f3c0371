"""Settling which column of a sheet is the time, and which name the batch.

A batch is a set of rows within which time runs forward, whatever its column is called.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.reading import Reading, Time
from inoculum.data.roles import (
    COUNTED,
    JOINT,
    NUMBER_ROLES,
    follows_time,
    guess_batch,
    guess_courses,
    outer_batch,
    repeats_a_schedule,
    runs_forward,
)
from inoculum.data.vocabulary import (
    DITTO,
    hints_at_time,
    likeness_to_time,
    names_a_batch,
    names_a_key,
    names_remarks,
    time_candidates,
    unit_in,
)
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.sheet import SECTION, WORKSHEET, Sheet
from inoculum.io.tables.times import (
    CLOCK_PATTERN,
    Times,
    holds_clocks,
    looks_like_times,
    propose_time,
    read_starts,
    read_times,
    start_column,
    with_clock,
    with_colons,
)

OF_A_NUMBER = " (batch)"  # after the name of a dose that also tells the batches apart
_LEADING = 10  # columns, among which keys without a telling name are looked for
_MOST_READINGS = 6  # of one sample; more rows with one time are different samples


@dataclass(frozen=True)
class CourseColumns:
    """`replicates` says that rows with one batch and time are readings of one sample."""

    time: Time = field(default_factory=Time)
    times: Times | None = None
    batch: tuple[str, ...] = ()
    replicates: bool = False
    notes: tuple[Note, ...] = ()


def find_carried(sheet: Sheet) -> tuple[str, ...]:
    """Columns whose names stand only in the first of their rows, as merged cells are saved.

    The rows under each name must be equally many, a course of time, or several under each of the
    first column's names. Ditto marks leave no doubt.
    """
    cells = sheet.cells.iloc[:, :_LEADING]
    top = cells.iloc[:50].to_numpy(object, na_value="") != ""
    filled = cells.loc[:, top[0] & ~top.all(axis=0)].apply(lambda x: x.notna() & (x != ""))
    sparse = [name for name in filled if 1 < filled[name].sum() <= len(cells) / 2]
    texts = cells.loc[:, top.all(axis=0)].iloc[1:50].select_dtypes(exclude="number")
    carried = [name for name in texts if any(map(DITTO.fullmatch, texts[name].tolist()))]
    # A day is written once, beside the first of its times of day.
    days = [x for x in filled if likeness_to_time(x) > 2 and unit_in(x) == "d"]
    if days and any(holds_clocks(cells[name]) for name in texts):
        carried += days[:1]
    if not sparse:
        return tuple(carried)
    restarts = [_restarts(cells[name]) for name in time_candidates(cells) if name not in sparse]
    for name in sparse:
        named, place = filled[name], cells.columns.get_loc(name)
        names = as_text(cells[name])[named]
        is_name = names_a_key(name) or names.str.contains(r"[^\W\deE]").all()
        if not is_name or names_remarks(name) or names.nunique() < 2:
            continue
        lengths = np.diff([*np.flatnonzero(named), len(cells)])
        is_even = len(set(lengths)) == 1 and place < 3
        # A name may also stand for several courses, if it leads the table.
        leads = place == 0 or carried
        is_course = any(named.equals(x) or (leads and x[named].all()) for x in restarts)
        # Labels that only some samples have would recur, and would not stand first.
        may_be_batch = names_a_batch(name) or (place == 0 and len(names) > 2)
        is_batch = may_be_batch and names.is_unique and lengths.min() > 1
        carried += [name] if is_even or is_course or is_batch else []
    return tuple(dict.fromkeys(carried))


def with_carried(sheet: Sheet, names: Sequence[str]) -> Sheet:
    if not (names := [name for name in names if name in sheet.cells]):
        return sheet
    full = {}
    for name in names:
        cells = as_text(sheet.cells[name])
        marks = list(filter(DITTO.fullmatch, cells.unique())) or [""]
        full[name] = cells.mask(cells.isin(marks)).ffill().fillna("")
    note = Decision(f"In {listed(map(repr, names))}, each name holds for the empty cells below it.")
    return replace(sheet, cells=sheet.cells.assign(**full), notes=(*sheet.notes, note))


def find_courses(
    sheet: Sheet,
    numbers: pd.DataFrame,
    frame: pd.DataFrame,
    options: TextOptions,
    target: str | None,
    given: Reading,
) -> CourseColumns:
    """What is not `given` is inferred, from the columns that have no role yet."""
    taken = {name for name, role in sheet.roles.items() if role != "category"} | {target}
    free = frame[[name for name in frame if name not in taken]]
    clocks = [x for x, cells in free.select_dtypes(exclude="number").items() if holds_clocks(cells)]
    if any(unit_in(name) == "d" for name in time_candidates(free)):
        clocks += [x for x in time_candidates(free) if holds_clocks(with_colons(sheet.cells[x]))]
    usable = [name for name in frame if name in free or name in (target, *(given.batch or ()))]
    refused, replicated = [], None
    for time, is_sure in _times_to_try(sheet, free, given):
        times = read_times(sheet, numbers[time.column], options, time, required=bool(given.time))
        if times is None or not (given.time or times.values.nunique() > 1):
            continue
        others = frame[[name for name in usable if name not in (time.column, time.beside, *clocks)]]
        found = _courses_along(sheet, others, CourseColumns(time, times), target, given)
        if found is None and given.time:
            return _with_start(sheet, CourseColumns(time, times, _given_or_named(free, given)))
        if found is None:
            refused += [time.column] if likeness_to_time(time.column) > 2 else []
        elif found.replicates and is_sure:
            replicated = replicated or found  # another time may do without replicates
        elif is_sure or runs_forward(frame, found.batch, times.values):
            return _with_start(sheet, _with_runs(frame, found, given))
    if replicated:
        return _with_start(sheet, _with_runs(frame, replicated, given))
    what = f"Not taken as the time, since its values repeat or go back: {listed(refused)}."
    notes = (Decision(what, change="`--time` names it."),) if refused else ()
    return CourseColumns(batch=_given_or_named(free, given), notes=notes)


def with_courses(
    frame: pd.DataFrame,
    sheet: Sheet,
    courses: CourseColumns,
    options: TextOptions,
    whole: Sheet | None = None,
) -> tuple[pd.DataFrame, str | None, Times | None]:
    """The frame with its batch as text and its time as numbers; the batch's column; the times.

    A column of starts is looked for in `whole`, if `sheet` is only a part of that.
    """
    frame, names = frame.copy(deep=False), [x for x in courses.batch if x != COUNTED]
    texts = {x: as_text(sheet.cells[x]).mask(frame[x].isna()) for x in names}
    doses = [
        x
        for x in names
        if sheet.roles.get(x) in (*NUMBER_ROLES, "constant") and frame[x].dtype.kind == "f"
    ]
    frame = frame.assign(**{name: text for name, text in texts.items() if name not in doses})
    batches = batches_of(frame, sheet, names)
    times = courses.times
    if times and courses.time.clock == "time of day":
        times = times.past_midnight(batches.fillna(""))
    if times and times.moments is not None:
        starts = read_starts(whole or sheet, options, courses.time.start, times, batches.fillna(""))
        times = times.since(batches.fillna(""), starts)
    if times:
        frame[courses.time.column] = times.values

    batch = JOINT.join(names) + (OF_A_NUMBER if names == doses and len(names) == 1 else "")
    made = {batch: batches} if names else {}
    if times and COUNTED in courses.batch:
        count = times.values.groupby([batches.fillna(""), times.values.fillna(-np.inf)]).cumcount()
        made[COUNTED] = (count + 1).astype(str)
        numbered = _joined([*([batches.fillna("")] if names else []), made[COUNTED]], frame.index)
        batch = JOINT.join([batch, COUNTED] if names else [COUNTED])
        made[batch] = numbered
        if times.starts is not None:
            outer = batches.fillna("").groupby(numbered).first()
            times = replace(times, starts=outer.map(times.starts))
    return frame.assign(**made), batch or None, times


def batches_of(frame: pd.DataFrame, sheet: Sheet, names: Sequence[str]) -> pd.Series:
    """Each row's batch as it was typed, with NaN where a part of that is missing."""
    typed = [as_text(sheet.cells[x]).mask(frame[x].isna()) for x in names if x != COUNTED]
    return _joined(typed, frame.index)


def batch_columns(batch: str | None, columns: Sequence[str]) -> tuple[str, ...]:
    """The columns of which `with_courses` made this batch, unless it is one of the `columns`."""
    if batch is None or batch in columns:
        return (batch,) if batch else ()
    return tuple(name.removesuffix(OF_A_NUMBER) for name in batch.split(JOINT))


def made_roles(batch: str | None, courses: CourseColumns, frame: pd.DataFrame) -> dict[str, str]:
    """Columns that only served to place a row in its course describe nothing."""
    outer = outer_batch(batch) if COUNTED in courses.batch else None
    names = [
        courses.time.beside,
        *courses.time.start,
        outer if outer not in courses.batch else None,
    ]
    # A worksheet may be named for its samples' label, which it would give away.
    names += [] if WORKSHEET in courses.batch else [WORKSHEET]
    if courses.times:
        names += [x for x in frame.columns[:_LEADING] if holds_clocks(frame[x])]
    return {name: "identifier" for name in names if name and name in frame and name != batch}


def course_notes(courses: CourseColumns, given: Reading) -> list[Note]:
    """The decisions on time and batch that the user did not make."""
    time, notes = courses.time, list(courses.notes)
    chosen = [f"the time is '{time.column}'"] if time.column and not given.time else []
    if courses.batch and given.batch is None:
        chosen.append(f"the batch is '{JOINT.join(courses.batch)}'")
    if chosen:
        what = " and ".join(chosen)
        notes.append(Decision(f"T{what[1:]}.", change="`--time` and `--group` name other columns."))
    if time.beside:
        notes.append(Decision(f"'{time.column}' and '{time.beside}' together give the time."))
    if time.clock != "h:min":
        how = "minutes and seconds" if time.clock == "min:s" else "times of day that pass midnight"
        notes.append(Decision(f"'{time.column}' holds {how}."))
    if courses.times and courses.times.moments is not None:
        origin = listed(time.start) or "each batch's first sample"
        notes.append(Decision(f"Dates count from {origin}.", change="`--start` sets that."))
    if courses.replicates:
        notes.append(Decision("Rows with the same batch and time are replicates, paired in order."))
    return notes


def course_faults(
    frame: pd.DataFrame,
    time: str | None,
    batch: str | None,
    path: Path,
    *,
    replicates: bool = False,
) -> list[InputError]:
    """What keeps the rows from being time courses: keys that are missing or repeated."""
    keys = [name for name in (batch, time) if name]
    faults = [
        InputError(
            f"{path}: '{name}' is empty in row "
            f"{listed(frame.index[frame[name].isna()] + 1)}.\n"
            "Fill it in, remove the row, or choose rows with `--where`."
        )
        for name in keys
        if frame[name].isna().any()
    ]
    known = frame[keys].dropna()
    repeated = known[known.duplicated(keep=False)] if time and not replicates else known.iloc[:0]
    if len(repeated):
        rows = repeated.index[(repeated == repeated.iloc[0]).all(axis=1)]
        where = f" of {batch} '{repeated[batch].iloc[0]}'" if batch else ""
        faults.append(
            InputError(
                f"{path}: {time} {repeated[time].iloc[0]:g}{where} is repeated, "
                f"in rows {listed(rows + 1)}.\nCorrect or average them, or name the columns that "
                "tell the courses apart, as in `--group` batch,replicate."
            )
        )
    return faults


def _restarts(times: pd.Series) -> pd.Series:
    """The rows whose time, going by its first digits, is no later than the one before."""
    digits = as_text(times).str.extract(r"(\d[\d-]*\.?\d*)")[0].str.replace("-", "")
    return ~(pd.to_numeric(digits, errors="coerce").diff() > 0)


def _joined(columns: list[pd.Series], index: pd.Index) -> pd.Series:
    if len(columns) < 2:
        return columns[0] if columns else pd.Series("", index)
    return columns[0].str.cat(columns[1:], sep=JOINT)


def _times_to_try(sheet: Sheet, free: pd.DataFrame, given: Reading) -> Iterator[tuple[Time, bool]]:
    """Each with whether its name or its cells say so. The others must run forward to count."""
    if given.time:
        yield from [(given.time, True)] if given.time.column else []
        return
    untyped = [name for name in free if name not in sheet.roles]
    texts = list(free[untyped].select_dtypes(exclude="number"))
    named = time_candidates(untyped)
    # A count of hours says more than the clock that was read beside it.
    clocks = [x for x in named if x in texts and holds_clocks(sheet.cells[x])]
    counts = [x for x in named if x not in clocks and likeness_to_time(x) > 2]
    by_cells = [name for name in texts if looks_like_times(sheet.cells[name])]
    sure = dict.fromkeys([*counts, *named, *by_cells] if clocks else [*named, *by_cells])
    yield from ((propose_time(sheet, name), True) for name in sure)
    for name in untyped[:_LEADING]:
        if name in sure or name in texts or not hints_at_time(name):
            continue
        if unit_in(name) or name.isascii() or free[name].min() == 0:
            yield propose_time(sheet, name), False
    for name in [] if sure else untyped[:_LEADING]:
        if name not in texts and not hints_at_time(name) and repeats_a_schedule(free, name):
            yield propose_time(sheet, name), False


def _courses_along(
    sheet: Sheet, frame: pd.DataFrame, courses: CourseColumns, target: str | None, given: Reading
) -> CourseColumns | None:
    """The batches that go with this time, trying its other readings if the plain one fails."""
    time, times = courses.time, courses.times
    assert times is not None
    batch = _batch_columns(frame, times.values, target, given)
    if time.clock == "time of day":
        return replace(courses, batch=batch or given.batch or _named_batch(frame))
    if batch is not None and runs_forward(frame, batch, times.values):
        return replace(courses, batch=batch)

    if times.pattern == CLOCK_PATTERN and time.clock == "h:min":
        late = times.values >= 24  # as `impute` writes the times that it adds
        choices = [keys for keys in (batch, given.batch) if keys is not None][:1]
        texts = frame.iloc[:, :_LEADING].select_dtypes(exclude="number")
        choices = choices or [_named_batch(frame) or keys for keys in [*zip(texts), ()]]
        for keys in choices:
            batches = _batches_in(frame, keys)
            rolled = times.past_midnight(batches).values
            steps = rolled.groupby(batches).diff().dropna()
            is_steady = len(steps) >= len(frame) / 2 and steps.between(0, 12, "right").all()
            if is_steady and np.allclose(rolled[late], times.values[late]):
                return replace(courses, time=replace(time, clock="time of day"), batch=keys)
        # Over longer steps, times of day do not say how many days went by.
        firsts = times.values.groupby(_batches_in(frame, choices[0])).min()
        if not (given.time or late.any() or (firsts < 0.1).all()):
            return None

    for name in _clocks_beside(sheet, frame, courses):
        joint, others = replace(time, beside=name), frame.drop(columns=name, errors="ignore")
        finer = with_clock(times, as_text(sheet.cells[name]))
        found = _batch_columns(others, finer.values, target, given)
        if found is not None and runs_forward(others, found, finer.values):
            return CourseColumns(joint, finer, found)

    if batch is not None:
        return replace(courses, batch=batch)
    is_timed = given.time or likeness_to_time(time.column) or times.unit
    if given.replicates is False or not is_timed:
        return None
    batch = _batch_of_replicates(frame, times.values, target, given)
    return None if batch is None else replace(courses, batch=batch, replicates=True)


def _clocks_beside(sheet: Sheet, frame: pd.DataFrame, courses: CourseColumns) -> Iterator[str]:
    """Columns that may give the time of day to a count of whole days."""
    time, times = courses.time, courses.times
    if not times or times.unit != "d" or time.beside or times.moments is not None:
        return
    is_partial = times.values % 1 > 0
    for name in sheet.cells.columns[:_LEADING]:
        if (as_text(sheet.cells[name][is_partial]) != "").any():
            continue
        is_hour = name in frame and unit_in(name) == "h" and likeness_to_time(name) > 1
        is_hour = is_hour and frame[name].dtype.kind == "f" and frame[name].between(0, 24).all()
        if is_hour or (name != time.column and holds_clocks(with_colons(sheet.cells[name]))):
            yield name


def _batches_in(frame: pd.DataFrame, names: Sequence[str]) -> pd.Series:
    return _joined([as_text(frame[name]).fillna("") for name in names], frame.index)


def _batch_columns(
    frame: pd.DataFrame, time: pd.Series, target: str | None, given: Reading
) -> tuple[str, ...] | None:
    """The target may help to name a batch, as a treatment does, but cannot be the batch.

    Numbers under any name are tried last, and must leave no doubt.
    """
    if given.batch is not None:
        return given.batch if follows_time(frame, given.batch, time) else None
    others = frame.drop(columns=[target] if target in frame else [])
    found = guess_courses(others, time)
    if found is None and target in frame:
        found = guess_courses(frame[[target, *others]], time)
    if found is None:
        numbers = others.iloc[:, :_LEADING].select_dtypes("number").dropna(axis=1)
        codes = {x: as_text(numbers[x]) for x in numbers if numbers[x].nunique() <= len(frame) / 3}
        found = guess_courses(others.assign(**codes), time) if codes else None
        if found is not None and not runs_forward(others, found, time):
            return None
    return None if found == (target,) else found


def _batch_of_replicates(
    frame: pd.DataFrame, time: pd.Series, target: str | None, given: Reading
) -> tuple[str, ...] | None:
    """The batch, if most times were read a few times over, with values that agree."""
    if given.replicates:
        return given.batch or ()
    texts = frame.select_dtypes(exclude="number").iloc[:, :_LEADING].dropna(axis=1)
    labels = [x for x in texts if texts[x].nunique() <= len(frame) / 2 and not names_remarks(x)]
    numbers = frame.select_dtypes("number").iloc[:, :_LEADING]
    others = frame.drop(columns=[target] if target in frame else [])
    keys = given.batch or _named_batch(others) or [name for name in labels if name != target]
    # The readings of a sample follow each other, or each replicate's course is listed whole.
    groupings = [(time.diff() != 0).cumsum()]
    if keys:
        groupings.append(time.groupby([time, _batches_in(frame, keys)], dropna=False).ngroup())
    for samples in groupings:
        sizes, first = samples.value_counts(), ~samples.duplicated()
        if (sizes > 1).mean() <= 0.5 or sizes.median() > _MOST_READINGS:
            continue
        # A column that tells these rows apart should have been named as part of the batch.
        if (texts[labels].groupby(samples).nunique() > 1).mean().max() > 0.2:
            continue
        found = _batch_columns(frame[first], time[first], target, given)
        if found is not None and given.batch is not None:
            return found
        noise = numbers.groupby(samples).var().mean() / numbers.var()
        is_course = found is not None and time.nunique() > 2 - bool(found)
        if (
            is_course
            and (noise < 0.5).mean() >= 0.5
            and runs_forward(frame[first], found or (), time[first])
        ):
            return found
    return None


def _with_runs(frame: pd.DataFrame, courses: CourseColumns, given: Reading) -> CourseColumns:
    """Runs that follow each other in time pass for one course, so look at what else parts them."""
    times, batch = courses.times, courses.batch
    if times is None or given.batch is not None:
        return courses
    # A worksheet is a run of its own, unless its batches go on from the last without a break.
    for name in [
        x for x in (SECTION, WORKSHEET) if x in frame and x not in (*batch, courses.time.column)
    ]:
        batches = _batches_in(frame, batch)
        steps = times.values.groupby(batches).diff()
        crosses = steps.notna() & (frame[name] != frame[name].groupby(batches).shift())
        goes_on = steps[crosses].between(0, 3 * steps[~crosses].max(), "right").all()
        if not goes_on and (
            courses.replicates or follows_time(frame, (name, *batch), times.values)
        ):
            batch = (name, *batch)
    if not batch and times.moments is not None:
        for name in _named_batch(frame.drop(columns=courses.time.column)):
            is_together = (frame[name] != frame[name].shift()).sum() == frame[name].nunique()
            batch = (name,) if is_together and follows_time(frame, [name], times.values) else ()
    return replace(courses, batch=batch)


def _with_start(sheet: Sheet, courses: CourseColumns) -> CourseColumns:
    time, times = courses.time, courses.times
    is_open = times and times.moments is not None and not time.start
    column = start_column(sheet, time) if is_open else None
    return replace(courses, time=replace(time, start=(column,))) if column else courses


def _given_or_named(frame: pd.DataFrame, given: Reading) -> tuple[str, ...]:
    return _named_batch(frame) if given.batch is None else given.batch


def _named_batch(frame: pd.DataFrame) -> tuple[str, ...]:
    return (name,) if (name := guess_batch(frame)) else ()
