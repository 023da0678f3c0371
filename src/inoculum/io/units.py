"""Units of amounts, as far as they convert into each other: `mg/L`, `g L-1`, `mM`, `%`, `°F`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from inoculum.data.vocabulary import HOURS, unit_in, words_of

FRACTION = "fraction"


class _Unit(NamedTuple):
    dimension: str
    size: float
    zero: float = 0.0


_PREFIXES = {"": 1, "k": 1e3, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}
_PREFIX = f"([{''.join(_PREFIXES)}]?)"
_RATIO = re.compile(rf"{_PREFIX}(g|l|mol|cfu|cells)(?:/(\d*){_PREFIX}(g|l|mol))?")
_NAMED = {
    **dict.fromkeys(["%", "%v/v", "%w/w", "%vol", "vol%", "wt%", "percent"], _Unit("share", 0.01)),
    **{unit: _Unit("time", hours) for unit, hours in HOURS.items()},
    FRACTION: _Unit("share", 1),
    "\u2030": _Unit("share", 1e-3),
    "ppm": _Unit("share", 1e-6),
    "ppb": _Unit("share", 1e-9),
    "%w/v": _Unit("g/l", 10),
    "\u00b0c": _Unit("temperature", 1),
    "\u00b0f": _Unit("temperature", 5 / 9, 32),
    "kelvin": _Unit("temperature", 1, 273.15),
}
_IN_WATER = {"ppm": "mg/L", "ppb": "ug/L"}
# Units only of a temperature: elsewhere K is potassium or a thousand, and C marks a difference.
DEGREES = {"K": "kelvin", "\u00b0K": "kelvin", "C": "\u00b0C", "F": "\u00b0F"}
_IN_BRACKETS = re.compile(r"\s*[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]\s*$")


def is_unit(text: str) -> bool:
    return _parse(text) is not None


def is_temperature(name: str, unit: str = "") -> bool:
    return bool(conversion(unit, "kelvin") or {"temp", "temperature"} & set(words_of(name)))


def assumes_water(unit: str, wanted: str) -> bool:
    """Whether one is ppm or ppb and the other a mass per volume, so a litre must weigh 1 kg."""
    pairs = ((unit, _parse(wanted)), (wanted, _parse(unit)))
    return any(a.lower() in _IN_WATER and b and b.dimension == "g/l" for a, b in pairs)


def split_unit(name: str) -> tuple[str, str]:
    """`lactate` and `g/L` for `lactate (g/L)` or `lactate g/L`. The unit may be empty."""
    if bracketed := _IN_BRACKETS.search(name):
        unit = bracketed[1].strip()
        unit = DEGREES[unit] if unit in DEGREES and is_temperature(name) else unit
        return (name[: bracketed.start()], unit) if is_unit(unit) else (name, "")
    for space in re.finditer(r"[_, ]+|(?=%)", name):
        unit = name[space.end() :]
        if space.start() and (len(unit) > 1 or unit == "%") and is_unit(unit):
            return name[: space.start()], unit
    return name, ""


def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """The factor and the offset that turn `unit` into `wanted`; None if there are none."""
    if assumes_water(unit, wanted):
        unit, wanted = (_IN_WATER.get(one.lower(), one) for one in (unit, wanted))
    own, other = _parse(unit), _parse(wanted)
    if own is None or other is None or own.dimension != other.dimension:
        return (1.0, 0.0) if unit.casefold() == wanted.casefold() else None
    factor = float(f"{own.size / other.size:.15g}")
    return factor, other.zero - own.zero * factor


@lru_cache(maxsize=1024)
def _parse(text: str) -> _Unit | None:
    text = unicodedata.normalize("NFKC", text.replace("\u00ba", "\u00b0"))
    text = text.replace("\u03bc", "u").replace("\u2212", "-").strip()
    text = re.sub(r"[ .\u00b7*]+(\w+)\^?-1$|(?: per |_per_|_)(\w+)$", r"/\1\2", text)
    text = re.sub(r"^([munp]?)M$", r"\1mol/l", text)
    text = re.sub(r"[\s()]", "", text).lower()
    is_time = text.isalpha() and text not in ("w", "tag")
    if not (ratio := _RATIO.fullmatch(text)):
        return _NAMED.get((is_time and unit_in(text)) or text)
    prefix, base, count, lower_prefix, lower = ratio.groups("")
    size = _PREFIXES[prefix] / _PREFIXES[lower_prefix] / (float(count or 1) or 1)
    return _Unit("share" if base == lower else f"{base}/{lower}", size)
