"""What holds for the rows of every synthesiser."""

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.data.parts import from_shares, round_to_total, share_total
from inoculum.data.roles import naming_columns
from inoculum.data.table import Roles, put

MOST_DECIMALS = 9


def conform(made: pd.DataFrame, real: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Decoded rows with the columns of `real` and their precision, still without names.

    Counts are whole, amounts are not negative and parts keep their total.
    """
    empty = real.columns[real.isna().all()]
    made = made.reindex(columns=made.columns.union(empty, sort=False))
    amounts = made.columns.intersection(roles.amounts)
    made = put(made, made[amounts].clip(lower=0))
    parts = made.columns.intersection(roles.parts).difference(empty, sort=False)
    if len(parts):
        decimals = MOST_DECIMALS if roles.has_reads else _decimals(real[parts]).max()
        shares = made[parts].to_numpy()
        shares = np.where(shares.any(axis=1, keepdims=True), shares, real[parts].mean().to_numpy())
        shares = round_to_total(shares, share_total(roles), min(decimals, MOST_DECIMALS))
        made = from_shares(put(made, pd.DataFrame(shares, made.index, parts)), roles)

    numbers = made.columns.intersection(roles.numbers)
    loose = numbers if roles.has_reads else numbers.difference(parts, sort=False)
    scales = 10.0 ** np.where(loose.isin(roles.counts), 0, _decimals(real[loose]))
    made = put(made, (made[loose] * scales).round() / scales + 0.0)  # no negative zero
    return made.reindex(columns=real.columns)


def rename(made: pd.DataFrame, batches: Vector, real: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """`made` with identifiers and batch names that no real row has, and no remarks."""
    numbers = dict.fromkeys(roles.identifiers, np.arange(len(made))) | {roles.batch: batches}
    names = {
        name: _new_names(real[name], numbered)
        for name, numbered in numbers.items()
        if name is not None and real[name].notna().any()
    }
    remarks = [name for name in roles.identifiers if real[name].count() < len(real) / 2]
    names |= dict.fromkeys(remarks, np.full(len(made), np.nan))
    return put(made, pd.DataFrame(names, made.index))


def without_joint(made: pd.DataFrame, real: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """`made` with its batches told apart by the real table's own columns, not by `batch+rep`.

    The first naming column gets new names, and any other its first real value, since each new
    batch is its own only replicate. The joint column stays if all of its columns are treatments.
    """
    naming = [name for name in naming_columns(roles.batch) if name in roles.identifiers]
    if not naming:
        return made
    first, *others = naming
    names = {name: real[name].dropna().iloc[0] for name in others}
    names[first] = _new_names(real[first], made[roles.batch].to_numpy())
    return made.drop(columns=roles.batch).assign(**names)


def _decimals(real: pd.DataFrame) -> Vector:
    """The decimals that each column is written with; six figures of its least value if many."""
    values = np.abs(real.iloc[:: 1 + len(real) // 5000].to_numpy(float, na_value=np.nan))
    least = np.where(values > 0, values, np.inf).min(axis=0, initial=1e5)
    decimals = (5 - np.floor(np.log10(least))).clip(max=30)
    for places in range(MOST_DECIMALS, -1, -1):
        exact = ~(np.abs(values.round(places) - values) > 1e-13 * values).any(axis=0)
        decimals[exact] = places
    return decimals


def _new_names(real: pd.Series, numbers: Vector) -> Vector:
    """Names for `numbers` that `real` does not hold: numbers after its own, or else text."""
    numbers = pd.factorize(numbers)[0] + 1
    as_numbers = pd.to_numeric(real.dropna().astype(str), errors="coerce")
    if as_numbers.notna().all() and as_numbers.abs().max() < 1e15:
        later = numbers + int(as_numbers.max())
        return later if pd.api.types.is_numeric_dtype(real) else later.astype(str).astype(object)
    prefix = "synthetic-"
    while real.astype(str).str.startswith(prefix).any():
        prefix = f"new-{prefix}"
    width = len(str(numbers.max(initial=0)))
    return np.array([f"{prefix}{number:0{width}}" for number in numbers.tolist()], object)
