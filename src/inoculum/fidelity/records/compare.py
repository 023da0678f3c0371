"""`compare` for traces and spectra."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import DataOptions, RecordOptions
from inoculum.core.scoring import is_numeric
from inoculum.data.records import Axis, RecordSet
from inoculum.fidelity.records.comparison import RecordComparison, compare_records
from inoculum.fidelity.records.report import comparison_page, fidelity_table, verdict
from inoculum.fidelity.request import CompareRequest
from inoculum.io.content import checksum
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.study import list_samples
from inoculum.io.text import find_column, parse_numbers
from inoculum.models.samples import Samples
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result, plain
from inoculum.preprocessing.loading import load_records
from inoculum.synthesis.methods import sampler_from, sampler_settings
from inoculum.synthesis.record_sampler import spread_parents
from inoculum.synthesis.records import SETTING, real_samples

# More records would sharpen no figure much, and the cost grows with their square.
MOST_RECORDS = 600


@dataclass(frozen=True)
class ComparedRecords(Result):
    """`settings` name the synthesiser, if the synthetic records did."""

    comparison: RecordComparison
    axes: tuple[Axis, ...]
    counts: Mapping[str, int]
    settings: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def results(self) -> dict[str, Any]:
        """What results.json holds, apart from what repeats the run."""
        comparison = self.comparison
        findings = [{"code": code, "message": text} for code, text in comparison.findings.items()]
        return plain(
            {
                "kind": "records",
                "counts": self.counts,
                "synthesiser": self.settings or None,
                "fidelity": comparison.fidelity,
                "usefulness": comparison.usefulness,
                "reconstruction": comparison.reconstruction,
                "findings": findings,
                "notes": self.notes,
            }
        )

    def page(self) -> Page:
        return comparison_page(self.comparison, self.axes, self._opening(), self.notes)

    def __str__(self) -> str:
        rows = fidelity_table(self.comparison.fidelity).itertuples()
        figures = [f"  {row.measure}: {row.value} (ideal {row.ideal})" for row in rows]
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([*notes, self._opening(), *figures, *verdict(self.comparison)])

    def _opening(self) -> str:
        method = f", made by {self.settings['method']}," if self.settings else ""
        made, real = self.counts["synthetic"], self.counts["real"]
        return f"{made} synthetic record{'s' * (made != 1)}{method} against {real} real ones."


def compare_record_sets(
    records: RecordSet, synthetic: str | Path | RecordSet, options: CompareRequest, outputs: Outputs
) -> ComparedRecords:
    origin = origin_of(options.real, "the real data")
    real, classes, notes = real_samples(records, origin, options.task, options)
    given = read_synthetic(synthetic, records, options)
    name = Path("the synthetic data" if isinstance(synthetic, RecordSet) else synthetic)
    made, remarks = _made_samples(given, name, real, classes, options)
    drifts = records.drifts is not False
    sampler = sampler_from(_stated_settings(given), options.device, options.seed, drifts)

    counts = {"real": len(real), "synthetic": len(made)}
    if max(counts.values()) > MOST_RECORDS:
        remarks.append(f"At most {MOST_RECORDS} records of each kind, chosen at random, were used.")
    real, made = (_thinned(samples, options.seed) for samples in (real, made))
    result = ComparedRecords(
        compare_records(real, made, classes, sampler, drifts, options.seed),
        records.axes,
        counts,
        sampler_settings(sampler) if sampler else {},
        (*notes, *remarks),
    )
    return outputs.write(result, checksums=_digests({"real": records, "synthetic": given}))


def _stated_settings(made: RecordSet) -> dict[str, Any]:
    """Those on which all agree: records of several runs in one folder have no one synthesiser."""
    return {
        name.removeprefix(SETTING): cells.iloc[0]
        for name, cells in made.samples.items()
        if name.startswith(SETTING) and cells.nunique() == 1
    }


def _digests(sides: Mapping[str, RecordSet]) -> dict[str, str]:
    return {
        f"{side}/{file}": digest
        for side, records in sides.items()
        for file, digest in records.checksums.items()
    }


def _made_samples(
    given: RecordSet, name: Path, real: Samples, classes: list[str], options: DataOptions
) -> tuple[Samples, list[str]]:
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
    notes = []
    if not used.all():
        left = listed(given.samples["file"][~used], 3)
        notes.append(f"Left out of {name.name}, with no label like the real ones: {left}.")
    if not given.samples["synthetic"][used].all():
        notes.append(f"Not every record in {name.name} is marked as synthetic.")
    if given.kind == "ion-mobility" and given.samples["file"].str.endswith(".mea").any():
        notes.append(
            "The .mea files were reduced in their turn, which smooths their noise and makes them "
            "easier to detect. To judge the synthesiser alone, write and compare FILE.nc."
        )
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
    own = replace(options, samples=None, target=None, group=None, time=None, where=())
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
