"""`peaks`: from raw runs to a table of areas and, with standards, of concentrations."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, flag, listed
from inoculum.core.options import RecordOptions
from inoculum.io.records.ions import spectra_of
from inoculum.io.records.reading_file import with_reading
from inoculum.io.records.study import Trained
from inoculum.page.page import Page
from inoculum.page.result import REPORT, Outputs, Result
from inoculum.preprocessing.conditions import usual_conditions
from inoculum.preprocessing.reduction import NoSpectraError
from inoculum.quantification import tables
from inoculum.quantification.amounts import columns_of_standards, read_amounts
from inoculum.quantification.compounds import read_compounds
from inoculum.quantification.concentrations import (
    Concentrations,
    calibrate,
    checked_against,
    quantify,
    scales_of,
)
from inoculum.quantification.design import StudyDesign
from inoculum.quantification.differences import Differences, find_differences
from inoculum.quantification.drift import QualityControl, check_quality
from inoculum.quantification.earlier import METHOD_FILE, Earlier
from inoculum.quantification.flags import blank_areas, flagged
from inoculum.quantification.ladder import indexed
from inoculum.quantification.levels import Levels
from inoculum.quantification.maps.finding import find_in_maps
from inoculum.quantification.method import Measured
from inoculum.quantification.naming import named
from inoculum.quantification.opening import opening
from inoculum.quantification.peak_table import PeakTable
from inoculum.quantification.report.page import peaks_page
from inoculum.quantification.report.shown import Shown
from inoculum.quantification.request import PeaksRequest
from inoculum.quantification.runs import Runs
from inoculum.quantification.traces.finding import find_in_traces

OUTPUTS = (
    *(REPORT, "peaks.csv", "areas.csv", "area_flags.csv", METHOD_FILE),
    *("concentrations.csv", "concentration_intervals.csv", "calibration.csv"),
    *("differences.csv", "areas_uncorrected.csv"),
)
_KEPT_WITH_THE_PEAKS = ("crop", "mask", "level", "baseline", "ladder")


@dataclass(frozen=True)
class Quantification(Result):
    """`concentrations` is None unless standards calibrate a compound, `quality` without QC
    runs, and `differences` without labels.

    `sheet` has those columns of the sample sheet that stand beside the areas.
    """

    table: PeakTable
    concentrations: Concentrations | None
    sheet: pd.DataFrame
    source: str
    quality: QualityControl | None
    differences: Differences | None
    levels: Levels = field(repr=False)
    design: StudyDesign = field(repr=False)

    @property
    def areas(self) -> pd.DataFrame:
        return self._by_run(self.table.areas)

    @property
    def uncorrected_areas(self) -> pd.DataFrame | None:
        """None unless drift was corrected."""
        if self.quality and self.quality.corrected.any():
            return self._by_run(self.table.areas * self.quality.factors)
        return None

    @property
    def notes(self) -> tuple[Note, ...]:
        parts = self.table, self.concentrations, self.differences
        return tuple(note for part in parts if part for note in part.notes)

    def page(self) -> Page:
        found = self.concentrations, self.quality, self.differences
        shown = Shown(self.table, self.levels, self.design, *found)
        return peaks_page(shown, self.source, self._opening(), self.notes)

    def __str__(self) -> str:
        return "\n".join([*(f"Note: {note}" for note in self.notes), *self._opening()])

    def _opening(self) -> list[str]:
        found = self.concentrations, self.quality, self.differences
        return list(opening(self.table, self.design, *found))

    def _by_run(self, areas: Matrix) -> pd.DataFrame:
        return tables.by_run(
            self.sheet, pd.DataFrame(areas, columns=list(self.table.peaks["peak"]))
        )


@command(PeaksRequest)
def peaks(request: PeaksRequest) -> Quantification:
    request = with_reading(request, request.data, predicting=request.like is not None)
    earlier = Earlier.load(Path(request.like)) if request.like else None
    outputs = Outputs(request, request.out, OUTPUTS)
    compounds = read_compounds(Path(request.compounds), request) if request.compounds else None
    table, kept = _measured_like(earlier, request) if earlier else _measured(request)
    if kept.calibrations and compounds is not None:
        what = "The names and the calibration are those of `--like`, and `--compounds` is not used."
        table, compounds = table.noting(Decision(what)), None

    amounts = read_amounts(
        table.samples, kept.compounds if compounds is None else compounds, request
    )
    if compounds is not None:
        table = named(table, compounds, amounts.known.where(table.samples["role"] == "standard"))
    table = flagged(table, kept.blank_areas)
    scales, internal = scales_of(table, kept.compounds if compounds is None else compounds, amounts)
    if quality := check_quality(table, scales, internal, correct=not earlier):
        table = quality.applied_to(table)
    if compounds is not None:
        calibrations, notes = calibrate(table, compounds, amounts)
        table, kept = table.noting(*notes), replace(kept, calibrations=calibrations)
    elif not earlier and table.has_role("standard").any():
        table = table.noting(Decision("No concentrations are given.", change=_WITH_COMPOUNDS))
    found = quantify(table, kept.calibrations, amounts) if kept.calibrations else None
    if found and compounds is None:
        table = table.noting(*checked_against(found, table, amounts))

    sheet = tables.sheet_of(table, {*amounts.columns, *columns_of_standards(table.samples)})
    levels = Levels.of(table, scales, found)
    design = StudyDesign.of(table.samples, levels.logs, request)
    differences = find_differences(levels.logs, list(table.peaks["peak"]), design, request.seed)
    source = origin_of(request.data).resolve().name
    result = Quantification(table, found, sheet, source, quality, differences, levels, design)
    return outputs.write(
        result,
        tables.peak_list(table, quality),
        result.areas,
        tables.area_flags(table),
        replace(kept, peaks=table.peaks).save,
        found and tables.by_run(sheet.drop(columns=amounts.dilution_columns), found.values),
        found and tables.intervals(table, found),
        found and tables.calibration_list(found),
        differences and tables.difference_list(differences),
        result.uncorrected_areas,
    )


_WITH_COMPOUNDS = "With `--compounds`, the standards calibrate the compounds that it lists."


def _measured(request: PeaksRequest) -> tuple[PeakTable, Earlier]:
    runs = Runs.of(request.data, request)
    measured = _find(runs, request)
    table = PeakTable.of(runs, measured)
    if request.ladder:
        table = indexed(table, request, _find)
    elif request.rungs:
        raise InputError("`--rungs` describes a ladder.\nGive its run with `--ladder`.")
    stated = pd.DataFrame([one.conditions for one in table.measurements]).fillna("")
    usual, notes = usual_conditions(stated, "Their areas may not be comparable.")
    kept = Earlier(measured.method, table.peaks, blank_areas(table), (), request.channel, usual)
    return table.noting(*notes), kept


def _measured_like(earlier: Earlier, request: PeaksRequest) -> tuple[PeakTable, Earlier]:
    if given := [flag(name) for name in _KEPT_WITH_THE_PEAKS if getattr(request, name)]:
        raise InputError(
            f"{listed(given)} cannot be used with `--like`, which measures as before.\n"
            "Leave that out, or find the peaks anew."
        )
    options = replace(request, channel=request.channel or earlier.channel)
    channel = next(iter(earlier.conditions.get("channel", ())), None)
    runs = Runs.of(request.data, options, Trained(len(earlier.method.axes) == 1, channel))
    table = PeakTable.of(runs, Measured(earlier.method, runs.each(earlier.measure, "Measuring")))
    return replace(table, peaks=earlier.peaks), earlier


def _find(runs: Runs, request: RecordOptions) -> Measured:
    if runs.first.values.ndim == 1 and not spectra_of(runs.first):
        return find_in_traces(runs, request)
    try:
        return find_in_maps(runs, request)
    except NoSpectraError as error:
        totals = find_in_traces(runs, request)
        why = Decision("The runs are read as their total ions.", error.fact)
        return totals._replace(notes=[why, *totals.notes])
