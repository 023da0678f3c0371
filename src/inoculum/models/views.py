"""Ways to look at a signal. Each takes records in units of their typical size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Stack
from inoculum.preprocessing.smoothing import coarse, floor, trend


def plain(stack: Stack) -> Stack:
    return stack.copy()


def root(stack: Stack) -> Stack:
    """Signed square roots at unit norm: composition, whatever the amount injected."""
    sizes = np.abs(stack)
    return np.copysign(np.sqrt(sizes / _record_means(sizes)), stack)


def band(stack: Stack) -> Stack:
    """Peaks without the slow background."""
    signal = np.arcsinh(stack)
    return signal - trend(signal, 40)


def relative(stack: Stack) -> Stack:
    """Heights above the background, relative to their mean."""
    heights = stack - floor(stack, 20)
    return np.arcsinh(heights / _record_means(np.abs(heights)))


def _blurred(stack: Stack) -> Stack:
    """Less noise and less left-over drift, at the price of resolution."""
    return coarse(stack, max(1, stack[0].size // 3 ** (stack.ndim - 1)))


def _record_means(stack: Stack) -> Stack:
    return np.maximum(stack.mean(axis=tuple(range(1, stack.ndim)), keepdims=True), 1e-12)


@dataclass(frozen=True)
class View:
    apply: Callable[[Stack], Stack]
    autoscaled: bool = False  # each point divided by its deviation, so that small peaks count


VIEWS = {
    "plain": View(plain),
    "arcsinh": View(np.arcsinh),
    "root": View(root),
    "autoscaled root": View(root, autoscaled=True),
    "band": View(band),
    "relative": View(relative),
    "coarse root": View(lambda stack: root(_blurred(stack))),
    "coarse relative": View(lambda stack: relative(_blurred(stack))),
}
