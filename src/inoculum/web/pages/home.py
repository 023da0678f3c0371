"""The first page, and the list of results."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

import inoculum
from inoculum.core.errors import InputError
from inoculum.io.reach import confinement
from inoculum.web.libraries import libraries
from inoculum.web.pages.parts import (
    Query,
    ask_address,
    box,
    data_address,
    having,
    heading,
    icon,
    link,
    problem,
    result_address,
    text,
    tile,
    waiting,
)
from inoculum.web.pages.picker import Picker, drop_zone
from inoculum.web.questions import QUESTIONS
from inoculum.web.runs import Run, runs
from inoculum.web.workspace import own_path

_RECENT = 5
_SETTLING = 0.5  # seconds for the first page to be painted


class _Example(NamedTuple):
    title: str
    about: str
    icon: str
    data: str  # within what `simulate` writes


_EXAMPLES = {
    "hplc": _Example("HPLC runs", "Fermentations, with standards", "show_chart", "runs"),
    "gcims": _Example("GC-IMS spectra", "Pure and mixed cultures", "blur_on", ""),
    "counts": _Example(
        "A table of batches", "pH, sugar and taxa, with gaps", "table_chart", "batches.csv"
    ),
}


async def start(_: Query) -> None:
    about = "Open spectra, chromatograms or a table. They stay on this computer, unchanged."
    heading("What did you measure?", about)
    with box("split"):
        with box("card", "section"):
            text("On this computer", tag="h2")
            Picker(_open)
        with box("stack", "aside"):
            drop_zone(_open)
            with box("tiles", "section"):
                text("Or try simulated data", tag="h2")
                for kind, example in _EXAMPLES.items():
                    made = tile(example.title, example.about, example.icon)
                    made.on("click", partial(_open_example, kind), [])
    if found := runs():
        with box("card", "section"):
            with box("line"):
                text("Recent results", "grow", "h2")
                link(f"All {len(found)}", "/results").set_visibility(len(found) > _RECENT)
            _run_list(found[:_RECENT])
    # While the user looks for the data, all that will show it is loaded.
    await ui.context.client.connected()
    await asyncio.sleep(_SETTLING)
    ui.run_javascript("import('nicegui-aggrid').then(() => import('nicegui-plotly'))")
    await libraries()


async def all_results(_: Query) -> None:
    heading("Results", f"Each is an ordinary folder in {own_path()}.")
    with box("card"):
        if found := runs():
            _run_list(found)
        else:
            text("There are none yet.", "muted")
            link("Open data, and ask a question", "/")


def _open(path: Path) -> None:
    """A model and a result are no data, and each has a better page."""
    if path.suffix == ".inoculum":
        ui.navigate.to(ask_address("predict", model=path))
    elif path in (run.folder for run in runs()):
        ui.navigate.to(result_address(path))
    else:
        ui.navigate.to(data_address(path))


async def _open_example(kind: Any) -> None:
    with ui.dialog(value=True).props("persistent") as dialog, box("card"):
        try:
            folder = own_path("examples", f"simulated-{kind}")
            with waiting("Simulating…"):
                await libraries()
                if not folder.exists():
                    await asyncio.to_thread(lambda: inoculum.simulate(kind, folder, jobs=1))
        except InputError as error:
            problem(error)
            dialog.props(remove="persistent")
        else:
            _open(folder / _EXAMPLES[kind].data)


def _run_list(found: Sequence[Run]) -> None:
    with box("runs"):
        for run in found:
            question = QUESTIONS[run.question]
            with having(box("entry", "a"), href=result_address(run.folder)):
                icon(question.icon)
                with box("grow", "span"):
                    text(f"{question.title} ", tag="strong")
                    text((confinement() / run.data).name, "muted", "span")
                state = text(run.state, f"state {run.state}", "span")
                text(f"{run.moment:%d %b %Y, %H:%M}", "muted", "time")
            if run.state == "running":
                _follow(run, state)


def _follow(run: Run, label: TextElement) -> None:
    def look() -> None:
        if (state := Run.read(run.folder).state) != "running":
            label.classes(replace=f"state {state}").set_text(state)
            timer.cancel()

    timer = ui.timer(1, look)
