"""The pieces that every page shares. Whatever they are given is shown as text, never as markup."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from os import sep
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode

from nicegui import ui
from nicegui.elements.mixins.text_element import TextElement

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, options_in, spelled
from inoculum.io.reach import confinement
from inoculum.web.workspace import relative

Query: TypeAlias = dict[str, Any]  # what follows the ? in a page's address
# Makes an edit, and shows the data again.
Change: TypeAlias = Callable[[Callable[[], Any]], Awaitable[None]]


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def text(words: str, classes: str = "", tag: str = "p") -> TextElement:
    return TextElement(tag=tag, text=words).classes(classes)


def link(words: str, address: str, classes: str = "") -> TextElement:
    return having(text(words, classes, "a"), href=address)


def having(element: Any, **attributes: object) -> Any:
    """`props` would parse its text, and a user's could then add attributes."""
    element.props.update({name.replace("_", "-"): value for name, value in attributes.items()})
    return element


def icon(name: str) -> ui.icon:
    return ui.icon(f"o_{name}")


def quiet_button(words: str, on_click: Callable[..., Any], icon: str | None = None) -> ui.button:
    return ui.button(words, on_click=on_click, icon=icon and f"o_{icon}").props("flat dense")


def icon_button(name: str, label: str, on_click: Callable[..., Any]) -> ui.button:
    button = ui.button(on_click=on_click, icon=f"o_{name}").props("flat round dense")
    return having(button, aria_label=label, title=label)


def tile(title: str, about: str, symbol: str, address: str | None = None) -> ui.element:
    """A large link; or, without an address, a button."""
    with having(box("tile", "a"), href=address) if address else box("tile", "button") as made:
        icon(symbol)
        with box(tag="span"):
            text(title, tag="strong")
            text(about, "muted", "span")
    return made


def data_address(path: Path) -> str:
    return f"/data?{urlencode({'path': relative(path)})}"


def ask_address(question: str, **given: Path | str) -> str:
    values = {name: relative(x) if isinstance(x, Path) else x for name, x in given.items()}
    return f"/ask/{question}?{urlencode(values)}"


def result_address(folder: Path) -> str:
    return f"/results/{quote(folder.name)}"


def heading(title: str, about: str = "") -> TextElement:
    """Returns the line under the title."""
    ui.page_title(f"{title} · inoculum")
    with box("heading"):
        text(title, tag="h1")
        return text(about, "muted")


@contextmanager
def waiting(words: str) -> Iterator[None]:
    with box("waiting").props("role=status") as shown:
        ui.spinner(size="1.5rem")
        text(words)
    try:
        yield
    finally:
        if not shown.is_deleted:
            shown.delete()


def reveal(element: ui.element) -> None:
    """Once what opens around it has done so."""
    scroll = f"getHtmlElement({element.id})?.scrollIntoView({{block: 'nearest'}})"
    ui.run_javascript(f"setTimeout(() => {scroll}, 350)")


def way_down(words: str, target: Callable[[], ui.element]) -> None:
    """For narrow screens, on which the side of a page stands under the rest."""
    quiet_button(words, lambda: reveal(target()), "south").classes("when-narrow")


def worded(message: str) -> str:
    """With the app's names for options, and paths from its folder on."""
    return spelled(message).replace(f"{confinement()}{sep}", "")


def problem(error: InputError) -> ui.element:
    fact, _, remedy = worded(error.message).partition("\n")
    with box("problem").props("role=alert") as shown:
        text(fact, tag="strong")
        if remedy:
            text(remedy)
    return shown


def note_list(notes: Sequence[Note], options: Collection[str]) -> None:
    """Faults first. How to change a decision is told if the page has those `options`."""
    with box("notes", "ul"):
        for note in sorted(notes, key=lambda note: isinstance(note, Decision)):
            if isinstance(note, Finding):
                first, *rest = note.message, note.consequence, note.remedy
            else:
                can_change = set(options_in(note.change)) <= set(options)
                first, *rest = note.what, note.why, note.change * can_change
            with box("finding" if isinstance(note, Finding) else "", "li"):
                icon("error_outline" if isinstance(note, Finding) else "check")
                with box(tag="span"):
                    text(f"{worded(first)} ", tag="span")
                    text(worded(" ".join(filter(None, rest))), "muted", "span")


def size_of(path: Path) -> str:
    size = path.stat().st_size
    units = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"))
    return next((f"{size / x:.3g} {unit}" for x, unit in units if size >= x), f"{size} B")
