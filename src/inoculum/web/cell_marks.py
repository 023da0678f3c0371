"""What a Reading made of each cell of a worksheet, and the changes that a click can make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from inoculum.data.reading import Block
from inoculum.data.roles import role_names
from inoculum.data.table import Table
from inoculum.io.cells import Grid
from inoculum.io.tables.sheet import TURNED, apply_block, area_of, extent_of, row_address, view_of
from inoculum.io.workbook import column_letters

HEADER, LEFT_OUT, DATA = "header", "left-out", "data"
BY_USER = "was marked in the app"
_LONGEST = 200  # characters of a cell that are shown


class Mark(NamedTuple):
    """`kind` is a role, or one of the three above. `column` is the table's name for the cell's."""

    kind: str
    column: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Worksheet:
    """The cells of one worksheet of `file`, and the `table` that they went into, if any."""

    file: Path
    grid: Grid
    blocks: Sequence[Block] = ()
    table: Table | None = None
    ignored: Sequence[str] = ()

    def mark(self, row: int, column: int) -> Mark:
        if not self.table:
            return Mark(DATA)
        at = self._block_at(row, column)
        if at is None:
            is_left = bool(self.grid.cells[row, column])
            return Mark(LEFT_OUT, reason="stands outside the table") if is_left else Mark("")
        block, line, place = self.blocks[at], row_address(row), column_letters(column)
        if block.use == "none":
            return Mark(LEFT_OUT, reason=block.reason or "is not used")
        if reason := block.left_out.get(line) or block.left_out.get(place):
            return Mark(LEFT_OUT, reason=reason)
        line, place = (place, line) if block.layout in TURNED else (line, place)
        name = self._names[at].get(place, "")
        if line in (*block.header, block.units, *block.headings):
            return Mark(HEADER, name)
        if line in self._dropped and block.use == "samples":
            return Mark(LEFT_OUT, reason="has no batch, or is not among the rows to keep")
        if name in self.ignored:
            return Mark(LEFT_OUT, name, BY_USER)
        return Mark(self._roles.get(name, DATA), name if name in self._roles else "")

    def shown(self, row: int, column: int, mark: Mark) -> str:
        """The cell's text. A word among numbers is followed by what it counts as."""
        cell = self.grid.cells[row, column]
        meaning = self.table.reading.columns.get(mark.column) if self.table else None
        if meaning and cell in meaning.words and mark.kind not in (HEADER, LEFT_OUT):
            value = meaning.words[cell]
            return f"{cell[:_LONGEST]} → {'gap' if math.isnan(value) else f'{value:g}'}"
        return cell[:_LONGEST]

    def block_near(self, row: int, column: int) -> Block | None:
        """The block of a cell; or else the nearest table of samples."""
        at = self._block_at(row, column)
        if at is not None and self.blocks[at].use != "none":
            return self.blocks[at]
        used = [
            pair for pair in zip(self.blocks, self._extents, strict=True) if pair[0].use != "none"
        ]
        used.sort(key=lambda pair: max(pair[1][0].start - row, row - pair[1][0].stop + 1))
        return used[0][0] if used else None

    def _block_at(self, row: int, column: int) -> int | None:
        for at, (down, across) in self._used_first:
            if down.start <= row < down.stop and across.start <= column < across.stop:
                return at
        return None

    @cached_property
    def _extents(self) -> list[tuple[slice, slice]]:
        return list(map(extent_of, self.blocks))

    @cached_property
    def _used_first(self) -> list[tuple[int, tuple[slice, slice]]]:
        return sorted(enumerate(self._extents), key=lambda x: self.blocks[x[0]].use == "none")

    @cached_property
    def _roles(self) -> dict[str, str]:
        return roles_of(self.table) if self.table else {}

    @cached_property
    def _names(self) -> list[dict[str, str]]:
        """For each block, the table's column that each of its places goes into."""
        return [{} if block.use == "none" else self._names_in(block) for block in self.blocks]

    def _names_in(self, block: Block) -> dict[str, str]:
        view = view_of(block, self.grid.cells)
        if block.layout in ("rows", "columns"):
            names = apply_block(block, self.grid, self.file).cells.columns[-len(view.places) :]
            return dict(zip(view.places, names, strict=True))
        measures = [block.measure or "value"] * len(view.places)
        if block.measures_in in block.header:
            measures = view.header[view.lines.index(block.measures_in)].tolist()
        named = dict(zip(view.places, measures, strict=True))
        if block.layout == "plate":
            return named | {view.places[0]: "well"}
        time = self.table.roles.time if self.table else None
        return named | dict.fromkeys(block.shared, "") | dict.fromkeys(block.shared[:1], time or "")

    @cached_property
    def _dropped(self) -> set[str]:
        """The lines that the table lacks, where it has a row for each line of one block."""
        table = self.table
        samples = [x for x in table.reading.blocks if x.use == "samples"] if table else []
        if not (table and table.spelling and len(samples) == 1 and samples[0] in self.blocks):
            return set()
        view = view_of(samples[0], self.grid.cells)
        lines = view.lines[view.depth :]
        if len(lines) != len(table.spelling.cells):
            return set()
        return set(lines) - {lines[at] for at in table.frame.index}


def roles_of(table: Table) -> dict[str, str]:
    """Columns that together name the batch each have that role."""
    return role_names(table.roles) | dict.fromkeys(table.reading.batch or (), "batch")


def holds_row(block: Block, row: int) -> bool:
    down = extent_of(block)[0]
    return down.start <= row < down.stop and row_address(row) not in block.left_out


def with_row_left_out(block: Block, row: int) -> Block:
    return replace(block, left_out={**block.left_out, row_address(row): BY_USER})


def with_row_kept(block: Block, row: int) -> Block:
    """Rows between it and the table stay out."""
    down, across = extent_of(block)
    top, bottom = min(down.start, row), max(down.stop - 1, row)
    between = [*range(top + 1, down.start), *range(down.stop, bottom)]
    left_out = {**block.left_out, **dict.fromkeys(map(row_address, between), BY_USER)}
    left_out.pop(row_address(row), None)
    area = area_of(top, across.start, bottom, across.stop - 1)
    return replace(block, area=area, left_out=left_out)


def with_header_in(block: Block, row: int) -> Block:
    """The table starts at that row."""
    down, across = extent_of(block)

    def is_below(address: str) -> bool:
        return not address.isdecimal() or int(address) > row + 1

    return replace(
        block,
        area=area_of(row, across.start, max(down.stop - 1, row), across.stop - 1),
        header=(row_address(row),),
        units=block.units if is_below(block.units) else "",
        headings=tuple(filter(is_below, block.headings)),
        left_out={at: why for at, why in block.left_out.items() if is_below(at)},
    )
