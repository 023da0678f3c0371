"""Traces in the columns of a sheet: one beside its times, or many runs or detectors."""

import re
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.records import Axis, Record
from inoculum.io.numbers import is_number
from inoculum.io.records.axes import (
    is_ordered,
    is_unit,
    minutes,
    named_axis,
    names_time,
    time_unit,
    tokens_of,
)
from inoculum.io.records.block import NoRecordError, NumberBlock
from inoculum.io.records.matrix import lacks_first_time
from inoculum.io.records.reader import (
    SHEETS,
    Columns,
    Format,
    RecordFile,
)
from inoculum.io.text import distinct_names

_NO_TIME = re.compile(r"|nan|-?inf|n[./]?a\.?|null|#.*[!?A]", re.IGNORECASE)


def _read(file: RecordFile) -> Columns:
    """A trace for each column, on the nearest column of times to its left."""
    block, path = file.block, file.path
    titles, names = _column_titles(block, path)
    columns = np.ascontiguousarray(block.values.T)
    axes = [at for at, title in enumerate(titles) if _is_axis(title, columns[at])]
    is_found = bool(axes)
    if not axes and _is_paired(titles):
        axes = list(range(0, len(titles), 2))
    if not axes or (axes[0] == 1 and len(columns) > 2 and _counts_rows(columns[0])):
        axes.insert(0, 0)
    signals = [at for at, column in enumerate(columns) if at not in axes and _has_numbers(column)]
    if not signals or not (is_found or is_ordered(columns[0])):
        raise NoRecordError(
            f"{path} holds no trace or matrix: it needs times in order in its first column, and "
            "intensities beside them.\nExport it again, or leave it out."
        )
    text = [name for at, name in enumerate(names) if not _has_numbers(columns[at])]
    # They may be runs that were never pasted in.
    passed = Decision(f"Passed over, as columns without numbers: {listed([*text, *block.empty])}.")
    notes = [passed] if text or block.empty else []
    if not _axis(titles[axes[0]], columns[0]).unit:
        change = "A title such as `time_s` or `wavelength_nm` names it."
        notes.append(Decision("The axis has no unit, so its numbers stay as they are.", "", change))
    traces = {}
    for at in signals:
        own_axis = max((left for left in axes if left < at), default=axes[0])
        times, values = columns[own_axis], columns[at]
        if len(signals) > 1:  # runs that share a sheet may differ in length
            first, last = np.flatnonzero(np.isfinite(values))[[0, -1]]
            times, values = times[first : last + 1], values[first : last + 1]
        axis = _axis(titles[own_axis], times)
        traces[names[at]] = Record(values, (axis,), "chromatogram", notes=tuple(notes))
    first_axis = max((left for left in axes if left < signals[0]), default=axes[0])
    return Columns(traces, titles[first_axis], has_text=bool(text))


def _column_titles(block: NumberBlock, path: Path) -> tuple[list[str], list[str]]:
    """Each column's header together with a row of units below it, and its name alone."""
    width = block.values.shape[1]
    rows = [(row + [""] * width)[:width] for row in block.head[-2:] if len(row) > width / 2]
    *above, last = rows or [[""] * width]
    is_blank = above and _NO_TIME.fullmatch(last[0]) and all(map(is_number, last[1:]))
    if is_blank or lacks_first_time(block):
        raise InputError(f"{path} has no time in its first row.\nFill it in, or delete the row.")
    units = [cell.strip("()[] ").casefold() for cell in last]
    only_units = is_unit(units[0]) or all(x[:1] in "([" for x in last)
    if (
        above and _is_paired(last) and len(set(last[1::2])) == 1
    ):  # each run's name is over its own times or intensities
        names = [above[0][at | 1] or above[0][at & ~1] or last[at] for at in range(width)]
        return last, distinct_names([name if at % 2 else "" for at, name in enumerate(names)])
    if above and (only_units or len(set(units[1:])) == 1 < width - 1):
        return [" ".join(x) for x in zip(*rows, strict=True)], distinct_names(above[0])
    return last, distinct_names(last)


def _is_paired(titles: list[str]) -> bool:
    """Whether one title opens each of several pairs of columns."""
    is_even = len(titles) > 2 and len(titles) % 2 == 0
    return is_even and len(set(titles[::2])) == 1 and titles[0] not in ("", *titles[1::2])


def _is_axis(title: str, column: Vector) -> bool:
    return (names_time(title) or "scan" in tokens_of(title)) and is_ordered(column)


def _counts_rows(column: Vector) -> bool:
    return bool((np.diff(column) == 1).all())


def _has_numbers(column: Vector) -> bool:
    return bool(np.isfinite(column).any())


def _axis(title: str, values: Vector) -> Axis:
    if unit := time_unit(title):
        return minutes(values, unit)
    if names_time(title) or not title:
        return Axis("retention_time", "", values)
    return named_axis(title, values, "retention_time")


COLUMNS = Format((".arw", *SHEETS), _read)
