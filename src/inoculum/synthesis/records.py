"""`synthesize` for traces and spectra."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Finding, listed, texts
from inoculum.core.options import DataOptions, TaskName
from inoculum.data.records import RecordSet
from inoculum.models.samples import Samples, fingerprints, labelled_records
from inoculum.page.result import Result
from inoculum.synthesis.amount import Amount
from inoculum.synthesis.files import RecordFiles
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.synthesis.methods import sampler_settings
from inoculum.synthesis.record_sampler import RecordSampler

# Begins the names of the sheet's columns that say how the records were made.
SETTING = "synthesis_"


@dataclass(frozen=True)
class SyntheticRecords(Result):
    """`records` holds only the made records, and `sampler` the fitted synthesiser."""

    records: RecordSet
    sampler: RecordSampler
    notes: tuple[str, ...]

    def __str__(self) -> str:
        settings = sampler_settings(self.sampler)
        made = len(self.records)
        real, counts = len(self.sampler.records_), self.records.samples["label"].value_counts()
        lines = [
            f"{made} synthetic record{'s' * (made != 1)} from {real} real, by {settings['method']}."
        ]
        if isinstance(self.sampler, LatentGaussian):
            coder = self.sampler.autoencoder_
            taken = " and ".join(str(stage.steps) for stage in coder.stages_)
            budget = (
                f"; {taken} steps of a budget of {coder.budget} a stage" if coder.budget else ""
            )
            lines.append(f"Autoencoder: {coder.stage}, d = {coder.latent_size}{budget}.")
        if not self.sampler.numeric_:
            lines += [f"  {label}: {count}" for label, count in sorted(counts.items()) if label]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])


def synthesize_records(
    records: RecordSet,
    origin: Path,
    sampler: RecordSampler,
    request: Amount,
    files_for: Callable[[int], RecordFiles] | None,
    task: TaskName | None,
    options: DataOptions,
) -> SyntheticRecords:
    """`files_for` gives the place for a number of records."""
    real, classes, notes = real_samples(records, origin, task, options)
    rng = np.random.default_rng(options.seed)
    parents = request.parents(real.y, classes, real.X[0].size, rng)
    files = files_for and files_for(len(parents))
    values, y = sampler.fit(real.X, real.y, real.groups).sample(parents)

    if classes:
        labels = np.array(classes)[y]
    else:
        labels = np.char.mod("%.6g", y) if sampler.numeric_ else np.full(len(y), "")
    names = files.names if files else [f"synthetic_{n + 1}" for n in range(len(y))]
    # They descend from every real group, so they form one group and cannot be split fairly.
    sheet = {"file": names, "label": labels, "group": "synthetic", "role": "sample"}
    settings = {**sampler_settings(sampler), "seed": str(options.seed)}
    extra = {SETTING + name: value for name, value in settings.items()}
    target = {options.target: labels} if options.target else {}
    samples = pd.DataFrame(sheet | target | {"synthetic": True} | extra)
    mark = Finding("synthetic", "These records are synthetic.")
    made = replace(records, values=values, samples=samples, notes=(mark,))
    result = SyntheticRecords(made, sampler, (*notes, *_lone_classes(real.y, parents, classes)))
    return files.outputs.write(result, *files.contents(made)) if files else result


def real_samples(
    records: RecordSet, origin: Path, task: TaskName | None, options: DataOptions
) -> tuple[Samples, list[str], list[str]]:
    """What may be learned from, its classes, and notes. With no labels all is one class."""
    rows = records.samples
    real = (rows["role"] == "sample") & ~rows["synthetic"]
    labelled = real & (rows["label"] != "")
    used = (labelled if labelled.any() else real).to_numpy()
    if used.sum() < 2:
        raise InputError(
            f"{origin} holds {'only one real record' if used.any() else 'no real records'} to "
            "learn from.\nGive a folder of two or more measured samples."
        )
    notes = texts(records.notes)
    if not used.all():
        notes.append(
            f"Left out as unlabelled, synthetic or controls: {listed(rows['file'][~used], 3)}."
        )
    labels = rows["label"][used].unique().tolist()
    if len(labels) > 1:
        samples = labelled_records(records, used, origin, task, options)
        return samples, list(samples.task.classes), notes
    X = records.values[used]
    groups = independent_groups(rows["group"][used].to_numpy(), fingerprints(X))
    return Samples.real(X, np.zeros(len(X), int), groups), list(filter(None, labels)), notes


def _lone_classes(y: Vector, parents: Vector, classes: list[str]) -> list[str]:
    lone = [
        name for code, name in enumerate(classes) if np.sum(y == code) == 1 and code in y[parents]
    ]
    note = (
        f"There is one real record of {listed(lone)}, so nothing shows how such records vary. "
        "The synthetic ones are that record with variation borrowed from the other classes."
    )
    return [note] if lone else []
