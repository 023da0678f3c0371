"""The records of a study: a viewer, and their sample sheet in a grid."""

import asyncio
from collections.abc import Callable
from functools import reduce

import pandas as pd
from nicegui import events, ui

from inoculum.core.errors import InputError
from inoculum.data.records import HEADER
from inoculum.io.records.sheet import RECORD_ROLES
from inoculum.web.opened import Opened
from inoculum.web.pages.grids import focused, grid, refill
from inoculum.web.pages.parts import Change, box, problem, quiet_button, text
from inoculum.web.pages.viewer import Viewer
from inoculum.web.sample_sheet import checked_sheet, own_sheet, pasted, sheet_of, with_column

# Browsers aim a paste at the selection, and not at the cell in focus. One that is being typed in
# takes a single value itself.
_PASTING = r"""document.onpaste = event => {
    const cell = document.activeElement, text = event.clipboardData.getData('text/plain');
    const isTyping = cell.matches('input[type=text]') && !/[\t\n]./.test(text);
    if (isTyping || !cell.closest('.sheet')) return;
    event.preventDefault();
    cell.closest('.sheet').dispatchEvent(new CustomEvent('pasted', {detail: text}));
}"""


class RecordsEditor:
    def __init__(self, change: Change) -> None:
        self.change, self.sheet = change, pd.DataFrame()
        self.unsaved = False
        self.choices: dict[str, list[str]] = {}
        self.viewer = Viewer(change)
        with box("card", "section") as self.card:
            with box("line"):
                with box("grow"):
                    text("Labels, groups and roles", tag="h2")
                    text(
                        "Tick a record to draw it. Type in a cell, or paste from Excel.",
                        "muted",
                    )
                self.name = ui.input("New column").classes("narrow")
                self.name.on("keydown.enter", self._add_typed_column)
                quiet_button("Add", self._add_typed_column, "add")
            self.trouble = box()
            self.grid = grid(
                {
                    "defaultColDef": {"sortable": False, "cellDataType": False, "minWidth": 90},
                    "rowSelection": {"mode": "multiRow", "headerCheckbox": False},
                    "selectionColumnDef": {"pinned": "left", "width": 44},
                    "stopEditingWhenCellsLoseFocus": True,
                    "enterNavigatesVerticallyAfterEdit": True,
                },
                "Sample sheet",
            ).classes("sheet")
        self.grid.on("cellValueChanged", self._set_cell, ["rowId", "colId", "newValue"])
        self.grid.on("rowSelected", self._tick, ["rowId", "source"])
        self.grid.on("gridReady", self._mark_ticks, [])
        stop = f"getElement({self.grid.id}).api.stopEditing(true);"
        handler = f"event => {{ {stop} {focused(self.grid, 'event.detail')} }}"
        self.grid.on("pasted", self._paste, js_handler=handler)
        ui.run_javascript(_PASTING)

    async def show(self, opened: Opened) -> None:
        self.opened = opened
        self.trouble.clear()
        await self.viewer.show(opened)
        try:
            sheet = await asyncio.to_thread(sheet_of, opened)
        except InputError:  # the page says why
            self.card.set_visibility(False)
            return
        if self.unsaved:  # typing has outrun the reading, which will follow again
            return
        has_standards = (sheet["role"] == "standard").any()
        self.sheet = reduce(with_column, self.viewer.compounds if has_standards else [], sheet)
        self.card.set_visibility(True)
        own = own_sheet(opened)
        if (
            own
            and own.exists()
            and "samples" in opened.edits.files
            and opened.edits.is_older_than(own, "samples")
        ):
            with self.trouble:
                problem(
                    InputError(
                        f"{own.name} has changed since you edited this grid, and the grid is used."
                        "\nTo use the file again, undo your changes."
                    )
                )
        self._fill()

    def _fill(self) -> None:
        sheet = self.sheet
        columns = [
            {
                "field": f"c{at}",
                "headerName": name,
                "editable": bool(at) and not name.startswith(HEADER),
                "minWidth": min(36 + 7 * max(len(name), sheet[name].str.len().max(), 8), 260),
                "flex": 1,
            }
            for at, name in enumerate(sheet)
        ]
        columns[0] |= {"pinned": "left", "width": columns[0]["minWidth"], "flex": 0}
        roles = {"cellEditor": "agSelectCellEditor", "cellEditorParams": {"values": RECORD_ROLES}}
        columns[sheet.columns.get_loc("role")] |= roles
        rows = [
            {"id": file} | {f"c{at}": cell for at, cell in enumerate([file, *cells])}
            for file, *cells in sheet.itertuples(index=False)
        ]
        is_ready = bool(self.grid.options["columnDefs"])
        refill(self.grid, columns, rows)
        if is_ready:
            self._mark_ticks()

    def _mark_ticks(self) -> None:
        self.grid.run_grid_method("deselectAll", "all", "api")
        for file in set(self.viewer.files) & set(self.sheet.get("file", ())):
            self.grid.run_row_method(file, "setSelected", True)

    async def _tick(self, event: events.GenericEventArguments) -> None:
        if not event.args["source"].startswith("api"):
            await self.viewer.toggle(event.args["rowId"])
            self._mark_ticks()

    async def _edit(self, edit: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
        try:
            self.sheet = checked_sheet(edit(self.sheet))
        except InputError as error:
            with self.trouble.clear():
                problem(error)
            return
        if not self.unsaved:
            self.unsaved = True
            await self.change(self._save)

    def _save(self) -> None:
        self.unsaved = False
        self.opened.edits.save_table("samples", self.sheet)

    def _place(self, file: str, column: str) -> tuple[int, int]:
        return list(self.sheet["file"]).index(file), int(column[1:]) if column[1:].isdigit() else 0

    async def _set_cell(self, event: events.GenericEventArguments) -> None:
        def edit(sheet: pd.DataFrame) -> pd.DataFrame:
            sheet = sheet.copy()
            place = self._place(event.args["rowId"], event.args["colId"])
            sheet.iloc[place] = (event.args.get("newValue") or "").strip()
            return sheet

        await self._edit(edit)

    async def _paste(self, event: events.GenericEventArguments) -> None:
        file, column, cells = event.args
        await self._edit(lambda sheet: pasted(sheet, cells, *self._place(file, column)))

    async def _add_typed_column(self) -> None:
        name, self.name.value = self.name.value.strip(), ""
        await self._edit(lambda sheet: with_column(sheet, name))
