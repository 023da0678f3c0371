"""`forecast`: where running batches are heading, and when."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from inoculum.core.commands import command
from inoculum.core.notes import Decision, Finding, Note, listed, texts
from inoculum.data.table import Table
from inoculum.forecasting.backtest import Backtest, backtest
from inoculum.forecasting.batches import prepare_batches
from inoculum.forecasting.crossing import Crossing
from inoculum.forecasting.history import History
from inoculum.forecasting.outlook import Outlook, look_ahead
from inoculum.forecasting.parting import FEWEST_BATCHES, read_cellar
from inoculum.forecasting.report import forecast_page
from inoculum.forecasting.request import ForecastRequest
from inoculum.forecasting.states import troubled_first
from inoculum.forecasting.wording import Wording, lead
from inoculum.page.page import Page
from inoculum.page.result import REPORT, RESULTS, Outputs, Result, plain

if TYPE_CHECKING:
    from inoculum.forecasting.outcomes.report import Outcome

_OUTPUTS = (REPORT, RESULTS, "forecast.csv", "batches.csv", "backtest.csv")


@dataclass(frozen=True)
class Forecast(Result):
    """What `forecast` returns.

    Args:
        outlooks: For each running batch, the troubled first: its curves, the time of the
            condition, any stall, and what lies outside the past range.
        backtest: How past batches were forecast from the same points, if any could be.
        running: The running batches as they were read.
        notes: The choices that were made, and the faults that were seen.
    """

    outlooks: tuple[Outlook, ...]
    backtest: Backtest | None
    running: Table
    notes: tuple[Note, ...]

    @property
    def outlook(self) -> Outlook:
        """That of the only running batch, or of the most troubled."""
        return self.outlooks[0]

    @property
    def crossing(self) -> Crossing | None:
        """When that batch meets the condition, with an interval and the chance that it does not."""
        return self.outlook.crossing

    @cached_property
    def batches(self) -> pd.DataFrame:
        """A row for each running batch, as in batches.csv. A time past the end is NaN."""
        return pd.DataFrame([one.row() for one in self._wordings]).replace(np.inf, np.nan)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """As in forecast.csv, with the columns column, time, forecast, low, high and batch."""
        curves = [one.curves.assign(batch=one.course.name) for one in self.outlooks]
        return pd.concat(curves, ignore_index=True)

    @property
    def results(self) -> dict[str, Any]:
        return plain(_results(self))

    def __str__(self) -> str:
        return "\n".join([*lead(self._wordings, self.backtest, every=True), *texts(self.notes)])

    def page(self) -> Page:
        return forecast_page(self._wordings, self.backtest, self.notes)

    @cached_property
    def _wordings(self) -> list[Wording]:
        return [Wording(outlook, self.running) for outlook in self.outlooks]


@command(ForecastRequest)
def forecast(request: ForecastRequest) -> "Forecast | Outcome":
    outputs = Outputs(request, request.out, _OUTPUTS)
    cellar = read_cellar(request)
    if request.target:
        # Its models are slow to import, and other forecasts need none of them.
        from inoculum.forecasting.outcomes.report import Outcome

        outcome = Outcome.of(cellar, request)
        tables = None, outcome.batches, outcome.backtest
        return outputs.write(outcome, *tables, checksums=cellar.checksums)
    batches = prepare_batches(cellar, request.until, keep_outliers=request.keep_outliers)
    history, options = History.of(batches, request.seed), (request.coverage, request.seed)
    outlooks = troubled_first(look_ahead(batches.running, history, batches, *options))
    refusals = [one.refusal for one in outlooks if one.refusal and not (one.crossing or one.stalls)]
    if len(refusals) == len(outlooks):
        raise refusals[0]
    ages = [one.now for one in outlooks if one.paths.guided]
    test = backtest(history, batches, ages, *options) if history and ages else None
    notes = (*cellar.notes, *batches.notes, *_notes(outlooks))
    result = Forecast(tuple(outlooks), test, cellar.running, notes)
    return outputs.write(result, result.curves, result.batches, None, checksums=cellar.checksums)


def _notes(outlooks: list[Outlook]) -> list[Note]:
    notes: list[Note] = [
        Finding("no-forecast", one.refusal.fact, remedy=one.refusal.message.splitlines()[-1])
        for one in outlooks
        if one.refusal and not one.crossing
    ]
    if alone := [one.course.name for one in outlooks if one.is_unguided]:
        why = (
            f"A guide takes {FEWEST_BATCHES} past batches of its kind that were sampled for longer."
        )
        notes.append(Decision(f"Forecast from its own curve alone: {listed(alone)}.", why))
    return notes


def _results(result: Forecast) -> dict[str, Any]:
    """The facts of a single running batch also stand at the top, with its curves."""
    batches, each = result.outlook.batches, [_batch_results(one) for one in result.outlooks]
    return {
        **(each[0] | {"curves": result.curves} if len(each) == 1 else {}),
        "batches": each,
        "past_batches": len(batches.past),
        "time_column": batches.time,
        "time_unit": result.running.time_unit,
        "coverage": result.outlook.coverage,
        "in_percent": batches.percent,
        "backtest": result.backtest,
        "notes": texts(result.notes),
    }


def _batch_results(outlook: Outlook) -> dict[str, Any]:
    crossing, guided = outlook.crossing, outlook.paths.guided
    return {
        "batch": outlook.course.name,
        "last_sample": outlook.now,
        "span_end": outlook.end,
        "condition": crossing and {"text": str(outlook.batches.condition), **vars(crossing)},
        "next_sample": outlook.next_sample,
        "stalled": bool(outlook.stalls),
        "stalls": outlook.stalls,
        "outside_range": outlook.outside_range,
        "departures": outlook.departures,
        "new_design": outlook.new_designs,
        "weights": guided.projection.weights if guided else {},
    }
