"""The report of a forecast: a page for one batch, or for a whole cellar."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inoculum.core.notes import Note, texts
from inoculum.forecasting import figures
from inoculum.forecasting.backtest import Backtest, Timing
from inoculum.forecasting.wording import MOST_NAMED, Wording, lead
from inoculum.page.page import Page, PageBlock, Section

_MOST_ROWS = 40


def forecast_page(batches: Sequence[Wording], test: Backtest | None, notes: Sequence[Note]) -> Page:
    first, is_single = batches[0], len(batches) == 1
    sections = _batch_sections(first) if is_single else _cellar_sections(batches)
    if test:
        sections.append(Section("Back-test", _backtest_blocks(test, first)))
    method: list[PageBlock] = []
    if is_single and (guided := first.outlook.paths.guided):
        weights = pd.DataFrame(guided.projection.weights.items(), columns=["method", "weight"])
        method = [
            "The forecast blends these methods, by how well each forecast past batches it had not "
            "seen. Between sampling times it follows many curve shapes, weighed by how well they "
            "fit this batch and the past ones.",
            weights.round(2),
        ]
    if method or notes:
        sections.append(Section("Method and notes" if method else "Notes", [*method, texts(notes)]))
    subject = first.name if is_single else f"{len(batches)} running batches"
    return Page(f"Forecast for {subject}", lead(batches, test), sections)


def _batch_sections(wording: Wording) -> list[Section]:
    outlook, sections = wording.outlook, []
    condition, columns = outlook.batches.condition, outlook.batches.columns
    if condition:
        sections.append(Section(f"When {condition}", [figures.condition_figure(wording)]))
    if len(columns) > len(set(outlook.batches.watched)):
        sections.append(Section("The coming curves", [figures.curves_figure(wording)]))
    if outlook.range_check:
        sections.append(Section("Range of past batches", _range_blocks(wording)))
    return sections


def _cellar_sections(batches: Sequence[Wording]) -> list[Section]:
    condition = batches[0].outlook.batches.condition
    column = figures.telling_column(batches[0].outlook)
    table = pd.DataFrame([_row(one, column) for one in batches])
    overview: list[PageBlock] = [table.loc[:, (table != "").any()]]
    if any(one.outlook.crossing for one in batches):
        overview.append(figures.timeline_figure(batches))
    troubles = [one.trouble() for one in batches if one.state.is_trouble][MOST_NAMED:]
    return [
        Section(f"When {condition}" if condition else "The batches", overview),
        *[Section("Others that need a look", [troubles])] * bool(troubles),
        Section("The coming curves", [figures.batches_figure(batches)]),
    ]


def _row(wording: Wording, column: int) -> dict[str, str]:
    def when(time: float) -> str:
        return wording.time(time, brief=True) if np.isfinite(time) else ""

    outlook = wording.outlook
    name, values = outlook.batches.columns[column], outlook.course.series([column])[1]
    return {
        "batch": wording.name,
        "state": wording.state,
        "last sample": when(outlook.now),
        f"latest {name}": wording.value(name, values[-1, 0]) if len(values) else "",
        "expected": when(outlook.crossing.time) if outlook.crossing else "",
        f"{outlook.coverage:.0%} interval": wording.interval(brief=True),
        "chance not met": wording.doubt(),
        "best next sample": when(outlook.next_sample.time) if outlook.next_sample else "",
    }


def _range_blocks(wording: Wording) -> list[PageBlock]:
    outlook, outside = wording.outlook, wording.outlook.departures
    assert outlook.range_check
    blocks: list[PageBlock] = [
        f"The running batch is {'' if outlook.outside_range else 'not '}flagged. Among many values "
        "a few fall just outside the past range by chance, so a flag needs one far outside, or "
        f"many outside at once. The same rule flags {outlook.range_check.false_alarms} of the "
        f"{len(outlook.batches.past)} past batches, each judged by the others.",
        [f"No past batch had {design}." for design in outlook.new_designs],
    ]
    rows = [
        {
            "column": row.column,
            "time": wording.time(row.time),
            "value": wording.value(row.column, row.value),
            "lowest past": wording.value(row.column, row.low),
            "highest past": wording.value(row.column, row.high),
            "flagged": "yes" if row.flagged else "no",
        }
        for row in outside.sort_values("flagged", ascending=False, kind="stable")
        .head(_MOST_ROWS)
        .itertuples()
    ]
    return [*blocks, pd.DataFrame(rows)] if rows else blocks


def _backtest_blocks(test: Backtest, wording: Wording) -> list[PageBlock]:
    blocks: list[PageBlock] = [
        f"Each of {test.batches} past batches was cut off where a running one stands, and "
        "forecast from other batches alone. These are the root mean square errors on their "
        f"{test.values} later values, in standard deviations of the columns; lower is better.",
        pd.DataFrame({"method": test.rmse.keys(), "error": test.rmse.values()}),
    ]
    if test.timing:
        blocks.append(_timing_text(test.timing, wording))
        if test.timing.not_met < test.timing.batches:
            blocks.append(figures.timing_figure(test.crossings, wording))
    coverage = test.by_column["coverage"].map("{:.0%}".format, na_action="ignore")
    by_column = test.by_column.drop(columns="coverage").assign(**{"inside the band": coverage})
    return [*blocks, "The same errors in each column's own unit:", by_column]


def _timing_text(timing: Timing, wording: Wording) -> str:
    met, expected = timing.batches - timing.not_met, timing.batches - timing.expected_not_met
    text = (
        f"Of the {timing.batches} batches that had not reached {wording.outlook.batches.condition} "
        f"by then, {met} went on to; the forecasts expected {expected:.1f}."
    )
    if timing.gap:
        text += (
            f" The samples before and after were typically {wording.duration(timing.gap)} apart."
        )
    if timing.error == 0:
        return f"{text} Most forecast times lie in that gap, so their error is not known."
    if timing.error is not None:
        least = "at least " * bool(timing.undecided)
        text += f" The median error of the time was {least}{wording.duration(timing.error)}."
        if timing.error_of_usual_time is not None:
            usual = wording.duration(timing.error_of_usual_time)
            text += f" Taking the usual time of past batches gave {least}{usual}."
    return text
