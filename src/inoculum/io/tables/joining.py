"""Making one table of several: those of one kind below each other, and others beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.vocabulary import GAP, WELL, likeness_to_time, name_key, names_an_identifier
from inoculum.io.cells import is_value
from inoculum.io.numbers import is_number
from inoculum.io.tables.columns import as_text, stated_unit
from inoculum.io.tables.sheet import Sheet
from inoculum.io.taxa.profile import sample_name
from inoculum.io.text import distinct_names, find_column
from inoculum.io.units import split_unit


def column_key(name: str) -> str:
    """What must agree for two columns to be one: the name less its unit, case and spaces."""
    return name_key(split_unit(name)[0])


def stack_sheets(sheets: Sequence[Sheet], path: Path, column: str, labels: Sequence[str]) -> Sheet:
    """Tables of one kind, one below the other. Each has its label, if any, in a new `column`."""
    first: dict[str, tuple[str, str]] = {}  # each column's first name and unit
    parts = []
    for sheet, label in zip(sheets, labels, strict=True):
        keys = list(map(column_key, sheet.cells))
        keys = keys if len(set(keys)) == len(keys) else list(map(name_key, sheet.cells))
        if len(set(keys)) < len(keys):
            keys = list(sheet.cells)
        cells = sheet.cells.copy()
        for key, name in zip(keys, sheet.cells, strict=True):
            unit = stated_unit(sheet, name)
            if first.setdefault(key, (name, unit))[1] != unit and unit and first[key][1]:
                cells[name] = [
                    f"{x} {unit}" if is_value(x) and x[-1].isdigit() else x for x in cells[name]
                ]
        cells.columns = [first[key][0] for key in keys]
        if label:
            cells.insert(0, distinct_names([*cells, column])[-1], label)
        parts.append(cells)
    starts = accumulate(map(len, parts), initial=0)
    marks = [
        sheet.marks.assign(row=sheet.marks["row"] + start)
        for sheet, start in zip(sheets, starts, strict=False)
        if sheet.marks is not None
    ]
    return Sheet(
        pd.concat(parts, ignore_index=True).fillna(""),
        path,
        roles={
            name: role
            for sheet in sheets
            for name, role in sheet.roles.items()
            if all(name in one.roles or name not in one.cells for one in sheets)
        },
        files=tuple(file for sheet in sheets for file in sheet.files),
        notes=tuple(note for sheet in sheets for note in sheet.notes),
        marks=pd.concat(marks) if marks else None,
        units={name: unit for sheet in reversed(sheets) for name, unit in sheet.units.items()},
        separator=sheets[0].separator,
        percent=frozenset().union(*(sheet.percent for sheet in sheets)),
        blocks=tuple(block for sheet in sheets for block in sheet.blocks),
    )


def find_join(sheet: Sheet, other: Sheet, key: str | None = None) -> dict[str, str]:
    """The columns of `sheet` that match `other`, each with its match; none if nothing does.

    Where the best pair leaves several rows to choose from, columns of one name decide.
    """
    other = _numbered_like(sheet, other)
    their_keys = {
        name: _keys(other.cells[name]).dropna()
        for name in ([key] if key else other.cells.columns[:100])
    }
    twins = {
        own: twin for own in sheet.cells.columns[:200] if (twin := find_column(other.cells, own))
    }
    scores = {}
    for at, own in enumerate(sheet.cells):
        if sheet.roles.get(own) == "part":
            continue
        measured = all(map(is_number, as_text(sheet.cells[own].iloc[:5])))
        if measured and at and own not in twins and not names_an_identifier(own):
            continue  # numbers match by chance
        keys = set(_keys(sheet.cells[own]).dropna())
        for name, candidates in their_keys.items():
            matched = candidates[candidates.isin(keys)]
            if len(matched):
                scores[own, name] = matched.is_unique, matched.nunique(), name == twins.get(own)
    if not scores:
        return {}
    # One stray match in a column without repeats is not better than a key with one repeat.
    most = max(count for _, count, _ in scores.values())
    best = max((pair for pair in scores if scores[pair][1] >= most / 2), key=scores.__getitem__)
    shared = {own: twin for own, twin in twins.items() if (own, twin) in scores}
    if (
        not (scores[best][0] or key)
        and not _joint_keys(other, list(shared.values())).dropna().duplicated().any()
    ):
        return shared or dict([best])
    return dict([best])


def share_matched(sheet: Sheet, other: Sheet, join: Mapping[str, str]) -> tuple[float, float]:
    """The shares of each table's keys that the other has; 0 if `other` has a key twice."""
    other = _numbered_like(sheet, other)
    own, theirs = _joint_keys(sheet, list(join)), _joint_keys(other, list(join.values())).dropna()
    if theirs[theirs.isin(own)].duplicated().any() or theirs.empty:
        return 0.0, 0.0
    return own.drop_duplicates().isin(theirs).mean(), theirs.isin(own).mean()


def join_sheets(
    sheet: Sheet, other: Sheet, join: Mapping[str, str], name: str, *, measures: bool = False
) -> Sheet:
    """`sheet` with the columns of `other`, which is called `name`. Every row of `sheet` is kept.

    Metadata goes after its key. `measures` go last, pair off in order where keys repeat, and
    bring their own rows if these match nothing.
    """
    for table, names in ((sheet, join), (other, join.values())):
        if absent := [one for one in names if one not in table.cells]:
            raise InputError(f"{name} cannot be joined on '{absent[0]}'.\nCorrect the `--reading`.")
    if not join:
        raise InputError(f"{name} has no columns to be joined on.\nCorrect the `--reading`.")
    own, theirs, other = list(join), list(join.values()), _numbered_like(sheet, other)
    keys, their_keys = _joint_keys(sheet, own), _joint_keys(other, theirs)
    if measures:
        keys, their_keys = (
            x + "|" + x.groupby(x).cumcount().astype(str) for x in (keys, their_keys)
        )
    used = their_keys.isin(keys.dropna())
    if (repeated := used & their_keys.duplicated()).any():
        raise InputError(
            f"{other.path}: '{other.cells[theirs[0]][repeated].iloc[0]}' stands in more than "
            f"one row of column '{theirs[0]}'.\nKeep one row, or name another column with `--id`."
        )
    cells = sheet.cells
    if measures and not used.all():
        more = other.cells.loc[~used, theirs].set_axis(own, axis=1)
        gaps = dict.fromkeys(cells.select_dtypes(exclude="number"), "")
        cells = pd.concat([cells, more], ignore_index=True).fillna(gaps)
        keys, used = pd.concat([keys, their_keys[~used]], ignore_index=True), their_keys.notna()
    added = other.cells[used].set_axis(their_keys[used]).drop(columns=theirs)
    added = added.reindex(keys).fillna("").set_axis(cells.index)

    twins = {one: twin for one in added if (twin := find_column(cells, one))}
    same = [one for one, twin in twins.items() if added[one].equals(cells[twin])]
    renamed = {one: f"{one} ({name if measures else 'metadata'})" for one in twins}
    added = added.drop(columns=same).rename(columns=renamed)
    added.columns = distinct_names([*cells, *added])[cells.shape[1] :]
    roles = {one: role for one, role in other.roles.items() if one in added}
    # The second read's own clock is kept, but must not pass for the time or a measure.
    roles |= {
        renamed[one]: "identifier"
        for one in twins
        if measures and renamed[one] in added and likeness_to_time(one)
    }
    after = cells.shape[1] if measures else cells.columns.get_loc(own[-1]) + 1

    notes: list[Note] = [Decision(f"Joined {name} on its column {listed(map(repr, theirs))}.")]
    if not measures:
        notes += _unmatched(
            cells[own[0]][~keys.isin(their_keys.dropna())], other.cells[theirs[0]][~used], name
        )
    return replace(
        sheet,
        cells=pd.concat([cells.iloc[:, :after], added, cells.iloc[:, after:]], axis=1),
        roles={**roles, **sheet.roles},
        units={**{one: unit for one, unit in other.units.items() if one in added}, **sheet.units},
        percent=sheet.percent | (other.percent & set(added)),
        files=sheet.files + other.files,
        notes=(*sheet.notes, *other.notes, *notes),
    )


def _numbered_like(sheet: Sheet, other: Sheet) -> Sheet:
    """`1` in the first column of `other`, called `Run`, is the `Run 1` of the first in `sheet`."""
    name, cells = other.cells.columns[0], as_text(other.cells.iloc[:, 0])
    if find_column(sheet.cells, name) or not cells.str.isdecimal().all():
        return other
    named = f"{name} " + cells
    is_like = _keys(named).isin(_keys(sheet.cells.iloc[:, 0])).any()
    return replace(other, cells=other.cells.assign(**{name: named})) if is_like else other


def _joint_keys(sheet: Sheet, names: list[str]) -> pd.Series:
    keys = pd.Series("", sheet.cells.index, str)
    for name in names:
        keys = keys + "|" + _keys(sheet.cells[name])
    return keys


def _keys(cells: pd.Series) -> pd.Series:
    """Names as far as they must agree: without case, spaces, or a file's folder and suffixes."""

    def key(cell: str) -> str | float:
        if well := WELL.fullmatch(cell):
            return (well[1] + well[2]).lower()  # A01 is A1
        name = sample_name(cell)
        return name_key(name if name == cell else PureWindowsPath(name).name) or np.nan

    cells = as_text(cells)
    keys = {cell: key(cell) for cell in cells.unique()}
    return cells.map(keys).astype(str)


def _unmatched(lacking: pd.Series, unused: pd.Series, name: str) -> list[Finding]:
    """`lacking` names the samples with no metadata, and `unused` the metadata with no sample."""
    findings = []
    if len(lacking := lacking[lacking != ""]):
        message = f"No metadata matches: {listed(lacking.unique(), 30)}."
        findings.append(Finding("no-metadata", message))
    if len(unused):
        rows = (f"row {row + 1}" if GAP.fullmatch(key) else key for row, key in unused.items())
        message = f"Rows of {name} that match nothing: {listed(dict.fromkeys(rows), 30)}."
        findings.append(Finding("unused-metadata", message))
    return findings
