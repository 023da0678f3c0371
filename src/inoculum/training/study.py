"""What `train` learns from, in one form for records and tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.data.records import RecordSet
from inoculum.data.table import Roles
from inoculum.models.recipe import Inputs, Samples


@dataclass(frozen=True)
class Study:
    """The real, labelled samples, with a row of `names`, `sheet` and `dates` for each.

    `names` has `file` or `row`, and `group` as typed. `sheet` has the other things known about
    the samples. `records` holds every record, blanks too, and is None for a table, whose input
    columns have `roles`. `reading` is what `predict` needs to read new data in the same way.
    """

    samples: Samples
    target: str
    classes: list[str]
    names: pd.DataFrame
    sheet: pd.DataFrame
    dates: Vector
    unlabelled: Inputs
    unlabelled_names: pd.DataFrame
    reading: Mapping[str, Any]
    checksums: Mapping[str, str]
    notes: tuple[str, ...]
    records: RecordSet | None = None
    roles: Roles | None = None

    @property
    def noun(self) -> str:
        return "rows" if self.records is None else "records"

    @property
    def has_traces(self) -> bool:
        return self.records is not None and len(self.records.axes) == 1

    @property
    def grouped(self) -> bool:
        return bool((self.names["group"] != "").any())

    @property
    def group_count(self) -> int:
        return int(self.samples.groups.max()) + 1

    @property
    def drifts(self) -> bool | None:
        return False if self.records is None else self.records.drifts

    @property
    def input_columns(self) -> list[str]:
        """The columns of a table that the model predicts from; none for records."""
        roles = self.roles or Roles()
        return [name for name in (roles.time, *roles.numbers, *roles.categories) if name]

    def name(self, position: int) -> str:
        name = self.names.iloc[position, 0]
        return f"row {name}" if self.records is None else str(name)


def synthetic_notes(count: int, noun: str) -> list[str]:
    reason = "since they may descend from the very samples that are held out"
    return [f"{count} synthetic {noun} are left out, {reason}."] if count else []
