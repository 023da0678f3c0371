"""The figures of the kinetics report."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.digits import significant
from inoculum.data.vocabulary import WELL
from inoculum.page.figures import COLOURS, GREY, MADE, REAL, Drawing, panels, picture, short
from inoculum.rates.analysis import VALUE, Analysis
from inoculum.rates.effects import Response
from inoculum.rates.measures import Measure
from inoculum.rates.parameters import FLAT, GROWTH_RATE, LAG, MAIN, MAX_RATE, PLATEAU
from inoculum.rates.wording import WORDS, moment, number, setting_name

_MOST_PANELS, _MOST_CELLS, _MOST_SETTINGS, _MOST_LEVELS = 24, 384, 12, 24
_MOST_NAMES = 100  # beyond which a plate is named along its edges
_RED = COLOURS[5]


def _labelled(name: str, unit: str) -> str:
    return short(name, 40) + f" ({unit})" * bool(unit and unit not in name)


def _time_label(analysis: Analysis) -> str:
    return f"time ({analysis.time_unit})" if analysis.time_unit else short(analysis.time)


def _value_label(analysis: Analysis, measure: Measure) -> str:
    return "log10 " * measure.in_logs + _labelled(measure.name, analysis.units[measure.name])


def _points(measure: Measure, batch: str) -> Matrix:
    times, values = measure.samples[batch]
    return np.c_[times, np.log10(1 + values.clip(0)) if measure.in_logs else values]


def _line(measure: Measure, batch: str) -> Matrix:
    profile = measure.profiles.get(batch)
    if not profile:
        return _points(measure, batch)
    kept = np.linspace(0, len(profile.times) - 1, 60).astype(int)
    return np.c_[profile.times, profile.band[0]][kept]


def _fitted(analysis: Analysis, measure: Measure, batches: list[str]) -> pd.DataFrame:
    """The numbers of a figure: a column for each batch's curve."""
    lines = {batch: _line(measure, batch).T for batch in batches}
    every = np.concatenate([line[0] for line in lines.values()])
    times = np.linspace(every.min(), every.max(), 101)
    curves = {batch: np.interp(times, x, y, np.nan, np.nan) for batch, (x, y) in lines.items()}
    table = pd.DataFrame({_time_label(analysis): times, **curves})
    return pd.DataFrame(significant(table, 5), columns=table.columns)


def _shown(analysis: Analysis, measure: Measure) -> list[str]:
    return list(analysis.settings.index[analysis.has(measure)])


def _colours(analysis: Analysis, column: str) -> dict:
    """For each level. Numbers, and many levels, get shades in their order."""
    cells = analysis.design.columns[column].dropna()
    levels = list(cells.sort_values().unique())
    if not analysis.design.is_number(column) and len(levels) <= len(COLOURS):
        return dict(zip(levels, COLOURS, strict=False))
    shades = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(levels)))
    return dict(zip(levels, map(tuple, shades), strict=True))


def _word(level: object) -> str:
    return number(level) if isinstance(level, float) else short(level, 28)


@picture
def draw_overlay(analysis: Analysis, measure: Measure, columns: list[str]) -> Drawing:
    figure, plots = panels(max(len(columns), 1), height=3)
    figure.set_label(measure.name)
    batches = _shown(analysis, measure)
    lines = [_line(measure, batch) for batch in batches]
    for plot, column in zip(plots, columns or [""], strict=True):
        shades = _colours(analysis, column) if column else {}
        cells = analysis.design.columns.loc[batches, column] if column else [None] * len(batches)
        colours = [shades.get(cell, GREY if column else REAL) for cell in cells]
        alpha = 0.8 if len(batches) < 50 else 0.5
        plot.add_collection(LineCollection(lines, colors=colours, linewidths=0.9, alpha=alpha))
        plot.plot(
            *np.concatenate(lines[:: len(lines) // 50 + 1]).T, alpha=0
        )  # the legend avoids it
        plot.autoscale()
        if column:
            named = list(shades)[:: -(-len(shades) // len(COLOURS))]
            handles = [Line2D([], [], color=shades[level]) for level in named]
            plot.legend(handles, map(_word, named), fontsize=8, handlelength=1, loc="best")
            plot.set_title(short(column, 40))
        plot.set_xlabel(_time_label(analysis))
    plots[0].set_ylabel(_value_label(analysis, measure))
    coloured = ", coloured by the design columns with the surest effects" * bool(columns)
    return figure, f"Each batch's fitted curve{coloured}.", _fitted(analysis, measure, batches)


@picture
def draw_parameters(
    analysis: Analysis, responses: Sequence[Response], column: str
) -> tuple[Figure, str]:
    figure, plots = panels(len(responses), columns=4, height=2.8)
    figure.set_label(f"{responses[0].measure} by {column}")
    cells, shades = analysis.design.columns[column], _colours(analysis, column)
    is_axis = analysis.design.is_number(column) and len(shades) > 8
    places = {level: level if is_axis else at for at, level in enumerate(shades)}
    known = cells.notna().to_numpy()
    across = np.array([places[level] for level in cells[known]], float)
    jitter = (0 if is_axis else 0.2) * np.sin(2.4 * np.arange(len(across)))
    for plot, response in zip(plots, responses, strict=True):
        values = response.values[known]
        plot.scatter(across + jitter, values, 12, [shades[x] for x in cells[known]], linewidths=0)
        if not is_axis:
            means = pd.Series(values).groupby(across).mean().dropna()
            plot.hlines(
                means, means.index - 0.35, means.index + 0.35, "black", linewidth=1.2, label="mean"
            )
            words = list(map(_word, shades)) if len(shades) <= _MOST_LEVELS else []
            is_long = sum(map(len, words)) > 64 // len(responses)
            slant: Any = {"rotation": 30, "ha": "right", "fontsize": 7} if is_long else {}
            plot.set_xticks(range(len(words)), words, **slant)
        plot.set(xlabel=short(column), ylabel=_labelled(WORDS[response.parameter], response.unit))
    return figure, "Each dot is a batch" + ", and each bar a mean" * (not is_axis) + "."


@picture
def draw_effects(analysis: Analysis, ranked: pd.DataFrame) -> Drawing:
    ranked = ranked.dropna(subset="effect")
    names = [setting_name(x.column, x.level, x.reference) for x in ranked.itertuples()]
    settings = list(dict.fromkeys(names))[:_MOST_SETTINGS]
    rows = ranked.assign(place=[settings.index(x) if x in settings else -1 for x in names])
    rows = rows[rows["place"] >= 0]
    shown = [(one, rows[rows["parameter"] == one]) for one in (*MAIN, GROWTH_RATE)]
    shown = [(WORDS[name], own) for name, own in shown if len(own)]
    values = rows[rows["parameter"] == VALUE]
    for time in sorted(values["time"].unique()[: max(4 - len(shown), 1)]):
        shown.append((f"at {moment(time, analysis.time_unit)}", values[values["time"] == time]))
    figure, plots = panels(max(len(shown), 1), columns=5, height=1 + 0.3 * len(settings))
    for plot, (title, own) in zip(plots, shown, strict=False):
        colours = [REAL if is_clear else "#aaaaaa" for is_clear in own["clear"]]
        plot.axvline(0, color="black", linewidth=0.6)
        plot.hlines(own["place"], own["low"], own["high"], colours)
        plot.scatter(own["effect"], own["place"], 16, colours, zorder=3)
        unit = analysis.unit_of(own["measure"].iloc[0], own["parameter"].iloc[0])
        plot.set(title=title.replace("specific ", "specific\n"), xlabel=unit, yticks=[])
        plot.set_ylim(len(settings) - 0.5, -0.5)
        plot.locator_params("x", nbins=3)
    plots[0].set_yticks(
        range(len(settings)), [fill(short(x, 90), 46) for x in settings], fontsize=7.5
    )
    figure.set_label(" ".join(rows["measure"].unique()))
    caption = f"Effects with their {analysis.coverage:.0%} intervals. Clear ones are blue."
    return figure, caption, rows.drop(columns="place")


@picture
def draw_batches(analysis: Analysis, measure: Measure) -> Drawing:
    batches = _shown(analysis, measure)
    if len(batches) > max(_MOST_PANELS // min(len(analysis.measures), 6), 1):
        return _draw_cells(analysis, measure, batches[:_MOST_CELLS])
    figure, plots = panels(len(batches), columns=4, height=3.2 if len(batches) < 3 else 2)
    figure.set_label(measure.name)
    for plot, batch in zip(plots, batches, strict=True):
        _draw_fit(plot, measure, batch)
        plot.set_title(short(batch, 26), fontsize=9)
    for plot in plots[1:]:
        plot.sharey(plots[0])
    plots[0].autoscale()
    figure.supxlabel(_time_label(analysis), fontsize=9)
    figure.supylabel(_value_label(analysis, measure), fontsize=9)
    return figure, (
        f"Samples, the fitted curve and its {analysis.coverage:.0%} band. Orange: the steepest "
        "tangent from the end of the lag, and the plateau. Crosses were not fitted."
    )


def _is_spike(measure: Measure, batch: str) -> Vector:
    times = measure.samples[batch][0]
    return np.isclose(times[:, None], measure.curves[batch].outliers).sum(axis=1) > 0


def _draw_fit(plot: Axes, measure: Measure, batch: str) -> None:
    points, is_spike = _points(measure, batch), _is_spike(measure, batch)
    plot.plot(*points[~is_spike].T, "o", color="black", markersize=3 if len(points) < 40 else 1.2)
    plot.plot(*points[is_spike].T, "x", color=_RED, markersize=4)
    if profile := measure.profiles.get(batch):
        plot.fill_between(profile.times, *profile.band[1:], color=REAL, alpha=0.25, linewidth=0)
        plot.plot(profile.times, profile.band[0], color=REAL, linewidth=1)
        marks = LineCollection(_marks(measure, batch), colors=MADE, linewidths=0.9)
        plot.add_collection(marks, autolim=False)


def _marks(measure: Measure, batch: str) -> list[Matrix]:
    """The tangent and the plateau, as lines."""
    profile = measure.profiles.get(batch)
    if not profile or profile.shape == FLAT:
        return []
    found, (start, end), curve = profile.estimates, profile.times[[0, -1]], profile.band[0]
    top = found[PLATEAU].value
    top = np.log10(1 + max(top, 0)) if measure.in_logs else top
    marks = [np.array([[start, top], [end, top]])]
    lag, rate = found[LAG].value, found.get("first_rate", found[MAX_RATE]).value
    if not measure.in_logs and abs(rate) > 0:
        before = curve[profile.times <= lag] if lag >= start else curve[:1]
        level, goal = (before.min(), curve.max()) if rate > 0 else (before.max(), curve.min())
        reach = min((goal - level) / rate, end - lag)
        marks.append(np.array([[lag, level], [lag + reach, level + rate * reach]]))
    return [mark for mark in marks if np.isfinite(mark).all()]


def _places(batches: list[str]) -> Matrix:
    """Column and row. Wells keep their places on the plate."""
    wells = [found for batch in batches if (found := WELL.fullmatch(str(batch)))]
    if len(wells) == len(batches):
        places = np.array([(int(well[2]), ord(well[1])) for well in wells])
        places = np.stack([np.unique_inverse(one)[1] for one in places.T], axis=1)
        if places[:, 0].max() >= max(places[:, 1].max(), 3):
            return places
    width = int(np.clip(np.sqrt(1.5 * len(batches)), 6, 24))
    return np.stack(np.divmod(np.arange(len(batches)), width)[::-1], axis=1)


def _draw_cells(analysis: Analysis, measure: Measure, batches: list[str]) -> Drawing:
    """All batches in one set of axes, since hundreds of axes would take a minute to draw."""
    places = _places(batches)
    columns, rows = places.max(axis=0) + 1
    figure = Figure(figsize=(9, rows * min(8 / columns, 1.2)), label=measure.name)
    plot = figure.add_axes((0, 0, 1, 1), xlim=(0, columns), ylim=(1 - rows, 1))
    plot.set_axis_off()
    points = [_points(measure, batch) for batch in batches]
    lines = [_line(measure, batch) for batch in batches]
    every = np.concatenate(lines)
    low, size = every.min(axis=0), np.ptp(every, axis=0)

    def placed(shape: Matrix, place: Vector) -> Matrix:
        shares = ((shape - low) / np.where(size > 0, size, 1)).clip(-0.1, 1.1)
        return shares * [0.88, 0.72] + [0.06 + place[0], 0.08 - place[1]]

    dots = np.concatenate(list(map(placed, points, places)))
    is_spike = np.concatenate([_is_spike(measure, batch) for batch in batches])
    dot = np.clip(90 / np.sqrt(columns * len(dots) / len(batches)) / 3, 0.6, 3)
    plot.plot(*dots[~is_spike].T, "o", color="black", markersize=dot, markeredgewidth=0)
    plot.plot(*dots[is_spike].T, "x", color=_RED, markersize=2.5, markeredgewidth=0.6)
    marks = [
        placed(mark, place)
        for batch, place in zip(batches, places, strict=True)
        for mark in _marks(measure, batch)
    ]
    plot.add_collection(LineCollection(marks, colors=MADE, linewidths=0.6))
    fits = list(map(placed, lines, places))
    plot.add_collection(LineCollection(fits, colors=REAL, linewidths=0.8, zorder=3))
    plot.vlines(range(columns + 1), 1 - rows, 1, "#dddddd", linewidth=0.5)
    plot.hlines(range(1 - rows, 2), 0, columns, "#dddddd", linewidth=0.5)
    room = max(150 // columns, 7)
    for batch, (column, row) in zip(batches, places, strict=True):
        if len(batches) > _MOST_NAMES and column and row and WELL.fullmatch(batch):
            continue
        name = batch if len(batch) <= room else f"{batch[: room - 4]}…{batch[-3:]}"
        plot.text(column + 0.04, 0.84 - row, name, fontsize=7 if columns <= 12 else 5, color=GREY)
    high = low + size
    return (
        figure,
        (
            f"Samples and the fitted curve of {len(batches)} batches. Orange: the steepest tangent "
            f"from the end of the lag, and the plateau. Crosses were not fitted. Each cell shows "
            f"{_time_label(analysis)} from {number(low[0])} to {number(high[0])}, and "
            f"{_value_label(analysis, measure)} from {number(low[1])} to {number(high[1])}."
        ),
        _fitted(analysis, measure, batches),
    )
