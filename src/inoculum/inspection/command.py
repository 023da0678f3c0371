"""What was read and inferred."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.core.notes import listed, texts
from inoculum.core.options import Data, DataOptions
from inoculum.data.reading import Reading
from inoculum.data.records import HEADER, Record, RecordSet
from inoculum.data.table import Table
from inoculum.inspection.request import InspectRequest
from inoculum.inspection.tables import describe_table, table_summary
from inoculum.io.content import file_of
from inoculum.io.records.folders import is_record_folder
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.reading_file import record_reading, with_reading
from inoculum.io.records.recognition import holds_records
from inoculum.io.records.sheet import find_sheet
from inoculum.io.records.study import Listing, list_samples
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.reading_file import reading_text
from inoculum.page.page import Page, Picture, Section
from inoculum.page.result import Outputs, Result
from inoculum.preprocessing.loading import load_records
from inoculum.preprocessing.plan import describe_reduction, plan_of
from inoculum.preprocessing.study import reduce_study


@dataclass(frozen=True)
class Inspection(Result):
    """`facts` is what --json prints. `data` is the table or the reduced records, and `record`
    a single file as it was read."""

    facts: dict[str, Any]
    lines: Sequence[str] = field(repr=False)
    data: Table | RecordSet | None = field(repr=False)
    record: Record | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def picture(self) -> Picture:
        from inoculum.inspection.figures import record_picture, study_picture, table_picture

        if isinstance(self.data, Table):
            return table_picture(self.data)
        if self.record:
            return record_picture(self.record, self.data)
        assert self.data is not None
        return study_picture(self.data)

    def page(self) -> Page:
        first, *rest = str(self).splitlines()
        return Page("What was read", [first], [Section("Details", [rest, self.picture()])])


@command(InspectRequest)
def inspect(request: InspectRequest) -> Inspection:
    request = with_reading(request, request.data)
    data, plot = request.data, request.plot
    source = data if isinstance(data, Path) else None
    if source and not file_of(source).exists():
        raise InputError(f"{data} does not exist.\nCheck the path.")
    if plot and Path(plot).suffix.lower() != ".png":
        raise InputError(f"`--plot` {plot} is not a PNG file.\nEnd its name in .png.")
    sheet = Outputs.of_table(request, request.write_samples, report=False)
    picture = Outputs.of_file(request, plot)
    reading = Outputs.of_file(request, request.write_reading)
    result = _inspection(data, request)
    if request.write_reading:
        text = reading_text(
            _reading(result, request), Path(request.write_reading).absolute().parent
        )
        result = reading.write(result, lambda path: path.write_text(text, encoding="utf-8"))
    if request.write_samples:
        result = sheet.write(result, _draft_sheet(result, source))
    return picture.write(result, lambda path: path.write_bytes(result.picture().image))


def _inspection(data: Data, options: DataOptions) -> Inspection:
    if isinstance(data, RecordSet) or (isinstance(data, Path) and is_prepared(data)):
        return _of_study(load_records(data, options))
    if not isinstance(data, Path) or not holds_records(data, options):
        return _of_table(data, options)
    listing = list_samples(data, options)
    if len(listing.sources) == 1 and (data.is_file() or is_record_folder(data)):
        return _of_record(listing, options)
    return _of_study(reduce_study(listing, options), listing)


def _of_table(data: str | Path | pd.DataFrame, options: DataOptions) -> Inspection:
    table = load_table(data, options, courses=False)
    return Inspection(describe_table(table), [table_summary(table)], table)


def _of_record(listing: Listing, options: DataOptions) -> Inspection:
    """A record that models cannot use is still shown, with the reason."""
    (source,) = listing.sources
    record = source.read_unchecked()
    try:
        reduced = reduce_study(replace(listing, sources=[replace(source, held=record)]), options)
        notes = [*texts(describe_reduction(reduced.reduction)), *texts(reduced.notes)]
    except InputError as error:
        reduced, notes = None, [str(error)]
    synthetic = bool(listing.samples["synthetic"].iloc[0])
    if synthetic:
        notes.append("It is marked as synthetic.")
    first, *rest = _record_lines(record)
    row = listing.samples.iloc[0]
    stamp = {"date": row.get("date"), "sample": row.get(f"{HEADER}sample")}
    rest += [f"  {name:<16}{text}" for name, text in stamp.items() if text]
    facts = _record_facts(record) | stamp | {"synthetic": synthetic, "notes": notes}
    return Inspection(facts, [f"{source.name}: {first}", *rest, *notes], reduced, record)


def _of_study(records: RecordSet, listing: Listing | None = None) -> Inspection:
    notes = [*texts(describe_reduction(records.reduction)), *texts(records.notes)]
    facts, lines = _study_facts(records) | {"notes": notes}, _study_lines(records)
    if listing:
        record = listing.sources[0].read_unchecked()
        first, *rest = _record_lines(record)
        lines += [f"The first is {listing.samples['file'].iloc[0]}: {first}", *rest]
        facts |= {"channel": record.channel, "channels": list(record.channels)}
    return Inspection(facts, lines + notes, records)


def _reading(result: Inspection, request: InspectRequest) -> Reading:
    records = result.data
    if isinstance(records, Table):
        return records.reading
    if records is None:
        raise InputError(f"{request.data} holds no usable record.\nLeave out `--write-reading`.")
    plan, data = plan_of(records), request.data
    return record_reading(
        data,
        request,
        [*describe_reduction(records.reduction), *records.notes],
        samples=find_sheet(data) if isinstance(data, Path) and data.is_dir() else None,
        channel=plan.channel if result.facts.get("channels", [])[1:] else None,
        baseline=plan.baseline,
        rip="auto" if plan.rip else None,
    )


def _draft_sheet(result: Inspection, source: Path | None) -> pd.DataFrame:
    if not isinstance(result.data, RecordSet):
        raise InputError(
            f"{source or 'A table'} holds no usable records to list.\nLeave out `--write-samples`."
        )
    samples = result.data.samples
    # Of what headers state, only the name helps to fill in the sheet.
    stated = [name for name in samples if name.startswith(HEADER) and name != f"{HEADER}sample"]
    samples = samples.drop(columns=["saturated", *stated], errors="ignore")
    return samples if samples["synthetic"].any() else samples.drop(columns="synthetic")


def _record_facts(record: Record) -> dict[str, Any]:
    values = record.values
    total = (
        values.sum(dtype=np.int64) if values.dtype.kind in "iu" else np.nansum(values, dtype=float)
    )
    return {
        "kind": record.kind,
        "shape": list(values.shape),
        "sum": _plain(total),
        "axes": [
            {
                "name": axis.name,
                "unit": axis.unit,
                "first": _plain(axis.values[0]),
                "last": _plain(axis.values[-1]),
            }
            for axis in record.axes
        ],
        "channel": record.channel,
        "channels": list(record.channels),
        "header": dict(record.header),
        "conditions": dict(record.conditions),
    }


def _record_lines(record: Record) -> list[str]:
    shape = " x ".join(map(str, record.values.shape))
    lines = [f"{record.kind}, {shape} points"]
    for axis in record.axes:
        lines.append(f"  {axis.name:<16}{axis.values[0]:g} to {axis.values[-1]:g} {axis.unit}")
    finite = (
        record.values[np.isfinite(record.values)]
        if record.values.dtype.kind == "f"
        else record.values
    )
    if finite.size:
        lines.append(f"  {'intensity':<16}{finite.min():g} to {finite.max():g}")
    if len(record.channels) > 1:
        others = listed((name for name in record.channels if name != record.channel), 20)
        lines.append(f"  {'channel':<16}{record.channel}; `--channel` picks another: {others}")
    if record.spectra and len(masses := record.spectra.masses):
        span = f"m/z {masses.min():.5g} to {masses.max():.5g}"
        lines.append(f"  {'spectra':<16}{span}, shown as their total ions (TIC)")
    stated = {name: text for name, text in record.conditions.items() if name != "channel"}
    return [line.rstrip() for line in lines] + [f"  {x:<16}{stated[x]:.80}" for x in stated]


def _study_facts(records: RecordSet) -> dict[str, Any]:
    samples = records.samples
    return {
        "kind": records.kind,
        "count": len(samples),
        "labels": _counts(samples["label"]),
        "groups": _counts(samples["group"]),
        "roles": _counts(samples["role"]),
        "conditions": {name: _counts(cells) for name, cells in records.conditions.items()},
        "unlabelled": int(((samples["label"] == "") & (samples["role"] == "sample")).sum()),
        "synthetic": int(samples["synthetic"].sum()),
    }


def _study_lines(records: RecordSet) -> list[str]:
    facts = _study_facts(records)
    lines = [f"{facts['count']} records of the kind {records.kind}."]
    for key in ("labels", "groups", "roles"):
        counts = [f"{name} ({count})" for name, count in facts[key].items()]
        if key != "roles" or len(counts) > 1:
            lines.append(f"  {len(counts)} {key}: {listed(counts, 12)}".rstrip(": "))
    return lines + [f"  {facts[key]} {key}" for key in ("unlabelled", "synthetic") if facts[key]]


def _counts(names: pd.Series) -> dict[str, int]:
    return names[names != ""].value_counts().sort_index().to_dict()


def _plain(number: Any) -> float | None:
    """JSON has no NaN."""
    return number.item() if np.isfinite(number) else None
