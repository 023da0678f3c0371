"""Figures of the aligned traces and maps, and of the peaks in them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import AsinhNorm
from scipy.ndimage import map_coordinates, maximum_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.digits import significant
from inoculum.data.records import Axis
from inoculum.page.figures import (
    COLOURS,
    GREY,
    REAL,
    Drawing,
    axis_label,
    draw_map,
    panels,
    picture,
    short,
    thinned,
)
from inoculum.quantification.report.shown import Shown, name_points, of_all, spaced, tail

MOST_LINES, MOST_POINTS = 20, 1800
MOST_AVERAGED, MOST_DIFFERENCES = 100, 6
GALLERY_RUNS, GALLERY_PEAKS, CUT_OUT = 60, 36, 13


@picture
def overlaid_traces(shown: Shown) -> Drawing:
    table, axis = shown.table, shown.table.axes[0]
    others = [np.flatnonzero(table.has_role(role))[-1:] for role in ("blank", "qc")]
    standards = np.flatnonzero(table.has_role("standard"))
    strongest = standards[np.argsort(-np.nansum(table.areas[standards], axis=1))[:1]]
    runs = pd.unique(np.concatenate([spaced(shown.runs, MOST_LINES), *others, strongest]))
    span = _span(shown)
    times, traces = thinned(axis.values[span], _traces(shown, runs)[:, span], MOST_POINTS, 1)
    figure, [plot] = panels(1, height=3.8)
    for run, trace in zip(runs, traces, strict=True):
        plot.plot(times, trace, color=shown.look(run)[0], linewidth=0.6, alpha=0.8)
    plot.set(xlabel=axis_label(axis), ylabel="intensity", xlim=(times[0], times[-1]))
    peaks = np.flatnonzero(shown.is_main_ion | shown.is_named)
    is_cut = _name_peaks(plot, shown, peaks, times, np.fmax.reduce(traces), np.nanmin(traces))
    shown.explain_colours(figure, runs, lines=True)
    what = "less their baselines" if len(table.axes) == 1 else "summed over all masses"
    caption = f"{of_all(len(runs), len(table.areas), 'runs').capitalize()}, aligned and {what}."
    numbers = _columns(shown, times, traces, shown.run_names[runs])
    return figure, caption + _CUT * is_cut, numbers


_CUT = " The tallest peaks are cut off."


@picture
def integrated_peaks(shown: Shown) -> Drawing:
    table, axis = shown.table, shown.table.axes[0]
    shares = np.sqrt(np.nan_to_num(table.areas).clip(0) / np.fmax.reduce(table.areas).clip(1e-300))
    stretches = _stretches(table.peaks)
    figure, plots = panels(len(stretches), 1, 2.2)
    parts, is_cut = [], False
    edges = [
        table.peaks["retention_time"][each[0] - 1 : each[0] + 1].mean() for each in stretches[1:]
    ]
    whole = _span(shown)
    bounds = pairwise([whole.start, *np.searchsorted(axis.values, edges), whole.stop])
    for plot, peaks, (start, stop) in zip(plots, stretches, bounds, strict=True):
        run = shown.runs[shares[shown.runs][:, peaks].sum(axis=1).argmax()]
        one = table.measurements[run]
        assert one.baseline is not None and one.fitted is not None
        step = slice(start, stop + 2, 1 + (stop - start) // (2 * MOST_POINTS))
        times, signal, baseline = axis.values[step], one.signal[step], one.baseline[step]
        shapes, seen = one.fitted[:, step], table.detected[run]
        outlines, colours = [], list[str]()
        for peak in np.flatnonzero(seen & (np.diff(shapes.indptr) > 1)):
            shape = shapes[[peak]].toarray()[0]
            own = np.flatnonzero(
                (np.abs(shape) >= 0.003 * np.abs(shape).max()) & ~np.isnan(baseline)
            )
            top, bottom = (np.c_[times, y][own] for y in (baseline + shape, baseline))
            outlines.append(np.r_[top, bottom[::-1]])
            colours.append(COLOURS[len(colours) % 5])
        plot.add_collection(PolyCollection(outlines, facecolors=colours, alpha=0.45, linewidths=0))
        plot.plot(times, baseline, color=GREY, linewidth=0.7, linestyle="--")
        plot.plot(times, signal, color="black", linewidth=0.7)
        plot.set(ylabel="intensity", xlim=(times[0], times[-1]))
        plot.set_title(tail(shown.run_names[run], 60), loc="right", fontsize=8, color=GREY)
        named = peaks[seen[peaks]]
        is_cut |= _name_peaks(plot, shown, named, times, signal, np.nanmin(signal))
        curves = np.array([signal, baseline, baseline + shapes.sum(axis=0)])
        parts.append(_columns(shown, times, curves, ["measured", "baseline", "fitted"]))
        parts[-1].insert(0, "file", table.samples["file"][run])
    plots[-1].set_xlabel(axis_label(axis))
    caption = (
        "Each peak as it is integrated, above the dashed baseline. Each stretch "
        "is from the run that shows its peaks best."
    )
    return figure, caption + _CUT * is_cut, pd.concat(parts)


@picture
def peak_map(shown: Shown) -> Drawing:
    peaks = shown.table.peaks.iloc[shown.ranked[(shown.is_main_ion | shown.is_named)[shown.ranked]]]
    mean, axes = _evenly(shown, _mean(shown, shown.runs))
    figure, [plot] = panels(1, height=6)
    draw_map(plot, mean, axes, norm=_colour_scale([mean]), cmap="viridis", label="intensity")
    places = peaks[[_second(shown), "retention_time"]].to_numpy(float)
    plot.set(xlim=plot.get_xlim(), ylim=plot.get_ylim())
    plot.scatter(
        places[:, 0],
        places[:, 1],
        9 if len(places) < 300 else 2,
        "#FF5544",
        marker="+",
        linewidths=0.5,
    )
    names = [short(name, 24) for name in peaks["peak"]]
    name_points(plot, places, names, int(np.clip(shown.is_named.sum(), 20, 80)), color="white")
    marked = "each peak" if shown.is_main_ion.all() else "each compound's main ion"
    return figure, f"The mean of the aligned samples, less their baselines. A cross marks {marked}."


@picture
def gallery(shown: Shown) -> Drawing:
    table = shown.table
    runs, peaks = spaced(shown.runs, GALLERY_RUNS), np.sort(shown.present[:GALLERY_PEAKS])
    if shown.design.labelled[runs].any():  # a label's own peaks side by side
        areas = pd.DataFrame(np.nan_to_num(table.areas[runs][:, peaks]))
        means = areas.groupby(shown.design.y[runs]).mean().to_numpy()
        peaks = peaks[np.argsort(means.argmax(axis=0), kind="stable")]
    cuts = _cut_outs(shown, runs, peaks).clip(0)
    middle = [slice(size // 2 - size // 8, size // 2 + size // 8 + 1) for size in cuts.shape[2:]]
    tops = cuts[:, :, *middle].max(axis=(0, 2, 3), keepdims=True)  # and not a neighbour's
    cuts = (cuts / np.maximum(tops, 1e-30)).clip(0, 1)
    names = [short(name, 24) for name in shown.peak_names[peaks]]
    side = float(np.clip(7 / len(runs), 0.14, 0.3))
    figure, [plot] = panels(1, height=0.5 + side * len(runs) + 0.06 * max(map(len, names)))
    figure.set_figwidth(min(9, 4 + 0.4 * len(peaks)))
    if cuts.shape[3] > 1:
        mosaic = np.pad(cuts[:, :, ::-1], [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
        mosaic = np.round(np.block([list(row) for row in mosaic]) * 50) / 50
        edges = (-0.5, len(peaks) - 0.5, len(runs) - 0.5, -0.5)
        style: Any = {"aspect": "auto", "interpolation": "none", "vmin": 0, "vmax": 1}
        plot.imshow(mosaic, extent=edges, label="share of the peak's highest", **style)
    else:
        row, column = np.indices((len(runs), len(peaks), 1))[:2]
        heights = np.pad(cuts[..., 0], [(0, 0), (0, 0), (1, 1)])
        x = column + np.pad(np.linspace(-0.45, 0.45, cuts.shape[2]), 1, "edge")
        outlines = np.stack([x, row + 0.45 - 0.9 * heights], axis=3).reshape(-1, x.shape[2], 2)
        colours = [shown.look(run)[0] for run in runs for _ in peaks]
        plot.add_collection(PolyCollection(list(outlines), color=colours, linewidths=0.3))
        plot.set(xlim=(-0.5, len(peaks) - 0.5), ylim=(len(runs) - 0.5, -0.5))
    plot.spines[:].set_visible(False)
    name_columns(plot, names)
    _name_rows(plot, shown, runs)
    caption = (
        f"Cut-outs of {of_all(len(peaks), len(table.peaks), 'peaks')} in "
        f"{of_all(len(runs), len(shown.runs), 'samples')}. Each column has a scale of its own."
    )
    return figure, caption, shown.by_peak(runs, peaks, significant(table.areas[runs][:, peaks]))


def name_columns(plot: Axes, names: Sequence[str]) -> None:
    """As texts, which are several times quicker to draw than ticks."""
    plot.set_xticks([])
    place: Any = {"xycoords": plot.get_xaxis_transform(), "textcoords": "offset points"}
    for at, name in enumerate(names):
        plot.annotate(name, (at, 0), (0, -3), size=7, rotation=90, ha="center", va="top", **place)


def name_rows(plot: Axes, names: Sequence[str]) -> None:
    plot.set_yticks([])
    place: Any = {"xycoords": plot.get_yaxis_transform(), "textcoords": "offset points"}
    for at, name in enumerate(names):
        plot.annotate(name, (0, at), (-3, 0), size=7, ha="right", va="center", **place)


@picture
def difference_maps(shown: Shown) -> Drawing:
    titles, differences, caption = _differences(shown)
    figure, plots = panels(len(titles), 3 if len(titles) > 4 else 2, 3.6 if titles[1:] else 5)
    top = _colour_scale(differences)
    scale = AsinhNorm(4 * top.linear_width, -top.vmax, top.vmax)  # type: ignore[operator]
    for plot, title, values in zip(plots, titles, differences, strict=True):
        style: Any = {"norm": scale, "cmap": "RdBu_r", "label": "difference in intensity"}
        draw_map(plot, *_evenly(shown, values), **style)
        plot.set_title(title, fontsize=9)
        plot.label_outer()
    return figure, f"{caption} Red is higher, and blue lower."


@picture
def difference_traces(shown: Shown) -> Drawing:
    titles, differences, caption = _differences(shown)
    axis, span = shown.table.axes[0], _span(shown)
    times, traces = thinned(axis.values[span], np.array(differences)[:, span], MOST_POINTS, 1)
    figure, plots = panels(len(titles), 1, 1.4 if titles[1:] else 2.4)
    for plot, title, trace in zip(plots, titles, traces, strict=True):
        plot.axhline(0, color=GREY, linewidth=0.5)
        plot.plot(times, trace, color=REAL, linewidth=0.8)
        plot.set(xlabel=axis_label(axis), ylabel="intensity", xlim=(times[0], times[-1]))
        plot.set_title(title, fontsize=9)
        plot.label_outer()
    return figure, caption, _columns(shown, times, traces, titles)


def _differences(shown: Shown) -> tuple[list[str], list[Matrix], str]:
    """Titles, differences of mean signals, and a caption."""
    design, runs = shown.design, shown.runs
    if len(design.classes) > 1:
        first, *others = design.classes
        reference = _mean(shown, np.flatnonzero(design.y == 0))
        sets = {name: design.y == code for code, name in enumerate(others[:MOST_DIFFERENCES], 1)}
        titles = [short(name, 36) for name in sets]
        means = [_mean(shown, np.flatnonzero(rows)) for rows in sets.values()]
        which = of_all(len(sets), len(others), "other labels") if others[1:] else others[0]
        caption = f"The mean of {which}, less that of {first}."
        titles = titles if others[1:] else [f"{titles[0]} \u2212 {short(first, 36)}"]
    elif shown.is_numeric or design.time:
        name, x = (design.target, design.y) if shown.is_numeric else (design.time, design.times)
        low, high = np.nanquantile(x, [0.25, 0.75], method="nearest")
        low, high = (low, high) if low < high else (np.nanmin(x), np.nanmax(x))
        reference, means = (
            _mean(shown, np.flatnonzero(x <= low)),
            [_mean(shown, np.flatnonzero(x >= high))],
        )
        titles = [f"high \u2212 low {short(name)}"]
        caption = f"The mean where {name} is {high:.4g} or more, less that up to {low:.4g}."
    else:
        logs = pd.DataFrame(shown.levels.logs[runs])
        logs, odd = (logs - logs.median()).fillna(0).to_numpy(), []
        apart = np.abs(logs).sum(axis=1)
        for _ in range(min(4, len(runs) - 1)):  # each unlike those before it, too
            odd.append(runs[at := apart.argmax()])
            apart = np.minimum(apart, np.abs(logs - logs[at]).sum(axis=1))
            apart[at] = -1
        reference, means = _mean(shown, runs), [_mean(shown, np.array([run])) for run in odd]
        titles = [tail(name, 36) for name in shown.run_names[odd]]
        caption = "The samples that are least like the rest, each less the mean of all."
    return titles, [mean - reference for mean in means], caption


def _net(shown: Shown, run: int) -> Matrix:
    one = shown.table.measurements[run]
    signal = np.asarray(one.signal, np.float32)
    return signal if one.baseline is None else signal - one.baseline


def _traces(shown: Shown, runs: Vector) -> Matrix:
    return np.array([net if (net := _net(shown, run)).ndim == 1 else net.sum(1) for run in runs])


def _mean(shown: Shown, runs: Vector) -> Matrix:
    total, count = np.zeros((2, *shown.table.measurements[0].signal.shape), np.float32)
    for run in spaced(runs, MOST_AVERAGED):
        known = np.isfinite(net := _net(shown, run))
        total += np.where(known, net, 0) * shown.levels.scales[run]
        count += known
    return total / count.clip(1)


def _second(shown: Shown) -> str:
    return "mz" if "mz" in shown.table.peaks else "drift_time"


def _evenly(shown: Shown, values: Matrix) -> tuple[Matrix, Sequence[Axis]]:
    """A map holds only the masses that were seen, which must not spread over the gaps."""
    times, second = shown.table.axes
    if _second(shown) != "mz":
        return values, (times, second)
    low, high = second.values.min(), second.values.max()
    step = max(1.0, np.ceil((high - low) / 400))
    bins = np.round((second.values - low) / step).astype(int) + 1
    even = np.zeros((bins.max() + 2, len(values)))
    np.add.at(even, bins, values.T)
    return even.T, (times, replace(second, values=low + step * (np.arange(len(even)) - 1)))


def _colour_scale(maps: Sequence[Matrix]) -> AsinhNorm:
    """Straight through the background, and logarithmic over the peaks."""
    sizes = np.abs(maps)
    top = float(sizes.max()) or 1
    return AsinhNorm(max(5 * float(np.median(sizes[:, ::3])), top / 300), 0, top)


def _span(shown: Shown) -> slice:
    """The points that hold the peaks, and a few more on either side."""
    peaks, times = shown.table.peaks, shown.table.axes[0].values
    reach = 4 * peaks["width"].clip(upper=2 * peaks["width"].median())
    reach += 0.04 * np.ptp(peaks["retention_time"])
    ends = (peaks["retention_time"] - reach).min(), (peaks["retention_time"] + reach).max()
    start, stop = np.searchsorted(times, ends)
    return slice(max(start - 1, 0), min(stop + 1, len(times)))


def _stretches(peaks: pd.DataFrame) -> list[Vector]:
    """Up to four runs of neighbouring peaks, parted at wide gaps."""
    count, gaps = min(4, -(-len(peaks) // 8)), np.diff(peaks["retention_time"])
    reach = len(peaks) // (4 * count)
    starts = np.arange(1, count) * len(peaks) // count - reach
    cuts = [at + gaps[at - 1 : at + 2 * reach].argmax() for at in starts]
    return np.split(np.arange(len(peaks)), cuts)


def _name_peaks(
    plot: Axes, shown: Shown, peaks: Vector, times: Vector, highest: Vector, bottom: float
) -> bool:
    """Name the tallest `peaks` that have room, and scale to them. True if a giant is cut off."""
    places = shown.table.peaks["retention_time"].to_numpy()[peaks]
    inside = (times[0] + np.ptp(times) / 200 <= places) & (places <= times[-1])
    peaks, places = peaks[inside], places[inside]
    if not len(peaks):
        return False
    level = np.nanquantile(highest, 0.2)
    heights = np.nan_to_num(np.interp(places, times, maximum_filter1d(highest, 3)) - level).clip(0)
    usual = 5 * np.sort(heights)[-min(len(heights), 3)] if len(heights) > 4 else np.inf
    top = min(np.nanmax(highest) - level, max([usual, *heights[shown.is_named[peaks]]])) or 1
    plot.set_ylim(max(bottom, level - 0.25 * top) - 0.03 * top, level + 1.35 * top)
    named: list[float] = []
    for at in np.lexsort((-heights, ~shown.is_named[peaks])):
        peak, place, height = peaks[at], places[at], heights[at]
        is_wanted = shown.is_named[peak] or height > 0.03 * top or len(named) < 10
        if is_wanted and all(abs(place - other) > np.ptp(times) / 70 for other in named):
            name = short(shown.peak_names[peak], 22)
            style: Any = {"size": 7, "rotation": 90, "va": "bottom", "clip_on": False}
            style |= {
                "ha": "center" if height <= 1.01 * top else "right",
                "weight": "bold" if shown.is_named[peak] else "normal",
            }
            plot.text(place, level + min(height, top) + 0.03 * top, name, **style)
            named.append(place)
    return bool(heights.max() > 1.35 * top)


def _cut_outs(shown: Shown, runs: Vector, peaks: Vector) -> Stack:
    """(runs, peaks, times, drift times); with one place along the last, but for ion mobility.

    A trace's cut-out is less the shapes of the peak's neighbours.
    """
    rows, axes = shown.table.peaks.iloc[peaks], shown.table.axes
    is_map = len(axes) == 2 and _second(shown) == "drift_time"
    steps = np.linspace(-1, 1, CUT_OUT if is_map else 2 * CUT_OUT - 1)
    times = rows[["retention_time"]].to_numpy() + 1.5 * rows[["width"]].to_numpy() * steps
    places = [times[:, :, None]]
    if len(axes) == 2:
        reach = is_map * 0.6 * (rows["high"] - rows["low"]).to_numpy()[:, None]
        seconds = rows[[_second(shown)]].to_numpy() + reach * steps[: None if is_map else 1]
        places.append(seconds[:, None, :])
    points = [
        np.interp(place, axis.values, np.arange(len(axis.values)))
        for place, axis in zip(places, axes, strict=True)
    ]
    points[1:] = points[1:] if is_map else map(np.round, points[1:])
    grid = np.broadcast_arrays(*points)
    cuts = np.array([map_coordinates(_net(shown, run), grid, order=1) for run in runs])
    for cut, run in zip(cuts, runs, strict=True):
        if (fitted := shown.table.measurements[run].fitted) is not None:
            own = np.broadcast_arrays(np.arange(len(peaks))[:, None, None], *grid)
            cut += map_coordinates(fitted[peaks].toarray(), own, order=1)
            cut -= map_coordinates(fitted.sum(axis=0), grid, order=1)
    return np.nan_to_num(cuts) * shown.levels.scales[runs, None, None, None]


def _name_rows(plot: Axes, shown: Shown, runs: Vector) -> None:
    labels = shown.table.samples["label"].to_numpy()[runs]
    pairs = zip(labels, shown.run_names[runs], strict=True)
    name_rows(
        plot,
        [f"{short(label, 26)} · {tail(name, 20)}".removeprefix(" · ") for label, name in pairs],
    )
    if shown.design.classes:
        for row in np.flatnonzero(labels[1:] != labels[:-1]):
            plot.axhline(row + 0.5, color="black", linewidth=0.6)


def _columns(shown: Shown, times: Vector, traces: Matrix, names: Any) -> pd.DataFrame:
    table = pd.DataFrame(significant(traces.T, 5), columns=names)
    table.insert(0, axis_label(shown.table.axes[0]), significant(times), allow_duplicates=True)
    return table
