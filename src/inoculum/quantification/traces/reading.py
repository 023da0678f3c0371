"""Runs read onto one grid, which a few of them settle."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.units import conversion
from inoculum.preprocessing.plan import KINDS, check_length
from inoculum.preprocessing.ranges import inside, overlap, parse_ranges
from inoculum.quantification.runs import Runs
from inoculum.quantification.traces.grid import Grid, Gridded, Trace

SURVEYED = 6  # runs that show how wide the peaks are, and how long the runs
LEAST_COVERED = 0.25  # of the grid; a run with less is of another method, or was aborted
_FEWEST_POINTS = 8
_SPIKES = Decision("Spikes of one or two points are removed.")


class Placed(NamedTuple):
    run: Gridded
    conditions: Mapping[str, str]
    notes: tuple[Note, ...]


def survey(runs: Runs, options: RecordOptions) -> Grid:
    """It spans what half of the runs cover."""
    (axis,) = runs.first.axes
    chosen = np.unique(np.linspace(0, len(runs.sources) - 1, SURVEYED).astype(int))
    some = replace(runs, sources=[runs.sources[at] for at in chosen])
    read = some.each(lambda record, name: _trace(record, name, axis.unit), "Surveying")
    traces = [x for x in read if isinstance(x, Trace)]
    traces = traces or [_trace(runs.first, runs.sources[0].name, axis.unit)]
    starts, ends = np.sort([x.times[[0, -1]] for x in traces], axis=0).T
    whole = starts[(len(traces) - 1) // 2], ends[len(traces) // 2]
    (crops,) = parse_ranges(options.crop, "`--crop`", [axis.name])
    (masks,) = parse_ranges(options.mask, "`--mask`", [axis.name])
    span = overlap([whole, *crops])
    left = (inside(x.times, [span]) & ~inside(x.times, masks) for x in traces)
    if max(map(np.sum, left)) < _FEWEST_POINTS:
        raise InputError(
            f"Nothing is left of {axis.name}, which runs from {whole[0]:.4g} to {whole[1]:.4g}.\n"
            "Give `--crop` and `--mask` ranges within that."
        )
    return Grid.suiting(traces, span, masks, axis)


def place(record: Record, name: str, grid: Grid) -> Placed:
    trace = _trace(record, name, grid.unit)
    is_masked = inside(trace.times, grid.masks).all()
    if is_masked or (run := grid.place(trace)).covered.mean() < LEAST_COVERED:
        own, wanted = (f"{x[0]:.4g} to {x[-1]:.4g}" for x in (trace.times, grid.edges))
        raise FailedRunError(
            f"{name} covers {own} of {grid.name}, and the peaks lie in {wanted}.\n"
            "Measure it with the same method, or leave it out."
        )
    return Placed(run, record.conditions, (*record.notes, *[_SPIKES][: trace.spikes]))


def stacked(placed: Sequence[Placed]) -> Gridded:
    return Gridded._make(map(np.array, zip(*(one.run for one in placed), strict=True)))


def _trace(record: Record, name: str, unit: str) -> Trace:
    if record.values.ndim > 1:
        raise FailedRunError(
            f"{name} is {KINDS[record.kind]}, where a trace is expected.\n"
            "Pick a trace with `--channel`, or keep the kinds in separate folders."
        )
    (axis,), known = record.axes, np.isfinite(record.values)
    check_length(replace(record, values=record.values[known], kind="chromatogram"), name)
    factor = conversion(axis.unit, unit) if axis.unit and unit else (1, 0)
    if factor is None:
        raise FailedRunError(
            f"{name} has {axis.name} in {axis.unit}, where {unit} is expected.\n"
            "Export it in the same units as the other runs."
        )
    return Trace.cleaned(axis.values[known] * factor[0], record.values[known])
