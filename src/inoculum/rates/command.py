"""`kinetics`: lag, rate and plateau of every batch, and the effect of the design on them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from inoculum.core.commands import command, origin_of
from inoculum.core.notes import Note, texts
from inoculum.io.tables.loading import load_table
from inoculum.page.page import Page
from inoculum.page.result import REPORT, RESULTS, Outputs, Result, plain
from inoculum.rates.analysis import Analysis, analyse
from inoculum.rates.report import kinetics_page, lead
from inoculum.rates.request import KineticsRequest


@dataclass(frozen=True)
class Kinetics(Result):
    """What `kinetics` returns.

    Args:
        analysis: The fitted curves and the design.
        effects: A row for each design column's effect on each parameter, as in effects.csv.
        notes: The choices that were made, and the faults that were seen.
    """

    analysis: Analysis
    effects: pd.DataFrame
    notes: tuple[Note, ...]

    @property
    def batches(self) -> pd.DataFrame:
        """A row for each batch, with its design and its parameters, as in batches.csv."""
        return self.analysis.batches

    @property
    def results(self) -> dict[str, Any]:
        analysis = self.analysis
        facts = {
            "batches": len(analysis.settings),
            "independent_batches": analysis.design.units.nunique(),
            "measures": [one.name for one in analysis.measures],
            "design": list(analysis.design.columns),
            "time_column": analysis.time,
            "time_unit": analysis.time_unit,
            "coverage": analysis.coverage,
            "condition": analysis.condition and str(analysis.condition),
            "clear_effects": self.effects[self.effects["clear"].astype(bool)],
            "notes": texts(self.notes),
        }
        return plain(facts)

    def __str__(self) -> str:
        return "\n".join([*lead(self.analysis, self.effects), *texts(self.notes)])

    def page(self) -> Page:
        return kinetics_page(self.analysis, self.effects, self.notes)


@command(KineticsRequest)
def kinetics(request: KineticsRequest) -> Kinetics:
    outputs = Outputs(request, request.out, [REPORT, RESULTS, "batches.csv", "effects.csv"])
    table = load_table(request.table, request)
    analysis, effects, notes = analyse(table, request, origin_of(request.table))
    result = Kinetics(analysis, effects, tuple(notes))
    return outputs.write(result, result.batches, effects, checksums=table.checksums)
