"""The report and the summary of `inoculum impute`."""

import numpy as np
import pandas as pd

from inoculum.core.notes import listed, texts
from inoculum.imputation.accuracy import Accuracy
from inoculum.imputation.figures import draw_filled
from inoculum.imputation.masks import Gap
from inoculum.imputation.tables import FilledTable
from inoculum.page.page import Block, Page, Section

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


def imputation_page(filled: FilledTable, accuracy: Accuracy) -> Page:
    sections = []
    if len(accuracy.numbers):
        picture = draw_filled(filled, accuracy.numbers.index)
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
        return ["There are no gaps to fill."]
    new = f", {added:,} of them new" if added else ""
    lines = [f"Filled {cells:,} cells in {rows:,} rows{new} (method: {filled.method})."]
    if np.isfinite(accuracy.error):
        lines.append(
            f"On measured cells that were hidden, the error was {accuracy.error:.2f} column "
            f"deviations; filling in each column's mean gave {accuracy.mean_error:.2f}."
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


def _number_errors(filled: FilledTable, accuracy: Accuracy) -> list[Block]:
    numbers = accuracy.numbers.drop(columns="blind")
    if numbers.empty:
        return []
    text = (
        "Measured cells were hidden in the pattern of the real gaps, and the table was filled "
        "afresh without them. With those extra gaps the task is a little harder than the real one. "
        "Errors are root mean squares, in each column's own unit."
    )
    if filled.table.roles.has_reads:
        text += " Those of read counts are in percent of the sample."
    if filled.in_logs:
        text += f" Those of {listed(filled.in_logs)} are in log10, so 0.3 is a factor of 2."
    if len(numbers) > MOST_LINES:
        numbers = numbers.loc[numbers["mean_error"].fillna(0).nlargest(MOST_LINES).index]
        text += f" The {MOST_LINES} columns that vary most are listed."
    kinds = accuracy.kinds.rename(index=_KINDS, columns={"error": "error, in column deviations"})
    return [text, _headed(numbers, "column"), _headed(kinds, "kind of gap")]


def _category_errors(accuracy: Accuracy) -> list[Block]:
    shares = accuracy.categories[["right", "commonest"]].map("{:.0%}".format)
    return [_headed(accuracy.categories.assign(**shares), "category")] if len(shares) else []


def _weights(filled: FilledTable) -> list[Block]:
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
