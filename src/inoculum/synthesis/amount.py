"""How many synthetic records of each class a user asks for."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.synthesis.record_sampler import evenly, spread_parents

MOST_RECORDS = 100_000
MOST_VALUES = 1_000_000_000


@dataclass(frozen=True)
class Amount:
    """`factor` times the real records, or `count`, of all classes or of `label`; or `balance`."""

    factor: float = 1.0
    count: int | None = None
    label: str | None = None
    balance: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.factor <= MOST_RECORDS:
            raise InputError(
                f"`--factor` is {self.factor:g}. "
                f"Give a number above 0 and at most {MOST_RECORDS:,}."
            )
        if self.count is not None and self.count < 1:
            raise InputError(f"`--count` is {self.count}. Give 1 or more.")
        if (self.factor != 1) + (self.count is not None) + self.balance > 1:
            raise InputError(
                "`--factor`, `--count` and `--balance` each set the number. Give only one."
            )

    def parents(self, y: Vector, classes: list[str], points: int, rng: Generator) -> Vector:
        """For each record to make, of `points` values, a real one whose class it is to have."""
        if not classes and (self.balance or self.label is not None):
            raise InputError(
                "`--balance` and `--label` need classes, and these records have none.\n"
                "Leave them out, label the records, or pass `--task classes`."
            )
        pool = np.arange(len(y)) if self.label is None else self._members(y, classes)
        if not self.balance:
            count = _checked(self.count or max(1, round(self.factor * len(pool))), points)
            return pool[spread_parents(y[pool], count, rng)]

        sizes = np.bincount(y)
        lacking = {code: int(sizes.max() - sizes[code]) for code in np.unique(y[pool])}
        if not _checked(sum(lacking.values()), points):
            raise InputError("The classes are already as large as the largest. Use `--factor`.")
        members = (rng.permutation(np.flatnonzero(y == code)) for code in lacking)
        return np.concatenate(list(map(evenly, members, lacking.values())))

    def _members(self, y: Vector, classes: list[str]) -> Vector:
        if self.label not in classes:
            raise InputError(f"No record has the label '{self.label}'.\nUse {listed(classes, 20)}.")
        return np.flatnonzero(y == classes.index(self.label))


def _checked(count: int, points: int) -> int:
    most = min(MOST_RECORDS, MOST_VALUES // points)
    if count > most:
        raise InputError(
            f"{count:,} synthetic records are more than the limit of {most:,} of this size.\n"
            "Ask for fewer, in several runs with different values of `--seed` if need be."
        )
    return count
