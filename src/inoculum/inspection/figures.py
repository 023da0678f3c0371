"""Pictures of data as it was read."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inoculum.core.arrays import Stack
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.data.table import Table
from inoculum.page.figures import (
    REAL,
    axis_label,
    bitmap,
    draw_record,
    panels,
    shared_scale,
    short,
)

_MOST_PANELS = 12
_MOST_LINES = 40
_MOST_PIXELS = 600


@bitmap
def record_picture(record: Record, reduced: RecordSet | None) -> tuple[Figure, str]:
    shown = [("As read", record.values[None], record.axes)]
    if reduced and reduced.values.shape[1:] != record.values.shape:
        shown.append(("Reduced", reduced.values, reduced.axes))
    is_map = record.values.ndim == 2
    figure, plots = panels(len(shown), 2 if is_map else 1, 4.5 if is_map else 2.8)
    for plot, (title, values, axes) in zip(plots, shown, strict=True):
        _draw(plot, values, axes, title)
    return figure, "The record as its file holds it, and as models see it if that differs."


@bitmap
def study_picture(records: RecordSet) -> tuple[Figure, str]:
    samples = records.samples
    names = samples["label"].where(samples["role"] == "sample", samples["role"])
    names = names.replace("", "unlabelled")
    commonest = sorted(names.value_counts().index[:_MOST_PANELS])
    is_map = len(records.axes) == 2
    columns = 3 if is_map else 1 + (len(commonest) > 4)
    figure, plots = panels(len(commonest), columns, 3 if is_map else 2)
    for plot, name in zip(plots, commonest, strict=True):
        values = records.values[(names == name).to_numpy()]
        _draw(plot, values, records.axes, f"{short(name)} ({len(values)})")
    return figure, f"{'The mean' if is_map else 'The traces'} of each label, after reduction."


@bitmap
def table_picture(table: Table) -> tuple[Figure, str]:
    frame, roles = table.frame, table.roles
    varying = [name for name in roles.numbers if name not in roles.constants]
    names = (varying or [*roles.numbers, *roles.categories] or list(frame))[:_MOST_PANELS]
    figure, plots = panels(len(names), 3, 2.2)
    batches = [rows for _, rows in frame.groupby(roles.batch)] if roles.batch else [frame]
    for plot, name in zip(plots, names, strict=True):
        plot.set_title(short(name))
        if name not in roles.numbers:
            counts = frame[name].value_counts().iloc[:8]
            plot.barh([short(value, 20) for value in counts.index], counts)
        elif roles.time:
            for rows in batches[:_MOST_LINES]:
                course = rows[[roles.time, name]].dropna().sort_values(roles.time)
                plot.plot(*course.to_numpy().T, ".-", color=REAL, alpha=0.5, linewidth=0.8)
            plot.set_xlabel(roles.time)
        else:
            plot.hist(frame[name].dropna(), 20)
    return figure, "The first columns of the table."


def _draw(plot: Axes, stack: Stack, axes: tuple[Axis, ...], title: str) -> None:
    """Traces are overlaid and maps averaged."""
    plot.set_title(title)
    if len(axes) == 1:
        alpha = 1 if len(stack) == 1 else 0.4
        plot.plot(axes[0].values, stack[:_MOST_LINES].T, color=REAL, linewidth=0.7, alpha=alpha)
        plot.set(xlabel=axis_label(axes[0]), ylabel="intensity")
        return
    steps = [slice(None, None, len(axis.values) // _MOST_PIXELS + 1) for axis in axes]
    mean = np.nan_to_num(stack[:, steps[0], steps[1]].mean(axis=0), posinf=0, neginf=0)
    thinned = [
        replace(axis, values=np.nan_to_num(axis.values[step]))
        for axis, step in zip(axes, steps, strict=True)
    ]
    draw_record(plot, mean, thinned, shared_scale([mean], mean.std() / 4 or 1))
