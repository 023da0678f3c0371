"""The study as a table of runs by peaks, which calibration, statistics and the report read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Finding, Note
from inoculum.data.records import Axis, RecordSet, RunOrder
from inoculum.quantification.method import Measured, Measurement
from inoculum.quantification.runs import Runs

DETECTED = 3.3  # deviations of the noise


@dataclass(frozen=True)
class PeakTable:
    """Every peak of a study, measured in every run.

    Args:
        peaks: A row for each peak, as in peaks.csv: its name in `peak`, its `retention_time`,
            `width`, `start` and `end`; for maps also `drift_time` or `mz`, from `low` to `high`.
            `compound`, once names are given, is empty where none matched.
        samples: A row for each run: `file`, `label`, `group`, `role` (sample, standard, blank or
            qc), `synthetic`, and the sheet's other columns as text.
        areas: As (runs, peaks). NaN only where a run ended before the peak.
        errors: The standard deviation that noise gives each area.
        flags: `saturated`, `poor fit` and `in blanks`, each with a mask like `areas`.
        axes: Retention time, and for maps the second axis.
        measurements: For each run, its aligned `signal` on `axes`; for traces also its `baseline`
            and the `fitted` shape of each peak.
        notes: What was decided and found so far.
        simulated: Whether a simulator made the runs.
    """

    peaks: pd.DataFrame
    samples: pd.DataFrame
    areas: Matrix
    errors: Matrix
    flags: Mapping[str, Matrix]
    axes: tuple[Axis, ...]
    measurements: Sequence[Measurement]
    notes: tuple[Note, ...] = ()
    simulated: bool = False

    @classmethod
    def of(cls, runs: Runs, measured: Measured) -> Self:
        """Failed runs are left out, and said to be."""
        outcomes = dict(enumerate(measured.outcomes))
        good = {at: one for at, one in outcomes.items() if isinstance(one, Measurement)}
        failed = [one for one in outcomes.values() if isinstance(one, FailedRunError)]
        if not good:
            raise failed[0]
        every = list(good.values())
        notes = [*runs.notes, *(note for one in every for note in one.notes), *measured.notes]
        notes += [Finding("failed-run", f"Not usable: {error.fact}") for error in failed]
        return cls(
            measured.method.peaks,
            runs.samples.iloc[list(good)].reset_index(drop=True),
            np.array([one.areas for one in every], float),
            np.array([one.errors for one in every], float),
            {name: np.array([one.flags[name] for one in every]) for name in every[0].flags},
            measured.method.axes,
            every,
            tuple(dict.fromkeys(notes)),
            runs.simulated,
        )

    @property
    def detected(self) -> Matrix:
        """Which areas stand clear of the noise."""
        return self.areas > DETECTED * self.errors

    def has_role(self, role: str) -> Matrix:
        return (self.samples["role"] == role).to_numpy()

    def run_order(self) -> RunOrder | None:
        return RecordSet(self.areas, (), "chromatogram", self.samples).run_order()

    def noting(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *notes))
