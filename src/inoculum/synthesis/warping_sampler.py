"""What the synthesisers that warp records share: the real drift and noise, and new like them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.options import TaskName
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.scaling import NOISE_DEPTH
from inoculum.preprocessing.smoothing import typical_size
from inoculum.synthesis.record_sampler import RecordSampler, deviation_weights
from inoculum.synthesis.sampler import Factor

DRIFT_DONORS = 64
# A class of few batches has a drift of its own by chance, which a model would learn. New drifts
# lean the other way, with this correlation, and so cancel it without changing the spread.
OPPOSITION = 0.7
NOISE_DONORS = 12
# Fresh noise is what a Gaussian this many rows wide smooths away, which is about what removal
# and two interpolations take.
BLUR = 1.4
PROBES = 2000
GAINS = np.array([0, 0.6, 1, 1.4, 2.2], np.float32)


class WarpingSampler(RecordSampler):
    def __init__(
        self,
        factor: Factor = 1.0,
        drifts: bool = True,
        random_state: int | None = None,
        task: TaskName | None = None,
    ) -> None:
        super().__init__(factor, random_state, task)
        self.drifts = drifts

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        self.drift_ = _measure_drift(X, self._classes(), groups, self.drifts)
        self.noise_ = _measure_noise(X, self.rng_)
        self.roughness_ = self.noise_.roughness(X)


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
        donors = rng.permutation(len(self.measured))[:DRIFT_DONORS]
        centre = (self.measured[donors] - self.own[donors]).mean(axis=0)
        known, inherited = (self.measured[at] - self.own[at] - centre for at in (donors, parents))
        fresh = deviation_weights(len(donors), len(parents), rng) @ known
        new = -OPPOSITION * inherited + np.sqrt(1 - OPPOSITION**2) * fresh
        new = np.clip(new, known.min(axis=0), known.max(axis=0))
        new += centre + self.own[parents]
        rows = np.arange(new.shape[1])
        later = np.maximum.accumulate(rows + new, axis=1)
        return -np.array([np.interp(rows, *pair) for pair in zip(later, new, strict=True)])


def _measure_drift(X: Stack, classes: list[Vector], groups: Vector | None, drifts: bool) -> Drift:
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


@dataclass(frozen=True)
class Noise:
    """`fields` is the noise of a few real records, so it varies over the grid as theirs does.

    Roughness is measured at the `probes`, where the fields have these `differences`.
    """

    limit: float
    fields: Stack
    probes: Matrix
    differences: Matrix

    def removed(self, records: Stack) -> Stack:
        return records - _small(_fine(records), self.limit)

    def add(self, records: Stack, wanted: Vector, rng: Generator) -> None:
        """Bring each of `records` up to the roughness `wanted`, in place.

        The gain is found by trial, since noise that varies over the grid does not add in squares.
        """
        weights = rng.standard_normal((len(records), len(self.fields)), np.float32)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        own, fresh = _differences(records, self.probes), weights @ self.differences
        reached = np.maximum.accumulate(_median_size(own + GAINS[:, None, None] * fresh))
        weights *= np.array(
            [[np.interp(*pair, GAINS)] for pair in zip(wanted, reached.T, strict=True)]
        )
        records += np.tensordot(weights, self.fields, axes=1)

    def roughness(self, records: Stack) -> Vector:
        """The median size of each record's fourth differences, which peaks barely move."""
        return _median_size(_differences(records, self.probes))


def _measure_noise(X: Stack, rng: Generator) -> Noise:
    donors = X[rng.permutation(len(X))[:NOISE_DONORS]]
    limit = NOISE_DEPTH * typical_size(_fine(donors))
    # The wider band holds more of the noise.
    fields = _small(donors - gaussian_filter1d(donors, BLUR, axis=1, truncate=3), 1.6 * limit)
    probes = _probes(donors)
    return Noise(limit, fields, probes, _differences(fields, probes))


def _probes(records: Stack) -> Matrix:
    """(5, probes) flat positions of five rows running, except where all is flat, as under masks."""
    size, stride = records[0].size, records[0, 0].size
    starts = np.arange(0, size - 4 * stride, size // PROBES | 1)
    probes = starts + stride * np.arange(5)[:, None]
    return probes[:, _differences(records, probes).any(axis=0)]


def _differences(records: Stack, probes: Matrix) -> Matrix:
    return np.diff(records.reshape(len(records), -1).take(probes, axis=1), 4, axis=1)[:, 0]


def _median_size(values: Stack) -> Stack:
    if not values.size:
        return np.zeros(values.shape[:-1])
    middle = values.shape[-1] // 2
    return np.partition(np.abs(values), middle)[..., middle]


def _fine(records: Stack) -> Stack:
    """What changes from one row to the next: a fourth difference, so that peaks leave little."""
    fine = np.zeros_like(records)
    inner = fine[:, 2:-2]
    np.add(records[:, 1:-3], records[:, 3:-1], out=inner)
    inner *= -4
    inner += records[:, :-4]
    inner += records[:, 4:]
    inner += 6 * records[:, 2:-2]
    inner /= 16
    return fine


def _small(fine: Stack, limit: float) -> Stack:
    fine *= np.abs(fine) < limit
    return fine
