"""What all chromatography readers share: the choice of a channel, and time in minutes."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.data.records import Axis, Record
from inoculum.io.records.axes import convert_time
from inoculum.io.text import name_key


def pick_channel(channels: Collection[str], wanted: str | None, path: Path) -> str:
    """The channel with that name, with that text in its name, or with that number."""
    names = list(channels)
    if not names:
        raise InputError(f"{path} holds no chromatogram.\nExport it again with its raw data.")
    if wanted is None:
        return names[0]
    key = name_key(wanted)
    for matches in (
        [name for name in names if name_key(name) == key],
        [name for number, name in enumerate(names, 1) if str(number) == key],
        [name for name in names if key in name_key(name)],
    ):
        if len(matches) == 1:
            return matches[0]
    more = ", ..." if len(names) > 20 else ""
    raise InputError(
        f"{path} has no single channel '{wanted}'.\n"
        f"Give `--channel` one of: {', '.join(names[:20])}{more}"
    )


def minutes(times: Vector, unit: str) -> Axis:
    return Axis("retention_time", "min", convert_time(np.asarray(times, float), unit, "min"))


def trace(
    axis: Axis, values: Vector, channel: str, channels: Collection[str], header: Mapping[str, str]
) -> Record:
    values = np.ascontiguousarray(values, float)
    return Record(values, (axis,), "chromatogram", header, channel, tuple(channels))


def check_count(promised: str, held: int, path: Path) -> None:
    digits = re.sub(r"[^0-9]", "", promised)[:12]
    if digits and held < int(digits):
        raise InputError(
            f"{path} is cut short: its header promises {digits} points and it holds {held}.\n"
            "Export it again, or leave it out."
        )
