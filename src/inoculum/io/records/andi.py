"""ANDI (AIA) netCDF, from mass spectrometers and from other detectors; classic or netCDF-4."""

import math
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.data.records import Record
from inoculum.io.content import damage_reported, is_gzipped, opened, read_bytes
from inoculum.io.limits import MAX_POINTS, check_size
from inoculum.io.records.axes import minutes, time_unit
from inoculum.io.records.block import NoRecordError
from inoculum.io.records.reader import Format, RecordFile, lone_trace

_TEXTS = ("sample_name", "detector_name", "detector_unit", "retention_unit", "experiment_title")
_DETECTOR = (
    "ordinate_values",
    "raw_data_retention",
    "actual_sampling_interval",
    "actual_delay_time",
)
_SCANS = ("scan_acquisition_time", "total_intensity", "scan_index")
_NULL = -9999


def _read(file: RecordFile) -> Record:
    path = file.path
    with damage_reported(path, "an ANDI netCDF file"):
        numbers, header = _load(path)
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
    return lone_trace(file, minutes(times, time_unit(unit) or "s"), values, channel, header)


def _load(path: Path) -> tuple[dict[str, Vector], dict[str, str]]:
    with opened(path) as stream:
        is_classic = stream.read(3) == b"CDF"
    # Given a name, SciPy maps the file, so the mass spectra are never read unless needed.
    source = BytesIO(read_bytes(path)) if is_gzipped(path) else str(path)
    if is_classic:
        from scipy.io import netcdf_file

        with netcdf_file(source) as file:
            return _copied(file, file.variables, path)
    import h5py

    with h5py.File(source) as file:
        return _copied(file, file, path)


def _copied(file: Any, variables: Any, path: Path) -> tuple[dict[str, Vector], dict[str, str]]:
    numbers = {x: _numbers(variables[x], path) for x in _DETECTOR + _SCANS if x in variables}
    if "intensity_values" in variables and not np.any(numbers.get("total_intensity", 0) > 0):
        numbers["intensity_values"] = _numbers(variables["intensity_values"], path)
    texts = {key: _text(file, key) for key in _TEXTS}
    texts["scan_time_unit"] = _text(variables.get("scan_acquisition_time"), "units")
    return numbers, {key: text for key, text in texts.items() if text}


def _detector_times(numbers: dict[str, Vector]) -> Vector:
    if "raw_data_retention" in numbers:
        return numbers["raw_data_retention"]
    (step,) = numbers["actual_sampling_interval"]
    (delay,) = np.nan_to_num(numbers.get("actual_delay_time", [0]))
    return delay + step * np.arange(len(numbers["ordinate_values"]))


def _total_ions(numbers: dict[str, Vector]) -> Vector:
    """The stored total, or else the sum of each scan."""
    if "intensity_values" not in numbers:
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


ANDI = Format((".cdf", ".nc"), _read)
