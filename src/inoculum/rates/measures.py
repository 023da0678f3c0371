"""From a table to the fitted curves and the parameters of each measure in each batch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.curves.condition import Condition
from inoculum.curves.fitting import fit_curves
from inoculum.curves.sigmoids import FittedCurve
from inoculum.data.growth import growing_columns
from inoculum.data.parts import share_total
from inoculum.data.table import Roles
from inoculum.data.vocabulary import names_biomass
from inoculum.rates.parameters import (
    FEWEST_SAMPLES,
    GROWTH_RATE,
    MAIN,
    MAX_RATE,
    OF_PHASES,
    PLATEAU,
    TOO_FEW,
    Course,
    Estimate,
    Profile,
    read_profile,
)
from inoculum.rates.request import KineticsRequest

_LOGARITHM = re.compile(r"(?<![a-z])(?:(ln)|(log_?2(?!\d))|l(?:o?g))(?![a-z])|^log", re.IGNORECASE)
_GRID = 120


@dataclass(frozen=True)
class Measure:
    """One column, with an entry for each batch that has a value of it.

    `samples` holds times and values. With `in_logs`, `curves` and the profiles' bands are of
    log10(1 + value).
    """

    name: str
    in_logs: bool
    is_biomass: bool
    samples: dict[str, tuple[Vector, Vector]]
    curves: dict[str, FittedCurve]
    profiles: dict[str, Profile]

    @property
    def parameters(self) -> list[str]:
        found = {name for profile in self.profiles.values() for name in profile.estimates}
        growth = [GROWTH_RATE] if self.is_biomass else []
        return [*MAIN, *growth, *(name for name in OF_PHASES if name in found)]

    def estimate(self, batch: str, parameter: str) -> Estimate:
        if batch not in self.profiles:
            return Estimate(reason=TOO_FEW if batch in self.samples else "not measured")
        return self.profiles[batch].estimates.get(parameter, Estimate())

    def values_at(self, batch: str, times: Vector) -> Vector:
        """Each drawn curve, in the measure's own unit."""
        drawn = self.curves[batch].at(times)
        return 10 ** drawn.clip(max=30) - 1 if self.in_logs else drawn


def fit_measure(frame: pd.DataFrame, roles: Roles, name: str, request: KineticsRequest) -> Measure:
    rows = frame[[roles.batch, roles.time, name]].dropna().sort_values(roles.time, kind="stable")
    times, values = rows[roles.time].to_numpy(float), rows[name].to_numpy(float)
    places = rows.groupby(roles.batch, sort=False).indices
    samples = {batch: (times[at], values[at]) for batch, at in places.items()}
    is_biomass = names_biomass(name) and name not in roles.parts
    in_logs = name in growing_columns(frame, roles) or (is_biomass and _are_counts(samples))
    fitted = np.log10(1 + values.clip(0)) if in_logs else values
    curves = fit_curves(
        [times[at] for at in places.values()],
        [fitted[at] for at in places.values()],
        seed=request.seed,
        keep_spikes=request.keep_outliers,
    )
    base = _log_base(name)
    blank = request.blank if is_biomass and not base else None
    usual = np.quantile([_robust_range(curve) for curve in curves], 0.9)
    lowest = 0 if name in roles.amounts else -np.inf
    highest = share_total(roles) if name in roles.parts else np.inf
    profiles = {}
    for batch, curve in zip(places, curves, strict=True):
        if len(curve.series.times) >= FEWEST_SAMPLES:
            profile = read_profile(Course(curve, in_logs=in_logs), request.coverage, usual, blank)
            found, profiles[batch] = profile.estimates, profile
            found[PLATEAU] = found[PLATEAU].within(lowest, highest)
            if is_biomass and base:
                found[GROWTH_RATE] = found[MAX_RATE].times(np.log(base))
    by_batch = dict(zip(places, curves, strict=True))
    return Measure(name, in_logs, is_biomass, samples, by_batch, profiles)


def _are_counts(samples: Mapping[str, tuple[Vector, Vector]]) -> bool:
    """Plate counts err by factors, even where they span only two powers of ten."""
    lows, highs = np.array([(values.min(), values.max()) for _, values in samples.values()]).T
    return bool(lows.min() > 0 and highs.max() >= 1e5 and np.quantile(highs / lows, 0.75) >= 20)


def _log_base(name: str) -> float | None:
    """Of a column whose name says that it holds logarithms."""
    found = _LOGARITHM.search(name)
    return found and (np.e if found[1] else 2 if found[2] else 10)


def _robust_range(curve: FittedCurve) -> float:
    return float(np.ptp(np.quantile(curve.series.values, [0.03, 0.97])) * curve.series.scale)


def time_of(
    condition: Condition, measures: Sequence[Measure], batch: str, coverage: float
) -> Estimate:
    """When a batch first met the condition. `measures` follow the condition's columns."""
    if any(len(one.samples.get(batch, ((),))[0]) < 2 for one in measures):
        return Estimate(reason="fewer than two samples")
    first = max(one.samples[batch][0][0] for one in measures)
    last = min(one.samples[batch][0][-1] for one in measures)
    if last <= first:
        return Estimate(reason="its columns were not measured over the same time")

    def firsts(times: Vector) -> Vector:
        met = condition.holds(
            times, np.stack([one.values_at(batch, times) for one in measures], -1)
        )
        at = met.argmax(axis=1)
        return np.where(met.any(axis=1), (times[at] + times[(at - 1).clip(0)]) / 2, np.inf)

    times = np.linspace(first, last, _GRID)
    rough, step = firsts(times), times[1] - times[0]
    if np.isinf(rough).mean() >= 0.45:
        return Estimate(
            low=last if np.isinf(rough).mean() > coverage else np.nan,
            reason="not met by the last sample",
        )
    if first > 0 and np.median(rough) == first:
        return Estimate(high=first, reason="already met at the first sample")
    rough = rough[np.isfinite(rough)]
    near = np.linspace(max(rough.min() - step, first), min(rough.max() + step, last), _GRID // 2)
    found = Estimate.of(firsts(np.union1d(times, near)), coverage)
    return replace(found, high=np.nan) if np.isinf(found.high) else found
