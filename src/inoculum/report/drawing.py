"""How records and classes are drawn in every report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.records import Axis
from inoculum.report.figures import COLOURS, MARKERS, REAL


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
