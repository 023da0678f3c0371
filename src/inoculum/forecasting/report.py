"""The report of a forecast."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from inoculum.forecasting.backtest import Backtest, Timing
from inoculum.forecasting.outlook import Outlook
from inoculum.forecasting.wording import Wording
from inoculum.page.figures import COLOURS, GREY, MADE, REAL, panels, picture
from inoculum.page.page import Block, Page, Section

_MOST_PANELS, _MOST_ROWS = 15, 40
_FLAG = COLOURS[5]


def forecast_page(wording: Wording, notes: Sequence[str]) -> Page:
    outlook, running = wording.outlook, wording.running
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
    if wording.backtest:
        sections.append(Section("Back-test", _backtest_blocks(outlook, wording.backtest, axis)))
    weights = pd.DataFrame({"method": outlook.weights.keys(), "weight": outlook.weights.values()})
    blend = (
        "The forecast blends these methods, by how well each forecast past batches it had not seen."
    )
    sections.append(Section("Method and notes", [blend, weights.round(2), list(notes)]))
    return Page(f"Forecast for {study.running.name}", wording.lead(), sections)


@picture
def _condition_figure(outlook: Outlook, axis: str) -> tuple[Figure, str]:
    study, crossing = outlook.study, outlook.crossing
    columns = list(dict.fromkeys(study.watched))
    figure, axes = panels(len(columns) + bool(len(outlook.path_times)), height=3.2)
    for ax, column in zip(axes, columns, strict=False):
        _draw_column(ax, outlook, column, axis)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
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
    study, shown = outlook.study, _prominent_columns(outlook)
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


def _prominent_columns(outlook: Outlook) -> list[int]:
    """Those whose forecast comes nearest to their whole, or to the most that past batches held."""
    study = outlook.study
    peaks = outlook.curves["forecast"].abs().groupby(outlook.curves["column"]).max()
    most = np.fmax.reduce(np.abs(np.concatenate([course.values for course in study.past])))
    whole = np.where(np.isfinite(study.setting.highest), study.setting.highest, most + 1e-12)
    size = peaks.reindex(study.columns).to_numpy() / whole
    return sorted(np.argsort(-size, kind="stable")[:_MOST_PANELS].tolist())


def _draw_column(ax: Axes, outlook: Outlook, column: int, axis: str) -> None:
    study, name = outlook.study, outlook.study.columns[column]
    *past, measured = (
        np.c_[course.times, course.values[:, column]][~np.isnan(course.values[:, column])]
        for course in (*study.past, study.running)
    )
    alpha = np.clip(8 / len(past), 0.12, 0.5)
    ax.add_collection(LineCollection(past, colors=GREY, linewidths=0.7, alpha=alpha, label="past"))
    lone = np.concatenate([np.empty((0, 2)), *(points for points in past if len(points) == 1)])
    ax.plot(*lone.T, ".", color=GREY, alpha=alpha)
    curve = outlook.curves[outlook.curves["column"] == name]
    if len(curve) == 1:
        ax.vlines(curve["time"], curve["low"], curve["high"], color=MADE, alpha=0.3, linewidth=6)
    times = np.r_[measured[-1:, 0], curve["time"]]
    low, centre, high = (np.r_[measured[-1:, 1], curve[key]] for key in ("low", "forecast", "high"))
    ax.fill_between(times, low, high, color=MADE, alpha=0.3, linewidth=0, zorder=2)
    ax.plot(times, centre, ".--", color=MADE, linewidth=2, label="forecast")
    ax.plot(*measured.T, "o-", color=REAL, markersize=4, label="running")
    outside = outlook.departures[
        (outlook.departures["column"] == name) & outlook.departures["flagged"]
    ]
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
    unit = " (% of reads)" if name in study.percent else ""
    ax.set(xlabel=axis, title=name[:40] + unit)


def _range_blocks(outlook: Outlook) -> list[Block]:
    study, outside = outlook.study, outlook.departures
    blocks: list[Block] = [
        f"The running batch is {'' if outlook.outside_range else 'not '}flagged. Among many values "
        "a few fall just outside the past range by chance, so a flag needs one far outside, or "
        f"many outside at once. The same rule flags {outlook.false_alarms} of the "
        f"{len(study.past)} past batches, each judged by the others.",
        [f"No past batch had {design}." for design in study.new_designs],
    ]
    table = outside.sort_values("flagged", ascending=False, kind="stable").head(_MOST_ROWS)
    table["flagged"] = table["flagged"].map({True: "yes", False: "no"})
    table = table.rename(columns={"low": "lowest past", "high": "highest past"})
    return [*blocks, table] if len(table) else blocks


def _backtest_blocks(outlook: Outlook, test: Backtest, axis: str) -> list[Block]:
    blocks: list[Block] = [
        f"Each of {test.batches} past batches was cut off where the running one stands, and "
        "forecast from other batches alone. These are the root mean square errors on their "
        f"{test.values} later values, in standard deviations of the columns; lower is better.",
        pd.DataFrame({"method": test.rmse.keys(), "error": test.rmse.values()}),
    ]
    if test.timing:
        blocks.append(_timing_text(test.timing, outlook.study.condition))
        if test.timing.not_met < test.timing.batches:
            blocks.append(_timing_figure(outlook, test, axis))
    coverage = test.by_column["coverage"].map("{:.0%}".format, na_action="ignore")
    by_column = test.by_column.drop(columns="coverage").assign(**{"inside the band": coverage})
    return [*blocks, "The same errors in each column's own unit:", by_column]


def _timing_text(timing: Timing, condition: object) -> str:
    met, expected = timing.batches - timing.not_met, timing.batches - timing.expected_not_met
    text = (
        f"Of the {timing.batches} batches that had not reached {condition} by then, {met} went on "
        f"to; the forecasts expected {expected:.1f}."
    )
    if timing.error is not None:
        text += f" The median error of the time was {timing.error:.2g}."
    if timing.error_of_usual_time is not None:
        text += f" Taking the usual time of past batches gave {timing.error_of_usual_time:.2g}."
    return text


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
        "When past batches met the condition, read off between their samples, and what was "
        f"forecast for them. A point at {end:.3g} means not by then."
    )
