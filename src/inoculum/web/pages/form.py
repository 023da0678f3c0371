"""A form with a field for each option of a request."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui
from nicegui.elements.mixins.value_element import ValueElement

from inoculum.core.errors import InputError
from inoculum.core.notes import choices_in, spelling
from inoculum.web.options import Option, as_label, label_of
from inoculum.web.pages.parts import box, having, icon_button, problem, reveal, text, worded
from inoculum.web.pages.picker import picked
from inoculum.web.workspace import relative

_MOST_CHOICES = 2000


class Form:
    """`typed` holds the first values, and `choices` what the data allows for some options.

    Files are first looked for in the folder `near`.
    """

    def __init__(
        self,
        options: Mapping[str, Option],
        typed: Mapping[str, Any],
        choices: Mapping[str, Sequence[str]],
        near: Path,
    ) -> None:
        self.options, self.first, self.choices, self.near = options, typed, choices, near
        self.fields: dict[str, ValueElement] = {}
        self.labels: dict[str, str] = {}
        self.messages: dict[str, ui.element] = {}

    @property
    def typed(self) -> dict[str, Any]:
        """Of the fields that are filled in."""
        values = {}
        for name, field in self.fields.items():
            option, value = self.options[name], field.value
            if isinstance(value, str):
                lines = [line.strip() for line in value.splitlines() if line.strip()]
                value = lines if option.several else value.strip()
            if value not in (None, "", []) and value is not option.default:
                values[name] = value
        return values

    def add(self, names: Iterable[str], labels: Mapping[str, str] | None = None) -> None:
        self.labels |= labels or {}
        for name in names:
            option = self.options[name]
            with box("field"):
                field = self.fields[name] = self._field(
                    option, self.labels.get(name) or label_of(name)
                )
                hint = text(
                    worded(option.help) + " One a line." * isinstance(field, ui.textarea), "hint"
                )
                having(field, aria_describedby=hint.html_id)
                self.messages[name] = box()

    def show(self, error: InputError | None, on_choice: Any = None) -> bool:
        """Put the message under the field at fault, if there is one. Its choices become buttons."""
        for name, message in self.messages.items():
            message.clear()
            self.fields[name].props["error"] = bool(error and error.option == name) or None
        if error is None or error.option not in self.fields:
            return False
        field = self.fields[error.option]
        for part in field.ancestors():
            if isinstance(part, ui.expansion):
                part.open()
        usual = spelling.set(partial(as_label, labels=self.labels))
        with self.messages[error.option], problem(error):
            self.offer(error, on_choice)
        spelling.reset(usual)
        reveal(self.messages[error.option])
        return True

    def offer(self, error: InputError, on_choice: Any) -> None:
        """A button for each value that the message proposes."""

        async def choose(name: str, value: str) -> None:
            self.fields[name].value = value
            await on_choice()

        with box("line"):
            for name, value in offered(error, self.options):
                words = f"{label_of(name)}: {value}"
                ui.button(words, on_click=partial(choose, name, value)).props("outline")

    def _field(self, option: Option, label: str) -> ValueElement:
        value = _as_typed(self.first.get(option.name))
        if option.form is bool:
            if option.default is None:
                return ui.select(
                    {True: "yes", False: "no"}, label=label, value=value, clearable=True
                )
            return ui.checkbox(label, value=value is True).props("dense")
        if option.several:
            value = [value] if isinstance(value, str) else value or []
        choices = option.choices or self.choices.get(option.name, ())
        if 0 < len(choices) <= _MOST_CHOICES:
            given = value if option.several else [value] * (value is not None)
            return ui.select(
                list(dict.fromkeys([*choices, *given])),
                label=label,
                value=value,
                multiple=option.several,
                clearable=True,
                with_input=len(choices) > 12,
            ).props("use-chips" * option.several)
        field: ui.input
        if option.several:
            field = ui.textarea(label, value="\n".join(value)).props("autogrow")
        else:
            default = option.default if isinstance(option.default, str | int | float) else ""
            field = ui.input(label, value=str(value or ""), placeholder=str(default))
        if option.form is Path:
            with field.add_slot("append"):
                icon_button(
                    "folder_open", f"Browse for {label}", partial(self._browse, option, label)
                )
        return field

    async def _browse(self, option: Option, label: str) -> None:
        if path := await picked(label, self.near):
            field = self.fields[option.name]
            field.value = f"{field.value * option.several}\n{relative(path)}".strip()


def offered(error: InputError, options: Mapping[str, Option]) -> list[tuple[str, str]]:
    return [
        (x, y) for x, y in choices_in(error.message) if x in options and y in options[x].choices
    ]


def _as_typed(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [str(_as_typed(item)) for item in value]
    if isinstance(value, Path):
        return relative(value)
    return value if value is None or isinstance(value, bool) else str(value)
