"""`forecast`: where a running batch is heading, and when."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from inoculum.core.commands import command
from inoculum.core.notes import Note, texts
from inoculum.data.table import Table
from inoculum.forecasting.backtest import Backtest, backtest
from inoculum.forecasting.batches import prepare_batches
from inoculum.forecasting.crossing import Crossing
from inoculum.forecasting.outlook import Outlook, look_ahead
from inoculum.forecasting.parting import read_cellar
from inoculum.forecasting.report import Wording, forecast_page
from inoculum.forecasting.request import ForecastRequest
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
    cellar = read_cellar(request)
    batches = prepare_batches(
        cellar.past,
        cellar.running,
        request.until,
        request.seed,
        keep_outliers=request.keep_outliers,
    )
    outlook, test = look_ahead(batches, request.coverage), backtest(batches, request.coverage)
    result = Forecast(outlook, test, cellar.running, (*cellar.notes, *batches.notes))
    return outputs.write(result, outlook.curves, checksums=cellar.checksums)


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
