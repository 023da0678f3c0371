"""The grid on which a study's maps are measured, and one run on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Note
from inoculum.data.records import Axis, Record
from inoculum.preprocessing.plan import AxisGrid
from inoculum.preprocessing.reduction import remove_baseline
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.smoothing import trend

# Widths are at half height, which is this many deviations of a Gaussian.
WIDTH = 2.355
BLUR = 0.3  # the deviation with which maps are smoothed to find peaks, in widths
MEDIAN_SIZE = 0.6745  # of a standard Gaussian


@dataclass(frozen=True)
class RunMap:
    """A run without its background, and with zeros outside the rows that it `covers`.

    `saturated` marks the points at which the detector could give no more. `charge` is the
    share, in each row, of the ions' source that compounds have left. `least_noise` is the
    floor for estimates of noise, where the instrument drops all that is under a threshold.
    """

    values: Matrix
    covers: slice
    saturated: Matrix
    charge: Vector
    least_noise: float
    conditions: Mapping[str, str]
    notes: tuple[Note, ...]


class Grid(Protocol):
    """What ion mobility and mass spectrometry each do in their own way."""

    @property
    def axes(self) -> tuple[Axis, Axis]: ...

    @property
    def column_width(self) -> float:
        """Of a peak, in columns; 0 if the columns are unrelated."""

    @property
    def knots(self) -> int:
        """Of the baseline under each column."""

    @property
    def searched(self) -> Matrix:
        """The points at which a peak may have its top."""

    def timed(self, time: AxisGrid) -> Self: ...

    def place(self, record: Record, name: str) -> RunMap: ...

    def described(self, peaks: pd.DataFrame, columns: Matrix, volumes: Matrix) -> pd.DataFrame:
        """`peaks` with their names and places on the second axis, and which belong together.

        `columns` has the centre, start and end of each; `volumes` is (runs, peaks).
        """

    def state(self) -> dict[str, Any]: ...


def covered(times: Vector, grid: Vector) -> slice:
    slack = step(grid)
    return slice(*np.searchsorted(grid, [times.min() - slack, times.max() + slack]).tolist())


def levelled(values: Matrix, knots: int) -> Matrix:
    """Each column without its baseline, and with its noise about zero."""
    values = remove_baseline(values, knots)
    return values - quiet_level(values)


def level_between(values: Matrix, fitted: Matrix, noise: Vector, knots: int) -> Matrix:
    """What is left of the baseline between the `fitted` peaks, whose tails had raised it."""
    between = (fitted < noise).astype(np.float32)
    left = np.minimum(np.maximum(values - fitted, -3 * noise), 3 * noise) * between
    return trend(left[None], knots)[0] / (trend(between[None], knots)[0] + 0.02)


def quiet_level(values: Matrix) -> Vector:
    """The median of each column, leaving out what stands above the noise."""
    lag = max(1, min(3, len(values) // 4))
    noise = _median(np.abs(values[lag:] - values[:-lag])) / MEDIAN_SIZE / 2**0.5
    ordered = np.sort(values, axis=0)
    quiet = np.count_nonzero(ordered <= ordered[len(values) // 4] + 3.5 * noise, axis=0)
    return ordered[quiet // 2, np.arange(values.shape[1])]


def smoothed(values: Matrix, widths: Vector) -> Matrix:
    return gaussian_filter(values, BLUR * widths, mode="nearest", truncate=3)


def smoothing_gain(widths: Vector) -> float:
    """The share of white noise that smoothing leaves."""
    point = np.zeros(2 * np.ceil(widths).astype(int) + 3)
    point[tuple(np.array(point.shape) // 2)] = 1
    return float(np.linalg.norm(smoothed(point, widths)))


def noise_of(smooth: Matrix, widths: Vector, least: float) -> Vector:
    """The deviation of each column of a smoothed map, on the scale of a peak's width."""
    lag = max(1, min(round(widths[0]), len(smooth) // 4))
    some = smooth[:: max(1, lag // 2)]
    lag //= max(1, lag // 2)
    bends = np.abs(some[2 * lag :] - 2 * some[lag:-lag] + some[: -2 * lag])
    noise = _median(bends) / MEDIAN_SIZE / 6**0.5
    if widths[1]:  # one detector; a column that seems far noisier is full of peaks
        noise = noise.clip(*np.median(noise) * np.array([1, 3]))
    return noise.clip(max(least, 1e-6 * float(np.abs(smooth).max()), 1e-30))


def _median(values: Matrix) -> Vector:
    return np.sort(values, axis=0)[len(values) // 2]


def agreement(volumes: Matrix, one: int, others: Vector) -> Vector:
    """How closely the `others` follow one peak over the runs; 1 if the runs cannot tell."""
    roots = np.sqrt(volumes[np.isfinite(volumes[:, one])][:, np.r_[one, others]])
    roots = np.nan_to_num(roots)
    if len(roots) < 5 or roots[:, 0].std() < 0.03 * roots[:, 0].mean():
        return np.ones(len(others))
    centred = roots - roots.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-300
    return centred[:, 0] @ centred[:, 1:]


def distinct(names: list[str]) -> pd.Series:
    texts = pd.Series(names, dtype=str)
    turn = texts.groupby(texts).cumcount() + 1
    return texts + (" (" + turn.astype(str) + ")").where(turn > 1, "")
