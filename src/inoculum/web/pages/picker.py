"""Choosing data: a file or folder on this computer, or small files that are dropped."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from nicegui import events, ui

from inoculum.core.errors import InputError
from inoculum.io.reach import confinement, is_reachable
from inoculum.web.guard import UPLOAD_BYTES, UPLOAD_MB
from inoculum.web.pages.parts import box, having, icon, problem, quiet_button, size_of, text
from inoculum.web.workspace import locate, new_folder

_MOST_LISTED = 200


class Picker:
    """The folders and files under the app's folder. It starts where the last one was left."""

    last: Path | None = None

    def __init__(self, on_pick: Callable[[Path], Any], start: Path | None = None) -> None:
        self.on_pick = on_pick
        places = filter(None, (start, self.last, confinement()))
        self.folder = next(place for place in places if is_reachable(place) and place.is_dir())
        with box("picker"):
            self.crumbs = having(box("crumbs", "nav"), aria_label="Folders above")
            self.typed = ui.input(placeholder="Find a name here, or paste a path and press Enter")
            having(self.typed, aria_label="Name or path")
            self.typed.on_value_change(self._list)
            self.typed.on("keydown.enter", self._enter, [])
            self.entries = having(box("entries"), tabindex=-1)
            with box("line end"):
                self.count = text("", "muted grow")
                ui.button("Open this folder", on_click=lambda: on_pick(self.folder))
        self._list()

    def _go(self, path: Path) -> None:
        if not path.is_dir():
            self.on_pick(path)
            return
        Picker.last = self.folder = path
        self.typed.value = ""
        self._list()
        ui.run_javascript(f"getHtmlElement({self.entries.id}).focus()")

    def _enter(self) -> None:
        typed = self.typed.value.strip().strip('"')
        try:
            path = locate(str(self.folder / os.path.expanduser(typed)))  # noqa: PTH111
            found = [path] if typed and os.path.exists(path) else self._found(typed)  # noqa: PTH110
            if not found:
                raise InputError(f"Nothing here is named {typed}.")
        except InputError as error:
            with self.entries.clear():
                problem(error)
            return
        if len(found) == 1:
            self._go(found[0])

    def _found(self, typed: str) -> list[Path]:
        """Folders first. Names that are not Unicode cannot be sent to a browser."""
        try:
            paths = [
                path
                for path in locate(str(self.folder)).iterdir()
                if typed.strip().casefold() in path.name.casefold()
                and not path.name.startswith((".", "~$"))
                and path.name.encode(errors="ignore").decode() == path.name
                and (is_reachable(path) and path.exists() if path.is_symlink() else True)
            ]
            return sorted(paths, key=lambda path: (not path.is_dir(), path.name.casefold()))
        except OSError as error:
            raise InputError(f"{self.folder} cannot be opened: {error.strerror}.") from error

    def _list(self) -> None:
        above = [x for x in (self.folder, *self.folder.parents) if x.is_relative_to(confinement())]
        with self.crumbs.clear():
            for folder in reversed(above):
                quiet_button(folder.name or str(folder), lambda folder=folder: self._go(folder))
        with self.entries.clear():
            try:
                typed = self.typed.value or ""
                is_path = bool({"/", os.sep} & set(typed))
                paths = [] if is_path else self._found(typed)
            except InputError as error:
                problem(error)
                return
            for path in paths[:_MOST_LISTED]:
                with box("entry", "button").on("click", lambda path=path: self._go(path), []):
                    icon("folder" if path.is_dir() else "description")
                    text(path.name, "grow", "span")
                    text("" if path.is_dir() else size_of(path), "muted", "span")
            if not paths:
                text("Press Enter to go there." if is_path else "Nothing is here.", "muted empty")
        shown = f"The first {_MOST_LISTED} of {len(paths):,}" * (len(paths) > _MOST_LISTED)
        self.count.text = shown or "Click a file, or open a whole folder of runs."


def drop_zone(on_pick: Callable[[Path], Any]) -> None:
    """One file is picked itself, and several as the folder that they are copied to."""

    async def keep(event: events.MultiUploadEventArguments) -> None:
        try:
            folder = new_folder("dropped", date.today().isoformat())
            paths = [folder / Path(file.name).name for file in event.files]
            for file, path in zip(event.files, paths, strict=True):
                await file.save(path)
        except (InputError, OSError) as error:
            refuse(f"The files could not be kept.\n{error}")
            return
        upload.reset()
        on_pick(paths[0] if len(paths) == 1 else folder)

    def refuse(message: str) -> None:
        upload.reset()
        with refusal.clear():
            problem(InputError(message))

    upload = ui.upload(multiple=True, auto_upload=True, on_multi_upload=keep).classes("drop")
    # All or none: a study must not lose its last files unnoticed.
    upload.props(
        f':filter="files => files.reduce((n, x) => n + x.size, 0) > {UPLOAD_BYTES} ? [] : files"'
    )
    upload.on_rejected(
        lambda: refuse(
            f"That is more than {UPLOAD_MB} MB.\nOpen it where it lies instead, with no limit."
        )
    )
    upload.on("failed", lambda: refuse("The files did not arrive.\nDrop them again."), [])
    upload.add_slot(
        "header",
        f"""<q-btn flat no-caps :ripple="false" :loading="props.isUploading"
                   @click="props.pickFiles">
              <q-icon name="o_file_upload" />
              <strong>Drop small files here, or choose them</strong>
              <span class="muted">They are copied. Up to {UPLOAD_MB} MB at a time.</span>
              <q-uploader-add-trigger />
            </q-btn>""",
    )
    refusal = box()


async def picked(title: str, start: Path | None = None) -> Path | None:
    """Ask for a file or folder in a dialog."""
    with ui.context.client.content, ui.dialog() as dialog, box("card dialog"):
        with box("line"):
            text(title, "grow", "h2")
            quiet_button("Close", dialog.close)
        Picker(dialog.submit, start)
        drop_zone(dialog.submit)
    path = await dialog
    if not dialog.is_deleted:
        dialog.delete()
    return path
