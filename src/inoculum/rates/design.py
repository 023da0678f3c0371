"""What differs between batches, and which of those columns can be told apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.roles import COUNTED, outer_batch
from inoculum.data.table import Roles
from inoculum.data.vocabulary import name_key, names_a_batch, names_a_nuisance, names_a_replicate

HAS = "has "
_REFERENCES = (
    "no n false 0 - absent none without control ctrl untreated wt wildtype wild-type ref "
    "reference standard"
)
_FEWEST_SIDE = 3  # batches with a species, and without


@dataclass(frozen=True)
class Design:
    """`columns` has a row for each batch: numbers, and categories whose first is the reference.

    `units` numbers the independent batches, since repeated readings of one count once. A column in
    `within` is the same throughout each level of the finer one that it maps to, such as a tank.
    """

    columns: pd.DataFrame
    units: pd.Series
    within: dict[str, str]
    notes: list[Note]

    def is_number(self, name: str) -> bool:
        return self.columns[name].dtype != "category"


def read_design(frame: pd.DataFrame, roles: Roles, measures: list[str]) -> Design:
    """`measures` are those whose 0 may mean that they were left out of a batch."""
    batches = frame.groupby(roles.batch, sort=False)
    names = [name for name in roles.constants if name != COUNTED and not names_a_replicate(name)]
    columns, notes = batches[names].first(), list[Note]()
    outer = batches[outer_batch(roles.batch)].first()
    columns = _with_members(columns, notes).join(_inocula(frame, roles, measures, notes))
    columns = columns.loc[:, columns.nunique() > 1]
    units = columns.assign(**{" ": outer}).groupby([*columns, " "], dropna=False).ngroup()
    if units.nunique() < len(units):
        what = f"The {len(units)} courses count as {units.nunique()} batches in the effects."
        notes.append(Decision(what, "Replicates from one batch are not independent."))
    words = [name for name in columns if not pd.api.types.is_numeric_dtype(columns[name])]
    if own := [name for name in words if columns[name].nunique() == units.nunique() > 2]:
        message = f"Every batch has its own {listed(own)}, so no effect of that can be told."
        notes.append(Finding("no-replicates", message, remedy="Run each setting twice or more."))
    columns = columns.assign(**{name: _levels(columns[name]) for name in words}).drop(columns=own)
    columns = _without_labels(_merged_twins(columns, notes), notes)
    return Design(columns, units, _nesting(columns, notes), notes)


def is_grouping(name: str) -> bool:
    """A tank, run or plate: it is allowed for, but is no treatment."""
    return (names_a_batch(name) and "group" not in name.lower()) or names_a_nuisance(name)


def _levels(cells: pd.Series) -> pd.Series:
    levels = sorted(cells.dropna().unique(), key=lambda level: "blank" in level.lower())
    is_plain = [name_key(level) in _REFERENCES.split() for level in levels]
    first = levels.pop(int(np.argmax(is_plain)))
    return cells.astype(pd.CategoricalDtype([first, *levels]))


def _presence(is_there: pd.Series) -> pd.Series:
    return is_there.map({True: "yes", False: "no"})


def _with_members(columns: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """A column of communities such as `A+B` becomes one for the presence of each member.

    Members of which every batch has just one, such as media, stay together as a category.
    """
    for name in list(columns.select_dtypes(exclude="number")):
        members = columns[name].dropna().str.strip().str.replace(r"\s*\+\s*", "+", regex=True)
        every = list(members.str.split("+").explode().unique())
        if "" in every or not 1 < len(every) < members.nunique():
            continue
        has, rivals = members.str.get_dummies("+"), list[str]()
        for one in every:
            rivals += [one] * int(has[[*rivals, one]].sum(axis=1).max() == 1)
        rivals = rivals if len(rivals) > 1 and has[rivals].any(axis=1).all() else []
        added = [x for x in every if x not in rivals and name_key(x) not in _REFERENCES.split()]
        found = {name: has[rivals].idxmax(axis=1)} if rivals else {}
        found |= {HAS + one: _presence(has[one] > 0) for one in added}
        columns = columns.drop(columns=name).assign(**found)
        notes.append(Decision(f"'{name}' is read as the presence of {listed(every)}."))
    return columns


def _inocula(
    frame: pd.DataFrame, roles: Roles, measures: list[str], notes: list[Note]
) -> pd.DataFrame:
    """A measure that is there from the start in some batches, and never in the rest, was added."""
    batches = frame.sort_values(roles.time).groupby(roles.batch)[measures]
    starts, tops = batches.first(), batches.max()
    added, never = starts > 0, (starts == 0) & (tops <= 0.01 * tops.max())
    is_set = ((added | never).sum() >= 0.95 * starts.count()) & (
        np.minimum(added.sum(), never.sum()) >= _FEWEST_SIDE
    )
    # A product that is a mere trace in some batches is seldom exactly 0 throughout.
    is_set &= ((starts == 0) & (tops == 0)).sum() >= 0.5 * never.sum()
    names = list(starts.columns[is_set])
    if names:
        what = f"The presence of {listed(names)} counts as design."
        notes.append(Decision(what, "Each batch has it from its first sample on, or never."))
    found = {HAS + name: _presence(added[name]).where(starts[name].notna()) for name in names}
    return pd.DataFrame(found, starts.index)


def _count(columns: pd.DataFrame, names: list[str]) -> int:
    return len(columns[names].drop_duplicates())


def _coarser(columns: pd.DataFrame, name: str) -> list[str]:
    """The other columns that are the same throughout each level of the category `name`."""
    if columns[name].dtype != "category":
        return []
    is_same = columns.groupby(name, observed=True).nunique().max() <= 1
    return list(is_same.index[is_same])


def _merged_twins(columns: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Columns that split the batches alike become one, whose effect belongs to either."""
    twins: dict[bytes, list[str]] = {}
    for name in columns:
        codes = pd.factorize(columns[name])[0]
        is_levels = columns[name].dtype == "category" or codes.max() == 1
        twins.setdefault(codes.tobytes() if is_levels else name.encode(), []).append(name)
    for names in (names for names in twins.values() if len(names) > 1):
        cells = columns[names].dropna().map(lambda x: x if isinstance(x, str) else f"{x:g}")
        joint = cells.astype(str).agg(" / ".join, axis=1)
        order = joint[columns[names[0]].dropna().sort_values().index].unique()
        columns = columns.drop(columns=names)
        columns[" / ".join(names)] = joint.astype(pd.CategoricalDtype(order))
        notes.append(
            Finding(
                "confounded",
                f"{listed(names)} change together in every batch.",
                "Their effects cannot be told apart, and are given as one.",
                "Run batches in which only one of them changes.",
            )
        )
    return columns


def _without_labels(columns: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Less the categories that only name the combinations of other columns."""
    for name in list(columns):
        others = _coarser(columns, name)
        if others and not is_grouping(name) and _count(columns, others) == _count(columns, [name]):
            columns = columns.drop(columns=name)
            notes.append(Decision(f"'{name}' only restates {listed(others)}, and is not used."))
    return columns


def _nesting(columns: pd.DataFrame, notes: list[Note]) -> dict[str, str]:
    within: dict[str, str] = {}
    for name in columns.nunique().sort_values(kind="stable").index:
        # Two or three levels are a treatment that happens to overlap, not a sample of units.
        if columns[name].nunique() > 3 or is_grouping(name):
            found = [other for other in _coarser(columns, name) if other not in within]
            within |= dict.fromkeys(found, name)
            if found:
                notes.append(
                    Decision(
                        f"The effect of {listed(found)} counts each {name} once.",
                        f"It is the same in all batches of one {name}.",
                    )
                )
    return within
