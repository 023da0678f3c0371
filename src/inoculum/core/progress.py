"""Progress of long work. Nothing is shown unless a caller, such as the command line, asks."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Display: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    show = display.get()
    return show(items, description, total) if show else items
