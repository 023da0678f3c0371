"""What a method of imputation is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.core.notes import Note
from inoculum.imputation.design import Design
from inoculum.imputation.masks import Gap


@dataclass(frozen=True)
class Incomplete:
    """`values` has NaN in its `gaps`, but for the `absent` cells, which are zero by design."""

    values: Matrix
    gaps: Matrix
    absent: Matrix
    design: Design
    seed: int

    @cached_property
    def present(self) -> Matrix:
        """The values that say how a column behaves where it is not absent."""
        return np.where(self.absent, np.nan, self.values)


@dataclass(frozen=True)
class Guesses:
    """Named guesses at the gaps, and the filled codes of the design's factors.

    `uncertainties` are hints at the size of each cell's error. `prior` names the guesses that suit
    each kind of gap, with their weights before any evidence; all suit equally if it is empty.
    `draws` are multiple imputations of values and factors.
    """

    values: Mapping[str, Matrix]
    factors: Matrix
    uncertainties: Sequence[Matrix] = ()
    prior: Mapping[Gap, Mapping[str, float]] = field(default_factory=dict)
    draws: Sequence[tuple[Matrix, Matrix]] = ()


@dataclass(frozen=True)
class Procedure:
    """How to guess, how many `rounds` of hiding cells to afford, and what to tell the user."""

    guess: Callable[[Incomplete], Guesses]
    rounds: int
    notes: tuple[Note, ...] = ()


# From the rows that have measurements, and whether they have times or batches.
Chooser: TypeAlias = Callable[[Matrix, bool], Procedure]
