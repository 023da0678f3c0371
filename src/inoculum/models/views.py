"""Ways to look at a signal. Each takes records in units of their typical size."""

from collections.abc import Callable

import numpy as np

from inoculum.core.arrays import Stack
from inoculum.preprocessing.smoothing import floor, trend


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


def _record_means(stack: Stack) -> Stack:
    return np.maximum(stack.mean(axis=tuple(range(1, stack.ndim)), keepdims=True), 1e-12)


VIEWS: dict[str, Callable[[Stack], Stack]] = {
    "plain": plain,
    "arcsinh": np.arcsinh,
    "root": root,
    "band": band,
    "relative": relative,
}
