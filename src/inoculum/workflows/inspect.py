"""What was read and inferred."""

import base64
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import DataOptions
from inoculum.core.parallel import workers
from inoculum.core.records import Record, RecordSet
from inoculum.core.table import Table
from inoculum.io.destination import Destination
from inoculum.io.folders import is_record_folder
from inoculum.io.netcdf import is_prepared
from inoculum.io.recognition import holds_records
from inoculum.io.study import Listing, list_samples
from inoculum.io.summaries import record_facts, record_lines, study_facts, study_lines
from inoculum.io.tables.description import describe_table, table_summary
from inoculum.io.text import write_frame
from inoculum.preprocessing.description import describe_reduction
from inoculum.preprocessing.study import reduce_study
from inoculum.workflows.loading import load_records
from inoculum.workflows.table_loading import load_table

if TYPE_CHECKING:
    from inoculum.report.page import Picture


@dataclass(frozen=True)
class Inspection:
    """`facts` is what --json prints. `data` is the table or the reduced records, and `record`
    a single file as it was read."""

    facts: dict[str, Any]
    lines: Sequence[str] = field(repr=False)
    data: Table | RecordSet | None = field(repr=False)
    record: Record | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def picture(self) -> "Picture":
        from inoculum.report.inspect import record_picture, study_picture, table_picture

        if isinstance(self.data, Table):
            return table_picture(self.data)
        if self.record:
            return record_picture(self.record, self.data)
        assert self.data is not None
        return study_picture(self.data)

    def _repr_html_(self) -> str:
        from inoculum.report.page import Page, Section

        first, *rest = str(self).splitlines()
        return Page(
            "What was read", [first], [Section("Details", [rest, self.picture()])]
        ).embedded()


def inspect(
    data: str | Path | pd.DataFrame,
    *,
    plot: str | Path | None = None,
    write_samples: str | Path | None = None,
    **options: Any,
) -> Inspection:
    """Read a record, a study or a table as the other commands would, and say what was found.

    `plot` is a PNG file to draw it in, and `write_samples` a sample sheet to draft.
    """
    settings = DataOptions(**options)
    source = None if isinstance(data, pd.DataFrame) else Path(data)
    if source and not source.exists():
        raise InputError(f"{data} does not exist.\nCheck the path.")
    if plot and Path(plot).suffix.lower() != ".png":
        raise InputError(f"--plot {plot} is not a PNG file.\nEnd its name in .png.")
    outputs = {
        path: Destination(
            path.parent,
            [path.name],
            overwrite=settings.overwrite,
            inputs=[source, settings.samples, settings.metadata],
        )
        for path in map(Path, filter(None, (plot, write_samples)))
    }
    with workers(settings):
        result = _inspection(source, settings) if source else _of_table(data, settings)
    with ExitStack() as stack:
        staged = {
            path: stack.enter_context(to.staged()) / path.name for path, to in outputs.items()
        }
        if write_samples:
            write_frame(_draft_sheet(result, source), staged[Path(write_samples)])
        if plot:
            staged[Path(plot)].write_bytes(base64.b64decode(result.picture().png))
    return result


def _inspection(data: Path, options: DataOptions) -> Inspection:
    if is_prepared(data):
        return _of_study(load_records(data, options))
    if not holds_records(data, options):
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
        notes = [*describe_reduction(reduced.reduction), *reduced.notes]
    except InputError as error:
        reduced, notes = None, [str(error)]
    synthetic = bool(listing.samples["synthetic"].iloc[0])
    if synthetic:
        notes.append("It is marked as synthetic.")
    first, *rest = record_lines(record)
    facts = record_facts(record) | {"synthetic": synthetic, "notes": notes}
    return Inspection(facts, [f"{source.name}: {first}", *rest, *notes], reduced, record)


def _of_study(records: RecordSet, listing: Listing | None = None) -> Inspection:
    notes = [*describe_reduction(records.reduction), *records.notes]
    facts, lines = study_facts(records) | {"notes": notes}, study_lines(records)
    if listing:
        record = listing.sources[0].read_unchecked()
        first, *rest = record_lines(record)
        lines += [f"The first is {listing.samples['file'].iloc[0]}: {first}", *rest]
        facts |= {"channel": record.channel, "channels": list(record.channels)}
    return Inspection(facts, lines + notes, records)


def _draft_sheet(result: Inspection, source: Path | None) -> pd.DataFrame:
    if not isinstance(result.data, RecordSet):
        raise InputError(
            f"{source or 'A table'} holds no usable records to list.\nLeave out --write-samples."
        )
    samples = result.data.samples.drop(columns="saturated", errors="ignore")
    return samples if samples["synthetic"].any() else samples.drop(columns="synthetic")
