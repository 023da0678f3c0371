"""The AXIS=LOW:HIGH of --crop and --mask."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError

Range: TypeAlias = tuple[float, float]


def parse_ranges(texts: Iterable[str], flag: str, names: Sequence[str]) -> list[list[Range]]:
    """The ranges given for each of the named axes. An end that is left out is open."""
    ranges: list[list[Range]] = [[] for _ in names]
    for text in [texts] if isinstance(texts, str) else texts:
        name, _, bounds = text.rpartition("=")
        try:
            low, high = (bound.strip().replace(",", ".") for bound in bounds.split(":"))
            ends = float(low or -math.inf), float(high or math.inf)
        except ValueError:
            ends = math.nan, math.nan
        if not name or math.isnan(ends[0]) or math.isnan(ends[1]):
            raise InputError(
                f"{flag} {text} is not of the form AXIS=LOW:HIGH.\n"
                f"Write it as {flag} {names[0]}=2:10.5, in the units of the axis."
            )
        ranges[_axis_number(name, flag, names)].append((min(ends), max(ends)))
    return ranges


def inside(values: Vector, ranges: Sequence[Range]) -> Vector:
    """Whether each value lies in any of the ranges."""
    found = np.zeros(len(values), bool)
    for low, high in ranges:
        found |= (values >= low) & (values <= high)
    return found


def overlap(ranges: Sequence[Range]) -> Range:
    return max(low for low, _ in ranges), min(high for _, high in ranges)


def _axis_number(name: str, flag: str, names: Sequence[str]) -> int:
    """A whole name, or a part that only one axis has."""
    wanted, *known = (re.sub(r"[\W_]", "", text).casefold() for text in (name, *names))
    whole = [number for number, text in enumerate(known) if text == wanted]
    matches = whole or [number for number, text in enumerate(known) if wanted in text]
    if len(matches) != 1:
        raise InputError(
            f"{flag} names the axis '{name}', and these records have {' and '.join(names)}.\n"
            "Use one of those names."
        )
    return matches[0]
