"""How well autoregressive models describe a study's traces. No labels are used."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.features.autoregressive import coefficients, rebuilt
from inoculum.features.components import principal_components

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
