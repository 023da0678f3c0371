"""Measuring a study's peaks in one map: placing it on the grid, aligning it and fitting it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.stored import stored
from inoculum.data.records import Axis, Record
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.smoothing import pooled
from inoculum.preprocessing.warping import warp
from inoculum.quantification.maps.grid import (
    Grid,
    RunMap,
    level_between,
    noise_of,
    smoothed,
    smoothing_gain,
)
from inoculum.quantification.maps.masses import MassGrid
from inoculum.quantification.maps.mobility import MobilityGrid
from inoculum.quantification.maps.shapes import Shapes
from inoculum.quantification.method import Measurement

VERSION = 1
GUIDE_COLUMNS = 40
_NO_SHAPES = Shapes(np.empty((0, 2, 4)), (0, 0))
_GRIDS: dict[str, Any] = {"ion-mobility": MobilityGrid, "mass-spectra": MassGrid}


@dataclass(frozen=True)
class Placed:
    """`noise` is each column's, once smoothed. `guide` is what alignment sees."""

    run: RunMap
    noise: Vector
    guide: Matrix
    shift: float = 0.0


@dataclass(frozen=True)
class MapMethod:
    """`width` is a narrow peak's, in rows. Signals are drawn with `pooling` rows as one."""

    grid: Grid
    width: float
    registration: Registration = field(default_factory=Registration)
    shapes: Shapes = _NO_SHAPES
    pooling: int = 1
    peaks: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def widths(self) -> Vector:
        return np.array([self.width, self.grid.column_width])

    @property
    def axes(self) -> tuple[Axis, ...]:
        time, second = self.grid.axes
        return (
            replace(time, values=pooled(time.values[None], self.pooling, 1)[0]),
            replace(second, values=second.values[self.drawn_columns]),
        )

    @cached_property
    def drawn_columns(self) -> Vector:
        """Ions without a peak are left out."""
        if self.grid.column_width:
            return np.arange(self.shapes.size[1])
        return np.unique(self.shapes.tops[:, 1].round().astype(int))

    @cached_property
    def searched(self) -> Matrix:
        return self.grid.searched

    def measure(self, record: Record, name: str) -> Measurement:
        return self.measured(self.aligned(self.placed(record, name)))

    def placed(self, record: Record, name: str) -> Placed:
        run = self.grid.place(record, name)
        smooth = smoothed(run.values, self.widths)
        least = run.least_noise * smoothing_gain(self.widths)
        noise = noise_of(smooth[run.covers], self.widths, least)
        # Roots, so that many small peaks count for more than one large one.
        peaks = np.sqrt((smooth / noise.astype(np.float32) - 3).clip(0)) * self.searched
        starts = np.arange(0, len(noise), -(-len(noise) // GUIDE_COLUMNS))
        return Placed(run, noise, np.add.reduceat(peaks, starts, axis=1))

    def aligned(self, placed: Placed) -> Placed:
        """A stretch changes the heights as well, so that it keeps every volume."""
        run, moves = placed.run, self.registration.displacements(placed.guide[None])
        moves = gaussian_filter1d(moves, self.width, mode="nearest")
        values = warp(run.values[None], moves)[0] * (1 + np.gradient(moves[0]))[:, None]
        sources = np.arange(len(values)) + moves[0]
        rows = sources.round().astype(int).clip(0, len(values) - 1)
        run = replace(run, saturated=run.saturated[rows], charge=run.charge[rows])
        covers = slice(*np.searchsorted(sources, [run.covers.start - 1, run.covers.stop]).tolist())
        values[: covers.start] = values[covers.stop :] = 0
        shift = float(np.abs(moves).max()) * step(self.grid.axes[0].values)
        run = replace(run, values=values.astype(np.float32), covers=covers)
        return replace(placed, run=run, shift=shift)

    def measured(self, aligned: Placed) -> Measurement:
        run, (time, second) = aligned.run, self.grid.axes
        noise = (aligned.noise / smoothing_gain(self.widths)).astype(np.float32)
        fitted = self.shapes.drawn(self.shapes.heights(run.values))
        values = run.values.copy()
        values[run.covers] -= level_between(
            values[run.covers], fitted[run.covers], noise, self.grid.knots
        )
        volumes = self.shapes.volumes(values, noise)
        cell = step(time.values) * (step(second.values) if self.grid.column_width else 1)
        rows = self.shapes.tops[:, 0]
        units = np.where((rows >= run.covers.start - 1) & (rows <= run.covers.stop), cell, np.nan)
        return Measurement(
            volumes.values * units,
            volumes.errors * units,
            {"saturated": self.shapes.touch(run.saturated), "poor fit": volumes.poorly_fitted},
            pooled(values[None, :, self.drawn_columns], self.pooling, 1)[0],
            aligned.shift,
            conditions=run.conditions,
            notes=run.notes,
        )

    def state(self) -> dict[str, Any]:
        names = stored(Registration).attributes
        registration = {name: getattr(self.registration, names[name]) for name in names}
        parts = {"grid": self.grid.state(), "registration": registration}
        return {
            "version": VERSION,
            "kind": next(name for name, kind in _GRIDS.items() if isinstance(self.grid, kind)),
            "width": self.width,
            "shapes": self.shapes.parameters,
            "pooling": self.pooling,
            "peaks": self.peaks.to_dict("list"),
        } | {f"{part} {name}": x for part, state in parts.items() for name, x in state.items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        def part(prefix: str) -> dict[str, Any]:
            return {x.removeprefix(prefix): state[x] for x in state if x.startswith(prefix)}

        grid, registration = _GRIDS[state["kind"]].from_state(part("grid ")), Registration()
        for name, value in part("registration ").items():
            setattr(registration, stored(Registration).attributes[name], value)
        shapes = Shapes(state["shapes"], grid.searched.shape)
        peaks = pd.DataFrame(state["peaks"])
        return cls(grid, state["width"], registration, shapes, state["pooling"], peaks)
