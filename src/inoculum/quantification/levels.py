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
        values, errors, units = table.areas * scales, table.errors * scales, {}
        for one in found.calibrations if found else ():
            assert found
            peak = list(table.peaks["peak"]).index(one.compound)
            values[:, peak], errors[:, peak] = (
                found.values[one.compound],
                one.detection_limit / DETECTED,
            )
            units[peak] = one.unit
        return cls(
            values,
            logarithms(values, errors),
            units,
            np.nan_to_num(np.median(scales, axis=1), nan=1),
        )


def logarithms(values: Matrix, errors: Matrix) -> Matrix:
    """What is lost in a peak's noise counts as that noise, so that zeros stay finite."""
    least = np.min(values, axis=0, where=values > 0, initial=np.inf)
    noise = pd.DataFrame(errors).median().to_numpy()
    floor = np.where(noise > 0, noise, np.where(np.isfinite(least), least / 2, 1))
    return np.log2(np.maximum(values, floor))
