"""From records to the real, labelled samples that may be learned from."""

from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.notes import texts
from inoculum.core.options import DataOptions, TaskName
from inoculum.data.records import RecordSet
from inoculum.io.targets import read_targets, target_notes
from inoculum.models.recipe import Samples, fingerprints
from inoculum.training.study import Study, synthetic_notes

_RESERVED = ["file", "label", "group", "role", "synthetic"]


def study_of_records(
    records: RecordSet, origin: Path, task: TaskName | None, options: DataOptions
) -> Study:
    rows = records.samples
    real = ((rows["role"] == "sample") & ~rows["synthetic"]).to_numpy()
    used = real & (rows["label"] != "").to_numpy()
    if not used.any():
        raise InputError(
            f"{origin} holds no real, labelled records.\nPut each class in a folder of its own, "
            "name a sample sheet with `--samples`, or draft one with `inspect --write-samples`."
        )
    target = options.target or "label"
    labels = rows["label"][used].rename(target)
    y, classes = read_targets(labels, labels, origin, task, options)
    X = records.values if used.all() else records.values[used]
    names = rows[["file", "group"]]
    dates = pd.to_datetime(rows.get("date", pd.Series("", rows.index))[used], format="ISO8601")
    notes = [*texts(records.notes), *synthetic_notes(rows["synthetic"].sum(), "records")]
    notes += texts(target_notes(y, target, task))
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
