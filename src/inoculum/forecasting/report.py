"""A forecast in plain sentences, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from inoculum.core.notes import Note, listed, texts
from inoculum.curves.condition import Limit
from inoculum.data.table import Table
from inoculum.forecasting.backtest import Backtest, Timing
from inoculum.forecasting.outlook import Outlook
from inoculum.io.tables.writing import spell_times
from inoculum.page.figures import COLOURS, GREY, MADE, REAL, panels, picture
from inoculum.page.page import Page, PageBlock, Section

_MOST_PANELS, _MOST_ROWS = 15, 40
_FLAG = COLOURS[5]
CAUTION = "This is a forecast, not a food-safety release test: measure before you release a batch."
_FEW_BATCHES = 8


@dataclass(frozen=True)
class Wording:
    outlook: Outlook
    backtest: Backtest | None
    running: Table

    def lead(self) -> list[str]:
        return [*self.flags(), self.heading(), self.track_record(), CAUTION]

    def time(self, value: float) -> str:
        """`day 4.2` or `16.5 h`, or the date if the running batch has dates."""
        unit, spelling = self.running.time_unit, self.running.spelling
        if spelling and spelling.starts is not None:
            row = self.running.frame.iloc[:1].assign(**{str(self.running.roles.time): value})
            return f"{pd.Timestamp(spell_times(row, self.running)[0]):%Y-%m-%d %H:%M}"
        number = f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
        before = {"d": "day", "week": "week", "month": "month", None: self.running.roles.time}
        return f"{before[unit]} {number}" if unit in before else f"{number} {unit}"

    def heading(self) -> str:
        batches, crossing = self.outlook.batches, self.outlook.crossing
        end = self.time(batches.setting.nodes[-1])
        if crossing is None:
            return (
                f"The forecast runs from {self.time(batches.running.times[-1])} to {end}, and "
                f"rests on {len(batches.past)} past batches. "
                "`--until` gives the time of a condition."
            )
        if crossing.already:
            met = (
                f"{batches.condition} was met already, in the sample of {self.time(crossing.high)}."
            )
            before = f" At {self.time(crossing.low)} it was not."
            return met + before if crossing.low < crossing.high else met
        chance = (
            f"The chance that it is not met by {end}, where past batches end, is "
            f"{_chance(crossing.chance_not_met)}."
        )
        if np.isinf(crossing.low):
            return f"{batches.condition} is not expected. {chance}"
        if np.isinf(crossing.time):
            early = f"though it could be met from {self.time(crossing.low)} on"
            return f"{batches.condition} is not expected, {early}. {chance}"
        high = self.time(crossing.high) if np.isfinite(crossing.high) else f"after {end}"
        interval = f"{self.outlook.coverage:.0%} interval: {self.time(crossing.low)} to {high}"
        return (
            f"{batches.condition} is expected at {self.time(crossing.time)} ({interval}). {chance}"
        )

    def flags(self) -> list[str]:
        """Short of a flag, only the columns of the condition deserve a mention."""
        batches, outside = self.outlook.batches, self.outlook.departures
        watched = outside["column"].isin(batches.condition.columns if batches.condition else [])
        shown = pd.concat([outside[watched], outside[outside["flagged"] & ~watched]])
        found = [
            f"{row.column} is {row.value:.3g} at {self.time(row.time)} "
            f"(past: {row.low:.3g} to {row.high:.3g})"
            for row in shown.drop_duplicates("column", keep="last").itertuples()
        ]
        if not self.outlook.outside_range:
            return [f"A little outside the past range: {listed(found, 3)}."] if found else []
        found += [f"no past batch had {design}" for design in batches.new_designs]
        return [
            f"This batch is outside the range of past batches: {listed(found, 3)}. "
            "They may be a poor guide to it, so trust the forecast and its bands less."
        ]

    def track_record(self) -> str:
        test = self.backtest
        if test is None:
            return "No past batch was sampled before and after this point, so this is untested."
        text = (
            f"Tested on {test.batches} past batches from the same point, the forecast had "
            f"{test.ratio:.2f} times the error of the mean past curve or the last value, whichever "
            f"did better"
        )
        if np.isfinite(test.coverage):
            text += f"; its {self.outlook.coverage:.0%} bands held {test.coverage:.0%} of values"
        if timing := test.timing:
            right = f"{timing.in_interval} of {timing.batches}"
            text += f"; its interval for the time was right for {right}"
        rough = " With so few batches, all of this is rough."
        return f"{text}.{rough if test.batches < _FEW_BATCHES else ''}"


def _chance(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def forecast_page(wording: Wording, notes: Sequence[Note]) -> Page:
    outlook, running = wording.outlook, wording.running
    batches, axis = outlook.batches, str(running.roles.time)
    if running.time_unit and running.spelling and running.spelling.starts is not None:
        axis += f" ({running.time_unit} from the first sample)"
    sections = []
    if batches.condition:
        sections.append(Section(f"When {batches.condition}", [_condition_figure(outlook, axis)]))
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
    sections.append(Section("Method and notes", [blend, weights.round(2), texts(notes)]))
    return Page(f"Forecast for {batches.running.name}", wording.lead(), sections)


@picture
def _condition_figure(outlook: Outlook, axis: str) -> tuple[Figure, str]:
    batches, crossing = outlook.batches, outlook.crossing
    columns = list(dict.fromkeys(batches.watched))
    figure, axes = panels(len(columns) + bool(len(outlook.path_times)), height=3.2)
    for ax, column in zip(axes, columns, strict=False):
        _draw_column(ax, outlook, column, axis)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    caption = "The dotted line is the limit."
    if crossing and len(outlook.path_times):
        span = np.linspace(batches.running.times[-1], batches.setting.nodes[-1], 200)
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
    batches, shown = outlook.batches, _prominent_columns(outlook)
    figure, axes = panels(len(shown), height=2.2)
    for ax, column in zip(axes, shown, strict=True):
        _draw_column(ax, outlook, column, axis)
    caption = (
        "Blue points are the running batch, and grey lines the past ones. The dashed line is the "
        f"forecast, with its {outlook.coverage:.0%} band."
    )
    if len(shown) < len(batches.columns):
        caption += f" forecast.csv holds all {len(batches.columns)} columns."
    return figure, caption


def _prominent_columns(outlook: Outlook) -> list[int]:
    """Those whose forecast comes nearest to their whole, or to the most that past batches held."""
    batches = outlook.batches
    peaks = outlook.curves["forecast"].abs().groupby(outlook.curves["column"]).max()
    most = np.fmax.reduce(np.abs(np.concatenate([course.values for course in batches.past])))
    whole = np.where(np.isfinite(batches.setting.highest), batches.setting.highest, most + 1e-12)
    size = peaks.reindex(batches.columns).to_numpy() / whole
    return sorted(np.argsort(-size, kind="stable")[:_MOST_PANELS].tolist())


def _draw_column(ax: Axes, outlook: Outlook, column: int, axis: str) -> None:
    batches, name = outlook.batches, outlook.batches.columns[column]
    *past, measured = (
        np.c_[course.times, course.values[:, column]][~np.isnan(course.values[:, column])]
        for course in (*batches.past, batches.running)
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
    for clause in batches.condition.clauses if batches.condition else ():
        if clause.column == name and isinstance(clause, Limit):
            ax.axhline(clause.limit, color="black", linestyle=":", linewidth=1)
    unit = " (% of reads)" if name in batches.percent else ""
    ax.set(xlabel=axis, title=name[:40] + unit)


def _range_blocks(outlook: Outlook) -> list[PageBlock]:
    batches, outside = outlook.batches, outlook.departures
    blocks: list[PageBlock] = [
        f"The running batch is {'' if outlook.outside_range else 'not '}flagged. Among many values "
        "a few fall just outside the past range by chance, so a flag needs one far outside, or "
        f"many outside at once. The same rule flags {outlook.false_alarms} of the "
        f"{len(batches.past)} past batches, each judged by the others.",
        [f"No past batch had {design}." for design in batches.new_designs],
    ]
    table = outside.sort_values("flagged", ascending=False, kind="stable").head(_MOST_ROWS)
    table["flagged"] = table["flagged"].map({True: "yes", False: "no"})
    table = table.rename(columns={"low": "lowest past", "high": "highest past"})
    return [*blocks, table] if len(table) else blocks


def _backtest_blocks(outlook: Outlook, test: Backtest, axis: str) -> list[PageBlock]:
    blocks: list[PageBlock] = [
        f"Each of {test.batches} past batches was cut off where the running one stands, and "
        "forecast from other batches alone. These are the root mean square errors on their "
        f"{test.values} later values, in standard deviations of the columns; lower is better.",
        pd.DataFrame({"method": test.rmse.keys(), "error": test.rmse.values()}),
    ]
    if test.timing:
        blocks.append(_timing_text(test.timing, outlook.batches.condition))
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
    end = outlook.batches.setting.nodes[-1]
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
