from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import DataOptions, Task


def command(
    data: Path,
    /,
    *,
    out: Path,
    method: str | None = None,
    factor: float = 1.0,
    count: int | None = None,
    label: str | None = None,
    balance: bool = False,
    format: Literal["mea", "csv"] | None = None,
    task: Task | None = None,
    autoencoder: Literal["linear", "refined", "transformer"] | None = None,
    latent_size: int | None = None,
    given: Sequence[str] = (),
    every: str | None = None,
    imputer: str | None = None,
    steps: int | None = None,
    device: str = "cpu",
    options: Annotated[DataOptions, FLAGS] = DataOptions(),
) -> None:
    """Make synthetic records or rows.

    Args:
        data: A folder of records, prepared records or a table.
        out: For records, a folder, FILE.nc or FILE.csv. For a table, a file.
        method: For records: registered-draws (the default), latent-gaussian or warp. For a table:
            trees (the default), tgan, tgan-skip, tgan-wgan-gp or tgan-skip-wgan-gp.
        factor: Synthetic records or rows for each real one.
        count: How many to make, in place of --factor.
        label: Make only this class.
        balance: Make what brings each class up to the largest.
        format: Of the records in a folder; mea for ion mobility and csv for the rest by default.
        task: What the labels of records hold; inferred by default.
        autoencoder: The stage behind latent-gaussian; linear by default.
        latent_size: Its d; 32 by default.
        given: COLUMN=VALUE or COLUMN=LOW:HIGH, for every synthetic row of a table.
        every: Time step of synthetic batches, such as 6h.
        imputer: With --every, the method of impute that fills the finer grid of a table.
        steps: Budget of training steps for a neural method.
        device: Where a neural method trains, such as cuda.
    """
    result = inoculum.synthesize(
        data,
        out,
        method=method,
        factor=factor,
        count=count,
        label=label,
        balance=balance,
        format=format,
        task=task,
        autoencoder=autoencoder,
        latent_size=latent_size,
        given=given,
        every=every,
        imputer=imputer,
        steps=steps,
        device=device,
        **vars(options),
    )
    show(result, f"Wrote {out}")
