"""Sample sheets: finding one, reading it, and matching its rows to files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.core.options import RecordOptions
from inoculum.io.records.folders import is_sheet
from inoculum.io.text import find_column, read_frame, read_rows, under_header

# The first of each list that the sheet has.
_COLUMNS = {
    "file": ("file", "filename", "files", "path", "filepath", "datafile", "run", "sample"),
    "label": ("label", "labels", "class"),
    "group": ("group", "groups", "batch"),
    "date": ("date",),
    "role": ("role",),
    "synthetic": ("synthetic",),
}
_ROLES = {"", "sample", "blank", "qc", "exclude"}


def find_sheet(folder: Path) -> Path | None:
    sheets = sorted(path for path in folder.iterdir() if is_sheet(path))
    if len(sheets) > 1:
        raise InputError(
            f"{folder} has more than one sample sheet: {', '.join(x.name for x in sheets)}.\n"
            "Name the right one with `--samples`."
        )
    return sheets[0] if sheets else None


def lists_files_beside_it(path: Path, options: RecordOptions) -> bool:
    """Whether `path` is a folder's sample sheet, given in place of the folder."""
    if not (is_sheet(path) and path.is_file()):
        return False
    frame = read_frame(path, options, _COLUMNS["file"][:2])
    column = find_column(frame, "file")
    neighbours = {neighbour.name for neighbour in path.parent.iterdir()}
    return column is not None and any(re.split(r"[\\/]", x)[0] in neighbours for x in frame[column])


def read_sample_sheet(path: Path, options: RecordOptions) -> tuple[pd.DataFrame, list[str]]:
    """The sheet as text, with its known columns under their usual names; and notes."""
    read = read_rows(path, options)
    sheet, notes = under_header(read.rows, path, _COLUMNS["file"][:2]), texts(read.notes)
    for name, spellings in _COLUMNS.items():
        column = next(filter(None, (find_column(sheet, each) for each in spellings)), None)
        if column and find_column(sheet, name):
            sheet = sheet.rename(columns={column: name})
        elif column:
            sheet[name] = sheet[column]
            if name != "file":
                notes.append(f"The {name} is column '{column}' of {path.name}.")
    if "file" not in sheet:
        raise InputError(
            f"{path} has no column `file`; it has {', '.join(sheet.columns[:12])}.\n"
            "Add that column, or draft a sheet with `inoculum inspect DATA --write-samples FILE`."
        )
    if "role" in sheet:
        sheet["role"] = _roles(sheet["role"], path)
    if nameless := int((sheet["file"] == "").sum()):
        notes.append(f"Rows of {path.name} that name no file are left out: {nameless}.")
    return sheet[sheet["file"] != ""].reset_index(drop=True), notes


def _roles(cells: pd.Series, path: Path) -> pd.Series:
    roles = cells.str.casefold().replace({"excluded": "exclude"})
    if not roles.isin(_ROLES).all():
        raise InputError(
            f"{path} has the role '{cells[~roles.isin(_ROLES)].iloc[0]}'.\n"
            "Write sample, blank, qc or exclude; or rename the column if it means something else."
        )
    return roles


class NameIndex:
    """Finds the file that a sheet means: in any case, with either slash, with or without its
    folders and suffixes, or by the full path that it had on another computer."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = set(names)
        self.whole, self.tails = defaultdict(set), defaultdict(set)
        for name in self.exact:
            *folders, last = parts = _parts(name)
            self.whole[parts].add(name)
            stem = PurePosixPath(last.removesuffix(".gz")).stem
            for start in range(len(parts)):
                for ending in (last, last.removesuffix(".gz"), stem):
                    self.tails[(*folders[start:], ending)].add(name)

    def find(self, typed: str) -> list[str]:
        if typed in self.exact:
            return [typed]
        parts = _parts(typed)
        longer = (self.whole.get(parts[start:]) for start in range(1, len(parts)))
        return sorted(
            self.whole.get(parts) or self.tails.get(parts) or next(filter(None, longer), ())
        )


def _parts(name: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return PurePosixPath(folded).parts or ("",)
