"""Figures of how the samples differ: principal components, the heat map and the volcano plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list, linkage

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.digits import significant
from inoculum.core.linear import leading_axes
from inoculum.page.figures import COLOURS, GREY, REAL, Drawing, panels, picture, short
from inoculum.quantification.differences import SIGNIFICANT
from inoculum.quantification.report.shown import Shown, name_points, of_all, spaced, tail
from inoculum.quantification.report.signals import name_columns, name_rows

HEAT_RUNS, NAMED_RUNS, HEAT_PEAKS = 400, 64, 50
MOST_VOLCANOES = 6
_VOLCANO = ["label", "against", "peak", "log2_fold_change", "p", "q"]
UP, DOWN = COLOURS[5], REAL


@picture
def pca(shown: Shown) -> Drawing:
    runs = pd.unique(np.r_[shown.runs, np.flatnonzero(shown.table.has_role("qc"))])
    scaled, own = _scaled(shown, runs, 0.5), slice(len(shown.runs))
    axes = leading_axes(scaled[own], 2)
    axes = np.pad(axes, [(0, 2 - len(axes)), (0, 0)])
    axes *= np.where(axes.max(axis=1) < -axes.min(axis=1), -1, 1)[:, None]
    scores = scaled @ axes.T
    shares = np.square(scores[own]).sum(axis=0) / (np.square(scaled[own]).sum() or 1)
    labels = [f"PC{at} ({share:.0%})" for at, share in enumerate(shares, start=1)]

    figure, (left, right) = panels(2, height=4.2)
    shown.scatter(left, runs, scores[:, 0], scores[:, 1], 22 if len(runs) < 300 else 7)
    right.scatter(axes[0], axes[1], 12, REAL, linewidths=0)
    for plot, title, points, names, most in (
        (left, "Samples", scores, [tail(name, 18) for name in shown.run_names[runs]], 30),
        (right, "Loadings of the peaks", axes.T, [short(x, 22) for x in shown.peak_names], 15),
    ):
        for line in (plot.axhline, plot.axvline):
            line(0, color="#DDDDDD", linewidth=0.7, zorder=0)
        plot.set(title=title, xlabel=labels[0], ylabel=labels[1])
        plot.margins(0.1)
        order = np.argsort(-np.square(points / (np.ptp(points, axis=0) + 1e-30)).sum(axis=1))
        name_points(plot, points[order], [names[at] for at in order], most, color="#333333")
    shown.explain_colours(figure, runs)
    caption = (
        "Principal components of the peaks' logarithms, Pareto scaled. A sample has more of the "
        "peaks that lie in its direction. The outermost are named."
    )
    parts = (
        shown.sheet(runs).join(pd.DataFrame(significant(scores), columns=labels)),
        pd.DataFrame(significant(axes.T), columns=labels).assign(peak=shown.peak_names),
    )
    return (
        figure,
        caption,
        pd.concat(parts, keys=["scores", "loadings"], names=["panel"]).reset_index(0),
    )


@picture
def heat_map(shown: Shown) -> Drawing:
    runs, peaks = spaced(shown.runs, HEAT_RUNS), shown.present[:HEAT_PEAKS]
    scores = _scaled(shown, shown.runs, 1)[np.isin(shown.runs, runs)][:, peaks]
    order = leaves_list(linkage(scores.T, "average"))
    peaks, scores = peaks[order], scores[:, order]
    is_sorted = shown.design.labelled.any() or shown.design.time
    if not is_sorted:
        order = leaves_list(linkage(scores, "average"))
        runs, scores = runs[order], scores[order]
    names = [tail(name, 20) for name in shown.run_names[runs]] if len(runs) <= NAMED_RUNS else []
    height = max(1.5, 0.14 * len(peaks)) + 0.5 + 0.06 * max(map(len, names), default=0)
    figure, [plot] = panels(1, height=height)
    figure.set_figwidth(min(9, 4 + 0.3 * len(runs)))
    style = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "none", "vmin": -3, "vmax": 3}
    plot.imshow(scores.T, label="z-score of the logarithm", **style)  # type: ignore[arg-type]
    plot.spines[:].set_visible(False)
    name_rows(plot, [short(name, 28) for name in shown.peak_names[peaks]])
    name_columns(plot, names)
    if is_sorted:
        _mark_kinds(plot, shown, runs)
        shown.explain_colours(figure, runs, lines=True)
    caption = (
        f"Levels of {of_all(len(peaks), len(shown.peak_names), 'peaks')}, each about its mean, in "
        f"{of_all(len(runs), len(shown.runs), 'samples')}. Peaks that vary alike are neighbours."
    )
    return figure, caption, shown.by_peak(runs, peaks, significant(scores, 4))


@picture
def volcano(shown: Shown) -> Drawing:
    assert shown.differences
    tested = shown.differences.table.dropna(subset="q")
    pairs = list(tested.groupby(["label", "against"], sort=False))
    chosen = pairs[:MOST_VOLCANOES]
    figure, plots = panels(len(chosen), 2 if len(chosen) == 4 else 3, 3.2 if pairs[1:] else 4.4)
    figure.set_figwidth(9 if pairs[1:] else 6.5)
    for plot, ((label, against), rows) in zip(plots, chosen, strict=True):
        x, y = rows["log2_fold_change"].to_numpy(), -np.log10(rows["p"].clip(1e-300).to_numpy())
        found = rows["q"].to_numpy() < SIGNIFICANT
        for own, colour in ((~found, "#AAAAAA"), (found & (x < 0), DOWN), (found & (x > 0), UP)):
            plot.scatter(x[own], y[own], 16, colour, linewidths=0)
        plot.axvline(0, color="#DDDDDD", linewidth=0.7, zorder=0)
        if found.any():
            edge = -np.log10(SIGNIFICANT * len(shown.differences.found) / len(tested))
            plot.axhline(edge, color=GREY, linewidth=0.7, linestyle="--")
        reach = 1.15 * np.abs(x).max() or 1
        plot.set(xlim=(-reach, reach), ylim=(0, 1.12 * max(y.max(), 2)))
        plot.set(xlabel="log₂ fold change", ylabel="\u2212log₁₀ p")
        names = (
            short(f"{shown.design.target} {name}" if shown.is_numeric else name, 34)
            for name in (label, against)
        )
        plot.set_title(("\nagainst " if pairs[1:] else " against ").join(names), fontsize=9)
        count = max(found.sum(), 3)
        name_points(
            plot,
            np.c_[x, y],
            [short(name, 20) for name in rows["peak"][:count]],
            6 if pairs[1:] else 15,
        )
    caption = f"Peaks with q < {SIGNIFICANT} are coloured, above a dashed line; red ones are "
    caption += "higher in the first named."
    if len(chosen) < len(pairs):
        caption += f" These are the clearest {len(chosen)} of {len(pairs)} comparisons."
    return (
        figure,
        caption,
        pd.concat(rows for _, rows in chosen).round({"log2_fold_change": 4})[_VOLCANO],
    )


def _scaled(shown: Shown, runs: Vector, power: float) -> Matrix:
    """About the samples' mean, over their deviation to this power."""
    logs = pd.DataFrame(shown.levels.logs)
    own = logs.iloc[shown.runs]
    spread = own.std().where(lambda spread: spread > 1e-9)
    return ((logs.iloc[runs] - own.mean()) / spread**power).fillna(0).to_numpy()


def _mark_kinds(plot: Axes, shown: Shown, runs: Vector) -> None:
    """A strip of each run's colour along the top."""
    left = np.arange(len(runs)) - 0.5
    colours = [shown.look(run)[0] for run in runs]
    plot.hlines(np.full(len(runs), -1.0), left, left[-1] + 1, colours, linewidth=5)
    plot.set_ylim(top=-1.5)
