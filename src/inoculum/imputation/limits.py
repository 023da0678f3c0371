"""What a filled value may be: no negative amounts, absent species stay absent, parts add up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.digits import significant
from inoculum.data.parts import closed, round_to_total
from inoculum.data.table import Roles
from inoculum.data.vocabulary import words_of
from inoculum.imputation.design import Design

_PERCENT_WORDS = {"percent", "percentage", "pct"}
DIGITS = 6
PART_DECIMALS = 10  # of the total; enough for measured parts that carry many digits


@dataclass(frozen=True)
class Limits:
    """`amounts` and `parts` mark columns. With no `total`, the parts are left free.

    `ceilings` holds the most that each column can be.
    """

    amounts: Vector
    parts: Vector
    total: float | None = None
    ceilings: Vector | float = np.inf

    def bounds(self, values: Matrix) -> tuple[Matrix, Matrix]:
        """The least and the most that each gap could hold."""
        low = np.broadcast_to(np.where(self.amounts | self.parts, 0, -np.inf), values.shape)
        if self.total is None:
            return low, np.broadcast_to(self.ceilings, values.shape)
        rest = self._rest(values)
        alone = np.isnan(values[:, self.parts]).sum(axis=1, keepdims=True) == 1
        return np.where(self.parts & alone, rest, low), np.where(self.parts, rest, self.ceilings)

    def apply(self, values: Matrix, guesses: Matrix, uncertainties: Matrix | None = None) -> Matrix:
        """`values` with its gaps filled by the nearest possible `guesses`.

        The missing parts of a row make up its total, each moving in proportion to its variance:
        `uncertainties` squared, or else its size.
        """
        gaps = np.isnan(values)
        filled = np.where(gaps, np.minimum(guesses, self.ceilings), values)
        filled[gaps & (self.amounts | self.parts) & (filled < 0)] = 0
        if self.total is not None and self.parts.any():
            shares, free = filled[:, self.parts], gaps[:, self.parts]
            variances = shares if uncertainties is None else uncertainties[:, self.parts] ** 2
            moved = closed(shares * free, self._rest(values), (variances + 1e-12) * free)
            filled[:, self.parts] = np.where(free, moved, shares)
        return filled

    def _rest(self, values: Matrix) -> Matrix:
        return np.maximum(self.total - np.nansum(values[:, self.parts], axis=1, keepdims=True), 0)


def ceilings_of(numbers: pd.DataFrame, roles: Roles) -> Vector:
    """100 for an amount that is named a percentage and never exceeds that; infinity otherwise."""
    named = np.array(["%" in str(n) or bool(_PERCENT_WORDS & set(words_of(n))) for n in numbers])
    lone = numbers.columns.isin(roles.amounts) & ~numbers.columns.isin(roles.parts)
    return np.where(named.astype(bool) & lone & (numbers.max() <= 100), 100, np.inf)


def absent_cells(values: Matrix, design: Design) -> Matrix:
    """Marks the series that are zero by design, such as a species that was not inoculated.

    Their batch measured only zeros, and in this column such zeros proved to foretell one another.
    """
    if design.batches.max() == 0:
        return np.zeros(values.shape, bool)
    starts = np.flatnonzero(np.diff(design.batches, prepend=-1))
    zero, other = values == 0, np.isfinite(values) & (values != 0)
    # A zero says little at a time when batches that have the species measure zero too.
    present = np.add.reduceat(other, starts, dtype=int)[design.batches] > 0
    visits = design.visits + 1
    usual = np.zeros((visits.max() + 1, values.shape[1]))
    np.add.at(usual, visits, other.astype(float) - (zero & present))
    telling = zero & (usual[visits] >= 0)

    zeros, others = (np.add.reduceat(cells, starts, dtype=int) for cells in (telling, other))
    empty = (others == 0) & (zeros > 0)
    kept = (zeros * (empty & (zeros > 1))).sum(axis=0)
    broken = ((others == 1) & (zeros > 0)).sum(axis=0)
    return (empty & (kept >= 3) & (broken <= 0.1 * kept))[design.batches]


def rounded(filled: pd.DataFrame, known: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """The numbers of `known`, with its gaps taken from `filled` and rounded."""
    names, values = filled.columns, known[filled.columns].to_numpy(float)
    whole, parts = names.isin(roles.counts), names.isin(roles.parts)
    made = Limits(names.isin(roles.amounts), parts, roles.total).apply(values, filled.to_numpy())
    tidy = np.where(whole, np.round(made), significant(made, DIGITS))
    if roles.total and parts.any():
        decimals = 0 if whole[parts].all() else PART_DECIMALS - int(np.log10(roles.total))
        missing = made[:, parts] * np.isnan(values[:, parts])
        tidy[:, parts] = round_to_total(missing, missing.sum(axis=1, keepdims=True), decimals)
    return pd.DataFrame(np.where(np.isnan(values), tidy + 0.0, values), filled.index, names)
