"""What is doubtful about a study's areas, and about its runs."""

from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.notes import Finding, Note, listed
from inoculum.quantification.peak_table import PeakTable

BLANK_SHARE = 0.2  # of an area, from which the blanks' part in it matters


def blank_areas(table: PeakTable) -> Vector:
    """Each peak's usual area in the blanks; 0 where most of them lack it."""
    areas = np.where(table.detected, table.areas, 0)[table.has_role("blank")]
    return np.median(areas, axis=0) if len(areas) else np.zeros(len(table.peaks))


def flagged(table: PeakTable, in_blanks: Vector) -> PeakTable:
    """With the flag `in blanks`, given their areas; and with a finding on each kind of doubt."""
    shared = table.detected & (in_blanks > BLANK_SHARE * table.areas)
    flags = {**table.flags, "in blanks": shared & ~table.has_role("blank")[:, None]}
    names, files = table.peaks["peak"], table.samples["file"]
    # Where a blank or a standard lacks a peak, the little that is measured there matters to no one.
    is_control = table.has_role("blank") | table.has_role("standard")
    matters = ~is_control[:, None] | (table.areas > BLANK_SHARE * np.nanmedian(table.areas, axis=0))
    notes: list[Note] = [
        Finding(code, f"{message}: {listed(names[affected], 5)}.", *rest)
        for flag, (code, message, *rest) in _FAULTS.items()
        if (affected := (flags[flag] & matters).any(axis=0)).any()
    ]
    if short := list(files[np.isnan(table.areas).any(axis=1)]):
        message = f"Runs that do not reach every peak: {listed(short, 3)}."
        notes.append(Finding("short-run", message, "Those areas are left empty."))
    if empty := list(
        files[~(table.detected | np.isnan(table.areas)).any(axis=1) & ~table.has_role("blank")]
    ):
        message = f"Runs that show no peak: {listed(empty, 3)}."
        remedy = "If the injection failed, give them the role `exclude`."
        notes.append(Finding("empty-run", message, "Their areas are noise.", remedy))
    others = {x: one.unlisted for x, one in zip(files, table.measurements, strict=True)}
    if cases := [f"{file} (at {times[0]:.4g})" for file, times in others.items() if len(times)]:
        message = f"Runs with large peaks that are not in the table: {listed(cases, 3)}."
        consequence = "They hold other compounds, or were measured in another way."
        notes.append(Finding("unlisted-peaks", message, consequence, "Look at them in the report."))
    return replace(table, flags=flags).noting(*notes)


_FAULTS = {
    "saturated": (
        "saturated-peak",
        "Peaks that saturate the detector in some runs",
        "Those areas are rough.",
        "Dilute and measure again; area_flags.csv names the runs.",
    ),
    "poor fit": (
        "poor-fit",
        "Peaks that have another shape in some runs",
        "A second compound may lie under them; area_flags.csv names the runs.",
    ),
    "in blanks": (
        "in-blanks",
        "Peaks that the blanks hold too",
        "Nothing is subtracted; area_flags.csv names the runs in which it matters.",
    ),
}
