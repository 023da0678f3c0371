"""Filled values as a person would write them: whole counts, few digits, totals still exact."""

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.data.parts import round_to_total
from inoculum.data.table import Roles
from inoculum.imputation.limits import Limits

DIGITS = 6
PART_DECIMALS = 10  # of the total; enough for measured parts that carry many digits


def rounded(filled: pd.DataFrame, known: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The numbers of `known`, with its gaps taken from `filled` and rounded."""
    names, values = filled.columns, known[filled.columns].to_numpy(float)
    whole, parts = names.isin(roles.counts), names.isin(roles.parts)
    made = Limits(names.isin(roles.amounts), parts, roles.total).apply(values, filled.to_numpy())
    tidy = np.where(whole, np.round(made), significant(made))
    if roles.total and parts.any():
        decimals = 0 if whole[parts].all() else PART_DECIMALS - int(np.log10(roles.total))
        missing = made[:, parts] * np.isnan(values[:, parts])
        tidy[:, parts] = round_to_total(missing, missing.sum(axis=1, keepdims=True), decimals)
    return pd.DataFrame(np.where(np.isnan(values), tidy + 0.0, values), filled.index, names)


def significant(values: Matrix) -> Matrix:
    size = np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros_like(values)))
    # Whole powers of ten are exact, so dividing by one gives the shortest decimal.
    up, down = 10 ** np.clip(DIGITS - 1 - size, 0, 300), 10 ** np.maximum(size + 1 - DIGITS, 0)
    return np.round(values * up / down) * down / up
