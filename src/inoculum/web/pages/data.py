"""The page of some data: what was understood, ways to correct it, and the questions to ask."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from inoculum.core.errors import InputError
from inoculum.core.options import DataOptions
from inoculum.io.content import suffix_of
from inoculum.io.records.reader import SHEETS
from inoculum.io.records.reading_file import RECORD_OPTIONS
from inoculum.io.tables.reading_file import SAVED_OPTIONS
from inoculum.web.opened import Opened, edited, open_data
from inoculum.web.options import options_for, values_for
from inoculum.web.pages.downloads import file_address
from inoculum.web.pages.form import Form, offered
from inoculum.web.pages.parts import (
    Query,
    ask_address,
    box,
    having,
    heading,
    link,
    note_list,
    problem,
    quiet_button,
    reveal,
    text,
    tile,
    waiting,
    way_down,
)
from inoculum.web.pages.picker import Picker
from inoculum.web.pages.records_editor import RecordsEditor
from inoculum.web.pages.table_editor import TableEditor
from inoculum.web.questions import suited_to
from inoculum.web.workspace import locate

_SAVED = {"reading": "Reading", "samples": "Sample sheet", "compounds": "List of compounds"}


async def show(query: Query) -> None:
    page = _DataPage(await opened_data(locate(query.get("path", ""))))
    Picker.last = page.opened.path.parent
    await page.refresh()


async def opened_data(path: Path) -> Opened:
    with waiting(f"Reading {path.name}…"):
        return await asyncio.to_thread(open_data, path)


def question_tiles(opened: Opened, past: Path | None = None) -> None:
    """If there are `past` batches, these are the running ones."""
    for name, question in suited_to(opened.traits).items():
        given = {"data": opened.path}
        if past and "running" in question.asks:
            given = {"data": past, "running": opened.path}
        tile(question.title, question.answer, question.icon, ask_address(name, **given))


class _DataPage:
    def __init__(self, opened: Opened) -> None:
        self.opened, self.lock = opened, asyncio.Lock()
        self.editor: RecordsEditor | TableEditor | None = None
        self.client = ui.context.client
        self.facts = heading(opened.path.name).props("role=status")
        way_down("Go to the questions", lambda: self.questions)
        with box("split"):
            with box("stack"):
                self.trouble = box()
                self.editing = box("stack")
                self.notes = box("card", "section")
                with ui.expansion("Other ways to read it").classes("card") as self.more:
                    self.settings = box("stack")
            with box("stack", "aside"):
                self.questions = box("tiles", "section")
                self.saved = box("tiles", "section")

    @property
    def _settable(self) -> Collection[str]:
        return RECORD_OPTIONS if self.opened.is_records else SAVED_OPTIONS

    async def change(self, edit: Callable[[], Any], *, in_form: bool = False) -> None:
        """Make an edit, and show the data as it is then read; or why it was taken back."""
        async with self.lock:
            with self.client:  # the control that asked may be replaced meanwhile
                self.facts.text = "Reading again…"
                try:
                    self.opened = await asyncio.to_thread(edited, self.opened, edit)
                except InputError as error:
                    self.facts.text = " · ".join(self.opened.summary)
                    if not (in_form and self.form.show(error, self._apply)):
                        await self.refresh()
                        with self.trouble.clear():
                            reveal(problem(error))
                else:
                    await self.refresh()

    async def refresh(self) -> None:
        if self.facts.is_deleted:  # the page was left
            return
        opened = self.opened
        kind = RecordsEditor if opened.is_records else TableEditor
        if not isinstance(self.editor, kind):
            with self.editing.clear():
                self.editor = kind(self.change)
        await self.editor.show(opened)
        if self.facts.is_deleted:
            return
        self.facts.text = " · ".join(opened.summary) or "Not read yet"
        self.notes.set_visibility(bool(opened.notes))
        with self.notes.clear():
            text("What was decided", tag="h2")
            note_list(opened.notes, self._settable)
        with self.questions.clear():
            text("Ask a question", tag="h2")
            question_tiles(opened)
            if not opened.traits:
                text("The questions appear once the data can be read.", "muted")
        self._show_saved()
        self._show_settings()

    def _show_saved(self) -> None:
        try:
            files = self.opened.edits.files
        except InputError:
            files = {}
        self.saved.set_visibility(bool(files))
        with self.saved.clear():
            text("Your changes", tag="h2")
            text("They are saved apart from your files, and apply to every question.", "muted")
            with box("line"):
                for option, path in files.items():
                    having(link(_SAVED[option], file_address(path)), download=path.name)
            with box("line"):
                quiet_button("Undo them all", self._undo, "undo")

    async def _undo(self) -> None:
        with self.client.content, ui.dialog() as dialog, box("card"):
            text("Undo all your changes to this data?", tag="h2")
            text("Your own files and earlier results stay as they are.", "muted")
            with box("line end"):
                quiet_button("Keep them", dialog.close)
                ui.button("Undo", on_click=lambda: dialog.submit(True))
        if await dialog:
            await self.change(self.opened.edits.undo)

    def _show_settings(self) -> None:
        opened, options = self.opened, options_for(DataOptions)
        names = [name for name in options if name in self._settable]
        choices = {**opened.choices, **(self.editor.choices if self.editor else {})}
        try:
            saved = opened.edits.options
        except InputError:
            saved = {}
        self.form = Form(options, saved, choices, opened.path.parent)
        error = opened.error
        with self.trouble.clear():
            if error:
                with problem(error) as shown:
                    self._ask_about(error, names, shown)
        with self.settings.clear():
            with box("fields"):
                self.form.add(name for name in names if name not in self.form.fields)
            with box("line"):
                ui.button("Apply", on_click=self._apply)
                if opened.path.is_dir() or suffix_of(opened.path) in SHEETS:
                    other = "a table" if opened.is_records else "spectra or traces"
                    edit = partial(opened.edits.set_options, {}, records=not opened.is_records)
                    quiet_button(f"Read it as {other} instead", partial(self.change, edit))

    def _ask_about(self, error: InputError, names: list[str], shown: ui.element) -> None:
        """A file that can be read in two ways is a question, and no fault."""
        if choices := offered(error, self.form.options):
            self.form.offer(error, self._apply)
            if len(choices) > 1:
                shown.classes("question")
        elif error.option in names:
            self.form.add([error.option])
            with box("line"):
                ui.button("Read it again", on_click=self._apply)

    async def _apply(self) -> None:
        typed, unset = self.form.typed, dict.fromkeys(self.form.fields)
        await self.change(
            lambda: self.opened.edits.set_options(unset | values_for(DataOptions, typed)),
            in_form=True,
        )
