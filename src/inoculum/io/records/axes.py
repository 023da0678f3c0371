"""Axes from the words in a file's header."""

import re
from functools import lru_cache

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.data.records import Axis
from inoculum.data.vocabulary import TIME_WORDS, unit_in

_SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
_OTHER_UNITS = {"nm", "ppm", "ml", "ev", "hz"}
_SAMPLE_WORDS = {"sample", "id", "label", "class", "batch", "taxon", "otu"}
RETENTION_WORDS = {"retention", "retentiontime", "ret", "rt", "tr"}


def tokens_of(text: str) -> list[str]:
    """Words with their digits, since `ch1` and `ch2` name different axes."""
    return re.findall(r"[^\W_]+", text.casefold())


@lru_cache(256)
def time_unit(text: str) -> str | None:
    """The unit of a run's clock that `text` names: ms, s, min or h."""
    words = filter(str.isalpha, reversed(tokens_of(text)))
    units = ("ms" if re.fullmatch("ms|msec|milliseconds?", x) else unit_in(x) for x in words)
    return next((unit for unit in units if unit in _SECONDS), None)


def names_time(text: str) -> bool:
    return bool(time_unit(text) or {*TIME_WORDS, *RETENTION_WORDS, "times"} & set(tokens_of(text)))


def is_unit(word: str) -> bool:
    return word in _OTHER_UNITS or (word.isalpha() and time_unit(word) is not None)


def minutes(times: Vector, unit: str) -> Axis:
    return Axis("retention_time", "min", convert_time(np.asarray(times, float), unit, "min"))


def convert_time(values: Vector, unit: str, wanted: str) -> Vector:
    return values if unit == wanted else values * _SECONDS[unit] / _SECONDS[wanted]


def named_axis(text: str, values: Vector, default: str) -> Axis:
    """`Emission (nm)` and `emission_nm` both give the name `emission` and the unit `nm`."""
    bracketed = re.fullmatch(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]\s*", text)
    words = tokens_of(bracketed[1] if bracketed else text)
    unit = bracketed[2] if bracketed else words.pop() if words[1:] and is_unit(words[-1]) else ""
    return Axis("_".join(words) or default, unit.casefold(), values)


def axis_title(axis: Axis) -> str:
    """The text from which `named_axis` gets the axis back."""
    if is_unit(axis.unit):
        return f"{axis.name}_{axis.unit}"
    return f"{axis.name} ({axis.unit})" if axis.unit else axis.name


def mobility_axes(retention: Vector, drift: Vector) -> tuple[Axis, Axis]:
    return Axis("retention_time", "s", retention), Axis("drift_time", "ms", drift)


def is_ordered(values: Vector) -> bool:
    """Whether nearly all steps go one way, as along an axis, even one with a fault in it."""
    finite = np.isfinite(values)
    values = values if finite.all() else values[finite]
    rising, falling = map(np.count_nonzero, (values[1:] > values[:-1], values[1:] < values[:-1]))
    return bool(min(rising, falling) < 0.05 * max(rising, falling) and rising + falling > 0)


def names_a_spectrum(text: str) -> bool:
    """Whether `text` names an axis of light, of mass or of chemical shift."""
    return bool(
        re.search(
            r"(?<![a-z])(nm|m/?z|1/cm|cm.?1|em|ex)(?![a-z])|wave|shift|emiss|excit", text, re.I
        )
    )


def names_samples(text: str) -> bool:
    """Whether `text` names what a table's rows are: samples, or the hours of a fermentation."""
    return bool(_SAMPLE_WORDS & set(tokens_of(text))) or is_slow_clock(text)


def is_slow_clock(text: str) -> bool:
    words = set(tokens_of(text)) - {"d", "w"}
    units = {unit_in(word) for word in words if word.isalpha()}
    return "year" in words or bool(units - {None, "s", "min"})


def are_wavelengths(places: Vector) -> bool:
    """Whether they lie in the range of a fluorimeter, in nm."""
    return bool(np.isfinite(places).any() and not ((places < 180) | (places > 1200)).any())
