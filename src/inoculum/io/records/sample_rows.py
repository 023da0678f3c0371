"""A table with a sample in each row, whose header is the axis of their spectra."""

import csv
import re
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.data.vocabulary import names_an_identifier
from inoculum.io.delimited import defuse, find_separator, rectangle, split_rows
from inoculum.io.numbers import is_number, parse_numbers
from inoculum.io.records.axes import is_ordered
from inoculum.io.records.matrix import LONG_AXIS
from inoculum.io.records.reader import SHEETS, Columns, Format, RecordFile
from inoculum.io.text import distinct_names

_SEARCHED_ROWS = 40
_LONG = 200  # readings; a plate reader seldom takes more
_UNIT = r"nm|ppm|cm.?1|1/cm|m/?z"
# R puts an X before a name that is a number.
_PLACE = re.compile(
    rf"(?P<before>x|wl|wn|wavelength|wavenumber|{_UNIT})?[_ ]?"
    rf"(?P<number>[-+]?\d(?:[\d.,]|\s\d)*(?:e[-+]?\d+)?)[_ ]?(?P<after>{_UNIT})?",
    re.IGNORECASE,
)
_WELL = re.compile(r"[A-P]\d\d?")


def _read(file: RecordFile) -> Columns | None:
    """The columns beside the spectra are their sample sheet."""
    # Above the header there may be titles, or one word such as `Absorbance` over every column.
    wide = ((at, row) for at, row in enumerate(_first_rows(file)) if len(set(row)) >= LONG_AXIS)
    start, header = next(wide, (0, []))
    if (run := _run_in(header)) is None:
        return None
    rows = [row for row in file.rows.rows if any(row)][start:]
    if len(rows) < 2:
        return None
    if all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:]):  # R's row names
        rows, run = [["", *rows[0]], *rows[1:]], slice(run.start + 1, run.stop + 1)
    cells = rectangle(rows, file.path)
    titles = [_PLACE.fullmatch(cell.strip()) for cell in cells[0, run]]
    cells[0, run] = [title["number"] if title else "" for title in titles]
    # The values below a header such as 1.800 show what its point means.
    block = pd.DataFrame(cells[:, run], dtype=object)
    numbers = parse_numbers(block, file.path, file.options, file.rows.separator).to_numpy()
    places, spectra = numbers[0], np.ascontiguousarray(numbers[1:])
    if not (is_ordered(places) and len(np.unique(places)) == len(places)):
        return None
    beside = np.delete(cells, run, axis=1)
    beside = np.vectorize(str.strip, [object])(beside[:, (beside != "").any(axis=0)])
    sheet = pd.DataFrame(beside[1:], range(len(spectra)), distinct_names(list(beside[0])), str)
    kept = np.isfinite(spectra).any(axis=1)
    if not kept.any() or not _are_spectra(places, spectra[kept], sheet):
        return None
    kept[kept] = ~_summaries(spectra[kept], places)
    stated = titles[0] and (titles[0]["after"] or titles[0]["before"])
    axis = _axis(places, stated or "")
    notes = [
        Decision(
            f"Each row is a spectrum along {axis.name}, and the other columns describe it.",
            f"Its header is {len(places)} numbers in order.",
            "With `--columns` or `--ignore` it is read as a table.",
        )
    ]
    if not kept.all():
        rest = listed(cells[1:, 0][~kept])
        notes.append(Decision(f"Passed over, as empty or a summary of the rows above: {rest}."))
    sheet = sheet.loc[kept].reset_index(drop=True)
    traces = {
        name: Record(spectrum, (axis,), "chromatogram", notes=tuple(notes))
        for name, spectrum in zip(_names(sheet), spectra[kept], strict=True)
    }
    return Columns(traces, axis.name, has_text=True, sheet=sheet)


def _first_rows(file: RecordFile) -> list[list[str]]:
    """Those that are not empty; none of a text file whose lines are too short for a spectrum."""
    if not file.text:
        return [row for row in file.rows.rows if any(row)][:_SEARCHED_ROWS]
    lines = [line[0] for line in islice(re.finditer(".+", file.text), _SEARCHED_ROWS)]
    lines = [line for line in lines if not line.lstrip('"').startswith("sep=")]  # Excel's hint
    if max(map(len, lines), default=0) < 2 * LONG_AXIS:
        return []
    with suppress(InputError):
        return [row for row in split_rows(lines, find_separator(lines), file.path) if any(row)]
    return []


def _run_in(row: list[str]) -> slice | None:
    """The longest run of cells that are places on an axis."""
    marks = "".join("x" if _PLACE.fullmatch(cell.strip()) else " " for cell in row)
    runs = (slice(*x.span()) for x in re.finditer(f"x{{{LONG_AXIS},}}", marks))
    return max(runs, key=lambda run: run.stop - run.start, default=None)


def _are_spectra(places: Vector, values: Matrix, sheet: pd.DataFrame) -> bool:
    """Numbers over columns may also be the times of growth curves, or the names of samples."""
    filled = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    # The steps of noise have twice its variance.
    is_smooth = np.median(np.diff(filled).var(axis=1) - filled.var(axis=1)) < 0
    steps = np.diff(places)
    if steps[0] > 0 and abs(places[0]) <= 2 * np.median(steps):  # as a clock or a count starts
        has_wells = any(sheet[name].str.fullmatch(_WELL).mean() > 0.8 for name in sheet)
        ends_apart = (
            np.median(np.abs(filled[:, -1] - filled[:, 0]) - np.ptp(filled, axis=1) / 2) > 0
        )
        return bool(len(places) >= _LONG and is_smooth and not has_wells and not ends_apart)
    is_even = np.ptp(steps) < 0.2 * abs(np.median(steps)) and np.median(steps) != 1
    return bool(is_smooth or is_even)


def _summaries(values: Matrix, places: Vector) -> Vector:
    """The last rows, from the first of them that is the mean or sum of all above it."""
    for start in range(max(3, len(values) - 4), len(values)):
        above = values[:start]
        # A spreadsheet's SUM of a whole column takes in its header.
        means = np.array([values[start], values[start] / start, (values[start] - places) / start])
        errors = np.nan_to_num(np.abs(means - above.mean(axis=0))).max(axis=1)
        # A sample may lie near the mean, but not to the last digit at every point.
        row = np.nan_to_num(values[start])
        digit = 10.0 ** -next(
            (at for at in range(7) if np.allclose(row.round(at), row, 0, 1e-9)), 7
        )
        if errors.min() <= digit < np.nan_to_num(above.std(axis=0)).max() / 20:
            return np.arange(len(values)) >= start
    return np.zeros(len(values), bool)


def _axis(places: Vector, stated: str) -> Axis:
    """Bare numbers are named by the ranges that each kind of spectrometer has."""
    key, low, high = stated.casefold(), places.min(), places.max()
    falls = places[0] > places[-1]
    if key in ("nm", "wl", "wavelength"):
        return Axis("wavelength", "nm", places)
    if "cm" in key or key in ("wn", "wavenumber"):
        return Axis("wavenumber", "cm-1", places)
    if key == "ppm" or (falls and high < 25):
        return Axis("shift", "ppm", places)
    if key in ("mz", "m/z") or (high > 13_000 and low > 100):
        return Axis("mz", "", places)
    if low < 30 and not falls:
        return Axis("retention_time", "", places)
    return Axis("wavenumber" if high > (1100 if falls else 2600) else "wavelength", "", places)


def _names(sheet: pd.DataFrame) -> list[str]:
    """From the first column that tells all rows apart, and is text or is named as a name."""
    for title, cells in sheet.items():
        is_name = names_an_identifier(title) or title == "file" or not cells.map(is_number).any()
        if is_name and cells.is_unique and (cells != "").all():
            return list(cells)
    return [f"row {at + 1}" for at in range(len(sheet))]


def write_sample_rows(records: RecordSet, path: Path) -> None:
    """The sheet's columns come first, then one for each point, named by its place on the axes.

    A row at a time is turned into text: a frame of 100,000 columns would be far slower.
    """
    points = [" ".join(place) for place in product(*map(_places, records.axes))]
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(map(defuse, [*records.samples, *points]))
        for cells, values in zip(records.samples.to_numpy(object), records.values, strict=True):
            rows.writerow([*map(defuse, cells), *map("{:.7g}".format, values.ravel().tolist())])


def _places(axis: Axis) -> list[str]:
    """With the fewest digits, from five, that tell the points apart."""
    for digits in range(5, 18):
        texts = [f"{axis.name}={value:.{digits}g}" for value in axis.values]
        if len(set(texts)) == len(np.unique(axis.values)):
            break
    return texts


SAMPLE_ROWS = Format(SHEETS, _read)
