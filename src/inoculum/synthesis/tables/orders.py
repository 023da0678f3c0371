"""How many rows of which kind are asked for, and making just those."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from inoculum.core.errors import InputError
from inoculum.data.table import Roles
from inoculum.synthesis.amount import Amount
from inoculum.synthesis.tables.coding import Coded
from inoculum.synthesis.tables.conditions import Conditions, meeting, parse_conditions
from inoculum.synthesis.tables.guarantees import conform, rename
from inoculum.synthesis.tables.methods import Synthesiser

MOST_ROWS = 1_000_000
MOST_CELLS = 30_000_000
CELLS_AT_ONCE = 2_000_000
MOST_EMPTY_ROUNDS = 20


@dataclass(frozen=True)
class Order:
    conditions: Conditions
    count: int


def plan_orders(
    request: Amount,
    given: list[str],
    target: str | None,
    frame: pd.DataFrame,
    roles: Roles,
    origin: Path,
) -> list[Order]:
    """One order, or with `balance` one for each scarce class. A factor counts the rows like it."""
    if target is None and (request.balance or request.label is not None):
        raise InputError(f"{origin} has no column 'label'.\nName the classes' with `--target`.")
    labelled = [] if request.label is None else [f"{target}={request.label}"]
    conditions = parse_conditions([*given, *labelled], frame, roles, origin)
    if request.balance:
        pool = frame[meeting(parse_conditions(given, frame, roles, origin), frame, roles)]
        orders = _balancing(pool[target], conditions, roles)
    else:
        like = meeting(conditions, frame, roles).sum()
        orders = [Order(conditions, request.count or max(1, round(request.factor * like)))]

    total, most = sum(order.count for order in orders), min(MOST_ROWS, MOST_CELLS // frame.shape[1])
    if total > most:
        raise InputError(
            f"{total:,} synthetic rows are more than the limit of {most:,} of this width.\n"
            "Ask for fewer, in several runs with different values of `--seed` if need be."
        )
    return orders


def _balancing(labels: pd.Series, conditions: Conditions, roles: Roles) -> list[Order]:
    name, sizes = str(labels.name), labels.value_counts()
    if name not in roles.categories:
        raise InputError(
            f"`--balance` needs classes, and {name} holds none.\n"
            f"If its values are classes, pass `--role` {name}=category."
        )
    orders = [
        Order(conditions | {name: [level]}, int(sizes.max() - size))
        for level, size in sizes.items()
        if size < sizes.max() and level in conditions.get(name, [level])
    ]
    if not orders:
        raise InputError("The classes are already as large as the largest. Use `--factor`.")
    return orders


def fill_orders(
    orders: list[Order],
    synthesiser: Synthesiser,
    coded: Coded,
    real: pd.DataFrame,
    roles: Roles,
    rng: Generator,
) -> pd.DataFrame:
    """Rows that miss their conditions are dropped, and others made in their place."""
    pieces, batches, made_so_far = [], [], 0
    for order in orders:
        wanted = meeting(order.conditions, real, roles)[coded.rows]
        lacking, empty_rounds = order.count, 0
        while lacking > 0:
            at_once = max(min(CELLS_AT_ONCE // real.shape[1], 200_000), wanted.sum())
            values, numbers = synthesiser.sample(min(lacking, at_once), wanted, rng)
            rows = conform(coded.codebook.decode(values), real, roles)
            kept = np.flatnonzero(meeting(order.conditions, rows, roles))
            if len(kept) > lacking:
                kept = kept[numbers[kept] <= numbers[kept[lacking - 1]]]
            pieces.append(rows.iloc[kept])
            batches.append(made_so_far + numbers[kept])
            lacking, made_so_far = lacking - len(kept), made_so_far + len(rows)
            empty_rounds = 0 if len(kept) else empty_rounds + 1
            if empty_rounds == MOST_EMPTY_ROUNDS:
                raise InputError(
                    "This method makes hardly any rows that meet what is asked for.\n"
                    "Widen the condition, or leave out `--method`."
                )
    return rename(pd.concat(pieces, ignore_index=True), np.concatenate(batches), real, roles)
