"""Taking the noise out of records, and giving them fresh noise of the same kind."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.preprocessing.scaling import NOISE_DEPTH
from inoculum.preprocessing.smoothing import typical_size

DONORS = 12
# Fresh noise is what a Gaussian this many rows wide smooths away, which is about what removal
# and two interpolations take.
BLUR = 1.4
PROBES = 2000
GAINS = np.array([0, 0.6, 1, 1.4, 2.2], np.float32)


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


def measure_noise(X: Stack, rng: Generator) -> Noise:
    donors = X[rng.permutation(len(X))[:DONORS]]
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
