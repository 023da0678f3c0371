"""The numbers that a figure shows, read off it as one table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.dates import DateLocator, get_epoch
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import StepPatch
from matplotlib.ticker import FixedLocator, FuncFormatter

from inoculum.core.arrays import Vector
from inoculum.core.digits import significant

# The columns of a series. `x` and `y` in their names give way to the labels of the axes.
Series = dict[str, Any]


def numbers_of(figure: Figure) -> pd.DataFrame:
    """A row for each point, with its `panel` and `series`. A map keeps its rows and columns."""
    plots = [plot for plot in figure.axes if plot.get_label() != "<colorbar>"]
    tables = []
    for at, plot in enumerate(plots, start=1):
        x = _label(plot.xaxis) or figure.get_supxlabel() or "x"
        y = _label(plot.yaxis) or figure.get_supylabel() or ("value" if plot.get_title() else "y")
        title = " ".join(plot.get_title().split()) or str(at)
        named = {"x": x, "y": y if y != x else f"{y} (y)"}
        found = [_map(image, named) for image in maps_of(plot)] or _points(plot, named)
        tables += [pd.concat([pd.Series(title, t.index, name="panel"), t], axis=1) for t in found]
    if not tables:
        return pd.DataFrame(columns=["series"])
    table = pd.concat(tables, ignore_index=True)
    return table.drop(columns="panel") if len(plots) == 1 else table


def maps_of(plot: Axes) -> list[Any]:
    """What it shows on a scale of colours."""
    if plot.get_label() == "<colorbar>":
        return []
    meshes = [each for each in plot.collections if isinstance(each, QuadMesh)]
    return [each for each in (*plot.images, *meshes) if np.asarray(each.get_array()).ndim == 2]


def name_of(artist: Any) -> str:
    label = str(artist.get_label() or "")
    return "" if label.startswith(("_child", "_container", "_nolegend")) else label.lstrip("_")


def _map(image: Any, named: dict[str, str]) -> pd.DataFrame:
    values = _floats(image.get_array())
    if isinstance(image, QuadMesh):
        corners = np.asarray(image.get_coordinates())
        edges = [corners[0, :, 0], corners[:, 0, 1]]
    else:
        left, right, *ends = image.get_extent()
        first, last = ends[::-1] if image.origin == "upper" else ends
        rows, columns = values.shape
        edges = [np.linspace(left, right, columns + 1), np.linspace(first, last, rows + 1)]
    x, y = (
        _shown(axis, significant((at[1:] + at[:-1]) / 2, 6))
        for axis, at in zip((image.axes.xaxis, image.axes.yaxis), edges, strict=True)
    )
    heads = pd.Series([f"{named['x']} = {place}" for place in x])
    heads += heads.groupby(heads).cumcount().map(lambda count: f" ({count + 1})" if count else "")
    table = pd.DataFrame(significant(values, 4), columns=heads)
    return pd.concat([pd.Series(y, name=named["y"]), table], axis=1)


def _points(plot: Axes, named: dict[str, str]) -> list[pd.DataFrame]:
    legend = _legend_of(plot)
    found = [
        (name_of(artist) or legend.get(_look(artist)) or kind, series)
        for artist, kind, series in _series(plot)
        if len(series["x"] if "x" in series else series["y"])
    ]
    counts, seen, tables = Counter(name for name, _ in found), Counter[str](), []
    for name, series in found:
        seen[name] += 1
        table = {"series": f"{name} {seen[name]}" if counts[name] > 1 else name}
        for key, values in series.items():
            if key[:2] in ("x", "y", "x ", "y "):
                values = _shown(plot.xaxis if key[0] == "x" else plot.yaxis, np.asarray(values))
                key = named[key[0]] + key[1:]
            table[key] = values
        tables.append(table)
    keys = dict.fromkeys(key for table in tables for key in table)
    sizes = [len(list(table.values())[1]) for table in tables]
    columns = {
        key: np.concatenate(
            [
                np.broadcast_to(_cells(table.get(key, np.nan)), size)
                for table, size in zip(tables, sizes, strict=True)
            ]
        )
        for key in keys
    }
    return [pd.DataFrame(columns)] if columns else []


def _cells(values: Any) -> Vector:
    values = np.asarray(values)
    return values.astype(object) if values.dtype.kind == "U" else values


def _series(plot: Axes) -> Iterator[tuple[Any, str, Series]]:
    """Each thing that is drawn in the units of the axes, with a word for its kind."""
    contained = set()
    for group in plot.containers:
        contained |= set(group.get_children())
        if isinstance(group, BarContainer):
            boxes = np.reshape([bar.get_bbox().extents for bar in group], (-1, 2, 2))
            at = int(group.orientation != "horizontal")
            along, across = "xy"[at], "xy"[1 - at]
            low, high = boxes[:, :, at].T
            sizes = {f"{along} low": low, f"{along} high": high} if low.any() else {along: high}
            yield group, "bars", {across: boxes[:, :, 1 - at].mean(axis=1), **sizes}
        elif isinstance(group, ErrorbarContainer):
            line, _, whiskers = group.lines
            series = _xy(line.get_xydata()) if line else {}
            for axis, bars in zip(
                np.flatnonzero([group.has_xerr, group.has_yerr]), whiskers, strict=True
            ):
                series = _spans(bars.get_segments(), int(axis)) | series
            yield group, "points", {key: series[key] for key in sorted(series, key=len)}
    for artist in (*plot.lines, *plot.collections, *plot.patches):
        if artist not in contained:
            yield from ((artist, *each) for each in _read(artist, plot))


def _read(artist: Artist, plot: Axes) -> Iterator[tuple[str, Series]]:
    if isinstance(artist, PathCollection):
        series = _xy(artist.get_offsets())
        if (colours := artist.get_array()) is not None:
            bar = artist.colorbar
            series[(bar and bar.ax.get_ylabel()) or "colour"] = significant(colours)
        yield "points", series
    elif artist.get_transform() is not plot.transData:
        # A line across the whole panel is a limit.
        for key, across in (("x", plot.get_xaxis_transform()), ("y", plot.get_yaxis_transform())):
            if isinstance(artist, Line2D) and artist.get_transform() is across:
                yield "limit", {key: _xy(artist.get_xydata())[key][:1]}
    elif isinstance(artist, Line2D):
        yield "points" if artist.get_linestyle() == "None" else "line", _xy(artist.get_xydata())
    elif isinstance(artist, StepPatch):
        heights, edges, _ = artist.get_data()
        yield "bars", {"x": (edges[1:] + edges[:-1]) / 2, "y": heights}
    elif isinstance(artist, LineCollection):
        lines = [line for line in artist.get_segments() if len(line)]
        for at in (1, 0):
            if all(len(line) == 2 and line[0, 1 - at] == line[1, 1 - at] for line in lines):
                yield "intervals", _spans(lines, at)
                return
        yield from (("line", _xy(line)) for line in lines)
    elif isinstance(artist, PolyCollection):
        for path in artist.get_paths():
            x, y = np.asarray(path.vertices).T
            order = np.lexsort((y, x))
            x, starts = np.unique(x[order], return_index=True)
            low, high = y[order][starts], np.maximum.reduceat(y[order], starts)
            yield "band", {"x": x, "y low": low, "y high": high}


def _floats(masked: Any) -> Vector:
    return np.ma.filled(np.ma.asarray(masked, float), np.nan)


def _xy(points: Any) -> Series:
    x, y = _floats(points).reshape(-1, 2).T
    return {"x": x, "y": y}


def _spans(lines: Any, at: int) -> Series:
    """Of straight lines along the axis `at`."""
    ends = np.reshape(
        [line if len(line) == 2 else np.full((2, 2), np.nan) for line in lines], (-1, 2, 2)
    )
    along, across = "xy"[at], "xy"[1 - at]
    low, high = ends[:, :, at].T
    return {across: ends[:, 0, 1 - at], f"{along} low": low, f"{along} high": high}


def _shown(axis: Axis, places: Vector) -> Vector:
    """As the axis shows them: numbers, dates, or the names of the nearest ticks."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    if isinstance(locator, DateLocator):
        days = pd.to_timedelta(np.where(np.isfinite(places), places, np.nan), "D")
        return (
            (pd.Timestamp(get_epoch()) + days)
            .round("min")
            .strftime("%Y-%m-%d %H:%M")
            .to_numpy(object)
        )
    is_named = isinstance(locator, FixedLocator) and isinstance(formatter, FuncFormatter)
    if (is_named or axis.have_units()) and len(ticks := np.array(axis.get_majorticklocs())):
        apart = np.abs(places[:, None] - ticks)
        if (apart.min(axis=1) < 0.5).all():
            return np.array(formatter.format_ticks(list(ticks)), object)[apart.argmin(axis=1)]
    return significant(places)


def _label(axis: Axis) -> str:
    """Its own, or for an inner panel that shows no ticks, that of an outer one."""
    at, labels = int(axis is axis.axes.yaxis), [axis.get_label_text()]
    if not axis.get_major_ticks(1)[0].label1.get_visible():
        corner = axis.axes.get_position().p0[at]
        plots = axis.figure.axes
        plots = sorted(plots, key=lambda plot: abs(plot.get_position().p0[at] - corner))
        labels += [(plot.xaxis, plot.yaxis)[at].get_label_text() for plot in plots]
    return " ".join(next(filter(None, labels), "").split())


def _legend_of(plot: Axes) -> dict[Any, str]:
    """The name that a legend gives to each colour, where it gives just one."""
    pairs = {
        (_look(handle), text.get_text())
        for legend in filter(None, (*plot.figure.legends, plot.get_legend()))
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False)
    }
    counts = Counter(look for look, _ in pairs)
    return {look: name for look, name in pairs if look and counts[look] == 1}


def _look(artist: Any) -> Any:
    if isinstance(artist, Line2D):
        return to_hex(artist.get_color())
    if isinstance(artist, PathCollection) and len(colours := artist.get_facecolor()) == 1:
        return to_hex(np.ravel(colours).tolist()), len(artist.get_paths()[0])
    return None
