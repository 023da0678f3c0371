"""What the sample sheet and the list of compounds say of amounts, units and dilutions."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import StudyOptions, TextOptions
from inoculum.data.vocabulary import name_key, names_a_dilution
from inoculum.io.numbers import parse_numbers
from inoculum.io.units import conversion, split_unit

_EMPTY = re.compile(r"\W*|n\W?[ad]\W?|nan|none", re.IGNORECASE)
_WITH_UNIT = re.compile(r"([\d.,]++(?:e[-+]?\d+)?+)\s*([^\d\s.,].*)", re.IGNORECASE)
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_RATIO = re.compile(r"([\d.,]+)\s*(?::|/|in|\+)\s*([\d.,]+)")
_TIMES = re.compile(r"^[x\u00d7]\s*|\s*(x|\u00d7|-?fold)$", re.IGNORECASE)
_SHEET = Path("The sample sheet")


@dataclass(frozen=True)
class Amounts:
    """`known` has a row for each run and a column for each compound.

    It is NaN but in standards, and for an internal standard. `dilutions` says how many times each
    run's sample was diluted. `columns` and `dilution_columns` are where the sheet says so.
    """

    known: pd.DataFrame
    units: dict[str, str]
    columns: list[str]
    dilutions: Vector
    dilution_columns: list[str]


def read_amounts(samples: pd.DataFrame, compounds: pd.DataFrame, options: StudyOptions) -> Amounts:
    is_standard = samples["role"] == "standard"
    internal = set(compounds["internal_standard"])
    unit_columns = [x for x in samples if name_key(x) in ("unit", "units")]
    stated = samples[unit_columns[0]][is_standard].to_dict() if unit_columns else {}
    cells, factors, units, columns = {}, {}, {}, []
    for name, listed_unit in zip(compounds["compound"], compounds["unit"], strict=True):
        column, header_unit = _column_of(name, samples)
        if column is None:
            continue
        columns.append(column)
        texts = samples[column].astype(str).where(is_standard | (name in internal), "")
        parts = [found.groups() if (found := _WITH_UNIT.fullmatch(x)) else (x, "") for x in texts]
        cells[name] = [number for number, _ in parts]
        own = [
            unit or header_unit or stated.get(row, "") if number else ""
            for row, (number, unit) in enumerate(parts)
        ]
        units[name] = listed_unit or next(filter(None, own), "")
        factors[name] = [_factor(unit, units[name], name) for unit in own]
    typed = pd.DataFrame(cells, samples.index, dtype=str)
    known = parse_numbers(typed, _SHEET, options)
    for row, at in np.argwhere(~(known >= 0)):
        if not _EMPTY.fullmatch(typed.iat[row, at]):
            raise InputError(
                f"{_SHEET} has '{samples[columns[at]].iloc[row]:.40}' as the {columns[at]} of "
                f"{samples['file'].iloc[row]}.\nWrite its concentration, or leave the cell empty."
            )
    known = (known * pd.DataFrame(factors, samples.index)).reindex(columns=compounds["compound"])
    diluted = [x for x in samples if names_a_dilution(x) and x != options.target][:1]
    try:
        dilutions = _dilutions(samples, diluted[0], options) if diluted else np.ones(len(samples))
    except InputError:
        if len(compounds):
            raise
        dilutions, diluted = np.ones(len(samples)), []  # areas do not need them
    return Amounts(known, units, columns, dilutions, diluted)


def _dilutions(samples: pd.DataFrame, column: str, options: TextOptions) -> Vector:
    texts = [_TIMES.sub("", str(cell)) for cell in samples[column]]
    texts = ["1" if _EMPTY.fullmatch(x) or x.lower() in ("neat", "undiluted") else x for x in texts]
    pairs = [found.groups() if (found := _RATIO.fullmatch(x)) else ("1", x) for x in texts]
    parts, wholes = parse_numbers(pd.DataFrame(pairs), _SHEET, options).to_numpy().T
    wholes = wholes + parts * ["+" in text for text in texts]
    for row in np.flatnonzero(~((parts > 0) & (wholes > 0))):
        raise InputError(
            f"{_SHEET} has '{samples[column].iloc[row]}' as the {column} of "
            f"{samples['file'].iloc[row]}.\nWrite a tenfold dilution as 10 or 1:10, and none as 1."
        )
    # A dilution makes nothing stronger, so 0.1 is tenfold too.
    return np.maximum(wholes / parts, parts / wholes)


def columns_of_standards(samples: pd.DataFrame) -> list[str]:
    """Those with numbers in the rows of standards, and nothing in the rows of samples."""
    texts = samples.select_dtypes(exclude=["bool", "number"])
    standards, others = (texts[samples["role"] == role] for role in ("standard", "sample"))
    return [
        name
        for name in texts
        if standards[name].str.match(r"[\d.,]").any()
        and (others[name] == "").all()
        and (len(others) or name not in ("file", "group", "date"))
        and not names_a_dilution(name)
    ]


def _column_of(compound: str, samples: pd.DataFrame) -> tuple[str | None, str]:
    """The sheet's column of that name, and the unit that follows the name."""
    for column in sorted(samples, key=lambda column: column != compound):
        bracketed = _BRACKETED.fullmatch(column)
        with_unit = bracketed.groups() if bracketed else split_unit(column)
        for name, unit in ((column, ""), with_unit):
            if name_key(name) == name_key(compound) and column not in ("file", "role"):
                return column, unit
    return None, ""


def _factor(unit: str, wanted: str, compound: str) -> float:
    factor = conversion(unit, wanted) if unit else (1.0, 0.0)
    if factor is None:
        raise InputError(
            f"The amounts of {compound} are in {unit} and in {wanted}, which do not convert.\n"
            "Give all its standards, and the list of compounds, one unit."
        )
    return factor[0]
