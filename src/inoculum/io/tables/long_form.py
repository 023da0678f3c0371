"""Columns that say what another column holds: its unit, or which parameter it is."""

import re
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.vocabulary import (
    GAP,
    likeness_to_time,
    name_key,
    names_a_design,
    names_a_key,
    names_a_measure,
    names_a_unit,
    names_a_value,
    names_remarks,
    names_variables,
    unit_in,
    words_of,
)
from inoculum.io.cells import is_word, valued_columns
from inoculum.io.numbers import is_number
from inoculum.io.tables.columns import as_text, stated_unit
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import distinct_names
from inoculum.io.units import conversion, is_unit, split_unit

_WIDEST_LONG, _WIDEST = 20, 200  # columns of a long table, and of one with columns of units
_PROBED = 200  # rows
_SURELY_UNIT = re.compile(r"[/%\u00b0]|^[mu\u00b5\u03bcn]M$|^pp[mb]$")  # S, M and L may be sizes


def widened(sheet: Sheet, named: Collection[str]) -> Sheet:
    """A table with a row for each sample and parameter, given a column for each parameter.

    It stays as it is if it would lose one of the `named` columns.
    """
    cells = sheet.cells
    if not 2 < cells.shape[1] <= _WIDEST_LONG or sheet.marks is not None:
        return sheet
    values = [name for name in cells if names_a_value(name) and _holds_values(cells[name])]
    if len(values) != 1 or "part" in sheet.roles.values():
        return sheet
    value, units = values[0], _unit_columns(cells)[:1]
    cells = cells.apply(as_text)
    others = [name for name in cells if name not in (value, *units)]
    found = [name for name in others if _holds_parameters(cells, name, units)]
    if not found:
        return sheet
    parameter = max(found, key=names_variables)
    if {name_key(value), name_key(parameter)} & set(map(name_key, named)):
        return sheet
    others.remove(parameter)
    own = [name for name in others if _describes_reading(cells[name], cells[parameter])]
    keys = [name for name in others if name not in own]
    if not keys:
        return sheet
    # Repeated readings are paired in the order of the rows.
    repeat = cells.groupby([*keys, parameter]).cumcount()
    samples = cells.groupby([*keys, repeat], sort=False).ngroup()
    if samples.nunique() > len(cells) / 1.3:
        return sheet

    wide = cells[keys].groupby(samples).first()
    columns, stated = list(wide.items()), stated_unit(sheet, value)
    for name, rows in cells.set_index(samples).groupby(parameter, sort=False):
        rows = rows.reindex(wide.index, fill_value="")
        columns.append((f"{name} ({stated})" if stated else name, rows[value]))
        columns += [(f"{name} unit", rows[x]) for x in units if (rows[x] != "").any()]
        columns += [(f"{name} {x}", rows[x]) for x in own if (rows[x] != "").any()]
    names = distinct_names([name for name, _ in columns])
    note = Decision(
        f"Each '{parameter}' became a column, with a row for each {listed(map(repr, keys))}.",
        change="`--layout rows` reads it as it stands.",
    )
    return replace(
        sheet,
        cells=pd.concat([x for _, x in columns], axis=1, keys=names).reset_index(drop=True),
        roles={name: role for name, role in sheet.roles.items() if name in keys},
        units={name: unit for name, unit in sheet.units.items() if name in keys},
        notes=(*sheet.notes, note),
    )


def with_unit_columns(sheet: Sheet, ignored: Collection[str]) -> Sheet:
    """A column of units keeps its commonest. Any other unit moves in behind its number."""
    if sheet.cells.shape[1] > _WIDEST:
        return sheet
    every = _unit_columns(sheet.cells)
    for column in every:
        name = None if column in ignored else _owner(sheet, column, is_alone=len(every) == 1)
        if name is None:
            continue
        cells, units = as_text(sheet.cells[name]), sheet.cells[column]
        is_stated = ~units.str.fullmatch(GAP)
        counts = units[is_stated].value_counts(sort=False)
        usual = stated_unit(sheet, name) or counts.idxmax()
        differs = is_stated & (units != usual)
        differs &= cells.str.contains(r"\d") & ~cells.map(lambda x: bool(split_unit(x)[1]))
        converts = units.isin([unit for unit in counts.index if conversion(unit, usual)])
        for row in cells.index[differs & ~(converts & cells.str.contains(r"\d$"))][:1]:
            raise InputError(
                f"{sheet.path}: '{name}' is in {usual}, and '{cells[row]} {units[row]}' in row "
                f"{row + 1} cannot be converted.\nGive the value in {usual}, or empty the cell."
            )
        if likeness_to_time(name):
            differs = is_stated & cells.map(is_number)  # times state their units in the cells
        changed = {name: cells.mask(differs, cells + " " + units)} if differs.any() else {}
        changed[column] = pd.Series(usual, units.index, dtype=str)
        note = Decision(f"'{column}' holds the units of '{name}', which is read in {usual}.")
        sheet = replace(
            sheet,
            cells=sheet.cells.assign(**changed),
            roles={column: "identifier", **sheet.roles},
            units_beside={**sheet.units_beside, name: usual},
            notes=(*sheet.notes, note),
        )
    return sheet


def _holds_values(cells: pd.Series) -> bool:
    probed = as_text(cells[cells != ""].iloc[:_PROBED])
    return bool(len(probed) and valued_columns(probed.to_numpy(object)[:, None])[0])


def _unit_columns(cells: pd.DataFrame) -> list[str]:
    found = []
    for name, column in cells.iloc[:_PROBED].select_dtypes(exclude="number").items():
        first = column.iat[0]
        if first[:1].isdigit() or not (names_a_unit(name) or not first or is_unit(first)):
            continue
        texts = [x for x in cells[name].unique() if not GAP.fullmatch(x)]
        if names_a_unit(name):
            is_found = any("/" in x or (is_unit(x) and len(x) > 1) for x in texts)
            is_found = is_found or {"h", "d"} == set(texts) or {"g"} == set(texts)
        else:
            is_found = all(map(is_unit, texts)) and any(map(_SURELY_UNIT.search, texts))
        found += [name] if is_found else []
    return found


def _owner(sheet: Sheet, column: str, *, is_alone: bool) -> str | None:
    """The column whose units these are: the one that they are named for, or a neighbour."""
    cells, names = sheet.cells, list(sheet.cells)
    at = names.index(column)
    units = {x for x in cells[column].unique() if not GAP.fullmatch(x)}
    words = [word for word in words_of(column) if not names_a_unit(word)]
    for name in [*names[:at][::-1], *names[at + 1 :]] if words else ():
        if words_of(name) == words and _holds_values(cells[name]):
            return name
    are_times = all(x.isalpha() and unit_in(x) for x in units)

    def may_own(name: str) -> bool:
        is_key = names_a_key(name) and not (are_times and likeness_to_time(name))
        return not is_key and name.lower() != "ph" and _holds_values(cells[name])

    before, after = (list(filter(may_own, side)) for side in (names[:at][::-1], names[at + 1 :]))
    choices = before or after
    choices = [x for x in choices if names_a_value(x)] or choices
    choices = [x for x in choices if not stated_unit(sheet, x)] or choices
    if are_times:
        choices = list(filter(likeness_to_time, choices)) or choices
    if len(choices) > 1 and is_alone:
        if len(units) == 1:
            return None
        raise InputError(
            f"{sheet.path}: the units in '{column}' differ between rows, and could be those of "
            f"{listed(map(repr, choices))}.\nName it after its column, as in '{choices[0]} unit', "
            "or leave it out with `--ignore`."
        )
    return next(iter(choices), None)


def _holds_parameters(cells: pd.DataFrame, name: str, units: list[str]) -> bool:
    """Repeated names that their heading, their words or their own units show to be measures."""
    levels = cells[name].unique()
    if not 1 < len(levels) <= len(cells) / 2 or not all(map(is_word, levels)):
        return False
    if names_variables(name):
        return True
    if names_a_design(name) or names_a_key(name):
        return False
    has_units = any(_follows(cells[unit], cells[name]) for unit in units)
    return has_units or 2 * sum(map(names_a_measure, levels)) > len(levels)


def _describes_reading(cells: pd.Series, parameters: pd.Series) -> bool:
    """Such as a remark, a method or a line's number, which do not tell samples apart."""
    return names_remarks(cells.name) or cells.is_unique or _follows(cells, parameters)


def _follows(cells: pd.Series, parameters: pd.Series) -> bool:
    return cells.nunique() > 1 and bool(cells.groupby(parameters).nunique().max() == 1)
