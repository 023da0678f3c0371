"""Axes from the words in a file's header."""

import re

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.data.records import Axis

_SECONDS = {
    **dict.fromkeys(["ms", "msec", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600.0),
}
_UNITS = {*_SECONDS, "nm", "ppm", "ml", "ev", "hz"}
_TIME_WORDS = {"time", "times", "rt", "tr", "t", "ret", "retention", "retentiontime", "zeit"}


def tokens_of(text: str) -> list[str]:
    """Words with their digits, since `ch1` and `ch2` name different axes."""
    return re.findall(r"[^\W_]+", text.casefold())


def time_unit(text: str) -> str | None:
    return next((word for word in reversed(tokens_of(text)) if word in _SECONDS), None)


def names_time(text: str) -> bool:
    return bool(time_unit(text) or _TIME_WORDS & set(tokens_of(text)))


def convert_time(values: Vector, unit: str, wanted: str) -> Vector:
    same = _SECONDS[unit] == _SECONDS[wanted]
    return values if same else values * _SECONDS[unit] / _SECONDS[wanted]


def named_axis(text: str, values: Vector, default: str) -> Axis:
    """`Emission (nm)` and `emission_nm` both give the name `emission` and the unit `nm`."""
    bracketed = re.fullmatch(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*", text)
    words = tokens_of(bracketed[1] if bracketed else text)
    unit = bracketed[2] if bracketed else words.pop() if words[1:] and words[-1] in _UNITS else ""
    return Axis("_".join(words) or default, unit.casefold(), values)


def axis_title(axis: Axis) -> str:
    """The text from which `named_axis` gets the axis back."""
    if axis.unit in _UNITS:
        return f"{axis.name}_{axis.unit}"
    return f"{axis.name} ({axis.unit})" if axis.unit else axis.name


def mobility_axes(retention: Vector, drift: Vector) -> tuple[Axis, Axis]:
    return Axis("retention_time", "s", retention), Axis("drift_time", "ms", drift)


def is_ordered(values: Vector) -> bool:
    """Whether nearly all steps go one way, as along an axis, even one with a fault in it."""
    steps = np.diff(values[np.isfinite(values)])
    rising, falling = (steps > 0).sum(), (steps < 0).sum()
    return bool(min(rising, falling) < 0.05 * max(rising, falling) and rising + falling > 0)
