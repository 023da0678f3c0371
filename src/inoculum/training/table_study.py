"""From a table to the real rows with a target, and the columns that may predict it."""

import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import DataOptions, TaskName
from inoculum.data.roles import outer_batch
from inoculum.data.table import Roles, Table
from inoculum.io.targets import read_targets, target_notes
from inoculum.io.text import find_column, parse_dates
from inoculum.models.samples import Context, Samples, fingerprints
from inoculum.training.study import Study, synthetic_notes

TABLE_SETTINGS = ("rank", "top", "min_depth")


def study_of_table(
    table: Table, origin: Path, task: TaskName | None, options: DataOptions
) -> Study:
    frame = table.measured_cells()
    target = _target_column(table, origin, options)
    date_column, dates = _table_dates(table, origin, options)
    roles, group, calendar = _input_roles(table.roles, target, date_column)
    if not roles.numbers and not roles.categories and not roles.time:
        raise InputError(f"{origin} has no column to predict {target} from.\nAdd measurements.")
    real = ~table.synthetic & has_measurement(frame, roles)
    used = real & frame[target].notna().to_numpy()
    if not used.any():
        raise InputError(f"{origin} has no real row with a measured {target}.\nCheck `--target`.")

    typed = typed_cells(table, frame)
    y, classes = read_targets(frame[target][used], typed[target][used], origin, task, options)
    inputs = {roles.time, roles.batch, *roles.numbers, *roles.categories}
    X = frame[[name for name in frame if name in inputs]]
    names = pd.DataFrame({"row": frame.index + 1, "group": frame.get(group, "")})
    groups = names["group"][used].to_numpy()
    # Rows of different batches often agree by design, as at the start; a row typed twice does not.
    copies = np.arange(len(y)) if roles.batch or len(roles.numbers) < 3 else fingerprints(X[used])
    notes = [
        *table.notes,
        *synthetic_notes(table.synthetic.sum(), "rows"),
        *target_notes(y, target, task),
        *_input_notes(table, calendar, real),
    ]
    not_in_sheet = [name for name in (target, roles.batch, group, date_column) if name is not None]
    settings = {name: getattr(options, name) for name in TABLE_SETTINGS}
    return Study(
        samples=Samples.real(
            X[used], y, independent_groups(groups, copies), classes, dates=dates[used]
        ),
        target=target,
        names=names[used].reset_index(drop=True),
        sheet=frame[used].drop(columns=not_in_sheet, errors="ignore").reset_index(drop=True),
        unlabelled=X[real & ~used],
        unlabelled_context=Context(synthetic=table.synthetic, dates=dates).take(real & ~used),
        unlabelled_names=names[real & ~used].reset_index(drop=True),
        reading={
            "kind": "table",
            "roles": roles,
            "time_unit": table.time_unit,
            "options": settings,
        },
        checksums=table.checksums,
        notes=tuple(notes),
        roles=roles,
    )


def has_measurement(frame: pd.DataFrame, roles: Roles) -> Vector:
    """Which rows hold more than their time and what their whole batch shares."""
    constants = set(roles.constants)
    measured = [name for name in (*roles.numbers, *roles.categories) if name not in constants]
    return frame[measured].notna().any(axis=1).to_numpy() | (not measured)


def typed_cells(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    """The rows of `frame` as the table's file spelled them, if it came from one."""
    return table.spelling.cells.loc[frame.index] if table.spelling else frame


def _target_column(table: Table, origin: Path, options: DataOptions) -> str:
    target = find_column(table.frame, options.target or "label")
    if target is None or target == table.roles.batch:
        others = [name for name in table.frame if name != table.roles.batch]
        fact = f"has '{target}' as its batch, and so" if target else "has"
        raise InputError(
            f"{origin} {fact} no column to predict.\n"
            f"Name one with `--target`: {listed(others, 20)}."
        )
    return target


def _input_roles(
    roles: Roles, target: str, date_column: str | None
) -> tuple[Roles, str | None, str | None]:
    """The roles of the model's inputs, the column of groups, and the dates that are no input."""
    roles = _without(roles, target)
    group = roles.batch if outer_batch(roles.batch) == target else outer_batch(roles.batch)
    roles = _without(roles, group) if group else roles
    # A date lets a model look up the day's answer, and no new sample has that date.
    is_calendar = date_column in roles.categories or (date_column == roles.time and not roles.batch)
    if date_column and is_calendar:
        return _without(roles, date_column), group, date_column
    return roles, group, None


def _input_notes(table: Table, calendar: str | None, real: Vector) -> list[Note]:
    made = []
    if calendar:
        made.append(f"The dates in '{calendar}' serve the checks, and are no input of the model.")
    if table.filled.any(axis=None):
        made.append("Filled cells were blanked, and imputed again inside each fold.")
    if empty := int((~table.synthetic & ~real).sum()):
        made.append(f"{empty} rows with no measurement to predict from are left out.")
    return list(map(Decision, made))


def _without(roles: Roles, target: str) -> Roles:
    """If the target is a part, the others count as shares of their own sum, which hides it."""
    lists: dict[str, Any] = {
        field: tuple(name for name in names if name != target)
        for field, names in vars(roles).items()
        if isinstance(names, tuple)
    }
    time = None if roles.time == target else roles.time
    return replace(roles, **lists, time=time, total=None if target in roles.parts else roles.total)


def _table_dates(table: Table, origin: Path, options: DataOptions) -> tuple[str | None, Vector]:
    """The first column that is named as a date or is the batch or time, and holds dates."""
    cells = typed_cells(table, table.frame)
    for name, column in cells.items():
        if name in (table.roles.batch, table.roles.time) or re.search("date|datum", name, re.I):
            # Doubt about a column that the user has left out must not stop the work.
            with nullcontext() if name in table.frame else suppress(InputError):
                dates = parse_dates(column, origin, options)
                if dates.notna().mean() > 0.8:
                    return name, dates.to_numpy().astype("datetime64[D]")
    return None, np.full(len(cells), "NaT", "datetime64[D]")
