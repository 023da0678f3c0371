"""Making drawn rows keep the relations between a table's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.data.equations import Equation, numbers_of
from inoculum.data.relations import Lookup, Ordering, Relation, Trend, solving_order
from inoculum.data.table import Roles, put

# What a faulty row keeps of its difference from its original, in each further attempt.
RETREATS = (0.8, 0.6, 0.4, 0.2, 0.0)


class Mender:
    """Each relation sets one of its columns, if possible none that is `fixed`.

    That may break another relation or leave the real range. Such a row is moved towards its
    original, the real row that it is like, until all is well.
    """

    def __init__(
        self,
        relations: Sequence[Relation],
        equations: Sequence[Equation],
        roles: Roles,
        fixed: set[str],
        rounded: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> None:
        self.relations, self.equations, self.roles = relations, equations, roles
        self.fixed, self.rounded = fixed, rounded
        self.names = list(dict.fromkeys(name for one in relations for name in one.columns))
        locked = {roles.time, *(roles.parts if roles.total else ())}
        self.numbers = [name for name in self.names if name in {*roles.numbers} - locked]
        # These take only real values, so cannot go part of the way.
        self.chosen = [name for name in self.names if name in {*roles.categories, *fixed} - locked]

    def mended(
        self,
        made: pd.DataFrame,
        batches: Vector,
        real: pd.DataFrame,
        real_batches: Vector,
        originals: Vector,
    ) -> tuple[pd.DataFrame, Vector]:
        """`made` with its relations, and a mark on the rows that could be given them.

        `real` has no gaps, and what was filled in need not keep the relations yet.
        """
        columns = list(dict.fromkeys([*self.names, *filter(None, [self.roles.time])]))
        drawn, real = made[columns], real[columns]
        sound_real = self._applied(real, real, real_batches)
        ends = pd.concat([real, sound_real])[self.numbers].agg(["min", "max"]).to_numpy()
        like = sound_real.iloc[originals].set_axis(drawn.index)

        drawn = self._steadied(drawn, *(pd.Series(end, self.numbers) for end in ends))
        rows, shares = drawn.copy(), np.ones(len(drawn))
        sound, again = np.ones((2, len(drawn)), bool)
        # A curve's rows depend on each other, so at last its whole batch retreats.
        for share, whole in [*((one, False) for one in RETREATS), (0.0, True), (0.0, True)]:
            moved = self._between(drawn[again], like[again], shares[again])
            tried = self._applied(moved, like[again], batches[again])
            rows.loc[again], sound[again] = tried, self._sound(tried, batches[again])
            before, after = (frame[self.numbers].to_numpy() for frame in (moved, tried))
            faulty = ~sound
            faulty[again] |= ((after != before) & ((after < ends[0]) | (after > ends[1]))).any(1)
            again = np.isin(batches, batches[faulty])
            shares[np.isin(batches, batches[~sound]) if whole else faulty] = share
            if not again.any():
                break
        return put(made, rows), sound

    def _steadied(self, rows: pd.DataFrame, low: pd.Series, high: pd.Series) -> pd.DataFrame:
        """Each formula is first solved for the column that varies most.

        A yield that hardly varies would scatter if it took up the errors of product and substrate.
        """
        rows = rows.copy()
        widest = [replace(equation, solvable=equation.widest) for equation in self.equations]
        for equation, name in solving_order(widest, self.fixed) or ():
            values = self._solved(replace(equation, target=name, undefined=None), rows)
            rows[name] = values.clip(low[name], high[name])
        return rows

    def _solved(self, equation: Equation, rows: pd.DataFrame) -> pd.Series:
        name, values = equation.target, equation.solve(numbers_of(rows, equation.columns))
        values[~np.isfinite(values)] = np.nan if equation.undefined is None else equation.undefined
        values = values.clip(min=0) if name in self.roles.amounts else values
        return self.rounded(pd.DataFrame({name: values}, rows.index))[name].fillna(rows[name])

    def _between(self, drawn: pd.DataFrame, like: pd.DataFrame, shares: Vector) -> pd.DataFrame:
        start, end = like[self.numbers], drawn[self.numbers]
        numbers = self.rounded(start + shares[:, None] * (end - start))
        chosen = {name: drawn[name].mask(shares < 0.5, like[name]) for name in self.chosen}
        return put(put(drawn, numbers), pd.DataFrame(chosen, drawn.index))

    def _applied(self, rows: pd.DataFrame, like: pd.DataFrame, batches: Vector) -> pd.DataFrame:
        rows = rows.copy()
        # Several passes, since a chain of lookups or orderings may be in any order.
        for _ in range(3):
            broken = [
                (one, faulty)
                for one in self.relations
                if not isinstance(one, Equation) and (faulty := one.broken(rows, batches)).any()
            ]
            for relation, faulty in broken:
                if isinstance(relation, Lookup):
                    self._look_up(relation, rows, like, faulty)
                elif isinstance(relation, Ordering):
                    self._order(relation, rows, like)
                elif isinstance(relation, Trend):
                    values = rows[relation.name].to_numpy()
                    rows[relation.name] = values[np.lexsort((relation.sign * values, batches))]
            if not broken:
                break
        for equation in self.equations:
            rows[equation.target] = self._solved(equation, rows)
        return rows

    def _look_up(
        self, lookup: Lookup, rows: pd.DataFrame, like: pd.DataFrame, faulty: Vector
    ) -> None:
        if lookup.value in self.fixed and lookup.key not in self.fixed:
            rows.loc[faulty, lookup.key] = like.loc[faulty, lookup.key]
        values = lookup.values(rows)
        known = values.notna()
        rows.loc[known, lookup.value] = values[known].astype(rows[lookup.value].dtype)

    def _order(self, ordering: Ordering, rows: pd.DataFrame, like: pd.DataFrame) -> None:
        """Where the two columns have crossed, they are set as far apart as in the original."""
        solved = {equation.target for equation in self.equations}
        # The lower one moves, unless the other is freer.
        name, other = sorted(
            ordering.columns,
            key=lambda n: (n in self.roles.constants, n in solved, n in self.fixed),
        )
        start, end = like[other], like[name]
        values = rows[other] + (end - start)
        if {name, other} <= set(self.roles.amounts):
            values = values.mask(start > 0, rows[other] * end / start)
        values = self.rounded(values.to_frame(name))[name]
        values = (np.minimum if name == ordering.low else np.maximum)(values, rows[other])
        rows[name] = rows[name].mask(rows[ordering.low] > rows[ordering.high], values)

    def _sound(self, rows: pd.DataFrame, batches: Vector) -> Vector:
        others = (one for one in self.relations if not isinstance(one, Equation))
        broken = [one.broken(rows, batches) for one in (*self.equations, *others)]
        return ~np.any(broken, axis=0)
