"""Prepared records as netCDF-4, which xarray, R and MATLAB open too."""

import io
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.data.records import SIMULATED, Axis, Kind, RecordSet
from inoculum.io.content import damage_reported
from inoculum.io.limits import MAX_VALUES, check_size

FORMAT_VERSION = 2
MARK = "inoculum_format"
REQUIRED = {"file", "label", "group", "role", "synthetic"}


def is_prepared(path: Path) -> bool:
    """Chromatography software writes .nc files as well."""
    if path.suffix.lower() != ".nc" or not path.is_file():
        return False
    import h5py

    if not h5py.is_hdf5(path):
        return False
    with damage_reported(path, "netCDF"), h5py.File(path, "r") as file:
        return MARK in file.attrs


class _DeferredErrors(io.FileIO):
    """A file that reports a failed write only when it is closed, since HDF5 crashes on one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        whole = rest = memoryview(data).cast("B")
        with self._deferred():
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        with self._deferred():
            super().truncate(size)
        return size or 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.error:
            raise self.error

    @contextmanager
    def _deferred(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error.with_traceback(None)


def write_records(records: RecordSet, path: Path) -> None:
    import h5netcdf

    axis_names = [axis.name for axis in records.axes]
    names = _variable_names(["record", "intensity", *axis_names, *records.samples])[2:]
    dimensions, columns = ("record", *names[: len(axis_names)]), names[len(axis_names) :]
    with _DeferredErrors(path, "w+") as stream, h5netcdf.File(stream, "w") as file:
        file.dimensions = dict(zip(dimensions, records.values.shape, strict=True))
        file.attrs[MARK] = FORMAT_VERSION
        file.attrs["kind"] = records.kind
        for key in ("reduction", "checksums"):
            file.attrs[key] = json.dumps(dict(getattr(records, key)))
        file.attrs["notes"] = json.dumps(records.notes, default=vars)
        file.attrs["simulated"] = int(records.simulated)
        for name, axis in zip(dimensions[1:], records.axes, strict=True):
            variable = file.create_variable(name, (name,), data=np.asarray(axis.values, float))
            variable.attrs.update(long_name=axis.name, units=axis.unit)
        for name, column in zip(columns, records.samples, strict=True):
            _write_column(file, name, records.samples[column])
        values = np.asarray(records.values, np.float32)
        intensity = file.create_variable("intensity", dimensions, data=values)
        intensity.attrs["coordinates"] = " ".join(columns)


def read_records(path: Path) -> RecordSet:
    import h5netcdf

    with damage_reported(path, "netCDF"), h5netcdf.File(path, "r") as file:
        version = file.attrs[MARK]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, and this inoculum reads up to {FORMAT_VERSION}.\n"
                "Upgrade inoculum, or prepare the raw records again."
            )
        for variable in file.variables.values():
            most = MAX_VALUES if variable.ndim > 1 else MAX_VALUES // 100
            check_size(path, math.prod(variable.shape), most, "values")
        intensity = file["intensity"]
        columns = [file[name] for name in intensity.attrs["coordinates"].split()]
        notes = tuple(map(_read_note, json.loads(file.attrs["notes"])))
        records = RecordSet(
            np.asarray(intensity[...], np.float32),
            tuple(_read_axis(file[name]) for name in intensity.dimensions[1:]),
            file.attrs["kind"],
            pd.DataFrame({column.attrs["long_name"]: _read_column(column) for column in columns}),
            dict(json.loads(file.attrs["reduction"])),
            dict(json.loads(file.attrs["checksums"])),
            notes,
            simulated=bool(file.attrs["simulated"]) if version > 1 else SIMULATED in notes,
        )
        _check_whole(records)
    return records


def _read_note(stored: str | dict[str, str]) -> Note:
    if isinstance(stored, str):  # format 1 kept only the sentence
        return SIMULATED if stored == SIMULATED.message else Decision(stored)
    return Finding(**stored) if "code" in stored else Decision(**stored)


def _check_whole(records: RecordSet) -> None:
    shape = (len(records.samples), *(len(axis.values) for axis in records.axes))
    if records.kind not in get_args(Kind) or records.values.shape != shape or 0 in shape:
        raise ValueError("its parts do not match")
    if not REQUIRED.issubset(records.samples) or not np.isfinite(records.values.sum(dtype=float)):
        raise ValueError("values are missing")


def _variable_names(texts: list[str]) -> list[str]:
    """Names that netCDF allows; the user's own go in `long_name`."""
    names: list[str] = []
    for text in texts:
        name = re.sub(r"\W", "_", text, flags=re.ASCII)[:100].lstrip("_") or "column"
        while name in names:
            name += "_"
        names.append(name)
    return names


def _write_column(file: Any, name: str, column: pd.Series) -> None:
    import h5py

    if column.dtype == bool:
        variable = file.create_variable(name, ("record",), data=column.to_numpy(np.int8))
        variable.attrs["dtype"] = "bool"  # as xarray marks it
    elif column.dtype.kind in "iuf":
        variable = file.create_variable(name, ("record",), data=column.to_numpy())
    else:
        variable = file.create_variable(name, ("record",), h5py.string_dtype())
        variable[:] = column.fillna("").astype(str).str.replace("\0", "").to_numpy(object)
    variable.attrs["long_name"] = str(column.name)


def _read_column(variable: Any) -> Any:
    values = variable[...]
    if values.dtype == object:
        return pd.Series([cell.decode() for cell in values], dtype=str)
    return values.astype(bool) if variable.attrs.get("dtype") == "bool" else values


def _read_axis(variable: Any) -> Axis:
    return Axis(variable.attrs["long_name"], variable.attrs["units"] or "", variable[...])
