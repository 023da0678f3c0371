"""Conditions such as `pH < 4.6 and sugar < 10`, and when they are first met."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from scipy.special import expit, logit

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.forecasting.blend import Projection
from inoculum.forecasting.grid import Course
from inoculum.forecasting.problem import Setting
from inoculum.io.text import find_column, name_key

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_CLAUSE = re.compile(
    r"\s*(?P<name>[^<>]+?)\s*(?P<sign>[<>]=?)\s*(?P<limit>-?\d*[.,]?\d+(?:e[-+]?\d+)?)\s*"
    r"(?P<percent>%?)\s*(?:(?:and\b|&&?|,\s)(?=.)|$)",
    re.IGNORECASE,
)
_PATHS = 1000
_TRACE = 0.005  # added to shares, so that 0 and 1 have odds
_STEPS = 300  # at which paths are looked at


@dataclass(frozen=True)
class Clause:
    """`text` states it in the table's own unit, even where the column is forecast in another."""

    column: str
    sign: str
    limit: float
    text: str


@dataclass(frozen=True)
class Condition:
    """It is met when all its clauses are."""

    clauses: tuple[Clause, ...]

    def __str__(self) -> str:
        return " and ".join(clause.text for clause in self.clauses)

    @property
    def columns(self) -> list[str]:
        return [clause.column for clause in self.clauses]

    def in_logs(self, names: Mapping[str, str]) -> "Condition":
        """The same condition, once these columns are renamed and taken as log10(1 + x)."""

        def logged(clause: Clause) -> Clause:
            limit = np.log10(1 + max(clause.limit, -0.5))
            return replace(clause, column=names[clause.column], limit=float(limit))

        return Condition(tuple(logged(c) if c.column in names else c for c in self.clauses))

    def holds(self, values: Stack) -> Stack:
        """The last axis of `values` follows `columns`. A gap meets nothing."""
        met = [
            _COMPARISONS[clause.sign](values[..., at], clause.limit)
            for at, clause in enumerate(self.clauses)
        ]
        return np.logical_and.reduce(met)


def parse_condition(text: str, totals: dict[str, float | None]) -> Condition:
    """`totals` maps the columns that can be forecast to the whole that they are part of, if any."""
    rest = text.replace("\u2264", "<=").replace("\u2265", ">=").strip()
    clauses: list[Clause] = []
    while rest or not clauses:
        match = _CLAUSE.match(rest)
        if not match or re.fullmatch(r"[1-9]\d{0,2},\d{3}", match["limit"]):
            raise InputError(
                f'`--until` "{text}" is not a condition.\nWrite it like "pH < 4.6" or '
                '"Pediococcus > 90 and pH < 4", in quotes and with no thousands separator.'
            )
        column = _column(match["name"].strip("\"'`"), list(totals))
        limit, total = float(match["limit"].replace(",", ".")), totals[column]
        if total and match["percent"]:
            limit *= total / 100
        if total and limit > total:
            raise InputError(
                f"{column} is forecast as a share of {total:g}, so it cannot pass {limit:g}.\n"
                f'Write the limit as a percentage, as in "{column} > 90%".'
            )
        clauses.append(Clause(column, match["sign"], limit, f"{column} {match['sign']} {limit:g}"))
        rest = rest[match.end() :]
    return Condition(tuple(clauses))


def _column(name: str, columns: list[str]) -> str:
    """A name may lack its ending, such as a unit, if only one column begins so."""
    begun = [column for column in columns if name_key(column).startswith(name_key(name))]
    found = find_column(pd.DataFrame(columns=columns), name) or (len(begun) == 1 and begun[0])
    if not found:
        raise InputError(
            f"`--until` names '{name}', which is not one column of numbers that change in a "
            "batch.\n"
            f"Choose from: {listed(begun or columns, 30)}."
        )
    return found


@dataclass(frozen=True)
class Crossing:
    """The median time and its interval, which are infinite where they lie past the last node.

    If a sample has `already` met the condition, the interval runs from the sample before it.
    """

    time: float
    low: float
    high: float
    chance_not_met: float
    already: bool = False


def observed_crossing(
    course: Course, setting: Setting, condition: Condition, columns: list[int]
) -> Crossing | None:
    """Where the samples first meet the condition, or None if none does."""
    values = course.values[:, columns]
    complete = ~np.isnan(values).any(axis=1)
    times, values = course.times[complete], values[complete]
    met = np.flatnonzero(condition.holds(values))
    if not len(met):
        return None
    low, high = times[max(met[0] - 1, 0)], times[met[0]]
    if low == high:
        return Crossing(high, low, high, 0.0, already=True)
    fine = np.linspace(low, high, _STEPS)
    curves = [
        _through(times, values[None, :, at], fine, setting.highest[column])
        for at, column in enumerate(columns)
    ]
    time = _first(fine, condition.holds(np.stack(curves, axis=-1)))[0]
    return Crossing(min(time, high), low, high, 0.0, already=True)


def crossing_times(
    course: Course,
    projection: Projection,
    at: int,
    setting: Setting,
    condition: Condition,
    columns: list[int],
) -> Vector:
    """The time on each of many paths for the `at`th batch of `projection`; infinite for never."""
    noise = projection.errors.draw(columns, _PATHS, np.random.default_rng(setting.seed))
    paths = projection.centre[at][:, columns] + noise * projection.spread[at][:, columns]
    paths = paths.clip(setting.lowest[columns], setting.highest[columns])
    nodes, now = setting.nodes[setting.known :], course.times[-1]
    edges = np.r_[now, nodes]
    fine = np.interp(np.linspace(0, len(nodes), _STEPS), np.arange(len(edges)), edges)
    curves = []
    for place, column in enumerate(columns):
        seen = ~np.isnan(course.values[:, column])
        times, values = course.times[seen][-2:], course.values[seen, column][-2:]
        if not seen.any():
            times, values = np.array([now]), projection.start[at, [column]]
        knots = np.c_[np.tile(values, (_PATHS, 1)), paths[:, :, place]]
        curves.append(_through(np.r_[times, nodes], knots, fine, setting.highest[column]))
    return _first(fine, condition.holds(np.stack(curves, axis=-1)))


def summarise(times: Vector, coverage: float) -> Crossing:
    shares = [0.5, (1 - coverage) / 2, (1 + coverage) / 2]
    time, low, high = np.quantile(times, shares, method="inverted_cdf").tolist()
    return Crossing(time, low, high, float(np.isinf(times).mean()))


def _through(times: Vector, values: Matrix, wanted: Vector, whole: float) -> Matrix:
    """Smooth curves through each row. A part takes over its `whole` along an S, not a line."""
    if np.isinf(whole):
        return PchipInterpolator(times, values, axis=1)(wanted)
    odds = logit((values.clip(0, whole) / whole + _TRACE) / (1 + 2 * _TRACE))
    shares = expit(PchipInterpolator(times, odds, axis=1)(wanted)) * (1 + 2 * _TRACE) - _TRACE
    return (whole * shares).round(9)


def _first(times: Vector, met: Stack) -> Vector:
    """Halfway between the last time at which each row is not met and the first at which it is."""
    first = met.argmax(axis=1)
    return np.where(met.any(axis=1), (times[first] + times[(first - 1).clip(min=0)]) / 2, np.inf)
