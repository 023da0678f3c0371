"""Measurements on a grid whose first axis may drift: traces and 2D spectra."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.notes import Finding, Note
from inoculum.data.mass_spectra import MassSpectra
from inoculum.data.vocabulary import run_order_candidates

Kind: TypeAlias = Literal["ion-mobility", "spectrum", "chromatogram", "mass-spectra"]

# What a header may state of how a run was measured. The first three say which signal it is.
CONDITIONS = (
    *("channel", "detector", "wavelength"),
    *("polarity", "column", "programme", "gas", "method", "instrument"),
)
HEADER = "header "  # begins the name of each column of samples that the files themselves filled
SIMULATED = Finding("simulated", "These records are simulated.")

_STEADY = re.compile(
    r"(?<![a-z])(nm|ppm|m.?z|1.cm|cm.?.?1|em|ex)(?![a-z])|wave|emiss|excit|raman|shift", re.I
)
_DRIFTING = re.compile(r"(?<![a-z])(s|min|rt|tr)(?![a-z])|time|ret|scan", re.I)


@dataclass(frozen=True)
class Axis:
    """The places of a record's points along one dimension.

    Args:
        name: Such as `retention_time`; `--crop` and `--mask` use it.
        unit: Such as `min`; empty if the file states none.
        values: A number for each point.
    """

    name: str
    unit: str
    values: Vector


@dataclass(frozen=True)
class Record:
    """One measurement as its file holds it.

    Args:
        values: Intensities in the file's own units, with a dimension for each axis.
        axes: One for a trace, and two for a map.
        kind: Which reduction suits it.
        header: The keys and values that the file itself states.
        channel: The detector that was read, if the format names it.
        channels: Every detector that the file holds.
        synthetic: Whether it was made, and not measured.
        processed: Whether other software has edited it, and may have cut its RIP.
        notes: What reading it decided and found.
        conditions: Those of `CONDITIONS` that the file states, such as `wavelength`: `254 nm`.
        spectra: Of a trace of total ions, the mass spectra that it sums.
    """

    values: Vector | Matrix
    axes: tuple[Axis, ...]
    kind: Kind
    header: Mapping[str, str] = field(default_factory=dict)
    channel: str | None = None
    channels: tuple[str, ...] = ()
    synthetic: bool = False
    processed: bool = False
    notes: tuple[Note, ...] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)
    spectra: MassSpectra | None = None


class RunOrder(NamedTuple):
    """`ranks` count from 0, and runs that cannot be told apart share one. `source` is a column."""

    ranks: Vector
    source: str


@dataclass(frozen=True)
class RecordSet:
    """Reduced records on one grid.

    Args:
        values: The records, stacked along the first dimension.
        axes: The grid that they share.
        kind: What they all are.
        samples: A row for each record: the text columns `file`, `label`, `group` ("" where
            unknown) and `role`, the boolean `synthetic`, and the sheet's other columns as text.
            What the files state is in `header sample`, `header wavelength` and the like.
        reduction: The JSON-ready settings that repeat the reduction on another raw file.
        checksums: The digest of each input file.
        notes: What reading decided and found.
        failed: The rows, each with its `reason`, of failed runs that were left out. Its index
            gives their places among all the runs.
        simulated: Whether a simulator made the study.
    """

    values: Stack
    axes: tuple[Axis, ...]
    kind: Kind
    samples: pd.DataFrame
    reduction: Mapping[str, Any] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    failed: pd.DataFrame = field(default_factory=pd.DataFrame)
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def drifts(self) -> bool | None:
        """Whether the first axis can drift: times do and wavelengths do not. None if unknown."""
        axis = f"{self.axes[0].name} {self.axes[0].unit}"
        if _STEADY.search(axis):
            return False
        return True if _DRIFTING.search(axis) or self.kind != "spectrum" else None

    @property
    def conditions(self) -> pd.DataFrame:
        """A column for each of `CONDITIONS` that any header states; "" where one does not."""
        names = {HEADER + name: name for name in CONDITIONS if HEADER + name in self.samples}
        return self.samples[list(names)].rename(columns=names)

    def take(self, rows: Vector) -> Self:
        """The records at these positions, or where this mask is true."""
        samples = self.samples.iloc[rows].reset_index(drop=True)
        return replace(self, values=self.values[rows], samples=samples)

    def as_simulated(self) -> Self:
        return replace(self, simulated=True, notes=(SIMULATED, *self.notes))

    def run_order(self) -> RunOrder | None:
        """From a column of the sheet that numbers the runs, or else from the finest dates."""
        rows = self.samples
        for column in run_order_candidates(rows):
            numbers = pd.to_numeric(rows[column], errors="coerce")
            if numbers.notna().all():
                return RunOrder(np.unique_inverse(numbers.to_numpy())[1], column)
        orders = [
            RunOrder(np.unique_inverse(rows[name].to_numpy(str))[1], name)
            for name in (f"{HEADER}date", "date")
            if name in rows and rows[name].str.match(r"\d{4}-\d\d-").all()
        ]
        return max(orders, key=lambda order: order.ranks.max(), default=None)
