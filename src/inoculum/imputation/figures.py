"""Measured and filled values, drawn together."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inoculum.core.notes import listed
from inoculum.imputation.frames import FilledFrame
from inoculum.imputation.tables import FilledTable
from inoculum.page.figures import GREY, MADE, REAL, panels, picture

MOST_COLUMNS = 15
MOST_BATCHES = 3
MOST_POINTS = 1500
ROW_INCHES = 1.4


@picture
def draw_filled(filled: FilledTable, names: pd.Index) -> tuple[Figure, str]:
    roles, model = filled.table.roles, filled.model
    caption = "Blue dots were measured. Orange values were filled, with their 90% intervals."
    if roles.has_reads:
        caption += " Read counts are drawn as percentages of their sample."
    if logs := names.intersection(filled.in_logs).tolist():
        caption += f" Drawn as log10: {listed(logs)}."
    if len(names) > MOST_COLUMNS:
        caption += f" {MOST_COLUMNS} of {len(names):,} columns are shown."
        sizes = model.frame[names].std().where(names.isin(roles.parts), np.inf)
        names = names[names.isin(sizes.nlargest(MOST_COLUMNS).index)]
    made = filled.table.filled.reindex(model.frame.index, columns=names) | (model.kinds[names] >= 0)
    if roles.time and roles.batch and model.frame[roles.batch].nunique() > 1:
        figure = _by_batch(model, made, model.frame[roles.time], model.frame[roles.batch])
        return figure, f"{caption} The batches with most gaps are shown, over the others in grey."

    x = model.frame[roles.time] if roles.time else model.frame.index.to_series() + 1
    figure, axes = panels(len(names), height=2.2)
    for name, panel in zip(names, axes, strict=True):
        _draw(panel, model, made[name], x.sort_values(), timed=bool(roles.time))
        panel.set(title=name, xlabel=roles.time or "row")
    return figure, caption


def _by_batch(
    model: FilledFrame, made: pd.DataFrame, times: pd.Series, batches: pd.Series
) -> Figure:
    shown = made.sum(axis=1).groupby(batches, sort=False).sum().nlargest(MOST_BATCHES).index
    # Fixed margins, since laying out so many panels would take longer than filling the table.
    height = ROW_INCHES * made.shape[1] + 0.8
    margins = {"left": 0.1, "right": 0.99, "top": 1 - 0.3 / height, "bottom": 0.5 / height}
    figure = Figure(figsize=(9, height))
    grid = figure.subplots(
        made.shape[1], len(shown), sharex=True, sharey="row", squeeze=False, gridspec_kw=margins
    )
    for (name, marks), row in zip(made.items(), grid, strict=True):
        row[0].set_ylabel(name if len(name) < 22 else f"…{name[-20:]}", fontsize=8)
        others = _thinned(marks.index[~marks])
        for batch, panel in zip(shown, row, strict=True):
            panel.plot(times[others], model.frame[name][others], ".", color=GREY, alpha=0.2, ms=3)
            _draw(panel, model, marks, times[batches == batch].sort_values(), timed=True)
    for batch, top, bottom in zip(shown, grid[0], grid[-1], strict=True):
        top.set_title(str(batch))
        bottom.set_xlabel(str(times.name))
    return figure


def _draw(panel: Axes, model: FilledFrame, made: pd.Series, x: pd.Series, timed: bool) -> None:
    values, low, high = (frame[made.name] for frame in (model.frame, model.low, model.high))
    real, rows = _thinned(x.index[~made[x.index]]), _thinned(x.index[made[x.index]])
    size = 4 if len(x) < 100 or len(real) < 50 else 1.6
    if timed and len(rows) > max(2 * len(real), 6):
        rows = x.index[x.index.isin(rows.union(real))]
        panel.fill_between(x[rows], low[rows], high[rows], color=MADE, alpha=0.25, linewidth=0)
        panel.plot(x[rows], values[rows], color=MADE)
    else:
        panel.vlines(x[rows], low[rows], high[rows], color=MADE, alpha=size / 5, linewidth=size / 3)
        panel.plot(x[rows], values[rows], "D", color=MADE, markerfacecolor="white", ms=size)
    panel.plot(x[real], values[real], "o", color=REAL, ms=0.85 * size)
    panel.locator_params(nbins=4)


def _thinned(rows: pd.Index) -> pd.Index:
    return rows[:: len(rows) // MOST_POINTS + 1]
