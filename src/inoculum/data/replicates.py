"""Finding the samples that are one sample measured again, so that no split parts them.

Names, counters and the values themselves each propose sets, and one rule judges every proposal.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Decision, listed
from inoculum.core.scoring import is_numeric
from inoculum.data.records import CONDITIONS, HEADER, RecordSet
from inoculum.data.table import Roles
from inoculum.data.vocabulary import names_a_replicate, names_a_sample

_FEWEST_GROUPS, _MOST_TWINS, _MOST_LEVELS = 4, 10, 12
_MOST_SEARCHED = 5000  # samples, since the search for twins measures every pair
_POINTS = (1000, 60)  # to which records are pooled; the coarser form forgives drift
_NO_NAMES = ["label", "group", "role", "synthetic", "date"]
_NO_NAMES += [HEADER + name for name in ("date", *CONDITIONS)]

_SUFFIXES = re.compile(r"(\.[a-z][a-z\d]{0,4})+$")
_MARK = re.compile(
    r"[\W_]*(?<![a-z])(tech[a-z]*[\W_]*)?"
    r"(rep(l|licate|eat)?|inj(ection)?|dup(licate)?|re-?run|copy|scan|wdh)"
    r"([\W_]*(\d{1,2}|[a-z]))?\)?(?![a-z\d])"
)
_AFTER_NUMBER = re.compile(r"(?<=\d)(([\W_]+[a-z]?|[a-z])\d{1,2}|[\W_]*([a-z]|ii|iii|iv))\)?$")
_AFTER_WORD = re.compile(r"[\W_]*(?<!\d)(\d{1,2}|(?<=[\W_])([a-z]|ii|iii|iv))\)?$")
_SERIAL = re.compile(r"(?<![^/])\d+[\W_]+|[\W_]*\d{6,}")


@dataclass(frozen=True)
class Replicates:
    """`groups` has each sample's group by name. `column` holds the names that showed the sets."""

    groups: Vector
    column: str | None
    decision: Decision


@dataclass(frozen=True)
class _Proposal:
    """`sets` has a number for each sample. It is `plain` if names can hardly mean anything else."""

    sets: Vector
    why: str
    column: str | None = None
    plain: bool = False

    @property
    def sizes(self) -> Vector:
        """Of each sample's set."""
        return np.bincount(self.sets)[self.sets]


def find_replicates(
    values: Stack, sheet: pd.DataFrame, y: Vector | None, names: Vector, groups: Vector
) -> Replicates | None:
    """The groups that keep replicates together; None if the given `groups` already do.

    Args:
        values: Records, or the standard scores of a table.
        sheet: Columns that may name the samples, or count their replicates.
        y: Codes of classes or amounts, if there are any.
        names: What to call each sample.
        groups: Their names so far; "" where there is none.
    """
    views, grouped = _views(values), np.mean(groups != "") > 0.5
    proposals = list(_by_names(sheet, y))
    if grouped:
        # Across batches, samples of one age or dose are alike, and are no replicates.
        proposals = [each for each in proposals if each.plain]
    else:
        proposals += [*_by_position(views[0], y), *filter(None, map(_by_nearness, views))]
    held = [each for each in proposals if _are_replicates(each, views, y)]
    if not held:
        return None
    shares = [np.mean(each.sizes > 1) for each in held]
    best = held[np.argmax([s + (e.plain and s > 0.5) for s, e in zip(shares, held, strict=True)])]
    return _regrouped(best, y, names, groups)


def table_replicates(
    frame: pd.DataFrame, roles: Roles, y: Vector | None, groups: Vector
) -> Replicates | None:
    """As `find_replicates`, for the columns that `roles` list. Time courses have none."""
    if roles.time and roles.batch:
        return None
    counters = [name for name in roles.numbers if names_a_sample(name) or names_a_replicate(name)]
    numbers = frame[[name for name in roles.numbers if name not in counters]]
    scores = ((numbers - numbers.mean()) / numbers.std()).dropna(axis=1, how="all").fillna(0)
    sheet = frame[[*roles.identifiers, *roles.categories, *counters]]
    rows = np.array([f"row {at + 1}" for at in frame.index])
    return find_replicates(scores.to_numpy(float), sheet, y, rows, groups)


def with_replicates(records: RecordSet, used: Vector, y: Vector | None) -> RecordSet:
    """The records, with groups that keep the replicates among the `used` ones together."""
    rows = records.samples[used]
    found = find_replicates(
        records.values if used.all() else records.values[used],
        rows.drop(columns=_NO_NAMES, errors="ignore"),
        y,
        rows["file"].to_numpy(object),
        rows["group"].to_numpy(object),
    )
    if found is None:
        return records
    samples = records.samples.copy()
    samples.loc[used, "group"] = found.groups
    return replace(records, samples=samples, notes=(*records.notes, found.decision))


def _regrouped(
    found: _Proposal, y: Vector | None, names: Vector, groups: Vector
) -> Replicates | None:
    before = independent_groups(groups, np.arange(len(groups)))
    after = independent_groups(groups, found.sets)
    if after.max() == before.max():
        return None
    called = np.where(groups == "", names, groups)
    instead = ""
    if y is not None and not is_numeric(y) and _is_pure(before, y):
        # In `yeast/rep1/t3`, the replicates are the batches of a class, and are independent.
        if _are_whole_classes(after, y, np.bincount(y)):
            return None
    elif after.max() + 1 < _FEWEST_GROUPS:
        # Each sample was measured in every run. Only if they far outnumber the runs is it they
        # that the target belongs to; a few are the times or doses of every batch.
        if found.sets.max() + 1 < max(_MOST_LEVELS, 3 * before.max()):
            return None
        after, called, instead = found.sets, names, ", in place of the groups that they span"
    example = listed(names[found.sets == found.sets[found.sizes.argmax()]], 3)
    decision = Decision(
        f"{np.sum(found.sizes > 1)} samples are taken as replicates in "
        f"{np.sum(np.bincount(found.sets) > 1)} sets, such as {example}, and each set is held out "
        f"together{instead}.",
        found.why,
        "If they are independent, pass `--group` a column that tells them apart.",
    )
    firsts = np.unique(after, return_index=True)[1]
    return Replicates(called[firsts][after], found.column, decision)


def _are_replicates(found: _Proposal, views: list[Matrix], y: Vector | None) -> bool:
    """Two signs of three: plain names, many small sets, and values that agree within the sets."""
    sets, repeated = found.sets, found.sizes > 1
    if not repeated.any() or sets.max() + 1 < _FEWEST_GROUPS:
        return False
    if y is not None and not _fit_targets(sets, repeated, y):
        return False
    many = sets.max() + 1 >= np.median(found.sizes[repeated])
    if y is not None and _are_levels(sets, views[0], y):
        return False
    if found.plain and many:
        return True
    return (found.plain or many) and any(_agree(sets, _unexplained(view, y)) for view in views)


def _fit_targets(sets: Vector, repeated: Vector, y: Vector) -> bool:
    """Replicates share their target, and a class has several sets."""
    sets, targets = sets[repeated], y[repeated]
    if is_numeric(y):
        return bool(pd.Series(targets).groupby(sets).var().median() <= 0.25 * y.var())
    return _is_pure(sets, targets) and not _are_whole_classes(sets, targets, np.bincount(y))


def _is_pure(sets: Vector, y: Vector) -> bool:
    """Whether the sets are of one class each, but for a few slips."""
    return bool((pd.Series(y).groupby(sets).nunique() == 1).mean() >= 0.8)


def _are_whole_classes(sets: Vector, y: Vector, class_sizes: Vector) -> bool:
    members = pd.Series(y).groupby(sets)
    return bool((members.size() >= class_sizes[members.first()]).mean() > 1 / 3)


def _are_levels(sets: Vector, values: Matrix, y: Vector) -> bool:
    """The levels of a calibration: a set for each amount, which differ only as the amounts do."""
    count = sets.max() + 1
    if not is_numeric(y) or count > _MOST_LEVELS or count != len(np.unique(y)):
        return False
    rest = _unexplained(values, y)
    left, whole = (np.square(_means(sets, v - v.mean(axis=0))).sum() for v in (rest, values))
    return bool(left < 0.1 * whole) or not _agree(sets, rest)


def _unexplained(values: Matrix, y: Vector | None) -> Matrix:
    """What is left of the values without their class's mean, or their trend with the amount."""
    if y is None:
        return values
    if not is_numeric(y):
        return values - _means(y, values)[y]
    ranks = np.unique_inverse(y)[1]
    trend = np.c_[np.ones(len(y)), (y - y.mean()) / y.std(), ranks / ranks.max()]
    return values - trend @ np.linalg.lstsq(trend, values)[0]


def _means(codes: Vector, values: Matrix) -> Matrix:
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    np.add.at(sums, codes, values)
    return sums / np.maximum(np.bincount(codes), 1)[:, None]


def _agree(sets: Vector, values: Matrix) -> bool:
    """Whether the sets hold 40% of the variance, and by more than luck: a one-way ANOVA."""
    means, between_freedom = _means(sets, values)[sets], sets.max()
    within_freedom = len(sets) - between_freedom - 1
    between = np.square(means - values.mean(axis=0)).sum() / between_freedom
    within = np.square(values - means).sum() / within_freedom
    if not within:
        return bool(between)
    ratio, size = between / within, len(sets) / (between_freedom + 1)
    correlation = (ratio - 1) / (ratio + size - 1)
    return bool(correlation > 0.4 and fdtrc(between_freedom, within_freedom, ratio) < 0.01)


def _views(values: Stack) -> list[Matrix]:
    """Values in a unit of their own size, with long records pooled."""
    flat = values.reshape(len(values), -1)
    views = []
    for points in _POINTS[: 1 + (flat.shape[1] > _POINTS[1])]:
        starts = np.arange(0, flat.shape[1], flat.shape[1] // points + 1)
        view = np.add.reduceat(flat, starts, axis=1).astype(float) if flat.size else flat
        views.append((view - view.mean(axis=0)) / (np.abs(view).max(initial=0) or 1))
    return views


def _by_names(sheet: pd.DataFrame, y: Vector | None) -> Iterator[_Proposal]:
    for column, cells in sheet.items():
        if names_a_replicate(column) and (counts := _counted(cells)) is not None:
            yield _Proposal(counts, f"'{column}' counts through each set, whose values are alike.")
            continue
        names = cells.astype("string").fillna("").str.strip().str.casefold()
        if column == "file":
            names = names.str.replace(_SUFFIXES, "", regex=True)
        is_name = column == "file" or names_a_sample(column.removeprefix(HEADER))
        if not is_name and pd.to_numeric(cells, errors="coerce").count() > len(cells) / 2:
            continue
        same = _Proposal(_sets(names), f"They have the same name in '{column}'.", column, is_name)
        if not is_name and names.nunique() < 0.7 * len(names):
            yield same  # of a category, whose levels have no counters
            continue
        for proposal in same, *_by_stems(names, column):
            yield proposal
            if y is not None and not is_numeric(y):
                # Samples are often numbered from 1 in each class.
                sets = np.unique_inverse(proposal.sets * (y.max() + 1) + y)[1]
                yield replace(proposal, sets=sets, plain=False)


def _by_stems(names: pd.Series, column: str) -> Iterator[_Proposal]:
    """`S01_rep2` and `S01-2` are plain. `merlot_2` and `017_S01-2` need the values' support."""
    why = f"Their names in '{column}' differ only by a counter."
    last = pd.to_numeric(names.str.extract(r"(\d{1,2})\)?$")[0], errors="coerce").fillna(0)
    for start in names, names.str.replace(_SERIAL, "", regex=True):
        for counter in _MARK, _AFTER_NUMBER, _AFTER_WORD:
            stems = start.str.replace(counter, "", regex=True).str.strip(" _-.")
            sets = _sets(stems)
            # The 5 of `pH4.5` and the 24 of `S01_24` count nothing.
            counts = last.where(stems != start, 0).max() <= np.bincount(sets).max() + 1
            plain = start is names and (counter is _MARK or (counter is _AFTER_NUMBER and counts))
            yield _Proposal(sets, why, column, plain)


def _sets(names: pd.Series) -> Vector:
    """A sample without a name is a set of its own."""
    codes = np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])
    return np.unique_inverse(codes)[1]


def _counted(cells: pd.Series) -> Vector | None:
    """The runs of rows through which a column counts, as in 1, 2, 3, 1, 2, 3."""
    codes = pd.factorize(cells, sort=True)[0]
    if codes.max() > _MOST_TWINS:
        return None
    return np.r_[0, np.cumsum(np.diff(codes) <= 0)]


def _by_position(values: Matrix, y: Vector | None) -> Iterator[_Proposal]:
    """Blocks of rows of one size, with steps between them that dwarf the steps within."""
    steps = np.square(np.diff(_unexplained(values, y), axis=0)).sum(axis=1)
    for size in range(2, _MOST_TWINS + 1):
        if len(values) % size or len(values) < _FEWEST_GROUPS * size:
            continue
        is_between = np.arange(1, len(values)) % size == 0
        between, within = steps[is_between], steps[~is_between]
        # By the rank-sum test, since one failed run makes a step as large as any.
        ranks = pd.Series(steps).rank().to_numpy()
        excess = ranks[is_between].mean() - ranks[~is_between].mean()
        error = len(steps) * np.sqrt((len(steps) + 1) / (12 * len(between) * len(within)))
        if excess > 3.5 * error and np.median(between) > 2 * np.median(within):
            why = f"Each {size} in a row are far more alike than their neighbours."
            yield _Proposal(np.arange(len(values)) // size, why)


def _by_nearness(values: Matrix) -> _Proposal | None:
    """Samples that are each other's nearest, with a gap around them that chance does not leave.

    Among points scattered in d dimensions, a neighbour is r times as far as the next with a chance
    of r**d. So samples along a curve must be much nearer than those that vary in every way.
    """
    count = len(values)
    if not 2 * _FEWEST_GROUPS <= count <= _MOST_SEARCHED or values.shape[1] < 3:
        return None
    squares = squared_distances(values, values)
    np.fill_diagonal(squares, 0)
    order = np.argsort(squares, axis=1, kind="stable")[:, : 3 * _MOST_TWINS]
    # Rounding leaves copies a little apart, and the values are at most about 1.
    distances = np.sqrt(np.take_along_axis(squares, order, axis=1)[:, 1:] + 1e-12)
    ratios = (distances[:, :-1] / distances[:, 1:])[:, : min(_MOST_TWINS, count // 4) - 1]
    sizes, gaps = ratios.argmin(axis=1) + 2, ratios.min(axis=1)

    # The dimension, by maximum likelihood from the neighbours beyond each gap (Levina and Bickel).
    beyond = [row[size - 1 : 4 * size + 1] for row, size in zip(distances, sizes, strict=True)]
    spread = np.median([np.log(row[-1] / row[:-1]).mean() for row in beyond])
    widest = min(0.6, 0.05**spread)

    members = [frozenset(row[:size].tolist()) for row, size in zip(order, sizes, strict=True)]
    sets = np.arange(count)
    for twins in map(list, set(members)):
        if len({members[at] for at in twins}) == 1 and np.median(gaps[twins]) < widest:
            sets[twins] = min(twins)
    found = _Proposal(np.unique_inverse(sets)[1], "They are near twins, far from all the others.")
    enough = np.sum(np.bincount(sets) > 1) >= _FEWEST_GROUPS and np.mean(found.sizes > 1) >= 1 / 3
    return found if enough else None
