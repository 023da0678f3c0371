"""`peaks`: from raw runs to a table of areas and, with standards, of concentrations."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.io.records.reading_file import with_reading
from inoculum.page.page import Page, Section
from inoculum.page.result import REPORT, Outputs, Result
from inoculum.quantification.compounds import read_compounds
from inoculum.quantification.concentrations import Concentrations
from inoculum.quantification.ladder import indexed
from inoculum.quantification.method import Measured
from inoculum.quantification.naming import named
from inoculum.quantification.peak_table import PeakTable
from inoculum.quantification.request import PeaksRequest
from inoculum.quantification.runs import Runs

OUTPUTS = (REPORT, "peaks.csv", "areas.csv")


@dataclass(frozen=True)
class Quantification(Result):
    """`concentrations` is None unless standards calibrate a compound."""

    table: PeakTable
    concentrations: Concentrations | None
    source: str

    @property
    def areas(self) -> pd.DataFrame:
        areas = pd.DataFrame(self.table.areas, columns=self.table.peaks["peak"])
        return pd.concat([self.table.samples, areas], axis=1)

    def page(self) -> Page:
        return Page(f"Peaks of {self.source}", [str(self)], [Section("Peaks", [self.table.peaks])])

    def __str__(self) -> str:
        notes = [f"Note: {note}" for note in self.table.notes]
        runs, peaks = self.table.areas.shape
        return "\n".join([*notes, f"{peaks} peaks were measured in {runs} runs."])


@command(PeaksRequest)
def peaks(request: PeaksRequest) -> Quantification:
    request = with_reading(request, request.data)
    outputs = Outputs(request, request.out, OUTPUTS)
    compounds = read_compounds(Path(request.compounds), request) if request.compounds else None
    runs = Runs.of(request.data, request)
    measured = _find(runs, request)
    table = PeakTable.of(runs, measured)
    if request.ladder:
        table = indexed(table, request, lambda ladder: _find(ladder, request))
    if compounds is not None:
        table = named(table, compounds, amounts=None)
    result = Quantification(table, None, origin_of(request.data).resolve().name)
    return outputs.write(result, table.peaks, result.areas)


def _find(runs: Runs, request: PeaksRequest) -> Measured:
    kind = "traces" if runs.first.values.ndim == 1 else "maps"
    raise InputError(f"The peaks of {kind} cannot be found yet.")
