"""A table with a sample in each row, and what its columns mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Note
from inoculum.core.stored import Stored


@dataclass(frozen=True)
class Roles:
    """Each column is the time, the batch, a number, a category or an identifier.

    The other fields mark some of the numbers and categories further.
    """

    time: str | None = None
    batch: str | None = None
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()  # the same throughout a batch
    counts: tuple[str, ...] = ()  # whole numbers
    amounts: tuple[str, ...] = ()  # never negative
    parts: tuple[str, ...] = ()  # of one whole
    total: float | None = None  # of the parts; None for read counts, whose depth differs

    STORED = Stored(
        time="time",
        batch="batch",
        numbers="numbers",
        categories="categories",
        identifiers="identifiers",
        constants="constants",
        counts="counts",
        amounts="amounts",
        parts="parts",
        total="total",
    )

    @property
    def measures(self) -> list[str]:
        return [*self.numbers, *self.categories]

    @property
    def has_reads(self) -> bool:
        return bool(self.parts) and self.total is None


@dataclass(frozen=True)
class Spelling:
    """How a table was typed, so that it can be written back in its owner's form.

    `cells` holds every row and column that was read, and `numbers` the cells that are numbers.
    Times that were timestamps count from the `starts` of their batches; others fit `time_pattern`.
    `marks` lists the cells that were filled in, by `row` and `column`, with `low` and `high`.
    """

    cells: pd.DataFrame
    numbers: pd.DataFrame
    marks: pd.DataFrame | None = None
    time_pattern: str = "{}"
    starts: pd.Series | None = None
    units: Mapping[str, str] = field(default_factory=dict)  # from a row under the header


@dataclass(frozen=True)
class Table:
    """`frame` holds numbers and the time as floats and the rest as text, with NaN for gaps.

    Its index counts the data rows of the file from 0, and so skips those that were left out.
    `synthetic` marks rows, and `filled` cells, that were made and not measured.
    `time_unit` is a key of `vocabulary.HOURS`, if the table states one.
    `checksums` maps input files to their digests, and `notes` tell the user what reading did.
    """

    frame: pd.DataFrame
    roles: Roles
    synthetic: Vector
    filled: pd.DataFrame
    time_unit: str | None = None
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    spelling: Spelling | None = None

    def take(self, rows: Vector) -> Self:
        """The rows that a mask or a list of positions chooses, with their marks."""
        frame, filled = self.frame.iloc[rows], self.filled.iloc[rows]
        return replace(self, frame=frame, synthetic=self.synthetic[rows], filled=filled)

    def real_rows(self) -> Self:
        """The table without its synthetic rows."""
        return self.take(~self.synthetic)

    def measured_cells(self, *, keep_times: bool = False) -> pd.DataFrame:
        """The frame with its filled cells as gaps again, since they may not teach or be scored.

        A filled batch stays, as it only says where the row belongs. So do the times of added
        rows, with `keep_times`.
        """
        places = [self.roles.batch, self.roles.time if keep_times else None]
        return self.frame.mask(self.filled & ~self.frame.columns.isin(places))

    def measured(self) -> Self:
        """Only what was measured: no synthetic row, no added row, and no filled cell."""
        real = self.real_rows()
        if real.roles.time:
            real = real.take(~real.filled[real.roles.time].to_numpy())
        return replace(real, frame=real.measured_cells(), filled=real.filled & False)


def batch_names(frame: pd.DataFrame, roles: Roles) -> pd.Series:
    """Each row's batch. A table with no batch column is one batch, named ""."""
    return frame[roles.batch] if roles.batch else pd.Series("", frame.index)


def put(frame: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    """`frame` with these columns replaced, in one step however many they are."""
    return pd.concat([frame.drop(columns=columns.columns), columns], axis=1)[frame.columns]
