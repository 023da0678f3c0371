"""What a GC-IMS instrument records of the compounds in one injection."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.records import Axis, Record
from inoculum.preprocessing.resampling import step
from inoculum.simulation.elution import tailing_peaks
from inoculum.simulation.volatiles import RIP_HEIGHT, RUN_SECONDS, dimer_drift

RIP_TIME = 7.75  # ms
RIP_SPREAD = 0.005  # its relative deviation from run to run, as air pressure changes
DRIFT_WIDTH = 0.0075  # deviation of a peak, as a share of its drift time
RETENTION_WIDTHS = (2.5, 7.0)  # deviation in seconds, at the start and the end of the run
DIMER_YIELD = 1.2
OFFSET = 60.0
REDUCED_NOISE = 2.0


@dataclass(frozen=True)
class Injection:
    retention: Vector  # s
    drift: Vector  # relative to the RIP
    heights: Vector


@dataclass(frozen=True)
class Instrument:
    """Finer sampling averages less, so `noise` is set to be about 2 after the default reduction."""

    rows: int
    row_seconds: float
    columns: int
    kilohertz: float
    noise: float

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return (
            Axis("retention_time", "s", np.arange(self.rows) * self.row_seconds),
            Axis("drift_time", "ms", np.arange(self.columns) / self.kilohertz),
        )

    def measure(self, injection: Injection, rng: np.random.Generator) -> Record:
        times, drift = (axis.values for axis in self.axes)
        relative = drift / (RIP_TIME * rng.normal(1, RIP_SPREAD))
        peaks, shapes, rip = _ions(injection, times, relative)
        # The RIP drags a low tail behind it, which sinks with it.
        tail = 0.015 * np.exp(-np.abs(relative - 1) / 0.25) * (relative > 1)
        rip_shape = _drift_peaks(relative, np.ones(1))[0] + tail
        offset = OFFSET * (1 + rng.uniform(-0.1, 0.1) * times / RUN_SECONDS)
        columns = np.vstack([shapes, rip_shape, np.ones(len(drift))])
        values = _noisy(np.c_[peaks, rip, offset], columns, self.noise, rng)
        return Record(np.rint(values, out=values).astype(np.int16), self.axes, "ion-mobility")


SMALL = Instrument(rows=306, row_seconds=2.94, columns=630, kilohertz=30, noise=2.8)
FULL = Instrument(rows=6123, row_seconds=0.147, columns=3150, kilohertz=150, noise=16)


def reduced_spectrum(
    injection: Injection, times: Vector, relative: Vector, rng: np.random.Generator
) -> Matrix:
    """The peaks and the noise alone, as reduction would leave them on this grid."""
    peaks, shapes, _ = _ions(injection, times, relative)
    return _noisy(peaks, shapes, REDUCED_NOISE, rng)


def _ions(injection: Injection, times: Vector, relative: Vector) -> tuple[Matrix, Matrix, Vector]:
    """Heights over time of each monomer and dimer, their drift shapes, and the RIP's height.

    All share a fixed charge, so a strong peak drains the RIP and dims whatever elutes with it.
    """
    widths = np.interp(injection.retention, (0, RUN_SECONDS), RETENTION_WIDTHS)
    profiles = tailing_peaks(times, injection.retention, np.hypot(widths, step(times) / 2))
    monomers = profiles * injection.heights / RIP_HEIGHT
    ions = np.c_[monomers, DIMER_YIELD * monomers**2]
    rip = RIP_HEIGHT / (1 + ions.sum(axis=1))
    places = np.r_[injection.drift, dimer_drift(injection.drift)]
    return ions * rip[:, None], _drift_peaks(relative, places), rip


def _drift_peaks(relative: Vector, places: Vector) -> Matrix:
    """A coarse grid widens peaks, which would otherwise fall between its points."""
    widths = np.maximum(DRIFT_WIDTH * places, step(relative) / 1.7)[:, None]
    return np.exp(-np.minimum(((relative - places[:, None]) / widths) ** 2 / 2, 30))


def _noisy(rows: Matrix, columns: Matrix, noise: float, rng: np.random.Generator) -> Matrix:
    rows, columns = (np.where(part < 1e-9, 0, part).astype(np.float32) for part in (rows, columns))
    values = rng.standard_normal((len(rows), columns.shape[1]), np.float32)
    values *= noise
    values += rows @ columns
    return values
