"""Reading the batches of a forecast, and telling the running ones from the past ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed, prefixed
from inoculum.curves.condition import changing_columns, parse_condition
from inoculum.data.parts import to_shares
from inoculum.data.roles import outer_batch
from inoculum.data.table import Table
from inoculum.forecasting.request import ForecastRequest
from inoculum.io.selection import rows_where
from inoculum.io.tables.courses import course_faults
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.tables.writing import spell_times
from inoculum.io.text import find_column, name_key

RUNNING, UNNAMED = "Running batch: ", "the running batch"
FEWEST_BATCHES = 3
_GOING = "running active ongoing inprogress fermenting current open live underway unfinished"
_OVER = "past done finished complete completed ended closed historic historical bottled packaged"
_NEARLY = 0.9
_CHANGE = "`--running` takes their names, as in T1,T2, or COLUMN=VALUE, or a file."


@dataclass(frozen=True)
class Cellar:
    """Both tables have the same roles, with a time and a batch. `past` may have no rows.

    `unit` is the column that names a course: a batch with all its replicates, if there are enough.
    """

    past: Table
    running: Table
    unit: str
    notes: tuple[Note, ...]

    @property
    def checksums(self) -> dict[str, str]:
        return {**self.past.checksums, **self.running.checksums}


def read_cellar(request: ForecastRequest) -> Cellar:
    """No batch is on both sides."""
    table, origin = load_table(request.table, request), origin_of(request.table)
    if table.roles.time is None:
        raise InputError(
            f"{origin} has no time column that was recognised, and a forecast needs batches "
            f"sampled over time.\nGive `--time` one of: {listed(table.frame, 30)}."
        )
    table = _with_batch(table, origin.stem)
    outer = outer_batch(table.roles.batch)
    is_enough = table.real_rows().frame[outer].nunique() >= FEWEST_BATCHES
    unit, status = str(outer if is_enough else table.roles.batch), _status_column(table)
    given = request.running
    if isinstance(given, Path) and given.resolve() == origin.resolve():
        given = None
    if isinstance(given, pd.DataFrame | Path):
        past, running, notes = _with_own_file(table, given, unit, request)
        status = status or _status_column(running)
    else:
        if given:
            rows, status, notes = *_named_rows(table, given, unit, origin, status), []
        else:
            names, why = _unfinished(table, unit, status, request)
            rows = table.frame[unit].isin(names)
            notes = [Decision(f"Taken to be running: {listed(names, 20)}.", why, _CHANGE)]
            notes = notes if names else []
        past, running = table.take(~rows.to_numpy()), table.take(rows.to_numpy())
    roles = table.roles.without(status) if status else table.roles
    return Cellar(
        replace(past, roles=roles), replace(running, roles=roles), unit, (*table.notes, *notes)
    )


def _with_batch(table: Table, name: str) -> Table:
    """A table with no batch column is the log of one batch."""
    if table.roles.batch:
        return table
    note = Decision(
        "The table is taken as one batch, since no column of batches was recognised.",
        change="`--group` names one, and `--layout curves-in-columns` reads one a column.",
    )
    return replace(
        table,
        notes=(*table.notes, note),
        frame=table.frame.assign(batch=name),
        filled=table.filled.assign(batch=False),
        roles=replace(table.roles.without("batch"), batch="batch"),
    )


def _with_own_file(
    table: Table, data: Path | pd.DataFrame, unit: str, request: ForecastRequest
) -> tuple[Table, Table, list[Note]]:
    """Options that choose rows and columns apply to the past batches, not to these samples."""
    own = replace(request, where=(), columns=(), ignore=(), sheet=None, layout=None, target=None)
    roles = table.roles
    running = load_new_rows(data, own, roles, table.time_unit, table.reading)
    names = running.frame[unit].dropna().unique()
    if len(names) < 2:
        name = next(iter(names), UNNAMED)
        running = replace(running, frame=running.frame.astype({unit: object}).fillna({unit: name}))
    apart = roles.batch if running.frame[roles.batch].nunique() > 1 else None
    if faults := course_faults(running.frame, roles.time, apart, origin_of(data)):
        raise faults[0]
    notes = [prefixed(RUNNING, note) for note in running.notes]
    is_twice = table.frame[unit].isin(names)
    if is_twice.any():
        twice = listed(table.frame.loc[is_twice, unit].unique())
        notes.append(Decision(f"A running batch does not count among the past ones: {twice}."))
    return table.take(~is_twice.to_numpy()), running, notes


def _named_rows(
    table: Table, given: Sequence[str], unit: str, origin: Path, status: str | None
) -> tuple[pd.Series, str | None]:
    """The rows of the batches that `given` names, and the column that only says which they are."""
    frame, known = table.frame, {name_key(name): name for name in table.frame[unit].unique()}
    words = list(given)
    if len(words) == 1 and name_key(words[0]) not in known:
        if words[0] == "all":
            return frame[unit].notna(), status
        if "=" in words[0]:
            cells = table.spelling.cells.reindex(frame.index) if table.spelling else frame
            is_last = ~frame.sort_values(table.roles.time)[unit].duplicated(keep="last")
            matches = rows_where(cells, words, origin)
            chosen = matches & is_last if (matches & is_last).any() else matches
            return frame[unit].isin(frame.loc[chosen, unit]), find_column(
                frame, words[0].split("=")[0]
            )
        words = words[0].split(",")
    if unknown := [word for word in words if name_key(word) not in known]:
        raise InputError(
            f"`--running` gives {listed(unknown)}, which is neither a file nor a batch of {origin}."
            f"\nCheck the path, or choose from: {listed(known.values(), 30)}."
        )
    return frame[unit].isin([known[name_key(word)] for word in words]), status


def _status_column(table: Table) -> str | None:
    """One whose words say that batches are under way, or whose name does, over yes and no."""
    for name in (*table.roles.categories, *table.roles.identifiers, *table.roles.constants):
        if _says_running(table.frame[name]).any():
            return name
    return None


def _says_running(cells: pd.Series) -> pd.Series:
    words, going, over = cells.dropna().map(name_key), _GOING.split(), _OVER.split()
    yes = words.isin(["yes", "y", "true", "1", "1.0", "x"])
    no = words.isin(["no", "n", "false", "0", "0.0"])
    if name_key(cells.name) in going + over and (yes | no).all():
        return yes if name_key(cells.name) in going else no
    is_status = words.isin(over).any() or name_key(cells.name).endswith(("status", "state"))
    return words.isin(going) & is_status


def _unfinished(
    table: Table, unit: str, status: str | None, request: ForecastRequest
) -> tuple[list[str], str]:
    """The batches that are under way, and the evidence."""
    frame = table.frame.sort_values(table.roles.time)
    if status:
        going = _says_running(frame[status]).groupby(frame[unit]).last()
        why = f"The column '{status}' says so."
    elif (target := find_column(frame, request.target or "")) and is_outcome(table, target):
        going, why = frame.groupby(unit)[target].count() == 0, f"They have no '{target}' yet."
    elif (going := _sampled_lately(table, unit)) is not None:
        why = "Only they were sampled near the table's last date."
    else:
        going = _short_of_the_end(table, unit, request.until)
        going = going.reindex(frame[unit].unique(), fill_value=True)
        goal = "the condition, or of " if request.until else ""
        why = f"Their samples stop short of {goal}the end of a course."
    if request.target and going.all():  # an outcome is learned from those that ran longest
        going = ~_ran_in_full(frame.groupby(unit)[table.roles.time].max())
    if not (going.any() or request.target):
        raise InputError(
            f"Every batch of {origin_of(request.table)} looks finished.\n"
            f"Say which ones to forecast: {_CHANGE}"
        )
    return list(going.index[going]), why


def is_outcome(table: Table, name: str) -> bool:
    """Whether the column has one value a batch, and is no measure that changes."""
    values = table.frame.groupby(table.roles.batch)[name].nunique()
    return bool((values > 1).sum() <= 0.1 * (values > 0).sum())


def _sampled_lately(table: Table, unit: str) -> pd.Series | None:
    """None without dates, or if they show no batches that ended before others began."""
    if table.spelling is None or table.spelling.starts is None:
        return None
    frame = table.frame
    starts = frame[table.roles.batch].map(table.spelling.starts)
    moments = pd.to_datetime(pd.Series(spell_times(frame, table), frame.index), format="ISO8601")
    by_batch = moments.sort_values().groupby(frame[unit])
    pause = 2 * by_batch.diff().groupby(frame[unit]).max().median()
    first, last = starts.groupby(frame[unit]).min(), by_batch.max()
    lately = last >= last.max() - max(pause, (last - first).median() / 5)
    return lately if (last[~lately] < first.max()).any() else None


def _short_of_the_end(table: Table, unit: str, until: str | None) -> pd.Series:
    """A batch is over if it ran as long as its like, or stopped early where they ended.

    Where most finished batches ran for one planned time, none is taken to have stopped early.
    """
    frame, roles = to_shares(table.frame, table.roles)
    totals, time = changing_columns(frame, table.roles), str(roles.time)
    condition = until and parse_condition(until, totals, table.time_unit)
    columns = list(dict.fromkeys(condition.columns)) if condition else list(totals)
    means = frame.groupby([unit, time])[columns].mean().dropna(how="all").reset_index(time)
    batches = means.groupby(unit)
    first, last = batches.first(), batches.last()
    ends, change = last[time], (last - first)[columns]
    if len(ends) <= FEWEST_BATCHES:
        return ends.notna()

    if condition:
        condition = condition.with_tolerances(frame, roles)[0]
        is_done = batches.apply(
            lambda rows: condition.holds(
                rows[time].to_numpy(), rows[condition.columns].to_numpy()
            ).any()
        )
    else:
        late = means[means[time] <= means.index.map(0.75 * ends)].groupby(unit).last()
        is_done = ((last - late)[columns].abs() <= 0.1 * change.abs()).mean(axis=1) >= 0.5

    kinds = [
        frame.groupby(unit)[name].first() for name in roles.categories if name in roles.constants
    ]
    is_long = _ran_in_full(ends)
    for kind in kinds:
        own = ends.groupby(kind).transform(_ran_in_full).astype(bool)
        is_long |= (
            own & is_done & ((own & is_done).groupby(kind).transform("sum") >= FEWEST_BATCHES)
        )
    planned = (ends >= 0.98 * ends.max()).sum()
    if is_long.all() or not (planned >= FEWEST_BATCHES or is_done[is_long].mean() > 0.5):
        if is_done.sum() < FEWEST_BATCHES:
            return ends.notna()
        # With no condition to miss, a batch that ran as long as the finished ones is over too.
        return ~is_done if condition else ~is_done & (ends < _NEARLY * ends[is_done].median())
    if planned >= max(FEWEST_BATCHES, (is_done & ~is_long).sum()):
        return ~is_long
    progress = (change / change[is_long].median()).replace([np.inf, -np.inf], np.nan)
    return ~(is_long | (is_done & (progress.median(axis=1) >= _NEARLY)))


def _ran_in_full(ends: pd.Series) -> pd.Series:
    return ends >= _NEARLY * ends.nlargest(FEWEST_BATCHES).median()
