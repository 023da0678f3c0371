"""A matrix with one axis in its first row and the other in its first column."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision
from inoculum.core.options import RecordOptions, TextOptions
from inoculum.data.records import Axis, Record
from inoculum.data.vocabulary import name_key
from inoculum.io.delimited import defuse
from inoculum.io.numbers import is_number, parse_row
from inoculum.io.records.axes import (
    are_wavelengths,
    axis_title,
    convert_time,
    is_ordered,
    mobility_axes,
    named_axis,
    names_a_spectrum,
    names_samples,
    names_time,
    time_unit,
)
from inoculum.io.records.block import NumberBlock
from inoculum.io.records.reader import SHEETS, Format, RecordFile, Stamp

LONG_AXIS = 40  # numbers in a header; no table has as many doses or days
_SYNTHETIC_MARK = " (synthetic)"
_PARTNERS = {"emission": "excitation", "excitation": "emission", "em": "ex", "ex": "em"}


def _read(file: RecordFile) -> Record | None:
    """The block as a 2D record, or None if its columns are named and not an axis."""
    found = second_axis(file.block, file.path, file.options)
    if found is None:
        return None
    corner, columns, body = found
    titles = re.split(r"\\|/(?![^()\[\]]*[)\]])", corner.removesuffix(_SYNTHETIC_MARK), maxsplit=1)
    first = named_axis(titles[0], body[:, 0].copy(), "row")
    second = named_axis(titles[1] if titles[1:] else "", columns, "column")
    if first.name in _PARTNERS and not titles[1:]:
        second = Axis(_PARTNERS[first.name], first.unit, columns)
    values = body[:, 1:]
    if not titles[1:] and _is_aqualog(corner, first.values, columns, file.block):
        return fluorescence_map(values, first.values, columns)
    has_named_column = not np.isfinite(columns[[0, -1]]).all()
    is_map = not has_named_column and _is_axis(corner, first.values, file.options)
    if len(columns) >= LONG_AXIS and not is_map:
        return None  # but a spectrum in each row
    if first.name.startswith("drift"):
        first, second, values = second, first, values.T
    if second.name.startswith("drift") and second.unit in ("ms", ""):
        times = convert_time(first.values, time_unit(first.unit) or "s", "s")
        return Record(values, mobility_axes(times, second.values), "ion-mobility")
    if second.name == "column" and names_time(corner) and _numbers_runs(columns):
        return None
    unnamed = Decision(
        "The first row and the first column are the axes of one map.",
        "Both are numbers in order.",
        "A corner cell such as `emission_nm\\excitation_nm` names them.",
    )
    return Record(values, (first, second), "spectrum", notes=() if corner else (unnamed,))


def fluorescence_map(values: Matrix, emission: Vector, excitation: Vector) -> Record:
    axes = Axis("emission", "nm", emission), Axis("excitation", "nm", excitation)
    return Record(values, axes, "spectrum")


def write_matrix(record: Record, path: Path) -> None:
    """Write a 2D record, or a trace as two columns, as CSV; gzipped if the name ends in .gz."""
    first, *second = record.axes
    mark = _SYNTHETIC_MARK if record.synthetic else ""
    if second:
        corner = f"{axis_title(first)}\\{axis_title(second[0])}{mark}"
        names = [corner, *(f"{value:.10g}" for value in second[0].values)]
    else:
        names = [axis_title(first), f"intensity{mark}"]
    header = ",".join(str(defuse(name.replace(",", " "))) for name in names)
    digits = "%.9g" if record.values.dtype.itemsize <= 4 else "%.15g"
    formats = ["%.10g"] + [digits] * (len(names) - 1)
    table = np.column_stack([first.values, record.values])
    np.savetxt(path, table, formats, ",", header=header, comments="", encoding="utf-8")


def second_axis(
    block: NumberBlock, path: Path, options: TextOptions
) -> tuple[str, Vector, Matrix] | None:
    """The corner's text, the axis along the first row, and the rows below it."""
    width = block.values.shape[1] - 1
    if width < 2:
        return None
    options = replace(options, decimal=options.decimal or block.decimal)
    for row in reversed([] if lacks_first_time(block) else block.head[-3:]):
        cells = row[1:] if len(row) == width + 1 and row[-1] else [x for x in row[1:] if x]
        corner, cells = ("", [row[0], *cells]) if len(cells) == width - 1 else (row[0], cells)
        if len(cells) == width:
            axis = parse_row([re.sub(r" ?(nm|ms)$", "", cell) for cell in cells], path, options)
            if np.isfinite(axis).mean() > 0.8 and is_ordered(axis):
                return corner, axis, block.values
    # A number in the corner, as MATLAB and NumPy write it, makes the axis look like data.
    top = block.values[0, 1:]
    named = any(len(row) > width for row in block.head)
    if not named and width > 3 and np.diff(top).all() and is_ordered(top):
        return "", top, block.values[1:]
    return None


def lacks_first_time(block: NumberBlock) -> bool:
    """Whether what looks like a header of numbers is a row of data, under names and a time."""
    width = block.values.shape[1]
    if len(block.head) < 2 or any(len(row) < width for row in block.head[-2:]):
        return False
    above, last = (row[:width] for row in block.head[-2:])
    has_names = names_time(above[0]) and len({x for x in above if not is_number(x)}) == width
    return has_names and all(map(is_number, last[1:]))


def _is_axis(title: str, column: Vector, options: RecordOptions) -> bool:
    """Whether the first column is a second axis, and does not name or describe samples."""
    if names_samples(title) and "\\" not in title:
        return False
    if not title or "\\" in title or names_time(title) or names_a_spectrum(title):
        return is_ordered(column)
    # Standards are often listed by amount too, but they are fewer, or unevenly spaced.
    return _is_even(column) and name_key(title) != name_key(options.target)


def _is_even(column: Vector) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return bool(len(steps) >= 15 and np.ptp(steps) < 0.2 * abs(np.median(steps)))


def _is_aqualog(corner: str, rows: Vector, columns: Vector, block: NumberBlock) -> bool:
    """Its corner names the sample, and the unit is on a line of its own, if anywhere."""
    if any(row[:1] == ["nm"] for row in block.head[1:]):
        return True
    are_light = names_samples(corner) and are_wavelengths(rows) and are_wavelengths(columns)
    return are_light and _is_even(rows) and abs(rows[1] - rows[0]) != 1


def _numbers_runs(columns: Vector) -> bool:
    return np.array_equal(columns, np.arange(1, len(columns) + 1))


def is_marked(file: RecordFile) -> bool:
    """Whether `write_matrix` wrote it as synthetic."""
    return file.suffix in SHEETS and _SYNTHETIC_MARK in file.first_lines.partition("\n")[0]


MATRIX = Format((".arw", *SHEETS), _read, lambda file: Stamp(synthetic=is_marked(file)))
