"""`forecast`: where a running batch is heading, and when."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.core.parallel import workers
from inoculum.core.table import Table
from inoculum.evaluate.backtest import Backtest, backtest
from inoculum.evaluate.outlook import Outlook, look_ahead
from inoculum.forecasting.crossing import Crossing
from inoculum.forecasting.study import prepare_study, unit_of_forecast
from inoculum.io.destination import Destination
from inoculum.io.results import write_results
from inoculum.io.selection import listed
from inoculum.io.tables.layout import course_faults
from inoculum.io.text import write_frame
from inoculum.report.forecast import forecast_page
from inoculum.report.forecast_text import Wording
from inoculum.report.page import Page
from inoculum.workflows.table_loading import load_new_rows, load_table

_OUTPUTS = ("report.html", "results.json", "forecast.csv")


@dataclass(frozen=True)
class Forecast:
    outlook: Outlook
    backtest: Backtest | None
    running: Table
    notes: tuple[str, ...]

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each column and coming time: column, time, forecast, low and high."""
        return self.outlook.curves

    @property
    def crossing(self) -> Crossing | None:
        """When the condition is met, with an interval and the chance that it is not."""
        return self.outlook.crossing

    def __str__(self) -> str:
        return "\n".join([*self.notes, *self._wording().lead()])

    def _repr_html_(self) -> str:
        return self.page().embedded()

    def page(self) -> Page:
        return forecast_page(self._wording(), self.notes)

    def _wording(self) -> Wording:
        return Wording(self.outlook, self.backtest, self.running)


def forecast(
    table: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    running: str | Path | pd.DataFrame,
    until: str | None = None,
    coverage: float = 0.9,
    **options: Any,
) -> Forecast:
    """Forecast a running batch from past ones, and test that forecast on the past ones.

    Args:
        table: Past batches, with a sample in each row.
        out: Folder for report.html, results.json and forecast.csv.
        running: The samples of one batch so far, under the same column names.
        until: What to wait for, such as "pH < 4.6" or "Pediococcus > 90 and pH < 4".
        coverage: Share of later values and times that the bands and intervals should hold.
        options: The fields of `TableOptions`.
    """
    settings = TableOptions(**options)
    if not 0.5 <= coverage <= 0.99:
        raise InputError(f"--coverage is {coverage:g}. Give a share from 0.5 to 0.99.")
    inputs = [Path(data) for data in (table, running) if isinstance(data, str | Path)]
    destination = out and Destination(
        Path(out), _OUTPUTS, overwrite=settings.overwrite, inputs=inputs
    )
    past = _load_past(table, settings)
    current = _load_running(running, settings, past)
    with workers(settings):
        study = prepare_study(past, current, until, settings.seed)
        outlook, test = look_ahead(study, coverage), backtest(study, coverage)
    notes = (*past.notes, *(f"Running batch: {note}" for note in current.notes))
    result = Forecast(outlook, test, current, (*notes, *study.notes))
    if destination:
        with destination.staged() as folder:
            result.page().write(folder / "report.html")
            write_frame(outlook.curves, folder / "forecast.csv")
            given = vars(settings) | {"until": until, "coverage": coverage}
            checksums = {**past.checksums, **current.checksums}
            write_results(_results(result), given, checksums, folder / "results.json")
    return result


def _shown(data: str | Path | pd.DataFrame) -> Path:
    return Path("The DataFrame" if isinstance(data, pd.DataFrame) else data)


def _load_past(data: str | Path | pd.DataFrame, options: TableOptions) -> Table:
    past = load_table(data, options)
    if past.roles.time is None or past.roles.batch is None:
        lacking, option = ("time", "--time") if past.roles.time is None else ("batch", "--group")
        raise InputError(
            f"{_shown(data)} has no {lacking} column that was recognised, and a forecast needs "
            f"several batches sampled over time.\nGive {option} one of: {listed(past.frame, 30)}."
        )
    return past


def _load_running(data: str | Path | pd.DataFrame, options: TableOptions, past: Table) -> Table:
    """Options that choose rows and columns apply to the past batches, not to these samples."""
    own = replace(options, where=(), columns=(), ignore=(), sheet=None, target=None)
    running = load_new_rows(data, own, past.roles, past.time_unit)
    names = running.frame[unit_of_forecast(past)].dropna().unique()
    if len(names) > 1:
        raise InputError(
            f"{_shown(data)} holds {len(names)} batches: {listed(names)}.\n"
            "Give --running a file with the samples of one."
        )
    replicate = past.roles.batch if running.frame[past.roles.batch].nunique() > 1 else None
    if faults := course_faults(running.frame, past.roles.time, replicate, _shown(data)):
        raise faults[0]
    return running


def _results(result: Forecast) -> dict[str, Any]:
    outlook, study = result.outlook, result.outlook.study
    return {
        "batch": study.running.name,
        "past_batches": len(study.past),
        "time_column": result.running.roles.time,
        "time_unit": result.running.time_unit,
        "last_sample": study.running.times[-1],
        "span_end": study.setting.nodes[-1],
        "coverage": outlook.coverage,
        "condition": outlook.crossing and {"text": str(study.condition), **vars(outlook.crossing)},
        "outside_range": outlook.outside_range,
        "departures": outlook.departures,
        "new_design": study.new_designs,
        "in_percent": study.percent,
        "curves": outlook.curves,
        "weights": outlook.weights,
        "backtest": result.backtest,
        "notes": result.notes,
    }
