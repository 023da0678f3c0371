"""Scales for amounts that grow by factors: logarithms for plate counts and the like, and roots."""

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack
from inoculum.data.table import Roles

_LEAST_TOP, _LEAST_SPAN = 1e5, 1e3
_MOST_DIGITS = 30  # keeps the top of a blind interval finite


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
    return frame.assign(**np.log10(1 + frame[names].clip(lower=0))) if names else frame


def from_logs(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return frame.assign(**(10 ** frame[names].clip(upper=_MOST_DIGITS) - 1)) if names else frame


def roots(values: Stack) -> Stack:
    """Growth multiplies, so a difference between small amounts matters more than its size."""
    return np.sign(values) * np.sqrt(np.abs(values))
