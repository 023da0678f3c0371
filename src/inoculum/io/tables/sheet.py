"""What a reader hands on: cells that have no types or roles yet."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import GAP
from inoculum.io.numbers import is_number
from inoculum.io.text import read_rows, under_header

_SUMMARY = re.compile(
    r"(?:grand )?total|sum|mean|average|avg|median|sd|st\.? ?dev|std|min|max"
    r"|summe|gesamt|mittel(?:wert)?|mw|stabw|standardabweichung",
    re.I,
)
_UNIT = re.compile(r"[(\[].*[)\]]|[a-zA-Z\u00b5\u00b0% ]+(?:/[\w ]+)?|log.*|OD\d*")


@dataclass(frozen=True)
class Sheet:
    """Each column of `cells` is text, with "" for gaps, or floats.

    `roles` holds those that the format itself declares, and `path` names the table in messages.
    `marks` lists the cells that were filled in, by `row` and `column`, with `low` and `high`.
    """

    cells: pd.DataFrame
    path: Path
    roles: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notes: tuple[Note, ...] = ()
    marks: pd.DataFrame | None = None
    units: Mapping[str, str] = field(default_factory=dict)  # from a row under the header
    separator: str = ","


def plain_sheet(path: Path, options: TextOptions, expected: Collection[str] = ()) -> Sheet:
    """Leaves out the rows that hold no sample: QIIME 2's types, units, and closing summaries."""
    read = read_rows(path, options)
    cells, notes = under_header(read.rows, path, expected), list(read.notes)
    roles, units = {}, {}
    if cells.iat[0, 0].startswith("#q2:"):
        types = cells.iloc[0]
        texts = types.index[types == "categorical"]
        numeric = [name for name in texts if all(map(is_number, cells[name].iloc[1:20]))]
        roles = dict.fromkeys(numeric, "category")
        cells = cells[~cells.iloc[:, 0].str.startswith("#")]
    if _starts_with_units(cells):
        units, cells = cells.iloc[0].to_dict(), cells.iloc[1:]
        stated = listed(filter(None, units.values()))
        notes.append(Decision(f"The row under the header was taken as units: {stated}."))
    summaries: list[str] = []
    while len(cells) > 2 and (word := _summary_word(cells)):
        summaries.insert(0, word)
        cells = cells.iloc[:-1]
    if summaries:
        notes.append(
            Decision(
                f"The closing rows that summarise the others were left out: {listed(summaries)}."
            )
        )
    if cells.empty:
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    cells = cells.reset_index(drop=True)
    return Sheet(cells, path, roles, (path,), tuple(notes), None, units, read.separator)


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    """A named index becomes a column."""
    frame = frame.reset_index(drop=frame.index.names == [None]).rename(columns=str)
    frame.attrs = {}
    if frame.empty or frame.columns.has_duplicates:
        raise InputError("The DataFrame must have rows, and a different name for each column.")
    numbers = frame.select_dtypes("number", exclude="timedelta").astype(float)
    texts = frame.drop(columns=numbers.columns)
    for name in texts.select_dtypes("timedelta"):
        texts[name] = (texts[name] / pd.Timedelta("1h")).map("{:f} h".format, na_action="ignore")
    cells = pd.concat([numbers.where(np.isfinite(numbers)), texts.astype(str).fillna("")], axis=1)
    return Sheet(cells[frame.columns], Path("The DataFrame"))


def _starts_with_units(cells: pd.DataFrame) -> bool:
    if len(cells) < 3 or any(map(is_number, cells.iloc[0])):
        return False
    over_numbers = cells.iloc[0][cells.iloc[1].map(is_number) & cells.iloc[2].map(is_number)]
    units = [cell for cell in over_numbers if not GAP.fullmatch(cell)]
    return bool(units) and all(map(_UNIT.fullmatch, units)) and len(set(units) - {"ND", "nd"}) > 0


def _summary_word(cells: pd.DataFrame) -> str | None:
    """The last row's only text, if that is a word like `Mean` which no other row has there."""
    last = cells.iloc[-1]
    texts = [(name, cell) for name, cell in last.items() if cell and not is_number(cell)]
    if len(texts) != 1:
        return None
    name, word = texts[0]
    return (
        word if _SUMMARY.fullmatch(word.rstrip(":.")) and (cells[name] == word).sum() == 1 else None
    )
