"""Records as Plotly figures. Only what the screen can show is sent, so zooming asks again."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis, Record
from inoculum.page.figures import COLOURS, axis_label, short
from inoculum.preprocessing.ranges import Range

Arrangement: TypeAlias = Literal["overlaid", "apart", "difference"]
Window: TypeAlias = Mapping[int, Range]  # for some of a record's axes, by their numbers
Json: TypeAlias = dict[str, Any]

_TRACE_BINS, _MAP_BINS = 1200, (380, 560)
_INK, _RULE = "#1c2b33", "#e6e9eb"
_AXIS = {"gridcolor": _RULE, "zeroline": False, "automargin": True, "exponentformat": "SI"}
_INKS = ("#0090f0", "#f08000", "#e050c0")  # overlaid maps multiply, so what they share is dark
_DIVERGING = [[0, COLOURS[1]], [0.5, "#ffffff"], [1, COLOURS[0]]]


@dataclass(frozen=True)
class Shown:
    """A record whose axes rise. Its peaks stand out from `floor` in the direction of `sign`."""

    name: str
    record: Record
    values: Vector | Matrix
    axes: Sequence[Vector]
    floor: float
    sign: int

    @classmethod
    def of(cls, name: str, record: Record) -> Self:
        values, axes = record.values, []
        for at, axis in enumerate(record.axes):
            if not (np.diff(axis.values) >= 0).all():
                order = np.argsort(axis.values)[: np.isfinite(axis.values).sum()]
                values, axis = values.take(order, at), Axis("", "", axis.values[order])
            axes.append(axis.values)
        some = values[:: len(values) // 200 + 1] if values.ndim == 2 else np.zeros(1)
        low, under, middle, over, high = np.percentile(np.nan_to_num(some), [0, 20, 50, 80, 100])
        is_negative = record.kind == "ion-mobility" and middle - low > high - middle
        return cls(name, record, values, axes, *((over, -1) if is_negative else (under, 1)))

    def titled(self, label: str) -> Self:
        name = short(self.name.rpartition("/")[2])
        return replace(self, name=f"{name} ({short(label, 20)})" if label else name)

    def within(self, window: Window, at: int) -> slice:
        """With a point to spare on each side."""
        low, high = np.searchsorted(self.axes[at], window.get(at, (-np.inf, np.inf)))
        return slice(max(min(low, len(self.axes[at]) - 1) - 1, 0), high + 1)

    def top_near(self, point: Sequence[float], window: Window) -> list[float]:
        """The place of the highest value within a fingertip of a click."""
        spans = [np.ptp(window.get(at, axis[[0, -1]])) / 100 for at, axis in enumerate(self.axes)]
        near = {
            at: (x - span, x + span) for at, (x, span) in enumerate(zip(point, spans, strict=True))
        }
        parts = tuple(self.within(near, at) for at in near)
        values = self.sign * np.nan_to_num(self.values[parts].astype(float))
        top = np.unravel_index(values.argmax(), values.shape)
        return [float(self.axes[at][parts[at]][top[at]]) for at in near]


def figure_of(
    shown: Sequence[Shown],
    arrangement: Arrangement,
    window: Window,
    crop: Window,
    names: Mapping[str, Sequence[float]],
) -> Json:
    """What lies outside the `crop` is veiled, and each of the `names` stands at its place."""
    axes = shown[0].record.axes
    draw = _traces if len(axes) == 1 else _maps
    data, layout = draw(shown, arrangement, window)
    usual: Json = {
        "font": {"family": "Roboto, sans-serif", "color": _INK, "size": 12},
        "margin": {"l": 10, "r": 10, "t": 28, "b": 10},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "itemclick": False},
        "shapes": [],
        "annotations": [],
    }
    layout = usual | layout
    for at, letter in enumerate(letters_of(len(axes))):
        ends = [min(x.axes[at][0] for x in shown), max(x.axes[at][-1] for x in shown)]
        title = {"text": _text(axis_label(axes[at])), "standoff": 8}
        layout[f"{letter}axis"] = _AXIS | layout.get(f"{letter}axis", {})
        layout[f"{letter}axis"] |= {"title": title, "range": list(window.get(at, ends))}
        if at in crop:
            low, high = np.clip(crop[at], *ends)
            layout["shapes"] += [_veil(letter, ends[0], low), _veil(letter, high, ends[1])]
    if names and len(axes) == 1 and (span := layout["yaxis"].get("range")):
        span[1] += 0.4 * (span[1] - span[0])  # room for the names
    layout["annotations"] += [_label(name, place, len(axes)) for name, place in names.items()]
    config = {"displayModeBar": False, "doubleClick": False, "showTips": False}
    return {"data": data, "layout": layout, "config": config}


def letters_of(dimensions: int) -> str:
    """Which of the plot's axes shows each of a record's."""
    return "x" if dimensions == 1 else "yx"


def _traces(shown: Sequence[Shown], arrangement: Arrangement, window: Window) -> tuple[list, Json]:
    lines = [(x.name, x.axes[0][x.within(window, 0)], x.values[x.within(window, 0)]) for x in shown]
    if arrangement == "difference":
        (name, times, values), other = lines[0], shown[1]
        values = values - np.interp(times, other.axes[0], other.values, np.nan, np.nan)
        lines = [(f"{name} minus {other.name}", times, values)]
    lines = [(name, *_outline(times, values.astype(float))) for name, times, values in lines]
    is_apart = arrangement == "apart" and len(lines) > 1
    step = is_apart * max(np.ptp(np.nan_to_num(values)) for *_, values in lines) / 2
    data = [
        {
            "type": "scatter",
            "mode": "lines",
            "name": _text(name),
            "x": _packed(times),
            "y": _packed(values - at * step),
            "customdata": _packed(values),
            "line": {"width": 1.3, "color": COLOURS[at % len(COLOURS)], "simplify": False},
            "hovertemplate": "%{x:.5~g}, %{customdata:.4~g}<extra></extra>",
        }
        for at, (name, times, values) in enumerate(lines)
    ]
    height = {"title": {"text": "intensity"}, "fixedrange": True, "showticklabels": not is_apart}
    drawn = np.concatenate([values - at * step for at, (*_, values) in enumerate(lines)])
    drawn = drawn[np.isfinite(drawn)]
    if np.any(drawn != drawn[:1]):
        height["range"] = [drawn.min() - np.ptp(drawn) * 0.04, drawn.max() + np.ptp(drawn) * 0.04]
    layout = {"yaxis": _AXIS | height, "showlegend": True, "hoverdistance": -1}
    return data, layout


def _outline(times: Vector, values: Vector) -> tuple[Vector, Vector]:
    """The lowest and highest value of each stretch, so that no narrow peak is lost."""
    if len(values) <= 2 * _TRACE_BINS:
        return times, values
    starts = np.linspace(0, len(values), _TRACE_BINS, endpoint=False).astype(int)
    ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return np.repeat(times[starts], 2), np.column_stack(ends).ravel()


def _maps(shown: Sequence[Shown], arrangement: Arrangement, window: Window) -> tuple[list, Json]:
    first = shown[0]
    places = [first.axes[at][first.within(window, at)] for at in (0, 1)]
    strides = [-(-len(axis) // most) for axis, most in zip(places, _MAP_BINS, strict=True)]
    edges = [axis[::stride] for axis, stride in zip(places, strides, strict=True)]
    maps = {at: _pooled(one, edges, [axis[-1] for axis in places]) for at, one in enumerate(shown)}
    titles = [one.name for one in shown]
    if arrangement == "difference":
        maps, titles = {0: maps[0] - maps[1]}, [f"{titles[0]} minus {titles[1]}"]
    # Straight near the noise and logarithmic beyond, as in the reports.
    sizes = np.abs(np.nan_to_num(np.array(list(maps.values()))))
    top = float(sizes.max()) or 1.0
    unit = max(8 * float(np.percentile(sizes[:, ::4, ::4], 35)), top / 300)
    unit = min(unit, top)
    highest = float(np.arcsinh(top / unit))
    ticks = np.array([float(f"{x:.1g}") for x in unit * np.sinh(np.linspace(0, 0.93 * highest, 5))])
    ticks = np.r_[-ticks, ticks]
    bar = {"thickness": 10, "outlinewidth": 0, "tickvals": np.arcsinh(ticks / unit).tolist()}
    bar |= {
        "ticktext": [f"{x + 0:g}" for x in ticks],
        "title": {"text": "height above background", "side": "right"},
    }
    # A cell is drawn around the middle of the points that it pools.
    y, x = (
        edge + (stride - 1) / 2 * np.ptp(axis) / max(len(axis) - 1, 1)
        for edge, stride, axis in zip(edges, strides, places, strict=True)
    )
    data = [
        {
            "type": "heatmap",
            "x": _packed(x),
            "y": _packed(y),
            "z": _packed(np.arcsinh(values / unit), "f4"),
            "zmin": -highest if arrangement == "difference" else 0,
            "zmax": highest,
            "colorscale": _DIVERGING if arrangement == "difference" else "Viridis",
            "showscale": at == 0,
            "colorbar": bar,
            "name": _text(titles[at]),
            "hovertemplate": "%{x:.5~g}, %{y:.5~g}<extra></extra>",
        }
        for at, values in maps.items()
    ]
    plain = {"showgrid": False, "ticks": "outside"}
    layout: Json = {"xaxis": plain, "yaxis": plain, "annotations": []}
    if arrangement == "overlaid" and len(data) > 1:
        for one, colour in zip(data, _INKS, strict=False):
            scale = [[0, "#fff"], [0.15, "#fff"], [1, colour]]
            one |= {"colorscale": scale, "showscale": False, "showlegend": True}
        return data, layout
    for at, one in enumerate(data):
        left, right = at / len(data) + 0.01 * bool(at), (at + 1) / len(data)
        name = str(at + 1) if at else ""
        one["xaxis"] = f"x{name}"
        layout[f"xaxis{name}"] = (
            plain | {"domain": [left, right]} | ({"matches": "x"} if at else {})
        )
        title = {"text": one["name"], "x": (left + right) / 2, "y": 1, "showarrow": False}
        anchors = {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
        layout["annotations"].append(title | anchors)
    return data, layout


def _pooled(shown: Shown, edges: Sequence[Vector], ends: Sequence[float]) -> Matrix:
    """The value farthest from the floor in each cell, so that no narrow peak is lost."""
    values, pool = shown.values, np.fmax if shown.sign > 0 else np.fmin
    for at, axis in enumerate(shown.axes):
        starts = np.searchsorted(axis, edges[at]).clip(max=len(axis) - 1)
        stop = max(np.searchsorted(axis, ends[at], "right"), starts[-1] + 1)
        values = values[(slice(None),) * at + (slice(stop),)]
        if at:
            values = pool.reduceat(values, starts, axis=1)
        else:  # `reduceat` is slow down the rows
            stops = np.maximum([*starts[1:], stop], starts + 1)
            values = np.array(
                [pool.reduce(values[a:b]) for a, b in zip(starts, stops, strict=True)]
            )
    values = shown.sign * (values.astype(np.float32) - np.float32(shown.floor))
    rows, columns = (
        (x < axis[0]) | (x > axis[-1]) for x, axis in zip(edges, shown.axes, strict=True)
    )
    return np.where(rows[:, None] | columns | np.isinf(values), np.nan, values)


def _veil(letter: str, low: float, high: float) -> Json:
    other = "y" if letter == "x" else "x"
    return {
        "type": "rect",
        **{f"{letter}ref": letter, f"{letter}0": low, f"{letter}1": high},
        **{f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1},
        "fillcolor": "rgba(200, 205, 208, 0.65)",
        "line": {"width": 0},
    }


def _label(name: str, place: Sequence[float], dimensions: int) -> Json:
    label = {"text": _text(name), "arrowwidth": 1, "borderpad": 0}
    if dimensions == 2:
        across = {"x": place[1]} if place[1:] else {"x": 0, "xref": "paper"}
        pointer = {"y": place[0], "ax": 24, "ay": -18, "arrowcolor": "#fff", "bgcolor": "#fff"}
        return label | across | pointer
    upright = {"textangle": -90, "yanchor": "top", "showarrow": False}
    return label | upright | {"x": place[0], "y": 1, "yref": "paper"}


def _text(words: str) -> str:
    """Plotly reads tags in any text, links among them."""
    return escape(words, quote=False)


def _packed(values: Vector | Matrix, kind: str = "f8") -> Json:
    packed = b64encode(np.ascontiguousarray(values, f"<{kind}").tobytes()).decode()
    return {"dtype": kind, "bdata": packed, "shape": ",".join(map(str, values.shape))}
