"""The page of a question: the few choices that it needs, and the rest for those who look."""

import asyncio
import shutil
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions, RunOptions, TableOptions
from inoculum.web.opened import Opened
from inoculum.web.options import options_for, values_for
from inoculum.web.pages.data import opened_data
from inoculum.web.pages.form import Form
from inoculum.web.pages.parts import (
    Query,
    ask_address,
    box,
    data_address,
    heading,
    icon,
    link,
    problem,
    quiet_button,
    result_address,
    text,
)
from inoculum.web.pages.picker import Picker, drop_zone
from inoculum.web.places import compounds_file
from inoculum.web.questions import QUESTIONS
from inoculum.web.runs import Run, runs
from inoculum.web.workspace import locate, new_folder, own_path, relative, slug

_MOST_OFFERED = 4


async def show(name: str, given: Query) -> None:
    """`given` may name the `data`, a run to ask `again`, and first values of options."""
    if name not in QUESTIONS:
        raise InputError("There is no such question.")
    heading(QUESTIONS[name].title, QUESTIONS[name].answer)
    if "again" in given:
        run = Run.read(own_path(given["again"]))
        given = {**run.typed, "data": run.data}
    if "data" in given:
        Asking(name, await opened_data(locate(given.pop("data"))), given)
        return

    def go(path: Path) -> None:
        ui.navigate.to(ask_address(name, **given, data=path))

    with box("split"):
        with box("card", "section"):
            text("Which samples?", tag="h2")
            Picker(go)
        with box("stack", "aside"):
            drop_zone(go)


class Asking:
    """The form of a question. An `error` of an earlier try stands beside the thing to change."""

    def __init__(
        self, name: str, opened: Opened, typed: Mapping[str, Any], error: InputError | None = None
    ) -> None:
        self.name, self.opened, self.question = name, opened, QUESTIONS[name]
        question = self.question
        options = options_for(question.request)
        # An option for the other kind of data would be refused.
        own, other = (RecordOptions, TableOptions)[:: 1 if opened.is_records else -1]
        foreign = set(vars(other())) - set(vars(own())) - set(question.request.__annotations__)
        others = [x for x in options if x not in (question.data_option, *question.asks, *foreign)]
        front = [*question.asks, *(x for x in others if error and error.option == x)]
        rest = [name for name in others if name not in front]
        earlier = self._earlier_results()
        first = {option: relative(next(iter(paths))) for option, paths in earlier.items() if paths}
        self.form = Form(
            options, {**first, **self._defaults(), **typed}, opened.choices, opened.path.parent
        )
        with box("stack slim"):
            with box("card"):
                with box("line"):
                    icon("folder" if opened.path.is_dir() else "description")
                    with box("grow"):
                        text(opened.path.name, tag="strong")
                        text(" · ".join(opened.summary), "muted")
                    link("See and correct the data", data_address(opened.path))
                self.trouble = box()
                for option in front:
                    self.form.add([option], question.asks)
                    self._offer(option, earlier.get(option, {}))
                with box("line"):
                    self.button = ui.button("Start", on_click=self._start, icon="o_play_arrow")
                    text("You may leave the page while it runs.", "muted")
            with ui.expansion("More options").classes("card"):
                groups = {
                    "For this question": [x for x in rest if x in question.request.__annotations__],
                    "For reading the data": [
                        x for x in rest if hasattr(own, x) or hasattr(other, x)
                    ],
                    "For the run": [x for x in rest if hasattr(RunOptions, x)],
                }
                placed = {x: title for title, names in groups.items() for x in names}
                for title in groups:
                    if names := [x for x in rest if placed.get(x, next(iter(groups))) == title]:
                        text(title, tag="h2")
                        with box("fields"):
                            self.form.add(names)
        self._show(error or opened.error)

    def _defaults(self) -> dict[str, str]:
        opened, question = self.opened, self.question
        defaults: dict[str, str] = {}
        if question.feeds and hasattr(question.request, "compounds"):
            found = compounds_file(opened.edits)
            defaults |= {"compounds": relative(found)} if found else {}
        if question.command == "train" and opened.target:
            defaults["target"] = opened.target
        return defaults

    def _earlier_results(self) -> dict[str, dict[Path, Run]]:
        """For each option that takes a result, those that there are; the newest first."""
        found: dict[str, dict[Path, Run]] = {}
        for run in runs():
            name, option, output = QUESTIONS[run.question].feeds or ("", "", "")
            if name == self.name and run.state == "done" and (run.folder / output).exists():
                found.setdefault(option, {})[run.folder / output] = run
        return found

    def _offer(self, option: str, results: Mapping[Path, Run]) -> None:
        with box("line tight"):
            for path, run in list(results.items())[:_MOST_OFFERED] if len(results) > 1 else ():
                choose = partial(self.form.fields[option].set_value, relative(path))
                quiet_button(f"{Path(run.data).name}, {run.moment:%d %b %H:%M}", choose, "history")

    def _show(self, error: InputError | None) -> None:
        with self.trouble.clear():
            if not self.form.show(error, self._start) and error:
                problem(error)

    async def _start(self) -> None:
        if not self.button.enabled:
            return
        self.button.disable()
        folder = None
        try:
            stamp = f"{datetime.now():%Y-%m-%d_%H%M}"
            folder = new_folder(f"{stamp}_{self.name}_{slug(self.opened.path.stem)}")
            typed = self.form.typed
            steps = await asyncio.to_thread(self._steps, typed, folder)
            Run(folder, self.name, relative(self.opened.path), typed).start(steps)
        except InputError as error:
            if folder:
                shutil.rmtree(folder)
            self._show(error)
            self.button.enable()
        else:
            ui.navigate.to(result_address(folder))

    def _steps(self, typed: Mapping[str, Any], folder: Path) -> list[tuple[str, RunOptions]]:
        question, edits = self.question, self.opened.edits
        values = values_for(question.request, {**typed, question.data_option: relative(edits.data)})
        values = edits.in_force | values
        used = [option for option, path in edits.files.items() if values.get(option) == path]
        values |= {option: edits.copied_to(folder, option) for option in used}
        return question.steps(values, folder, is_table=not self.opened.is_records)
