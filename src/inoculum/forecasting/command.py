"""`forecast`: where a running batch is heading, and when."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Note, listed, prefixed, texts
from inoculum.core.options import TableOptions
from inoculum.data.table import Table
from inoculum.forecasting.backtest import Backtest, backtest
from inoculum.forecasting.batches import RUNNING, prepare_batches, unit_of_forecast
from inoculum.forecasting.condition import Crossing
from inoculum.forecasting.outlook import Outlook, look_ahead
from inoculum.forecasting.report import Wording, forecast_page
from inoculum.forecasting.request import ForecastRequest
from inoculum.io.tables.courses import course_faults
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.page.page import Page
from inoculum.page.result import REPORT, RESULTS, Outputs, Result, plain


@dataclass(frozen=True)
class Forecast(Result):
    """What `forecast` returns.

    Args:
        outlook: The curves, the time of the condition, and what lies outside the past range.
        backtest: How past batches were forecast from the same point, if any could be.
        running: The running batch as it was read.
        notes: The choices that were made, and the faults that were seen.
    """

    outlook: Outlook
    backtest: Backtest | None
    running: Table
    notes: tuple[Note, ...]

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each column and coming time: column, time, forecast, low and high."""
        return self.outlook.curves

    @property
    def crossing(self) -> Crossing | None:
        """When the condition is met, with an interval and the chance that it is not."""
        return self.outlook.crossing

    @property
    def results(self) -> dict[str, Any]:
        return plain(_results(self))

    def __str__(self) -> str:
        return "\n".join([*self._wording().lead(), *texts(self.notes)])

    def page(self) -> Page:
        return forecast_page(self._wording(), self.notes)

    def _wording(self) -> Wording:
        return Wording(self.outlook, self.backtest, self.running)


@command(ForecastRequest)
def forecast(request: ForecastRequest) -> Forecast:
    outputs = Outputs(request, request.out, [REPORT, RESULTS, "forecast.csv"])
    past = _load_past(request.table, request)
    current = _load_running(request.running, request, past)
    batches = prepare_batches(
        past, current, request.until, request.seed, keep_outliers=request.keep_outliers
    )
    outlook, test = look_ahead(batches, request.coverage), backtest(batches, request.coverage)
    notes = (*past.notes, *(prefixed(RUNNING, note) for note in current.notes))
    result = Forecast(outlook, test, current, (*notes, *batches.notes))
    return outputs.write(result, outlook.curves, checksums={**past.checksums, **current.checksums})


def _load_past(data: str | Path | pd.DataFrame, options: TableOptions) -> Table:
    past = load_table(data, options)
    if past.roles.time is None or past.roles.batch is None:
        lacking, option = (
            ("time", "`--time`") if past.roles.time is None else ("batch", "`--group`")
        )
        raise InputError(
            f"{origin_of(data)} has no {lacking} column that was recognised, and a forecast needs "
            f"several batches sampled over time.\nGive {option} one of: {listed(past.frame, 30)}."
        )
    return past


def _load_running(data: str | Path | pd.DataFrame, options: TableOptions, past: Table) -> Table:
    """Options that choose rows and columns apply to the past batches, not to these samples."""
    own = replace(options, where=(), columns=(), ignore=(), sheet=None, layout=None, target=None)
    running = load_new_rows(data, own, past.roles, past.time_unit, past.reading)
    names = running.frame[unit_of_forecast(past)].dropna().unique()
    if len(names) > 1:
        raise InputError(
            f"{origin_of(data)} holds {len(names)} batches: {listed(names)}.\n"
            "Give `--running` a file with the samples of one."
        )
    replicate = past.roles.batch if running.frame[past.roles.batch].nunique() > 1 else None
    if faults := course_faults(running.frame, past.roles.time, replicate, origin_of(data)):
        raise faults[0]
    return running


def _results(result: Forecast) -> dict[str, Any]:
    outlook, batches = result.outlook, result.outlook.batches
    return {
        "batch": batches.running.name,
        "past_batches": len(batches.past),
        "time_column": result.running.roles.time,
        "time_unit": result.running.time_unit,
        "last_sample": batches.running.times[-1],
        "span_end": batches.setting.nodes[-1],
        "coverage": outlook.coverage,
        "condition": outlook.crossing
        and {"text": str(batches.condition), **vars(outlook.crossing)},
        "outside_range": outlook.outside_range,
        "departures": outlook.departures,
        "new_design": batches.new_designs,
        "in_percent": batches.percent,
        "curves": outlook.curves,
        "weights": outlook.weights,
        "backtest": result.backtest,
        "notes": texts(result.notes),
    }
