"""Probabilities, prediction sets and intervals, learned from outputs on held-out groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.scoring import is_numeric

SHARPNESSES = np.geomspace(0.05, 200, 120)
KEPT_MISFITS = 2000


@dataclass(frozen=True)
class Confidence:
    """`misfits` are sorted: 1 - p(true class), or absolute errors, of `count` held-out samples."""

    sharpness: float
    misfits: Vector
    count: int

    @classmethod
    def learn(cls, outputs: Stack, y: Vector) -> Self:
        """From outputs shaped (repeats, samples, classes or 1)."""
        scores, truth = outputs.reshape(-1, outputs.shape[-1]), np.tile(y, len(outputs))
        if is_numeric(y):
            sharpness, misfits = 1.0, np.abs(scores[:, 0] - truth)
        else:
            sharpness = _best_sharpness(scores, truth, len(y))
            misfits = 1 - softmax(sharpness * scores, axis=1)[np.arange(len(truth)), truth]
        ranks = np.linspace(0, 1, min(len(misfits), KEPT_MISFITS))
        return cls(sharpness, np.quantile(misfits, ranks, method="higher"), len(y))

    def probabilities(self, outputs: Matrix) -> Matrix:
        return softmax(self.sharpness * outputs, axis=1)

    def tolerance(self, coverage: float) -> float:
        """The conformal quantile; infinite when there were too few samples for this coverage."""
        rank = np.ceil((self.count + 1) * coverage) / self.count
        return np.inf if rank > 1 else float(np.quantile(self.misfits, rank, method="higher"))

    def sets(self, outputs: Matrix, coverage: float) -> Matrix:
        """Which classes cannot be ruled out. The likeliest one never is."""
        chances = self.probabilities(outputs)
        likeliest = chances == chances.max(axis=1, keepdims=True)
        return likeliest | (1 - chances <= self.tolerance(coverage))


def _best_sharpness(scores: Matrix, truth: Vector, count: int) -> float:
    """Temperature scaling. One imagined error keeps a perfect record from claiming certainty."""
    known = np.flatnonzero(np.isfinite(scores[np.arange(len(truth)), truth]))
    known = known[:: len(known) // 10_000 + 1]
    scores, present = scores[known], np.isfinite(scores[known])
    wanted = count * np.eye(scores.shape[1])[truth[known]] + present / present.sum(1, keepdims=True)
    losses = [-np.sum(wanted * np.log(softmax(s * scores, axis=1) + 1e-300)) for s in SHARPNESSES]
    return float(SHARPNESSES[np.argmin(losses)])
