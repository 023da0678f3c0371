"""What holds for the rows of every synthesiser."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Decision
from inoculum.data.equations import MOST_DECIMALS, Equation, decimals_of, numbers_of, with_target
from inoculum.data.parts import from_shares, round_to_total, share_total
from inoculum.data.relations import Lookup, learn_relations, solving_order, steady_columns
from inoculum.data.roles import naming_columns
from inoculum.data.table import Roles, put
from inoculum.data.vocabulary import names_remarks
from inoculum.synthesis.tables.coding import Coded, Draw
from inoculum.synthesis.tables.mending import Mender


class Guarantees:
    """Turns what a synthesiser drew into rows that keep the rules of the `measured` table.

    `roles` count what is stated once in a batch among its constants. A synthesiser is to take
    the columns in `copied` from real rows: those that are `given`, and what they determine.
    """

    def __init__(
        self,
        measured: pd.DataFrame,
        roles: Roles,
        given: Sequence[str] = (),
        relations: bool = True,
    ) -> None:
        steady = steady_columns(measured, roles).difference(roles.constants)
        constants = (*roles.constants, *(name for name in measured if name in steady))
        self.real, self.roles = measured, replace(roles, constants=constants)
        self.relations = learn_relations(measured, roles) if relations else []
        numbers = measured.columns.intersection(roles.numbers)
        self.decimals = pd.Series(_decimals(measured[numbers]), numbers)

        self.copied = list(given)
        equations = [one for one in self.relations if isinstance(one, Equation)]
        looked_up = [one.value for one in self.relations if isinstance(one, Lookup)]
        order = solving_order(equations, {*given, *looked_up})
        if order is None:
            self.copied += [name for equation in equations for name in equation.columns]
        self.equations = [
            with_target(equation, name, numbers_of(measured, equation.columns))
            for equation, name in order or solving_order(equations) or []
        ]
        for equation in self.equations:
            if np.isinf(equation.precisions[equation.target].decimals):
                self.decimals[equation.target] += MOST_DECIMALS  # it was computed, and not rounded

    @property
    def notes(self) -> list[Decision]:
        return [
            Decision(
                f"Kept in the synthetic rows: {one}.",
                f"It holds in {'all' if one.held == one.seen else f'{one.held:,} of the'} "
                f"{one.seen:,} real rows that show it.",
            )
            for one in self.relations
        ]

    def rows(self, draw: Draw, coded: Coded) -> tuple[pd.DataFrame, Vector]:
        """Rows with the real columns and their precision, still without names; and their batches.

        Counts are whole, amounts are not negative, parts keep their total and relations hold.
        """
        made = self._conformed(coded.codebook.decode(draw.values))
        if not self.relations:
            return made, draw.batches
        real = self._conformed(coded.codebook.decode(coded.values))
        fixed = {*self.roles.constants, *self.copied}
        mender = Mender(self.relations, self.equations, self.roles, fixed, self._rounded)
        made, sound = mender.mended(made, draw.batches, real, coded.batches, draw.originals)
        return made[sound], draw.batches[sound]

    def named(self, made: pd.DataFrame, batches: Vector) -> pd.DataFrame:
        """`made` with identifiers and batch names that no real row has, and no remarks.

        An identifier that stays the same within each real batch does so in the made ones.
        """
        real, batch = self.real, self.roles.batch
        names = {batch: _new_names(real[batch], batches)} if batch else {}
        for name in self.roles.identifiers:
            cells, numbers = real[name], np.arange(len(made))
            is_steady = batch and cells.groupby(real[batch]).nunique().max() == 1
            if is_steady and not names_remarks(name):
                cells, numbers = cells.groupby(real[batch]).first(), batches
            is_remark = cells.count() < len(cells) / 2
            names[name] = np.full(len(made), np.nan) if is_remark else _new_names(cells, numbers)
        return put(made, pd.DataFrame(names, made.index))

    def _conformed(self, made: pd.DataFrame) -> pd.DataFrame:
        real, roles = self.real, self.roles
        empty = real.columns[real.isna().all()]
        made = made.reindex(columns=made.columns.union(empty, sort=False))
        amounts = made.columns.intersection(roles.amounts)
        made = put(made, made[amounts].clip(lower=0))
        parts = made.columns.intersection(roles.parts).difference(empty, sort=False)
        if len(parts):
            decimals = MOST_DECIMALS if roles.has_reads else self.decimals[parts].max()
            shares = made[parts].to_numpy()
            shares = np.where(shares.any(axis=1, keepdims=True), shares, real[parts].mean())
            shares = round_to_total(shares, share_total(roles), min(decimals, MOST_DECIMALS))
            made = from_shares(put(made, pd.DataFrame(shares, made.index, parts)), roles)
        numbers = made.columns.intersection(roles.numbers)
        loose = numbers if roles.has_reads else numbers.difference(parts, sort=False)
        return put(made, self._rounded(made[loose])).reindex(columns=real.columns)

    def _rounded(self, numbers: pd.DataFrame) -> pd.DataFrame:
        names = numbers.columns
        scales = 10.0 ** np.where(names.isin(self.roles.counts), 0, self.decimals[names])
        return (numbers * scales).round() / scales + 0.0  # no negative zero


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
    decimals = decimals_of(values)
    return np.where(np.isinf(decimals), (5 - np.floor(np.log10(least))).clip(max=300), decimals)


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
