"""What `train` learns from, in one form for records and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import DataOptions, TrainingTask
from inoculum.data.records import HEADER, RecordSet
from inoculum.data.table import Roles
from inoculum.io.targets import target_notes
from inoculum.models.mixtures import read_mixtures
from inoculum.models.samples import Context, Inputs, Samples, context_of, labelled_records
from inoculum.models.tasks import Task
from inoculum.training.controls import Controls

_RESERVED = ["file", "label", "group", "role", "synthetic"]


@dataclass(frozen=True)
class Study:
    """The real, labelled samples, with a row of `names` and `sheet` for each.

    `names` has `file` or `row`, and `group` as typed. `sheet` has the other things known about
    the samples. `records` holds every record, blanks too, and is None for a table, whose input
    columns have `roles` and whose blanks and QC rows are `controls`. `reading` is what `predict`
    needs to read new data in the same way.
    """

    samples: Samples
    target: str
    names: pd.DataFrame
    sheet: pd.DataFrame
    unlabelled: Inputs
    unlabelled_context: Context
    unlabelled_names: pd.DataFrame
    reading: Mapping[str, Any]
    checksums: Mapping[str, str]
    notes: tuple[Note, ...]
    records: RecordSet | None = None
    roles: Roles | None = None
    controls: Controls | None = None

    @property
    def task(self) -> Task:
        return self.samples.task

    @property
    def classes(self) -> Sequence[str]:
        """Those that were measured."""
        return self.task.classes[: self.samples.strata.max() + 1]

    @property
    def dates(self) -> Vector:
        dates = self.samples.context.dates
        return np.full(len(self.samples), "NaT", "datetime64[D]") if dates is None else dates

    @property
    def noun(self) -> str:
        return "rows" if self.records is None else "records"

    @property
    def has_traces(self) -> bool:
        return self.records is not None and len(self.records.axes) == 1

    @property
    def grouped(self) -> bool:
        return bool((self.names["group"] != "").any())

    @property
    def group_count(self) -> int:
        return int(self.samples.groups.max()) + 1

    @property
    def drifts(self) -> bool | None:
        return False if self.records is None else self.records.drifts

    @property
    def input_columns(self) -> list[str]:
        """The columns of a table that the model predicts from; none for records."""
        roles = self.roles or Roles()
        return [name for name in (roles.time, *roles.numbers, *roles.categories) if name]

    def name(self, position: int) -> str:
        name = self.names.iloc[position, 0]
        return f"row {name}" if self.records is None else str(name)


def with_mixtures(study: Study, task: TrainingTask | None, most: int | None) -> Study:
    """If its labels are made of parts, or mixtures of up to `most` of them are to be called."""
    if (found := read_mixtures(study.samples.y, study.classes, task, most)) is None:
        return study
    mixtures, y, notes = found
    samples = replace(study.samples, y=y, task=mixtures)
    return replace(study, samples=samples, notes=(*study.notes, *notes))


def synthetic_notes(count: int, noun: str) -> list[Note]:
    reason = "They may descend from the very samples that are held out."
    return [Decision(f"{count} synthetic {noun} are left out.", reason)] if count else []


def study_of_records(
    records: RecordSet, origin: Path, task: TrainingTask | None, options: DataOptions
) -> Study:
    rows = records.samples
    real = ((rows["role"] == "sample") & ~rows["synthetic"]).to_numpy()
    used = real & (rows["label"] != "").to_numpy()
    if not used.any():
        raise InputError(
            f"{origin} holds no real, labelled records.\nPut each class in a folder of its own, "
            "name a sample sheet with `--samples`, or draft one with `inspect --write-samples`. "
            "If all are good, pass `--task normal`."
        )
    target = options.target or "label"
    samples, records = labelled_records(records, used, origin, task, options)
    names = records.samples[["file", "group"]]
    notes = [*records.notes, *synthetic_notes(rows["synthetic"].sum(), "records")]
    notes += target_notes(samples.y, target, task)
    if 0 < (loose := (names["group"][used] == "").sum()) < used.sum():
        notes.append(Decision(f"{loose} records have no group, and so each counts as independent."))
    not_in_sheet = [*_RESERVED, target, f"{HEADER}date"]
    return Study(
        samples=samples,
        target=target,
        names=names[used].reset_index(drop=True),
        sheet=rows[used].drop(columns=not_in_sheet, errors="ignore").reset_index(drop=True),
        unlabelled=records.values[real & ~used],
        unlabelled_context=context_of(records).take(real & ~used),
        unlabelled_names=names[real & ~used].reset_index(drop=True),
        reading={"kind": records.kind, "reduction": records.reduction},
        checksums=records.checksums,
        notes=tuple(notes),
        records=records,
    )
