"""The command line: it turns flags into a request, and shows the result."""

import atexit
import gc
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from cyclopts import App, CycloptsError, Parameter
from rich.console import Console

import inoculum
from inoculum.core import notes, parallel
from inoculum.core.commands import help_of, parameters_of
from inoculum.core.options import forms_of
from inoculum.fidelity.request import CompareRequest
from inoculum.forecasting.request import ForecastRequest
from inoculum.imputation.request import ImputeRequest
from inoculum.inspection.request import InspectRequest, PrepareRequest
from inoculum.quantification.request import PeaksRequest
from inoculum.rates.request import KineticsRequest
from inoculum.simulation.request import SimulateRequest
from inoculum.synthesis.request import SynthesizeRequest
from inoculum.training.request import DemoRequest, PredictRequest, TrainRequest

COMMANDS = {
    "demo": DemoRequest,
    "inspect": InspectRequest,
    "prepare": PrepareRequest,
    "peaks": PeaksRequest,
    "train": TrainRequest,
    "predict": PredictRequest,
    "synthesize": SynthesizeRequest,
    "compare": CompareRequest,
    "impute": ImputeRequest,
    "forecast": ForecastRequest,
    "kinetics": KineticsRequest,
    "simulate": SimulateRequest,
}
# The commands that always spread their work over processes, and what those import.
_SPREAD = dict.fromkeys(("demo", "train"), "inoculum.training.catalogue")
_JSON = Annotated[bool, Parameter(help="Print the facts as JSON, for other programs.")]


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours, and need not look for garbage as it ends
        atexit.register(gc.freeze)
    return copy_context().run(_main, arguments)


def _main(arguments: Sequence[str] | None) -> int:
    notes.spelling.set(notes.as_flag)
    if isinstance(sys.stdout, TextIOWrapper):  # whose encoding may lack a letter of the user's
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _app().meta(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except inoculum.InputError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:  # such as a folder that may not be opened
        print(f"{error}\nCheck the path and its permissions.", file=sys.stderr)
        return 2
    except MemoryError:
        print("Memory ran out.\nLower --jobs, or use less of the data.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _app() -> App:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    app = App(
        name="inoculum",
        help="Truthful models, gap filling and synthetic data for labs with few measurements.",
        version=inoculum.__version__,
        default_parameter=Parameter(negative_iterable=(), negative_none=(), negative_bool=()),
        result_action="return_value",
        help_format="plaintext",
    )
    for position, name in enumerate(COMMANDS):
        app.command(_command(name, console), name=name, sort_key=position)
    app.command(_serve, name="app", sort_key=-1)

    @app.meta.default
    def run(
        *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
        quiet: Annotated[bool, Parameter(help="Show neither progress nor results.")] = False,
    ) -> None:
        console.quiet = quiet
        parallel.display.set(None if quiet else _bar)
        app(tokens, exit_on_error=False)

    return app


def _serve(
    folder: Path | None = None, /, *, port: int | None = None, no_browser: bool = False
) -> None:
    """Open the app in a web browser. It runs on this computer, until Ctrl-C.

    Args:
        folder: The only folder that the app reaches; your home folder by default.
        port: Port to listen on; any free one by default.
        no_browser: Only print the address.
    """
    from inoculum.web import serve

    serve(folder, port=port, browser=not no_browser)


def _command(name: str, console: Console) -> Callable[..., None]:
    def run(*data: Any, **options: Any) -> None:
        as_json = options.pop("json", False)
        if name in _SPREAD and not options.get("scheduler"):
            parallel.start_workers(_SPREAD[name], options.get("jobs"))
        result = getattr(inoculum, name)(*data, **options)
        if as_json:
            print(json.dumps(result.facts, indent=2))
            return
        console.print(notes.spelled(str(result)))
        if result.written:
            figures = {path.parent for path in result.written if path.suffix == ".svg"}
            files = [path for path in result.written if path.parent not in figures]
            first, *rest = *files, *figures
            names = [path.name if path.parent == first.parent else path for path in rest]
            console.print(f"Wrote {first}" + f", with {notes.listed(names, 12)}" * bool(rest))

    kind = COMMANDS[name]
    flags = [_flag(parameter, kind) for parameter in parameters_of(kind)]
    if kind is InspectRequest:
        flags.insert(1, flags[1].replace(name="json", annotation=_JSON, default=False))
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    vars(run).update(__signature__=inspect.Signature(flags))
    run.__doc__ = help_of(kind)
    return run


def _flag(parameter: inspect.Parameter, kind: type) -> inspect.Parameter:
    """Data is given by position. `out` is a flag, and is required unless it has a default."""
    forms = forms_of(parameter.annotation)
    several = [form for form in forms if get_origin(form) is Sequence and parameter.name == "data"]
    form = (several or forms)[0]
    if get_origin(form) is Sequence:
        form = Sequence[forms_of(get_args(form)[0])[0]]  # type: ignore[misc]
    if parameter.name == "out":
        default = parameter.default or parameter.empty
        return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=form, default=default)
    if parameter.kind != parameter.KEYWORD_ONLY:
        return parameter.replace(kind=parameter.POSITIONAL_ONLY, annotation=form)
    form = form | None if parameter.default is None else form
    shared = parameter.name not in kind.__annotations__
    return parameter.replace(
        annotation=Annotated[form, Parameter(group="Options")] if shared else form
    )


def _bar(items: Iterable[Any], description: str, total: int) -> Iterable[Any]:
    from rich.progress import track

    terminal = Console(stderr=True)
    hidden = not terminal.is_terminal
    return track(items, description, total, console=terminal, transient=True, disable=hidden)
