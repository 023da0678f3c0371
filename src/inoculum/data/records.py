"""Measurements on a grid whose first axis may drift: traces and 2D spectra."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector

Kind: TypeAlias = Literal["ion-mobility", "spectrum", "chromatogram"]

_STEADY = re.compile(r"(?<![a-z])(nm|ppm|m/z|1/cm|cm-1|em|ex)(?![a-z])|wave|emiss|excit", re.I)
_DRIFTING = re.compile(r"(?<![a-z])(s|min|rt|tr)(?![a-z])|time|ret|scan", re.I)


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str
    values: Vector


@dataclass(frozen=True)
class Record:
    """One measurement as its file holds it, with peaks in the file's own units."""

    values: Vector | Matrix
    axes: tuple[Axis, ...]
    kind: Kind
    header: Mapping[str, str] = field(default_factory=dict)
    channel: str | None = None
    channels: tuple[str, ...] = ()


@dataclass(frozen=True)
class RecordSet:
    """Reduced records on one grid, with a row of `samples` for each.

    `samples` has the text columns `file`, `label`, `group` ("" where unknown) and `role`, the
    boolean column `synthetic`, and the other columns of the user's sheet as text.
    `reduction` holds the JSON-ready settings that repeat the reduction on another raw file.
    `checksums` maps input files to their digests, and `notes` tell the user what reading did.
    `failed` has the rows, each with its `reason`, of failed runs that were left out. Its index
    gives their places among all the runs.
    """

    values: Stack
    axes: tuple[Axis, ...]
    kind: Kind
    samples: pd.DataFrame
    reduction: Mapping[str, Any] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    failed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def drifts(self) -> bool | None:
        """Whether the first axis can drift: times do and wavelengths do not. None if unknown."""
        axis = f"{self.axes[0].name} {self.axes[0].unit}"
        if _STEADY.search(axis):
            return False
        return True if _DRIFTING.search(axis) or self.kind != "spectrum" else None

    def take(self, rows: Vector) -> Self:
        """The records at these positions, or where this mask is true."""
        samples = self.samples.iloc[rows].reset_index(drop=True)
        return replace(self, values=self.values[rows], samples=samples)
