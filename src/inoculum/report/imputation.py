"""The report of `inoculum impute`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inoculum.core.masks import Gap
from inoculum.evaluate.imputation import Accuracy
from inoculum.imputation.frames import FilledFrame
from inoculum.imputation.tables import FilledTable
from inoculum.report.figures import GREY, MADE, REAL, panels, picture
from inoculum.report.page import Block, Page, Section

MOST_PANELS = 12
MOST_BATCHES = 3
MOST_POINTS = 1500
MOST_LINES = 60

_KINDS = {
    Gap.CELL: "a cell of a measured sample",
    Gap.SAMPLE: "a whole sample, at a time that other batches have",
    Gap.SERIES: "a column that the batch never measured",
    Gap.TIME: "a time at which no batch measured the column",
}


def imputation_page(
    filled: FilledTable, accuracy: Accuracy, lead: list[str], notes: list[str]
) -> Page:
    sections = []
    if names := _worth_drawing(filled.model):
        sections.append(Section("Measured and filled values", [_values(filled, names)]))
    if blocks := _expected_error(filled, accuracy):
        sections.append(Section("Expected error", blocks))
    if any(len(weights) > 1 for weights in filled.model.weights.values()):
        text = "The weights were learned for each kind of gap and column; these are their means."
        sections.append(Section("What was blended", [text, _weights(filled.model)]))
    if notes:
        sections.append(Section("Notes", [notes]))
    return Page("Filled gaps", lead, sections)


def _worth_drawing(model: FilledFrame) -> list[str]:
    """The columns with guesses; of very many, those that vary most."""
    names = model.kinds.columns[(model.kinds >= 0).any()]
    largest = set(model.frame[names].std().nlargest(MOST_PANELS).index)
    return [name for name in names if name in largest]


@picture
def _values(filled: FilledTable, names: list[str]) -> tuple[Figure, str]:
    roles, model = filled.table.roles, filled.model
    made = filled.table.filled.reindex(model.frame.index, columns=names, fill_value=False)
    made |= model.kinds[names] >= 0
    caption = "Blue dots were measured. Orange values were filled, with their 90% intervals."
    if roles.has_reads:
        caption += " Read counts are drawn as percentages of their sample."
    if roles.time is None:
        figure, axes = panels(len(names))
        for name, panel in zip(names, axes, strict=True):
            _draw(panel, model, name, pd.Series(model.frame.index + 1, model.frame.index), made)
            panel.set(title=name, xlabel="row")
        return figure, caption

    batches = model.frame[roles.batch] if roles.batch else pd.Series("", model.frame.index)
    shown = made.sum(axis=1).groupby(batches, sort=False).sum().nlargest(MOST_BATCHES).index
    if batches.nunique() > len(shown):
        caption += " The batches with most gaps are shown, over the grey measurements of others."
    alone = len(shown) == 1
    figure, axes = panels(
        len(names) * len(shown), 3 if alone else len(shown), 2.2 if alone else 1.45
    )
    times = model.frame[roles.time].sort_values()
    for at, panel in enumerate(axes):
        name, batch = names[at // len(shown)], shown[at % len(shown)]
        others = _thinned(
            times.index[(batches[times.index] != batch) & ~made.loc[times.index, name]]
        )
        panel.plot(times[others], model.frame.loc[others, name], ".", color=GREY, alpha=0.2, ms=3)
        _draw(panel, model, name, times[batches[times.index] == batch], made, joined=True)
        if alone or at < len(shown):
            panel.set_title(name if alone else str(batch))
        if not alone and at % len(shown) == 0:
            panel.set_ylabel(name if len(name) < 22 else f"…{name[-20:]}", fontsize=8)
    figure.supxlabel(roles.time, fontsize=9)
    return figure, caption


def _draw(
    panel: Axes,
    model: FilledFrame,
    name: str,
    x: pd.Series,
    made: pd.DataFrame,
    joined: bool = False,
) -> None:
    values, low, high = (frame[name] for frame in (model.frame, model.low, model.high))
    guessed = made.loc[x.index, name]
    real, rows = _thinned(x.index[~guessed]), _thinned(x.index[guessed])
    if joined and len(rows) > max(2 * len(real), 6):
        rows = x.index[x.index.isin(rows.union(real))]
        panel.fill_between(x[rows], low[rows], high[rows], color=MADE, alpha=0.25, linewidth=0)
        panel.plot(x[rows], values[rows], color=MADE)
    else:
        size = 4 if len(x) < 100 else 2
        panel.vlines(x[rows], low[rows], high[rows], color=MADE, alpha=size / 5, linewidth=size / 3)
        panel.plot(x[rows], values[rows], "D", color=MADE, markerfacecolor="white", ms=size)
    panel.plot(x[real], values[real], "o", color=REAL, ms=3.5 if len(x) < 100 else 1.2)
    panel.locator_params(nbins=4)


def _thinned(rows: pd.Index) -> pd.Index:
    return rows[:: len(rows) // MOST_POINTS + 1]


def _expected_error(filled: FilledTable, accuracy: Accuracy) -> list[Block]:
    blocks: list[Block] = []
    if len(accuracy.numbers):
        units = (
            "each column's own unit" + filled.table.roles.has_reads * ", and read counts in percent"
        )
        numbers = accuracy.numbers.drop(columns="blind")
        if len(numbers) > MOST_LINES:
            numbers = numbers.loc[numbers["mean_error"].fillna(0).nlargest(MOST_LINES).index]
            units += f"; the {MOST_LINES} columns that vary most are listed"
        blocks += [
            "Measured cells were hidden in the pattern of the real gaps, and the table was filled "
            "afresh without them. With those extra gaps the task is a little harder than the real "
            f"one. Errors are root mean squares, in {units}.",
            _headed(
                numbers,
                "column",
                "filled",
                "hidden",
                "error",
                "error of the column's mean",
                "median width of interval",
            ),
            _headed(
                accuracy.kinds.rename(_KINDS),
                "kind of gap",
                "filled",
                "hidden",
                "error, in column deviations",
            ),
        ]
    if len(accuracy.categories):
        shares = {
            name: accuracy.categories[name].map("{:.0%}".format) for name in ("right", "commonest")
        }
        table = accuracy.categories.assign(**shares)
        blocks.append(
            _headed(table, "category", "filled", "hidden", "right", "share of its commonest level")
        )
    return blocks


def _weights(model: FilledFrame) -> pd.DataFrame:
    lines = {}
    for kind, weights in model.weights.items():
        ranked = sorted(weights.items(), key=lambda item: -item[1])
        lines[_KINDS[kind]] = ", ".join(
            f"{name} {weight:.0%}" for name, weight in ranked if weight >= 0.03
        )
    return _headed(pd.Series(lines).to_frame(), "kind of gap", "learners")


def _headed(table: pd.DataFrame, *headings: str) -> pd.DataFrame:
    return table.reset_index().set_axis(np.array(headings), axis=1)
