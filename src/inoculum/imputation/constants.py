"""What no other batch can tell: names, and what is stated for a batch as a whole.

Nothing here is estimated. A gap takes its own batch's value or one that the design fixes, or stays.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Decision, Note, listed
from inoculum.data.table import Roles, batch_names, put
from inoculum.data.vocabulary import names_a_label
from inoculum.io.tables.times import looks_like_times

_FEWEST_AGREEING = 3  # batches, to show that one setting goes with another
_MOST_KEYS = 30
_FEWEST_IN_A_SERIES = 5
_TREND = 0.7  # rank correlation with time


@dataclass(frozen=True)
class Settled:
    """`frame` has those gaps filled, and `roles` say what is left to estimate.

    `left_open` marks the gaps that must stay. `repeated` marks the cells that took a value which
    their batch states once, and so may not hold for them.
    """

    frame: pd.DataFrame
    roles: Roles
    left_open: pd.DataFrame
    repeated: pd.DataFrame
    notes: list[Note]


def settle(frame: pd.DataFrame, roles: Roles, real: Vector, given: Collection[str]) -> Settled:
    """Only `real` rows show the design. A column whose role was `given` is taken at its word."""
    gappy = frame[roles.measures].loc[:, lambda cells: cells.isna().any() & cells.notna().any()]
    sampled = frame[frame[roles.measures].notna().any(axis=1)]
    loose = [name for name in gappy if name not in {*given, *roles.parts}]
    names = [name for name in loose if _holds_names(sampled[name], roles)]
    varying = [name for name in loose if name not in roles.constants]
    once = [name for name in varying if _is_stated_once(frame[name], frame, roles)]
    fixed = [name for name in gappy if name in {*roles.constants, *once}]

    batches = batch_names(frame, roles)
    stated = put(frame, frame[fixed].fillna(frame[fixed].groupby(batches).transform("first")))
    design = stated.loc[real, [*roles.constants, *once]].groupby(batches).first()
    for name in (name for name in fixed if name not in names and stated[name].hasnans):
        stated[name] = stated[name].fillna(batches.map(_fixed_by_design(design, name)))

    left_open = stated.isna() & frame.columns.isin([*names, *fixed])
    parts = list(roles.parts) if left_open[list(roles.parts)].any(axis=None) else []
    if roles.total and parts:
        # One missing part is what the others leave.
        left_open.loc[left_open[parts].sum(axis=1) == 1, parts] = False
    doubtful = [name for name in once if name in roles.numbers and name not in names]
    repeated = frame.isna() & stated.notna() & frame.columns.isin(doubtful)
    constants = tuple(name for name in (*roles.constants, *once) if name not in parts)
    notes = _notes(left_open.columns[left_open.any()], names, doubtful)
    return Settled(stated, replace(roles, constants=constants), left_open, repeated, notes)


def _holds_names(cells: pd.Series, roles: Roles) -> bool:
    """Lots, vessels, operators, dates, and numbers that count the rows."""
    stated = cells.dropna()
    if cells.name not in roles.numbers:
        return names_a_label(cells.name, is_text=True) or looks_like_times(stated.astype(str))
    if np.any(stated % 1):
        return False
    places = np.flatnonzero(cells.notna())
    is_series = len(stated) >= _FEWEST_IN_A_SERIES and np.ptp(stated.to_numpy() - places) == 0
    # Small numbers that count up may as well be doses, unless they run on through the batches.
    is_series &= bool(roles.batch) or stated.min() > len(cells)
    return bool(is_series) or names_a_label(cells.name, is_text=False)


def _is_stated_once(cells: pd.Series, frame: pd.DataFrame, roles: Roles) -> bool:
    """No batch has two values, and the batches were not just measured at different ages."""
    if roles.batch is None:
        return False
    by_batch = cells.groupby(frame[roles.batch])
    sizes = by_batch.size()[by_batch.count() > 0]
    if by_batch.nunique().max() > 1 or sizes.median() < 2:
        return False
    if roles.time is None or cells.name not in roles.numbers:
        return True
    times = frame[roles.time]
    is_last = times == times.groupby(frame[roles.batch]).transform("max")
    ranks = pd.concat([cells, times], axis=1).dropna().rank()
    if is_last[cells.notna()].all() or ranks.nunique().min() < 3:
        return True
    return bool(abs(ranks.corr().iloc[0, 1]) < _TREND)


def _fixed_by_design(design: pd.DataFrame, name: str) -> pd.Series:
    """Each batch's value, where it is the same in all batches that share another setting."""
    known = design[name].dropna()
    others = design.drop(columns=name).loc[:, lambda cells: cells.nunique() > 1]
    keys = [pd.Series(0, design.index), *(others[key] for key in others.columns[:_MOST_KEYS])]
    told = []
    for key in keys:
        by_level = known.groupby(key)
        if by_level.nunique().max() == 1:
            told.append(key.map(by_level.first()[by_level.size() >= _FEWEST_AGREEING]))
    answers = pd.concat([known, *told]).dropna().groupby(level=0)
    return answers.first()[answers.nunique() == 1]


def _notes(left_open: pd.Index, names: list[str], repeated: list[str]) -> list[Note]:
    notes: list[Note] = []
    if open_names := [name for name in left_open if name in names]:
        what = f"Names, lots and dates are not guessed, so these keep gaps: {listed(open_names)}."
        notes.append(Decision(what, change="To fill a column, give it a `--role`."))
    if settings := [name for name in left_open if name not in names]:
        what = f"Some batches state no {listed(settings)}, and keep those gaps."
        why = "Each batch has one value, which other batches cannot tell."
        change = "Type it into any row of the batch, or give the column a `--role` to estimate it."
        notes.append(Decision(what, why, change))
    if repeated:
        what = f"Stated once for each batch, and repeated in its other rows: {listed(repeated)}."
        why = "The table does not show whether it changes with time."
        change = f"If it does not, `--role {repeated[0]}=constant` narrows its intervals."
        notes.append(Decision(what, why, change))
    return notes
