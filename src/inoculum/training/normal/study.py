"""Whether a model of what is normal is wanted, and the study of good samples for it."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.data.ages import own_ages
from inoculum.data.records import RecordSet
from inoculum.data.table import Roles, Table
from inoculum.data.vocabulary import names_the_good
from inoculum.io.records.sheet import control_role
from inoculum.io.text import find_column
from inoculum.training.normal.task import NORMAL, OneClass
from inoculum.training.request import FALSE_ALARMS, TrainRequest
from inoculum.training.study import Study, study_of_records
from inoculum.training.table_study import study_of_table

FEWEST_SAMPLES = 6


def wants_normal(data: RecordSet | Table, origin: Path, request: TrainRequest) -> bool:
    """One label is enough. No label is more often an oversight, unless something says otherwise."""
    if request.task or request.mixtures:
        return request.task == "normal"
    if count := _labels(data, request).nunique():
        return count == 1
    names = [origin.stem, *(text.partition("=")[2] for text in request.where)]
    return not request.target and bool(request.false_alarms or any(map(names_the_good, names)))


def normal_study(data: RecordSet | Table, origin: Path, request: TrainRequest) -> Study:
    labels = _labels(data, request)
    label = str(labels.iloc[0]) if labels.nunique() == 1 else NORMAL
    if isinstance(data, RecordSet):
        study = _of_records(data, labels, label, origin, request)
    else:
        study = _of_table(data, labels, label, origin, request)
    if len(study.samples) < FEWEST_SAMPLES:
        raise InputError(
            f"{origin} has {len(study.samples)} good {study.noun}, too few to learn what is normal."
            f"\nGive at least {FEWEST_SAMPLES}, from several batches."
        )
    notes: list[Note] = [_decision(labels)]
    if request.recipe:
        notes.append(Decision("`--recipe` is not used, since there is nothing to tell apart."))
    samples = replace(study.samples, task=OneClass(study.classes))
    return replace(study, samples=samples, notes=(*notes, *study.notes))


def _labels(data: RecordSet | Table, request: TrainRequest) -> pd.Series:
    """Those of the real samples that have one."""
    if isinstance(data, RecordSet):
        rows = data.samples
        return rows["label"][
            (rows["role"] == "sample") & ~rows["synthetic"] & (rows["label"] != "")
        ]
    if (column := find_column(data.frame, request.target or "label")) is None:
        return pd.Series(dtype=str)
    labels = data.measured_cells()[column][~data.synthetic].dropna()
    # Beside one other label, blanks are a class to be told from it.
    controls = ("qc", "blank") if request.task == "normal" else ("qc",)
    kept = [label for label in labels.unique() if control_role(str(label)) not in controls]
    return labels[labels.isin(kept)]


def _decision(labels: pd.Series) -> Decision:
    what = "The model learns what is normal."
    if labels.nunique() == 1:
        why = f"Every labelled sample is '{labels.iloc[0]}'."
        return Decision(what, why, "To tell classes apart, add samples of another.")
    if labels.empty:
        return Decision(what, "No sample has a label, so all count as good.")
    why = f"All these labels count as good: {listed(labels.unique(), 5)}."
    return Decision(what, why, "`--where` keeps some of them.")


def _of_records(
    records: RecordSet, labels: pd.Series, label: str, origin: Path, request: TrainRequest
) -> Study:
    rows = records.samples.copy()
    good = rows.index.isin(labels.index) if len(labels) else (rows["role"] == "sample").to_numpy()
    if labels.nunique() > 2 and (rows["group"] == "").all():
        rows["group"] = rows["label"]  # a folder for each batch was read as a class
    rows["label"] = np.where(good, label, "")
    study = study_of_records(replace(records, samples=rows), origin, "normal", request)
    # An age from the time stamps of a whole batch cannot be had for a new sample by itself.
    real = rows[(rows["role"] == "sample") & ~rows["synthetic"]]
    if (ages := own_ages(real, request.time)) is None or ages.count() <= len(real) / 2:
        return replace(
            study, samples=replace(study.samples, context=replace(study.samples.context, ages=None))
        )
    used = (real["label"] != "").to_numpy()
    context = replace(study.samples.context, ages=ages[used].to_numpy(), age_name=str(ages.name))
    return replace(
        study,
        samples=replace(study.samples, context=context),
        unlabelled_context=replace(study.unlabelled_context, ages=ages[~used].to_numpy()),
    )


def _of_table(
    table: Table, labels: pd.Series, label: str, origin: Path, request: TrainRequest
) -> Study:
    """The column that `--where` chose the good rows by stands in for a label."""
    frame, chosen = table.frame, [text.partition("=")[0] for text in request.where]
    columns = [find_column(frame, name) for name in (request.target or "label", *chosen)]
    columns = [
        name for name in columns if name and name not in (table.roles.batch, table.roles.time)
    ]
    target = next(filter(None, columns), "label")
    if labels.empty and target in frame and frame[target].nunique() == 1:
        label = str(frame[target].dropna().iloc[0])
    good = frame.index.isin(labels.index) | labels.empty
    table = replace(
        table,
        frame=frame.assign(**{target: pd.Series(label, frame.index).where(good)}),
        filled=table.filled.assign(**{target: False}),
        spelling=table.spelling
        and replace(table.spelling, cells=table.spelling.cells.assign(**{target: label})),
    )
    study = study_of_table(table, origin, "normal", replace(request, target=target))
    return _without_names(study, origin, request.false_alarms or FALSE_ALARMS)


def _without_names(study: Study, origin: Path, false_alarms: float) -> Study:
    """A word that is often new with a new group, such as its tank, would flag most good ones."""
    assert study.roles is not None
    X, groups = pd.DataFrame(study.samples.X), pd.Series(study.samples.groups)
    notes = list(study.notes)
    naming = [
        name
        for name in study.roles.categories
        if (groups.groupby(X[name].to_numpy()).transform("nunique") == 1).mean() > false_alarms / 2
        and X[name].nunique() > 1
    ]
    if naming:
        why = "A new good batch often has a new value there."
        notes.append(Decision(f"These columns are not judged: {listed(naming)}.", why))
    roles = reduce(Roles.without, naming, study.roles)
    if not roles.measures:
        raise InputError(f"{origin} has no measurement to learn what is normal from.\nAdd some.")
    return replace(
        study, roles=roles, notes=tuple(notes), reading={**study.reading, "roles": roles}
    )
