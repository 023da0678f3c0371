"""How many rows of which kind are asked for, and making just those."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.random import Generator

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.parts import to_shares
from inoculum.data.table import Roles
from inoculum.io.selection import named_column
from inoculum.io.text import name_key
from inoculum.synthesis.request import SynthesizeRequest, check_count
from inoculum.synthesis.tables.coding import Coded
from inoculum.synthesis.tables.guarantees import Guarantees
from inoculum.synthesis.tables.methods import Synthesiser

MOST_ROWS = 1_000_000
MOST_CELLS = 30_000_000
CELLS_AT_ONCE = 2_000_000
MOST_EMPTY_ROUNDS = 20
# For each column, the levels or the (low, high) ranges of which a row must have one.
Conditions: TypeAlias = dict[str, list[str | tuple[float, float]]]


@dataclass(frozen=True)
class Order:
    conditions: Conditions
    count: int


def plan_orders(
    request: SynthesizeRequest, target: str | None, frame: pd.DataFrame, roles: Roles, origin: Path
) -> list[Order]:
    """One order, or with `balance` one for each scarce class. A factor counts the rows like it."""
    if target is None and (request.balance or request.label is not None):
        raise InputError(f"{origin} has no column 'label'.\nName the classes' with `--target`.")
    given = list(request.given)
    labelled = [] if request.label is None else [f"{target}={request.label}"]
    conditions = _parse_conditions([*given, *labelled], frame, roles, origin)
    if request.balance:
        pool = frame[_meeting(_parse_conditions(given, frame, roles, origin), frame, roles)]
        orders = _balancing(pool[target], conditions, roles)
    else:
        orders = [Order(conditions, request.count_for(_meeting(conditions, frame, roles).sum()))]
    most = min(MOST_ROWS, MOST_CELLS // frame.shape[1])
    check_count(sum(order.count for order in orders), most, "rows")
    return orders


def _balancing(labels: pd.Series, conditions: Conditions, roles: Roles) -> list[Order]:
    name, sizes = str(labels.name), labels.value_counts()
    if name not in roles.categories:
        raise InputError(
            f"`--balance` needs classes, and {name} holds none.\n"
            f"If its values are classes, pass `--role {name}=category`."
        )
    return [
        Order(conditions | {name: [level]}, int(sizes.max() - size))
        for level, size in sizes.items()
        if size < sizes.max() and level in conditions.get(name, [level])
    ]


def fill_orders(
    orders: list[Order],
    synthesiser: Synthesiser,
    coded: Coded,
    real: pd.DataFrame,
    guarantees: Guarantees,
    rng: Generator,
) -> pd.DataFrame:
    """Rows that miss their conditions are dropped, and others made in their place."""
    roles, pieces, batches, made_so_far = guarantees.roles, [], [], 0
    for order in orders:
        wanted = _meeting(order.conditions, real, roles)[coded.rows]
        lacking, empty_rounds = order.count, 0
        while lacking > 0:
            at_once = max(min(CELLS_AT_ONCE // real.shape[1], 200_000), wanted.sum())
            draw = synthesiser.sample(min(lacking, at_once), wanted, rng)
            rows, numbers = guarantees.rows(draw, coded)
            kept = np.flatnonzero(_meeting(order.conditions, rows, roles))
            if len(kept) > lacking:
                kept = kept[numbers[kept] <= numbers[kept[lacking - 1]]]
            pieces.append(rows.iloc[kept])
            batches.append(made_so_far + numbers[kept])
            lacking, made_so_far = lacking - len(kept), made_so_far + len(draw.values)
            empty_rounds = 0 if len(kept) else empty_rounds + 1
            if empty_rounds == MOST_EMPTY_ROUNDS:
                raise InputError(
                    "This method makes hardly any rows that meet what is asked for.\n"
                    "Widen the condition, or leave out `--method`."
                )
    return guarantees.named(pd.concat(pieces, ignore_index=True), np.concatenate(batches))


def _parse_conditions(
    texts: Sequence[str], frame: pd.DataFrame, roles: Roles, origin: Path
) -> Conditions:
    conditions: Conditions = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(
                f"`--given {text}` is not COLUMN=VALUE or COLUMN=LOW:HIGH.\n"
                "Write it like strain=K12 or pH=3.5:4."
            )
        name = named_column(frame, name, origin, "`--given`")
        if name == roles.batch or name in roles.identifiers:
            raise InputError(
                f"Synthetic rows get a new {name}, so it cannot be given.\n"
                f"To learn from those rows alone, use `--where {text}`."
            )
        choice = _level(frame[name], value) if name in roles.categories else _range(name, value)
        conditions.setdefault(name, []).append(choice)
    if not _meeting(conditions, frame, roles).any():
        shares = to_shares(frame, roles)[0]
        held = "; ".join(_held(shares[name], roles) for name in conditions)
        raise InputError(
            f"No row of {origin} meets what is asked for, so there is nothing to learn it from.\n"
            f"It has {held}."
        )
    return conditions


def _meeting(conditions: Conditions, frame: pd.DataFrame, roles: Roles) -> Vector:
    """Which rows meet all the conditions. Those on read counts are on their percentages."""
    if set(conditions) & set(roles.parts):
        frame = to_shares(frame, roles)[0]
    met = np.ones(len(frame), bool)
    for name, choices in conditions.items():
        column = frame[name]
        hits = [
            column.between(*one) if isinstance(one, tuple) else column == one for one in choices
        ]
        met &= np.any(hits, axis=0)
    return met


def _level(column: pd.Series, value: str) -> str:
    levels = column.dropna().unique().tolist()
    alike = (level for level in levels if name_key(level) == name_key(value))
    return value if value in levels else next(alike, value)


def _range(name: str, value: str) -> tuple[float, float]:
    low, colon, high = value.replace(",", ".").partition(":")
    try:
        return (float(low or "-inf"), float(high or "inf")) if colon else (float(low),) * 2
    except ValueError as error:
        raise InputError(
            f"{name} holds numbers, and '{value}' is none.\nGive a number, or a range LOW:HIGH."
        ) from error


def _held(column: pd.Series, roles: Roles) -> str:
    values = np.sort(column.dropna().unique())
    if column.name in roles.categories:
        return f"{column.name} = {listed(values, 20)}"
    if len(values) <= 8:
        return f"{column.name} = {listed(f'{value:g}' for value in values)}"
    return f"{column.name} from {values[0]:g} to {values[-1]:g} (ask for a range LOW:HIGH)"
