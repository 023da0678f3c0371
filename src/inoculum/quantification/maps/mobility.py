"""GC-IMS runs: their grid and background, reduced mobilities, and monomers with their dimers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import grey_closing, grey_opening, uniform_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.preprocessing.plan import RELATIVE, AxisGrid, Plan, plan_reduction
from inoculum.preprocessing.ranges import inside
from inoculum.preprocessing.reduction import SPECTRUM_KNOTS, compress
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.rip import RIP_REGION
from inoculum.quantification.maps.grid import (
    RunMap,
    agreement,
    covered,
    distinct,
    levelled,
    quiet_level,
)

# Relative to the RIP. Ammonia and amines drift faster than it, and trimers far slower.
DRIFT_RANGE = (0.8, 3.0)
RIP_WIDTH = 0.02  # as a share of its drift time, where there is none to measure
COLUMNS_PER_WIDTH, RIP_REACH = 4, 1.3  # the second in widths
BROAD = 8  # widths of drift time, which no peak fills
DRAINED = 0.1  # of the RIP's usual height; with less, more of a compound gives no more ions
DIMER_RATIOS = (1.06, 1.6)  # of a dimer's drift time to its monomer's
DIMER_OFFSET, DIMER_AGREEMENT = 0.3, 0.7  # the first in widths


@dataclass(frozen=True)
class MobilityGrid:
    """`plan` puts a run on the grid, RIP and all, and peaks are sought within `drift_range`.

    `mobility` is the reduced mobility at a drift time of 1, if the header gives it.
    """

    plan: Plan
    drift_range: tuple[float, float]
    masks: tuple[tuple[float, float], ...]
    column_width: float
    mobility: float | None
    knots = SPECTRUM_KNOTS

    @classmethod
    def like(cls, record: Record, name: str, options: RecordOptions) -> Self:
        is_relative = record.axes[1].unit in (RELATIVE, "RIP")
        options = replace(options, level=0, rip="keep" if is_relative else options.rip)
        plan = plan_reduction(record, name, options)
        (time, drift), source = plan.axes, np.sort(record.axes[1].values)
        wanted, width = (drift.fine.first, drift.fine.last), RIP_WIDTH * np.quantile(source, 0.25)
        ends = source[0], source[-1]
        if plan.rip:
            source, width = source / plan.rip.time, plan.rip.width / plan.rip.time
            ends = max(source[0], DRIFT_RANGE[0]), min(source[-1], DRIFT_RANGE[1])
            uncropped = plan_reduction(record, name, replace(options, crop=())).axes[1]
            wanted = ends if uncropped.fine == drift.fine else wanted
        cell = step(source) * max(1, round(width / COLUMNS_PER_WIDTH / step(source)))
        count = int((ends[1] - ends[0]) / cell) + 1
        fine = AxisGrid(drift.fine.unit, float(ends[0]), float(ends[0] + cell * (count - 1)), count)
        masks = [span for span in drift.masks if span != RIP_REGION]
        if plan.rip or is_relative:
            masks.append((1 - RIP_REACH * width, 1 + RIP_REACH * width))
        whole = replace(drift, fine=fine, masks=(), shared=(fine.first, fine.last))
        mobility = _rip_mobility(record.header, plan.rip.time) if plan.rip else None
        plan = replace(plan, axes=(time, whole))
        return cls(plan, wanted, tuple(masks), max(1.0, float(width / cell)), mobility)

    @property
    def axes(self) -> tuple[Axis, Axis]:
        time, drift = (Axis(x.name, x.fine.unit, x.fine.values) for x in self.plan.axes)
        return time, drift

    @property
    def searched(self) -> Matrix:
        time, drift = (axis.values for axis in self.axes)
        columns = inside(drift, [self.drift_range]) & ~inside(drift, self.masks)
        return np.outer(~inside(time, self.plan.axes[0].masks), columns)

    def timed(self, time: AxisGrid) -> Self:
        axes = replace(self.plan.axes[0], fine=time), self.plan.axes[1]
        return replace(self, plan=replace(self.plan, axes=axes))

    def place(self, record: Record, name: str) -> RunMap:
        try:
            values, seen = compress(record, name, self.plan)
        except InputError as error:  # one run that does not fit stops no other
            raise FailedRunError(str(error)) from None
        time, drift = (axis.values for axis in self.axes)
        covers = covered(record.axes[0].values, time)
        if covers.stop - covers.start < min(8, len(time)):
            raise FailedRunError(f"{name} ends before the other runs' peaks.\nLeave it out.")
        saturated = np.zeros(values.shape, bool)
        if seen.saturated:
            downward = seen.rip is not None and seen.rip.height < 0
            rows, columns = np.nonzero(
                record.values == (record.values.min() if downward else record.values.max())
            )
            drifts = record.axes[1].values[columns] / (seen.rip.time if seen.rip else 1)
            at = np.searchsorted(time, record.axes[0].values[rows]), np.searchsorted(drift, drifts)
            saturated[at[0].clip(max=len(time) - 1), at[1].clip(max=len(drift) - 1)] = True
        net, run = np.zeros(values.shape, np.float32), values[covers]
        charge = np.ones(len(time), np.float32)
        if seen.rip:
            run, charge[covers] = _without_rip(
                run, np.abs(drift - 1) <= 0.5 * self.column_width * step(drift)
            )
            saturated |= (charge < DRAINED)[:, None]
        net[covers] = _without_streaks(levelled(run, self.knots), self.column_width)
        net[:, ~inside(drift, [seen.extents[1]])] = 0
        return RunMap(
            net, covers, saturated, charge.clip(DRAINED, 1), 0.0, record.conditions, record.notes
        )

    def described(self, peaks: pd.DataFrame, columns: Matrix, volumes: Matrix) -> pd.DataFrame:
        drift = self.axes[1].values
        centre, low, high = (drift[0] + step(drift) * columns.T).round(4)
        peaks = peaks.assign(drift_time=centre, low=low, high=high)
        if self.plan.rip:
            peaks["drift_time_ms"] = (centre * self.plan.rip.time).round(3)
        if self.mobility:
            peaks["reduced_mobility"] = (self.mobility / centre).round(3)
        pairs = zip(peaks["peak"], centre, strict=True)
        peaks["peak"] = distinct([f"{time} dt {x:.3f}" for time, x in pairs])
        return peaks.assign(dimer_of=np.r_[peaks["peak"], [""]][_monomers(peaks, volumes)])

    def state(self) -> dict[str, Any]:
        return {**vars(self), "plan": self.plan.settings()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{**state, "plan": Plan.from_settings(state["plan"])})


def _without_rip(values: Matrix, crest: Vector) -> tuple[Matrix, Vector]:
    """The run above its background, and the RIP over time as a share of its usual height.

    All that the drift gas makes, the RIP's long tail too, sinks with the RIP when a compound takes
    the charge. Left in, those dips would be taken out of the peaks.
    """
    usual = quiet_level(values)
    offset = np.quantile(usual, 0.05)
    heights = values[:, crest].mean(axis=1) - offset
    rip = heights / np.quantile(heights, 0.75)
    if not np.isfinite(rip).all():
        return values, np.ones(len(values))
    full = rip >= np.median(rip)
    background = quiet_level((values[full] - offset) / rip[full, None])
    return values - offset - np.outer(rip, background), rip


def _without_streaks(values: Matrix, width: float) -> Matrix:
    """Ions in flight, and those that break up on the way, move whole stretches of a spectrum.

    Only a level that holds over all of such a stretch is taken out, so that peaks lose nothing.
    """
    smooth, size = uniform_filter1d(values, round(width), axis=1), (1, int(BROAD * width) | 1)
    return values - grey_opening(smooth, size).clip(0) - grey_closing(smooth, size).clip(max=0)


def _monomers(peaks: pd.DataFrame, volumes: Matrix) -> Vector:
    """For each peak, the monomer whose dimer it is, or -1.

    The two elute together and rise together over the runs. A dimer needs two molecules, so its
    peak is no wider than the monomer's.
    """
    times, widths, drifts = peaks[["retention_time", "width", "drift_time"]].to_numpy().T
    pairs = []
    for at in range(len(peaks)):
        offsets, ratios = np.abs(times - times[at]) / widths[at], drifts / drifts[at]
        near = inside(ratios, [DIMER_RATIOS]) & (offsets < DIMER_OFFSET)
        others = np.flatnonzero(near & (widths < 1.2 * widths[at]))
        for other, alike in zip(others, agreement(volumes, at, others), strict=True):
            if alike > DIMER_AGREEMENT:
                pairs.append((offsets[other] + 1 - alike, at, int(other)))
    monomers, paired = np.full(len(peaks), -1), set[int]()
    for _, monomer, dimer in sorted(pairs):
        if not paired & {monomer, dimer}:
            monomers[dimer] = monomer
            paired |= {monomer, dimer}
    return monomers


def _rip_mobility(header: Mapping[str, str], milliseconds: float) -> float | None:
    """In cm2/Vs at 0 °C and one atmosphere: as ISAS files state it, or from a .mea file's tube."""

    def number(key: str) -> float:
        found = re.match(r"\d+(\.\d+)?", header.get(key, ""))
        return float(found[0]) if found else np.nan

    centimetres = number("nom Drift Tube Length") / 1e4
    volts = number("nom Drift Potential Difference") or np.nan
    kilopascals = number("EPC ambient pressure") + np.nan_to_num(number("EPC1 pressure"))
    density = kilopascals / 101.325 * 273.15 / (273.15 + number("Start temp 1"))
    measured = centimetres**2 / (volts * milliseconds / 1000) * density
    stated = number("K0 (RIP) / cm^2/Vs")
    return next((float(x) for x in (measured, stated) if 1 < x < 4), None)
