"""`prepare`: read and reduce records once."""

from dataclasses import dataclass
from pathlib import Path

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.data.records import RecordSet
from inoculum.inspection.request import PrepareRequest
from inoculum.io.records.formats import SET_WRITERS
from inoculum.page.result import Outputs, Result
from inoculum.preprocessing.loading import input_paths, load_records
from inoculum.preprocessing.plan import describe_reduction


@dataclass(frozen=True)
class Preparation(Result):
    records: RecordSet

    def __str__(self) -> str:
        records = self.records
        shape = " x ".join(map(str, records.values.shape[1:]))
        count = f"{len(records)} {records.kind} record{'s' * (len(records) != 1)}"
        lines = [f"{count} of {shape} points.", *describe_reduction(records.reduction)]
        return "\n".join([*lines, *texts(records.notes)])


@command(PrepareRequest)
def prepare(request: PrepareRequest) -> Preparation:
    out = Path(request.out) if request.out else None
    if out and out.suffix.lower() not in SET_WRITERS:
        raise InputError(
            f"{out} cannot be written.\nEnd its name in .nc, or in .csv for other software."
        )
    inputs = input_paths(request.data, request) if out and out.exists() else []
    outputs = Outputs.of_file(request, out, inputs=inputs)
    records = load_records(request.data, request)
    return outputs.write(
        Preparation(records), lambda path: SET_WRITERS[path.suffix.lower()](records, path)
    )
