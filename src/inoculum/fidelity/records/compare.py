"""`compare` for traces and spectra."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed, texts
from inoculum.core.options import DataOptions, RecordOptions
from inoculum.core.scoring import is_numeric
from inoculum.data.records import RecordSet
from inoculum.features.autoencoders.double import DoubleAutoencoder
from inoculum.fidelity.records import report
from inoculum.fidelity.records.likeness import Fidelity, measure_fidelity
from inoculum.fidelity.records.reconstruction import Reconstruction, measure_reconstruction
from inoculum.fidelity.records.usefulness import Usefulness, measure_usefulness
from inoculum.fidelity.request import CompareRequest
from inoculum.io.content import checksum
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.study import list_samples
from inoculum.io.text import find_column, parse_numbers
from inoculum.models.blending import makeable
from inoculum.models.mixtures import Mixtures
from inoculum.models.samples import Samples
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result, plain
from inoculum.preprocessing.loading import load_records
from inoculum.synthesis.methods import sampler_from, sampler_settings
from inoculum.synthesis.mixing import MIXING, Mixing, charge_of
from inoculum.synthesis.record_sampler import spread_parents
from inoculum.synthesis.records import SETTING, real_samples

# More records would sharpen no figure much, and the cost grows with their square.
MOST_RECORDS = 600
THINNED = Decision(f"At most {MOST_RECORDS} records of each kind, chosen at random, were used.")
REDUCED_AGAIN = Finding(
    "reduced-again",
    "The .mea files were reduced in their turn, which smooths their noise and makes them easier "
    "to detect.",
    remedy="To judge the synthesiser alone, write and compare FILE.nc.",
)


@dataclass(frozen=True)
class ComparedRecords(Result):
    """What `compare` found of synthetic records.

    Args:
        fidelity: How like the real ones they are.
        usefulness: What a model learns from them, if held-out groups can test it.
        reconstruction: What an autoencoder loses of real records.
        counts: How many are `real`, and how many `synthetic`.
        settings: Those of the synthesiser, if the synthetic records name it.
        shown: What the report draws.
        notes: What was chosen, and what is weak.
    """

    fidelity: Fidelity
    usefulness: Usefulness | None
    reconstruction: Reconstruction
    counts: Mapping[str, int]
    settings: Mapping[str, str]
    shown: report.Shown
    notes: tuple[Note, ...]

    @property
    def results(self) -> dict[str, Any]:
        results = {
            "kind": "records",
            "counts": self.counts,
            "synthesiser": self.settings or None,
            "fidelity": self.fidelity,
            "usefulness": self.usefulness,
            "reconstruction": self.reconstruction,
            "findings": report.findings(self.fidelity),
            "notes": texts(self.notes),
        }
        return plain(results)

    def page(self) -> Page:
        return report.comparison_page(self)

    def __str__(self) -> str:
        return report.summary(self)


def compare_record_sets(
    records: RecordSet, synthetic: str | Path | RecordSet, options: CompareRequest, outputs: Outputs
) -> ComparedRecords:
    origin, seed = origin_of(options.real, "the real data"), options.seed
    real, classes, notes = real_samples(records, origin, options.task, options)
    given = read_synthetic(synthetic, records, options)
    name = origin_of(synthetic, "the synthetic data")
    made, remarks = _made_samples(given, name, real, classes, options)
    drifts = records.drifts is not False
    sampler = sampler_from(_stated_settings(given), options.device, seed, drifts, real.task.name)
    if _stated_settings(given).get("method") == MIXING and len(classes) > 1:
        mixtures = Mixtures.of(classes)
        if mixtures.classes == classes and len(makeable(mixtures.make_up, real.y)):
            sampler = Mixing(mixtures, 1.0, drifts, charge_of(records), seed)

    counts = {"real": len(real), "synthetic": len(made)}
    if max(counts.values()) > MOST_RECORDS:
        remarks.append(THINNED)
    real, made = (_thinned(samples, seed) for samples in (real, made))
    fidelity, originals = measure_fidelity(real, made, drifts, seed)
    autoencoder = getattr(sampler, "autoencoder", None) or DoubleAutoencoder()
    reconstruction, coder = measure_reconstruction(real.X, real.groups, autoencoder, seed)
    result = ComparedRecords(
        fidelity,
        measure_usefulness(real, made, sampler, seed),
        reconstruction,
        counts,
        sampler_settings(sampler) if sampler else {},
        report.Shown(real, made, classes, originals, coder, records.axes),
        (*notes, *remarks),
    )
    sides = {"real": records.checksums, "synthetic": given.checksums}
    digests = {f"{side}/{file}": own[file] for side, own in sides.items() for file in own}
    return outputs.write(result, checksums=digests)


def _stated_settings(made: RecordSet) -> dict[str, Any]:
    """Those on which all agree: records of several runs in one folder have no one synthesiser."""
    return {
        name.removeprefix(SETTING): cells.iloc[0]
        for name, cells in made.samples.items()
        if name.startswith(SETTING) and cells.nunique() == 1
    }


def _made_samples(
    given: RecordSet, name: Path, real: Samples, classes: list[str], options: DataOptions
) -> tuple[Samples, list[Note]]:
    """The records whose label the real ones can have, coded as theirs are; and notes."""
    labels = given.samples["label"]
    if is_numeric(real.y):
        y = parse_numbers(labels.to_frame(), name, options).iloc[:, 0].to_numpy(float)
        used = np.isfinite(y)
    else:
        y = np.zeros(len(labels), int)
        if len(classes) > 1:
            y = pd.Index(classes).get_indexer(labels)
        used = y >= 0
    used &= (given.samples["role"] == "sample").to_numpy()
    if not used.any():
        raise InputError(
            f"No record in {name} has a label like the real ones: {listed(classes or ['numbers'])}."
            "\nLabel them in a samples.csv, or give the `--target` with which they were made."
        )
    notes: list[Note] = []
    if not used.all():
        left = listed(given.samples["file"][~used], 3)
        notes.append(
            Decision(f"Left out of {name.name}, with no label like the real ones: {left}.")
        )
    if not given.samples["synthetic"][used].all():
        notes.append(
            Finding("unmarked", f"Not every record in {name.name} is marked as synthetic.")
        )
    if given.kind == "ion-mobility" and given.samples["file"].str.endswith(".mea").any():
        notes.append(REDUCED_AGAIN)
    X = given.values if used.all() else given.values[used]
    return Samples.real(X, y[used], np.arange(len(X))), notes


def _thinned(samples: Samples, seed: int) -> Samples:
    if len(samples) <= MOST_RECORDS:
        return samples
    return samples.take(spread_parents(samples.y, MOST_RECORDS, np.random.default_rng(seed)))


def read_synthetic(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet:
    """Synthetic records on the grid of `real`. Options about the real sheet do not apply."""
    own = replace(options, samples=None, metadata=(), target=None, group=None, time=None, where=())
    made = _reduced_matrices(data, real, own) or load_records(data, own, real.reduction)
    if column := options.target and find_column(made.samples, options.target):
        made = replace(made, samples=made.samples.assign(label=made.samples[column]))
    return made


def _reduced_matrices(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet | None:
    """Ion-mobility records in matrix files are already reduced, and must not be again."""
    if real.kind != "ion-mobility" or isinstance(data, RecordSet) or is_prepared(Path(data)):
        return None
    listing = list_samples(Path(data), options)
    if listing.sources[0].read().kind == real.kind:
        return None
    values = [source.read().values for source in listing.sources]
    if any(matrix.shape != real.values.shape[1:] for matrix in values):
        raise InputError(
            f"{data} does not lie on the grid of the real records.\n"
            "Give records made from these, with the `--crop` and `--level` that were used."
        )
    stack = np.array(values, np.float32)
    digests = {source.name: checksum(source.path) for source in listing.sources}
    return RecordSet(stack, real.axes, real.kind, listing.samples, real.reduction, digests)
