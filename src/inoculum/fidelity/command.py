"""`compare`: judge synthetic data against real data."""

from pathlib import Path

import pandas as pd

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.data.records import RecordSet
from inoculum.fidelity.records.compare import ComparedRecords, compare_record_sets
from inoculum.fidelity.request import CompareRequest
from inoculum.fidelity.tables.compare import TableComparison, compare_tables
from inoculum.io.records.reading_file import with_reading
from inoculum.page.result import REPORT, RESULTS, Outputs
from inoculum.preprocessing.loading import load


@command(CompareRequest)
def compare(request: CompareRequest) -> ComparedRecords | TableComparison:
    request = with_reading(request, request.real)
    real, synthetic = load(request.real, request, courses=False), request.synthetic
    outputs = Outputs(request, request.out, [REPORT, RESULTS], map(Path, real.checksums))
    if isinstance(real, RecordSet) and not isinstance(synthetic, pd.DataFrame):
        if request.holdout is not None:
            raise InputError(
                "`--holdout` is for tables. For records, give the held-out ones as REAL."
            )
        return compare_record_sets(real, synthetic, request, outputs)
    if isinstance(real, RecordSet) or isinstance(synthetic, RecordSet):
        raise InputError("Records cannot be compared with a table.\nGive two of one kind.")
    return compare_tables(real, synthetic, request, outputs)
