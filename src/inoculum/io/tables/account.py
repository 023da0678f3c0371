"""Telling the user what became of each cell of a file that is not simply data or its header."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from inoculum.core.notes import Decision, Note, listed
from inoculum.data.reading import Block
from inoculum.io.cells import Grid
from inoculum.io.tables.sheet import SECTION, extent_of
from inoculum.io.workbook import column_letters

_LAYOUTS = {
    "columns": "a sample in each column",
    "curves-in-columns": "a curve in each column, and given a row for each curve and time",
    "curves-in-rows": "a curve in each row, and given a row for each curve and time",
    "plate": "a plate, and given a row for each well",
}


@dataclass(frozen=True)
class Account:
    """Of the `blocks` in the `grids` of the file `name`."""

    name: str
    grids: Mapping[str, Grid]
    blocks: Sequence[Block]

    def place(self, block: Block) -> str:
        whole = f"worksheet '{block.sheet}'" if len(self.grids) > 1 else self.name
        has_others = sum(one.sheet == block.sheet for one in self.blocks) > 1
        return f"{block.area} of {whole}" if has_others else whole

    def notes(self, *, is_taxa: bool = False) -> list[Note]:
        """The readers of taxa speak for the header and the comments of their own tables."""
        samples = [block for block in self.blocks if block.use == "samples"]
        joined = [block for block in self.blocks if block.use == "metadata"]
        notes: list[Note] = list(self._choice(samples))
        for block in joined if is_taxa else samples[:1] + joined:
            notes += self._layout(block)
        reasons = defaultdict(list)
        for grid in self.grids.values():
            own = [
                x for x in self.blocks if x.sheet == grid.sheet and (x.use != "none" or x.reason)
            ]
            notes += grid.notes if own else ()
            for reason, place in self._left_out(grid, own) if grid.sheet or not is_taxa else ():
                reasons[reason].append(place)
        return notes + [
            Decision(f"Left out, as it {why}: {listed(x)}.") for why, x in reasons.items()
        ]

    def _choice(self, samples: list[Block]) -> Iterator[Decision]:
        sheets = list(dict.fromkeys(block.sheet for block in samples))
        if len(sheets) > 1:
            what = (
                f"Read as one table, since they are alike: worksheets {listed(map(repr, sheets))}."
            )
            yield Decision(what, change="`--sheet` reads one alone.")
        elif sheets and len(self.grids) > 1:
            what = f"Read worksheet '{sheets[0]}' of {self.name}."
            yield Decision(what, change="`--sheet` picks another.")
        if len(samples) > len(sheets) == 1:
            areas = listed(block.area for block in samples)
            yield Decision(f"Read as one table, since they are alike: {areas}.")

    def _layout(self, block: Block) -> Iterator[Decision]:
        place = self.place(block)
        if block.layout != "rows":
            change = "`--layout rows` reads it as it stands." if block.use == "samples" else ""
            yield Decision(f"Read {place} as {_LAYOUTS[block.layout]}.", change=change)
        elif not block.header:
            why = "Its first row is like the others."
            yield Decision(f"No header was found in {place}, so its columns are numbered.", why)
        elif len(block.header) > 1:
            yield Decision(f"Rows {listed(block.header)} of {place} together name the columns.")
        if stated := listed(self._row(block, block.units)):
            yield Decision(f"The row under the header was taken as units: {stated}.")
        if rows := listed(block.headings):
            yield Decision(f"The headings in rows {rows} name the rows below them, in '{SECTION}'.")

    def _left_out(self, grid: Grid, blocks: list[Block]) -> Iterator[tuple[str, str]]:
        """Each reason, with a place that it is for."""
        if not blocks:
            yield "holds no table", f"worksheet '{grid.sheet}'"
            return
        within = f" of '{grid.sheet}'" if len(self.grids) > 1 else ""
        for block in blocks:
            if block.use == "none":
                yield block.reason, self.place(block)
                continue
            for address, reason in block.left_out.items():
                label = "".join(f" ({cell[:20]})" for cell in self._row(block, address)[:1])
                yield (
                    reason,
                    f"{'row' if address.isdecimal() else 'column'} {address}{within}{label}",
                )
        for area in _outside(grid, blocks):
            yield "stands outside the table", area + within

    def _row(self, block: Block, address: str) -> list[str]:
        """Its cells that are not empty; none if the address is that of a column."""
        row = int(address) if address.isdecimal() else 0
        cells = self.grids[block.sheet].cells[max(row - 1, 0) : row, extent_of(block)[1]]
        return [cell for cell in cells.ravel() if cell]


def _outside(grid: Grid, blocks: list[Block]) -> Iterator[str]:
    """The runs of rows that have cells in none of the blocks."""
    outside = np.ones(grid.cells.shape, bool)
    for block in blocks:
        outside[extent_of(block)] = False
    outside[outside] = grid.cells[outside] != ""
    rows = np.flatnonzero(outside.any(axis=1)).tolist()
    for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        own = [row for _, row in run]
        columns = np.flatnonzero(outside[own].any(axis=0)).tolist()
        first, last = (f"{column_letters(columns[at])}{own[at] + 1}" for at in (0, -1))
        yield first if first == last else f"{first}:{last}"
