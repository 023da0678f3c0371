"""Figures of how much there is: calibration curves, amounts, and the QC runs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from inoculum.core.arrays import Vector
from inoculum.core.digits import significant
from inoculum.page.figures import COLOURS, GREY, MADE, REAL, Drawing, panels, picture, short
from inoculum.quantification.calibration import Calibration
from inoculum.quantification.concentrations import FEW_LEVELS
from inoculum.quantification.contrasts import cell_means
from inoculum.quantification.drift import UNSTABLE
from inoculum.quantification.report.shown import Shown, of_all

MOST_CURVES, MOST_PANELS, UNNAMED_PANELS = 24, 12, 6
MOST_INTERVALS = 150


@picture
def calibration_curves(shown: Shown) -> Drawing:
    assert shown.concentrations
    every = shown.concentrations.calibrations
    figure, plots = _grid(min(len(every), MOST_CURVES))
    for plot, one in zip(plots, every, strict=False):
        standards, is_wide = one.standards, one.high >= 300 * one.low
        amounts = (np.geomspace if is_wide else np.linspace)(one.low * is_wide, one.high, 60)
        plot.plot(amounts, one.response(amounts), color=GREY, linewidth=1, label="curve")
        for used, name, style in ((True, "standard", "o"), (False, "left out", "x")):
            rows, colour = standards[standards["used"] == used], REAL if used else COLOURS[5]
            plot.plot(rows["known"], rows["response"], style, color=colour, ms=4.5, label=name)
        if is_wide and one.response(amounts).min() > 0:
            plot.set(xscale="log", yscale="log")
            plot.minorticks_off()
        ratio = (
            f"area over {short(one.internal_standard, 14)}'s" if one.internal_standard else "area"
        )
        plot.set(
            title=short(one.compound, 26),
            ylabel=ratio,
            xlabel=_with_unit("concentration", one.unit),
        )
        text = _equation(one)
        plot.text(
            0.05,
            0.97,
            text,
            transform=plot.transAxes,
            va="top",
            size=7.5,
            color="#444444",
            in_layout=False,
        )
        plot.margins(y=0.1)
    caption = f"Standards and curves of {of_all(len(plots), len(every), 'compounds')}."
    if not all(one.standards["used"].all() for one in every):
        caption += " A cross is a standard that is left out."
    return figure, caption


@picture
def amounts_against_time(shown: Shown) -> Drawing:
    design = shown.design
    runs = shown.runs[np.isfinite(design.times[shown.runs])]
    # A line follows each group; without groups, the mean of each label.
    lines = (
        design.groups if len(set(design.groups[runs])) < len(runs) else pd.factorize(shown.kinds)[0]
    )
    keys = pd.factorize(pd.Series(list(zip(lines[runs], shown.kinds[runs], strict=True))))[0]
    colours = [shown.look(run)[0] for run in runs[np.unique(keys, return_index=True)[1]]]
    figure, plots, peaks = _amounts(shown, runs, design.times[runs], design.time)
    (line_of, times), means = cell_means(
        shown.levels.values[runs][:, peaks], keys, design.times[runs]
    )
    for plot, mean in zip(plots, means.T, strict=True):
        courses = np.split(np.c_[times, mean], np.flatnonzero(np.diff(line_of)) + 1)
        plot.add_collection(LineCollection(courses, colors=colours, linewidths=0.8, alpha=0.7))
    shown.explain_colours(figure, runs)
    joined = "each group" if lines is design.groups else "the means at each time"
    numbers = _numbers(shown, runs, peaks, {design.time: design.times[runs]})
    return figure, f"{_caption(shown, runs, peaks)} Lines join {joined}.", numbers


@picture
def amounts_by_label(shown: Shown) -> Drawing:
    design = shown.design
    runs = shown.runs[design.labelled[shown.runs]]
    y, caption = design.y[runs], ""
    if design.classes:
        # Each group has a place of its own within its label.
        ranks = pd.Series(design.groups[runs]).groupby(y).rank(method="dense")
        y = y + 0.6 * ((ranks - 0.5) / ranks.groupby(y).transform("max") - 0.5).to_numpy()
    figure, plots, peaks = _amounts(shown, runs, y, "" if design.classes else design.target)
    if design.classes:
        values = shown.levels.values[runs][:, peaks]
        (labels, _), means = cell_means(values, design.y[runs], design.groups[runs])
        (labels,), means = cell_means(means, labels)
        for plot, mean in zip(plots, means.T, strict=True):
            plot.hlines(mean, labels - 0.38, labels + 0.38, "black", linewidth=1, zorder=4)
            fits = len(labels) * max(map(len, design.classes)) <= 24
            plot.set_xticks(*((labels, design.classes) if fits else ([],)))
        caption = " A bar is the mean of a label's groups."
        if not fits:
            shown.explain_colours(figure, runs)
    return figure, _caption(shown, runs, peaks) + caption, _numbers(shown, runs, peaks, {})


@picture
def amounts_by_sample(shown: Shown) -> Drawing:
    runs = shown.runs
    places = np.arange(len(runs)) + 1
    figure, _, peaks = _amounts(shown, runs, places, "sample")
    shown.explain_colours(figure, runs)
    return figure, _caption(shown, runs, peaks), _numbers(shown, runs, peaks, {"sample": places})


@picture
def qc_runs(shown: Shown) -> Drawing:
    quality, table = shown.quality, shown.table
    assert quality
    after = quality.peaks["qc_rsd"]
    before = quality.peaks.get("qc_rsd_uncorrected", after)
    ranked = shown.ranked[before.notna().to_numpy()[shown.ranked]]
    peaks = ranked[np.argsort(~quality.corrected[ranked], kind="stable")][:5]
    figure, (first, *plots) = _grid(1 + len(peaks))
    if quality.corrected.any():
        first.ecdf(before.dropna(), color=GREY, label="as measured")
    first.ecdf(
        after.dropna(), color=REAL, label="corrected" if quality.corrected.any() else "_peaks"
    )
    first.set(title="All peaks", xlabel="deviation in the QC runs (%)", ylabel="share of peaks")
    first.set_xlim(0, min(1.1 * before.max(), 2 * UNSTABLE) or 1)
    if quality.corrected.any():
        first.legend(loc="best", fontsize=8)

    order = quality.order
    places = 1 + (order.ranks if order else np.arange(len(table.areas)))
    is_qc, in_order = table.has_role("qc"), np.argsort(places)
    for plot, peak in zip(plots, peaks, strict=True):
        relative, curve = 100 * quality.relative[:, peak], quality.factors[:, peak]
        plot.plot(places[is_qc], relative[is_qc], "o", color=REAL, ms=4, label="QC runs")
        curve = 100 * curve / curve[is_qc].mean()
        style: Any = (
            {"color": MADE, "label": "drift"}
            if quality.corrected[peak]
            else {"color": "#CCCCCC", "label": "mean"}
        )
        plot.plot(places[in_order], curve[in_order], **style)
        plot.set(title=short(shown.peak_names[peak], 26), ylabel="% of the QC runs' mean")
        plot.set_xlabel(f"rank in {short(order.source, 24)}" if order else "place in the sheet")
        plot.set_ylim(min(plot.get_ylim()[0], 90), max(plot.get_ylim()[1], 110))
    caption = "How much the peaks vary between QC runs, and the leading ones as they were measured."
    return figure, caption + " Orange is the drift that is removed." * bool(quality.corrected.any())


def _equation(one: Calibration) -> str:
    x = {"line": "x", "saturating": f"x / (1 + {one.bend:.3g} x)", "power": f"x^{one.power:.3g}"}
    offset = f" {'+' if one.intercept > 0 else '-'} {abs(one.intercept):.3g}" * bool(one.intercept)
    used = one.standards[one.standards["used"]]
    text = f"y = {one.slope:.4g} {x[one.curve]}{offset}".replace("- ", "\u2212 ")
    if used["known"].nunique() < FEW_LEVELS:
        return text
    misses = used["response"] - one.response(used["known"].to_numpy())
    return f"{text}\nR² = {1 - np.mean(misses**2) / used['response'].var(ddof=0):.4f}"


def _grid(count: int) -> tuple[Figure, list[Axes]]:
    columns = 4 if count in (4, 7, 8) or count > 9 else 3
    figure, plots = panels(count, columns, 2.3 if count > 2 else 3)
    figure.set_figwidth(min(9, 4.5 * count))
    return figure, plots


def _amounts(
    shown: Shown, runs: Vector, x: Vector, label: str
) -> tuple[Figure, list[Axes], Vector]:
    """A panel of points for each calibrated compound, and then for the leading peaks."""
    found, units = shown.concentrations, shown.levels.units
    ranked = [*units, *(peak for peak in shown.ranked if peak not in units)]
    count = len(units) if units and not shown.differences else max(len(units), UNNAMED_PANELS)
    peaks = np.array(ranked[: min(count, MOST_PANELS)])
    figure, plots = _grid(len(peaks))
    for plot, peak in zip(plots, peaks, strict=True):
        name, values = shown.peak_names[peak], shown.levels.values[runs, peak]
        if found and peak in units and len(runs) <= MOST_INTERVALS:
            low, high = (end[name].to_numpy()[runs] for end in (found.low, found.high))
            plot.vlines(x, low, high, "#BBBBBB", linewidth=0.8)
        shown.scatter(plot, runs, x, values, 12 if len(runs) < 300 else 3)
        plot.set(title=short(name, 26), xlabel=short(label), ylabel=_quantity(shown, peak))
        plot.update_datalim([(x[0], 0)])
        plot.ticklabel_format(axis="y", scilimits=(-4, 7))
    return figure, plots, peaks


def _quantity(shown: Shown, peak: int) -> str:
    units = shown.levels.units
    if peak in units:
        return _with_unit("concentration", units[peak])
    return "volume" if "drift_time" in shown.table.peaks else "area"


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _caption(shown: Shown, runs: Vector, peaks: Vector) -> str:
    caption = f"A point for each sample, in {of_all(len(peaks), len(shown.peak_names), 'peaks')}."
    has_intervals = shown.concentrations and len(runs) <= MOST_INTERVALS
    return caption + " Grey lines are 95% intervals." * bool(has_intervals)


def _numbers(shown: Shown, runs: Vector, peaks: Vector, more: dict[str, Vector]) -> pd.DataFrame:
    found, columns = shown.concentrations, dict(more)
    for peak in peaks:
        name = shown.peak_names[peak]
        columns[f"{name} {_quantity(shown, peak)}"] = significant(shown.levels.values[runs, peak])
        if found and peak in shown.levels.units:
            columns[f"{name} low"] = significant(found.low[name].to_numpy()[runs])
            columns[f"{name} high"] = significant(found.high[name].to_numpy()[runs])
    return shown.sheet(runs).assign(**columns)
