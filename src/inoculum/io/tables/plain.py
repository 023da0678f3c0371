"""The cells of a file or a DataFrame, less the rows that hold no data."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.io.numbers import is_number
from inoculum.io.tables.sheet import Sheet
from inoculum.io.tables.words import GAP

_SUMMARY = re.compile(
    r"(?:grand )?total|sum|mean|average|avg|median|sd|st\.? ?dev|std|min|max"
    r"|summe|gesamt|mittel(?:wert)?|mw|stabw|standardabweichung",
    re.I,
)
_UNIT = re.compile(r"[(\[].*[)\]]|[a-zA-Z\u00b5\u00b0% ]+(?:/[\w ]+)?|log.*|OD\d*")


def plain_sheet(cells: pd.DataFrame, path: Path) -> Sheet:
    """Leaves out the rows that hold no sample: QIIME 2's types, units, and closing summaries."""
    notes = [cells.attrs["note"]] if "note" in cells.attrs else []
    roles = {}
    if cells.iat[0, 0].startswith("#q2:"):
        types = cells.iloc[0]
        texts = types.index[types == "categorical"]
        numeric = [name for name in texts if all(map(is_number, cells[name].iloc[1:20]))]
        roles = dict.fromkeys(numeric, "category")
        cells = cells[~cells.iloc[:, 0].str.startswith("#")]
    if _starts_with_units(cells):
        units = cells.iloc[0]
        notes.append(f"The row under the header was taken as units: {listed(filter(None, units))}.")
        cells = cells.iloc[1:].copy()
        cells.attrs["units"] = units.to_dict()
    summaries: list[str] = []
    while len(cells) > 2 and (word := _summary_word(cells)):
        summaries.insert(0, word)
        cells = cells.iloc[:-1]
    if summaries:
        notes.append(
            f"The closing rows that summarise the others were left out: {listed(summaries)}."
        )
    if cells.empty:
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    return Sheet(cells.reset_index(drop=True), path, roles, (path,), tuple(notes))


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
