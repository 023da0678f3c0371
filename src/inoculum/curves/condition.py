"""Conditions such as `pH < 4.6 and gravity stable for 2 days`, and where they hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.parts import share_total
from inoculum.data.table import Roles, batch_names
from inoculum.data.vocabulary import HOURS, unit_in
from inoculum.io.text import find_column, name_key

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_SIGNS = {
    "\u2264|at most": "<=",
    "\u2265|at least": ">=",
    "below|under|less than": "<",
    "above|over|more than": ">",
}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_SIZE = r"\d*[.,]?\d+(?:e[-+]?\d+)?"
_IS = r"(?:\s+(?:is|are|stays?|remains?|has been|falls?|drops?|rises?))?"
_END = r"\s*(?:(?:,?\s*and\b|&&?|,\s)(?=.)|$)"
_WITHIN = rf"\s*\(?(?:(?:to )?within|\u00b1|\+/?-)\s*({_SIZE})\)?"
_LIMIT = re.compile(
    rf"\s*(?P<name>[^<>]*?){_IS}\s*(?P<sign>[<>]=?|\b(?:{'|'.join(_SIGNS)})\b|[\u2264\u2265])\s*"
    rf"(?P<limit>-?{_SIZE})\s*(?P<percent>%?)(?P<unit>(?!and\b)[^\s\d.,&<>%+-][^\s,&<>]*)?{_END}",
    re.IGNORECASE,
)
_STEADY = r"(?:stable|steady|constant|unchanged|flat|the same)"
_STABLE = re.compile(
    rf"\s*(?:(?:{_STEADY}|no change in)\s+(?!(?:for|over|to|within|at)\b)(?P<after>\w[^<>]*?)"
    rf"|(?P<name>[^<>]*?){_IS}\s*\b{_STEADY})"
    rf"(?:{_WITHIN})?\s+(?:(?:for|over)\s+)?(?:at least\s+)?"
    rf"(?P<count>{_SIZE}|(?:{'|'.join(_COUNTS)})\b)\s*(?:consecutive\s+)?"
    rf"(?P<unit>(?!and\b|within\b)[^\W\d]+)?(?:\s+in a row)?(?:{_WITHIN})?{_END}",
    re.IGNORECASE,
)
_LOOKS = 5  # at a curve, over the time for which it must be stable
_STILL = (0.02, 0.05)  # the least and most change that counts as none, as shares of a whole course
_UNDER_WAY = 4  # tolerances from its start, so that a lag does not pass for the end


@dataclass(frozen=True)
class Limit:
    """`text` states it in the table's own unit, even where the column is forecast in another."""

    column: str
    sign: str
    limit: float
    text: str

    def holds(self, times: Vector, values: Stack) -> Stack:
        return _COMPARISONS[self.sign](values, self.limit)

    def share_of_step(self, before: Vector, after: Vector) -> Vector:
        """How far into a step that ends by meeting it a straight line meets it."""
        was_met = _COMPARISONS[self.sign](before, self.limit) | (before == after)
        return np.where(was_met, 0, (self.limit - before) / np.where(was_met, 1, after - before))


@dataclass(frozen=True)
class Stable:
    """The column has left its start, and then stayed within `tolerance` for `duration`."""

    column: str
    duration: float
    tolerance: float | None
    text: str

    def holds(self, times: Vector, values: Stack) -> Stack:
        assert self.tolerance is not None
        looks = times - np.linspace(0, self.duration, _LOOKS)[:, None]
        places = np.interp(looks, times, np.arange(len(times)))
        lower, upper = (
            values[..., np.floor(places).astype(int)],
            values[..., np.ceil(places).astype(int)],
        )
        is_still = (
            np.ptp(lower + places % 1 * (upper - lower), axis=-2) <= self.tolerance * 1.000001
        )
        has_moved = np.fmax.accumulate(np.abs(values - values[..., :1]), axis=-1)
        return is_still & (has_moved > _UNDER_WAY * self.tolerance) & (looks[-1] >= times[0] - 1e-9)

    def share_of_step(self, before: Vector, after: Vector) -> Vector:
        return np.full(len(before), 0.5)


@dataclass(frozen=True)
class Condition:
    """It is met when all its clauses are."""

    clauses: tuple[Limit | Stable, ...]

    def __str__(self) -> str:
        texts = [clause.text for clause in self.clauses]
        for at, clause in enumerate(self.clauses[1:], 1):
            if isinstance(clause, Stable) and clause.column == self.clauses[at - 1].column:
                texts[at] = texts[at].removeprefix(f"{clause.column} ")
        return " and ".join(texts)

    @property
    def columns(self) -> list[str]:
        return [clause.column for clause in self.clauses]

    def in_logs(self, names: Mapping[str, str]) -> "Condition":
        """The same condition, once these columns are renamed and taken as log10(1 + x)."""

        def logged(clause: Limit | Stable) -> Limit | Stable:
            if isinstance(clause, Stable):
                return replace(clause, column=names[clause.column], tolerance=None)
            limit = np.log10(1 + max(clause.limit, -0.5))
            return replace(clause, column=names[clause.column], limit=float(limit))

        return Condition(tuple(logged(c) if c.column in names else c for c in self.clauses))

    def with_tolerances(
        self, frame: pd.DataFrame, roles: Roles
    ) -> tuple["Condition", list[Decision]]:
        """Where "stable" came with no tolerance, the courses in `frame` give one."""
        clauses, notes = list(self.clauses), []
        for at, clause in enumerate(clauses):
            if isinstance(clause, Stable) and clause.tolerance is None:
                tolerance = _least_change(frame, roles, clause.column)
                clauses[at] = replace(clause, tolerance=tolerance)
                notes.append(
                    Decision(
                        f"{clause.column} counts as stable while it moves by no more than "
                        f"{tolerance:g}, once it has left its starting value.",
                        "Less is lost in the scatter of its readings, or is under "
                        f"{_STILL[0]:.0%} of its course.",
                        f'Set another as in "{clause.text} within {tolerance / 2:g}".',
                    )
                )
        return Condition(tuple(clauses)), notes

    def holds(self, times: Vector, values: Stack) -> Stack:
        """`values` is (..., times, columns), from the batch's start on. A gap meets nothing."""
        met = [clause.holds(times, values[..., at]) for at, clause in enumerate(self.clauses)]
        return np.logical_and.reduce(met)

    def first_met(self, times: Vector, values: Stack, after: float = -np.inf) -> Vector:
        """When each of the curves (curves, times, columns) first meets it; infinite for never."""
        met = self.holds(times, values) & (times > after)
        first, curves = met.argmax(axis=1), np.arange(len(values))
        before = (first - 1).clip(min=0)
        shares = np.zeros(len(values))
        for at, clause in enumerate(self.clauses):
            share = clause.share_of_step(values[curves, before, at], values[curves, first, at])
            shares = np.maximum(shares, share)
        return np.where(
            met.any(axis=1), times[before] + shares * (times[first] - times[before]), np.inf
        )


def changing_columns(frame: pd.DataFrame, roles: Roles) -> dict[str, float | None]:
    """The columns that a condition can name, each with the whole that it is part of, if any."""
    return {
        name: share_total(roles) if name in roles.parts else None
        for name in roles.numbers
        if name not in roles.constants and frame[name].count()
    }


def parse_condition(
    text: str, totals: Mapping[str, float | None], time_unit: str | None = None
) -> Condition:
    """`totals` is as `changing_columns` gives it. A clause with no column has the one before."""
    rest, clauses = text.strip(), list[Limit | Stable]()
    while rest or not clauses:
        match = _STABLE.match(rest) or _LIMIT.match(rest)
        if limit := _LIMIT.match(rest):
            match = min(match or limit, limit, key=lambda found: found.end())
        name = (match["name"] or match.groupdict().get("after") or "") if match else ""
        if (
            not match
            or not (name or clauses)
            or re.search(r"\b[1-9]\d{0,2},\d{3}\b", match[0][len(name) :])
        ):
            raise InputError(
                f'`--until` "{text}" is not a condition.\nWrite it like "pH < 4.6" or "gravity '
                '< 1.012 and stable for 2 days", in quotes and with no thousands separator.'
            )
        column = _column(name.strip("\"'`"), list(totals)) if name else clauses[-1].column
        is_limit = match.re is _LIMIT
        clauses.append(
            _limit(match, column, totals[column]) if is_limit else _stable(match, column, time_unit)
        )
        rest = rest[match.end() :]
    return Condition(tuple(clauses))


def _number(text: str) -> float:
    return _COUNTS.get(text.lower()) or float(text.replace(",", "."))


def _limit(match: re.Match, column: str, total: float | None) -> Limit:
    limit, said = _number(match["limit"]), match["sign"].lower()
    sign = next((sign for words, sign in _SIGNS.items() if said in words.split("|")), said)
    if total and match["percent"]:
        limit *= total / 100
    if total and limit > total:
        raise InputError(
            f"{column} is forecast as a share of {total:g}, so it cannot pass {limit:g}.\n"
            f'Write the limit as a percentage, as in "{column} > 90%".'
        )
    if match["unit"] and name_key(match["unit"].strip("()")) not in name_key(column):
        raise InputError(
            f"`--until` gives a limit in {match['unit']}, which '{column}' does not name as its "
            "unit.\nGive a plain number, in the unit of the table."
        )
    is_as_typed = re.fullmatch(r"-?\d+\.\d+", match["limit"]) and limit == float(match["limit"])
    return Limit(
        column, sign, limit, f"{column} {sign} {match['limit'] if is_as_typed else f'{limit:g}'}"
    )


def _stable(match: re.Match, column: str, time_unit: str | None) -> Stable:
    count, word = _number(match["count"]), match["unit"] or ""
    unit = unit_in(word) if word else time_unit
    if not count or (word and not unit):
        raise InputError(
            f"`--until` gives '{match['count']} {word}', which is no length of time.\n"
            f'Write it like "{column} stable for 2 days".'
        )
    if unit and not time_unit:
        raise InputError(
            f"`--until` counts in {word}, and the table does not give the unit of its time.\n"
            f"Name the time column day or hour, or leave out '{word}' to count in its unit."
        )
    duration = count * HOURS[unit] / HOURS[time_unit] if unit and time_unit else count
    within = next(filter(None, (match[3], match[6])), None)
    text = f"{column} stable for {count:g} {word}".strip() + (f" within {within}" if within else "")
    return Stable(column, duration, _number(within) if within else None, text)


def _column(name: str, columns: list[str]) -> str:
    """A name may lack its ending, such as a unit, or its first words, if only one column fits."""
    begun = [column for column in columns if name_key(column).startswith(name_key(name))]
    begun = begun or [
        one for one in columns if re.search(rf"(?i)(?<![^\W_]){re.escape(name)}\b", one)
    ]
    found = find_column(pd.DataFrame(columns=columns), name) or (len(begun) == 1 and begun[0])
    if not found:
        raise InputError(
            f"`--until` names '{name}', which is not one column of numbers that change in a "
            "batch.\n"
            f"Choose from: {listed(begun or columns, 30)}."
        )
    return found


def _least_change(frame: pd.DataFrame, roles: Roles, column: str) -> float:
    """Four times the scatter, within bounds, and no less than the last digit that is written."""
    frame = frame.dropna(subset=column).sort_values(roles.time)
    batches = frame[column].groupby(batch_names(frame, roles))
    course = (batches.max() - batches.min()).quantile(0.75)
    bends = batches.diff().groupby(batch_names(frame, roles)).diff().abs()
    scatter = np.nan_to_num(bends.quantile(0.25)) / 0.78  # the quartile for noise of deviation 1
    digit = np.diff(np.unique(frame[column].round(9))).min(initial=course / 10)
    return float(f"{max(np.clip(4 * scatter, *np.multiply(_STILL, course)), digit):.2g}")
