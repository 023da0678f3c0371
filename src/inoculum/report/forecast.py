"""The report of a forecast."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from inoculum.core.table import Table
from inoculum.evaluate.backtest import Backtest
from inoculum.evaluate.outlook import Outlook
from inoculum.report.figures import COLOURS, GREY, MADE, REAL, panels, picture
from inoculum.report.forecast_text import Wording
from inoculum.report.page import Block, Page, Section

_MOST_PANELS, _MOST_ROWS = 15, 40
_FLAG = COLOURS[5]


def forecast_page(outlook: Outlook, running: Table, notes: Sequence[str]) -> Page:
    study, axis = outlook.study, str(running.roles.time)
    if running.time_unit and running.spelling and running.spelling.starts is not None:
        axis += f" ({running.time_unit} from the first sample)"
    sections = []
    if study.condition:
        sections.append(Section(f"When {study.condition}", [_condition_figure(outlook, axis)]))
    sections += [
        Section("The coming curves", [_curves_figure(outlook, axis)]),
        Section("Range of past batches", _range_blocks(outlook)),
    ]
    if outlook.backtest:
        sections.append(Section("Back-test", _backtest_blocks(outlook, outlook.backtest, axis)))
    weights = pd.DataFrame({"method": outlook.weights.keys(), "weight": outlook.weights.values()})
    blend = (
        "The forecast blends these methods, by how well each forecast past batches it had not seen."
    )
    sections.append(Section("Method and notes", [blend, weights.round(2), list(notes)]))
    return Page(f"Forecast for {study.running.name}", Wording(outlook, running).lead(), sections)


@picture
def _condition_figure(outlook: Outlook, axis: str) -> tuple[Figure, str]:
    study, crossing = outlook.study, outlook.crossing
    columns = list(dict.fromkeys(study.watched))
    figure, axes = panels(len(columns) + bool(len(outlook.path_times)), columns=2, height=3.2)
    for ax, column in zip(axes, columns, strict=False):
        _draw_column(ax, outlook, column, axis)
    axes[0].legend()
    caption = "The dotted line is the limit."
    if crossing and len(outlook.path_times):
        span = np.linspace(study.running.times[-1], study.setting.nodes[-1], 200)
        chance = 100 * (outlook.path_times[:, None] <= span).mean(axis=0)
        axes[-1].plot(span, chance, color=MADE, linewidth=2)
        axes[-1].set(xlabel=axis, ylim=(-2, 102), title="Chance that it has been met (%)")
        if np.isfinite(crossing.low):
            axes[-1].axvspan(
                crossing.low, min(crossing.high, span[-1]), color=GREY, alpha=0.15, lw=0
            )
            caption += f" The grey stripe is the {outlook.coverage:.0%} interval of the time."
    return figure, caption


@picture
def _curves_figure(outlook: Outlook, axis: str) -> tuple[Figure, str]:
    """Of many columns, those that stay at zero go first, and then the smallest parts."""
    study = outlook.study
    peaks = outlook.curves.groupby("column", sort=False)["forecast"].max().abs().to_numpy()
    usual = np.nanmax(
        [np.nan_to_num(np.abs(course.values)).max(axis=0) for course in study.past], axis=0
    )
    size = peaks / np.where(
        np.isfinite(study.setting.highest), study.setting.highest, usual + 1e-12
    )
    shown = np.sort(np.argsort(-size, kind="stable")[:_MOST_PANELS])
    figure, axes = panels(len(shown), height=2.2)
    for ax, column in zip(axes, shown, strict=True):
        _draw_column(ax, outlook, column, axis)
    caption = (
        "Blue points are the running batch, and grey lines the past ones. The dashed line is the "
        f"forecast, with its {outlook.coverage:.0%} band."
    )
    if len(shown) < len(study.columns):
        caption += f" forecast.csv holds all {len(study.columns)} columns."
    return figure, caption


def _draw_column(ax: Axes, outlook: Outlook, column: int, axis: str) -> None:
    study, name = outlook.study, outlook.study.columns[column]
    *past, measured = (
        np.c_[course.times, course.values[:, column]][~np.isnan(course.values[:, column])]
        for course in (*study.past, study.running)
    )
    alpha = np.clip(8 / len(past), 0.12, 0.5)
    ax.add_collection(LineCollection(past, colors=GREY, linewidths=0.7, alpha=alpha, label="past"))
    curve = outlook.curves[outlook.curves["column"] == name]
    times = np.r_[measured[-1:, 0], curve["time"]]
    low, centre, high = (np.r_[measured[-1:, 1], curve[key]] for key in ("low", "forecast", "high"))
    ax.fill_between(times, low, high, color=MADE, alpha=0.3, linewidth=0, zorder=2)
    ax.plot(times, centre, "--", color=MADE, linewidth=2, label="forecast")
    ax.plot(*measured.T, "o-", color=REAL, markersize=4, label="running")
    outside = outlook.departures[outlook.departures["column"] == name]
    if len(outside):
        ax.plot(
            outside["time"],
            outside["value"],
            "X",
            color=_FLAG,
            markersize=9,
            label="outside the range",
        )
    for clause in study.condition.clauses if study.condition else ():
        if clause.column == name:
            ax.axhline(clause.limit, color="black", linestyle=":", linewidth=1)
    ax.set(xlabel=axis, title=name[:40] + " (% of reads)" * (name in study.percent))


def _range_blocks(outlook: Outlook) -> list[Block]:
    rule = (
        "A value is flagged when it lies well beyond all past batches at that time. The same rule "
        f"flags {outlook.false_alarms} of the {len(outlook.study.past)} past batches, each judged by the others."
    )
    if not outlook.outside_range:
        return [f"No value of the running batch is flagged. {rule}"]
    blocks: list[Block] = [
        rule,
        [f"No past batch had {design}." for design in outlook.study.new_designs],
    ]
    table = outlook.departures.rename(columns={"low": "lowest past", "high": "highest past"})
    return [*blocks, table.head(_MOST_ROWS)] if len(table) else blocks


def _backtest_blocks(outlook: Outlook, test: Backtest, axis: str) -> list[Block]:
    blocks: list[Block] = [
        f"Each of {test.batches} past batches was cut off where the running one stands, and forecast "
        f"from other batches alone. These are the root mean square errors on their {test.values} later "
        "measurements, in standard deviations of their columns; lower is better.",
        pd.DataFrame({"method": test.rmse.keys(), "error": test.rmse.values()}),
    ]
    if test.timing:
        timing = test.timing
        text = (
            f"Of the {timing.batches} batches that had not met the condition by then, {timing.not_met} "
            f"never did; the forecasts expected {timing.expected_not_met:.1f}."
        )
        if timing.error is not None:
            text += f" For the others, the median error of the time was {timing.error:.2g}"
            usual = timing.error_of_usual_time
            text += (
                "."
                if usual is None
                else f", against {usual:.2g} for the usual time of past batches."
            )
        blocks += (
            [text, _timing_figure(outlook, test, axis)]
            if timing.not_met < timing.batches
            else [text]
        )
    coverage = test.by_column["coverage"].map("{:.0%}".format, na_action="ignore")
    by_column = test.by_column.drop(columns="coverage").assign(**{"inside the band": coverage})
    return [*blocks, "The same errors in each column's own unit:", by_column]


@picture
def _timing_figure(outlook: Outlook, test: Backtest, axis: str) -> tuple[Figure, str]:
    end = outlook.study.setting.nodes[-1]
    rows = test.crossings.sort_values(["observed", "time"])
    rows = rows.iloc[:: 1 + len(rows) // 60]
    figure, (ax,) = panels(1, height=3)
    at = np.arange(len(rows))
    ax.vlines(
        at, rows["low"].clip(upper=end), rows["high"].clip(upper=end), color=MADE, alpha=0.5, lw=3
    )
    ax.plot(at, rows["time"].clip(upper=end), "s", color=MADE, markersize=4, label="forecast")
    ax.plot(at, rows["observed"].clip(upper=end), "o", color=REAL, markersize=4, label="observed")
    ax.set_xticks(at, [name[:12] for name in rows["batch"]], rotation=90, fontsize=7)
    ax.set_ylabel(axis)
    ax.legend()
    return figure, (
        "When past batches met the condition, read off between their samples, and what was forecast "
        f"for them. A point at {end:.3g} means not by then."
    )
