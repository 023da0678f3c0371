"""The two ways to tell the user something: a choice that was made, and a fault that was seen.

In any text for the user, an option is written as its flag between backticks: `--task classes`.
`spelled` turns that into the form of whoever is reading, in a terminal or in Python.
"""

import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TypeAlias

_OPTION = re.compile(r"`--([a-z][a-z-]*)(?: ([^`]+))?`")


def as_flag(name: str, value: str | None) -> str:
    return f"--{name.replace('_', '-')}" + (f" {value}" if value else "")


def as_keyword(name: str, value: str | None) -> str:
    if value and not re.fullmatch(r"-?\d+(\.\d+)?", value):
        value = f'"{value}"'
    return f"`{name}={value}`" if value else f"`{name}`"


spelling: ContextVar[Callable[[str, str | None], str]] = ContextVar("spelling", default=as_keyword)


def spelled(text: str) -> str:
    return _OPTION.sub(lambda found: spelling.get()(found[1].replace("-", "_"), found[2]), text)


def options_in(text: str) -> list[str]:
    return [name.replace("-", "_") for name, _ in _OPTION.findall(text)]


def choices_in(text: str) -> list[tuple[str, str]]:
    """The options that the text names with a value, each with that value."""
    return [(name.replace("-", "_"), value) for name, value in _OPTION.findall(text) if value]


def flag(name: str, value: object = None) -> str:
    """The way to write, in a text, an option that is known by its keyword."""
    return f"`{as_flag(name, None if value is None else str(value))}`"


def counted(count: int, noun: str, plural: str = "") -> str:
    noun = noun if count == 1 else plural or f"{noun}s"
    return f"{count:,} {noun}" if count else f"no {noun}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name)[:120] for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


@dataclass(frozen=True)
class Decision:
    """A choice that inoculum made for the user, in whole sentences.

    Args:
        what: The choice.
        why: The evidence for it, unless `what` makes that plain.
        change: How to choose otherwise, if that can be done.
    """

    what: str
    why: str = ""
    change: str = ""

    def __str__(self) -> str:
        return spelled(" ".join(filter(None, (self.what, self.why, self.change))))


@dataclass(frozen=True)
class Finding:
    """A fault in the data, or a weakness of a result, in whole sentences.

    Args:
        code: Names the kind of fault, and is the same in every release.
        message: What was seen.
        consequence: What it means for the result.
        remedy: What to do about it.
    """

    code: str
    message: str
    consequence: str = ""
    remedy: str = ""

    def __str__(self) -> str:
        return spelled(" ".join(filter(None, (self.message, self.consequence, self.remedy))))


Note: TypeAlias = Decision | Finding


def about(subject: str, note: Note) -> Note:
    """`note`, opened by the name of the input that it concerns."""
    if isinstance(note, Finding):
        return replace(note, message=f"{subject}: {note.message}")
    return replace(note, what=f"{subject}: {note.what}")


def texts(notes: Iterable[Note]) -> list[str]:
    return [str(note) for note in notes]


def prefixed(prefix: str, note: Note) -> Note:
    """The note, saying which of several inputs it is about."""
    if isinstance(note, Decision):
        return replace(note, what=prefix + note.what)
    return replace(note, message=prefix + note.message)
