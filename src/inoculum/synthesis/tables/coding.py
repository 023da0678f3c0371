"""A table as one complete matrix, which is what every synthesiser learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.courses import Courses, batch_numbers, course_order
from inoculum.data.matrix import Codebook
from inoculum.data.parts import to_shares
from inoculum.data.table import Roles, put
from inoculum.imputation.gaussian import GaussianImputer
from inoculum.synthesis.sampler import evenly


@dataclass(frozen=True)
class Coded:
    """Rows are ordered by batch and time, and `rows` gives their positions in the table.

    The first `kept` columns are the time, the constants of a batch and any that were asked for.
    Read counts are percentages and a depth. Gaps are filled, and are False in `measured`.
    """

    values: Matrix
    measured: Matrix
    codebook: Codebook
    kept: int
    parts: Vector
    rows: Vector
    batches: Vector
    courses: Courses


class Draw(NamedTuple):
    """Coded rows in order of batch and time, and for each a real row that it is like.

    Batches are numbered from 0.
    """

    values: Matrix
    batches: Vector
    originals: Vector


def encode(frame: pd.DataFrame, roles: Roles, keep: Sequence[str] = ()) -> Coded:
    """Identifiers and empty columns are left out. The columns to `keep` join the first ones."""
    rows, batches, courses = _arrange(frame, roles)
    frame = frame.iloc[rows].reset_index(drop=True)
    if roles.has_reads:
        # A missing count would otherwise hide the shares of the whole row.
        reads = frame[list(roles.parts)]
        frame = put(frame, reads.fillna(reads.median()))
    frame, roles = to_shares(frame, roles)
    names, kept = _ordered(frame, roles, keep)

    codebook = Codebook.of(frame, names, set(roles.categories))
    values = np.asfortranarray(codebook.encode(frame))
    amounts, parts = np.isin(names, roles.amounts), np.isin(names, roles.parts)
    constant = np.isin(names, roles.constants)
    measured = _fill(values, list(codebook.categories), constant, batches, courses)
    values[:, amounts] = values[:, amounts].clip(min=0)
    return Coded(values, measured, codebook, kept, parts, rows, batches, courses)


def _arrange(frame: pd.DataFrame, roles: Roles) -> tuple[Vector, Vector, Courses]:
    """The order of the rows, their batches, and their courses: single rows if there is no time."""
    each = np.arange(len(frame))
    times = np.zeros(len(frame))
    if roles.time:
        times = frame[roles.time].fillna(frame[roles.time].median()).to_numpy(float)
    if roles.batch:
        batches = batch_numbers(frame, roles)
    else:
        batches = 0 * each if len(np.unique(times)) > 0.8 * len(frame) > 1 else each
    rows = course_order(batches, times)
    return rows, batches[rows], Courses(batches[rows] if roles.time else each, times[rows])


def _ordered(frame: pd.DataFrame, roles: Roles, keep: Sequence[str]) -> tuple[list[str], int]:
    """Each column is made from those before it, so causes and large parts go first."""
    usable = set(frame.columns[frame.notna().any()])
    parts = frame[list(roles.parts)].mean().sort_values(ascending=False, kind="stable").index
    chosen = filter(None, (roles.time, *keep, *roles.constants))
    first = dict.fromkeys(name for name in chosen if name in usable)
    others = (name for name in (*roles.categories, *roles.numbers) if name not in parts)
    return [name for name in dict.fromkeys((*first, *others, *parts)) if name in usable], len(first)


def _fill(
    values: Matrix, categories: list[int], constant: Vector, batches: Vector, courses: Courses
) -> Matrix:
    """Fill the gaps in place, and mark the cells that are known from their own batch."""
    for at in np.flatnonzero(np.isnan(values).any(axis=0)).tolist():
        if constant[at]:
            values[:, at] = pd.Series(values[:, at]).groupby(batches).transform("first")
        else:
            values[:, at] = courses.bridged(values[:, at], stepwise=at in categories)
    measured = ~np.isnan(values)
    for at in categories:
        known = measured[:, at]
        values[~known, at] = evenly(np.sort(values[known, at]), (~known).sum())
    if np.isnan(values).any():
        values[:] = GaussianImputer().fit_transform(values)
    values[:, constant] = values[:, constant][np.searchsorted(batches, batches)]
    return measured
