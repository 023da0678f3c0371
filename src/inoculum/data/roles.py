"""Inferring what each column of a table means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from inoculum.data.course_roles import follows_time, guess_batch, guess_courses
from inoculum.data.part_roles import find_reads, find_shares, total_of
from inoculum.data.table import Roles
from inoculum.data.vocabulary import names_an_identifier, names_remarks, time_candidates

NUMBER_ROLES = ("number", "amount", "count", "part")
TEXT_ROLES = ("batch", "category", "identifier")
ROLES = ("time", *TEXT_ROLES, *NUMBER_ROLES, "constant")
TARGET = "target"  # is never an identifier, and otherwise inferred like any column


def infer_roles(frame: pd.DataFrame) -> Roles:
    """The roles in a frame whose numeric columns have numeric types, time and batch included."""
    named = frame.loc[:, [isinstance(name, str) for name in frame]]
    for time in time_candidates(named.select_dtypes("number")):
        rest = named.drop(columns=time)
        batch = guess_courses(rest, named[time])
        if batch is not None and len(batch) < 2 and follows_time(rest, batch, named[time]):
            return assign_roles(frame, time, next(iter(batch), None))
    return assign_roles(frame, None, guess_batch(named))


def assign_roles(
    frame: pd.DataFrame, time: str | None, batch: str | None, given: Mapping[str, str] | None = None
) -> Roles:
    """Infer the roles of the other columns, apart from those that are `given` one of `ROLES`."""
    given = given or {}

    def chosen(*roles: str) -> set[str]:
        return {name for name, role in given.items() if role in roles}

    def ordered(names: set[str]) -> tuple[str, ...]:
        return tuple(name for name in frame if name in names)

    rest = frame.drop(columns=[name for name in (time, batch) if name is not None])
    identifiers = _identifiers(rest) - set(given) | chosen("identifier")
    rest = rest.drop(columns=list(identifiers))
    numbers = rest.select_dtypes("number").astype(float)
    values = numbers.to_numpy()
    amounts = set(numbers.columns[~(values < 0).any(axis=0)])
    counts = set(numbers.columns[~(values % 1 > 0).any(axis=0)])
    constants = set() if batch is None else _constants(rest, frame[batch])

    parts = ordered(chosen("part") & set(numbers))
    if parts:
        total = total_of(numbers[list(parts)])
    else:
        free = numbers[list(ordered(amounts - chosen(*ROLES)))]
        never_positive = set(numbers.columns[~(values > 0).any(axis=0)])
        varying = counts - (constants - never_positive)
        parts, total = find_shares(free) or (find_reads(free, varying), None)
    if parts and total is not None and not counts.issuperset(parts):
        counts -= set(parts)  # a part that is always 0 is a share like the others
    if not constants.issuperset(parts):
        constants -= set(parts)

    return Roles(
        time=time,
        batch=batch,
        numbers=tuple(numbers),
        categories=ordered(set(rest) - set(numbers)),
        identifiers=ordered(identifiers),
        constants=ordered(constants - chosen(*NUMBER_ROLES) | chosen("constant")),
        counts=ordered(counts - chosen("number", "amount") | chosen("count")),
        amounts=ordered(amounts - chosen("number") | chosen("amount", "part")),
        parts=parts,
        total=total,
    )


def _identifiers(frame: pd.DataFrame) -> set[str]:
    """Columns that describe nothing: names of rows, free text, and those with no value at all."""
    filled = frame.count()
    found = set(filled.index[filled == 0])
    numeric = set(frame.select_dtypes("number"))
    for name in set(frame) - found:
        if name not in numeric:
            levels = frame[name].nunique()
            is_name = levels == filled[name] > 2 or levels > max(20, 0.7 * filled[name])
            # An empty cell beside a remark or a tick is no gap, and must not be filled with it.
            is_remark = levels in (1, filled[name]) and filled[name] < len(frame) / 2
            if is_name or is_remark or (filled[name] < len(frame) and names_remarks(name)):
                found.add(name)
        elif names_an_identifier(name):
            values = frame[name].dropna()
            if values.is_unique and not np.any(values % 1):
                found.add(name)
    return found


def _constants(frame: pd.DataFrame, batches: pd.Series) -> set[str]:
    """Columns that never change in a batch. One that is measured once a batch shows nothing."""
    numbers = frame.select_dtypes("number")
    by_batch = numbers.groupby(batches)
    changes = (by_batch.max() > by_batch.min()).any()
    text_changes = (frame.drop(columns=numbers.columns).groupby(batches).nunique() > 1).any()
    measured = frame.notna().groupby(batches).sum()
    evident = (measured > 1).sum() >= (measured > 0).sum() / 2
    changing = {*changes.index[changes], *text_changes.index[text_changes]}
    return set(evident.index[evident]) - changing
