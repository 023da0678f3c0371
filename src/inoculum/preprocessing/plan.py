"""The settings of a reduction: all that is needed to repeat it on another file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.data.records import Axis, Kind
from inoculum.preprocessing.ranges import Range, inside
from inoculum.preprocessing.resampling import SAME_POINT, step
from inoculum.preprocessing.rip import Rip
from inoculum.preprocessing.wavelet import centres

RELATIVE = "RIP relative"
MOST_POINTS = 20_000_000


@dataclass(frozen=True)
class Grid:
    """Points on an axis: evenly spaced, unless `points` lists them."""

    unit: str
    first: float
    last: float
    count: int
    points: tuple[float, ...] = ()

    @classmethod
    def through(cls, values: Vector, unit: str, even: bool = False) -> Self:
        spaced = np.linspace(values[0], values[-1], len(values))
        even = even or bool(np.abs(values - spaced).max() < SAME_POINT * step(values))
        points = () if even else tuple(map(float, values))
        return cls(unit, float(values[0]), float(values[-1]), len(values), points)

    @property
    def values(self) -> Vector:
        if self.points:
            return np.array(self.points)
        return np.linspace(self.first, self.last, self.count)


@dataclass(frozen=True)
class AxisPlan:
    """A file's axis is resampled to `fine`, compressed by `level` and cut to `shared`.

    `source` is the axis of a typical file. The late crop and masks are those that were asked for
    after the records had been prepared, and so come last for raw files too.
    """

    name: str
    source: Grid
    fine: Grid
    level: int
    shared: Range
    masks: tuple[Range, ...] = ()
    late_crop: Range | None = None
    late_masks: tuple[Range, ...] = ()

    @cached_property
    def compressed(self) -> Vector:
        if not self.level:
            return self.fine.values
        return self.fine.first + step(self.fine.values) * centres(self.fine.count, self.level)

    @cached_property
    def kept(self) -> Vector:
        """Which of the compressed points every record of the study covered."""
        slack = step(self.fine.values) / 2
        return inside(self.compressed, [(self.shared[0] - slack, self.shared[1] + slack)])

    @property
    def axis(self) -> Axis:
        """The axis of the reduced records."""
        values = self.compressed[self.kept]
        values = values[inside(values, [self.late_crop])] if self.late_crop else values
        return Axis(self.name, self.fine.unit, values)


@dataclass(frozen=True)
class Plan:
    """`rip` is that of a typical file, or None where drift times are left as they are.

    With `fixed_rip`, its drift time was given, and is not sought in each file. `channel` is
    the typical file's, and `channel_asked` the words that chose it, which fit other files too.
    """

    kind: Kind
    axes: tuple[AxisPlan, ...]
    baseline: bool = False
    rip: Rip | None = None
    fixed_rip: bool = False
    channel: str | None = None
    channel_asked: str | None = None

    @property
    def reduced_axes(self) -> tuple[Axis, ...]:
        return tuple(plan.axis for plan in self.axes)

    def settings(self) -> dict[str, Any]:
        """The plan as JSON holds it."""
        return _with_lists(asdict(self))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        try:
            axes = tuple(_axis_plan(axis) for axis in settings["axes"])
            rip = Rip(**settings["rip"]) if settings["rip"] else None
            return cls(**{**settings, "axes": axes, "rip": rip})
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise InputError(
                "The stored settings of the reduction are damaged.\n"
                "Make the model or the prepared file again from the raw records."
            ) from error


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return [_with_lists(item) for item in value] if isinstance(value, tuple | list) else value


def _axis_plan(settings: Mapping[str, Any]) -> AxisPlan:
    def pair(ends: Any) -> Range:
        return float(ends[0]), float(ends[1])

    source, fine = (
        Grid(**{**settings[key], "points": tuple(settings[key]["points"])})
        for key in ("source", "fine")
    )
    fewest = 2 ** min(settings["level"], 64)
    if not (fewest <= fine.count <= MOST_POINTS and source.count <= MOST_POINTS):
        raise ValueError("an impossible grid")
    return AxisPlan(
        settings["name"],
        source,
        fine,
        settings["level"],
        pair(settings["shared"]),
        tuple(map(pair, settings["masks"])),
        settings["late_crop"] and pair(settings["late_crop"]),
        tuple(map(pair, settings["late_masks"])),
    )
