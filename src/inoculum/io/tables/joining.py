"""Making one table of several: metadata beside it, or tables of one kind below it."""

from dataclasses import replace
from itertools import accumulate
from pathlib import Path, PureWindowsPath

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.vocabulary import GAP, names_an_identifier
from inoculum.io.numbers import is_number
from inoculum.io.selection import named_column
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.sheet import Sheet
from inoculum.io.taxa.profile import sample_name
from inoculum.io.text import find_column, name_key


def join_metadata(sheet: Sheet, metadata: Sheet, options: TableOptions) -> Sheet:
    """Every row of `sheet` is kept. The new columns go after the one that they were joined on."""
    own, theirs = _matching_columns(sheet, metadata, options)
    keys, their_keys = _keys(sheet.cells[own]), _keys(metadata.cells[theirs])
    repeated = their_keys.isin(keys.dropna()) & their_keys.duplicated()
    if repeated.any():
        raise InputError(
            f"{metadata.path}: '{metadata.cells[theirs][repeated].iloc[0]}' stands in more than "
            f"one row of column '{theirs}'.\nKeep one row, or name another column with `--id`."
        )
    used = their_keys.isin(keys.dropna())
    added = metadata.cells[used].set_axis(their_keys[used]).drop(columns=theirs)
    added = added.reindex(keys).fillna("").set_axis(sheet.cells.index)
    clashes = {name: f"{name} (metadata)" for name in added if find_column(sheet.cells, name)}
    after = sheet.cells.columns.get_loc(own) + 1
    pieces = [
        sheet.cells.iloc[:, :after],
        added.rename(columns=clashes),
        sheet.cells.iloc[:, after:],
    ]
    cells = pd.concat(pieces, axis=1)

    notes = _join_notes(sheet.cells[own][~keys.isin(their_keys.dropna())], metadata, theirs, ~used)
    roles = {
        name: role for name, role in metadata.roles.items() if name in added and name not in clashes
    }
    return replace(
        sheet,
        cells=cells.loc[:, ~cells.columns.duplicated()],
        roles={**roles, **sheet.roles},
        units={**metadata.units, **sheet.units},
        files=sheet.files + metadata.files,
        notes=(*sheet.notes, *metadata.notes, *notes),
    )


def _matching_columns(sheet: Sheet, metadata: Sheet, options: TableOptions) -> tuple[str, str]:
    theirs = (
        [named_column(metadata.cells, options.id, metadata.path, "`--id`")]
        if options.id
        else list(metadata.cells)
    )
    their_keys = {name: _keys(metadata.cells[name]).dropna() for name in theirs}
    scores = {}
    for at, own in enumerate(sheet.cells):
        if sheet.roles.get(own) == "part":
            continue
        twin = find_column(metadata.cells, own)
        measured = all(map(is_number, as_text(sheet.cells[own].iloc[:5])))
        if measured and at and not twin and not names_an_identifier(own):
            continue  # numbers match by chance
        keys = set(_keys(sheet.cells[own]).dropna())
        for name, candidates in their_keys.items():
            matched = candidates[candidates.isin(keys)]
            if len(matched):
                scores[own, name] = matched.is_unique, matched.nunique(), name == twin
    if not scores:
        raise InputError(
            f"Nothing in {metadata.path} ({listed(theirs)}) matches the samples of {sheet.path}, "
            f"such as '{sheet.cells.iloc[0, 0]}'.\n"
            "Spell them alike, or name the column with `--id`."
        )
    # One stray match in a column without repeats is not better than a key with one repeat.
    most = max(count for _, count, _ in scores.values())
    return max((pair for pair in scores if scores[pair][1] >= most / 2), key=scores.__getitem__)


def _keys(cells: pd.Series) -> pd.Series:
    """Names as far as they must agree: without case, spaces, or a file's folder and suffixes."""

    def key(cell: str) -> str | None:
        name = sample_name(cell)
        return name_key(name if name == cell else PureWindowsPath(name).name) or None

    cells = as_text(cells)
    return cells.map({cell: key(cell) for cell in cells.unique()}).astype(object)


def _join_notes(lacking: pd.Series, metadata: Sheet, column: str, unused: pd.Series) -> list[Note]:
    """`lacking` names the samples with no metadata, and `unused` marks metadata with no sample."""
    notes: list[Note] = [Decision(f"Joined {metadata.path.name} on its column '{column}'.")]
    if len(lacking):
        notes.append(
            Finding("no-metadata", f"No metadata matches: {listed(lacking.unique(), 30)}.")
        )
    if unused.any():
        names = metadata.cells[column][unused].items()
        rows = (f"row {row + 1}" if GAP.fullmatch(name) else name for row, name in names)
        message = f"Rows of {metadata.path.name} that match nothing: {listed(rows, 30)}."
        notes.append(Finding("unused-metadata", message))
    return notes


def stack_sheets(sheets: list[Sheet], folder: Path) -> Sheet:
    """Tables of one kind, one below the other. Each file is a batch unless it names its own."""
    names = {name_key(name): name for sheet in reversed(sheets) for name in sheet.cells}
    shared = set.intersection(*({name_key(name) for name in sheet.cells} for sheet in sheets))
    if len(shared) < len(names) / 2:
        raise InputError(
            f"The tables in {folder} have different columns.\n"
            "Give one file, or a folder with a table of the same kind for each batch."
        )
    blocks = [sheet.cells.rename(columns=lambda name: names[name_key(name)]) for sheet in sheets]
    for block, sheet in zip(blocks, sheets, strict=True):
        if block.columns.has_duplicates:
            raise InputError(f"{sheet.path} has two columns of one name.\nRename one of them.")
        if find_column(block, "batch") is None:
            name = sheet.path.relative_to(folder).with_suffix("").as_posix()
            block.insert(0, names.get("batch", "batch"), name)
    cells = pd.concat(blocks, ignore_index=True).fillna("")
    notes = tuple(note for sheet in sheets for note in sheet.notes)
    starts = accumulate(map(len, blocks), initial=0)
    marks = [
        sheet.marks.assign(row=sheet.marks["row"] + start)
        for sheet, start in zip(sheets, starts, strict=False)
        if sheet.marks is not None
    ]
    files = tuple(file for sheet in sheets for file in sheet.files)
    units = sheets[0].units if all(one.units == sheets[0].units for one in sheets) else {}
    return Sheet(
        cells,
        folder,
        {},
        files,
        notes,
        pd.concat(marks) if marks else None,
        units,
        sheets[0].separator,
    )
