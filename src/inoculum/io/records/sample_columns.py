"""From a sheet's columns and the user's options to each record's label, group, role and date."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import StudyOptions
from inoculum.data.vocabulary import words_of
from inoculum.io.records.stamps import iso_text
from inoculum.io.selection import is_marked, named_column, rows_where
from inoculum.io.text import name_key, parse_dates

_CONTROLS = re.compile(r"(?:(blank)s?|(qc)s?|quality[-_ ]?(control)s?)(?:[-_ ]?\d[-_ \d]*)?", re.I)
STAMPED = "header date"  # what the files themselves say, until the dates are chosen
_FIRST = ["file", "label", "group", "role", "synthetic"]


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
    return samples.drop(columns=STAMPED, errors="ignore")


def lookalike_notes(samples: pd.DataFrame) -> list[str]:
    notes = []
    for column in ("label", "group"):
        spellings = defaultdict(list)
        for name in samples[column].unique():
            spellings[name_key(name)].append(f"'{name}'")
        notes += [
            f"The {column}s {' and '.join(names)} differ only by case or spaces, and count as "
            "different. If they are one, spell them alike."
            for names in spellings.values()
            if len(names) > 1
        ]
    return notes


def date_notes(samples: pd.DataFrame, options: StudyOptions, origin: Path) -> list[str]:
    """Why dates that seem to be there are not used."""
    try:
        for name in [] if "date" in samples else _date_columns(samples):
            parse_dates(samples[name], origin, options)
    except InputError as error:
        return [" ".join([*str(error).splitlines(), "Until then, later days are not tested."])]
    return []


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
