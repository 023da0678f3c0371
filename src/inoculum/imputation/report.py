"""The report and the summary of `inoculum impute`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inoculum.core.notes import listed, texts
from inoculum.imputation.accuracy import Accuracy
from inoculum.imputation.frames import FilledFrame
from inoculum.imputation.masks import Gap
from inoculum.imputation.tables import FilledTable
from inoculum.page.figures import GREY, MADE, REAL, panels, picture
from inoculum.page.page import Page, PageBlock, Section

MOST_LINES = 60
LEAST_WEIGHT = 0.03

_KINDS = {
    Gap.CELL: "a cell of a measured sample",
    Gap.SAMPLE: "a whole sample, at a time that other batches have",
    Gap.SERIES: "a column that the batch never measured",
    Gap.TIME: "a time at which no batch measured the column",
}
_HEADINGS = {
    "mean_error": "error of the column's mean",
    "width": "median width of interval",
    "commonest": "share of its commonest level",
}
MOST_COLUMNS = 15
MOST_BATCHES = 3
MOST_POINTS = 1500
ROW_INCHES = 1.4


def imputation_page(filled: FilledTable, accuracy: Accuracy) -> Page:
    sections = []
    if len(accuracy.numbers):
        picture = _filled_values(filled, accuracy.numbers.index)
        sections.append(Section("Measured and filled values", [picture]))
    if blocks := _number_errors(filled, accuracy) + _category_errors(accuracy):
        sections.append(Section("Expected error", blocks))
    if any(len(weights) > 1 for weights in filled.model.weights.values()):
        sections.append(Section("What was blended", _weights(filled)))
    if filled.table.notes:
        sections.append(Section("Notes", [texts(filled.table.notes)]))
    return Page("Filled gaps", imputation_summary(filled, accuracy), sections)


def imputation_summary(filled: FilledTable, accuracy: Accuracy) -> list[str]:
    time, rows = filled.table.roles.time, filled.fresh.any(axis=1).sum()
    added = filled.fresh[time].sum() if time else 0
    cells = int(filled.fresh.to_numpy().sum() - added)
    if not cells:
        has_gaps = filled.table.frame[filled.table.roles.measures].isna().any(axis=None)
        return ["No gap can be filled." if has_gaps else "There are no gaps to fill."]
    new = f", {added:,} of them new" if added else ""
    lines = [f"Filled {cells:,} cells in {rows:,} rows{new} (method: {filled.method})."]
    if np.isfinite(accuracy.error):
        errors = accuracy.numbers["error"].dropna()
        stated = [f"{name} {_in_own_unit(size, name, filled)}" for name, size in errors.items()]
        share = accuracy.error / max(accuracy.mean_error, 1e-12)
        lines.append(
            f"On measured cells that were hidden, the error was {share:.0%} of that of filling in "
            "each column's mean." + (f" Typical errors: {listed(stated)}." if stated else "")
        )
    if accuracy.kinds["hidden"].get(Gap.TIME, 0) > accuracy.kinds["hidden"].sum() / 2:
        lines.append(
            "That test hid whole sampling times, which leaves wider gaps than the real ones. "
            "Filled times add no knowledge of what happened between two samples."
        )
    elif len(poor := accuracy.numbers.query("error >= mean_error").index):
        lines.append(f"No better than the column's mean: {listed(poor)}.")
    if len(blind := accuracy.numbers.query("blind > 0").index):
        lines.append(
            f"Hardly measured, or never near the times of some gaps: {listed(blind)}. Nothing "
            "could check those values, so their intervals are very wide."
        )
    return lines


def _number_errors(filled: FilledTable, accuracy: Accuracy) -> list[PageBlock]:
    numbers = accuracy.numbers.drop(columns="blind")
    if numbers.empty:
        return []
    text = (
        "Measured cells were hidden in the pattern of the real gaps, and the table was filled "
        "afresh without them. With those extra gaps the task is a little harder than the real one. "
        "Errors are root mean squares, in each column's own unit."
    )
    if len(numbers) > MOST_LINES:
        numbers = numbers.loc[numbers["mean_error"].fillna(0).nlargest(MOST_LINES).index]
        text += f" The {MOST_LINES} columns that vary most are listed."
    stated = {
        size: [_in_own_unit(value, name, filled) for name, value in numbers[size].items()]
        for size in ("error", "mean_error", "width")
    }
    blocks = [text, _headed(numbers.assign(**stated), "column")]
    return [*blocks, _headed(accuracy.kinds.drop(columns="error").rename(_KINDS), "kind of gap")]


def _in_own_unit(size: float, name: str, filled: FilledTable) -> str:
    table = filled.table
    if np.isnan(size):
        return ""
    size = 10 ** min(size, 30) if name in filled.in_logs else size
    digits = np.format_float_positional(size, 2, fractional=False, trim="-")
    number = digits if 1e-4 < size < 1e7 else f"{size:.2g}"
    if name in filled.in_logs:
        return f"a factor of {size:.3g}" if size < 10 else f"a factor of {number}"
    if table.roles.has_reads and name in table.roles.parts:
        return f"{number}% of the reads"
    unit = table.spelling.units.get(name, "") if table.spelling else ""
    return f"{number} {unit.strip('()[]')}".strip()


def _category_errors(accuracy: Accuracy) -> list[PageBlock]:
    shares = accuracy.categories[["right", "commonest"]].map("{:.0%}".format)
    return [_headed(accuracy.categories.assign(**shares), "category")] if len(shares) else []


def _weights(filled: FilledTable) -> list[PageBlock]:
    lines = {}
    for kind, weights in filled.model.weights.items():
        ranked = pd.Series(weights).sort_values(ascending=False)
        used = ranked[ranked >= LEAST_WEIGHT].items()
        lines[_KINDS[kind]] = ", ".join(f"{name} {weight:.0%}" for name, weight in used)
    return [
        "The weights were learned for each kind of gap and column; these are their means. "
        '"+ row" is a learner corrected by the other measurements of the same sample.',
        _headed(pd.DataFrame({"learners": lines}), "kind of gap"),
    ]


def _headed(table: pd.DataFrame, first: str) -> pd.DataFrame:
    return table.rename(columns=_HEADINGS).reset_index(names=first)


@picture
def _filled_values(filled: FilledTable, names: pd.Index) -> tuple[Figure, str]:
    roles, model = filled.table.roles, filled.model
    caption = "Blue dots were measured. Orange values were filled, with their 90% intervals."
    if roles.has_reads:
        caption += " Read counts are drawn as percentages of their sample."
    if logs := names.intersection(filled.in_logs).tolist():
        caption += f" Drawn as log10: {listed(logs)}."
    if filled.typos[names].any(axis=None):
        caption += " Values that look like typos are not drawn."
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
        others = _some_of(marks.index[~marks])
        for batch, panel in zip(shown, row, strict=True):
            panel.plot(
                times[others],
                model.frame[name][others],
                ".",
                color=GREY,
                alpha=0.2,
                ms=3,
                label="all batches",
            )
            _draw(panel, model, marks, times[batches == batch].sort_values(), timed=True)
    for batch, top, bottom in zip(shown, grid[0], grid[-1], strict=True):
        top.set_title(str(batch))
        bottom.set_xlabel(str(times.name))
    return figure


def _draw(panel: Axes, model: FilledFrame, made: pd.Series, x: pd.Series, timed: bool) -> None:
    values, low, high = (frame[made.name] for frame in (model.frame, model.low, model.high))
    real, rows = _some_of(x.index[~made[x.index]]), _some_of(x.index[made[x.index]])
    size = 4 if len(x) < 100 or len(real) < 50 else 1.6
    if timed and len(rows) > max(2 * len(real), 6):
        rows = x.index[x.index.isin(rows.union(real))]
        panel.fill_between(x[rows], low[rows], high[rows], color=MADE, alpha=0.25, linewidth=0)
        panel.plot(x[rows], values[rows], color=MADE, label="filled")
    else:
        panel.vlines(x[rows], low[rows], high[rows], color=MADE, alpha=size / 5, linewidth=size / 3)
        panel.plot(x[rows], values[rows], "D", color=MADE, mfc="white", ms=size, label="filled")
    panel.plot(x[real], values[real], "o", color=REAL, ms=0.85 * size, label="measured")
    panel.locator_params(nbins=4)


def _some_of(rows: pd.Index) -> pd.Index:
    return rows[:: len(rows) // MOST_POINTS + 1]
