"""Splits that keep every group on one side, and the one way to run work on them."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.parallel import map_if_long, parallel_map, threads_for

Split: TypeAlias = tuple[Vector, Vector]
Result = TypeVar("Result")
SplitFirst = TypeVar("SplitFirst", bound=tuple[Any, ...])  # a split, and maybe more

FOLDS = 5


def over_splits(
    work: Callable[[SplitFirst], Result],
    groups: Vector,
    splits: Sequence[SplitFirst],
    description: str,
    prefer: Literal["processes", "threads"] = "processes",
    *,
    is_long: bool = True,
    shared: Any = None,
) -> list[Result]:
    """The result of `work` on each split. A split that shares a group is refused.

    Give the `shared` data of work that is safe in threads, which are used if that is large.
    """
    if any(np.isin(groups[test], groups[train]).any() for train, test, *_ in splits):
        raise RuntimeError("a group lies on both sides of a split")
    if most := threads_for(shared):
        return list(parallel_map(work, splits, description, "threads", most))
    if prefer == "processes":
        return list(map_if_long(work, splits, description, is_long))
    return list(parallel_map(work, splits, description, prefer))


def assign_folds(
    groups: Vector,
    labels: Vector | None,
    count: int,
    seed: int | list[int],
    *,
    in_step: bool = False,
) -> Vector:
    """Number each sample's fold, spreading every label over the folds as evenly as groups allow.

    There are fewer than `count` folds when there are fewer groups, and none is empty. Groups that
    are left over make the folds alike in size or, `in_step`, in their mix of labels.
    """
    group_of = np.unique(groups, return_inverse=True)[1]
    label_of = np.zeros_like(group_of) if labels is None else np.unique_inverse(labels)[1]
    shares = np.zeros((group_of.max() + 1, label_of.max() + 1))
    np.add.at(shares, (group_of, label_of), 1)
    shares /= shares.sum(axis=0)

    # Groups that hold much of a label go first; the jitter makes repeats differ.
    rng = np.random.default_rng(seed)
    order = np.argsort(-shares.max(axis=1) * rng.uniform(0.5, 1, len(shares)))
    held = np.zeros((min(count, len(shares)), shares.shape[1]))
    fold_of = np.empty(len(shares), int)
    for group in order:
        sizes = held.any(axis=1) if in_step else held.sum(axis=1)
        fold_of[group] = np.lexsort((sizes, held @ shares[group]))[0]
        held[fold_of[group]] += shares[group]
    return fold_of[group_of]


def following_folds(
    folds: Vector, labels: Vector, twins: Vector, own_groups: Vector, own_labels: Vector
) -> Vector:
    """Folds for other samples, whose groups go where most of their `twins` are in `folds`.

    Each fold still takes its share of each label, even when all the twins lie in one.
    """
    _, firsts, group_of, sizes = np.unique_all(own_groups)
    votes = np.zeros((len(sizes), folds.max() + 1))
    np.add.at(votes, (group_of, folds[twins]), 1)
    fold_of = votes.argmax(axis=1)
    order = np.argsort(fold_of, kind="stable")
    for label in np.unique(labels):
        own = order[own_labels[firsts[order]] == label]
        ends = np.cumsum(np.bincount(folds[labels == label])) / np.sum(labels == label)
        middles = np.cumsum(sizes[own]) - sizes[own] / 2
        fold_of[own] = np.searchsorted(ends * sizes[own].sum(), middles)
    return fold_of[group_of]


def balanced_folds(groups: Vector, labels: Vector, repeats: int, seed: int) -> Matrix:
    """A row of fold numbers for each repeat, with the same mix of labels in every fold.

    A model leans towards the labels that it saw most, so holding out a group of one label alone
    scores it too low. Labels of three or four groups therefore get as many folds.
    """
    per_label = np.unique_counts(np.unique(np.c_[labels, groups], axis=0)[:, 0]).counts
    usual = int(np.median(per_label))
    count = min(usual, FOLDS) if usual > 2 else FOLDS
    if len(np.unique(groups)) <= count:
        repeats = 1  # there is only one way to split
    draws = ([seed, repeat] for repeat in range(repeats))
    return np.array([assign_folds(groups, labels, count, one, in_step=usual > 2) for one in draws])


def grouped_splits(groups: Vector, labels: Vector | None, count: int, seed: int) -> list[Split]:
    """Training and held-out positions for each fold of `assign_folds`."""
    return splits_of(assign_folds(groups, labels, count, seed))


def interleaved_splits(numbers: Vector, count: int) -> list[Split]:
    """Samples with the same number stay together, and successive numbers go to different folds."""
    return splits_of(numbers % count)


def splits_of(folds: Vector) -> list[Split]:
    return [split_off(folds, [fold]) for fold in np.unique(folds)]


def split_off(folds: Vector, held: Sequence[int]) -> Split:
    is_held = np.isin(folds, held)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def forward_split(groups: Vector, dates: Vector) -> Split | None:
    """The groups of the first two thirds of the days, and the rest; None if either is empty.

    A group that spans the cut is left out, as is one with no date.
    """
    group_of = np.unique_inverse(groups)[1]
    dated = ~np.isnat(dates)
    days = np.unique(dates[dated])
    if len(days) < 3:
        return None
    after = dates >= days[round(2 * len(days) / 3)]
    has_earlier = np.bincount(group_of, dated & ~after)[group_of] > 0
    has_later = np.bincount(group_of, after)[group_of] > 0
    train, test = np.flatnonzero(has_earlier & ~has_later), np.flatnonzero(has_later & ~has_earlier)
    return (train, test) if len(train) > 1 and len(test) else None


def splits_past(values: Vector, groups: Vector) -> list[Split]:
    """Hold out the highest third of the values, and train on lower ones of other groups.

    Half of the groups are held out at a time, since a group may run through all the values.
    """
    past, halves = values > np.quantile(values, 2 / 3), assign_folds(groups, None, 2, 0)
    tests = [past & (halves == half) for half in (0, 1)]
    trains = [~past & ~np.isin(groups, groups[test]) for test in tests]
    return [
        (np.flatnonzero(train), np.flatnonzero(test))
        for train, test in zip(trains, tests, strict=True)
        if test.any() and len(np.unique(values[train])) > 1
    ]


def some_groups(groups: Vector, labels: Vector, share: float, seed: int) -> Vector:
    """Mark a random share of the groups, and as many more as give every label one.

    Where each group has one of several labels, every label keeps that share, and so their balance.
    """
    group_of = np.unique_inverse(groups)[1]
    rank = np.random.default_rng(seed).permutation(group_of.max() + 1)[group_of]
    of_labels = [np.unique(rank[labels == label]) for label in np.unique(labels)]
    if len(of_labels) > 1 and sum(map(len, of_labels)) == rank.max() + 1:
        kept = [ranks[: max(int(share * len(ranks)), 1)] for ranks in of_labels]
        return np.isin(rank, np.concatenate(kept))
    firsts = np.unique([ranks[0] for ranks in of_labels])
    order = np.concatenate([firsts, np.setdiff1d(rank, firsts)])
    return np.isin(rank, order[: max(round(share * len(order)), len(firsts))])


def independent_groups(names: Vector, copies: Vector) -> Vector:
    """Number the groups. A sample with no group name is its own; copies of a sample join theirs."""
    count = len(names)
    named = np.where(names == "", count + np.arange(count), np.unique_inverse(names.astype(str))[1])
    links = coo_array((np.ones(count), (named, 2 * count + copies)), shape=(3 * count, 3 * count))
    return np.unique_inverse(connected_components(links, directed=False)[1][named])[1]
