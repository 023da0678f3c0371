"""From records or a table to the real, labelled samples that may be learned from."""

import re
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.courses import outer_batch
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.options import DataOptions
from inoculum.core.records import RecordSet
from inoculum.core.table import Roles, Table
from inoculum.io.selection import listed
from inoculum.io.tables.columns import as_text
from inoculum.io.text import find_column, name_key, parse_dates, parse_numbers
from inoculum.recipes.pipeline import Samples, fingerprints
from inoculum.recipes.study import Study

Task: TypeAlias = Literal["classes", "numbers"]

FEW_CLASSES, MAX_CLASSES = 12, 200
TABLE_SETTINGS = ("rank", "top", "min_depth")
_RESERVED = ["file", "label", "group", "role", "synthetic"]


def study_of_records(
    records: RecordSet, origin: Path, task: Task | None, options: DataOptions
) -> Study:
    rows = records.samples
    real = ((rows["role"] == "sample") & ~rows["synthetic"]).to_numpy()
    used = real & (rows["label"] != "").to_numpy()
    if not used.any():
        raise InputError(
            f"{origin} holds no real, labelled records.\nPut each class in a folder of its own, "
            "name a sample sheet with --samples, or draft one with `inspect --write-samples`."
        )
    target = options.target or "label"
    labels = rows["label"][used].rename(target)
    y, classes = _targets(labels, labels, origin, task, options)
    X = records.values if used.all() else records.values[used]
    names = rows[["file", "group"]]
    dates = pd.to_datetime(rows.get("date", pd.Series("", rows.index))[used], format="ISO8601")
    notes = [*records.notes, *_left_out(rows["synthetic"].sum(), "records")]
    notes += _numbers_note(y, target, task)
    if 0 < (loose := (names["group"][used] == "").sum()) < used.sum():
        notes.append(f"{loose} records have no group, and so each counts as independent.")
    return Study(
        samples=Samples(X, y, independent_groups(names["group"][used].to_numpy(), fingerprints(X))),
        target=target,
        classes=classes,
        names=names[used].reset_index(drop=True),
        sheet=rows[used].drop(columns=[*_RESERVED, target], errors="ignore").reset_index(drop=True),
        dates=dates.to_numpy().astype("datetime64[D]"),
        unlabelled=records.values[real & ~used],
        unlabelled_names=names[real & ~used].reset_index(drop=True),
        reading={"kind": records.kind, "reduction": records.reduction},
        checksums=records.checksums,
        notes=tuple(notes),
        records=records,
    )


def study_of_table(table: Table, origin: Path, task: Task | None, options: DataOptions) -> Study:
    frame = table.frame.mask(
        table.filled.drop(columns=table.roles.batch or []).reindex(
            columns=table.frame.columns, fill_value=False
        )
    )
    target = find_column(frame, options.target or "label")
    if target is None or target == table.roles.batch:
        others = [name for name in frame if name != table.roles.batch]
        fact = f"has '{target}' as its batch, and so" if target else "has"
        raise InputError(
            f"{origin} {fact} no column to predict.\nName one with --target: {listed(others, 20)}."
        )
    date_column, dates = _table_dates(table, origin, options)
    roles = _without(table.roles, target)
    group = roles.batch if outer_batch(roles.batch) == target else outer_batch(roles.batch)
    roles = _without(roles, group) if group else roles
    # A date lets a model look up the day's answer, and no new sample has that date.
    is_calendar = date_column in roles.categories or (date_column == roles.time and not roles.batch)
    roles = _without(roles, date_column) if date_column and is_calendar else roles
    if not roles.numbers and not roles.categories and not roles.time:
        raise InputError(f"{origin} has no column to predict {target} from.\nAdd measurements.")
    real = ~table.synthetic & has_measurement(frame, roles)
    used = real & frame[target].notna().to_numpy()
    if not used.any():
        raise InputError(f"{origin} has no real row with a measured {target}.\nCheck --target.")

    typed = table.spelling.cells.loc[frame.index] if table.spelling else frame
    y, classes = _targets(frame[target][used], typed[target][used], origin, task, options)
    inputs = {roles.time, roles.batch, *roles.numbers, *roles.categories}
    X = frame[[name for name in frame if name in inputs]]
    names = pd.DataFrame({"row": frame.index + 1, "group": frame.get(group, "")})
    groups = names["group"][used].to_numpy()
    # Rows of different batches often agree by design, as at the start; a row typed twice does not.
    copies = np.arange(len(y)) if roles.batch or len(roles.numbers) < 3 else fingerprints(X[used])
    notes = [*table.notes, *_left_out(table.synthetic.sum(), "rows")]
    notes += _numbers_note(y, target, task)
    if date_column and is_calendar:
        notes.append(
            f"The dates in '{date_column}' serve the checks, and are no input of the model."
        )
    if table.filled.any(axis=None):
        notes.append("Filled cells were blanked, and imputed again inside each fold.")
    if empty := int((~table.synthetic & ~real).sum()):
        notes.append(f"{empty} rows with no measurement to predict from are left out.")
    settings = {name: getattr(options, name) for name in TABLE_SETTINGS}
    return Study(
        samples=Samples(X[used], y, independent_groups(groups, copies)),
        target=target,
        classes=classes,
        names=names[used].reset_index(drop=True),
        sheet=frame[used]
        .drop(columns=[target, *filter(None, [roles.batch, group, date_column])], errors="ignore")
        .reset_index(drop=True),
        dates=dates[used],
        unlabelled=X[real & ~used],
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


def _targets(
    values: pd.Series, typed: pd.Series, origin: Path, task: Task | None, options: DataOptions
) -> tuple[Vector, list[str]]:
    """Floats and no classes, or codes and the classes that they stand for."""
    labels = as_text(typed) if values.dtype.kind == "f" else values
    classes, codes = np.unique_inverse(labels.to_numpy(str))
    if len(classes) < 2:
        raise InputError(
            f"Every labelled sample in {origin} has the {labels.name} '{classes[0]}', so there is "
            "nothing to tell apart.\nAdd samples of another class, or name another --target."
        )
    is_label = name_key(labels.name) in ("label", "class")
    coded = is_label or labels.str.match(r"0\d+$").any()
    if task == "numbers" or (task is None and not coded):
        numbers = values
        if values.dtype.kind != "f":
            numbers = parse_numbers(values.to_frame(), origin, options).iloc[:, 0]
        # A few words among many numbers are slips of the pen, not classes.
        share, count = numbers.notna().mean(), numbers.nunique()
        if task or (share == 1 and count > 2) or (share > 0.8 and count > 5):
            if numbers.hasnans:
                raise InputError(
                    f"{origin}: the {labels.name} '{labels[numbers.isna()].iloc[0]}' is not a "
                    "number.\nCorrect it or leave it empty, or pass --task classes."
                )
            return numbers.to_numpy(float), []
    if len(classes) > MAX_CLASSES or len(classes) == len(labels) > (FEW_CLASSES if is_label else 2):
        raise InputError(
            f"{origin} has {len(classes)} values of {labels.name} among {len(labels)} samples, "
            "too many to be classes.\nName another --target, or pass --task numbers."
        )
    return codes, classes.tolist()


def _numbers_note(y: Vector, target: str, task: Task | None) -> list[str]:
    """A few whole numbers may be doses, or the codes of strains."""
    if task or y.dtype.kind != "f" or np.any(y % 1) or len(np.unique(y)) > FEW_CLASSES:
        return []
    return [f"The {target} is taken as an amount. If its values name classes, pass --task classes."]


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
    cells = table.spelling.cells.loc[table.frame.index] if table.spelling else table.frame
    for name, column in cells.items():
        if name in (table.roles.batch, table.roles.time) or re.search("date|datum", name, re.I):
            # Doubt about a column that the user has left out must not stop the work.
            with nullcontext() if name in table.frame else suppress(InputError):
                dates = parse_dates(column, origin, options)
                if dates.notna().mean() > 0.8:
                    return name, dates.to_numpy().astype("datetime64[D]")
    return None, np.full(len(cells), "NaT", "datetime64[D]")


def _left_out(count: int, noun: str) -> list[str]:
    reason = "since they may descend from the very samples that are held out"
    return [f"{count} synthetic {noun} are left out, {reason}."] if count else []
