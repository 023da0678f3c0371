"""`prepare`: read and reduce records once, or write a table as it was understood."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, counted, texts
from inoculum.core.options import Records, TableData
from inoculum.data.records import RecordSet
from inoculum.data.table import Table
from inoculum.inspection.request import PrepareRequest
from inoculum.inspection.tables import table_summary
from inoculum.io.records.formats import SET_WRITERS
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.reading_file import with_reading
from inoculum.io.records.recognition import holds_records
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.writing import plain_cells
from inoculum.page.result import Outputs, Result
from inoculum.preprocessing.loading import input_paths, load_records, refuse_foreign_options
from inoculum.preprocessing.plan import describe_reduction


@dataclass(frozen=True)
class Preparation(Result):
    records: RecordSet

    def __str__(self) -> str:
        records = self.records
        shape = " x ".join(map(str, records.values.shape[1:]))
        count = counted(len(records), f"{records.kind} record")
        lines = [f"{count} of {shape} points.", *texts(describe_reduction(records.reduction))]
        return "\n".join([*lines, *texts(records.notes)])


@dataclass(frozen=True)
class PreparedTable(Result):
    """`frame` has a sample in each row, with plain numbers and NaN for gaps."""

    frame: pd.DataFrame
    table: Table

    def __str__(self) -> str:
        return table_summary(self.table)


@command(PrepareRequest)
def prepare(request: PrepareRequest) -> Preparation | PreparedTable:
    request = with_reading(request, request.data)
    data = request.data
    is_records = isinstance(data, RecordSet)
    if isinstance(data, Path):
        is_records = is_prepared(data) or holds_records(data, request)
    refuse_foreign_options(request, records=is_records)
    return _prepare_records(data, request) if is_records else _prepare_table(data, request)


def _prepare_table(data: TableData, request: PrepareRequest) -> PreparedTable:
    table = load_table(data, request, courses=False)
    outputs = Outputs.of_table(
        request, request.out, inputs=map(Path, table.checksums), report=False
    )
    frame = table.measured_cells(keep_times=True)
    if table.filled.any(axis=None):
        note = Decision("Filled cells are written as gaps, so that none passes for measured.")
        table = replace(table, notes=(*table.notes, note))
    if table.synthetic.any():
        frame = frame.assign(synthetic=table.synthetic)
    return outputs.write(PreparedTable(frame, table), plain_cells(frame))


def _prepare_records(data: Records, request: PrepareRequest) -> Preparation:
    out = Path(request.out) if request.out else None
    if out and out.suffix.lower() not in SET_WRITERS:
        raise InputError(
            f"{out} cannot be written.\nEnd its name in .nc, or in .csv for other software."
        )
    inputs = input_paths(data, request) if out and out.exists() else []
    outputs = Outputs.of_file(request, out, inputs=inputs)
    records = load_records(data, request)
    return outputs.write(
        Preparation(records), lambda path: SET_WRITERS[path.suffix.lower()](records, path)
    )
