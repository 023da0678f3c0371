"""G.A.S. .mea files: a header of `key = value [unit]` lines, a NUL, then int16 spectra."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.data.records import Record
from inoculum.io.content import is_gzipped, opened
from inoculum.io.limits import MAX_POINTS, check_size
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.reader import Format, RecordFile, Stamp

_MAX_HEADER = 1 << 20
_ROWS, _COLUMNS = "Chunks count", "Chunk sample count"
_RATE, _AVERAGES, _REPETITION = "Chunk sample rate", "Chunk averages", "Chunk trigger repetition"
# Written only for axes that the instrument's keys cannot express: uneven, or not from zero.
_LISTED_AXES = ("Retention times", "Drift times")
_BARE_VALUE = re.compile(r"(-?[0-9.]+|xxx)( \[[ -Z°µ^-~]*\])?")
_UNIT = re.compile(r"\[(.*)\]")
# The worth of each unit in the usual one, ms or kHz.
_SCALES = {
    _REPETITION: {"ms": 1, "s": 1e3, "\u00b5s": 1e-3, "us": 1e-3},
    _RATE: {"khz": 1, "hz": 1e-3, "mhz": 1e3},
}
_CONDITIONS = {
    "Polarity": "polarity",
    "GC Column": "column",
    "Program": "programme",
    "Drift Gas": "gas",
    "Machine serial": "instrument",
}
_INT16 = np.iinfo(np.int16)


def read_mea(path: Path) -> Record:
    """The spectra stay on disk until they are used, unless the file is gzipped."""
    with opened(path) as stream:
        head, nul, _ = stream.read(1 << 16).partition(b"\0")
        if not nul:
            head, nul, _ = (head + stream.read(_MAX_HEADER)).partition(b"\0")
        header = _parse_header(head)
        rows, columns = (int(_number(header, key, path, least=1)) for key in (_ROWS, _COLUMNS))
        check_size(path, rows * columns, MAX_POINTS, "points")
        values: Matrix
        if is_gzipped(path):
            stream.seek(len(head) + 1)
            values = np.empty((rows, columns), "<i2")
            space, size = values.data.cast("B"), 0
            while block := stream.read(min(1 << 20, len(space) - size)):
                space[size : size + len(block)] = block
                size += len(block)
            _check_length(path, size + len(stream.read(2)), rows, columns)
        else:
            _check_length(path, path.stat().st_size - len(head) - 1, rows, columns)
            values = np.asarray(np.memmap(path, "<i2", "r", len(head) + 1, (rows, columns)))
    axes = list(_even_axes(header, values.shape, path))
    for at, key in enumerate(_LISTED_AXES):
        with suppress(KeyError, ValueError):
            axes[at] = np.array(header.pop(key).split(), float).reshape(values.shape[at])
    return Record(
        values, mobility_axes(*axes), "ion-mobility", header, synthetic=_is_synthetic(header)
    )


def write_mea(record: Record, path: Path) -> None:
    """Values are rounded, and clipped to int16 as the detector clips them."""
    values = record.values
    if values.dtype != np.int16:
        values = np.rint(values).clip(_INT16.min, _INT16.max)
    # Other readers insist on a time stamp.
    header = {"Timestamp": "1970-01-01T00:00:00", **record.header, **_grid_keys(record)}
    header |= {"Synthetic": "yes"} if record.synthetic else {}
    header = {key: header[key] for key in sorted(header, key=str.lower)}
    # Long lists go last, so that the synthetic mark stays among the first lines.
    even_axes = _even_axes(header, values.shape, path)
    for key, axis, even in zip(_LISTED_AXES, record.axes, even_axes, strict=True):
        if not np.allclose(axis.values, even, rtol=1e-7, atol=1e-9):
            header[key] = " ".join(f"{value:.10g}" for value in axis.values)
    lines = [f"{_escaped(key, '=')} = {_spelt(value)}\n" for key, value in header.items()]
    with path.open("wb") as stream:
        stream.write("".join(lines).encode("cp1252", "xmlcharrefreplace") + b"\0")
        stream.write(np.ascontiguousarray(values, "<i2").data)


def _parse_header(head: bytes) -> dict[str, str]:
    header = {}
    for line in head.decode("cp1252", "replace").split("\n"):
        key, equals, value = line.partition("=")
        if equals:
            value = re.sub(r'^"(.*)"', r"\1", value.strip())
            header[_unescaped(key.strip())] = _unescaped(value)
    return header


def _number(header: Mapping[str, str], key: str, path: Path, least: float) -> float:
    with suppress(KeyError, ValueError):
        number = float(header[key].partition("[")[0].replace(",", "."))
        if key in _SCALES and (unit := _UNIT.search(header[key])):
            number *= _SCALES[key][unit[1].strip().lower()]
        if least <= number < math.inf:
            return number
    raise InputError(
        f"{path} is not a whole .mea file: its header has no usable '{key}'.\n"
        "Copy it from the instrument again, or leave it out."
    )


def _check_length(path: Path, size: int, rows: int, columns: int) -> None:
    held = max(size, 0) // (2 * columns)
    if size // 2 != rows * columns:
        fault, holds = ("is cut short", held) if held < rows else ("is too long", "more")
        raise InputError(
            f"{path} {fault}: its header promises {rows} spectra and it holds {holds}.\n"
            "Copy it from the instrument again, or leave it out."
        )


def _even_axes(
    header: Mapping[str, str], shape: tuple[int, ...], path: Path
) -> tuple[Vector, Vector]:
    # The instrument rests for one trigger after each average.
    triggers = _number(header, _AVERAGES, path, least=0) + 1
    repetition, rate = (_number(header, key, path, least=1e-9) for key in (_REPETITION, _RATE))
    return np.arange(shape[0]) * triggers * repetition / 1000, np.arange(shape[1]) / rate


def _grid_keys(record: Record) -> dict[str, str]:
    step, drift_step = (np.ptp(a.values) / max(len(a.values) - 1, 1) or 1 for a in record.axes)
    averages = record.header.get(_AVERAGES, "")
    triggers = int(averages) + 1 if averages.isdecimal() else 1
    if round(1000 * step / triggers, 6) % 1:
        triggers = 1  # gc-ims-tools reads only whole numbers
    return {
        _ROWS: str(record.values.shape[0]),
        _COLUMNS: str(record.values.shape[1]),
        _AVERAGES: str(triggers - 1),
        _REPETITION: f"{_short(1000 * step / triggers)} [ms]",
        _RATE: f"{_short(1 / drift_step)} [kHz]",
    }


def _short(number: float) -> str:
    return np.format_float_positional(number, 9, fractional=False, trim="-")


def _spelt(value: str) -> str:
    return value if _BARE_VALUE.fullmatch(value) else f'"{_escaped(value, chr(34))}"'


def _escaped(text: str, delimiter: str) -> str:
    """Character references keep a user's text on its own line and inside its quotes."""
    return re.sub(rf"[\x00-\x1f{delimiter}]|&(?=#)", lambda match: f"&#{ord(match[0])};", text)


def _unescaped(text: str) -> str:
    return re.sub(r"&#([0-9]{1,7});", lambda match: chr(min(int(match[1]), 0x10FFFF)), text)


def _is_synthetic(header: Mapping[str, str]) -> bool:
    return header.get("Synthetic") == "yes"


def _stamp(file: RecordFile) -> Stamp:
    header = _parse_header(file.head.partition(b"\0")[0])
    return Stamp(header.get("Timestamp", ""), header.get("Sample", ""), _is_synthetic(header))


MEA = Format((".mea",), lambda file: read_mea(file.path), _stamp, conditions=_CONDITIONS)
