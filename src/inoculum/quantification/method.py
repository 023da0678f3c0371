"""What traces and maps each provide: a study's peaks, and a way to measure them in one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Note
from inoculum.data.records import Axis, Record


@dataclass(frozen=True)
class Measurement:
    """One run's peaks. Each vector has a value for each of the method's peaks.

    Args:
        areas: Intensity times the units of the axes; NaN only where the run does not reach.
        errors: The standard deviation that the run's noise gives each area.
        flags: `saturated` and `poor fit`, each with whether it holds for each peak.
        signal: The aligned run on the method's `axes`, for drawing. A trace keeps its baseline,
            and a map does not.
        shift: How far alignment moved the run at most, in the unit of retention time.
        baseline: Of a trace, on the same axis.
        fitted: Of a trace, each peak's shape above the baseline, as (peaks, points).
        conditions: What the file states of how it was measured.
        notes: What reading and measuring it decided and found.
        unlisted: The retention times of its large peaks that the method does not have.
    """

    areas: Vector
    errors: Vector
    flags: Mapping[str, Vector]
    signal: Vector | Matrix
    shift: float = 0.0
    baseline: Vector | None = None
    fitted: sparse.csr_array | None = None
    conditions: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    unlisted: Vector = field(default_factory=lambda: np.empty(0))


class Method(Protocol):
    """A study's peaks and its alignment, once they are found."""

    @property
    def axes(self) -> tuple[Axis, ...]:
        """Of each measurement's `signal`."""

    @property
    def peaks(self) -> pd.DataFrame:
        """A row for each, in order of retention.

        It has a unique name in `peak`, `retention_time`, `width` at half height, and the `start`
        and `end` of what is integrated. Maps add `drift_time` or `mz`, with that axis's extent in
        `low` and `high`. `dimer_of`, if present, names the monomer of each dimer and is otherwise
        empty. Every column goes into peaks.csv.
        """

    def measure(self, record: Record, name: str) -> Measurement:
        """From this run alone. A run of another kind, or on another axis, is a FailedRunError."""

    def state(self) -> dict[str, Any]:
        """A `version`, and all that `measure` needs. Each value is an array, or what JSON holds."""

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self: ...


class Measured(NamedTuple):
    """What finding a study's peaks gives. `outcomes` has, for each run, what `measure` would."""

    method: Method
    outcomes: Sequence[Measurement | FailedRunError]
    notes: Sequence[Note] = ()
