"""Where the most unusual samples depart from the training data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from inoculum.core.arrays import Stack, Vector
from inoculum.data.records import Axis
from inoculum.page.figures import COLOURS, GREY, axis_label, draw_map, panels, picture, short
from inoculum.training.model import Examined
from inoculum.training.novelty import pooled_axes

MOST_SAMPLES, MOST_COLUMNS = 6, 6
MORE, LESS = COLOURS[5], COLOURS[0]


@dataclass(frozen=True)
class Departures:
    """A few samples, as in `Examined`. Records have `axes`, and tables `columns`."""

    titles: Sequence[str]
    seen: Stack
    away: Stack
    axes: Sequence[Axis]
    columns: Sequence[str]


def most_unusual(
    examined: Examined, names: pd.DataFrame, axes: Sequence[Axis] | None, columns: Sequence[str]
) -> Departures | None:
    """The first column of `names` is `file` or `row`."""
    novelty = examined.calls["novelty"].reset_index(drop=True)
    rows = novelty[novelty > 1].nlargest(MOST_SAMPLES).index.to_numpy()
    if not len(rows) or not (axes or columns):
        return None
    called = [f"{'' if axes else 'row '}{str(name).split('/')[-1]}" for name in names.iloc[rows, 0]]
    titles = [
        f"{short(name)}: novelty {novelty[at]:.1f}" for name, at in zip(called, rows, strict=True)
    ]
    pooled = pooled_axes(axes, examined.away.shape[1:]) if axes else []
    return Departures(titles, examined.seen[rows], examined.away[rows], pooled, columns)


@picture
def unusual_samples(shown: Departures) -> tuple[Figure, str]:
    axes = shown.axes
    figure, plots = panels(len(shown.titles), *((2, 1.9), (1, 1.6), (3, 2.8))[len(axes)])
    scale = CenteredNorm(halfrange=np.abs(shown.away).max())
    for plot, title, seen, away in zip(plots, shown.titles, shown.seen, shown.away, strict=True):
        plot.set_title(title, fontsize=9)
        if not axes:
            _draw_columns(plot, away[: len(shown.columns)], shown.columns)
            continue
        if len(axes) == 1:
            _draw_trace(plot, seen, away, axes[0])
        else:
            draw_map(plot, away, axes, norm=scale, cmap="RdBu_r", label="departure")
        plot.label_outer()
    captions = (
        "The columns that depart most from the training samples: red is high, and blue low.",
        "Each sample, and in grey the nearest that training knows. Red is more signal, blue less.",
        "Red is more signal than in the nearest training samples, and blue less.",
    )
    return figure, captions[len(axes)]


def _draw_columns(plot: Axes, away: Vector, columns: Sequence[str]) -> None:
    largest = np.argsort(-np.abs(away))[:MOST_COLUMNS]
    names, colours = [short(columns[at], 22) for at in largest], np.where(away > 0, MORE, LESS)
    plot.barh(range(len(largest)), away[largest], tick_label=names, color=colours[largest])
    plot.invert_yaxis()
    plot.set_xlabel("departure, in standard deviations")


def _draw_trace(plot: Axes, seen: Vector, away: Vector, axis: Axis) -> None:
    plot.plot(axis.values, seen - away, color=GREY, linewidth=0.7, label="usual")
    plot.plot(axis.values, seen, color="black", linewidth=0.7, label="sample")
    for colour, side in ((MORE, np.maximum), (LESS, np.minimum)):
        plot.fill_between(axis.values, seen - side(away, 0), seen, color=colour, linewidth=0)
    plot.set(xlabel=axis_label(axis), ylabel="log height")
