"""The error that users are meant to see."""

from importlib import import_module
from types import ModuleType

from inoculum.core.notes import options_in, spelled


class InputError(ValueError):
    """Bad input.

    Args:
        message: The file and the fact on one line, and the way out on the next.
        option: The keyword of the option to change; by default the first that `message` names.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.option = option or next(iter(options_in(message)), None)

    @property
    def fact(self) -> str:
        return self.message.splitlines()[0]

    def __str__(self) -> str:
        return spelled(self.message)


class FailedRunError(InputError):
    """A sound file of a run that gave nothing usable, such as a flat trace."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra '{extra}'.\n"
            f'Install it from a clone of inoculum with: pip install ".[{extra}]"'
        ) from error
