"""The figures of a forecast's report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure

from inoculum.curves.condition import Limit
from inoculum.forecasting.outlook import Outlook
from inoculum.forecasting.wording import Wording
from inoculum.page.figures import COLOURS, GREY, MADE, REAL, panels, picture, short

_MOST_COLUMNS, _MOST_BATCHES, _MOST_ROWS, _MOST_PAST = 15, 9, 60, 40
_TROUBLE = COLOURS[5]


@picture
def condition_figure(wording: Wording) -> tuple[Figure, str]:
    outlook, crossing = wording.outlook, wording.outlook.crossing
    columns = list(dict.fromkeys(outlook.batches.watched))
    is_open = bool(crossing and not crossing.already)
    figure, axes = panels(len(columns) + is_open, height=3.2)
    for ax, column in zip(axes, columns, strict=False):
        _draw_column(ax, wording, column, _MOST_PAST)
    _legend(figure, axes)
    caption = _key(outlook)
    if crossing and is_open:
        span = np.linspace(outlook.now, outlook.end, 200)
        chance = 100 * (outlook.possible_times[:, None] <= span).mean(axis=0)
        scale = wording.axis[1]
        axes[-1].plot(scale * span, chance, color=MADE, linewidth=2)
        axes[-1].set(
            xlabel=wording.axis[0], ylim=(-2, 102), title="Chance that it has been met (%)"
        )
        if np.isfinite(crossing.low):
            high = min(crossing.high, outlook.end)
            axes[-1].axvspan(scale * crossing.low, scale * high, color=GREY, alpha=0.15, lw=0)
            caption += f" The grey stripe is the {outlook.coverage:.0%} interval of the time."
    return figure, caption


@picture
def curves_figure(wording: Wording) -> tuple[Figure, str]:
    outlook, count = wording.outlook, len(wording.outlook.batches.columns)
    watched = set(outlook.batches.watched)
    shown = sorted([at for at in _prominent_columns(outlook) if at not in watched][:_MOST_COLUMNS])
    figure, axes = panels(len(shown), height=2.2 if len(shown) > 2 else 3.2)
    for ax, column in zip(axes, shown, strict=True):
        _draw_column(ax, wording, column, _MOST_PAST)
    _legend(figure, axes)
    rest = f" forecast.csv holds all {count} columns." if len(shown) + len(watched) < count else ""
    return figure, _key(outlook) + rest


@picture
def batches_figure(batches: Sequence[Wording]) -> tuple[Figure, str]:
    shown = batches[:_MOST_BATCHES]
    figure, axes = panels(len(shown), height=2.1)
    for ax, one in zip(axes, shown, strict=True):
        _draw_column(ax, one, telling_column(one.outlook), _MOST_PAST // 2)
        ax.set_ylabel(short(ax.get_title(), 24))
        colour = _TROUBLE if one.state.is_trouble else "black"
        ax.set_title(f"{short(one.name, 14)}: {one.state}", color=colour)
    _legend(figure, axes)
    which = f"The first {len(shown)} batches of the table. " if len(shown) < len(batches) else ""
    return figure, f"{which}{_key(shown[0].outlook)} forecast.csv holds every batch and column."


@picture
def timeline_figure(batches: Sequence[Wording]) -> tuple[Figure, str]:
    shown = [one for one in batches if one.outlook.crossing][:_MOST_ROWS]
    figure, (ax,) = panels(1, height=1.1 + 0.2 * len(shown))
    rows, is_dated = np.arange(len(shown)), shown[0].start is not None
    start, now, time, low, high, end = np.array([_timeline(one) for one in shown]).T
    colours = [_TROUBLE if one.state.is_trouble else MADE for one in shown]
    ax.hlines(rows, start, now, color=REAL, linewidth=2, label="so far")
    ax.hlines(rows, np.minimum(low, end), np.minimum(high, end), colors=colours, alpha=0.5, lw=7)
    ax.plot(time, rows, "d", color="black", markersize=4, label="expected")
    if (beyond := np.isinf(high)).any():
        ax.plot(end[beyond], rows[beyond], ">", color=_TROUBLE, label="perhaps later, or never")
    ax.set_yticks([])  # as ticks, many names would take most of the report's time
    for row, one in enumerate(shown):
        place = {"ha": "right", "va": "center", "transform": ax.get_yaxis_transform()}
        ax.text(-0.01, row, short(one.name, 20), place, fontsize=8)
    ax.set(xlabel="date" if is_dated else shown[0].axis[0], ylim=(len(shown) - 0.4, -0.6))
    if is_dated:
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.grid(axis="x", alpha=0.3)
    _legend(figure, [ax])
    coverage = shown[0].outlook.coverage
    return figure, f"Each batch so far, and a bar for the {coverage:.0%} interval of its time."


def _timeline(wording: Wording) -> list[float]:
    outlook, crossing = wording.outlook, wording.outlook.crossing
    assert crossing
    times = [
        outlook.course.times[0],
        outlook.now,
        crossing.time,
        crossing.low,
        crossing.high,
        outlook.end,
    ]
    if wording.start is None:
        return times
    return [date2num(wording.moment(time)) if np.isfinite(time) else time for time in times]


@picture
def timing_figure(crossings: pd.DataFrame, wording: Wording) -> tuple[Figure, str]:
    times = crossings[["earliest", "latest", "time", "low", "high"]] * wording.axis[1]
    end = times.replace(np.inf, np.nan).max(axis=None) * (
        1.05 if np.isinf(times).any(axis=None) else 1
    )
    rows = (
        times.sort_values(["latest", "time"]).iloc[:: 1 + len(times) // _MOST_ROWS].clip(upper=end)
    )
    figure, (ax,) = panels(1, height=3)
    at = np.arange(len(rows))
    ax.bar(
        at,
        (rows["latest"] - rows["earliest"]).clip(lower=end / 100),
        0.9,
        rows["earliest"],
        color=REAL,
        alpha=0.3,
        label="between these samples",
    )
    ax.vlines(at, rows["low"], rows["high"], color=MADE, lw=2, label="forecast interval")
    ax.plot(at, rows["time"], "d", color="black", markersize=3, label="expected")
    ax.set(xticks=[], xlabel="past batches", ylabel=wording.axis[0])
    ax.use_sticky_edges = False
    _legend(figure, [ax])
    never = " The top means not by the end." if np.isinf(times).any(axis=None) else ""
    return figure, f"When past batches met the condition, and what was forecast for them.{never}"


def telling_column(outlook: Outlook) -> int:
    """The one that a cellar's page shows."""
    columns = outlook.batches.columns
    stalled = [columns.index(stall.column) for stall in outlook.stalls]
    measured = np.flatnonzero(~np.isnan(outlook.course.values).all(axis=0)).tolist()
    return [*stalled, *outlook.batches.watched, *measured, 0][0]


def _prominent_columns(outlook: Outlook) -> list[int]:
    """First those whose forecast comes nearest to their whole, or to the most that a batch held."""
    batches = outlook.batches
    peaks = outlook.curves["forecast"].abs().groupby(outlook.curves["column"]).max()
    values = np.concatenate([course.values for course in (*batches.past, outlook.course)])
    whole = np.where(
        np.isfinite(batches.highest), batches.highest, np.fmax.reduce(np.abs(values)) + 1e-12
    )
    return np.argsort(
        -peaks.reindex(batches.columns).to_numpy(float) / whole, kind="stable"
    ).tolist()


def _draw_column(ax: Axes, wording: Wording, column: int, most_past: int) -> None:
    outlook, batches = wording.outlook, wording.outlook.batches
    name, scale = batches.columns[column], wording.axis[1]
    measured, *past = (
        np.column_stack(one.series([column])) * [scale, 1]
        for one in (outlook.course, *batches.past)
    )
    if past:
        past, alpha = past[:: 1 + len(past) // (2 * most_past)], np.clip(6 / len(past), 0.15, 0.5)
        ax.add_collection(LineCollection(past, colors=GREY, lw=0.7, alpha=alpha, label="past"))
        if lone := [points for points in past if len(points) == 1]:
            ax.plot(*np.concatenate(lone).T, ".", color=GREY, alpha=alpha)
    curve = outlook.curves[outlook.curves["column"] == name]
    if len(curve) == 1:
        ax.vlines(
            scale * curve["time"], curve["low"], curve["high"], color=MADE, alpha=0.3, linewidth=6
        )
    if len(curve):
        times = np.r_[measured[-1:, 0], scale * curve["time"]]
        low, centre, high = (
            np.r_[measured[-1:, 1], curve[key]] for key in ("low", "forecast", "high")
        )
        ax.fill_between(times, low, high, color=MADE, alpha=0.3, linewidth=0, zorder=2)
        ax.plot(
            times, centre, "--" if len(curve) > 1 else ".--", color=MADE, lw=2, label="forecast"
        )
    ax.plot(*measured.T, "o-", color=REAL, ms=4 if len(measured) < 20 else 0, label="measured")
    outside = outlook.departures[
        (outlook.departures["column"] == name) & outlook.departures["flagged"]
    ].tail(5)
    if len(outside):
        ax.plot(
            scale * outside["time"],
            outside["value"],
            "X",
            color=_TROUBLE,
            ms=7,
            label="outside the range",
        )
    for clause in batches.condition.clauses if batches.condition else ():
        if clause.column == name and isinstance(clause, Limit):
            ax.axhline(clause.limit, color="black", linestyle=":", linewidth=1, label="limit")
    unit = " (% of reads)" if name in batches.percent else ""
    ax.set(xlabel=wording.axis[0], title=name[:40] + unit)
    ax.ticklabel_format(axis="y", useOffset=False)


def _legend(figure: Figure, axes: Sequence[Axes]) -> None:
    named = {
        label: handle
        for ax in axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(named.values(), named, loc="outside lower center", ncols=5)


def _key(outlook: Outlook) -> str:
    return f"The shaded band should hold {outlook.coverage:.0%} of the coming values."
