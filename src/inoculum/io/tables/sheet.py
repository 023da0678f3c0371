"""Applying a block of a Reading to its cells, which gives a sample a row. Nothing is guessed."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Note
from inoculum.data.reading import Block
from inoculum.data.vocabulary import WELL, likeness_to_time, names_variables, unit_in
from inoculum.io.cells import Grid, is_word
from inoculum.io.limits import MAX_COLUMNS, check_size
from inoculum.io.numbers import is_number
from inoculum.io.text import distinct_names
from inoculum.io.workbook import column_letters, column_number, place_of

# The columns that say from which worksheet, or which of several tables, a row came.
WORKSHEET, SECTION = "worksheet", "section"
_AREA = re.compile(r"([A-Z]{1,4}[1-9]\d{0,7}):([A-Z]{1,4}[1-9]\d{0,7})")
TURNED = ("columns", "curves-in-rows")


@dataclass(frozen=True)
class Sheet:
    """Cells with a sample in each row, and no types yet: text with "" for gaps, or floats.

    `roles` holds those that the format itself declares, and `path` names the table in messages.
    `marks` lists the cells that were filled in, by `row` and `column`, with `low` and `high`.
    `units` come from a row of them, and `units_beside` from columns of them.
    `percent` names the columns in that number format.
    """

    cells: pd.DataFrame
    path: Path
    roles: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notes: tuple[Note, ...] = ()
    marks: pd.DataFrame | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    separator: str = ","
    percent: frozenset[str] = frozenset()
    blocks: tuple[Block, ...] = ()
    units_beside: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class View:
    """A block's cells, with the `depth` lines of its header first and its samples below.

    `lines` are the addresses of these lines in the grid, and `places` those of the cells in each.
    """

    cells: Matrix
    lines: Sequence[str]
    places: Sequence[str]
    depth: int

    @property
    def header(self) -> Matrix:
        return self.cells[: self.depth]

    @property
    def body(self) -> Matrix:
        return self.cells[self.depth :]


def row_address(at: int) -> str:
    return str(at + 1)


def area_of(top: int, left: int, bottom: int, right: int) -> str:
    return f"{column_letters(left)}{top + 1}:{column_letters(right)}{bottom + 1}"


def extent_of(block: Block) -> tuple[slice, slice]:
    """The rows and the columns of the grid that the block covers."""
    if not (corners := _AREA.fullmatch(block.area)):
        raise _misfit(block, "its area is not written like B6:O30")
    (top, left), (bottom, right) = map(place_of, corners.groups())
    return slice(top, bottom + 1), slice(left, right + 1)


def view_of(block: Block, cells: Matrix) -> View:
    """Empty lines, the units, the headings and what is left out are not in it."""
    down, across = extent_of(block)
    filled = cells[down, across] != ""
    apart = np.array([*block.left_out, *block.headings, block.units], object)
    rows = np.flatnonzero(filled.any(axis=1)) + down.start
    rows = rows[~np.isin(rows + 1, [int(at) for at in apart if at.isdecimal()])]
    columns = np.flatnonzero(filled[rows - down.start].any(axis=0)) + across.start
    columns = columns[~np.isin(columns, [column_number(at) for at in apart if at.isalpha()])]
    held, lines = cells[np.ix_(rows, columns)], list(map(str, (rows + 1).tolist()))
    places = list(map(column_letters, columns.tolist()))
    if block.layout in TURNED:
        held, lines, places = held.T, places, lines
    header = [lines.index(line) for line in block.header if line in lines]
    if not held.size or (block.header and not header):
        raise _misfit(block, "its header is empty or lies outside its area")
    if header != list(range(len(header))):
        order = [*header, *(at for at in range(len(lines)) if at not in header)]
        held, lines = held[order], [lines[at] for at in order]
    return View(held, lines, places, len(header))


def spread_header(header: Matrix) -> Matrix:
    """A name above several columns may stand only over the first, as merged cells are saved."""
    spread = header.copy()
    for at, names in enumerate(spread[:-1]):
        for place in range(1, len(names)):
            is_new = at and spread[at - 1, place] != spread[at - 1, place - 1]
            if not names[place] and header[at + 1 :, place].any() and not is_new:
                names[place] = names[place - 1]
    return spread


def apply_block(block: Block, grid: Grid, path: Path) -> Sheet:
    view = view_of(block, grid.cells)
    check_size(path, len(view.places), MAX_COLUMNS, "columns")
    if not len(view.body):
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    if block.layout in ("rows", "columns"):
        return _samples(block, view, grid, path)
    columns = _wells(block, view) if block.layout == "plate" else _curves(block, view)
    names, values = zip(*columns, strict=True)
    cells = pd.DataFrame(np.column_stack(values), columns=distinct_names(list(names)), dtype=str)
    return Sheet(cells, path, separator=grid.separator)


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


def _samples(block: Block, view: View, grid: Grid, path: Path) -> Sheet:
    own = _names(view)
    if block.layout == "columns" and (not own[0] or names_variables(own[0])):
        # The corner spoke of the other names.
        is_label = len(set(view.body[:, 0])) <= len(view.body) / 2
        times = [at for at, name in enumerate(own) if likeness_to_time(name) > 2][:1]
        is_batch = times and len(set(map(tuple, view.body[:, [0, *times]]))) == len(view.body)
        is_label = is_label and not is_batch and "label" not in map(str.lower, own)
        own[0] = "label" if is_label else "sample"
    names = distinct_names(own)
    cells = pd.DataFrame(view.body, columns=names, dtype=str)

    def line(address: str) -> dict[str, str]:
        cell = (lambda x: x + address) if block.layout == "rows" else (lambda x: address + x)
        try:
            return {
                n: grid.cells[place_of(cell(x))] for n, x in zip(names, view.places, strict=True)
            }
        except (IndexError, ValueError):
            raise _misfit(block, f"'{address}' is none of its lines") from None

    # Beyond the header, a few cells are someone's working and no measure.
    roles = {
        name: "identifier"
        for name, typed in zip(names[1:], own[1:], strict=True)
        if block.header and not typed and (cells[name] != "").mean() < 0.5
    }
    for address in list(block.left_out)[:1]:
        if (
            block.layout == "rows"
            and address.isdecimal()
            and line(address)[names[0]] == "#q2:types"
        ):
            texts = [name for name, kind in line(address).items() if kind == "categorical"]
            roles |= {name: "category" for name in texts if all(map(is_number, cells[name][:19]))}
    if block.headings and block.layout == "rows":
        titles = [block.title, *("".join(line(address).values()) for address in block.headings)]
        above = np.searchsorted(
            list(map(int, block.headings)), list(map(int, view.lines[view.depth :]))
        )
        cells.insert(0, distinct_names([*names, SECTION])[-1], np.array(titles)[above])
    axis, lines = block.layout == "columns", set(view.lines[view.depth :] if grid.percent else ())
    addresses = ((row_address(y), column_letters(x))[:: -1 if axis else 1] for y, x in grid.percent)
    shown = {place for address, place in addresses if address in lines}
    percent = frozenset(
        name for name, place in zip(names, view.places, strict=True) if place in shown
    )
    units = line(block.units) if block.units else {}
    return Sheet(cells, path, roles, units=units, separator=grid.separator, percent=percent)


def _names(view: View) -> list[str]:
    """Each column's lowest name, with those above it if that alone does not tell it apart."""
    if view.depth == 1:
        return view.header[0].tolist()
    parts = [list(dict.fromkeys(filter(None, cells))) for cells in spread_header(view.header).T]
    uses = Counter(own[-1] for own in parts if own)
    return [
        " ".join(own[-1:] if own and uses[own[-1]] == 1 and is_word(own[-1]) else own)
        for own in parts
    ]


def _wells(block: Block, view: View) -> list[tuple[str, Vector]]:
    if not view.depth:
        raise _misfit(block, "it has no header")
    names = view.body[:, :1] + view.header[-1, 1:]
    used = view.body[:, 1:] != ""
    return [("well", names[used]), (block.measure or "value", view.body[:, 1:][used])]


def _curves(block: Block, view: View) -> list[tuple[str, Vector]]:
    """The columns of the long form, with a row for each curve and time."""
    shared = [view.places.index(place) for place in block.shared if place in view.places]
    read = [at for at in np.flatnonzero((view.body != "").any(axis=0)).tolist() if at not in shared]
    if not (shared and read and view.depth):
        raise _misfit(block, "it has no header, no time or no curve")
    if block.measures_in in block.shared[1:2] and len(shared) > 1:
        return _crossed_curves(view, shared[0], shared[1], read)
    header, times = spread_header(view.header), len(view.body)
    shared_names, labels = _corner_names(view.header[:, shared])
    # A line such as `Storage time (days)` over the times names them, and its corner the rest.
    for at in shared[1:]:
        caption = view.body[0, at]
        if likeness_to_time(caption) > 2 and set(view.body[:, at]) <= {caption, ""}:
            del shared_names[shared.index(at)]
            shared.remove(at)
            shared_names[0] = caption
            labels = [own or over for own, over in zip(labels, view.header[:, at], strict=True)]
    lines = [
        at
        for at in range(view.depth)
        if view.lines[at] != block.measures_in and header[at, read].any()
    ]
    named = [at for at in range(view.depth) if view.lines[at] == block.measures_in]

    # Each curve's names, and for each of its measures the place of the values.
    curves: dict[tuple[tuple[str, ...], int], dict[str, int]] = {}
    seen: Counter[tuple[tuple[str, ...], str]] = Counter()
    for at in read:
        key = tuple(header[lines, at])
        measure = header[named[0], at] if named else block.measure or "value"
        seen[key, measure] += 1
        curves.setdefault((key, seen[key, measure]), {})[measure] = at

    keys = np.array([key for key, _ in curves], object).reshape(len(curves), len(lines))
    columns = [
        (labels[line] or _label_of(names, len(set(names)) == len(names), number), names)
        for number, (line, names) in enumerate(zip(lines, keys.T, strict=True), 1)
    ]
    if not any(len(set(names)) == len(names) for names in keys.T):
        columns.insert(0, ("curve", np.array([f"curve {n + 1}" for n in range(len(keys))], object)))
    columns = [(name, np.repeat(names, times)) for name, names in columns]
    columns += [
        (name, np.tile(view.body[:, at], len(curves)))
        for name, at in zip(shared_names, shared, strict=True)
    ]
    body = np.column_stack([view.body, np.full(times, "", object)])
    for measure in dict.fromkeys(name for held in curves.values() for name in held):
        columns.append(
            (measure, body[:, [held.get(measure, -1) for held in curves.values()]].T.ravel())
        )
    return columns


def _crossed_curves(
    view: View, time: int, measure: int, read: list[int]
) -> list[tuple[str, Vector]]:
    """The same, where each curve runs through every pair of a time and a measure."""
    keys = pd.DataFrame(view.body[:, [time, measure]]).replace("", None).ffill().fillna("")
    (steps, times), names = pd.factorize(keys[0]), keys[1].to_numpy()
    columns = [
        (corner[measure] or corner[time] or "curve", np.repeat(labels[read], len(times)))
        for corner, labels in zip(view.header, spread_header(view.header), strict=True)
    ]
    columns.append(("time", np.tile(times.to_numpy(object), len(read))))
    for name in dict.fromkeys(names):
        values = np.full((len(times), len(read)), "", object)
        values[steps[names == name]] = view.body[names == name][:, read]
        columns.append((name, values.T.ravel()))
    return columns


def _corner_names(corner: Matrix) -> tuple[list[str], list[str]]:
    """The corner names what the curves share, the time first, and also the lines of the header."""
    corner = corner.copy()
    timed = [at for at, cell in enumerate(corner[:, 0]) if likeness_to_time(cell)]
    if len(corner) > 1 and not timed:
        time = "time"
    else:
        at = timed[0] if timed else 0
        time = corner[at, 0] if timed or unit_in(corner[at, 0]) else "time"
        corner[corner[:, 0] == time, 0] = ""
    if likeness_to_time(time) < 2 and unit_in(time):
        time = f"time ({unit_in(time)})"
    others = [next(filter(None, cells[::-1]), "") for cells in corner[:, 1:].T]
    return [time, *others], corner[:, 0].tolist()


def _label_of(names: Vector, are_distinct: bool, number: int) -> str:
    if all(map(WELL.fullmatch, names)):
        return "well"
    return "curve" if are_distinct else f"header {number}"


def _misfit(block: Block, fault: str) -> InputError:
    return InputError(
        f"The reading's block {block.area} does not fit {block.file}: {fault}.\n"
        "Correct it, or remove the blocks from the file given as `--reading`."
    )
