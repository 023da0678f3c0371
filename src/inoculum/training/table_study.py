"""From a table to the real rows with a target, and the columns that may predict it."""

import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import DataOptions, TrainingTask
from inoculum.data.copies import fingerprints
from inoculum.data.replicates import table_replicates
from inoculum.data.roles import outer_batch
from inoculum.data.table import Roles, Table
from inoculum.data.vocabulary import names_a_replicate, run_order_candidates
from inoculum.io.records.sheet import control_role
from inoculum.io.tables.reading_file import TAXA_OPTIONS
from inoculum.io.targets import read_targets, target_notes
from inoculum.io.text import find_column, parse_dates
from inoculum.models.samples import Context, Samples
from inoculum.models.tasks import task_of
from inoculum.training.controls import table_controls
from inoculum.training.study import Study, synthetic_notes

_ROLES = {
    **dict.fromkeys(("sample", "samples", "unknown", "standard"), "sample"),
    **dict.fromkeys(("exclude", "excluded"), "exclude"),
}


def study_of_table(
    table: Table, origin: Path, task: TrainingTask | None, options: DataOptions
) -> Study:
    frame = table.measured_cells()
    target = _target_column(table, origin, options)
    date_column, moments = _table_dates(table, origin, options)
    roles, group, calendar = _input_roles(table.roles, target, date_column)
    kinds, role_column = _row_roles(frame, roles, target)
    order = _run_order(table, target)
    bookkeeping = [name for name in (role_column, None if order is None else order.name) if name]
    roles = reduce(Roles.without, bookkeeping, roles)
    if not roles.numbers and not roles.categories and not roles.time:
        raise InputError(f"{origin} has no column to predict {target} from.\nAdd measurements.")
    measured = ~table.synthetic & has_measurement(frame, roles)
    real = measured & (kinds == "sample")
    used = real & frame[target].notna().to_numpy()
    if not used.any():
        raise InputError(f"{origin} has no real row with a measured {target}.\nCheck `--target`.")

    typed = typed_cells(table, frame)
    y, classes = read_targets(frame[target][used], typed[target][used], origin, task, options)
    names = pd.DataFrame({"row": frame.index + 1, "group": frame.get(group, "")})
    notes = [
        *table.notes,
        *synthetic_notes(table.synthetic.sum(), "rows"),
        *target_notes(y, target, task),
        *_input_notes(table, calendar, bookkeeping, measured),
        *_control_notes(frame, kinds),
    ]
    groups = names["group"][used].to_numpy(object)
    if not options.group and (replicates := table_replicates(frame[used], roles, y, groups)):
        groups = names.loc[used, "group"] = replicates.groups
        notes.append(replicates.decision)
        roles, naming = _without_names(roles, frame, replicates.column)
        notes += [Decision(f"'{name}' names replicates, and is no input.") for name in naming]

    inputs = {roles.time, roles.batch, *roles.numbers, *roles.categories}
    X = frame[[name for name in frame if name in inputs]]
    # Rows of different batches often agree by design, as at the start; a row typed twice does not.
    copies = np.arange(len(y)) if roles.batch or len(roles.numbers) < 3 else fingerprints(X[used])
    times = pd.Series(moments) if order is None else order
    ranks = times.rank(method="dense").to_numpy(float) - 1 if times.notna().any() else None
    dates = moments.astype("datetime64[D]")
    context = Context(synthetic=table.synthetic, dates=dates, run_order=ranks)
    if roles.time:
        context = replace(context, ages=frame[roles.time].to_numpy(float), age_name=roles.time)
    runs, controls = measured & (kinds != "exclude"), None
    if (kinds[runs] != "sample").any():
        controls = table_controls(frame.loc[runs, list(roles.numbers)], kinds[runs], order)
    not_in_sheet = [*filter(None, (target, roles.batch, group, date_column)), *bookkeeping]
    settings = {name: table.reading.options.get(name) for name in TAXA_OPTIONS}
    return Study(
        samples=Samples(
            X[used],
            y,
            task_of(y, classes),
            replace(context.take(used), groups=independent_groups(groups, copies)),
        ),
        target=target,
        names=names[used].reset_index(drop=True),
        sheet=frame[used].drop(columns=not_in_sheet, errors="ignore").reset_index(drop=True),
        unlabelled=X[real & ~used],
        unlabelled_context=context.take(real & ~used),
        unlabelled_names=names[real & ~used].reset_index(drop=True),
        reading={
            "kind": "table",
            "roles": roles,
            "time_unit": table.time_unit,
            "options": settings,
            "meaning": table.reading.meaning(roles.measures).as_plain(),
        },
        checksums=table.checksums,
        notes=tuple(notes),
        roles=roles,
        controls=controls,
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
            f"Name one with `--target`: {listed(others, 20)}. "
            "If all the rows are good, pass `--task normal`."
        )
    return target


def _input_roles(
    roles: Roles, target: str, date_column: str | None
) -> tuple[Roles, str | None, str | None]:
    """The roles of the model's inputs, the column of groups, and the dates that are no input."""
    roles = roles.without(target)
    group = roles.batch if outer_batch(roles.batch) == target else outer_batch(roles.batch)
    roles = roles.without(group) if group else roles
    # A date lets a model look up the day's answer, and no new sample has that date.
    is_calendar = date_column in roles.categories or (date_column == roles.time and not roles.batch)
    if date_column and is_calendar:
        return roles.without(date_column), group, date_column
    return roles, group, None


def _without_names(
    roles: Roles, frame: pd.DataFrame, column: str | None
) -> tuple[Roles, list[str]]:
    """A model would look the answer up by a sample's name, which no new sample has."""
    naming = [
        name
        for name in roles.measures
        if name == column or (names_a_replicate(name) and frame[name].nunique() <= len(frame) / 4)
    ]
    if len(naming) == len(roles.measures):
        return roles, []
    rest = reduce(Roles.without, naming, roles)
    return replace(rest, identifiers=(*roles.identifiers, *naming)), naming


def _row_roles(frame: pd.DataFrame, roles: Roles, target: str) -> tuple[Vector, str | None]:
    """Each row's role as a sample sheet would give it, and the column that states them, if any."""

    def cells(name: str) -> pd.Series:
        return frame[name].astype("string").fillna("")

    def controls(name: str) -> pd.Series:
        return cells(name).map({cell: control_role(cell) for cell in cells(name).unique()})

    def stated(name: str) -> pd.Series:
        return cells(name).str.casefold().map(_ROLES).fillna(controls(name))

    kinds = controls(target)
    if frame[target][kinds == ""].nunique() < 2:
        kinds[:] = ""  # telling samples from blanks is the task
    for name in (*roles.identifiers, *roles.categories):
        # A treatment may be called blank, and a blank with an amount is a calibration level.
        named = controls(name)
        kinds = kinds.mask((kinds == "") & (frame[target].isna() | (named == "qc")), named)
    stating = (
        name
        for name in roles.categories
        if (stated(name) == "sample").any() and ((stated(name) != "") | frame[name].isna()).all()
    )
    if column := next(stating, None):
        kinds = kinds.mask(stated(column) != "", stated(column))
    return kinds.replace("", "sample").to_numpy(str), column


def _control_notes(frame: pd.DataFrame, kinds: Vector) -> list[Note]:
    called = {"blank": "Blanks", "qc": "QC rows", "exclude": "Excluded rows"}
    change = "To learn from them, give them the value `sample` in a column `role`."
    return [
        Decision(f"{text} are not learned from: row {listed(rows + 1, 5)}.", change=change)
        for kind, text in called.items()
        if len(rows := frame.index[kinds == kind])
    ]


def _run_order(table: Table, target: str) -> pd.Series | None:
    """A column that is named as the order of the runs, and gives most rows their own number."""
    for name in run_order_candidates(name for name in table.frame if name != target):
        numbers = pd.to_numeric(table.frame[name], errors="coerce")
        if numbers.nunique() > 0.8 * np.sum(~table.synthetic) and not (numbers % 1 > 0).any():
            return numbers
    return None


def _input_notes(
    table: Table, calendar: str | None, bookkeeping: list[str], real: Vector
) -> list[Note]:
    made = [f"'{name}' describes the runs, and is no input of the model." for name in bookkeeping]
    if calendar:
        made.append(f"The dates in '{calendar}' serve the checks, and are no input of the model.")
    if table.filled.any(axis=None):
        made.append("Filled cells were blanked, and imputed again inside each fold.")
    if empty := int((~table.synthetic & ~real).sum()):
        made.append(f"{empty} rows with no measurement to predict from are left out.")
    return list(map(Decision, made))


def _table_dates(table: Table, origin: Path, options: DataOptions) -> tuple[str | None, Vector]:
    """The first column that is named as a date or is the batch or time, and holds dates."""
    cells = typed_cells(table, table.frame)
    for name, column in cells.items():
        if name in (table.roles.batch, table.roles.time) or re.search("date|datum", name, re.I):
            # Doubt about a column that the user has left out must not stop the work.
            with nullcontext() if name in table.frame else suppress(InputError):
                dates = parse_dates(column, origin, options)
                if dates.notna().mean() > 0.8:
                    return name, dates.to_numpy().astype("datetime64[s]")
    return None, np.full(len(cells), "NaT", "datetime64[s]")
