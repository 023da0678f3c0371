"""Traces in the columns of a sheet: one beside its times, or many runs or detectors."""

from pathlib import Path

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.records import Axis, Record
from inoculum.io.axes import is_ordered, named_axis, names_time, time_unit
from inoculum.io.block import Block, NoRecordError
from inoculum.io.chromatography.trace import minutes, trace
from inoculum.io.text import distinct_names


def column_traces(block: Block, path: Path) -> dict[str, Record]:
    """A trace for each column, on the nearest column of times to its left."""
    titles, names = _column_titles(block)
    columns = block.values.T
    is_axis = [
        at == 0 or (names_time(titles[at]) and _is_full_axis(column))
        for at, column in enumerate(columns)
    ]
    signals = [at for at, column in enumerate(columns) if not is_axis[at] and _has_numbers(column)]
    if not signals or not is_ordered(columns[0]):
        raise NoRecordError(
            f"{path} holds no trace or matrix: it needs times in order in its first column, and "
            "intensities beside them.\nExport it again, or leave it out."
        )
    channels = tuple(names[at] for at in signals)
    text = ", ".join(name for at, name in enumerate(names) if not _has_numbers(columns[at]))
    traces = {}
    for at in signals:
        own_axis = max(left for left in range(at) if is_axis[left])
        times, values = columns[own_axis], columns[at]
        if len(signals) > 1:  # runs that share a sheet may differ in length
            first, last = np.flatnonzero(np.isfinite(values))[[0, -1]]
            times, values = times[first : last + 1], values[first : last + 1]
        axis = _axis(titles[own_axis], times.copy())
        header = {"Axis": titles[own_axis]} | ({"Text columns": text} if text else {})
        traces[names[at]] = trace(axis, values, names[at], channels, header)
    return traces


def _column_titles(block: Block) -> tuple[list[str], list[str]]:
    """Each column's header together with a row of units below it, and its name alone."""
    width = block.values.shape[1]
    rows = [row + [""] * (width - len(row)) for row in block.head[-2:] if len(row) > width / 2]
    rows = [row[:width] for row in rows] or [[""] * width]
    has_units = len(rows) == 2 and time_unit(rows[1][0]) and not time_unit(rows[0][0])
    if has_units and rows[1][0].strip("()[] ").casefold() == time_unit(rows[1][0]):
        return [" ".join(cells) for cells in zip(*rows, strict=True)], distinct_names(rows[0])
    return rows[-1], distinct_names(rows[-1])


def _is_full_axis(column: Vector) -> bool:
    return is_ordered(column) and bool(np.diff(column).all())


def _has_numbers(column: Vector) -> bool:
    return bool(np.isfinite(column).any())


def _axis(title: str, values: Vector) -> Axis:
    if unit := time_unit(title):
        return minutes(values, unit)
    if names_time(title) or not title:
        return Axis("retention_time", "", values)
    return named_axis(title, values, "retention_time")
