"""The three figures of the chromatogram paper, for the user's own traces."""

import numpy as np
from matplotlib.figure import Figure

from inoculum.core.arrays import Vector
from inoculum.core.records import Axis
from inoculum.evaluate.autoregressive import AutoregressiveDescription
from inoculum.report.drawing import axis_label, class_style, short
from inoculum.report.figures import GREY, MADE, REAL, panels, picture
from inoculum.report.page import Section

MOST_CLASSES = 16  # beyond these a legend is of no use


def autoregressive_section(
    description: AutoregressiveDescription, axis: Axis, labels: Vector | None
) -> Section:
    """`labels` has one for each described trace; None for a numeric target."""
    text = (
        f"An autoregressive model of order {description.order} sums up a trace in "
        f"{2 * description.order} numbers. On these traces the curve of its error turns near order "
        f"{description.suggested_order}; higher orders add detail more slowly."
    )
    pictures = [_rebuilt(description, axis), _errors(description), _map(description, labels)]
    return Section("Autoregressive features", [text, *pictures])


@picture
def _rebuilt(description: AutoregressiveDescription, axis: Axis) -> tuple[Figure, str]:
    figure, (panel,) = panels(1)
    panel.plot(axis.values, description.trace, color=REAL, linewidth=0.8, label="measured")
    panel.plot(axis.values, description.rebuilt, color=MADE, linewidth=1.3, label="model")
    panel.set(xlabel=axis_label(axis), ylabel="intensity")
    panel.legend()
    return figure, (
        f"A typical trace, and the trace rebuilt from its model of order {description.order}."
    )


@picture
def _errors(description: AutoregressiveDescription) -> tuple[Figure, str]:
    figure, (panel,) = panels(1, height=2.3)
    low, middle, high = np.quantile(description.errors, [0.25, 0.5, 0.75], axis=1)
    panel.fill_between(description.orders, low, high, color=REAL, alpha=0.2, linewidth=0)
    panel.plot(description.orders, middle, "o-", color=REAL, markersize=3)
    suggested = description.suggested_order
    panel.axvline(suggested, color=GREY, linestyle="--", label=f"suggested order: {suggested}")
    panel.set(xlabel="order", ylabel="relative error")
    panel.legend()
    return figure, "Error of the rebuilt traces against the order: the median and the middle half."


@picture
def _map(description: AutoregressiveDescription, labels: Vector | None) -> tuple[Figure, str]:
    count = len(description.shares)
    scores = np.pad(description.scores, ((0, 0), (0, count % 2)))
    shares = np.pad(description.shares, (0, count % 2))
    named = labels is not None and len(set(labels)) <= MOST_CLASSES
    classes = np.asarray(labels, str) if named else np.full(len(scores), "")
    figure, both = panels(len(shares) // 2, height=3.2)
    for first, panel in zip(range(0, count, 2), both, strict=True):
        drawn = [
            panel.scatter(
                scores[classes == name, first],
                scores[classes == name, first + 1],
                s=16,
                **class_style(number),
            )
            for number, name in enumerate(np.unique(classes))
        ]
        titles = [f"component {at + 1} ({shares[at]:.0%})" for at in (first, first + 1)]
        panel.set(xlabel=titles[0], ylabel=titles[1])
    if named:
        figure.legend(drawn, list(map(short, np.unique(classes))), loc="outside right center")
    return figure, "Principal components of the coefficients, with a mark for each trace."
