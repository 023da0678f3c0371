"""The page of a question: the few choices that it needs, and the rest for those who look."""

import asyncio
import shutil
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from nicegui import ui

from inoculum.core.errors import InputError
from inoculum.core.options import DataOptions, RecordOptions, RunOptions, TableOptions
from inoculum.io.reach import is_reachable
from inoculum.web.opened import Opened
from inoculum.web.options import NEWER, Option, options_for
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
from inoculum.web.steps import steps_for
from inoculum.web.workspace import locate, new_folder, own_path, relative, slug

_MOST_OFFERED = 4
_PURPOSES = ("For this question", "For reading the data", "For the run")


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
        options = self._options()
        front = dict.fromkeys([*self.question.asks, error.option if error else None])
        earlier = self._earlier_results()
        latest = {option: relative(next(iter(paths))) for option, paths in earlier.items()}
        first = {**latest, **self._defaults(), **typed}
        self.form = Form(options, first, opened.choices, opened.path.parent)
        with box("stack slim"):
            with box("card"):
                with box("line"):
                    icon("folder" if opened.path.is_dir() else "description")
                    with box("grow"):
                        text(opened.path.name, tag="strong")
                        text(" · ".join(opened.summary), "muted")
                    link("See and correct the data", data_address(opened.path))
                self.trouble = box()
                for option in (name for name in front if name and name in options):
                    self.form.add([option], self.question.asks)
                    self._offer(option, earlier.get(option, {}))
                with box("line"):
                    self.button = ui.button("Start", on_click=self._start, icon="o_play_arrow")
                    text("You may leave the page while it runs.", "muted")
            with ui.expansion("More options").classes("card"):
                for title, names in groupby([x for x in options if x not in front], _purpose):
                    text(title, tag="h2")
                    with box("fields"):
                        self.form.add(names)
        self._show(error or opened.error)

    def _options(self) -> dict[str, Option]:
        """One for the other kind of data would be refused."""
        question = self.question
        own, other = (RecordOptions, TableOptions)[:: 1 if self.opened.is_records else -1]
        foreign = {*vars(other()), question.data_option} - set(vars(own()))
        options = options_for(question.request) | {NEWER.name: NEWER}
        names = [x for x in options if x not in foreign and (x != NEWER.name or x in question.asks)]
        return {
            name: options[name]
            for name in sorted(names, key=lambda x: _PURPOSES.index(_purpose(x)))
        }

    def _defaults(self) -> dict[str, str]:
        opened, question = self.opened, self.question
        defaults: dict[str, str] = {}
        if question.feeds and hasattr(question.request, "compounds"):
            found = compounds_file(opened.edits)
            defaults |= {"compounds": relative(found)} if found else {}
        running = opened.path.with_name("running.csv")
        if "running" in question.asks and running != opened.path and is_reachable(running):
            defaults |= {"running": relative(running)} if running.exists() else {}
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
            steps = await asyncio.to_thread(
                steps_for, self.question, self.opened.path, typed, folder
            )
            Run(folder, self.name, relative(self.opened.path), typed).start(steps)
        except InputError as error:
            if folder:
                shutil.rmtree(folder)
            self._show(error)
            self.button.enable()
        else:
            ui.navigate.to(result_address(folder))


def _purpose(option: str) -> str:
    return _PURPOSES[hasattr(DataOptions, option) + hasattr(RunOptions, option)]
