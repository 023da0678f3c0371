"""Sample sheets: finding one, and from its columns each record's label, group, role and date."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.core.options import RecordOptions, StudyOptions
from inoculum.data.records import HEADER
from inoculum.data.vocabulary import words_of
from inoculum.io.records.folders import is_sheet
from inoculum.io.selection import is_marked, named_column, rows_where
from inoculum.io.text import find_column, parse_dates, read_frame, read_rows, under_header

# The first of each list that the sheet has.
_COLUMNS = {
    "file": ("file", "filename", "files", "path", "filepath", "datafile", "run", "sample"),
    "label": ("label", "labels", "class"),
    "group": ("group", "groups", "batch"),
    "date": ("date",),
    "role": ("role",),
    "synthetic": ("synthetic",),
}
RECORD_ROLES = ("sample", "standard", "blank", "qc", "exclude")
_CONTROLS = re.compile(
    r"(?:(?:pool(?:ed)?|solvent|extraction|method|process|reagent)[-_ ]?)?"
    r"(?:(blank)s?|(qc)s?|quality[-_ ]?(control)s?)"
    r"(?:[-_ ]?(?:pool(?:ed)?|sample|high|mid|low))?(?:[-_ ]?\d[-_ \d]*)?",
    re.I,
)
STAMPED = f"{HEADER}date"
_FIRST = ["file", "label", "group", "role", "synthetic"]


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


def read_sample_sheet(path: Path, options: RecordOptions) -> tuple[pd.DataFrame, list[Note]]:
    """The sheet as text, with its known columns under their usual names; and notes."""
    read = read_rows(path, options)
    sheet, notes = with_usual_names(under_header(read.rows, path, _COLUMNS["file"][:2]), path)
    notes = [*read.notes, *notes]
    if "file" not in sheet:
        raise InputError(
            f"{path} has no column `file`; it has {', '.join(sheet.columns[:12])}.\n"
            "Add that column, or draft a sheet with `inoculum inspect DATA --write-samples FILE`."
        )
    if nameless := int((sheet["file"] == "").sum()):
        notes.append(Decision(f"Rows of {path.name} that name no file are left out: {nameless}."))
    return sheet[sheet["file"] != ""].reset_index(drop=True), notes


def with_usual_names(sheet: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[Note]]:
    notes: list[Note] = []
    for name, spellings in _COLUMNS.items():
        column = next(filter(None, (find_column(sheet, each) for each in spellings)), None)
        if column and find_column(sheet, name):
            sheet = sheet.rename(columns={column: name})
        elif column:
            sheet[name] = sheet[column]
            if name != "file":
                notes.append(Decision(f"The {name} is column '{column}' of {path.name}."))
    if "role" in sheet:
        sheet["role"] = _roles(sheet["role"], path)
    return sheet, notes


def _roles(cells: pd.Series, path: Path) -> pd.Series:
    roles = cells.str.casefold().replace({"excluded": "exclude"})
    is_known = roles.isin(["", *RECORD_ROLES])
    if not is_known.all():
        raise InputError(
            f"{path} has the role '{cells[~is_known].iloc[0]}'.\n"
            "Write sample, standard, blank, qc or exclude; or rename the column."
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


def control_role(*names: str) -> str:
    """`blank` or `qc` if a label, folder or file is so named, as `Blanks` and `QC_03` are."""
    match = next(filter(None, map(_CONTROLS.fullmatch, names)), None)
    return "" if match is None else "blank" if match[1] else "qc"


def completed(rows: pd.DataFrame, defaults: pd.DataFrame) -> pd.DataFrame:
    """A sheet's `rows`, with the columns that it lacks taken from folders and file headers.

    A file that the sheet does not list has a row of NaN, and gets no label from its folder.
    """
    listed = rows["file"].notna() if "file" in rows else pd.Series(False, rows.index)
    samples = rows.fillna("").assign(file=defaults["file"])
    for name in defaults.columns.difference(samples.columns):
        samples[name] = defaults[name]
    if "label" not in rows and listed.any():
        samples["label"] = samples["label"].where(listed, "")
    labelled = samples["label"] != "" if "label" in rows else False
    guessed = samples["label"].map(control_role).replace("", None)
    guessed = guessed.fillna(defaults["role"].mask(labelled & listed, "")).replace("", "sample")
    stated = samples["role"] if "role" in rows else pd.Series("", rows.index)
    samples["role"] = stated.where(stated != "", guessed)
    marked = is_marked(samples["synthetic"]) if "synthetic" in rows else False
    samples["synthetic"] = defaults["synthetic"] | marked
    return samples[_FIRST + [name for name in samples if name not in _FIRST]]


def choose_columns(samples: pd.DataFrame, options: StudyOptions, origin: Path) -> pd.DataFrame:
    """Apply --where, --target, --group and --time. Rows keep their index."""
    samples = samples[rows_where(samples, options.where, origin)].copy()
    chosen = {
        name: samples[named_column(samples, column, origin, flag)].astype(str)
        for name, column, flag in (
            ("label", options.target, "`--target`"),
            ("group", options.group, "`--group`"),
        )
        if column
    }
    for name, cells in chosen.items():
        if f"sheet {name}" not in samples and cells.name != name:
            samples[f"sheet {name}"] = samples[name]
        samples[name] = cells
    samples["label"] = samples["label"].where(samples["role"] == "sample", "")
    for name in ("label", "group"):  # macOS spells accents in folder names in its own way
        samples[name] = samples[name].str.normalize("NFC")
    dates = _dates(samples, options, origin)
    if dates is not None:
        samples["date"] = iso_text(dates)
    elif "date" in samples:
        samples = samples.rename(columns={"date": "sheet date"})
    if STAMPED in samples:
        with suppress(InputError):  # in doubt, they stay as they were written
            samples[STAMPED] = iso_text(parse_dates(samples[STAMPED], origin, options))
    return samples


def date_notes(samples: pd.DataFrame, options: StudyOptions, origin: Path) -> list[Finding]:
    """Why dates that seem to be there are not used."""
    try:
        for name in [] if "date" in samples else _date_columns(samples):
            parse_dates(samples[name], origin, options)
    except InputError as error:
        fact, _, remedy = error.message.partition("\n")
        return [Finding("unclear-dates", fact, "So later days are not tested.", remedy)]
    return []


def iso_text(moments: pd.Series) -> list[str]:
    return ["" if pd.isna(x) else x.isoformat().removesuffix("T00:00:00") for x in moments]


def _date_columns(samples: pd.DataFrame) -> list[str]:
    named = [name for name in samples if {"date", "day", "time", "datetime"} & set(words_of(name))]
    return [*sorted(named, key=lambda name: (name != "date", name == STAMPED)), "group"]


def _dates(samples: pd.DataFrame, options: StudyOptions, origin: Path) -> pd.Series | None:
    """The dates in --time; or else in a column named like a date, the headers or the groups."""
    if options.time:
        cells = samples[named_column(samples, options.time, origin, "`--time`")]
        dates = parse_dates(cells, origin, options)
        if dates.notna().any():
            return dates
    for name in _date_columns(samples):
        # Dates only serve a check on run order, so doubtful ones must not stop the work.
        with suppress(InputError):
            dates = parse_dates(samples[name], origin, options)
            if dates.notna().mean() > 0.5:
                return dates
    return None


def date_source(samples: pd.DataFrame, options: StudyOptions, origin: Path) -> list[Decision]:
    dates = _dates(samples, options, origin)
    if dates is None or options.time or dates.name == "date":
        return []
    source = "the files' headers" if dates.name == STAMPED else f"the column '{dates.name}'"
    return [Decision(f"The dates of the runs are from {source}.", change="`--time` names another.")]
