"""A second opinion on the time of a condition, learned straight from past batches' times.

Paths know how far the batch has to go, but spread badly where batches differ by their delay.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix
from inoculum.forecasting.blend import blended, expected_errors
from inoculum.forecasting.history import History
from inoculum.forecasting.learners import OF_VALUES, learners_for
from inoculum.forecasting.parting import FEWEST_BATCHES
from inoculum.forecasting.problem import Problem

_LATE = 1.3  # times the length of its course, for a batch that never met the condition
_TAILS = 5  # degrees of freedom; Student's errors then have a mean size of 0.95


def draw_times(problem: Problem, columns: list[int], history: History, most: int) -> Matrix:
    """Equally likely times for each running batch.

    They are fewer than `most` as far as past times differ only by where they fell in their gaps.
    """
    origin, span = history.nodes[0], np.ptp(history.nodes)
    drawn, before, after = np.log((history.met_at - origin).clip(min=span / 100)).T
    met, count = np.isfinite(drawn), 0
    if met.sum() >= FEWEST_BATCHES:
        logs = np.where(met, drawn, np.maximum(before + np.log(_LATE), np.median(drawn[met])))
        in_gaps = np.sum((after - before)[met] ** 2) / 12 / len(logs)
        count = round(most * max(1 - in_gaps / (logs.var() + 1e-12), 0))
    if not count:
        return np.empty((len(problem.heads) - problem.past, 0))
    heads = problem.heads[:, :, np.unique(columns)]
    scale = logs.std() + 1e-3
    tails = ((logs - logs.mean()) / scale)[:, None, None]
    each = replace(problem, heads=heads, tails=np.repeat(tails, heads.shape[2], axis=2))
    learned = {
        name: learner(each).mean(axis=2, keepdims=True)
        for name, learner in learners_for(each).items()
        if name not in OF_VALUES
    }
    timed = replace(problem, heads=heads[..., :1], tails=tails, seen=np.ones_like(tails, bool))
    centre, disagreement, _ = blended(learned, timed)
    spread, errors = expected_errors(centre, disagreement, timed)
    size = errors.sizes.mean() / 0.95 * (1 + 2 / problem.past)
    draws = centre[:, 0] + spread[:, 0] * size * stdtrit(_TAILS, (np.arange(count) + 0.5) / count)
    return origin + np.exp(logs.mean() + scale * draws[problem.past :])
