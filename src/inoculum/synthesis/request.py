"""What can be asked of `synthesize`."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Literal

from inoculum.core.errors import InputError
from inoculum.core.options import (
    OUTPUT,
    AutoencoderName,
    Between,
    Data,
    DataOptions,
    File,
    Ranges,
    TaskName,
)

MOST_RECORDS = 100_000


@dataclass(frozen=True)
class SynthesizeRequest(DataOptions):
    """Make synthetic records or rows.

    Args:
        data: A folder of records, prepared records or a table.
        out: For records, a folder, FILE.nc or FILE.csv. For a table, a file. It gets only what
            was made.
        method: For records: registered-draws (the default), latent-gaussian, warp or mixing. For a
            table: trees (the default), tgan, tgan-skip, tgan-wgan-gp or tgan-skip-wgan-gp.
        factor: Synthetic records or rows for each real one.
        count: How many to make, in place of `--factor`.
        label: Make only this class.
        balance: Make what brings each class up to the largest.
        format: Of the records in a folder; mea for ion mobility and csv for the rest by default.
        task: What the labels of records hold; inferred by default.
        mixtures: With mixing, make every mixture of up to this many parts; by default those that
            were measured, or else all pairs.
        autoencoder: The stage behind latent-gaussian; linear by default.
        latent_size: Its d; 32 by default.
        given: COLUMN=VALUE or COLUMN=LOW:HIGH, for every synthetic row of a table.
        every: Time step of synthetic batches, such as 6h.
        imputer: With `--every`, the method of `impute` that fills the finer grid of a table.
        steps: Budget of training steps for a neural method.
        device: Where a neural method trains, such as cuda.
    """

    data: Data
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    method: str | None = None
    factor: float = 1.0
    count: int | None = None
    label: str | None = None
    balance: bool = False
    format: Literal["mea", "csv"] | None = None
    task: TaskName | None = None
    mixtures: Annotated[int | None, Between(2)] = None
    autoencoder: AutoencoderName | None = None
    latent_size: int | None = None
    given: Ranges = ()
    every: str | float | None = None
    imputer: str | None = None
    steps: int | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.factor <= MOST_RECORDS:
            raise InputError(
                f"`--factor` is {self.factor:g}. "
                f"Give a number above 0 and at most {MOST_RECORDS:,}."
            )
        if self.count is not None and self.count < 1:
            raise InputError(f"`--count` is {self.count}. Give 1 or more.")
        if (self.factor != 1) + (self.count is not None) + self.balance > 1:
            raise InputError(
                "`--factor`, `--count` and `--balance` each set the number. Give only one."
            )

    def count_for(self, real: int) -> int:
        """How many to make like `real` samples, unless they are to be balanced."""
        return self.count or max(1, round(self.factor * real))


def check_count(count: int, most: int, noun: str) -> None:
    """Only balancing can ask for none."""
    if not count:
        raise InputError("The classes are already as large as the largest. Use `--factor`.")
    if count > most:
        raise InputError(
            f"{count:,} synthetic {noun} are more than the limit of {most:,} of this size.\n"
            "Ask for fewer, in several runs with different values of `--seed` if need be."
        )
