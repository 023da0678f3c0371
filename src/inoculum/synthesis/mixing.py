"""Mixtures that nobody has grown, made from records of their parts."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Stack, Vector
from inoculum.data.records import RecordSet
from inoculum.models.blending import blended, draw_shares, makeable
from inoculum.models.mixtures import Mixtures
from inoculum.preprocessing.plan import plan_of
from inoculum.preprocessing.warping import warp
from inoculum.synthesis.record_sampler import Batch
from inoculum.synthesis.sampler import Factor, evenly
from inoculum.synthesis.warping_sampler import WarpingSampler

MIXING = "mixing"
GAUSSIAN_AREA = 1.064  # over height times width at half height


class Mixing(WarpingSampler):
    """Register pure records of one age, mix them in varied shares, and give new drift and noise.

    Args:
        mixtures: The classes and their parts. `y` holds positions among those classes.
        factor: Synthetic records for each real one, spread evenly over the mixtures.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
        charge: In ion mobility, the mean of a row in which every reactant ion is used up.
        random_state: Seed of the draws.
    """

    def __init__(
        self,
        mixtures: Mixtures,
        factor: Factor = 1.0,
        drifts: bool = True,
        charge: float | None = None,
        random_state: int | None = None,
    ) -> None:
        super().__init__(factor, drifts, random_state, "classes")
        self.mixtures = mixtures
        self.charge = charge

    def fit(
        self, X: Stack, y: Vector, groups: Vector | None = None, ages: Vector | None = None
    ) -> Self:
        self.ages_ = ages
        return super().fit(X, y, groups)

    def fit_resample(
        self, X: Stack, y: Vector, groups: Vector | None = None, ages: Vector | None = None
    ) -> tuple[Stack, Vector]:
        """The real records, then the mixtures of which every part has a pure record."""
        classes = makeable(self.mixtures.make_up, self.fit(X, y, groups, ages).targets_)
        count = max(round(self.factor * len(X)), len(classes)) if len(classes) else 0
        made, wanted = self.sample(evenly(classes, count))
        return np.concatenate([self.records_, made]), np.r_[self.targets_, wanted]

    def _targets_of(self, parents: Vector) -> Vector:
        """What `sample` is given here are the classes to make, since they may have no record."""
        return parents

    def _draw(self, parents: Vector, rng: Generator) -> Iterator[Batch]:
        for places in self._offspring(parents, parents):
            make_up = self.mixtures.make_up
            shares = draw_shares(parents[places], make_up, self.targets_, self.ages_, rng)
            members = np.flatnonzero(shares.any(axis=0))
            shares, clean = shares[:, members], self.noise_.removed(self.records_[members])
            mixed = blended(shares, warp(clean, self.drift_.measured[members]), self.charge)
            made = warp(mixed, self.drift_.draw(members[shares.argmax(axis=1)], rng))
            self.noise_.add(made, shares @ self.roughness_[members], rng)
            yield places, made, members, shares


def charge_of(records: RecordSet) -> float | None:
    """The RIP's area, spread over a row. None unless the records are ions above a baseline."""
    plan = plan_of(records)
    if plan.rip is None or not plan.baseline:
        return None
    area = GAUSSIAN_AREA * abs(plan.rip.height) * plan.rip.width / plan.rip.time
    return float(area / np.ptp(records.axes[1].values))
