"""The invented chemistry of the GC-IMS simulator, and how a culture makes it over time.

Every seed shares this chemistry, so a study with another seed is fresh batches of one population.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector

ORGANISMS = {"EC": "E. coli", "LB": "L. brevis", "PF": "P. fluorescens", "SC": "S. cerevisiae"}
UNSEEN = {"BS": "B. subtilis"}

RUN_SECONDS = 900.0
RIP_HEIGHT = 4000.0
MEDIUM_PEAKS, GROWTH_PEAKS, STRAY_PEAKS = 18, 6, 3
MEDIUM_HEIGHTS, GROWTH_HEIGHTS, STRAY_HEIGHTS = (40, 1500), (150, 1500), (20, 200)
MARKER_HEIGHTS = (450, 220, 90, 55, 35)  # of each organism, in a grown pure culture
SMALL_HEIGHT = 100
# Log-normal deviations of each compound's amount, and of the volume injected.
BATCH_SPREAD, RUN_SPREAD, INJECTION_SPREAD = 0.3, 0.1, 0.08
# Where organisms interact: the log-normal deviation of what a partner does to each product, the
# chance that it uses one up, and the height of the compound that only the pair makes.
PARTNER_SPREAD, USED_UP, JOINT_HEIGHT = 0.7, 0.3, 150
RETENTION_RANGE, DRIFT_RANGE = (70, 820), (1.08, 1.95)


@cache
def _library() -> pd.DataFrame:
    rng = np.random.default_rng(2021)
    organisms = [name for name in (ORGANISMS | UNSEEN).values() for _ in MARKER_HEIGHTS]
    shared = MEDIUM_PEAKS + GROWTH_PEAKS
    heights = np.r_[
        np.geomspace(*MEDIUM_HEIGHTS, MEDIUM_PEAKS),
        np.geomspace(*GROWTH_HEIGHTS, GROWTH_PEAKS),
        np.tile(MARKER_HEIGHTS, len(ORGANISMS | UNSEEN)),
    ]
    roles = ["medium"] * MEDIUM_PEAKS + ["growth"] * GROWTH_PEAKS + ["marker"] * len(organisms)
    retention, drift = _separate_places(len(heights), rng)
    return pd.DataFrame(
        {
            "role": roles,
            "organism": [""] * shared + organisms,
            "retention_time": retention.round(1),
            "drift_time": drift.round(3),
            "dimer_drift_time": dimer_drift(drift.round(3)).round(3),
            "height": heights.round(),
            "small": heights < SMALL_HEIGHT,
        }
    )


def planted_peaks() -> pd.DataFrame:
    """The truth: a row for each compound, at its place before any retention drift.

    `role` is `medium` (in every culture), `growth` (made by every organism) or `marker` (made by
    `organism` alone). `retention_time` is in seconds, and `drift_time` relative to the RIP;
    a strong compound shows a second peak at `dimer_drift_time`.
    `height` is in a grown pure culture, before the compounds compete for charge.
    """
    return _library().copy()


def dimer_drift(monomer: Vector) -> Vector:
    return 1.2 * monomer + 0.02


def _separate_places(count: int, rng: np.random.Generator) -> tuple[Vector, Vector]:
    """Later compounds are larger and so drift more slowly. No two lie on one another."""
    places = np.empty((0, 2))
    while len(places) < count:
        share = rng.uniform() ** 1.3
        size = 0.35 * share + 0.65 * rng.uniform()
        place = [np.interp(share, (0, 1), RETENTION_RANGE), np.interp(size, (0, 1), DRIFT_RANGE)]
        if (np.abs(places - place) > (22, 0.045)).any(axis=1).all():
            places = np.vstack([places, place])
    return places[:, 0], places[:, 1]


@dataclass(frozen=True)
class Culture:
    """One batch: the planted compounds, then a few stray ones of its own."""

    retention: Vector
    drift: Vector
    steady: Vector
    growing: Vector
    lag: float

    def heights(self, progress: float, rng: np.random.Generator) -> Vector:
        """At a sampling time between 0, the first, and 1, the last."""
        grown = 1 / (1 + np.exp(-5 * (progress - self.lag)))
        spread = rng.lognormal(0, RUN_SPREAD, len(self.steady)) * rng.lognormal(0, INJECTION_SPREAD)
        return (self.steady * (1 - 0.3 * grown) + self.growing * grown) * spread


def grow(organisms: list[str], signal: float, rng: np.random.Generator) -> Culture:
    """A batch of one organism or a pair. `signal` scales the markers; at 0 there are none."""
    peaks = _library()
    first = rng.uniform(0.35, 0.65)
    shares = dict(zip(organisms, [first, 1 - first] if len(organisms) > 1 else [1.0], strict=True))
    made = signal * peaks["organism"].map(shares).fillna(0) + (peaks["role"] == "growth")
    heights = peaks["height"].to_numpy() * rng.lognormal(0, BATCH_SPREAD, len(peaks))
    lowest, highest = np.log(STRAY_HEIGHTS)
    strays = np.exp(rng.uniform(lowest, highest, STRAY_PEAKS))
    return Culture(
        retention=np.r_[peaks["retention_time"], rng.uniform(*RETENTION_RANGE, STRAY_PEAKS)],
        drift=np.r_[peaks["drift_time"], rng.uniform(*DRIFT_RANGE, STRAY_PEAKS)],
        steady=np.r_[heights * (peaks["role"] == "medium"), strays],
        growing=np.r_[heights * made, np.zeros(STRAY_PEAKS)],
        lag=rng.uniform(0, 0.3),
    )


def interacted(culture: Culture, organisms: list[str], signal: float) -> Culture:
    """A pair changes each other's products, in the same way in every batch, and makes a new one."""
    if len(organisms) < 2:
        return culture
    rng = np.random.default_rng([2021, *map(list(ORGANISMS.values()).index, organisms)])
    is_marker = np.r_[_library()["role"] == "marker", np.zeros(STRAY_PEAKS, bool)]
    changes = rng.lognormal(0, PARTNER_SPREAD, len(is_marker))
    changes *= rng.uniform(size=len(is_marker)) > USED_UP
    return replace(
        culture,
        retention=np.r_[culture.retention, rng.uniform(*RETENTION_RANGE)],
        drift=np.r_[culture.drift, rng.uniform(*DRIFT_RANGE)],
        steady=np.r_[culture.steady, 0],
        growing=np.r_[culture.growing * np.where(is_marker, changes, 1), signal * JOINT_HEIGHT],
    )
