"""The default synthesiser of records: register, draw, warp again, and restore the noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.hyperbolic import arcsinh, sinh_in_place
from inoculum.preprocessing.scaling import log_unit
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.record_sampler import Batch, deviation_weights
from inoculum.synthesis.warping_sampler import WarpingSampler

# Large classes are drawn from in random parts of this size, which keeps the cost linear.
FAMILY = 24
# A draw keeps this much of its parent's deviation from the class mean.
KINSHIP = 0.5
# Draws from fewer records would take on the values and the noise of single ones, and be near
# copies. They are only held to the range, and get other noise.
FEWEST = 10
LEVELS = 7


class RegisteredDraws(WarpingSampler):
    """Gaussian draws among the registered records of a class, with new drift and fresh noise.

    Mixing registered records digs no holes beside peaks, and mixing at full resolution keeps
    the small peaks that an autoencoder would lose. A class of one record gets that record with
    new drift and noise.

    Args:
        factor: Synthetic records for each real one, in the real proportions of the classes.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
        task: "classes" or "numbers": what `y` holds. By default it holds classes unless it has
            fractions, as in scikit-learn. A made number is mixed as its record is.
        random_state: Seed of the draws.
    """

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        super()._fit(X, groups)
        self.unit_ = log_unit(X)

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for members in self._classes():
            for family in np.array_split(rng.permutation(members), -(-len(members) // FAMILY)):
                if np.isin(family, parents).any():
                    yield from self._draw_in(family, parents, rng)

    def _draw_in(self, family: Vector, parents: Vector, rng: Generator) -> Iterator[Batch]:
        is_few = len(family) < FEWEST
        logs = np.concatenate([self._registered(part, is_few) for part in self._parts(family)])
        spread = PointSpread.of(logs)
        for places in self._offspring(parents, family):
            chosen = parents[places]
            # The two shares' squares sum to one, so the family's covariance is kept.
            weights = np.sqrt(1 - KINSHIP**2) * deviation_weights(len(family), len(chosen), rng)
            weights += KINSHIP * (chosen[:, None] == family) + (1 - KINSHIP) / len(family)
            drawn = spread.imposed(np.tensordot(weights.astype(np.float32), logs, axes=1))
            sinh_in_place(drawn)
            drawn *= self.unit_
            made = warp(drawn, self.drift_.draw(chosen, rng)) if self.drifts else drawn
            if self.drifts or is_few:  # mixing alone keeps the noise, and warping smooths it
                self.noise_.add(made, self.roughness_[chosen], rng)
            yield places, made, family, weights

    def _parts(self, family: Vector) -> list[Vector]:
        return [family[places] for places in self._offspring(family, family)]

    def _registered(self, members: Vector, denoised: bool) -> Stack:
        records = self.records_[members]
        if denoised:
            records = self.noise_.removed(records)
        if self.drifts:
            records = warp(records, self.drift_.measured[members])
        records /= self.unit_
        return arcsinh(records, out=records)


@dataclass(frozen=True)
class PointSpread:
    """How a family's values are spread at each point, which is seldom like a Gaussian.

    `levels` are the quantiles at evenly spaced normal scores. A draw's `gain` times its distance
    from the `origin` says how many of those it has passed.
    """

    levels: Stack
    origin: Vector | Matrix
    gain: Vector | Matrix

    @classmethod
    def of(cls, family: Stack) -> Self:
        if (count := len(family)) < FEWEST:
            ends = np.array([family.min(axis=0), family.max(axis=0)])
            return cls(ends, ends[0], 1 / (ends[1] - ends[0] + np.float32(1e-12)))
        scores = ndtri((np.arange(count) + 0.5) / count)
        scores /= scores.std(ddof=1)
        knots, step = np.linspace(scores[0], scores[-1], LEVELS, retstep=True)
        between = np.array([np.interp(knots, scores, rank) for rank in np.eye(count)], np.float32)
        ranked = np.sort(family.reshape(count, -1).T.copy())
        mean, deviation = family.mean(axis=0), family.std(axis=0, ddof=1) + np.float32(1e-12)
        levels = (between.T @ ranked.T).reshape(LEVELS, *mean.shape)
        return cls(levels, mean + float(knots[0]) * deviation, 1 / (float(step) * deviation))

    def imposed(self, draws: Stack) -> Stack:
        """Gaussian draws with the family's skew and range. Clipping would blunt tall peaks."""
        passed = (draws - self.origin) * self.gain
        draws[:], share = self.levels[0], np.empty_like(draws)
        for at, rise in enumerate(np.diff(self.levels, axis=0)):
            np.clip(passed, at, at + 1, out=share)
            share -= at
            share *= rise
            draws += share
        return draws
