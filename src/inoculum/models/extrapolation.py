"""Numbers past the training range: a straight line where tests support it, or else a bound.

Kernels and forests level off past the range, so their numbers there are caps and no measurements.
"""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtri

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.folds import Split, over_splits, splits_past
from inoculum.core.stored import Stored
from inoculum.models.pls import PLSRegressor
from inoculum.models.recipe import Steps, fit_steps, transformed
from inoculum.models.samples import Samples
from inoculum.models.targets import NEAR_RANGE

MOST_ERROR = 1 / 3  # of the distance past the range, for a test to support extrapolation
FEWEST_TESTED, MOST_SAMPLES = 3, 500
_PERCENT = re.compile(r"%|percent|pct", re.I)


@dataclass(frozen=True)
class Edge:
    """One end of the training targets, and how a line did when the third there was held out.

    `side` is -1 or 1, and no value lies past `possible`. `fitted` is as far as the line goes on
    the training samples. In the test it missed by `error` at a typical `distance` past what it
    had seen, and so it is trusted up to `reach` past the `value`.
    """

    side: int
    value: float
    possible: float
    fitted: float
    reach: float = 0.0
    error: float = 0.0
    distance: float = 1.0

    STORED = Stored(
        side="side",
        value="value",
        possible="possible",
        fitted="fitted",
        reach="reach",
        error="error",
        distance="distance",
    )


@dataclass(frozen=True)
class TargetRange:
    """`line` is a linear model of the prepared inputs. The model's own number stands up to `near`
    past an edge, which is as far as cross-validation tries it.
    """

    edges: tuple[Edge, Edge]
    near: float
    line: PLSRegressor | None = None

    STORED = Stored(edges="edges", near="near", line="line")

    def applied(
        self, calls: pd.DataFrame, prepared: Stack, coverage: float
    ) -> tuple[pd.DataFrame, Vector]:
        """The `calls` with a `bound` in place of each number that cannot be given, and which of
        the samples lie far past the range.
        """
        own, high = calls["prediction"].to_numpy(), calls["high"].to_numpy()
        line = self.line.unbounded_outputs(prepared)[:, 0] if self.line else own
        numbers, margin = calls[["prediction", "low", "high"]].to_numpy(copy=True), high - own
        bounds, is_past = np.full(len(own), "", object), np.zeros(len(own), bool)
        span = self.edges[1].value - self.edges[0].value
        leeway = np.fmin(margin, span / 10)
        for edge in self.edges:
            own_past, line_past = (edge.side * (each - edge.value) for each in (own, line))
            is_outer = own_past > -span / 2
            is_far = (own_past > self.near) | (is_outer & (line_past > self.near))
            is_out = is_far | (is_outer & (edge.side * (line - edge.fitted) > leeway))
            followed = is_outer & (edge.error < line_past) & (line_past <= edge.reach)
            error = edge.error * np.maximum(1, line_past / edge.distance)
            wider = np.hypot(margin, ndtri(0.5 + coverage / 2) * error)
            numbers[followed] = np.c_[line, line - wider, line + wider][followed]
            inner, outer = (1, 2)[:: edge.side]
            numbers[is_out & ~followed, outer] = edge.side * np.inf
            # An amount that was seen down to nearly nothing has no further to go.
            if edge.side * (edge.possible - edge.value) > self.near:
                unknown = is_far & ~followed
                numbers[unknown, 0], numbers[unknown, inner] = np.nan, edge.value
                bounds[unknown] = f"{'above' if edge.side > 0 else 'below'} {edge.value:.6g}"
                is_past |= is_far | (is_out & ~followed)
        numbers = numbers.clip(*(edge.possible for edge in self.edges))
        calls = pd.DataFrame(numbers, columns=["prediction", "low", "high"])
        return calls.assign(bound=bounds), is_past


def learn_range(real: Samples, preparation: Steps, prepared: Samples, target: str) -> TargetRange:
    """`prepared` are the `real` samples after the fitted `preparation`."""
    low, high = float(real.y.min()), float(real.y.max())
    least = 0.0 if low >= 0 else -np.inf
    most = 100.0 if _PERCENT.search(target) and high <= 100 else np.inf
    some = slice(None, None, -(-len(real) // MOST_SAMPLES))
    steps = [*preparation, PLSRegressor()]
    [line] = fit_steps(steps[-1:], prepared.take(some))
    fitted = line.unbounded_outputs(prepared.X)
    edges = Edge(-1, low, least, float(fitted.min())), Edge(1, high, most, float(fitted.max()))
    lower, upper = (_tested(edge, steps, real.take(some), high - low) for edge in edges)
    return TargetRange((lower, upper), NEAR_RANGE * (high - low), line)


def _tested(edge: Edge, steps: Steps, samples: Samples, span: float) -> Edge:
    splits = splits_past(edge.side * samples.y, samples.groups)
    if sum(len(test) for _, test in splits) < FEWEST_TESTED:
        return edge
    work = partial(_missed, edge.side, steps, samples)
    misses, distances, shares = np.hstack(
        over_splits(work, samples.groups, splits, "Extrapolating")
    )
    error, distance = (float(np.sqrt(np.mean(each**2))) for each in (misses, distances))
    if error > MOST_ERROR * distance:
        return edge
    reach = span * min(float(shares.max()), 1.0)
    return replace(edge, reach=reach, error=error, distance=distance)


def _missed(side: int, steps: Steps, samples: Samples, split: Split) -> Matrix:
    """Each held-out sample's error, and its distance past the range: plain, and over the range."""
    known, unseen = map(samples.take, split)
    *preparation, line = fit_steps(steps, known)
    calls = line.unbounded_outputs(transformed(preparation, unseen.X, unseen.context))[:, 0]
    distances = side * unseen.y - np.max(side * known.y)
    return np.array([calls - unseen.y, distances, distances / np.ptp(known.y)])
