"""From records or a table to the real, labelled samples that may be learned from."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.options import DataOptions
from inoculum.core.records import RecordSet
from inoculum.core.table import Roles, Table
from inoculum.io.selection import listed
from inoculum.io.text import find_column, name_key, parse_dates, parse_numbers
from inoculum.recipes.pipeline import Samples, fingerprints
from inoculum.recipes.study import Study

Task: TypeAlias = Literal["classes", "numbers"]

MAX_CLASSES = 200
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
            "or draft a sample sheet with `inoculum inspect --write-samples`."
        )
    target = options.target or "label"
    y, classes = _targets(rows["label"][used].rename(target), origin, task, options)
    X = records.values if used.all() else records.values[used]
    names = rows[["file", "group"]]
    dates = pd.to_datetime(rows.get("date", pd.Series("", rows.index))[used], format="ISO8601")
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
        notes=(*records.notes, *_left_out(rows["synthetic"].sum(), "records")),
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
        raise InputError(
            f"{origin} has no column to predict.\nName one with --target, other than the batch: "
            f"{listed(frame.columns, 20)}."
        )
    roles = _without(table.roles, target)
    measured = [name for name in (*roles.numbers, *roles.categories) if name not in roles.constants]
    if not roles.numbers and not roles.categories and not roles.time:
        raise InputError(f"{origin} has no column to predict {target} from.\nAdd measurements.")
    real = ~table.synthetic & (frame[measured].notna().any(axis=1).to_numpy() | (not measured))
    used = real & frame[target].notna().to_numpy()
    if not used.any():
        raise InputError(f"{origin} has no real row with a measured {target}.\nCheck --target.")

    y, classes = _targets(frame[target][used], origin, task, options)
    X = frame[[name for name in frame if name != target and name not in roles.identifiers]]
    names = pd.DataFrame({"row": frame.index + 1, "group": frame.get(roles.batch, "")})
    groups = names["group"][used].to_numpy()
    # Rows of different batches often agree by design, as at the start; a row typed twice does not.
    copies = np.arange(len(y)) if roles.batch or len(roles.numbers) < 3 else fingerprints(X[used])
    notes = [*table.notes, *_left_out(table.synthetic.sum(), "rows")]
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
        .drop(columns=[target, *filter(None, [roles.batch])])
        .reset_index(drop=True),
        dates=_table_dates(table, origin, options)[used],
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


def _targets(
    labels: pd.Series, origin: Path, task: Task | None, options: DataOptions
) -> tuple[Vector, list[str]]:
    """Floats and no classes, or codes and the classes that they stand for."""
    if labels.dtype.kind == "f":
        numbers, labels = labels, labels.map("{:.12g}".format)
    else:
        numbers = parse_numbers(labels.to_frame(), origin, options).iloc[:, 0]
    classes, codes = np.unique_inverse(labels.to_numpy(str))
    if len(classes) < 2:
        raise InputError(
            f"Every labelled sample in {origin} has the {labels.name} '{classes[0]}', so there is "
            "nothing to tell apart.\nAdd samples of another class, or name another --target."
        )
    coded = name_key(labels.name) in ("label", "class") or labels.str.match(r"0\d").any()
    # A few words among many numbers are slips of the pen, not classes.
    numeric = numbers.notna().all() or (numbers.nunique() > 5 and numbers.notna().mean() > 0.8)
    if task == "numbers" or (task is None and numeric and len(classes) > 2 and not coded):
        if numbers.hasnans:
            raise InputError(
                f"{origin}: the {labels.name} '{labels[numbers.isna()].iloc[0]}' is not a number.\n"
                "Correct it or leave it empty, or pass --task classes."
            )
        return numbers.to_numpy(float), []
    if len(classes) > MAX_CLASSES or (len(classes) == len(labels) > 2):
        raise InputError(
            f"{origin} has {len(classes)} values of {labels.name} among {len(labels)} samples, "
            "too many to be classes.\nName another --target, or pass --task numbers."
        )
    return codes, classes.tolist()


def _without(roles: Roles, target: str) -> Roles:
    """If the target is a part, the others count as shares of their own sum, which hides it."""
    lists = {
        field: tuple(name for name in names if name != target)
        for field, names in vars(roles).items()
        if isinstance(names, tuple)
    }
    time = None if roles.time == target else roles.time
    return replace(roles, **lists, time=time, total=None if target in roles.parts else roles.total)


def _table_dates(table: Table, origin: Path, options: DataOptions) -> Vector:
    """From the first column, as typed, that is named as a date or is the batch, and holds dates."""
    cells = table.spelling.cells.loc[table.frame.index] if table.spelling else table.frame
    for name, column in cells.items():
        if name in (table.roles.batch, table.roles.time) or re.search("date|datum", name, re.I):
            dates = parse_dates(column, origin, options)
            if dates.notna().mean() > 0.8:
                return dates.to_numpy().astype("datetime64[D]")
    return np.full(len(cells), "NaT", "datetime64[D]")


def _left_out(count: int, noun: str) -> list[str]:
    reason = "since they may descend from the very samples that are held out"
    return [f"{count} synthetic {noun} are left out, {reason}."] if count else []
