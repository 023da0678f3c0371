"""Masks that hide measured cells the way a table's real gaps do.

A method that is good at scattered cells can be poor at a time that nobody sampled, so each kind
of gap is imitated and scored apart. `visits` number the sampling times that batches share, in
order, with -1 for a time at which nothing was measured.
"""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Vector

SHARE = 0.15  # of a column, hidden in one round
LEAST_SHARE = 0.03


class Gap(IntEnum):
    CELL = 0  # the row has other measurements
    SAMPLE = 1  # the row has none, but other batches were measured at that time
    SERIES = 2  # the batch has no measurement of this column
    TIME = 3  # no batch has a measurement of this column at that time


def gap_kinds(gaps: Matrix, batches: Vector, visits: Vector) -> Matrix:
    """The `Gap` of every gap, and -1 for measured cells."""
    lost = gaps.all(axis=1, keepdims=True)
    unseen = ~_measured_within(gaps, visits + 1)
    kinds = np.where(lost, Gap.SAMPLE, np.full(gaps.shape, Gap.CELL)).astype(np.int8)
    kinds[~_measured_within(gaps, batches)] = Gap.SERIES
    kinds[unseen & (lost | (batches.max() > 0))] = Gap.TIME
    kinds[~gaps] = -1
    return kinds


def hide_like(
    gaps: Matrix, batches: Vector, visits: Vector, rounds: int, rng: Generator
) -> list[Matrix]:
    """About `rounds` masks of measured cells. Rows must be ordered by batch, then time."""
    kinds = gap_kinds(gaps, batches, visits)
    shares = np.bincount(kinds[gaps], minlength=len(Gap)) / max(gaps.sum(), 1)
    masks = []
    if shares[Gap.TIME]:
        count = max(round(rounds * shares[Gap.TIME]), min(rounds, 2))
        masks += _whole_times(kinds == Gap.TIME, visits, count, rng)
    if rest := shares[: Gap.TIME].sum():
        count = max(round(rounds * rest), min(rounds, 2))
        masks += _scattered(kinds, batches, shares / rest, count, rng)
    masks = [mask & ~gaps for mask in masks]
    # A column must keep something to learn from.
    masks = [mask & (~gaps & ~mask).any(axis=0) for mask in masks]
    return [mask for mask in masks if mask.any()]


def hide_cells(gaps: Matrix, share: float, rng: Generator) -> Matrix:
    """A mask of about `share` of the measured cells, at random."""
    return ~gaps & (rng.random(gaps.shape) < share)


def _measured_within(gaps: Matrix, groups: Vector) -> Matrix:
    measured = np.zeros((groups.max() + 1, gaps.shape[1]), bool)
    np.logical_or.at(measured, groups, ~gaps)
    return measured[groups]


def _whole_times(real: Matrix, visits: Vector, count: int, rng: Generator) -> list[Matrix]:
    """Every batch loses the same inner visits, in the columns that really have such gaps."""
    last = visits.max()
    candidates = np.arange(1, last) if last > 1 else np.arange(last + 1)
    folds = min(len(candidates), max(count, 4))
    return [
        np.outer(np.isin(visits, candidates[fold::folds]), real.any(axis=0))
        for fold in rng.permutation(folds)[:count]
    ]


def _scattered(
    kinds: Matrix, batches: Vector, shares: Vector, count: int, rng: Generator
) -> list[Matrix]:
    """Rows, or whole batches, take turns at wearing the gaps of a row that has some."""
    masks = [np.zeros(kinds.shape, bool) for _ in range(count)]
    ends = (np.diff(batches, prepend=-1) != 0) | (np.diff(batches, append=-1) != 0)
    for kind in (Gap.CELL, Gap.SAMPLE, Gap.SERIES):
        donors = (kinds == kind).any(axis=1)
        if not donors.any():
            continue
        patterns = kinds[donors] == kind
        units = batches if kind == Gap.SERIES else np.arange(len(kinds))
        chance = min(1, max(SHARE * shares[kind], LEAST_SHARE) / patterns.mean(axis=0).max())
        # A lost first or last sample is a harder task than an inner one.
        spared = ends & (kind == Gap.SAMPLE and not (donors & ends).any())
        turns = rng.permutation(units.max() + 1) / (units.max() + 1)
        for number, mask in enumerate(masks):
            worn = rng.integers(len(patterns), size=len(turns))[units]
            chosen = ((turns + number * chance) % 1 < chance)[units] & ~spared
            mask[chosen] |= patterns[worn[chosen]]
    return masks
