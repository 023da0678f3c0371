"""The reactant ion peak (RIP): the tall line that runs through every ion-mobility record."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.data.records import Record
from inoculum.preprocessing.resampling import step

SAMPLED_ROWS = 15
# Drift times relative to the RIP's. Below the first lies the RIP itself, and past the second
# there are seldom any ions.
PEAK_REGION = (1.03, 2.25)
RIP_REGION = (0.96, PEAK_REGION[0])


@dataclass(frozen=True)
class Rip:
    time: float  # on the file's drift axis
    height: float  # negative where peaks point down
    width: float  # at half height


def find_rip(record: Record, name: str, time: float | None = None) -> Rip:
    """Locate the RIP to a fraction of a point, or measure it at a given drift time."""
    drift = record.axes[1].values
    values = record.values
    # Strong peaks can drain the RIP for most of a run, but not before anything has eluted.
    early = values[: max(3, min(SAMPLED_ROWS, len(values) // 50))]
    spread = values[:: max(1, len(values) // SAMPLED_ROWS)]
    profile = (_medians(early.T) + _medians(spread.T)) / 2
    profile = profile - np.median(profile)
    if time is not None:
        if not drift.min() <= time <= drift.max():
            raise InputError(
                f"`--rip` is {time:g} ms, and the drift times of {name} run from {drift.min():g} "
                f"to {drift.max():g}.\nGive the drift time of the RIP, or leave out `--rip`."
            )
        return _measured(profile, drift, int(np.abs(drift - time).argmin()), time)

    top = int(np.abs(profile).argmax())
    noise = _medians(np.abs(np.diff(spread.astype(np.float32), n=2, axis=1)).ravel())
    least = max(10 * noise, 0.1 * (float(spread.max()) - float(spread.min())))
    if abs(profile[top]) <= least or top in (0, len(drift) - 1) or drift[top] <= 0:
        raise FailedRunError(
            f"{name} shows no reactant ion peak (RIP): no tall line runs through it.\n"
            "If the run failed, leave it out. Otherwise give the RIP's drift time with `--rip` MS, "
            "or train with `--rip keep` on files from which it was already cut."
        )
    return _measured(profile, drift, top)


def _medians(values: Matrix) -> Vector:
    """Along the last axis. NumPy sorts floats several times faster than it takes their median."""
    ranked, count = np.sort(np.ascontiguousarray(values, np.float32)), values.shape[-1]
    return (ranked[..., count // 2].astype(float) + ranked[..., (count - 1) // 2]) / 2


def _measured(profile: Vector, drift: Vector, top: int, time: float | None = None) -> Rip:
    height = float(profile[top])
    excess = profile * np.sign(height) - abs(height) / 2
    outside = np.r_[-1, np.flatnonzero(excess <= 0), len(profile)]
    crest = slice(outside[outside < top].max() + 1, outside[outside > top].min())
    if time is None:
        time = float(np.average(drift[crest], weights=excess[crest]))
    return Rip(time, height, float((crest.stop - crest.start) * step(drift)))
