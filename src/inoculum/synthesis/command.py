"""`synthesize`: make synthetic records or rows."""

from functools import partial
from pathlib import Path

from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import flag
from inoculum.data.records import RecordSet
from inoculum.preprocessing.loading import input_paths, load
from inoculum.synthesis.amount import Amount
from inoculum.synthesis.files import RecordFiles
from inoculum.synthesis.methods import record_sampler
from inoculum.synthesis.records import SyntheticRecords, synthesize_records
from inoculum.synthesis.request import SynthesizeRequest
from inoculum.synthesis.tables.rows import SyntheticTable, synthesize_table


@command(SynthesizeRequest)
def synthesize(request: SynthesizeRequest) -> SyntheticRecords | SyntheticTable:
    amount = Amount(request.factor, request.count, request.label, request.balance)
    loaded = load(request.data, request, courses=False)
    if not isinstance(loaded, RecordSet):
        _refuse(request, ["format", "task", "autoencoder", "latent_size"], "a table")
        return synthesize_table(loaded, amount, request)
    _refuse(request, ["given", "every", "imputer"], "records")
    drifts = loaded.drifts is not False
    if request.method == "warp" and not drifts:
        raise InputError(
            f"The axis {loaded.axes[0].name} does not drift, so warped records would be plain "
            "copies.\nLeave out `--method`."
        )
    neural = request.autoencoder, request.latent_size, request.steps, request.device
    sampler = record_sampler(request.method, *neural, request.seed, drifts=drifts)
    inputs = input_paths(request.data, request) if isinstance(request.data, Path) else []
    files_for = partial(RecordFiles, request, loaded, inputs) if request.out else None
    origin = origin_of(request.data)
    return synthesize_records(loaded, origin, sampler, amount, files_for, request.task, request)


def _refuse(request: SynthesizeRequest, names: list[str], data: str) -> None:
    for name in names:
        if getattr(request, name):
            raise InputError(f"{flag(name)} does not apply to {data}. Leave it out.")
