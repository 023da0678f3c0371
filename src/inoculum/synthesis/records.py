"""`synthesize` for traces and spectra."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Decision, Finding, Note, counted, listed
from inoculum.core.options import DataOptions, TaskName
from inoculum.data.copies import fingerprints
from inoculum.data.mixtures import parts_in
from inoculum.data.records import RecordSet
from inoculum.data.replicates import with_replicates
from inoculum.models.blending import makeable
from inoculum.models.mixtures import Mixtures, read_mixtures
from inoculum.models.samples import Samples, labelled_records
from inoculum.page.result import Result
from inoculum.synthesis.files import RecordFiles
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.synthesis.methods import record_sampler, sampler_settings
from inoculum.synthesis.mixing import MIXING, Mixing, charge_of
from inoculum.synthesis.record_sampler import RecordSampler, spread_parents
from inoculum.synthesis.request import MOST_RECORDS, SynthesizeRequest, check_count
from inoculum.synthesis.sampler import evenly

# Begins the names of the sheet's columns that say how the records were made.
SETTING = "synthesis_"
MOST_VALUES = 1_000_000_000


@dataclass(frozen=True)
class SyntheticRecords(Result):
    """What `synthesize` made of records.

    Args:
        records: Only the made records.
        sampler: The fitted synthesiser.
        notes: What was chosen, and what is weak.
    """

    records: RecordSet
    sampler: RecordSampler
    notes: tuple[Note, ...]

    def __str__(self) -> str:
        settings = sampler_settings(self.sampler)
        made = len(self.records)
        real, counts = len(self.sampler.records_), self.records.samples["label"].value_counts()
        lines = [f"{counted(made, 'synthetic record')} from {real} real, by {settings['method']}."]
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


def synthesize_records(records: RecordSet, request: SynthesizeRequest) -> SyntheticRecords:
    drifts = records.drifts is not False
    if request.method == "warp" and not drifts:
        raise InputError(
            f"The axis {records.axes[0].name} does not drift, so warped records would be plain "
            "copies.\nLeave out `--method`."
        )
    real, classes, notes = real_samples(records, origin_of(request.data), request.task, request)
    sampler: RecordSampler
    if request.method == MIXING or request.mixtures:
        mixtures, real, remarks = _as_mixtures(request, real, classes)
        sampler = Mixing(mixtures, 1.0, drifts, charge_of(records), request.seed)
        classes, parents = list(mixtures.classes), _wanted_mixtures(request, mixtures, real.y)
    else:
        neural = request.autoencoder, request.latent_size, request.steps, request.device
        sampler = record_sampler(request.method, *neural, request.seed, drifts, real.task.name)
        parents = _parents(request, real.y, classes)
        remarks = _lone_classes(real.y, parents, classes)
    check_count(len(parents), min(MOST_RECORDS, MOST_VALUES // real.X[0].size), "records")
    files = RecordFiles(request, records, len(parents)) if request.out else None
    values, y = sampler.fit(real.X, real.y, **real.context.asked_by(sampler.fit)).sample(parents)

    if classes:
        labels = np.array(classes)[y]
    else:
        labels = np.char.mod("%.6g", y) if sampler.numeric_ else np.full(len(y), "")
    names = files.names if files else [f"synthetic_{n + 1}" for n in range(len(y))]
    # They descend from every real group, so they form one group and cannot be split fairly.
    sheet = {"file": names, "label": labels, "group": "synthetic", "role": "sample"}
    settings = {**sampler_settings(sampler), "seed": str(request.seed)}
    extra = {SETTING + name: value for name, value in settings.items()}
    target = {request.target: labels} if request.target else {}
    samples = pd.DataFrame(sheet | target | {"synthetic": True} | extra)
    mark = Finding("synthetic", "These records are synthetic.")
    made = replace(records, values=values, samples=samples, notes=(mark,))
    result = SyntheticRecords(made, sampler, (*notes, *remarks))
    return files.outputs.write(result, *files.contents(made)) if files else result


def real_samples(
    records: RecordSet, origin: Path, task: TaskName | None, options: DataOptions
) -> tuple[Samples, list[str], list[Note]]:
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
    classes = rows["label"][used].unique().tolist()
    if len(classes) > 1:
        samples, records = labelled_records(records, used, origin, task, options)
        classes = list(samples.task.classes)
    else:
        records = records if options.group else with_replicates(records, used, None)
        X = records.values[used]
        groups = independent_groups(records.samples["group"][used].to_numpy(), fingerprints(X))
        samples = Samples.real(X, np.zeros(len(X), int), groups)
    notes = list(records.notes)
    if not used.all():
        left = listed(rows["file"][~used], 3)
        notes.append(Decision(f"Left out as unlabelled, synthetic or controls: {left}."))
    return samples, list(filter(None, classes)), notes


def _parents(request: SynthesizeRequest, y: Vector, classes: list[str]) -> Vector:
    """For each record to make, a real one whose class it is to have."""
    label, rng = request.label, np.random.default_rng(request.seed)
    if not classes and (request.balance or label is not None):
        raise InputError(
            "`--balance` and `--label` need classes, and these records have none.\n"
            "Leave them out, label the records, or pass `--task classes`."
        )
    if label is not None and label not in classes:
        raise InputError(f"No record has the label '{label}'.\nUse {listed(classes, 20)}.")
    pool = np.arange(len(y)) if label is None else np.flatnonzero(y == classes.index(label))
    lacking = {}
    if request.balance:
        sizes = np.bincount(y)
        lacking = {code: int(sizes.max() - sizes[code]) for code in np.unique(y[pool])}
    count = sum(lacking.values()) if lacking else request.count_for(len(pool))
    check_count(count, MOST_RECORDS, "records")
    if not lacking:
        return pool[spread_parents(y[pool], count, rng)]
    members = (rng.permutation(np.flatnonzero(y == code)) for code in lacking)
    return np.concatenate(list(map(evenly, members, lacking.values())))


def _as_mixtures(
    request: SynthesizeRequest, real: Samples, classes: list[str]
) -> tuple[Mixtures, Samples, list[Note]]:
    """The classes with those that are to be made, the samples as coded among them, and notes."""
    if request.method not in (None, MIXING) or request.autoencoder or request.latent_size:
        raise InputError(
            f"`--mixtures` goes with `--method {MIXING}`, which has no autoencoder.\n"
            "Leave out the options of other methods."
        )
    found = read_mixtures(real.y, classes, request.task, request.mixtures or 1)
    assert found  # since mixtures were asked for
    mixtures, y, notes = found
    if request.label is not None:
        parts = parts_in(request.label, mixtures.parts) or frozenset()
        if len(parts) < 2:
            raise InputError(
                f"`--label` is '{request.label}', which is no mixture.\n"
                f"Join two or more of {listed(mixtures.parts, 20)} by +."
            )
        mixtures = mixtures.including([parts])
    elif not len(makeable(mixtures.make_up, y)):
        mixtures = mixtures.up_to(2)
    if mixtures.untested:
        fact = f"No real sample shows whether these are true to life: {listed(mixtures.untested)}."
        notes.append(Finding("untested-mixtures", fact))
    return mixtures, replace(real, y=y, task=mixtures), notes


def _wanted_mixtures(request: SynthesizeRequest, mixtures: Mixtures, y: Vector) -> Vector:
    """The class of each record to make."""
    wanted = makeable(mixtures.make_up, y)
    if request.label is not None:
        name = mixtures.recognised(pd.Series([request.label]))[0]
        wanted = wanted[wanted == mixtures.classes.index(name)]
    if not len(wanted):
        raise InputError(
            "Mixing needs a pure record of every part of a mixture, and some part has none.\n"
            "Add such records, or choose another `--method`."
        )
    if request.balance:
        sizes = np.bincount(y, minlength=len(mixtures.classes))
        return np.repeat(wanted, sizes.max() - sizes[wanted])
    check_count(count := request.count_for(len(y)), MOST_RECORDS, "records")
    return evenly(wanted, count)


def _lone_classes(y: Vector, parents: Vector, classes: list[str]) -> list[Note]:
    lone = [
        name for code, name in enumerate(classes) if np.sum(y == code) == 1 and code in y[parents]
    ]
    note = Finding(
        "lone-class",
        f"There is one real record of {listed(lone)}, so nothing shows how such records vary.",
        "The synthetic ones are that record with variation borrowed from the other classes.",
    )
    return [note] if lone else []
