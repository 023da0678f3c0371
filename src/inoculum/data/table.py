"""A table with a sample in each row, and what its columns mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Note, listed
from inoculum.core.stored import Stored
from inoculum.data.reading import Reading


@dataclass(frozen=True)
class Roles:
    """Each column is the time, the batch, a number, a category or an identifier.

    Args:
        time: The column of sampling times.
        batch: The column that says which samples belong together.
        numbers: Measurements and settings that are numbers.
        categories: Those that are words or codes.
        identifiers: Names and remarks, from which nothing is learned.
        constants: The numbers and categories that are the same throughout a batch.
        counts: The numbers that are whole.
        amounts: The numbers that are never negative.
        parts: The numbers that are parts of one whole.
        total: What the parts add up to; None for read counts, whose depth differs.
    """

    time: str | None = None
    batch: str | None = None
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    amounts: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    total: float | None = None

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

    def __post_init__(self) -> None:
        for role in fields(self):
            if role.default == ():
                names = getattr(self, role.name)
                if isinstance(names, str):
                    raise InputError(f"{role.name} is {names!r}. Give a list of columns.")
                object.__setattr__(self, role.name, tuple(names))
        if both := set(self.numbers) & set(self.categories):
            raise InputError(f"{listed(both)} cannot be both a number and a category.")
        if others := set(self.parts) - set(self.numbers):
            raise InputError(f"The parts must be among the numbers, unlike {listed(others)}.")
        if self.total is not None and not self.total > 0:
            raise InputError(f"The total of the parts is {self.total}. Give one above 0.")

    @property
    def measures(self) -> list[str]:
        return [*self.numbers, *self.categories]

    @property
    def has_reads(self) -> bool:
        return bool(self.parts) and self.total is None

    def without(self, column: str) -> Self:
        """If the column is a part, the others count as shares of their own sum, which hides it."""
        lists: dict[str, Any] = {
            role: tuple(name for name in names if name != column)
            for role, names in vars(self).items()
            if isinstance(names, tuple)
        }
        time = None if self.time == column else self.time
        return replace(self, **lists, time=time, total=None if column in self.parts else self.total)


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
    """A sample in each row, with what its columns mean and which of its values were made.

    Args:
        frame: Numbers and the time as floats and the rest as text, with NaN for gaps. Its index
            counts the data rows of the file from 0, and so skips those that were left out.
        roles: What each column is.
        synthetic: Marks the rows that were made and not measured.
        filled: Marks the cells of `frame` that were filled in.
        time_unit: A key of `vocabulary.HOURS`, if the table states one.
        checksums: The digest of each input file.
        notes: What reading did, for the user.
        spelling: How the table was typed, if it was read from cells.
        reading: The choices that reading made, as data.
    """

    frame: pd.DataFrame
    roles: Roles
    synthetic: Vector
    filled: pd.DataFrame
    time_unit: str | None = None
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    spelling: Spelling | None = None
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        if len(self.synthetic) != len(self.frame) or self.filled.shape != self.frame.shape:
            raise InputError("Give `synthetic` a mark for each row, and `filled` for each cell.")
        named = {self.roles.time, self.roles.batch, *self.roles.measures} - {None}
        if lacking := named - set(self.frame):
            raise InputError(f"The roles name columns that the table lacks: {listed(lacking)}.")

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
