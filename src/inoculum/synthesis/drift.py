"""How the real records drift along their first axis, and new drifts like theirs."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.preprocessing.registration import Registration
from inoculum.synthesis.record_sampler import deviation_weights

DONORS = 64
# A class of few batches has a drift of its own by chance, which a model would learn. New drifts
# lean the other way, with this correlation, and so cancel it without changing the spread.
OPPOSITION = 0.7


@dataclass(frozen=True)
class Drift:
    """Each array is (records, rows), in rows.

    `measured` is how much later than the reference a record's rows lie. `own` is the part of
    that which belongs to its class, such as a band that the analyte shifts, and is no drift.
    """

    measured: Matrix
    own: Matrix

    def draw(self, parents: Vector, rng: Generator) -> Matrix:
        """Displacements with which `warp` takes registered records to newly drifted ones."""
        donors = rng.permutation(len(self.measured))[:DONORS]
        centre = (self.measured[donors] - self.own[donors]).mean(axis=0)
        known, inherited = (self.measured[at] - self.own[at] - centre for at in (donors, parents))
        fresh = deviation_weights(len(donors), len(parents), rng) @ known
        new = -OPPOSITION * inherited + np.sqrt(1 - OPPOSITION**2) * fresh
        new = np.clip(new, known.min(axis=0), known.max(axis=0))
        new += centre + self.own[parents]
        rows = np.arange(new.shape[1])
        later = np.maximum.accumulate(rows + new, axis=1)
        return -np.array([np.interp(rows, *pair) for pair in zip(later, new, strict=True)])


def measure_drift(X: Stack, classes: list[Vector], groups: Vector | None, drifts: bool) -> Drift:
    if not drifts:
        return Drift(*np.zeros((2, *X.shape[:2]), np.float32))
    measured = Registration().fit(X).displacements(X)
    groups = np.arange(len(X)) if groups is None else groups
    # Records of one group drift together, so each group counts once in a class.
    units = [_group_means(measured[members], groups[members]) for members in classes]
    overall = np.concatenate(units).mean(axis=0)
    between = sum(len(unit) * np.sum((unit.mean(axis=0) - overall) ** 2) for unit in units)
    within = sum(np.sum((unit - unit.mean(axis=0)) ** 2) for unit in units)
    freedom = sum(map(len, units)) - len(units)
    # Class means are shrunk by what chance alone would put between them (James and Stein).
    chance = within / freedom * (len(units) - 1) if freedom else np.inf
    share = 1 - chance / between if between > chance else 0
    own = np.empty_like(measured)
    for members, unit in zip(classes, units, strict=True):
        own[members] = share * (unit.mean(axis=0) - overall)
    return Drift(measured, own)


def _group_means(values: Matrix, groups: Vector) -> Matrix:
    return np.array([values[groups == group].mean(axis=0) for group in np.unique(groups)])
