"""ANDI (AIA) netCDF, from mass spectrometers and from other detectors; classic or netCDF-4."""

from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.options import RecordOptions
from inoculum.core.records import Axis, Record
from inoculum.io.axes import time_unit
from inoculum.io.block import NoRecordError
from inoculum.io.chromatography.trace import minutes, pick_channel, trace
from inoculum.io.content import damage_reported, read_bytes
from inoculum.io.limits import MAX_POINTS, check_size

Variables: TypeAlias = Mapping[str, Any]

_KEPT = ("sample_name", "detector_name", "detector_unit", "retention_unit", "experiment_title")
_NULL = -9999


def read_andi(path: Path, options: RecordOptions) -> Record:
    content = read_bytes(path)
    with damage_reported(path, "an ANDI netCDF file"):
        if content.startswith(b"CDF"):
            from scipy.io import netcdf_file

            with netcdf_file(BytesIO(content)) as file:
                return _record(file.variables, file, path, options)
        import h5py

        with h5py.File(BytesIO(content)) as file:
            sizes = [getattr(variable, "size", 0) for variable in file.values()]
            check_size(path, max(sizes), MAX_POINTS, "points")
            return _record(file, file, path, options)


def _record(variables: Variables, file: Any, path: Path, options: RecordOptions) -> Record:
    header = {key: text for key in _KEPT if (text := _text(file, key))}
    if "ordinate_values" in variables:
        channel = header.get("detector_name", "signal")
        values = _numbers(variables["ordinate_values"])
        axis = _detector_axis(variables, len(values), header.get("retention_unit", ""))
    elif "scan_acquisition_time" in variables:
        channel, values = "TIC", _total_ions(variables)
        times = variables["scan_acquisition_time"]
        axis = minutes(_numbers(times), time_unit(_text(times, "units")) or "s")
    else:
        raise NoRecordError(
            f"{path} is netCDF but holds no chromatogram.\nExport it as ANDI (AIA) with raw data."
        )
    if len(values) != len(axis.values):
        raise ValueError("its times and intensities differ in number")
    return trace(axis, values, pick_channel([channel], options.channel, path), [channel], header)


def _detector_axis(variables: Variables, count: int, unit: str) -> Axis:
    unit = time_unit(unit) or "s"
    if "raw_data_retention" in variables:
        return minutes(_numbers(variables["raw_data_retention"]), unit)
    (step,) = _numbers(variables["actual_sampling_interval"])
    (delay,) = _numbers(variables["actual_delay_time"]) if "actual_delay_time" in variables else [0]
    return minutes((0 if np.isnan(delay) else delay) + step * np.arange(count), unit)


def _total_ions(variables: Variables) -> Vector:
    """The stored total, or else the sum of each scan."""
    if "total_intensity" in variables:
        totals = _numbers(variables["total_intensity"])
        if (totals > 0).any() or "intensity_values" not in variables:
            return totals
    running = np.concatenate([[0], np.nancumsum(_numbers(variables["intensity_values"]))])
    starts = _numbers(variables["scan_index"]).astype(int)
    return np.diff(running[[*starts, -1]])


def _numbers(variable: Any) -> Vector:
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
