"""Filling a frame whose columns have roles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Note
from inoculum.data.courses import batch_numbers, course_order
from inoculum.data.matrix import Codebook
from inoculum.data.table import Roles, put
from inoculum.imputation.design import Design
from inoculum.imputation.fill import Filled, fill_gaps
from inoculum.imputation.limits import Limits, ceilings_of
from inoculum.imputation.masks import Gap
from inoculum.imputation.procedure import Chooser

SURELY_CONSTANT = 9  # equal measurements, after which the next is equal nine times in ten


@dataclass(frozen=True)
class FilledFrame:
    """`frame` and each of `draws` are filled; `low`, `high` and `blind` cover its numbers.

    `kinds` holds the `Gap` of each guessed number, and -1 elsewhere. `held_out` has a row for each
    hidden number: its `column`, `kind`, `truth` and `error`. `tallies` has a row for each category:
    how many hidden cells came out `right`, and how many were `tried`.
    """

    frame: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    kinds: pd.DataFrame
    blind: pd.DataFrame
    draws: Sequence[pd.DataFrame]
    held_out: pd.DataFrame
    tallies: pd.DataFrame
    weights: Mapping[Gap, Mapping[str, float]]
    notes: tuple[Note, ...]

    def mapped(self, change: Callable[..., pd.DataFrame], *others: Self) -> Self:
        """Apply `change` to each frame of cells, together with its like in `others`."""
        sources = (self, *others)
        names = ("frame", "low", "high", "kinds", "blind")
        changed: dict[str, Any] = {n: change(*(getattr(s, n) for s in sources)) for n in names}
        return replace(self, draws=list(map(change, *(s.draws for s in sources))), **changed)

    def without(self, cells: pd.DataFrame) -> Self:
        """Forget the guesses at the marked `cells`, which are not to be used."""
        unused = cells.reindex_like(self.kinds).eq(True)
        if not unused.any(axis=None):
            return self
        frame = self.frame.mask(unused.reindex(columns=self.frame.columns, fill_value=False))
        kinds, blind = self.kinds.mask(unused, -1), self.blind & ~unused
        return replace(self, frame=frame, kinds=kinds, blind=blind)

    def with_cells(self, other: Self, cells: pd.DataFrame) -> Self:
        """Take the marked `cells` from `other`, which has the same rows."""

        def merged(own: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
            names = own.columns.intersection(cells.columns[cells.any()])
            return put(own, own[names].mask(cells[names], theirs[names]))

        return self.mapped(merged, other)


def arrange(frame: pd.DataFrame, roles: Roles) -> tuple[Vector, Design]:
    """The positions of the rows by batch and time, and their design, as yet without factors."""
    batches = batch_numbers(frame, roles)
    times = frame[roles.time].to_numpy(float) if roles.time else None
    order = course_order(batches, times)
    nothing, every = np.zeros((len(frame), 0)), np.ones(len(frame), bool)
    return order, Design(batches, times, nothing, nothing, every).take(order)


def fill_frame(frame: pd.DataFrame, roles: Roles, choose: Chooser, seed: int) -> FilledFrame:
    """Fill the numbers and categories. The numbers that are fixed for a batch keep their gaps."""
    order, design = arrange(frame, roles)
    rows, measured = frame.iloc[order], set(frame.columns[frame.notna().any()])
    numbers = rows[[name for name in roles.numbers if name in measured]].astype(float)
    level = numbers.columns[numbers.min() == numbers.max()]
    settings = numbers.columns.intersection(roles.constants).difference(level, sort=False)
    modelled = numbers.drop(columns=[*level, *settings])
    levels = {n: pd.Index(rows[n].dropna().unique()) for n in roles.categories if n in measured}
    factors = Codebook(list(levels), levels)
    design = replace(design, factors=factors.encode(rows), settings=numbers[settings].to_numpy())

    rest = numbers[level.intersection(roles.parts)].max().sum()
    total = None if roles.total is None else roles.total - rest
    # With only categories to fill, a column of ones stands in for the numbers.
    columns = modelled if modelled.shape[1] else pd.DataFrame({None: 1.0}, rows.index)
    amounts, parts = columns.columns.isin(roles.amounts), columns.columns.isin(roles.parts)
    limits = Limits(amounts, parts, total, ceilings_of(columns, roles))
    filled = fill_gaps(columns.to_numpy(), design, limits, choose, seed)

    def framed(values: Matrix, others: pd.DataFrame) -> pd.DataFrame:
        made = pd.DataFrame(values, rows.index, columns.columns)[modelled.columns]
        return put(others, made).reindex(frame.index)

    def whole(values: Matrix, codes: Matrix) -> pd.DataFrame:
        text = factors.decode(codes, rows.index).reindex(frame.index)
        return put(frame, pd.concat([framed(values, steady), text], axis=1))

    steady = put(numbers, numbers[level].fillna(numbers[level].max()))
    blind = numbers.isna() & numbers.columns.isin(level) & (numbers.count() < SURELY_CONSTANT)
    uncertainty = blind * steady.abs()
    return FilledFrame(
        whole(filled.values, filled.factors),
        framed(filled.low, steady - uncertainty),
        framed(filled.high, np.minimum(steady + uncertainty, ceilings_of(numbers, roles))),
        framed(filled.kinds, pd.DataFrame(-1, rows.index, numbers.columns, dtype=np.int8)),
        framed(filled.blind, blind),
        [whole(*draw) for draw in filled.draws],
        _held_out(filled, columns.columns),
        pd.DataFrame(filled.tallies.T, factors.names, ["right", "tried"]),
        filled.weights,
        filled.notes,
    )


def _held_out(filled: Filled, names: pd.Index) -> pd.DataFrame:
    hidden = filled.hidden
    scale = filled.scale[hidden.columns]
    truth, error = hidden.truth * scale, filled.errors * scale
    return pd.DataFrame(
        {"column": names[hidden.columns], "kind": hidden.kinds, "truth": truth, "error": error}
    )
