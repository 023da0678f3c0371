"""`synthesize`: make synthetic records or rows."""

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.core.notes import flag
from inoculum.data.records import RecordSet
from inoculum.io.records.reading_file import with_reading
from inoculum.preprocessing.loading import load
from inoculum.synthesis.records import SyntheticRecords, synthesize_records
from inoculum.synthesis.request import SynthesizeRequest
from inoculum.synthesis.tables.rows import SyntheticTable, synthesize_table


@command(SynthesizeRequest)
def synthesize(request: SynthesizeRequest) -> SyntheticRecords | SyntheticTable:
    request = with_reading(request, request.data)
    loaded = load(request.data, request, courses=False)
    if not isinstance(loaded, RecordSet):
        _refuse(request, ["format", "task", "mixtures", "autoencoder", "latent_size"], "a table")
        return synthesize_table(loaded, request)
    _refuse(request, ["given", "every", "imputer"], "records")
    return synthesize_records(loaded, request)


def _refuse(request: SynthesizeRequest, names: list[str], data: str) -> None:
    for name in names:
        if getattr(request, name):
            raise InputError(f"{flag(name)} does not apply to {data}. Leave it out.")
