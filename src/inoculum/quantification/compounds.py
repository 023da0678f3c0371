"""The user's list of compounds."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.records import Axis
from inoculum.data.vocabulary import name_key
from inoculum.io.records.axes import convert_time, time_unit
from inoculum.io.text import parse_numbers, read_rows, under_header

# The first of each list that the file has. A unit may follow.
PLACES = {
    "retention_time": ("retentiontime", "rt", "rettime", "tr", "retention", "time"),
    "retention_index": ("retentionindex", "ri", "lri", "kovatsindex", "kovats", "ki"),
    "drift_time": ("drifttime", "dt", "td", "drift"),
    "mz": ("mz", "quantifier", "quantion", "ion"),
}
_NAMES = ("compound", "compoundname", "compounds", "analyte", "metabolite", "substance", "name")
_OPTIONAL = {
    "unit": ("unit", "units", "concentrationunit"),
    "internal_standard": ("internalstandard", "internalstd", "istd", "is"),
    "role": ("role", "type"),
}
_INTERNAL = r"(?i)internal[ _-]?(standard|std)?|istd|is"
_MARK, _NO_MARK = rf"{_INTERNAL}|y(es)?|true|x|1", r"(?i)\W*|no?|false|0|none|n/?a"
_UNIT = re.compile(r"\s*[(\[].*|[\s_,/]+(in\s+)?(min(utes)?|s(ec(onds)?)?|ms)\W*$", re.IGNORECASE)
_NO_NUMBER = re.compile(r"\W*|n\W?[ad]\W?|nan|none", re.IGNORECASE)


def read_compounds(path: Path, options: TextOptions) -> pd.DataFrame:
    """A row for each `compound`, with a number or NaN under each of `PLACES`.

    `time_unit` is that which the header states for retention times, or "". `unit` is that of the
    compound's concentration, and `internal_standard` names another compound; both may be "".
    """
    texts, compounds = read_places(path, options, {"compound": _NAMES}, _OPTIONAL)
    compounds.insert(0, "compound", texts["compound"])
    texts = texts.reindex(columns=["compound", *_OPTIONAL], fill_value="")
    compounds = compounds.assign(unit=texts["unit"], internal_standard=_internal(texts, path))
    compounds = compounds[compounds["compound"] != ""].reset_index(drop=True)
    if compounds[["retention_time", "retention_index", "mz"]].isna().all(axis=None):
        raise InputError(
            f"{path} gives no compound a `retention_time`.\n"
            "Add that column, with a rough time for each; or `retention_index`, with `--ladder`."
        )
    # A library lists a compound once for each of its peaks.
    turn = compounds.groupby(compounds["compound"].map(name_key)).cumcount() + 1
    compounds["compound"] += (" (" + turn.astype(str) + ")").where(turn > 1, "")
    return compounds


def _internal(texts: pd.DataFrame, path: Path) -> pd.Series:
    """Each row names its internal standard, or the row of one that serves all is marked."""
    names, cells = texts["compound"], texts["internal_standard"]
    chosen = cells.map(name_key).map(dict(zip(names.map(name_key), names, strict=True))).fillna("")
    marked = cells.str.fullmatch(_MARK) | texts["role"].str.fullmatch(_INTERNAL)
    for cell in cells[(chosen == "") & ~marked & ~cells.str.fullmatch(_NO_MARK)]:
        raise InputError(
            f"{path} has the internal standard '{cell:.40}', which it does not list.\n"
            "Add a row with its name and retention time."
        )
    marked = (marked & (chosen == "")) | ((chosen == names) & (names != ""))
    if marked.sum() > 1 and (~marked & (chosen == "")).any():
        raise InputError(
            f"{path} marks several internal standards.\n"
            "Write, under `internal_standard`, the name of the one that each compound goes with."
        )
    return chosen.mask(chosen == "", "".join(names[marked][:1]))


def times_in(axis: Axis, places: pd.DataFrame) -> Vector:
    """The listed retention times in the unit of the runs."""
    times, stated = places["retention_time"].to_numpy(), places["time_unit"].iloc[0]
    unit = time_unit(axis.unit)
    return convert_time(times, stated, unit) if stated and unit else times


def read_places(
    path: Path,
    options: TextOptions,
    needed: Mapping[str, Sequence[str]],
    optional: Mapping[str, Sequence[str]] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `needed` columns as text, each found by its spellings; and `PLACES` and `time_unit`."""
    read = read_rows(path, options)
    cells = under_header(read.rows, path, [names[0] for names in (*needed.values(), ["rt"])])
    keys = {re.sub(r"[\W_]", "", _UNIT.sub("", x)).casefold(): x for x in reversed(cells.columns)}
    titles = {
        name: title
        for name, spellings in {**needed, **(optional or {}), **PLACES}.items()
        if (title := next((keys[key] for key in spellings if key in keys), None))
    }
    for name in needed.keys() - titles.keys():
        raise InputError(
            f"{path} has no column `{name}`; it has {', '.join(cells.columns[:12])}.\n"
            "Add that column."
        )
    texts = pd.DataFrame({name: cells[title] for name, title in titles.items()})
    typed = texts[[name for name in PLACES if name in texts]]
    numbers = parse_numbers(typed, path, options, read.separator)
    for row, column in np.argwhere(numbers.isna()):
        if not _NO_NUMBER.fullmatch(cell := typed.iat[row, column]):
            raise InputError(
                f"{path} has '{cell:.40}' under {titles[typed.columns[column]]}.\n"
                "Write one number in each cell, and the unit in the header."
            )
    unit = time_unit(titles.get("retention_time", "")) or ""
    return texts, numbers.reindex(columns=list(PLACES)).assign(time_unit=unit)
