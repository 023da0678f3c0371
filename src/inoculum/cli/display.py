"""What the terminal shows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cyclopts import Parameter
from rich.console import Console

from inoculum.core import progress

# Spreads the fields of an options class over the command's own flags.
FLAGS = Parameter(name="*", group="Options")


@cache
def console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(*lines: object) -> None:
    for line in lines:
        console().print(str(line))


@contextmanager
def showing_progress() -> Iterator[None]:
    token = progress.display.set(None if console().quiet else _bar)
    try:
        yield
    finally:
        progress.display.reset(token)


def _bar(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    from rich.progress import track

    terminal = Console(stderr=True)
    hidden = not terminal.is_terminal
    return track(items, description, total, console=terminal, transient=True, disable=hidden)
