"""Probabilities, prediction sets and intervals, learned from outputs on held-out groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, softmax

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.stored import Stored

INVERSE_TEMPERATURES = np.geomspace(0.05, 200, 120)
KEPT_SCORES = 2000
NOTICED = 1.05  # an interval that a lacking input widens by less is left as it is


@dataclass(frozen=True)
class Doubt:
    """How samples are harder than the held-out ones from which confidence was learned.

    `novelty` is each one's distance from the training data, over the limit of the familiar. `draws`
    are their outputs for several plausible values of the inputs that they lack, if they lack any.
    """

    novelty: Vector | float = 1.0
    draws: Stack | None = None

    @property
    def factor(self) -> Matrix:
        """Errors are taken to grow in step with the distance, once it is past the limit."""
        return np.maximum(self.novelty, 1.0).reshape(-1, 1)


NO_DOUBT = Doubt()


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
    def of_errors(cls, errors: Matrix, inverse_temperature: float = 1.0) -> Self:
        """From the nonconformity of held-out samples, shaped (repeats, samples)."""
        ranks = np.linspace(0, 1, min(errors.size, KEPT_SCORES))
        kept = np.quantile(errors, ranks, method="higher")
        return cls(inverse_temperature, kept, errors.shape[1])

    @classmethod
    def of_scores(cls, scores: Stack, y: Vector) -> Self:
        """From the scores of held-out samples, shaped (repeats, samples, classes)."""
        flat, truth = scores.reshape(-1, scores.shape[-1]), np.tile(y, len(scores))
        inverse_temperature = _best_inverse_temperature(flat, truth, len(y))
        chances = softmax(inverse_temperature * scores, axis=2)[:, np.arange(len(y)), y]
        return cls.of_errors(1 - chances, inverse_temperature)

    def probabilities(self, outputs: Matrix, doubt: Doubt = NO_DOUBT) -> Matrix:
        draws = outputs[None] if doubt.draws is None else doubt.draws
        return softmax(self.inverse_temperature * draws / doubt.factor, axis=2).mean(axis=0)

    def tolerance(self, coverage: float) -> float:
        """The conformal quantile; infinite when there were too few samples for this coverage."""
        rank = np.ceil((self.count + 1) * coverage) / self.count
        return np.inf if rank > 1 else float(np.quantile(self.nonconformity, rank, method="higher"))

    def margins(self, outputs: Matrix, coverage: float, doubt: Doubt = NO_DOUBT) -> Vector:
        """Half the width of each number's interval."""
        usual = np.full(len(outputs), self.tolerance(coverage)) * doubt.factor[:, 0]
        if doubt.draws is None:
            return usual
        spread = np.sqrt(np.mean((doubt.draws - outputs)[..., 0] ** 2, axis=0))
        wider = np.hypot(usual, ndtri(0.5 + coverage / 2) * spread)
        return np.where(wider > NOTICED * usual, wider, usual)

    def sets(self, outputs: Matrix, coverage: float, doubt: Doubt = NO_DOUBT) -> Matrix:
        """Which classes cannot be ruled out. The likeliest one never is.

        The conformal threshold says nothing of harder samples, so their sets also grow until
        their probabilities add up to the coverage.
        """
        chances = self.probabilities(outputs, doubt)
        ranked = -np.sort(-chances, axis=1)
        needed = np.where((doubt.factor > 1) | (doubt.draws is not None), coverage, 0)
        last = np.sum(ranked.cumsum(axis=1)[:, :-1] <= needed, axis=1, keepdims=True)
        least = np.take_along_axis(ranked, last, axis=1)
        return (chances >= least) | (1 - chances <= self.tolerance(coverage))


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
