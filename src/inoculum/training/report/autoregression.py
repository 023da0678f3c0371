"""How well autoregressive models describe a study's traces. No labels are used."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.data.records import Axis
from inoculum.features.autoregressive import coefficients, rebuilt
from inoculum.page.figures import GREY, MADE, REAL, axis_label, class_style, panels, picture, short
from inoculum.page.page import Section

ORDERS = np.array([2, 5, 10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 100, 120])
MOST_TRACES = 40  # for the curve of errors
COMPONENTS = 4


@dataclass(frozen=True)
class AutoregressiveDescription:
    """`errors` is (orders, traces): the distance to the rebuilt trace over the trace's own size.

    `trace` is the one with the median error, and `rebuilt` its model at `order`. `scores` are the
    first principal components of every trace's coefficients at that order.
    """

    order: int
    orders: Vector
    errors: Matrix
    suggested_order: int
    trace: Vector
    rebuilt: Vector
    scores: Matrix
    shares: Vector


def describe_autoregression(traces: Stack, order: int = 40) -> AutoregressiveDescription:
    """Traces too short for `order` get the highest that they allow."""
    traces = traces.mean(axis=2) if traces.ndim == 3 else traces
    highest = max(1, traces.shape[1] // 2)
    order = min(order, highest)
    features = coefficients(traces, order).view(float)
    _, shares, scores = principal_components(features, 1.0)

    some = traces[:: -(-len(traces) // MOST_TRACES)].astype(float)
    orders = np.union1d(ORDERS[highest >= ORDERS], order)
    models = [rebuilt(some, coefficients(some, each)) for each in orders]
    errors = np.linalg.norm(np.array(models) - some, axis=2)
    errors /= np.maximum(np.linalg.norm(some, axis=1), 1e-30)
    at = int(np.searchsorted(orders, order))
    typical = np.argsort(errors[at])[len(some) // 2]
    suggested = turning_point(orders, np.median(errors, axis=1))
    return AutoregressiveDescription(
        order,
        orders,
        errors,
        suggested,
        some[typical],
        models[at][typical],
        scores[:, :COMPONENTS],
        shares[:COMPONENTS],
    )


def turning_point(orders: Vector, errors: Vector) -> int:
    """The order at which the curve lies furthest below the line between its ends."""
    chord = np.interp(orders, orders[[0, -1]], errors[[0, -1]])
    below = chord - errors
    return int(orders[below.argmax() if below.max() > 0 else errors.argmin()])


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
    pictures = [
        _rebuilt_trace(description, axis),
        _errors_by_order(description),
        _coefficient_pca(description, labels),
    ]
    return Section("Autoregressive features", [text, *pictures])


@picture
def _rebuilt_trace(description: AutoregressiveDescription, axis: Axis) -> tuple[Figure, str]:
    figure, (panel,) = panels(1)
    panel.plot(axis.values, description.trace, color=REAL, linewidth=0.8, label="measured")
    panel.plot(axis.values, description.rebuilt, color=MADE, linewidth=1.3, label="model")
    panel.set(xlabel=axis_label(axis), ylabel="intensity")
    panel.legend()
    return figure, (
        f"A typical trace, and the trace rebuilt from its model of order {description.order}."
    )


@picture
def _errors_by_order(description: AutoregressiveDescription) -> tuple[Figure, str]:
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
def _coefficient_pca(
    description: AutoregressiveDescription, labels: Vector | None
) -> tuple[Figure, str]:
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
