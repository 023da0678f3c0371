"""Figures of the data that a model was trained on."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from inoculum.data.records import Axis
from inoculum.page.figures import (
    COLOURS,
    GREY,
    MADE,
    REAL,
    class_style,
    draw_record,
    panels,
    picture,
    shared_scale,
    short,
)
from inoculum.training.controls import Controls
from inoculum.training.overview import Overview
from inoculum.training.regions import Regions
from inoculum.training.study import Study

MOST_PANELS, MARKED_REGIONS = 12, 10


@picture
def class_means(overview: Overview, axes: tuple[Axis, ...]) -> tuple[Figure, str]:
    means = dict(list(overview.means.items())[:MOST_PANELS])
    figure, plots = panels(len(means), *((4, 2.6) if len(axes) == 2 else (1, 1.2)))
    scale = shared_scale(list(means.values()), overview.unit)
    for plot, (label, mean) in zip(plots, means.items(), strict=True):
        draw_record(plot, mean, axes, scale)
        plot.set_title(short(label), fontsize=9)
        plot.label_outer()
    return figure, "Mean records, aligned where they drift, on one logarithmic scale."


@picture
def pca_map(overview: Overview, study: Study) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=4.2)
    y, (across, up) = study.samples.y, overview.map.T
    if study.classes:
        dots = [
            plot.scatter(across[y == code], up[y == code], s=22, alpha=0.8, **class_style(code))
            for code in range(len(study.classes))
        ]
        names = [short(name) for name in study.classes]
        plot.legend(dots[:20], names[:20], loc="center left", bbox_to_anchor=(1, 0.5))
    else:
        figure.colorbar(plot.scatter(across, up, c=y, s=22), label=short(study.target))
    first, second = overview.map_shares
    plot.set(xlabel=f"component 1 ({first:.0%})", ylabel=f"component 2 ({second:.0%})")
    return figure, "The first two principal components. Classes that overlap here may still differ."


@picture
def real_beside_synthetic(overview: Overview, axes: tuple[Axis, ...]) -> tuple[Figure, str]:
    shown = [
        (f"{short(label, 22)}: {method}", record, REAL if method == "real" else MADE)
        for label, records in overview.examples.items()
        for method, record in records.items()
    ]
    columns = len(shown) // len(overview.examples)
    figure, plots = panels(len(shown), columns, 2.6 if len(axes) == 2 else 1.7)
    scale = shared_scale([record for _, record, _ in shown], overview.unit)
    for plot, (title, record, colour) in zip(plots, shown, strict=True):
        draw_record(plot, record, axes, scale, colour)
        plot.set_title(title, fontsize=9)
        plot.label_outer()
    return figure, "A real record beside a synthetic one from each method, on one scale."


@picture
def regions_on_data(
    regions: Regions, overview: Overview, axes: tuple[Axis, ...]
) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=5.5 if len(axes) == 2 else 3.2)
    highest = overview.envelope
    draw_record(plot, highest, axes, shared_scale([highest], overview.unit))
    for rank, box in enumerate(regions.boxes[: min(len(regions.markers), MARKED_REGIONS)], start=1):
        spans = [axis.values[span] for axis, span in zip(axes, box, strict=True)]
        if len(axes) == 1:
            plot.axvspan(spans[0][0], spans[0][-1], color=MADE, alpha=0.4)
            place = spans[0].mean(), 0.97 - 0.06 * (rank % 4)
            plot.text(
                *place, str(rank), transform=plot.get_xaxis_transform(), ha="center", va="top"
            )
        else:
            (bottom, top), (left, right) = ((span.min(), span.max()) for span in spans)
            plot.add_patch(
                Rectangle((left, bottom), right - left, top - bottom, fill=False, ec="w")
            )
            plot.text(right, top, f" {rank}", color="w", weight="bold")
    return figure, "The strongest markers, over the highest of the mean records at each point."


@picture
def column_strengths(regions: Regions) -> tuple[Figure, str]:
    table = regions.markers[:MARKED_REGIONS]
    figure, [plot] = panels(1, height=0.8 + 0.25 * len(table))
    names = (table["column"] + (" = " + table["level"]).where(table["level"] != "", "")).map(short)
    plot.barh(range(len(table)), table["separation"], tick_label=names)
    plot.invert_yaxis()
    plot.set(xlabel="share of the column's variance that the target explains", xlim=(0, 1))
    return figure, "The columns that go most closely with the target."


@picture
def run_order(controls: Controls) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=3)
    runs = controls.runs.reset_index(drop=True)
    styles = {"sample": (GREY, "."), "qc": (COLOURS[0], "s"), "blank": (COLOURS[1], "v")}
    for role, rows in runs.groupby("role"):
        colour, marker = styles[role]
        plot.plot(rows.index + 1, rows["signal"], marker, color=colour, label=role)
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    plot.set(xlabel=f"run, by {short(controls.ordered_by, 40)}", ylabel="signal")
    return figure, "QC runs should stay level, and blanks near zero."
