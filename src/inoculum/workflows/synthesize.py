"""`synthesize`: make synthetic records or rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import DataOptions, Task
from inoculum.core.parallel import workers
from inoculum.core.records import RecordSet
from inoculum.synthesis.methods import record_sampler
from inoculum.synthesis.request import Request
from inoculum.workflows.loading import input_paths, load
from inoculum.workflows.synthesize_records import SyntheticRecords, synthesize_records
from inoculum.workflows.synthesize_table import SyntheticTable, synthesize_table
from inoculum.workflows.synthetic_files import Format, RecordFiles


def synthesize(
    data: str | Path | RecordSet | pd.DataFrame,
    out: str | Path | None = None,
    *,
    method: str | None = None,
    factor: float = 1.0,
    count: int | None = None,
    label: str | None = None,
    balance: bool = False,
    format: Format | None = None,
    task: Task | None = None,
    autoencoder: str | None = None,
    latent_size: int | None = None,
    given: Sequence[str] = (),
    every: str | None = None,
    imputer: str | None = None,
    steps: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> SyntheticRecords | SyntheticTable:
    """Make synthetic records or rows like those of `data`, and write only them to `out`.

    Args:
        out: For records, a folder, FILE.nc or FILE.csv. For a table, a file.
        method: For records, `registered-draws` (the default), `latent-gaussian` or `warp`. For a
            table, `trees` (the default), `tgan`, `tgan-skip`, `tgan-wgan-gp` or
            `tgan-skip-wgan-gp`.
        factor: Synthetic records or rows for each real one.
        count: How many to make, in place of `factor`.
        label: Make only this class.
        balance: Make what brings each class up to the largest.
        format: Of the records in a folder: `mea` (the default for ion mobility) or `csv`.
        task: Whether the labels of records are `classes` or `numbers`; inferred by default.
        autoencoder: The stage behind `latent-gaussian`: `linear`, `refined` or `transformer`.
        latent_size: Its d; 32 by default.
        given: COLUMN=VALUE or COLUMN=LOW:HIGH, for every synthetic row of a table.
        every: Time step of synthetic batches.
        imputer: With `every`, the method of `impute` that fills the finer grid.
        steps: Budget of training steps for a neural method.
        device: Where a neural method trains.
        options: The fields of `DataOptions`.
    """
    settings = DataOptions(**options)
    out = None if out is None else Path(out)
    source = Path(data) if isinstance(data, str | Path) else None
    amount: dict[str, Any] = {"factor": factor, "count": count, "label": label, "balance": balance}
    with workers(settings):
        loaded = load(data, settings, courses=False)
        if not isinstance(loaded, RecordSet):
            own = {"format": format, "task": task, "autoencoder": autoencoder}
            _refuse({**own, "latent-size": latent_size}, "a table")
            return synthesize_table(
                loaded,
                out,
                method=method,
                **amount,
                given=given,
                every=every,
                imputer=imputer,
                steps=steps,
                device=device,
                options=settings,
                source=source,
            )

        _refuse({"given": given, "every": every, "imputer": imputer}, "records")
        drifts = loaded.drifts is not False
        if method == "warp" and not drifts:
            raise InputError(
                f"The axis {loaded.axes[0].name} does not drift, so warped records would be plain "
                "copies.\nLeave out --method."
            )
        sampler = record_sampler(
            method, autoencoder, latent_size, steps, device, settings.seed, drifts=drifts
        )
        origin = source or Path("the data")
        inputs = input_paths(source, settings) if source else []
        overwrite = settings.overwrite
        files_for = partial(RecordFiles, out, format, loaded, overwrite, inputs) if out else None
        request = Request(**amount)
        return synthesize_records(loaded, origin, sampler, request, files_for, task, settings)


def _refuse(flags: Mapping[str, object], data: str) -> None:
    for flag, value in flags.items():
        if value:
            raise InputError(f"--{flag} does not apply to {data}. Leave it out.")
