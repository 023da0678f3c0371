"""A table as its own cells, marked with what was made of them. Pointing at one corrects it."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from nicegui import events, ui

from inoculum.core.errors import InputError
from inoculum.data.reading import Block, Column
from inoculum.data.roles import NUMBER_ROLES
from inoculum.data.vocabulary import HOURS
from inoculum.io.cells import Grid, read_grids
from inoculum.io.content import file_of
from inoculum.io.tables.columns import number_text
from inoculum.io.workbook import column_letters, column_number
from inoculum.web import cell_marks
from inoculum.web.cell_marks import DATA, HEADER, LEFT_OUT, Worksheet, roles_of
from inoculum.web.opened import Opened
from inoculum.web.pages.grids import focused, grid, refill
from inoculum.web.pages.parts import Change, box, having, quiet_button, text

_ROLES = {
    "time": "time",
    "batch": "batch",
    "number": "number",
    "amount": "amount (never negative)",
    "count": "count (whole numbers)",
    "part": "part of a whole",
    "constant": "constant within a batch",
    "category": "category",
    "identifier": "identifier (not learned from)",
    LEFT_OUT: "left out",
}
_KEY = (HEADER, "time", "batch", "number", "constant", "category", "identifier", LEFT_OUT)
_HEAD, _TAIL = 300, 40  # rows that are shown; summaries come last
_MOST_CELLS = 34_000
_MOST_WORDS, _MOST_FILES = 12, 60
_CELL = {
    ":valueGetter": "cell => cell.data.cells[cell.colDef.context]",
    ":cellClass": "cell => 'is-' + cell.data.kinds[cell.colDef.context]",
    "sortable": False,
    "cellDataType": False,
}


class TableEditor:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.grids: dict[tuple[Path, str | None], list[Grid]] = {}
        self.sheets: list[Worksheet] = []
        self.column: str | None = None
        self.cell: tuple[int, int] | None = None
        with box("card", "section") as self.card:
            with box("line"):
                self.view = ui.toggle(["Your cells", "As understood"], value="Your cells")
                self.view.props("no-caps unelevated dense").on_value_change(self._draw)
                self.place = ui.select({}, label="Showing", on_change=self._turn).classes("wide")
                self.alone = quiet_button("Read only this worksheet", self._read_alone)
            self.grid = grid({"defaultColDef": _CELL}, "Cells of the table").classes("cells")
            self.grid.on("cellFocused", self._point, js_handler=f"() => {{ {focused(self.grid)} }}")
            with box("line key") as self.key:
                for kind in _KEY:
                    text(kind.replace("-", " "), f"is-{kind}", "span")
                self.cut = text("", "muted", "span")
            with box("panel") as self.panel:
                with box("line"):
                    self.chooser = ui.select([], label="Column", with_input=True).classes("wide")
                    self.role = ui.select(_ROLES, label="Role").classes("wide")
                    self.meaning = box("line")
                self.words = box("line")
                self.rows = box("line")
        self.chooser.on_value_change(lambda event: self._choose(event.value))
        self.role.on_value_change(self._set_role)

    @property
    def choices(self) -> dict[str, list[str]]:
        names = [x.grid.sheet for x in self.sheets if x.file == file_of(self.opened.path)]
        return {"sheet": list(filter(None, names))}

    @property
    def sheet(self) -> Worksheet | None:
        """The one in view; none while the understood table is."""
        is_shown = self.sheets and self.view.value == "Your cells"
        return self.sheets[self.place.value or 0] if is_shown else None

    async def show(self, opened: Opened) -> None:
        self.opened, is_first = opened, not self.sheets
        self.sheets = await asyncio.to_thread(self._worksheets)
        self.card.set_visibility(bool(self.sheets or opened.table))
        used = [any(block.use == "samples" for block in x.blocks) for x in self.sheets]
        titles = {
            at: (x.grid.sheet or x.file.name) + " (not read)" * _is_unused(x)
            for at, x in enumerate(self.sheets)
        }
        at = used.index(True) if is_first and any(used) else self.place.value
        self.place.set_options(titles, value=at if at in titles else next(iter(titles), None))
        self.view.set_visibility(bool(self.sheets and opened.table))
        if not opened.table:
            self.view.value = "Your cells"
        names = list(dict.fromkeys([*opened.columns, *self._ignored]))
        self.chooser.set_options(names, value=self.column if self.column in names else None)
        self._draw()
        self._choose(self.chooser.value)

    @property
    def _ignored(self) -> Sequence[str]:
        return self.opened.edits.options.get("ignore", ()) if self.opened.table else ()

    def _worksheets(self) -> list[Worksheet]:
        opened, table = self.opened, self.opened.table
        files = [Path(name) for name in table.checksums] if table else [file_of(opened.path)]
        blocks, sheets = table.reading.blocks if table else (), []
        for file in files[:_MOST_FILES]:
            own = [block for block in blocks if Path(block.file).name == file.name]
            for one in self._grids_of(file) if own or not table else ():
                mine = [block for block in own if block.sheet == one.sheet]
                sheets.append(Worksheet(file, one, mine, table, self._ignored))
        return sheets

    def _grids_of(self, file: Path) -> list[Grid]:
        with suppress(InputError):
            saved = self.opened.edits.options
            options = replace(self.opened.options, encoding=saved.get("encoding"), sheet=None)
            if (key := (file, options.encoding)) not in self.grids:
                self.grids[key] = read_grids(file, options)[0]
            return self.grids[key]
        return []

    def _turn(self) -> None:
        self.cell = None
        self._draw()

    def _draw(self) -> None:
        sheet, table = self.sheet, self.opened.table
        self.place.set_visibility(bool(sheet) and len(self.sheets) > 1)
        chosen = self.opened.edits.options.get("sheet") if table else None
        is_other = (
            sheet and sheet.grid.sheet in self.choices["sheet"] and sheet.grid.sheet != chosen
        )
        self.alone.set_visibility(bool(is_other) and len(self.choices["sheet"]) > 1)
        for part in (self.panel, self.key):
            part.set_visibility(bool(table))
        if not (sheet or table):
            return
        height, width = sheet.grid.cells.shape if sheet else table.frame.shape  # type: ignore[union-attr]
        rows = sorted({*range(min(height, _HEAD)), *range(max(height - _TAIL, 0), height)})
        columns = range(min(width, _MOST_CELLS // len(rows)))
        is_cut = len(rows) < height or len(columns) < width
        self.cut.text = (
            f"Shown: {len(rows)} of {height:,} rows, {len(columns)} of {width:,} columns" * is_cut
        )
        titles, cells, kinds = (self._own_cells if sheet else self._understood)(rows, columns)
        lengths = [max(len(line[at]) for line in [titles, *cells[:40]]) for at in columns]
        definitions = [
            {"colId": column_letters(at), "headerName": titles[at], "context": at + 1}
            | {"minWidth": min(max(24 + 7 * lengths[at], 64), 190), "maxWidth": 240, "flex": 1}
            for at in columns
        ]
        is_turned = any(block.layout == "columns" for block in sheet.blocks) if sheet else False
        numbers = {"colId": "row", "headerName": "", "context": 0, "pinned": "left"}
        numbers["width"] = 120 if is_turned else 58
        data = [
            {
                "id": str(row),
                "cells": [_titled(str(row + 1), marks * is_turned), *line],
                "kinds": ["address", *marks],
            }
            for row, line, marks in zip(rows, cells, kinds, strict=True)
        ]
        refill(self.grid, [numbers, *definitions], data)
        self.grid.run_grid_method("refreshCells", {"force": True})  # a mark can change alone
        self._show_rows()

    def _own_cells(self, rows: Sequence[int], columns: range) -> tuple[list, list, list]:
        sheet = self.sheet
        assert sheet
        marks = [[sheet.mark(row, at) for at in columns] for row in rows]
        kinds = [[mark.kind for mark in line] for line in marks]
        titles = [_titled(column_letters(at), [line[at] for line in kinds]) for at in columns]
        cells = [
            [sheet.shown(row, at, line[at]) for at in columns]
            for row, line in zip(rows, marks, strict=True)
        ]
        return titles, cells, kinds

    def _understood(self, rows: Sequence[int], columns: range) -> tuple[list, list, list]:
        table = self.opened.table
        assert table
        frame, roles = table.frame.iloc[list(rows), : len(columns)], roles_of(table)
        cells = frame.map(lambda x: f"{x:.6g}" if isinstance(x, float) else x, na_action="ignore")
        kinds = [[roles[name] for name in frame]] * len(rows)
        return list(frame), cells.astype(object).fillna("").to_numpy().tolist(), kinds

    def _point(self, event: events.GenericEventArguments) -> None:
        row, letters = event.args
        if not self.opened.table:
            return
        at, sheet = 0 if letters == "row" else column_number(letters), self.sheet
        self.cell = (int(row), at) if sheet else None
        name = sheet.mark(int(row), at).column if sheet else self.opened.columns[at]
        if name in self.chooser.options and letters != "row":
            self.chooser.value = name
        self._show_rows()

    def _role_of(self, name: str | None) -> str | None:
        table = self.opened.table
        if name in self._ignored:
            return LEFT_OUT
        return roles_of(table).get(name) if table and name else None

    def _choose(self, name: str | None) -> None:
        self.column, table, edits = name, self.opened.table, self.opened.edits
        self.role.value = role = self._role_of(name)
        self.role.set_enabled(bool(role))
        self.words.clear()
        with self.meaning.clear():
            if not (name and table):
                text("Click a cell to correct its column or its row.", "muted")
            elif role == "time" and (time := table.reading.time):
                unit = ui.select(list(HOURS), label="Unit", value=time.unit or None).classes(
                    "narrow"
                )
                unit.on_value_change(
                    lambda e: self.change(partial(edits.set_time, replace(time, unit=e.value)))
                )
            elif role in (*NUMBER_ROLES, "constant") and name in table.roles.numbers:
                self._show_meaning(name, table.reading.columns.get(name, Column()))

    def _show_meaning(self, name: str, column: Column) -> None:
        edits = self.opened.edits

        def set_word(word: str, typed: str) -> None:
            try:
                value = float(typed.replace(",", ".")) if typed else math.nan
            except ValueError as error:
                message = f"'{typed}' is not a number.\nGive one, or leave it empty for a gap."
                raise InputError(message) from error
            words = edits.reading.columns.get(name, Column()).words
            edits.set_column(
                name, words={**words, word: value if math.isfinite(value) else math.nan}
            )

        self._entry("Unit", column.unit or "", lambda x: edits.set_column(name, unit=x or None))
        with self.words:
            for word, value in list(column.words.items())[:_MOST_WORDS]:
                shown = "" if math.isnan(value) else number_text(value)
                entry = self._entry(f"“{word}” counts as", shown, partial(set_word, word))
                having(entry, placeholder="a gap").classes(replace="wide")

    def _entry(self, label: str, value: str, edit: Callable[[str], None]) -> ui.input:
        entry = ui.input(label, value=value).classes("narrow")
        return entry.on("change", lambda event: self.change(partial(edit, event.args.strip())))

    async def _set_role(self) -> None:
        name, role, edits = self.column, self.role.value, self.opened.edits
        if not name or role in (None, self._role_of(name)):
            return
        ignored = [other for other in self._ignored if other != name] + [name] * (role == LEFT_OUT)

        def edit() -> None:
            edits.set_options({"ignore": ignored or None}, records=False)
            edits.set_column(name, role=None if role == LEFT_OUT else role)

        await self.change(edit)

    def _show_rows(self) -> None:
        sheet, table = self.sheet, self.opened.table
        with self.rows.clear():
            if not (sheet and table and self.cell):
                return
            (row, column), mark = self.cell, sheet.mark(*self.cell)
            if mark.kind == LEFT_OUT:
                text(
                    f"{column_letters(column)}{row + 1} is left out, as it {mark.reason}.", "muted"
                )
            block = sheet.block_near(row, column)
            if not (block and file_of(self.opened.path).is_file()):
                return

            def offer(words: str, changed: Block) -> None:
                blocks = tuple(changed if x == block else x for x in table.reading.blocks)
                edit = partial(self.opened.edits.set_blocks, blocks)
                quiet_button(words, partial(self.change, edit))

            if not cell_marks.holds_row(block, row):
                offer(f"Keep row {row + 1}", cell_marks.with_row_kept(block, row))
            elif mark.kind != HEADER:
                offer(f"Leave out row {row + 1}", cell_marks.with_row_left_out(block, row))
            if block.layout == "rows" and block.header != (str(row + 1),):
                offer(f"Make row {row + 1} the header", cell_marks.with_header_in(block, row))

    async def _read_alone(self) -> None:
        assert self.sheet
        values = {"sheet": self.sheet.grid.sheet}
        await self.change(partial(self.opened.edits.set_options, values, records=False))


def _titled(address: str, kinds: Sequence[str]) -> str:
    """With the role of its cells, if they have just one."""
    roles = set(kinds) - {"", HEADER, LEFT_OUT, DATA}
    return f"{address} · {roles.pop()}" if len(roles) == 1 else address


def _is_unused(sheet: Worksheet) -> bool:
    return bool(sheet.table) and all(block.use == "none" for block in sheet.blocks)
