"""Conditions on rows, such as `strain=K12` or `pH=3.5:4`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.parts import to_shares
from inoculum.data.table import Roles
from inoculum.io.selection import named_column
from inoculum.io.text import name_key

# For each column, the levels or the (low, high) ranges of which a row must have one.
Conditions: TypeAlias = dict[str, list[str | tuple[float, float]]]


def parse_conditions(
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
                f"To learn from those rows alone, use `--where` {text}."
            )
        choice = _level(frame[name], value) if name in roles.categories else _range(name, value)
        conditions.setdefault(name, []).append(choice)
    if not meeting(conditions, frame, roles).any():
        shares = to_shares(frame, roles)[0]
        held = "; ".join(_held(shares[name], roles) for name in conditions)
        raise InputError(
            f"No row of {origin} meets what is asked for, so there is nothing to learn it from.\n"
            f"It has {held}."
        )
    return conditions


def meeting(conditions: Conditions, frame: pd.DataFrame, roles: Roles) -> Vector:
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
