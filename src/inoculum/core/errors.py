"""The error that users are meant to see."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the file, the fact and the way out."""


class FailedRunError(InputError):
    """A sound file of a run that gave nothing usable, such as a flat trace."""

    @property
    def fact(self) -> str:
        return str(self).splitlines()[0]


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the extra '{extra}'.\n"
            f'Install it from a clone of inoculum with: pip install ".[{extra}]"'
        ) from error
