"""`prepare`: read and reduce records once."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.core.parallel import workers
from inoculum.core.records import RecordSet
from inoculum.io.destination import Destination
from inoculum.io.formats import SET_WRITERS
from inoculum.preprocessing.description import describe_reduction
from inoculum.workflows.loading import input_paths, load_records


@dataclass(frozen=True)
class Preparation:
    records: RecordSet

    def __str__(self) -> str:
        records = self.records
        shape = " x ".join(map(str, records.values.shape[1:]))
        count = f"{len(records)} {records.kind} record{'s' * (len(records) != 1)}"
        lines = [f"{count} of {shape} points.", *describe_reduction(records.reduction)]
        return "\n".join([*lines, *records.notes])

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in str(self).splitlines())


def prepare(data: str | Path, out: str | Path | None = None, **options: Any) -> Preparation:
    """Reduce a folder of records, or one file, to one grid.

    Args:
        out: FILE.nc, which every command accepts, or FILE.csv with a sample in each row.
        options: The fields of `RecordOptions`.
    """
    settings = RecordOptions(**options)
    if out is None:
        with workers(settings):
            return Preparation(load_records(data, settings))

    out = Path(out)
    if out.suffix.lower() not in SET_WRITERS:
        raise InputError(
            f"{out} cannot be written.\nEnd its name in .nc, or in .csv for other software."
        )
    inputs = input_paths(data, settings) if out.exists() else []
    destination = Destination(out.parent, [out.name], overwrite=settings.overwrite, inputs=inputs)
    with workers(settings):
        records = load_records(data, settings)
    with destination.staged() as scratch:
        SET_WRITERS[out.suffix.lower()](records, scratch / out.name)
    return Preparation(records)
