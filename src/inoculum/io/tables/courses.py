"""Settling which column of a sheet is the time, and which name the batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.roles import (
    JOINT,
    follows_time,
    guess_batch,
    guess_courses,
)
from inoculum.data.vocabulary import likeness_to_time, time_candidates
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.times import Times, looks_like_times, read_times

_LEADING = 10  # columns, among which merged cells are looked for


@dataclass(frozen=True)
class CourseColumns:
    times: Times | None
    batch: Sequence[str]
    notes: Sequence[Note] = ()

    @property
    def time(self) -> str | None:
        return None if self.times is None else str(self.times.values.name)


def find_courses(
    sheet: Sheet,
    numbers: pd.DataFrame,
    frame: pd.DataFrame,
    options: TextOptions,
    target: str | None,
) -> CourseColumns:
    """What `sheet.roles` leave open is inferred, from the columns that have no role yet."""
    batch = [name for name, role in sheet.roles.items() if role == "batch"]
    given = [name for name, role in sheet.roles.items() if role == "time"]
    taken = {name for name, role in sheet.roles.items() if role != "category"} | {target}
    free = frame[[name for name in frame if name not in taken]]
    untyped = [name for name in free if name not in sheet.roles]
    texts = (name for name in free[untyped].select_dtypes(exclude="number"))
    by_cells = [name for name in texts if looks_like_times(sheet.cells[name])]
    refused = []
    found: Sequence[str] | None
    for name in given or dict.fromkeys([*time_candidates(untyped), *by_cells]):
        times = read_times(sheet, numbers[name], options, required=bool(given))
        if times is None or not (given or times.values.nunique() > 1):
            continue
        if batch:
            found = batch if follows_time(frame, batch, times.values) else None
        else:
            found = _batch_columns(frame, [other for other in free if other != name], times, target)
        if found is not None or given:
            return CourseColumns(times, found if found is not None else batch or _named_batch(free))
        refused += [name] if likeness_to_time(name) > 2 else []
    note = f"Not taken as the time, since its values repeat within batches: {listed(refused)}."
    return CourseColumns(None, batch or _named_batch(free), [Decision(note)] if refused else [])


def with_courses(
    frame: pd.DataFrame, sheet: Sheet, courses: CourseColumns
) -> tuple[pd.DataFrame, CourseColumns]:
    """The frame with its batch as text and its time as numbers, counted within each batch."""
    frame, batches = frame.copy(), pd.Series("", frame.index)
    for name in courses.batch:
        frame[name] = as_text(sheet.cells[name]).mask(frame[name].isna())
        if courses.times:
            frame[name] = _continued(frame[name], courses.times.values)
    if courses.batch:
        first, *others = (frame[name] for name in courses.batch)
        batches = first.str.cat(others, sep=JOINT) if others else first
        frame = frame.assign(**{JOINT.join(courses.batch): batches})
    if courses.times is None:
        return frame, courses
    times = courses.times.within(batches.fillna(""))
    frame[courses.time] = times.values
    return frame, CourseColumns(times, courses.batch, courses.notes)


def course_faults(
    frame: pd.DataFrame, time: str | None, batch: str | None, path: Path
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
    repeated = known[known.duplicated(keep=False)] if time else known.iloc[:0]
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


def _batch_columns(
    frame: pd.DataFrame, names: list[str], times: Times, target: str | None
) -> Sequence[str] | None:
    """The target may help to name a batch, as a treatment does, but cannot be the batch."""

    def guess(names: list[str]) -> Sequence[str] | None:
        carried = {name: _continued(frame[name], times.values) for name in names[:_LEADING]}
        return guess_courses(frame[names].assign(**carried), times.values)

    found = guess(names)
    if found is None and target and target in frame:
        found = guess([target, *names])
    return None if found == (target,) else found


def _named_batch(frame: pd.DataFrame) -> list[str]:
    return [name] if (name := guess_batch(frame)) else []


def _continued(names: pd.Series, times: pd.Series) -> pd.Series:
    """Carry names down where only each course's first row has one, as with merged cells."""
    if not names.hasnans:
        return names
    restarts = ~(times.diff() > 0)
    return (
        names.ffill()
        if restarts.sum() <= len(names) / 2 and names.notna().equals(restarts)
        else names
    )
