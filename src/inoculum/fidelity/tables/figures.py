"""Real and synthetic tables, drawn together."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from inoculum.data.parts import to_shares
from inoculum.fidelity.tables.distributions import correlations
from inoculum.fidelity.tables.judgement import Judgement
from inoculum.fidelity.tables.sides import Scale, batches_of
from inoculum.page.figures import GREY, MADE, REAL, panels, picture, short

MOST_PANELS = 12
MOST_BATCHES = 15
MOST_POINTS = 300  # of one curve
_STYLES: tuple[dict[str, Any], ...] = (
    {"color": REAL, "linestyle": "-"},
    {"color": MADE, "linestyle": "--"},
)


@picture
def curves(real: pd.DataFrame, made: pd.DataFrame, scale: Scale) -> tuple[Figure, str]:
    roles = scale.roles
    names = [name for name in scale.numbers if name not in (roles.time, *roles.constants)]
    names = _leading(names or scale.numbers, scale)
    figure, plots = panels(len(names), height=2.1)
    for frame, style in zip((real, made), _STYLES, strict=True):
        for course, joined in _courses(frame, scale):
            course = to_shares(course, roles)[0].iloc[:: 1 + len(course) // MOST_POINTS]
            look = style if joined else {**style, "linestyle": "", "marker": "."}
            for plot, name in zip(plots, names, strict=True):
                seen = course[course[name].notna()]
                marked = {"marker": ".", **look} if len(seen) == 1 else look
                plot.plot(seen[roles.time], seen[name], linewidth=0.9, alpha=0.7, **marked)
    for plot, name in zip(plots, names, strict=True):
        unit = " (%)" if roles.has_reads and name in roles.parts else ""
        plot.set(title=short(name) + unit, xlabel=short(roles.time))
    _legend(figure)
    return figure, f"Up to {MOST_BATCHES} batches of each kind. Rows with no batch are dots."


def _courses(frame: pd.DataFrame, scale: Scale) -> list[tuple[pd.DataFrame, bool]]:
    """Some batches in order of time, and whether each is a curve."""
    numbers = batches_of(frame, scale.roles)
    if numbers.max() + 1 == len(frame):
        return [(frame, False)]
    chosen = np.random.default_rng(0).permutation(numbers.max() + 1)[:MOST_BATCHES]
    return [(frame[numbers == number].sort_values(scale.roles.time), True) for number in chosen]


@picture
def relations(judgement: Judgement) -> tuple[Figure, str]:
    figure, (left, right) = panels(2, height=3.2)
    scale, gaps = judgement.scale, judgement.gaps
    real, made = (correlations(scale.features(side)) for side in (judgement.real, judgement.made))
    pairs = np.triu_indices_from(real, 1)
    left.scatter(real[pairs], made[pairs], s=9, alpha=0.6, linewidths=0)
    _diagonal(left, "Rank correlations between columns")

    for distances, style, name in zip(
        (gaps.real, gaps.made), _STYLES, ("real", "synthetic"), strict=True
    ):
        if len(distances):
            right.ecdf(distances, label=name, **style)
    right.axvline(gaps.threshold, color=GREY, linestyle=":", label="near copy")
    right.set(title="Distance to the nearest real row", xlabel="deviations", ylabel="share of rows")
    right.set_xlim(0, np.quantile(np.r_[gaps.real, gaps.made], 0.95) + 1e-9)
    right.legend()
    return figure, (
        "Left: a point for each pair of columns, which should lie near the diagonal. Right: a "
        "real row is measured to other batches; synthetic rows far to its left are copies."
    )


@picture
def means_and_deviations(judgement: Judgement) -> tuple[Figure, str]:
    figure, plots = panels(2, height=3.2)
    real, made = _in_units(judgement)
    for plot, name, title in zip(plots, ("mean", "std"), ("Mean", "Deviation"), strict=True):
        x, y = (getattr(frame, name)().abs() for frame in (real, made))
        floor = x[x > 0].min() / 10 if (x > 0).any() else 1e-9
        plot.plot(x.clip(lower=floor), y.clip(lower=floor), "o", markersize=4, alpha=0.7)
        if x.max() > 300 * floor:
            plot.set(xscale="log", yscale="log")
        _diagonal(plot, title)
        for axis in (plot.xaxis, plot.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    return figure, "A point for each numeric column, by size. Nearer the diagonal is better."


@picture
def cumulative_sums(judgement: Judgement) -> tuple[Figure, str]:
    scale = judgement.scale
    names = _leading(scale.names, scale)
    figure, plots = panels(len(names), height=2.1)
    sides = (judgement.real, judgement.made)
    for side, numbers, style in zip(sides, _in_units(judgement), _STYLES, strict=True):
        for plot, name in zip(plots, names, strict=True):
            codes = side.values[:, scale.names.index(name)] + 1
            values = pd.Series(numbers.get(name, codes)).dropna()
            if len(values):
                plot.ecdf(values, **style)
            label = "level, commonest first" if name not in scale.numbers else ""
            plot.set(title=short(name), xlabel=label)
    _legend(figure)
    return figure, "Cumulative sums: the share of rows up to each value of a column."


def _leading(names: list[str], scale: Scale) -> list[str]:
    """The columns to draw: of parts, the largest."""
    sizes, parts = dict(zip(scale.numbers, scale.centre, strict=True)), set(scale.roles.parts)
    largest = sorted((name for name in names if name in parts), key=lambda name: -sizes[name])
    others = [name for name in names if name not in parts]
    room = max(MOST_PANELS // 2, MOST_PANELS - len(largest))
    spaced = np.linspace(0, len(others) - 1, min(room, len(others))).round().astype(int)
    return [*(others[at] for at in spaced), *largest][:MOST_PANELS]


def _in_units(judgement: Judgement) -> list[pd.DataFrame]:
    scale = judgement.scale
    scores = (side.values[:, : len(scale.numbers)] for side in (judgement.real, judgement.made))
    return [pd.DataFrame(scale.centre + scale.deviation * z, columns=scale.numbers) for z in scores]


def _diagonal(plot: Axes, title: str) -> None:
    ends = [
        min(plot.get_xlim()[0], plot.get_ylim()[0]),
        max(plot.get_xlim()[1], plot.get_ylim()[1]),
    ]
    plot.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
    plot.set(title=title, xlabel="real", ylabel="synthetic")


def _legend(figure: Figure) -> None:
    lines = [Line2D([], [], **style) for style in _STYLES]
    figure.legend(lines, ["real", "synthetic"], loc="outside upper center", ncols=2)
