"""The page of a run: its progress; then its report and files, or what to change."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from nicegui import ui

from inoculum.core.errors import InputError
from inoculum.core.notes import counted
from inoculum.page.result import REPORT
from inoculum.web.opened import open_data
from inoculum.web.pages.ask import Asking
from inoculum.web.pages.data import opened_data, question_tiles
from inoculum.web.pages.downloads import SANDBOX, file_address, zip_address
from inoculum.web.pages.parts import (
    Query,
    ask_address,
    box,
    data_address,
    having,
    heading,
    icon,
    link,
    quiet_button,
    size_of,
    text,
    tile,
    way_down,
)
from inoculum.web.questions import QUESTIONS
from inoculum.web.runs import Run
from inoculum.web.workspace import locate, own_path

_PAUSE = 0.3  # seconds between looks at a running job
_STOPPED = {
    "cancelled": "You cancelled this run.",
    "interrupted": "This run stopped before it was done: the app was closed, or memory ran out.",
    "failed": "This run could not be finished. The reason stands beside the thing to change.",
}
# The frame grows with its report, so that there is one page to scroll.
_FIT = """event => {
    const frame = event.target, page = frame.contentDocument.documentElement;
    new ResizeObserver(() => requestAnimationFrame(() => {
        frame.style.height = page.offsetHeight + 2 + 'px';
    })).observe(page);
}"""


async def show(name: str, _: Query) -> None:
    run = Run.read(own_path(name))
    data = locate(run.data)
    with heading(QUESTIONS[run.question].title):
        link(data.name, data_address(data))
        text(f" · {run.moment:%d %b %Y, %H:%M}", tag="span")
    if run.state == "running":
        run = await _awaited(run)
    if run.state == "done":
        await _show_result(run)
    else:
        text(_STOPPED[run.state]).props("role=status")
        error = InputError(run.error, run.option) if run.error else None
        Asking(run.question, await opened_data(data), run.typed, error)


async def _awaited(run: Run) -> Run:
    """The run as it is when it ends."""
    with box("card slim") as card:
        with box("line"):
            stage = text("", "grow", "strong").props("role=status")
            clock = text("", "muted")
        bar = ui.linear_progress(show_value=False, size="8px").props("rounded aria-label=Progress")
        with box("line"):
            text("It goes on if you reload or leave this page.", "muted grow")
            ui.button("Cancel", on_click=run.cancel).props("outline")
    while run.state == "running":
        name, done, total = run.progress
        stage.text = f"{name}: {done} of {total}" if total > 1 else f"{name}…"
        seconds = int((run.moment.now() - run.moment).total_seconds())
        clock.text = f"{seconds // 60}:{seconds % 60:02}"
        having(bar, indeterminate=not done).value = done / max(total, 1)
        await asyncio.sleep(_PAUSE)
        run = Run.read(run.folder)
    card.delete()
    return run


async def _show_result(run: Run) -> None:
    files = run.files()
    report = next((path for path in files if path.name.endswith(REPORT)), None)
    way_down("Go to the downloads", lambda: side)
    with box("split"):
        with box("card report", "section"):
            if report:
                frame = having(box(tag="iframe"), src=file_address(report), title="Report")
                having(frame, sandbox=SANDBOX).on("load", js_handler=_FIT)
            else:
                text(run.summary, tag="pre")
        with box("stack", "aside") as side:
            following = box("tiles", "section")
            _show_files(run, files)
            _show_command(run)
    with following:
        await _show_following(run)


async def _show_following(run: Run) -> None:
    question = QUESTIONS[run.question]
    tables = [path for name in question.tables if (path := run.folder / name).exists()]
    if question.feeds or tables:
        text("Pass it on", tag="h2")
    if question.feeds:
        name, option, output = question.feeds
        address = ask_address(name, **{option: run.folder / output})
        tile(QUESTIONS[name].title, "With this result.", QUESTIONS[name].icon, address)
    for table in tables[:1]:
        tile(
            f"Open {table.name}",
            "See it first, or ask at once:",
            "table_chart",
            data_address(table),
        )
        past = locate(run.typed["like"]) / table.name if "like" in run.typed else None
        with box("tiles brief"):
            question_tiles(await asyncio.to_thread(open_data, table), past)


def _show_files(run: Run, files: Sequence[Path]) -> None:
    with box("tiles", "section"):
        text("Download", tag="h2")
        with box("files"):
            _file_links([path for path in files if path.parent == run.folder])
            _figure_links(files)
            with having(box("entry", "a"), href=zip_address(run), download=""):
                icon("folder_zip")
                text(f"All {counted(len(files), 'file')}, as a zip", "grow", "span")
        text(f"They lie in {run.folder}", "hint")


def _file_links(files: Sequence[Path]) -> None:
    for path in files:
        with having(box("entry", "a"), href=file_address(path), download=path.name):
            icon("file_download")
            text(path.name, "grow", "span")
            text(size_of(path), "muted", "span")


def _figure_links(files: Sequence[Path]) -> None:
    """Each has its numbers beside it."""
    figures = [path for path in files if path.suffix == ".svg"]
    with ui.expansion(counted(len(figures), "figure"), icon="o_image").props("dense") as shown:
        for figure in figures:
            with box("entry"):
                text(figure.stem, "grow", "span")
                for path in filter(files.__contains__, (figure, figure.with_suffix(".csv"))):
                    kind = link(path.suffix[1:].upper(), file_address(path))
                    having(kind, download=path.name, aria_label=path.name)
    shown.set_visibility(bool(figures))


def _show_command(run: Run) -> None:
    lines = "\n".join(run.commands)

    def copy() -> None:
        ui.clipboard.write(lines)
        button.text = "Copied"

    with box("tiles", "section"):
        text("Repeat it", tag="h2")
        text(lines, "command", "pre").props("tabindex=0 aria-label=Command")
        with box("line"):
            button = quiet_button("Copy the command", copy, "content_copy")
            link("Change the options", ask_address(run.question, again=run.folder.name))
