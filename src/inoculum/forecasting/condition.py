"""Conditions such as `pH < 4.6 and sugar < 10`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.io.text import find_column, name_key

_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_CLAUSE = re.compile(
    r"\s*(?P<name>[^<>]+?)\s*(?P<sign>[<>]=?)\s*(?P<limit>-?\d*[.,]?\d+(?:e[-+]?\d+)?)\s*"
    r"(?P<percent>%?)\s*(?:(?:and\b|&&?|,\s)(?=.)|$)",
    re.IGNORECASE,
)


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
