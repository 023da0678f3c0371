"""Ways to look at a signal. Each takes records in units of their typical size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.hyperbolic import arcsinh
from inoculum.core.stored import Stored
from inoculum.preprocessing.smoothing import coarse, floor, trend


@dataclass(frozen=True)
class SignalView:
    shape: str  # one of `_SHAPES`
    knots: int = 0  # along the rows, of the background that the shape takes away
    pooling: int = 1  # of each axis: less noise and left-over drift, at the price of resolution
    autoscaled: bool = False  # each point divided by its deviation, so that small peaks count

    STORED = Stored(shape="shape", knots="knots", pooling="pooling", autoscaled="autoscaled")

    def features(self, stack: Stack) -> Matrix:
        """A new matrix, with a row for each record."""
        return self.seen(stack).reshape(len(stack), -1)

    def seen(self, stack: Stack) -> Stack:
        stack = coarse(stack, max(1, stack[0].size // self.pooling ** (stack.ndim - 1)))
        return _SHAPES[self.shape](stack, self.knots)


VIEWS = {
    "plain": SignalView("plain"),
    "arcsinh": SignalView("arcsinh"),
    "root": SignalView("root"),
    "autoscaled root": SignalView("root", autoscaled=True),
    "band": SignalView("band", knots=40),
    "relative": SignalView("relative", knots=20),
    "coarse relative": SignalView("relative", knots=20, pooling=3),
    "log": SignalView("log", autoscaled=True),
}
SIGNAL_VIEWS = ("plain", "arcsinh", "root", "autoscaled root", "band", "coarse relative")
TABLE_VIEWS = ("plain", "arcsinh", "log")


def _root(stack: Stack, knots: int) -> Stack:
    """Signed square roots at unit norm: composition, whatever the amount injected."""
    sizes = np.abs(stack)
    return np.copysign(np.sqrt(sizes / _record_means(sizes)), stack)


def _band(stack: Stack, knots: int) -> Stack:
    """Peaks without the slow background."""
    signal = arcsinh(stack)
    return signal - trend(signal, knots)


def _relative(stack: Stack, knots: int) -> Stack:
    """Heights above the background, relative to their mean."""
    heights = stack - floor(stack, knots)
    return arcsinh(heights / _record_means(np.abs(heights)))


def _record_means(stack: Stack) -> Stack:
    return np.maximum(stack.mean(axis=tuple(range(1, stack.ndim)), keepdims=True), 1e-12)


_SHAPES: dict[str, Callable[[Stack, int], Stack]] = {
    "plain": lambda stack, knots: stack.copy(),
    "arcsinh": lambda stack, knots: arcsinh(stack),
    "log": lambda stack, knots: stack.copy(),  # its zero and unit are learned for each point
    "root": _root,
    "band": _band,
    "relative": _relative,
}
