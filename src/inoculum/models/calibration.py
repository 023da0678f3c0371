"""Probabilities, prediction sets and intervals, learned from outputs on held-out groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.scoring import is_numeric
from inoculum.core.stored import Stored

INVERSE_TEMPERATURES = np.geomspace(0.05, 200, 120)
KEPT_SCORES = 2000


@dataclass(frozen=True)
class Confidence:
    """`nonconformity` is 1 - p(true class), or the error's size, of `count` held-out samples."""

    inverse_temperature: float
    nonconformity: Vector
    count: int

    STORED = Stored(
        inverse_temperature="inverse_temperature", nonconformity="nonconformity", count="count"
    )

    @classmethod
    def learn(cls, outputs: Stack, y: Vector) -> Self:
        """From outputs shaped (repeats, samples, classes or 1)."""
        scores, truth = outputs.reshape(-1, outputs.shape[-1]), np.tile(y, len(outputs))
        if is_numeric(y):
            inverse_temperature, nonconformity = 1.0, np.abs(scores[:, 0] - truth)
        else:
            inverse_temperature = _best_inverse_temperature(scores, truth, len(y))
            nonconformity = (
                1 - softmax(inverse_temperature * scores, axis=1)[np.arange(len(truth)), truth]
            )
        ranks = np.linspace(0, 1, min(len(nonconformity), KEPT_SCORES))
        return cls(inverse_temperature, np.quantile(nonconformity, ranks, method="higher"), len(y))

    def probabilities(self, outputs: Matrix) -> Matrix:
        return softmax(self.inverse_temperature * outputs, axis=1)

    def tolerance(self, coverage: float) -> float:
        """The conformal quantile; infinite when there were too few samples for this coverage."""
        rank = np.ceil((self.count + 1) * coverage) / self.count
        return np.inf if rank > 1 else float(np.quantile(self.nonconformity, rank, method="higher"))

    def sets(self, outputs: Matrix, coverage: float) -> Matrix:
        """Which classes cannot be ruled out. The likeliest one never is."""
        chances = self.probabilities(outputs)
        likeliest = chances == chances.max(axis=1, keepdims=True)
        return likeliest | (1 - chances <= self.tolerance(coverage))


def _best_inverse_temperature(scores: Matrix, truth: Vector, count: int) -> float:
    """Temperature scaling. One imagined error keeps a perfect record from claiming certainty."""
    known = np.flatnonzero(np.isfinite(scores[np.arange(len(truth)), truth]))
    known = known[:: len(known) // 10_000 + 1]
    scores, present = scores[known], np.isfinite(scores[known])
    wanted = count * np.eye(scores.shape[1])[truth[known]] + present / present.sum(1, keepdims=True)
    losses = [
        -np.sum(wanted * np.log(softmax(s * scores, axis=1) + 1e-300)) for s in INVERSE_TEMPERATURES
    ]
    return float(INVERSE_TEMPERATURES[np.argmin(losses)])
