"""One compound's calibration curve."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector


@dataclass(frozen=True)
class Calibration:
    """How a compound's response follows its concentration in the vial.

    Args:
        compound: Its name.
        unit: Of concentration; empty if the sheet states none.
        curve: The form of `response`.
        intercept: The response to none of the compound.
        slope: The rise of the response for each unit, at low concentrations.
        bend: 0 for a line; above 0 where the response flattens.
        low: The lowest standard above 0.
        high: The highest standard.
        detection_limit: The least concentration that is told from none.
        quantification_limit: The least that is measured to about 10%.
        internal_standard: The compound by whose area responses are divided; empty for none.
        standards: A row for each standard: `file`, its `known` concentration, its `response`, the
            concentration `found` from that, and whether it is `used` or disagrees with the rest.
    """

    compound: str
    unit: str
    curve: Literal["line", "curved"]
    intercept: float
    slope: float
    bend: float
    low: float
    high: float
    detection_limit: float
    quantification_limit: float
    internal_standard: str
    standards: pd.DataFrame

    def response(self, amounts: Vector) -> Vector:
        amounts = np.asarray(amounts, float)
        return self.intercept + self.slope * amounts / (1 + self.bend * amounts)
