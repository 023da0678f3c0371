"""A command is a typed request, and a function that answers it.

Python, the command line and their help all take their options from the request's class.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from inoculum.core.notes import spelled
from inoculum.core.options import RunOptions
from inoculum.core.parallel import workers

Fields = ParamSpec("Fields")
Request = TypeVar("Request", bound=RunOptions)
Answer = TypeVar("Answer")


def command(
    kind: Callable[Fields, Request],
) -> Callable[[Callable[[Request], Answer]], Callable[Fields, Answer]]:
    """Turn a function of a request into one of that request's fields."""

    def decorate(answer: Callable[[Request], Answer]) -> Callable[Fields, Answer]:
        @wraps(answer)
        def run(*args: Fields.args, **kwargs: Fields.kwargs) -> Answer:
            request = kind(*args, **kwargs)
            with workers(request):
                return answer(request)

        returned = inspect.signature(answer).return_annotation
        signature = inspect.Signature(parameters_of(kind), return_annotation=returned)
        vars(run).update(__signature__=signature)
        run.__doc__ = help_of(kind)
        return run

    return decorate


def parameters_of(kind: Any) -> list[inspect.Parameter]:
    """The request's own, and then the shared ones."""
    every = inspect.signature(kind).parameters.values()
    return sorted(every, key=lambda parameter: parameter.name not in kind.__annotations__)


def help_of(kind: Any) -> str:
    """The request's docstring, with the arguments that it inherits."""
    inherited = (inspect.cleandoc(base.__doc__).partition("Args:")[2] for base in kind.__mro__[1:])
    # The terminal wraps lines to its own width.
    return spelled(re.sub(r"\n {8}", " ", inspect.cleandoc(kind.__doc__) + "".join(inherited)))


def paths_in(request: RunOptions) -> list[Path]:
    """The files and folders that a request names as its inputs."""
    values = [
        getattr(request, field.name) for field in fields(request) if "output" not in field.metadata
    ]
    every = (item for value in values for item in (value if isinstance(value, tuple) else [value]))
    return [item for item in every if isinstance(item, Path)]


def options_of(request: RunOptions) -> dict[str, Any]:
    """Its fields, less the data and the outputs."""
    named = (field for field in fields(request) if field.kw_only and "output" not in field.metadata)
    values = {field.name: getattr(request, field.name) for field in named}
    return {name: value for name, value in values.items() if not hasattr(value, "columns")}


def origin_of(data: object, otherwise: str = "the data") -> Path:
    """What to call `data` in a message."""
    return Path(data if isinstance(data, str | Path) else otherwise)
