"""ANDI (AIA) netCDF, from mass spectrometers and from other detectors; classic or netCDF-4."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.data.mass_spectra import MassSpectra, centroids
from inoculum.data.records import Record
from inoculum.io.content import damage_reported, is_gzipped, opened, read_bytes
from inoculum.io.limits import MAX_POINTS, check_size
from inoculum.io.records.axes import is_ordered, minutes, time_unit
from inoculum.io.records.block import NoRecordError
from inoculum.io.records.ions import wants_totals
from inoculum.io.records.reader import Format, RecordFile, Stamp, pick_channel, trace

_DATES = ("injection_date_time_stamp", "experiment_date_time_stamp")
_NAMES = ("sample_name", "experiment_title")
_CONDITIONS = {
    "detector_method_comments": "wavelength",
    "test_ionization_polarity": "polarity",
    "instrument_method_filename": "method",
}
_TEXTS = ("detector_name", "detector_unit", "retention_unit", *_DATES, *_NAMES, *_CONDITIONS)
_DETECTOR = (
    "ordinate_values",
    "raw_data_retention",
    "actual_sampling_interval",
    "actual_delay_time",
)
_SCANS = ("scan_acquisition_time", "total_intensity", "scan_index")
_IONS = ("mass_values", "intensity_values")
_NULL = -9999


def _read(file: RecordFile) -> Record:
    path = file.path
    with damage_reported(path, "an ANDI netCDF file"):
        with _dataset(path) as dataset:
            numbers, header = _copied(dataset, path, not wants_totals(file.options.channel))
        if "ordinate_values" in numbers:
            channel, values = header.get("detector_name", "signal"), numbers["ordinate_values"]
            times, unit = _detector_times(numbers), header.get("retention_unit", "")
        elif "scan_acquisition_time" in numbers:
            channel, values = "TIC", _total_ions(numbers)
            times, unit = numbers["scan_acquisition_time"], header.get("scan_time_unit", "")
        else:
            raise NoRecordError(
                f"{path} is netCDF but holds no chromatogram.\nExport it as ANDI, with raw data."
            )
        if len(values) != len(times):
            raise ValueError("its times and intensities differ in number")
    cycle = _scan_cycle(values) if channel == "TIC" else 1
    parts = {f"TIC of scan {at + 1} in {cycle}": slice(at, None, cycle) for at in range(cycle)}
    parts = (parts if cycle > 1 else {}) | {channel: slice(None)}
    channel = pick_channel(parts, file.options.channel, path)
    axis = minutes(times[parts[channel]], time_unit(unit) or "s")
    record = trace(axis, values[parts[channel]], channel, parts, header)
    parted = Decision(
        f"The scans are parted into {cycle} channels.",
        "Their totals alternate, as when the polarity switches.",
        "`--channel TIC` keeps them together.",
    )
    notes = (parted,) if channel != "TIC" and cycle > 1 else ()
    return replace(record, notes=notes, spectra=_spectra(numbers, parts[channel]))


def _spectra(numbers: dict[str, Vector], part: slice) -> MassSpectra | None:
    masses, starts = numbers.get("mass_values"), numbers.get("scan_index", np.empty(0))
    if masses is None or len(masses) != len(numbers["intensity_values"]):
        return None
    if len(starts) != len(numbers["scan_acquisition_time"]) or not (starts >= 0).all():
        return None
    ends = starts[1:].astype(int)
    scans = (np.split(values, ends)[part] for values in (masses, numbers["intensity_values"]))
    return MassSpectra.of(list(map(centroids, *scans)))


@contextmanager
def _dataset(path: Path) -> Iterator[Any]:
    with opened(path) as stream:
        is_classic = stream.read(3) == b"CDF"
    # Given a name, SciPy maps the file, so the mass spectra are never read unless needed.
    source = BytesIO(read_bytes(path)) if is_gzipped(path) else str(path)
    if is_classic:
        from scipy.io import netcdf_file as reader
    else:
        from h5py import File as reader
    with reader(source) as dataset:
        yield dataset


def _stamp(file: RecordFile) -> Stamp:
    """A damaged file is reported when it is read, unless the sheet excludes it."""
    with suppress(InputError), damage_reported(file.path, "ANDI"), _dataset(file.path) as dataset:
        date, name = (
            next(filter(None, (_text(dataset, x) for x in keys)), "") for keys in (_DATES, _NAMES)
        )
        return Stamp(re.sub(r"^(\d{8})(\d{6})", r"\1T\2", date), name)
    return Stamp()


def _scan_cycle(totals: Vector) -> int:
    """How many kinds of scan take turns, as when the polarity switches: 1 if none do."""
    if len(totals) < 20:
        return 1
    totals = totals[len(totals) // 4 :][:1000]
    next_scan = np.median(np.abs(np.diff(totals)))
    changes = {cycle: np.median(np.abs(totals[cycle:] - totals[:-cycle])) for cycle in (2, 3, 4)}
    return next((cycle for cycle, change in changes.items() if change < next_scan / 3), 1)


def _copied(file: Any, path: Path, spectra: bool) -> tuple[dict[str, Vector], dict[str, str]]:
    variables = getattr(file, "variables", file)
    numbers = {x: _numbers(variables[x], path) for x in _DETECTOR + _SCANS if x in variables}
    if spectra and all(name in variables for name in (*_IONS, _SCANS[0])):
        numbers |= {name: _numbers(variables[name], path) for name in _IONS}
    elif "intensity_values" in variables and not _has_totals(numbers):
        numbers["intensity_values"] = _numbers(variables["intensity_values"], path)
    texts = {key: _text(file, key) for key in _TEXTS}
    texts["scan_time_unit"] = _text(variables.get("scan_acquisition_time"), "units")
    return numbers, {key: text for key, text in texts.items() if text}


def _detector_times(numbers: dict[str, Vector]) -> Vector:
    # Some software writes the list of times, unfilled, beside an even interval.
    if is_ordered(numbers.get("raw_data_retention", np.empty(0))):
        return numbers["raw_data_retention"]
    (step,) = numbers["actual_sampling_interval"]
    (delay,) = np.nan_to_num(numbers.get("actual_delay_time", [0]))
    return delay + step * np.arange(len(numbers["ordinate_values"]))


def _has_totals(numbers: dict[str, Vector]) -> bool:
    return bool(np.any(numbers.get("total_intensity", 0) > 0))


def _total_ions(numbers: dict[str, Vector]) -> Vector:
    """The stored total, or else the sum of each scan."""
    if _has_totals(numbers) or "intensity_values" not in numbers:
        return numbers["total_intensity"]
    running = np.concatenate([[0], np.nancumsum(numbers["intensity_values"])])
    return np.diff(running[[*numbers["scan_index"].astype(int), -1]])


def _numbers(variable: Any, path: Path) -> Vector:
    check_size(path, math.prod(variable.shape), MAX_POINTS, "points")
    values = np.array(variable[...], float).ravel()
    values[np.abs(values) > 9e36] = np.nan  # netCDF's mark for a value never written
    if (values == _NULL).all():
        values[:] = np.nan
    scale = _attribute(variable, "scale_factor")
    return values if scale is None else values * scale + (_attribute(variable, "add_offset") or 0)


def _attribute(owner: Any, key: str) -> Any:
    """One unreadable field of metadata must not cost the user the trace."""
    with suppress(OSError, TypeError, ValueError):
        return owner.attrs.get(key) if hasattr(owner, "attrs") else getattr(owner, key, None)
    return None


def _text(owner: Any, key: str) -> str:
    value = _attribute(owner, key)
    text = value.decode("cp1252", "replace") if isinstance(value, bytes) else value
    return text.strip("\0 ") if isinstance(text, str) else ""


ANDI = Format((".cdf", ".nc"), _read, _stamp, conditions=_CONDITIONS)
