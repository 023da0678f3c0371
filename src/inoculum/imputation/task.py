"""What a method of imputation is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.imputation.layout import Layout
from inoculum.imputation.masks import Gap


@dataclass(frozen=True)
class Task:
    """`values` has NaN in its `gaps`, but for the `absent` cells, which are zero by design."""

    values: Matrix
    gaps: Matrix
    absent: Matrix
    layout: Layout
    seed: int

    @cached_property
    def present(self) -> Matrix:
        """The values that say how a column behaves where it is not absent."""
        return np.where(self.absent, np.nan, self.values)


@dataclass(frozen=True)
class Guesses:
    """Named guesses at the gaps, and the filled codes of the layout's factors.

    `doubts` are hints at the size of each cell's error. `prior` names the guesses that suit each
    kind of gap, with their weights before any evidence; all suit equally if it is empty.
    `draws` are multiple imputations of values and factors.
    """

    values: Mapping[str, Matrix]
    factors: Matrix
    doubts: Sequence[Matrix] = ()
    prior: Mapping[Gap, Mapping[str, float]] = field(default_factory=dict)
    draws: Sequence[tuple[Matrix, Matrix]] = ()


@dataclass(frozen=True)
class Plan:
    """How to guess, how many `rounds` of rehearsal to afford, and what to tell the user."""

    guess: Callable[[Task], Guesses]
    rounds: int
    notes: tuple[str, ...] = ()


# From the rows that have measurements, and whether they have times or batches.
Planner: TypeAlias = Callable[[Matrix, bool], Plan]
