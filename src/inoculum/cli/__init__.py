"""The command line: it parses, calls a workflow and displays the result."""

import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from inoculum import InputError, __version__
from inoculum.cli.display import console, showing_progress

COMMANDS = {
    "demo": "Simulate a small study and run the main job on it.",
    "inspect": "Show what was read and inferred.",
    "prepare": "Read and reduce records once, for every other command.",
    "train": "Compare recipes; save the best model and a truthful report.",
    "predict": "Apply a saved model to new data.",
    "synthesize": "Make synthetic records or rows.",
    "compare": "Judge synthetic data against real data.",
    "impute": "Fill the gaps in a table.",
    "forecast": "Say where a running batch is heading, and when.",
    "simulate": "Write simulated files with known truth.",
}

app = App(
    name="inoculum",
    help="Truthful models, gap filling and synthetic data for labs with few measurements.",
    version=__version__,
    default_parameter=Parameter(negative_iterable=(), negative_none=(), negative_bool=()),
    result_action="return_value",
    help_format="plaintext",
)
for position, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"inoculum.cli.{name}:command", name=name, help=summary, sort_key=position)


@app.meta.default
def _run(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)], quiet: bool = False
) -> None:
    """
    Args:
        quiet: Show neither progress nor results.
    """
    console().quiet = quiet
    with showing_progress():
        app(tokens, exit_on_error=False)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        app.meta(arguments, exit_on_error=False)
    except CycloptsError:
        return 2
    except InputError as error:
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
