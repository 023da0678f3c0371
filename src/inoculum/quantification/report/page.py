"""The page of `peaks`, and the sentences that open it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from inoculum.core.notes import Decision, Finding, Note, texts
from inoculum.data.records import SIMULATED
from inoculum.page.page import Page, PageBlock, Section
from inoculum.quantification import tables
from inoculum.quantification.differences import SIGNIFICANT
from inoculum.quantification.report import patterns, quantities, signals
from inoculum.quantification.report.shown import MOST_COLOURS, Shown, of_all

MOST_ROWS, MOST_COMPOUNDS, LEADING = 60, 10, 20
_SLIGHT = ("poor-fit", "in-blanks", "below-range")  # which most studies have


def peaks_page(shown: Shown, source: str, lead: Sequence[str], notes: Sequence[Note]) -> Page:
    findings = [note for note in notes if isinstance(note, Finding) and note != SIMULATED]
    findings.sort(key=lambda finding: finding.code in _SLIGHT)
    decisions = [note for note in notes if isinstance(note, Decision)]
    sections: dict[str, list[PageBlock]] = {
        "What to watch": [_some(texts(findings))] if findings else [],
        "The runs": list(_runs(shown)),
        "Concentrations": list(_concentrations(shown)),
        "Differences": list(_differences(shown)),
        "Samples side by side": list(_side_by_side(shown)),
        "Calibration": list(_calibration(shown)),
        "QC runs": list(_quality(shown)),
        "Peaks": list(_peaks(shown)),
        "Decisions": [_some(texts(decisions))] if decisions else [],
    }
    parts = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    watch = [
        f"To watch: {finding.message}" for finding in findings[:1] if finding.code not in _SLIGHT
    ]
    return Page(f"Peaks of {source}", [*lead, *watch], parts)


def _some(lines: list[str]) -> list[str]:
    return lines[:MOST_ROWS] + [f"And {len(lines) - MOST_ROWS} more."] * (len(lines) > MOST_ROWS)


def _runs(shown: Shown) -> Iterator[PageBlock]:
    is_trace = len(shown.table.axes) == 1
    if not len(shown.peak_names):
        return
    if "mz" in shown.table.peaks or (is_trace and len(shown.table.areas) > 1):
        yield signals.overlaid_traces(shown)
    yield signals.integrated_peaks(shown) if is_trace else signals.peak_map(shown)


def _concentrations(shown: Shown) -> Iterator[PageBlock]:
    if not (found := shown.concentrations):
        return
    if shown.design.time:
        yield quantities.amounts_against_time(shown)
    elif not shown.differences and len(shown.runs) > 1:
        yield quantities.amounts_by_sample(shown)
    runs, calibrations = shown.runs[:MOST_ROWS], found.calibrations[:MOST_COMPOUNDS]
    table = (
        shown.sheet(runs)
        .drop(columns=["role", "group"], errors="ignore")
        .assign(file=shown.run_names[runs])
    )
    if shown.design.time:
        table[shown.design.time] = shown.design.times[runs]
    for one in calibrations:
        values, flags = (part[one.compound].iloc[runs] for part in (found.values, found.flags))
        heading = f"{one.compound} ({one.unit})" if one.unit else one.compound
        table[heading] = list(map(_concentration, values, flags))
    yield (
        f"These are {of_all(len(calibrations), len(found.calibrations), 'compounds')} in "
        f"{of_all(len(runs), len(shown.runs), 'samples')}. < LOD is below the limit of detection, "
        "and * has another flag, such as lying outside the calibrated range. "
        "concentration_intervals.csv has every interval and flag."
    )
    yield table.rename(columns={"file": "sample"})


def _concentration(value: float, flags: str) -> str:
    if "below the limit of detection" in flags.split("; "):
        return "< LOD"
    return "" if np.isnan(value) else f"{float(f'{value:.3g}'):g}" + "*" * bool(flags)


def _differences(shown: Shown) -> Iterator[PageBlock]:
    if not shown.differences:
        return
    table = shown.differences.table
    if table["q"].notna().any():
        yield patterns.volcano(shown)
    if len(shown.design.classes) <= MOST_COLOURS and shown.design.time != shown.design.target:
        yield quantities.amounts_by_label(shown)
    yield (
        f"These are {of_all(min(LEADING, len(table)), len(table), 'rows')} of differences.csv. "
        "A fold change is a ratio of geometric means, with its 95% interval. An absent peak counts "
        "as its limit of detection. q is the share of false finds to expect among the rows down to "
        f"that one. Trust those below {SIGNIFICANT}."
    )
    columns = ["peak", "label", "against", "fold_change", "low", "high", "q", "groups", "absent_in"]
    yield _titled(table[columns][:LEADING])


def _side_by_side(shown: Shown) -> Iterator[PageBlock]:
    runs, peaks = len(shown.runs), len(shown.present)
    if runs < 2 or not peaks:
        return
    if shown.design.time and not shown.concentrations:
        yield quantities.amounts_against_time(shown)
    yield signals.gallery(shown)
    is_trace = len(shown.table.axes) == 1
    yield signals.difference_traces(shown) if is_trace else signals.difference_maps(shown)
    if runs > 2 and peaks > 1:
        yield patterns.pca(shown)
        yield patterns.heat_map(shown)


def _calibration(shown: Shown) -> Iterator[PageBlock]:
    if not shown.concentrations:
        return
    yield quantities.calibration_curves(shown)
    table = tables.calibration_list(shown.concentrations)
    table["scatter"] = table["scatter"].map("{:.1%}".format, na_action="ignore")
    table = table.drop(
        columns=[
            name for name, plain in (("bend", 0), ("power", 1)) if (table[name] == plain).all()
        ]
    )
    names = {"detection_limit": "LOD", "quantification_limit": "LOQ", "low": "from", "high": "to"}
    yield _titled(table.rename(columns=names))


def _quality(shown: Shown) -> Iterator[PageBlock]:
    if shown.quality and shown.quality.peaks["qc_rsd"].notna().any():
        yield texts(shown.quality.notes)
        yield quantities.qc_runs(shown)


def _peaks(shown: Shown) -> Iterator[PageBlock]:
    table = tables.peak_list(shown.table, shown.quality)
    doubted = np.flatnonzero(table.get("also_near", pd.Series(dtype=str)) != "")
    rows = np.sort(pd.unique(np.r_[doubted, shown.ranked])[: max(MOST_ROWS, shown.is_named.sum())])
    counts = {flag: mask.sum(axis=0) for flag, mask in shown.table.flags.items()}
    table["flags (runs)"] = [
        "; ".join(f"{flag} ({each[at]})" for flag, each in counts.items() if each[at])
        for at in range(len(table))
    ]
    for name in ("retention_time", "drift_time", "mz", "retention_index", "reduced_mobility"):
        if name in table:
            table[name] = table[name].map(
                "{:.5g}".format if name != "mz" else "{:.7g}".format, na_action="ignore"
            )
    hidden = ["start", "end", "low", "high", "compound", "drift_time_ms", "qc_rsd_uncorrected"]
    hidden += [f"runs_{flag.replace(' ', '_')}" for flag in counts]
    unit = shown.table.axes[0].unit
    names = {
        "retention_time": f"retention time ({unit})" if unit else "retention time",
        "mz": "m/z",
        "also_near": "could also be",
        "qc_rsd": "QC RSD (%)",
    }
    if "drift_corrected" in table:
        table["drift_corrected"] = np.where(table["drift_corrected"], "yes", "")
    yield f"These are {of_all(len(rows), len(table), 'peaks')}. Widths are at half height."
    yield _titled(table.drop(columns=hidden, errors="ignore").iloc[rows].rename(columns=names))


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    """Without its empty columns, and with words for headings."""
    table = table.loc[:, (table.notna() & (table != "")).any()]
    return table.rename(columns=lambda name: name.replace("_", " "))
