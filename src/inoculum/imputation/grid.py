"""Empty rows at regular times, which make a time course finer once they are filled."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note
from inoculum.data.courses import course_order
from inoculum.data.table import Table, batch_names
from inoculum.data.vocabulary import HOURS, parse_duration

MOST_NEW_ROWS = 200_000
MOST_NEW_CELLS = 2_000_000
SAME_TIME = 0.02  # of a step; 0.33 stands for a third


def with_grid(table: Table, every: str | float) -> Table:
    """`table` ordered by batch and time, with a row at every step within each batch's span.

    Batches that start together count from that start, and others from time zero, so that all
    share one grid. New rows are labelled past the rows of the file.
    """
    frame, time, batch = table.frame, table.roles.time, table.roles.batch
    if time is None:
        raise InputError(
            f"`--every {every}` needs times, and no column was found to hold them.\n"
            "Name the column with `--time`."
        )
    step, notes = _step(str(every), time, table.time_unit)
    batches, names = pd.factorize(batch_names(frame, table.roles))
    owners, times = _lacking_times(table, batches, step, every)
    if not len(times):
        notes.append(Decision(f"`--every {every}` adds no rows: each batch has those times."))
        return replace(table, notes=(*table.notes, *notes))

    start = len(table.spelling.cells) if table.spelling else frame.index.max() + 1
    labels = frame.index.append(pd.RangeIndex(start, start + len(times)))
    grown = frame.reindex(labels)
    grown.loc[labels[len(frame) :], time] = times
    batches = np.append(batches, owners)
    if batch:
        grown[batch] = names[batches]
    order = course_order(batches, grown[time].to_numpy())
    made = np.bincount(batches[: len(frame)], ~table.synthetic) == 0
    synthetic = np.append(table.synthetic, made[owners])
    filled = table.filled.reindex(labels, fill_value=False)
    filled.loc[labels[len(frame) :], time] = True
    return replace(
        table,
        frame=grown.iloc[order],
        synthetic=synthetic[order],
        filled=filled.iloc[order],
        notes=(*table.notes, *notes),
    )


def _lacking_times(
    table: Table, batches: Vector, step: float, every: str | float
) -> tuple[Vector, Vector]:
    """The batch and the time of each point of the grid that has no row yet."""
    times = table.frame[table.roles.time]
    spans = times.groupby(batches).agg(["min", "max"])
    origin = spans["min"].iloc[0] if spans["min"].nunique() == 1 else 0
    firsts = np.ceil((spans["min"].to_numpy() - origin) / step)
    counts = np.floor((spans["max"].to_numpy() - origin) / step) - firsts + 1
    _refuse_too_many(counts.sum(), table.frame.shape[1], every, len(times))

    owners = np.repeat(np.arange(len(spans)), counts.astype(int))
    ticks = np.arange(len(owners)) + (firsts - (np.cumsum(counts) - counts))[owners]
    steps = (times.to_numpy() - origin) / step
    near = np.abs(steps - np.round(steps)) <= SAME_TIME
    taken = pd.MultiIndex.from_arrays([batches[near], np.round(steps[near])])
    fresh = ~pd.MultiIndex.from_arrays([owners, ticks]).isin(taken)
    return owners[fresh], np.round(origin + ticks[fresh] * step, 10)


def _step(every: str, time: str, unit: str | None) -> tuple[float, list[Note]]:
    """The step in the unit of the time column, and a note if it had to be converted."""
    length, own = parse_duration(every) or (0, None)
    if length <= 0:
        raise InputError(
            f"`--every {every}` is no length of time above zero.\n"
            f"Give one such as 6h, 30min or 0.5d, or a plain number in the unit of {time!r}."
        )
    if own is None or own == unit:
        return length, []
    if unit is None:
        raise InputError(
            f"`--every {every}` is in {own}, and the column {time!r} does not state its unit.\n"
            f"Give a plain number in that column's unit, or rename it, as in '{time} (h)'."
        )
    step = length * HOURS[own] / HOURS[unit]
    what = f"The column {time!r} counts in {unit}, so `--every {every}` is a step of {step:.6g}."
    return step, [Decision(what)]


def _refuse_too_many(rows: float, columns: int, every: str | float, present: int) -> None:
    most = max(min(MOST_NEW_ROWS, MOST_NEW_CELLS // columns), 2 * present)
    if rows > most:
        raise InputError(
            f"`--every {every}` asks for {rows:,.0f} rows, and this table's limit is {most:,}.\n"
            "Give a longer step, or fewer batches with `--where`."
        )
