"""Taking the noise out of records, and giving them fresh noise of the same kind."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Stack, Vector
from inoculum.preprocessing.scaling import NOISE_DEPTH
from inoculum.preprocessing.smoothing import typical_size

DONORS = 12
# Fresh noise is what a Gaussian this many rows wide smooths away, which is about what removal
# and two interpolations take.
BLUR = 1.4
PROBES = 1500


@dataclass(frozen=True)
class Noise:
    """`fields` is the noise of a few real records, so it varies over the grid as theirs does."""

    limit: float
    fields: Stack
    roughness: float

    def removed(self, records: Stack) -> Stack:
        return records - _small(_fine(records), self.limit)

    def add(self, records: Stack, wanted: Vector, rng: Generator) -> None:
        """Bring each of `records` up to the roughness `wanted`, in place."""
        lacking = np.sqrt(np.maximum(wanted**2 - roughness(records) ** 2, 0))
        gains = lacking / self.roughness if self.roughness else np.zeros(len(records))
        weights = rng.standard_normal((len(records), len(self.fields)), np.float32)
        weights *= (gains / np.linalg.norm(weights, axis=1))[:, None]
        records += np.tensordot(weights, self.fields, axes=1)


def measure_noise(X: Stack, rng: Generator) -> Noise:
    donors = X[rng.permutation(len(X))[:DONORS]]
    limit = NOISE_DEPTH * typical_size(_fine(donors))
    # The wider band holds more of the noise.
    fields = _small(donors - gaussian_filter1d(donors, BLUR, axis=1, truncate=3), 1.6 * limit)
    return Noise(limit, fields, float(np.sqrt(np.mean(roughness(fields) ** 2))))


def roughness(records: Stack) -> Vector:
    """The median size of each record's fourth differences along the rows, which peaks barely move.

    Points where all records are flat, such as masked ones, are left out.
    """
    flat = records.reshape(len(records), -1)
    stride = flat.shape[1] // records.shape[1]
    starts = np.arange(0, flat.shape[1] - 4 * stride, flat.shape[1] // PROBES | 1)
    windows = flat[:, starts + stride * np.arange(5)[:, None]]
    sizes = np.abs(np.diff(windows, 4, axis=1)[:, 0])
    sizes = sizes[:, sizes.any(axis=0)]
    return np.median(sizes, axis=1) if sizes.size else np.zeros(len(records))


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
