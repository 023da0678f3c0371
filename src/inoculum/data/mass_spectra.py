"""The mass spectra of one run, as centroids: most masses have no ions in most scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from inoculum.core.arrays import Matrix, Vector

MZ = "mz"  # the name of the axis
# Hydrogen makes an organic ion heavier than its nominal mass, by about this share.
MASS_DEFECT = 4e-4
UNIT_SCATTER = 0.02  # in m/z; masses that scatter more tell apart only whole numbers
_PROFILE_STEP, _QUADRUPOLE_STEP = 0.26, 0.05


@dataclass(frozen=True)
class MassSpectra:
    """Each vector has a value for each centroid, in order of their scans.

    Args:
        count: How many scans there are.
        scans: The scan that the centroid is in.
        masses: Its m/z.
        intensities: Its size, above 0.
    """

    count: int
    scans: Vector
    masses: Vector
    intensities: Vector

    @classmethod
    def of(cls, spectra: Sequence[tuple[Vector, Vector]]) -> Self:
        """From the masses and intensities that `centroids` gives for each scan."""
        masses, intensities = map(np.concatenate, zip(*spectra, strict=True))
        scans = np.repeat(np.arange(len(spectra), dtype=np.int32), [len(x) for x, _ in spectra])
        return cls(len(spectra), scans, masses, intensities)

    @classmethod
    def of_matrix(cls, values: Matrix, masses: Vector) -> Self:
        scans, columns = np.nonzero(values > 0)
        return cls(len(values), scans, masses[columns], values[scans, columns])

    @cached_property
    def nominal(self) -> Vector:
        return nominal(self.masses)

    def binned(self, columns: Vector, width: int) -> sparse.csr_array:
        """(scans, width) sums, given each centroid's column. One outside them is left out."""
        kept = (columns >= 0) & (columns < width)
        entries = self.intensities[kept].astype(np.float32), (self.scans[kept], columns[kept])
        return sparse.csr_array(entries, shape=(self.count, width))

    @cached_property
    def scatter(self) -> float | None:
        """How much an ion's mass varies from scan to scan, as a share. None at unit resolution."""
        some = self.masses[:: len(self.masses) // 1000 + 1] / _QUADRUPOLE_STEP
        if np.abs(some - some.round()).max() < 0.01:
            return None
        starts = np.flatnonzero(np.diff(self.scans, prepend=-1))
        tops = np.repeat(
            np.maximum.reduceat(self.intensities, starts), np.diff(starts, append=len(self.scans))
        )
        base_peaks = self.masses[self.intensities == tops]
        steps = np.abs(np.diff(base_peaks))
        same = steps < 0.5
        if not same.any() or np.quantile(steps[same], 0.75) > UNIT_SCATTER:
            return None
        return float(np.quantile((steps / base_peaks[1:])[same], 0.75))

    @property
    def scanned(self) -> tuple[float, float]:
        """The nominal masses at which scans began and ended, or infinity where that cannot be told.

        Ions may just have run out. An end shows by nearly every mass up to it being seen.
        """
        seen = np.unique(self.nominal)
        if len(seen) < 8:
            return -np.inf, np.inf
        low, high = seen[7] - seen[0] < 10, seen[-1] - seen[-8] < 10
        return float(seen[0]) if low else -np.inf, float(seen[-1]) if high else np.inf


def nominal(masses: Vector) -> Vector:
    is_whole = masses == np.rint(masses)
    return np.rint(np.where(is_whole, masses, masses / (1 + MASS_DEFECT))).astype(np.int32)


def centroids(masses: Vector, intensities: Vector) -> tuple[Vector, Vector]:
    """One scan without its zeros. A profile, known by its even steps, is summed between valleys."""
    intensities = np.where((intensities > 0) & (masses > 0) & (masses < 1e6), intensities, 0)
    steps = np.abs(np.diff(masses))
    even = (np.abs(np.diff(steps)) < 0.1 * steps[1:]) & (steps[1:] < _PROFILE_STEP)
    if np.count_nonzero(even) > max(2, 0.4 * len(even)):
        rises = np.diff(intensities)
        parted = ((rises[:-1] <= 0) & (rises[1:] > 0)) | (steps[1:] > 3 * steps[:-1])
        starts = np.r_[0, np.flatnonzero(parted) + 2]
        moments = np.add.reduceat(masses * intensities, starts, dtype=float)
        intensities = np.add.reduceat(intensities, starts, dtype=float)
        masses = moments / np.where(intensities > 0, intensities, 1)
    kept = intensities > 0
    return masses[kept].astype(np.float32), intensities[kept].astype(np.float32)
