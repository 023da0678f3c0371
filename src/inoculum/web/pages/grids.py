"""The grid of cells that tables and sample sheets share."""

from typing import Any

from nicegui import ui

from inoculum.web.pages.parts import having


def grid(options: dict[str, Any], label: str) -> ui.aggrid:
    """Key its columns by names of your own: NiceGUI runs any key that begins with a colon."""
    shared = {
        "rowHeight": 28,
        "headerHeight": 32,
        "suppressMovableColumns": True,
        "animateRows": False,
        "tooltipShowDelay": 400,
        ":getRowId": "row => row.data.id",
        # The arrow keys move within the grid, so Tab may leave it.
        ":tabToNextCell": "move => move.editing && move.nextCellPosition",
        ":tabToNextHeader": "() => false",
    }
    made = ui.aggrid(shared | {"columnDefs": [], "rowData": []} | options, auto_size_columns=False)
    return having(made, role="group", aria_label=label)


def refill(shown: ui.aggrid, columns: list[dict[str, Any]], rows: list[dict[str, Any]]) -> None:
    """Change what a grid holds, but not where it is scrolled to, nor which cell has the focus."""
    is_new, content = not shown.options["columnDefs"], {"columnDefs": columns, "rowData": rows}
    if is_new:
        shown.style(f"--rows: {len(rows)}")
        shown.options.update(content)
    else:
        shown.run_grid_method("updateGridOptions", content)


def focused(shown: ui.aggrid, *more: str) -> str:
    """JavaScript that emits the row's id and the column's of the cell in focus, and `more`."""
    return f"""
        const api = getElement({shown.id}).api, cell = api.getFocusedCell();
        const row = cell && api.getDisplayedRowAtIndex(cell.rowIndex);
        if (row) emit([row.id, cell.column.getColId(), {", ".join(more)}]);
    """
