"""The look that every figure shares."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from inoculum.report.page import Picture

Arguments = ParamSpec("Arguments")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
REAL, MADE, GREY = COLOURS[0], COLOURS[1], "#777777"

_STYLE: Any = {
    "text.parse_math": False,  # a $ in a user's label is a dollar
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "image.cmap": "viridis",
    "legend.frameon": False,
}


def panels(count: int, columns: int = 3, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of `count` panels, each `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(9, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def picture(draw: Callable[Arguments, tuple[Figure, str]]) -> Callable[Arguments, Picture]:
    """Turn a function that returns a figure and its caption into one that returns a picture."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture:
        buffer = io.BytesIO()
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure, caption = draw(*args, **kwargs)
            figure.savefig(buffer, format="png", dpi=110)
        return Picture(base64.b64encode(buffer.getvalue()).decode(), caption)

    return drawn
