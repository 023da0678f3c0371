"""The look that every figure shares."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, ParamSpec, TypeAlias

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler
from matplotlib.ticker import (
    LogFormatter,
    MaxNLocator,
    NullFormatter,
    NullLocator,
    StrMethodFormatter,
)
from matplotlib.transforms import Bbox

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis
from inoculum.page.numbers import maps_of, name_of, numbers_of
from inoculum.page.page import Picture

Arguments = ParamSpec("Arguments")
Drawing: TypeAlias = tuple[Figure, str] | tuple[Figure, str, pd.DataFrame]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
REAL, MADE, GREY = COLOURS[0], COLOURS[1], "#777777"

_STYLE: Any = {
    "text.hinting": "none",  # so that text is measured as wide as an SVG shows it
    "text.parse_math": False,  # a $ in a user's label is a dollar
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.use": False,
    "figure.dpi": 72,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 9,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "inoculum",  # and the same figure gives the same file
}
_MOST_MARKS = 1500  # of one series; more are drawn as pixels
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Panel(Axes):
    """Measures its labels once. The layout asks twice, and that is most of a figure's cost."""

    _overhang: Vector | None = None

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Bbox | None:
        self.apply_aspect()
        if self._overhang is None and (box := super().get_tightbbox(*args, **kwargs)):
            self._overhang = np.subtract(box.extents, self.bbox.extents)
        if self._overhang is None:
            return None
        return Bbox.from_extents(*self.bbox.extents + self._overhang)


def panels(count: int, columns: int = 3, height: float = 2.6) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of `count` panels, each `height` inches high."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(9, rows * height), layout="constrained")
    plots = [figure.add_subplot(rows, columns, at + 1, axes_class=_Panel) for at in range(count)]
    for plot in plots:
        plot.locator_params("x", nbins=max(4, 8 // columns))
        plot.locator_params("y", nbins=int(np.clip(2 * height, 3, 6)))
    return figure, plots


def picture(draw: Callable[Arguments, Drawing]) -> Callable[Arguments, Picture]:
    """Turn a function that returns a figure and its caption into one that returns a picture.

    The saved files are named for the function, and for the figure's label if it has one. Their
    numbers are read off the figure, where a `label` names a series, unless the function returns
    a table as a third item.
    """
    return _rendering(draw, "svg")


def bitmap(draw: Callable[Arguments, Drawing]) -> Callable[Arguments, Picture]:
    """As `picture`, for a PNG."""
    return _rendering(draw, "png")


def _rendering(
    draw: Callable[Arguments, Drawing], format: Literal["svg", "png"]
) -> Callable[Arguments, Picture]:
    name = re.sub(r"^_?(draw_)?|_figure$", "", draw.__name__).replace("_", "-")

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure, caption, *given = draw(*args, **kwargs)
            numbers = given[0] if given else numbers_of(figure)
            _finish(figure)
            subject = "-".join([name, *re.findall(r"[^\W_]+", str(figure.get_label()).lower())])
            return Picture(subject[:60], caption, _rendered(figure, format), format, numbers)

    return drawn


def _finish(figure: Figure) -> None:
    """Give each colour scale its bar, write ticks as plain numbers, and lay the panels out."""
    by_scale = defaultdict(list)
    for plot in figure.axes:
        for image in maps_of(plot):
            by_scale[id(image.norm)].append(image)
    for images in by_scale.values():
        if not any(image.colorbar for image in images):
            _colour_bar(figure, images)
    for plot in figure.axes:
        for axis in (plot.xaxis, plot.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatter):  # which writes TeX
                axis.set_major_formatter("{x:.8g}")
                axis.set_minor_formatter(NullFormatter())
        for spine in plot.spines.values():
            spine.set_in_layout(False)
        for artist in (*plot.lines, *plot.collections):
            artist.set_in_layout(False)
            artist.set_rasterized(artist.get_rasterized() or _is_dense(artist))
    # Left to `savefig`, the layout would have the figure drawn twice.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def _colour_bar(figure: Figure, images: list[Any]) -> None:
    plots, scale = [image.axes for image in images], images[0].norm
    inches = Bbox.union([plot.bbox for plot in plots]).height / figure.dpi
    size: Any = {"shrink": min(1, 3 / inches), "pad": 0.015}
    bar = figure.colorbar(images[0], ax=plots, label=name_of(images[0]), **size)
    if isinstance(scale, AsinhNorm):
        bar.set_ticks(_decades(scale))
        bar.minorticks_off()


def _decades(scale: Any) -> list[float]:
    """Zero and the powers of ten that the scale keeps apart, or else any round numbers."""
    powers = 10 ** (np.ceil(np.log10(scale.linear_width / 2)) + np.arange(12))
    for ticks in (np.r_[-powers, 0, powers], MaxNLocator(4).tick_values(scale.vmin, scale.vmax)):
        if len(inside := [tick for tick in ticks if scale.vmin <= tick <= scale.vmax]) > 2:
            break
    return sorted(inside)


def _is_dense(artist: Any) -> bool:
    if isinstance(artist, Line2D):
        return artist.get_marker() != "None" and len(artist.get_path()) > _MOST_MARKS
    if isinstance(artist, QuadMesh):
        return True
    corners = sum(map(len, artist.get_paths()))
    return len(np.asarray(artist.get_offsets())) > _MOST_MARKS or corners > 10 * _MOST_MARKS


def _rendered(figure: Figure, format: str) -> bytes:
    if format == "png":
        figure.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()
    figure.savefig(svg := io.StringIO(), format="svg", dpi=150, metadata={"Date": None})
    return _NOT_XML.sub("", svg.getvalue()).encode()


def axis_label(axis: Axis) -> str:
    name = "m/z" if axis.name == "mz" else axis.name.replace("_", " ")
    return name + (f" ({axis.unit})" if axis.unit else "")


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
        plot.set(xlabel=axis_label(axes[0]), ylabel="intensity", ylim=(scale.vmin, scale.vmax))
        plot.yaxis.set_major_locator(MaxNLocator(2, prune="lower"))
        plot.yaxis.set_minor_locator(NullLocator())
        plot.yaxis.set_major_formatter(StrMethodFormatter("{x:.3g}"))
    else:
        draw_map(plot, record, axes, norm=scale, label="intensity")


def draw_map(plot: Axes, values: Matrix, axes: Sequence[Axis], **style: Any) -> None:
    """With no more points than the panel can show. `label` names its colour bar."""
    width, height = plot.bbox.size
    rows, values = thinned(axes[0].values, values, height, 0)
    columns, values = thinned(axes[1].values, values, width, 1)
    plot.pcolormesh(columns, rows, values, shading="nearest", **style)
    plot.set(xlabel=axis_label(axes[1]), ylabel=axis_label(axes[0]))


def thinned(places: Vector, values: Matrix, most: float, axis: int) -> tuple[Vector, Matrix]:
    """Neighbours along `axis` give way to the most extreme of them, so that no peak is lost."""
    starts = np.arange(0, len(places), int(np.ceil(len(places) / most)))
    low, high = (end.reduceat(values, starts, axis=axis) for end in (np.fmin, np.fmax))
    middles = np.add.reduceat(places, starts) / np.diff([*starts, len(places)])
    return middles, np.where(high >= -low, high, low)
