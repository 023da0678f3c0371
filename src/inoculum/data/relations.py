"""What every real row of a table keeps: formulas, orderings, lookups, and trends in a batch.

A relation is `certain` if a row that breaks it cannot be. Others may only have held so far.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtr

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.courses import batch_numbers, course_order
from inoculum.data.equations import Equation, find_equations, numbers_of
from inoculum.data.table import Roles
from inoculum.data.vocabulary import names_a_running_total, names_bounds

MOST_COLUMNS = 100
MOST_KEYS = 20
MOST_ROWS = 5000
COMPARED_ROWS = 300  # in which all pairs of columns are compared
EVIDENCE = 7  # the logarithm of the odds against chance, beyond the size of the search
LOOKUP_EVIDENCE = 4  # less, since the columns of a design do determine each other
NAMED_EVIDENCE = 1.5  # likewise, where the names of the columns say the same
LEAST_OVERLAP = 0.1  # the share of mismatched rows that would break an ordering
TYPOS = 0.03  # the share of rows that may break an ordering which the names bear out
CERTAIN_REPEATS = 20


@dataclass(frozen=True)
class _Observed:
    """It `held` in so many of the real rows that were `seen` to show its columns."""

    certain: bool
    held: int
    seen: int


@dataclass(frozen=True)
class Ordering(_Observed):
    low: str
    high: str

    @property
    def columns(self) -> list[str]:
        return [self.low, self.high]

    def broken(self, frame: pd.DataFrame, batches: Vector) -> Vector:
        return np.greater(*numbers_of(frame, self.columns).values())

    def __str__(self) -> str:
        return f"{self.low} <= {self.high}"


@dataclass(frozen=True)
class Lookup(_Observed):
    """The category `key` determines `value`, by a `table` that has its levels as index."""

    key: str
    value: str
    table: pd.Series

    @property
    def columns(self) -> list[str]:
        return [self.key, self.value]

    def values(self, frame: pd.DataFrame) -> pd.Series:
        """NaN for a level that the table lacks."""
        return frame[self.key].astype(object).map(self.table)

    def broken(self, frame: pd.DataFrame, batches: Vector) -> Vector:
        wanted, given = self.values(frame), frame[self.value].astype(object)
        return (wanted.notna() & given.notna() & (wanted != given)).to_numpy(bool)

    def __str__(self) -> str:
        return f"{self.key} determines {self.value}"


@dataclass(frozen=True)
class Trend(_Observed):
    """Within a batch, `name` never falls if `sign` is 1, and never rises if it is -1."""

    name: str
    sign: int
    time: str

    @property
    def columns(self) -> list[str]:
        return [self.name]

    def broken(self, frame: pd.DataFrame, batches: Vector) -> Vector:
        return self.sign * _steps(frame[[self.name]], frame[self.time], batches)[:, 0] < 0

    def __str__(self) -> str:
        return f"{self.name} never {'falls' if self.sign > 0 else 'rises'} within a batch"


Relation: TypeAlias = Equation | Ordering | Lookup | Trend
Link = TypeVar("Link", Ordering, Lookup)


def learn_relations(frame: pd.DataFrame, roles: Roles) -> list[Relation]:
    """From measured cells. The equations can be solved one after another, by `solving_order`."""
    timed = [name for name in (roles.time, *roles.numbers) if name]
    numbers = frame.loc[:, frame.columns.isin(timed)].astype(float)
    numbers = numbers.loc[:, numbers.max() > numbers.min()]
    parts = set(roles.parts)
    searched = _at_the_ends([name for name in numbers if name not in parts], MOST_COLUMNS)
    batches = batch_numbers(frame, roles) if roles.batch else np.arange(len(frame))
    steady = steady_columns(frame, roles)

    some_parts = parts if len(searched) + len(parts) <= MOST_COLUMNS else set()
    usable = [name for name in numbers if name in some_parts or name in searched]
    equations = _equations(numbers, usable if searched else [], roles, steady, len(set(batches)))
    measures = numbers[[name for name in searched if name != roles.time]]
    times = frame[roles.time].astype(float) if roles.time else None
    sums = [set(equation.columns) for equation in equations if equation.is_sum]
    orderings = [
        ordering
        for ordering in _direct(list(_orderings(measures, times, batches, steady)))
        if not any(columns.issuperset(ordering.columns) for columns in sums)
    ]
    trends: list[Trend] = []
    if roles.batch and times is not None:
        by_time = {
            n
            for e in equations
            if len(e.columns) == 2 and roles.time in e.columns
            for n in e.columns
        }
        trends = list(_trends(measures.drop(columns=[*by_time & {*measures}]), times, batches))
    keys = [name for name in roles.categories if frame[name].nunique() > 1][:MOST_KEYS]
    described = frame[[*keys, *measures]]
    # A row that is typed twice shows no more than one.
    units = (
        batches if roles.batch or not keys else pd.util.hash_pandas_object(described, index=False)
    )
    lookups = _direct(list(_lookups(described, keys, np.asarray(units))))
    return [*equations, *orderings, *lookups, *trends]


def steady_columns(frame: pd.DataFrame, roles: Roles) -> set[str]:
    """The constants of a batch, and what is stated or measured only once in each."""
    names = frame.columns.intersection(roles.measures).difference(roles.parts)
    if not roles.batch or len(frame) < 2 * frame[roles.batch].nunique():
        return set(roles.constants)
    counts = frame[names].notna().groupby(frame[roles.batch], observed=True).sum()
    return {*roles.constants, *names[counts.max() == 1]}


def solving_order(
    equations: Sequence[Equation], fixed: Collection[str] = ()
) -> list[tuple[Equation, str]] | None:
    """Each equation with a column to solve it for, which no earlier one uses; None if none is."""
    left, order = list(equations), []
    while left:
        uses = [name for equation in left for name in equation.columns]
        choices = [
            (rank, at, name)
            for at, equation in enumerate(left)
            for rank, name in enumerate(equation.solvable)
            if name not in fixed and uses.count(name) == 1
        ]
        if not choices:
            return None
        _, at, name = min(choices)
        order.append((left.pop(at), name))
    return order[::-1]


def _at_the_ends(names: list[str], most: int) -> list[str]:
    """The design comes first in a table, and what is computed last."""
    return names if len(names) <= most else names[: most // 2] + names[-most // 2 :]


def _equations(
    numbers: pd.DataFrame, searched: list[str], roles: Roles, steady: set[str], batches: int
) -> list[Equation]:
    """Those that do not follow from simpler ones, and have a column that may be solved for."""
    locked = {*filter(None, [roles.time]), *(roles.parts if roles.total else ())}
    counts, chosen = numbers.count(), list[Equation]()
    for equation in find_equations(numbers, searched, roles.time) if searched else ():
        names = equation.columns
        # A formula that only a few rows show says nothing of a column that the other rows have.
        ruled_out = {name for name in names if counts[name] > 1.5 * counts[names].min()}
        ruled_out |= locked if steady.issuperset(names) else locked | steady
        solvable = tuple(name for name in equation.solvable if name not in ruled_out)
        widest = tuple(name for name in equation.widest if name in solvable)
        # Settings that rise together, or a sum within one batch, may be this study's alone.
        local = equation.is_sum and equation.constant and (steady >= {*names} or batches < 3)
        equation = replace(equation, solvable=solvable, widest=widest, certain=not local)
        if solving_order([*chosen, equation]):
            chosen.append(equation)
    return chosen


def _orderings(
    numbers: pd.DataFrame, times: pd.Series | None, batches: Vector, steady: set[str]
) -> Iterator[Ordering]:
    """An ordering is an accident of scale if it also holds between different rows.

    Rows are mismatched among those of about the same time, since most columns follow the time.
    """
    values, names = numbers.to_numpy(), list(numbers)
    rows = np.random.default_rng(0).permutation(len(values))[:COMPARED_ROWS]
    shuffled = values[rows]
    by_time = shuffled if times is None else shuffled[times.to_numpy()[rows].argsort(kind="stable")]
    known = 1.0 * ~np.isnan(shuffled)
    lows, highs = np.nonzero(
        (shuffled[:, :, None] > shuffled[:, None]).sum(axis=0) <= TYPOS * (known.T @ known)
    )
    overlaps = [_overlap(sample[:, lows], sample[:, highs]) for sample in (shuffled, by_time)]
    for at, other, overlap, in_time in zip(lows, highs, *overlaps, strict=True):
        pair = names[at], names[other]
        named = overlap > 0 and at != other and names_bounds(*pair)
        if at == other or not (named or in_time >= LEAST_OVERLAP):
            continue
        seen = ~np.isnan(values[:, [at, other]]).any(axis=1)
        low, high = values[seen, at], values[seen, other]
        count = len(np.unique(batches[seen]))
        # The rows of a batch count for more than one, and for less than all.
        units = count if steady.issuperset(pair) else np.sqrt(count * seen.sum())
        evidence = -units * np.log1p(-min(overlap if named else in_time, 0.5))
        needed = NAMED_EVIDENCE if named else EVIDENCE + np.log(len(names) ** 2)
        held = int(np.sum(low <= high))
        if evidence >= needed and held >= len(low) * (1 - TYPOS * named) and np.any(low < high):
            gaps = [high - low, *([np.log(high / low)] if min(low.min(), high.min()) > 0 else [])]
            abrupt = min(map(_crossings, gaps)) * units / len(low) >= EVIDENCE
            yield Ordering(bool(named or abrupt), held, len(low), *pair)


def _overlap(lows: Matrix, highs: Matrix) -> Vector:
    """For each pair of columns, the share of neighbouring rows in which low exceeds high."""
    gaps = np.vstack([lows - np.roll(highs, shift, axis=0) for shift in (-2, -1, 1, 2)])
    return (gaps > 0).sum(axis=0) / np.maximum(np.isfinite(gaps).sum(axis=0), 1)


def _crossings(gaps: Vector) -> float:
    """How many of the positive `gaps` a bell curve would put below zero.

    Many mean that the gaps stop short at zero, as at a limit, and do not merely thin out.
    """
    gaps = gaps[gaps > 0]
    return len(gaps) * float(ndtr(-gaps.mean() / gaps.std())) if len(set(gaps)) > 2 else 0.0


def _trends(numbers: pd.DataFrame, times: pd.Series, batches: Vector) -> Iterator[Trend]:
    steps = _steps(numbers, times, batches)
    stages = times.groupby(batches).rank().to_numpy()
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    for at in np.flatnonzero(np.minimum(rises, falls) == 0):
        name, sign = numbers.columns[at], 1 if rises[at] else -1
        named = sign > 0 and names_a_running_total(name)
        # By chance, each step would go either way.
        evidence = (rises[at] + falls[at] - 1) * np.log(2)
        if evidence >= (2 * NAMED_EVIDENCE if named else EVIDENCE + np.log(numbers.shape[1])):
            by_stage = pd.Series(sign * steps[:, at]).groupby(np.minimum(stages, COMPARED_ROWS))
            abrupt = sum(_crossings(own.to_numpy()) for _, own in by_stage) >= EVIDENCE
            seen = int(numbers[name].count())
            yield Trend(named or abrupt, seen, seen, name, sign, str(times.name))


def _steps(numbers: pd.DataFrame, times: pd.Series, batches: Vector) -> Matrix:
    """Each cell less the last that was measured in its batch; NaN if there is none."""
    order = course_order(batches, times.to_numpy(float))
    ordered = numbers.iloc[order].astype(float).reset_index(drop=True)
    before = ordered.groupby(batches[order]).ffill().groupby(batches[order]).shift()
    return (ordered - before).to_numpy()[np.argsort(order)]


def _lookups(frame: pd.DataFrame, keys: list[str], batches: Vector) -> Iterator[Lookup]:
    some = frame.iloc[:: 1 + len(frame) // MOST_ROWS]
    for key in keys:
        kinds = some.drop(columns=key).groupby(some[key], observed=True).nunique()
        for value in kinds.columns[kinds.max() == 1]:
            pairs = frame[[key, value]].astype(object).set_axis(["key", "value"], axis=1)
            rows = pairs.assign(batch=batches).dropna()
            units = rows.drop_duplicates()
            table = units.drop_duplicates(["key", "value"]).set_index("key")["value"]
            repeats = len(units) - len(table)
            agreement = np.sum(units["value"].value_counts(normalize=True) ** 2)
            evidence = -repeats * np.log(agreement)
            if table.index.is_unique and evidence >= LOOKUP_EVIDENCE + np.log(
                len(keys) * frame.shape[1]
            ):
                # A level that was seen once shows nothing of what else it may go with.
                certain = repeats >= CERTAIN_REPEATS and units["key"].value_counts().min() > 1
                yield Lookup(bool(certain), len(rows), len(rows), key, value, table)


def _direct(links: list[Link]) -> list[Link]:
    """Without those that follow from two others that are as certain."""
    kept = {tuple(link.columns): link for link in links}
    names = dict.fromkeys(name for pair in kept for name in pair)
    for (first, last), link in list(kept.items()):
        ways = ((kept.get((first, middle)), kept.get((middle, last))) for middle in names)
        if any(all(one and one.certain >= link.certain for one in way) for way in ways):
            del kept[first, last]
    return list(kept.values())
