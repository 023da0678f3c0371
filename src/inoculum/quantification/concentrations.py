"""Every calibrated compound's concentration in every run."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from inoculum.core.notes import Note
from inoculum.quantification.calibration import Calibration


@dataclass(frozen=True)
class Concentrations:
    """Each frame has a row for each run of the peak table, and a column for each compound.

    Args:
        calibrations: One for each column.
        values: In the undiluted sample, and in the unit of the standards.
        low: The lower end of each 95% interval.
        high: The upper end.
        flags: Such as `below the limit of detection`, joined by `; `. Empty where all is well.
        notes: What calibration decided and found.
    """

    calibrations: Sequence[Calibration]
    values: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    flags: pd.DataFrame
    notes: tuple[Note, ...] = ()
