"""The peaks of a study's traces, once found, and how they are measured in any run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.data.records import Axis, Record
from inoculum.quantification.method import Measurement
from inoculum.quantification.traces.alignment import Aligned, align
from inoculum.quantification.traces.baseline import baselines, touched
from inoculum.quantification.traces.grid import SIGMA, Grid
from inoculum.quantification.traces.integration import Signals, integrate
from inoculum.quantification.traces.reading import Placed, place, stacked
from inoculum.quantification.traces.shapes import curves
from inoculum.quantification.traces.tops import CLEAR, Tops, find_tops, nearest, second_highest

FOOT = 1e-3  # the share of its height at which a peak ends
NOTABLE = 0.1  # of a run's second peak: a top that is not on the list is pointed out from there


@dataclass(frozen=True)
class TraceMethod:
    """`shapes`, `signs` and `strays` have a row for each peak and each dip, in order of place."""

    grid: Grid
    reference: Vector
    anchors: Matrix
    shapes: Matrix
    signs: Vector
    strays: Vector

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (Axis(self.grid.name, self.grid.unit, self.grid.times),)

    @cached_property
    def peaks(self) -> pd.DataFrame:
        rows = []
        for members, places in self.clusters():
            fine = np.linspace(places[0], places[-1], 10 * len(places))
            for shape in self.shapes[members[self.signs[members] > 0]]:
                curve = curves(shape, fine)[0]
                half, foot = (fine[curve >= share * curve.max()][[0, -1]] for share in (0.5, FOOT))
                rows.append(self.grid.time_at(np.r_[shape[0], half, foot]))
        top, left, right, start, end = np.transpose(rows)
        table = {"retention_time": top, "width": right - left, "start": start, "end": end}
        return pd.DataFrame({"peak": _names(top, float(np.median(right - left))), **table})

    def measure(self, record: Record, name: str) -> Measurement:
        placed = place(record, name, self.grid)
        runs = stacked([placed])
        return self.measurements(align(runs, find_tops(runs), self.reference), [placed])[0]

    def state(self) -> dict[str, Any]:
        own = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return {"version": 1, **own, **vars(self.grid)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        grid = Grid(*(state[field.name] for field in fields(Grid)))
        return cls(grid, *(state[field.name] for field in fields(cls)[1:]))

    def clusters(self) -> Iterator[tuple[Vector, Vector]]:
        """The rows of the shapes between each two anchors, and the points that they span."""
        middles = self.anchors.sum(axis=1) // 2
        middles[[0, -1]] = 0, len(self.reference)
        stretch = np.searchsorted(middles, self.shapes[:, 0], "right").clip(1, len(middles) - 1)
        for at in np.unique(stretch):
            yield np.flatnonzero(stretch == at), np.arange(middles[at - 1], middles[at])

    def signals(self, aligned: Aligned) -> Signals:
        """A run passes over the anchors on which it has a peak of its own."""
        values, covered, saturated, _ = aligned.runs
        baseline = baselines(values, self.anchors, touched(self.anchors, self._unlisted(aligned)))
        steps = np.gradient(self.grid.time_at(np.arange(values.shape[1]) + aligned.lags), axis=1)
        return Signals(values - baseline, baseline, aligned.noise, steps, covered, saturated)

    def measurements(self, aligned: Aligned, placed: Sequence[Placed]) -> list[Measurement]:
        runs, is_peak = self.signals(aligned), self.signs > 0
        spans, found = [], []
        for members, places in self.clusters():
            own = (field[members] for field in (self.shapes, self.signs, self.strays))
            found.append(integrate(runs, places, *own))
            spans += [places] * len(members)
        *columns, fitted = zip(*found, strict=True)
        areas, errors, saturated, poor = (np.hstack(column)[:, is_peak] for column in columns)
        shown = np.hstack([_to_draw(part) for part in fitted])
        layout = np.concatenate(spans), np.cumsum([0, *map(len, spans)])
        size, times = (len(spans), len(self.reference)), self.grid.times
        shifts = np.abs(self.grid.time_at(np.arange(len(times)) + aligned.lags) - times).max(axis=1)
        others = self._unlisted(aligned, NOTABLE)
        return [
            Measurement(
                areas[run],
                errors[run],
                {"saturated": saturated[run], "poor fit": poor[run]},
                np.where(runs.covered[run], aligned.runs.values[run], np.nan),
                float(shifts[run] * aligned.lags[run].any()),
                runs.baseline[run],
                sparse.csr_array((shown[run], *layout), size)[is_peak],
                one.conditions,
                one.notes,
                self.grid.time_at(others.places[others.runs == run]),
            )
            for run, one in enumerate(placed)
        ]

    def _unlisted(self, aligned: Aligned, share: float = 0) -> Tops:
        """Clear tops, far from all shapes, from which the trace falls away on both sides."""
        tops, values = aligned.tops, aligned.runs.values
        sizes = np.exp(self.shapes[:, 1]).clip(SIGMA)
        apart = (np.abs(tops.places[:, None] - self.shapes[:, 0]) > 4 * sizes).all(axis=1)
        around = tops.places + np.outer([-3, 0, 3], tops.deviations)
        left, top, right = values[tops.runs, nearest(around, values)]
        clear = (top - np.maximum(left, right) > tops.heights / 2) & (tops.clarity > CLEAR)
        return tops.where(apart & clear & (tops.heights > share * second_highest(tops)))


def _to_draw(fitted: Stack) -> Matrix:
    kept = fitted > FOOT * fitted.max(axis=2, keepdims=True)
    return (fitted * kept).reshape(len(fitted), -1).astype(np.float32)


def _names(times: Vector, width: float) -> list[str]:
    """With as many digits as the peaks are sharp."""
    for digits in range(max(0, int(np.ceil(-np.log10(width / 5)))), 17):
        if len(set(names := [f"rt {time:.{digits}f}" for time in times])) == len(times):
            return names
    return [f"peak {number + 1}" for number in range(len(times))]
