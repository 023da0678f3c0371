"""Each peak's level in each sample, in a form that can be compared between runs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.quantification.concentrations import Concentrations
from inoculum.quantification.peak_table import DETECTED, PeakTable


@dataclass(frozen=True)
class Levels:
    """As (runs, peaks): the concentration where there is one, and else the scaled area.

    `logs` are to the base 2. `units` has the unit of each calibrated peak, by its position.
    `scales` has, for each run, what most of its areas are multiplied by.
    """

    values: Matrix
    logs: Matrix
    units: dict[int, str]
    scales: Vector

    @classmethod
    def of(cls, table: PeakTable, scales: Matrix, found: Concentrations | None) -> Self:
        values, limits = table.areas * scales, DETECTED * table.errors * scales
        names, units = list(table.peaks["peak"]), {}
        if found:
            for one in found.calibrations:
                peak = names.index(one.compound)
                values[:, peak], limits[:, peak] = found.values[one.compound], one.detection_limit
                units[peak] = one.unit
        return cls(
            values,
            logarithms(values, limits),
            units,
            np.nan_to_num(np.median(scales, axis=1), nan=1),
        )


def logarithms(values: Matrix, limits: Matrix) -> Matrix:
    """What is below a peak's usual limit of detection counts as that, so zeros stay finite."""
    least = np.min(values, axis=0, where=values > 0, initial=np.inf)
    # Noise is overrated in a crowded trace, and must not flatten a peak that every run has.
    usual = np.minimum(pd.DataFrame(limits).median().to_numpy(), np.fmax.reduce(values) / 5)
    floor = np.where(usual > 0, usual, np.where(np.isfinite(least), least / 2, 1))
    return np.log2(np.maximum(values, floor))
