"""Figures of how well the models did on held-out groups."""

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy

from inoculum.core.scoring import BalancedAccuracy, Estimate, Scoring
from inoculum.page.figures import GREY, MADE, REAL, Drawing, class_style, panels, picture, short
from inoculum.training.comparison import Comparison
from inoculum.training.learning_curve import LearningCurve


def whiskers(estimates: list[Estimate]) -> list[list[float]]:
    return [
        [max(e.value - e.low, 0) for e in estimates],
        [max(e.high - e.value, 0) for e in estimates],
    ]


def _score_axis(axis: Axis, scoring: Scoring) -> None:
    axis.set_label_text(scoring.name)
    if isinstance(scoring, BalancedAccuracy):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


@picture
def recipe_scores(comparison: Comparison) -> tuple[Figure, str]:
    scores = dict(sorted(comparison.recipes.items()))
    figure, [plot] = panels(1, height=0.9 + 0.3 * len(scores))
    for row, (name, score) in enumerate(scores.items()):
        colour, marker = (MADE, "s") if name in comparison.made else (REAL, "o")
        plot.errorbar(
            score.value,
            row,
            xerr=whiskers([score]),
            capsize=3,
            color=colour,
            marker=marker,
            label=name,
        )
    plot.axvline(comparison.scoring.chance, color=GREY, linestyle="--", label="chance")
    plot.set_yticks(range(len(scores)), scores)
    plot.set(ylim=(len(scores) - 0.5, -0.5), xlim=(max(plot.get_xlim()[0], -1), 1.02))
    _score_axis(plot.xaxis, comparison.scoring)
    return figure, "95% intervals. Squares use synthesis, and the dashed line is chance."


@picture
def confusion_matrix(counts: pd.DataFrame) -> Drawing:
    figure, [plot] = panels(1, height=min(2.2 + 0.4 * len(counts), 8))
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    figure.set_figwidth(min(figure.get_figheight() + 1.5, 9))
    plot.imshow(shares, cmap="Blues", vmin=0, vmax=1, label="share of the true class")
    for (row, column), count in np.ndenumerate(counts.to_numpy()):
        if count and len(counts) <= 25:
            colour = "white" if shares[row, column] > 0.6 else "black"
            plot.text(column, row, f"{round(count, 1):g}", ha="center", va="center", color=colour)
    names = [short(name) for name in counts]
    plot.set_xticks(range(len(names)), names, rotation=35, ha="right")
    plot.set_yticks(range(len(counts)), list(map(short, counts.index)))
    plot.set(xlabel="called", ylabel="true")
    numbers = counts.add_prefix("called ").rename_axis("true").reset_index()
    return figure, "Calls on held-out groups, averaged over the repeats.", numbers


@picture
def predicted_against_true(calls: pd.DataFrame, target: str) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=4)
    first = calls[calls["repeat"] == 1]
    plot.plot(first["label"], first["prediction"], "o", alpha=0.6, markersize=4)
    plot.axline((first["label"].mean(),) * 2, slope=1, color=GREY, linestyle="--")
    plot.set(xlabel=f"measured {short(target)}", ylabel="predicted")
    return figure, "Predictions for held-out groups. On the dashed line they are exact."


@picture
def learning_curves(curve: LearningCurve, scoring: Scoring, unit: str) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=3)
    for at, (name, scores) in enumerate(curve.scores.items()):
        values, aside = [e.value for e in scores], offset_copy(plot.transData, figure, 0.05 * at)
        style = {"capsize": 3, "label": name, "transform": aside, **class_style(at)}
        plot.errorbar(curve.groups, values, whiskers(scores), **style)
    plot.legend(loc="lower right")
    plot.set(
        xlabel=f"{unit} trained on",
        xlim=(0, 1.07 * max(curve.groups)),
        ylim=(max(plot.get_ylim()[0], -1), None),
    )
    _score_axis(plot.yaxis, scoring)
    return figure, "The same held-out samples, with more and more to learn from; 95% intervals."
