"""A request's options as a form shows them, and back from what was typed."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from inoculum.core.commands import help_of
from inoculum.core.errors import InputError
from inoculum.core.notes import as_flag, flag
from inoculum.core.options import RunOptions, forms_of
from inoculum.io.reach import reached
from inoculum.web.workspace import locate

# The first would reach the network, and every run has a folder of its own.
_WITHHELD = ("scheduler", "overwrite")
_LABELS = {
    "compounds": "List of compounds",
    "dates": "Order of dates",
    "decimal": "Decimal mark",
    "every": "Time step",
    "id": "Column of sample names",
    "ignore": "Columns to leave out",
    "jobs": "Cores",
    "like": "Earlier result",
    "newer": "Newer data to join",
    "rip": "RIP",
    "running": "Running batches",
    "samples": "Sample sheet",
    "sheet": "Worksheet",
    "until": "Ready when",
    "where": "Keep only",
}


@dataclass(frozen=True)
class Option:
    """`form` is the type of its value, or of each value if it takes `several`."""

    name: str
    help: str
    form: Any
    several: bool
    default: Any
    takes_names: bool  # in place of a file

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.form) if get_origin(self.form) is Literal else ()

    def value_of(self, typed: Any) -> Any:
        """What does not fit is left for the request to refuse, in its own words."""
        if self.several:
            return [self._one(item) for item in ([typed] if isinstance(typed, str) else typed)]
        return self._one(typed)

    def _one(self, typed: Any) -> Any:
        if self.form is Path:
            try:
                path = reached(locate(str(typed)))
                return typed if self.takes_names and not _is_file(path) else path
            except InputError as error:
                raise InputError(error.message, self.name) from error
        if self.form in (int, float) and isinstance(typed, str):
            with suppress(ValueError):
                return self.form(typed.replace(",", "."))
        # Hints show quotes, which a terminal needs.
        return re.sub(r'^["“]([^"]*)["”]$', r"\1", typed) if isinstance(typed, str) else typed


# The command line takes several data sets by position, and the app opens only one.
NEWER = Option(
    "newer", "More folders or tables like this one, the newest last.", Path, True, (), False
)


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def as_label(name: str, value: str | None, labels: Mapping[str, str] | None = None) -> str:
    """How the app spells an option in a message, if a form has not given it other `labels`."""
    label = (labels or {}).get(name) or label_of(name)
    return f"“{label}: {value}”" if value else f"“{label}”"


def options_for(kind: type[RunOptions]) -> dict[str, Option]:
    """Those that a user may set in the app; the request's own come first."""
    helps = dict(re.findall(r"^ +(\w+): (.*)", help_of(kind), re.MULTILINE)[::-1])
    every = sorted(fields(kind), key=lambda field: field.name not in kind.__annotations__)
    return {
        field.name: _option(field, helps.get(field.name, "").replace("`", ""))
        for field in every
        if field.name not in _WITHHELD and "output" not in field.metadata
    }


def values_for(kind: type[RunOptions], typed: Mapping[str, Any]) -> dict[str, Any]:
    """The typed values as a request takes them, less any that the app does not offer."""
    options = options_for(kind)
    for name, option in options.items():
        if option.default is MISSING and name not in typed:
            raise InputError(f"{flag(name)} is needed.")
    return {name: options[name].value_of(x) for name, x in typed.items() if name in options}


def command_line(command: str, request: RunOptions) -> str:
    """What to type in this computer's terminal for the same request."""
    places, flags = [], []
    for field in fields(request):
        value, name = getattr(request, field.name), as_flag(field.name, None)
        for item in () if value == field.default else _each(value):
            if not field.kw_only and field.name != "out":
                places.append(str(item))
            elif item is True:
                flags.append(name)
            else:
                text = str(item).lower() if item is False else str(item)
                flags += [f"{name}={text}"] if item is False or text[:1] == "-" else [name, text]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["inoculum", command, *places, *flags])


def _is_file(path: Path) -> bool:
    from inoculum.io.content import file_of

    return os.path.exists(file_of(path))  # noqa: PTH110 (a long list of names is no error here)


def _each(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _option(field: Field[Any], help: str) -> Option:
    form = forms_of(field.type)[0]
    several = get_origin(form) is Sequence
    form = forms_of(get_args(form)[0])[0] if several else form
    takes_names = not several and Sequence[str] in forms_of(field.type)
    return Option(field.name, help, form, several, field.default, takes_names)
