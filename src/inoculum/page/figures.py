"""The look that every figure shares."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis
from inoculum.page.page import Picture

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


def axis_label(axis: Axis) -> str:
    return axis.name.replace("_", " ") + (f" ({axis.unit})" if axis.unit else "")


def short(text: object, most: int = 32) -> str:
    words = str(text)
    return words if len(words) <= most else words[: most - 1] + "…"


def class_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}


def shared_scale(records: Sequence[Matrix], unit: float) -> AsinhNorm:
    """One scale for several panels: straight up to a few times `unit`, logarithmic beyond."""
    low, high = np.percentile(np.array(records), [1, 100])
    return AsinhNorm(linear_width=4 * unit, vmin=low, vmax=max(high, low + unit))


def draw_record(
    plot: Axes, record: Vector | Matrix, axes: Sequence[Axis], scale: AsinhNorm, colour: str = REAL
) -> None:
    if record.ndim == 1:
        plot.plot(axes[0].values, record, color=colour, linewidth=0.7)
        plot.set_yscale("asinh", linear_width=scale.linear_width)
        plot.set(xlabel=axis_label(axes[0]), ylim=(scale.vmin, scale.vmax))
        plot.yaxis.set_major_locator(MaxNLocator(2, prune="lower"))
        plot.yaxis.set_minor_locator(NullLocator())
        plot.yaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    else:
        plot.pcolormesh(axes[1].values, axes[0].values, record, norm=scale, shading="nearest")
        plot.set(xlabel=axis_label(axes[1]), ylabel=axis_label(axes[0]))
