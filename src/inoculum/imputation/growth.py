"""Plate counts and the like, which grow by factors and so are filled as logarithms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.table import Roles
from inoculum.imputation.frames import FilledFrame, put

_LEAST_TOP, _LEAST_SPAN = 1e5, 1e3


def growing_columns(frame: pd.DataFrame, roles: Roles) -> list[str]:
    """Large amounts whose upper tenth is a thousand times their lower tenth, zeros aside."""
    free = set(roles.amounts) - {*roles.parts, *roles.constants}
    amounts = frame[[name for name in roles.numbers if name in free]]
    large = amounts.loc[:, amounts.max() >= _LEAST_TOP]
    logs = np.log10(large.where(large > 0))
    return [
        name for name in logs if np.ptp(logs[name].quantile([0.1, 0.9])) >= np.log10(_LEAST_SPAN)
    ]


def to_logs(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return put(frame, np.log10(1 + frame[names]))


def from_logs(filled: FilledFrame, names: list[str]) -> FilledFrame:
    def back(frame: pd.DataFrame) -> pd.DataFrame:
        return put(frame, 10 ** frame[names].clip(upper=30) - 1)

    frame, low, high, *draws = map(back, (filled.frame, filled.low, filled.high, *filled.draws))
    return replace(filled, frame=frame, low=low, high=high, draws=draws)
