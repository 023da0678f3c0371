"""A study's traces: finding their peaks once, and measuring them in any run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.io.units import conversion
from inoculum.preprocessing.plan import KINDS, check_length
from inoculum.preprocessing.ranges import overlap, parse_ranges
from inoculum.quantification.method import Measured, Measurement
from inoculum.quantification.runs import Runs
from inoculum.quantification.traces.alignment import (
    aligned,
    aligned_tops,
    find_lags,
    learn_reference,
)
from inoculum.quantification.traces.baseline import baselines, choose_anchors, find_dips
from inoculum.quantification.traces.grid import Grid, Gridded, Trace
from inoculum.quantification.traces.shapes import (
    Cluster,
    curves,
    first_shapes,
    fit_runs,
    fit_study,
    weights_of,
)
from inoculum.quantification.traces.tops import (
    CLOSEST,
    Tops,
    concavity,
    find_tops,
    noise_of,
    study_peaks,
)

SURVEYED = 8  # runs that show how wide the peaks are
POOR_FIT = 0.15  # the share of a peak's area that its shape may miss
FOOT = 1e-3  # the share of its height at which a peak ends


class Aligned(NamedTuple):
    """Runs as (runs, points). `steps` is the time that each point stands for in its own run."""

    runs: Gridded
    noise: Matrix
    steps: Matrix
    shifts: Vector

    @classmethod
    def of(cls, runs: Gridded, lags: Matrix, grid: Grid) -> Self:
        noise = noise_of(concavity(runs.values, 1), runs.covered)
        times = grid.time_at(np.arange(lags.shape[1]) + lags)
        moved = Gridded(
            aligned(runs.values, lags),
            aligned(runs.covered, lags, 0) > 0.5,
            aligned(runs.saturated, lags) > 0,
        )
        shifts = np.abs(times - grid.times).max(axis=1)
        return cls(moved, aligned(noise, lags), np.gradient(times, axis=1), shifts)


@dataclass(frozen=True)
class TraceMethod:
    """`shapes`, `signs` and `strays` have a row for each peak and each dip."""

    name: str
    unit: str
    grid: Grid
    reference: Vector
    anchors: Matrix
    shapes: Matrix
    signs: Vector
    strays: Vector

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis(self.name, self.unit, self.grid.times),)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        rows = []
        for members, places in self._clusters():
            fine = np.linspace(places[0], places[-1], 10 * len(places))
            for shape in self.shapes[members[self.signs[members] > 0]]:
                curve = curves(shape, fine)[0]
                half, foot = (fine[curve >= share * curve.max()][[0, -1]] for share in (0.5, FOOT))
                rows.append(self.grid.time_at(np.r_[shape[0], half, foot]))
        top, left, right, start, end = np.transpose(rows)
        table = {"retention_time": top, "width": right - left, "start": start, "end": end}
        return pd.DataFrame({"peak": _names(top, right - left, self.unit), **table})

    def measure(self, record: Record, name: str) -> Measurement:
        placed = _placed(record, name, self.unit, self.grid)
        runs = _stacked([placed])
        lags = find_lags(find_tops(runs), 1, self.reference)
        return self._measurements(Aligned.of(runs, lags, self.grid), [placed])[0]

    def state(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"version": 1, **own, "grid": self.grid.edges, "masks": list(self.grid.masks)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        grid = Grid(state["grid"], [(low, high) for low, high in state["masks"]])
        return cls(**{field.name: state[field.name] for field in fields(cls)} | {"grid": grid})

    def _clusters(self) -> Iterator[tuple[Vector, Vector]]:
        """The rows of the shapes between each two anchors, and the points that they span."""
        middles = self.anchors.sum(axis=1) // 2
        middles[[0, -1]] = 0, len(self.reference)
        stretch = np.searchsorted(middles, self.shapes[:, 0]).clip(1, len(middles) - 1)
        for at in np.unique(stretch):
            yield np.flatnonzero(stretch == at), np.arange(middles[at - 1], middles[at])

    def _cluster(self, runs: Aligned, net: Matrix, members: Vector, places: Vector) -> Cluster:
        known = runs.runs.covered[:, places] & ~runs.runs.saturated[:, places]
        weights = weights_of(net[:, places], runs.noise[:, places]) * np.where(known, 1, 1e-4)
        return Cluster(places, net[:, places], weights, self.signs[members])

    def _with_fitted_shapes(self, runs: Aligned) -> Self:
        """Fitted on the runs in which each peak is plainest. A peak that none needs is dropped."""
        net = runs.runs.values - baselines(runs.runs.values, self.anchors)
        shapes, needed = self.shapes.copy(), np.ones(len(self.shapes), bool)
        for members, places in self._clusters():
            tops = self.shapes[members, 0].round().astype(int).clip(0, net.shape[1] - 1)
            heights = net[:, tops] * self.signs[members]
            needed[members] = (heights > 3 * runs.noise[:, tops]).any(axis=0) | (
                heights.mean(axis=0) > 3 * runs.noise[:, tops].mean(axis=0) / np.sqrt(len(net))
            )
            heights, members = heights[:, needed[members]], members[needed[members]]
            if not members.size:
                continue
            whole = self._cluster(runs, net, members, places)
            rivals = np.abs(heights).max(axis=1, keepdims=True) + runs.noise[:, tops].mean()
            chosen = np.unique([heights.argmax(axis=0), (heights / np.sqrt(rivals)).argmax(axis=0)])
            chosen = np.union1d(chosen, np.linspace(0, len(net) - 1, 4).astype(int))
            cluster = whole._replace(net=whole.net[chosen], weights=whole.weights[chosen])
            shapes[members] = fit_study(cluster, shapes[members])
            shapes[members, 0] = shapes[members, 0].clip(places[0] + 0.5, places[-1])
        kept = np.flatnonzero(needed)[np.argsort(shapes[needed, 0])]
        return replace(self, shapes=shapes[kept], signs=self.signs[kept], strays=self.strays[kept])

    def _measurements(self, runs: Aligned, placed: Sequence["_Placed"]) -> list[Measurement]:
        """What the fit leaves is shared out among the peaks, so a wrong shape loses no area."""
        values, covered, clipped = runs.runs
        baseline = baselines(values, self.anchors)
        net = values - baseline
        areas, errors = np.zeros((2, len(values), len(self.shapes)))
        saturated, poor = np.zeros((2, *areas.shape), bool)
        drawn: list[list[Vector]] = [[] for _ in values]
        columns, counts = [], []
        for members, places in self._clusters():
            cluster = self._cluster(runs, net, members, places)
            heights, basis = fit_runs(cluster, self.shapes[members], self.strays[members])
            parts, noise = heights[..., None] * basis, runs.noise[:, None, places]
            left = cluster.net - parts.sum(axis=1)
            left = np.where(clipped[:, places] & (left < 0), 0, left)[:, None]
            sizes = np.abs(parts)
            feet = FOOT * np.abs(heights[..., None]) + noise
            shares = sizes / (sizes.sum(axis=1, keepdims=True) + feet)
            steps = runs.steps[:, None, places]
            area = ((parts + shares * left) * steps).sum(axis=2).clip(0)
            missed = (shares * np.abs(left) * steps).sum(axis=2)
            rivals = (sizes.sum(axis=1, keepdims=True) - sizes) / (
                sizes.sum(1, keepdims=True) + noise
            )
            disputed = (basis * rivals * np.abs(left) * steps).sum(axis=2)
            by_noise = (basis * noise * steps).sum(axis=2)
            body = basis > 0.1
            reached = ~(body & ~covered[:, None, places]).any(axis=2)
            areas[:, members] = np.where(reached, area, np.nan)
            errors[:, members] = np.hypot(by_noise, disputed)
            saturated[:, members] = ((shares > 0.5) & clipped[:, None, places]).any(axis=2)
            poor[:, members] = missed > POOR_FIT * area + 3 * by_noise
            is_peak = self.signs[members] > 0
            shown = np.where(basis > FOOT, parts, 0)[:, is_peak].astype(np.float32)
            for run, rows in zip(drawn, shown, strict=True):
                run.append(rows.ravel())
            columns.append(np.tile(places, is_peak.sum()))
            counts += [len(places)] * is_peak.sum()
        is_peak, layout = self.signs > 0, (np.concatenate(columns), np.cumsum([0, *counts]))
        measurements = []
        for run, one in enumerate(placed):
            size = (len(counts), len(self.reference))
            fitted = sparse.csr_array((np.concatenate(drawn[run]), *layout), size, copy=True)
            fitted.eliminate_zeros()
            measurements.append(
                Measurement(
                    areas[run, is_peak],
                    errors[run, is_peak],
                    {"saturated": saturated[run, is_peak], "poor fit": poor[run, is_peak]},
                    np.where(covered[run], values[run], np.nan),
                    float(runs.shifts[run]),
                    baseline[run],
                    fitted,
                    one.conditions,
                    one.notes,
                )
            )
        return measurements


def find_in_traces(runs: Runs, options: RecordOptions) -> Measured:
    (axis,) = runs.first.axes
    grid = _surveyed(runs, axis, options)
    outcomes = runs.each(lambda record, name: _placed(record, name, axis.unit, grid), "Reading")
    placed = [one for one in outcomes if isinstance(one, _Placed)]
    stack = _stacked(placed)
    tops = find_tops(stack)
    reference = learn_reference(tops, *stack.values.shape)
    lags = find_lags(tops, len(placed), reference)
    moved = Aligned.of(stack, lags, grid)
    values, covered, saturated = moved.runs
    mean = Gridded(values.mean(0)[None], covered.all(0)[None], saturated.any(0)[None])
    peaks, strays = study_peaks(aligned_tops(tops, lags), find_tops(mean))
    every_dip = find_dips(values, moved.noise)
    dips, dip_strays = study_peaks(every_dip, every_dip.where(every_dip.runs < 0))
    anchors = choose_anchors(values, moved.noise, peaks, dips)
    apart = np.abs(dips.places[:, None] - peaks.places) > CLOSEST * dips.deviations[:, None]
    own = apart.all(axis=1)
    both = Tops.joined(peaks, dips.where(own))
    method = TraceMethod(
        axis.name,
        axis.unit,
        grid,
        reference,
        anchors,
        first_shapes(both.places, both.deviations),
        np.r_[np.ones(len(strays)), -np.ones(own.sum())],
        np.r_[strays, dip_strays[own]],
    )._with_fitted_shapes(moved)
    if not (method.signs > 0).any():
        raise InputError("no peaks")
    measured = iter(method._measurements(moved, placed))
    return Measured(method, [next(measured) if isinstance(x, _Placed) else x for x in outcomes])


class _Placed(NamedTuple):
    run: Gridded
    conditions: Mapping[str, str]
    notes: tuple[Note, ...]


def _trace(record: Record, name: str, unit: str) -> Trace:
    if record.values.ndim > 1:
        raise FailedRunError(
            f"{name} is {KINDS[record.kind]}, where a chromatogram is expected.\n"
            "Pick a trace with `--channel`, or keep the kinds in separate folders."
        )
    check_length(record, name)
    (axis,) = record.axes
    factor = conversion(axis.unit, unit) if axis.unit and unit else (1, 0)
    if factor is None:
        raise FailedRunError(
            f"{name} has {axis.name} in {axis.unit}, where {unit} is expected.\n"
            "Export it in the same units as the other runs."
        )
    return Trace.cleaned(axis.values * factor[0], record.values)


def _placed(record: Record, name: str, unit: str, grid: Grid) -> _Placed:
    trace = _trace(record, name, unit)
    notes = record.notes
    if trace.spikes:
        notes += (Decision("Spikes of one or two points were removed."),)
    return _Placed(grid.place(trace), record.conditions, notes)


def _stacked(placed: Sequence[_Placed]) -> Gridded:
    return Gridded._make(map(np.array, zip(*(one.run for one in placed), strict=True)))


def _surveyed(runs: Runs, axis: Axis, options: RecordOptions) -> Grid:
    chosen = np.unique(np.linspace(0, len(runs.sources) - 1, SURVEYED).astype(int))
    some = replace(runs, sources=[runs.sources[at] for at in chosen])
    traces = some.each(lambda record, name: _trace(record, name, axis.unit), "Surveying")
    sound = [x for x in traces if isinstance(x, Trace)] or [_trace(runs.first, "", axis.unit)]
    starts, ends = np.sort([x.times[[0, -1]] for x in sound], axis=0).T
    (crops,) = parse_ranges(options.crop, "`--crop`", [axis.name])
    (masks,) = parse_ranges(options.mask, "`--mask`", [axis.name])
    span = overlap([(starts[(len(sound) - 1) // 2], ends[len(sound) // 2]), *crops])
    return Grid.suiting(sound, span, masks)


def _names(times: Vector, widths: Vector, unit: str) -> list[str]:
    digits = max(0, int(np.ceil(-np.log10(widths.min() / 5))))
    while len(set(names := [f"rt {time:.{digits}f}" for time in times])) < len(times):
        digits += 1
    return names
