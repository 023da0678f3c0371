"""Agilent .D folders of ChemStation and MassHunter, and their .ch, .ms and .uv files."""

import re
import struct
from collections import ChainMap
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError, import_extra
from inoculum.core.notes import Decision
from inoculum.data.mass_spectra import MassSpectra
from inoculum.data.records import Record
from inoculum.io.content import damage_reported, read_bytes
from inoculum.io.records.axes import minutes
from inoculum.io.records.conditions import wavelength_in
from inoculum.io.records.ions import wants_totals
from inoculum.io.records.matrix import second_axis
from inoculum.io.records.reader import Format, RecordFile, Stamp, diode_array, pick_channel, trace

_BINARY = (".ch", ".ms", ".uv")
_EXPORT = re.compile(r"(dad|mwd|vwd|fld|rid|fid|tcd|signal)\w*\.csv", re.IGNORECASE)
_OTHER_EXPORT = re.compile(r"(?!report|\.).*\.csv", re.IGNORECASE)
_MODULE = re.compile(r"([A-Z]{3,4})\d ?[A-Z]\b")  # such as RID1A
_MASSHUNTER = "AcqData"
# Where each text of a header lies: in versions below 100, and in later ones, as UTF-16.
_TEXTS = {
    "notebook": (0x18, 0x35A),
    "date": (0xB2, 0x957),
    "method": (0xE4, 0xA0E),
    "unit": (0x244, 0x104C),
    "signal": (0x254, 0x1075),
}
_PAGES, _TIMES, _SCALING, _VALUES = 0x108, 0x11A, (0x27C, 0x1274), 0x1800
_WHOLE_VALUE = 0x7FFF  # marks a value that is stored in full, and not as a second difference


def _read(given: RecordFile) -> Record:
    """Each detector's file is a channel, the mass spectrometer's first."""
    path = given.path
    with damage_reported(path, "Agilent data"):
        files = {_channel_name(file, path): file for file in _files(given)}
        spectra = next((name for name, file in files.items() if _holds_spectra(file)), None)
        channel = pick_channel(files, given.options.channel, path, spectra)
        record = _record(files[channel], _header(files[channel]))
    return replace(record, channel=record.channel or channel, channels=tuple(files))


def _files(given: RecordFile) -> list[RecordFile]:
    if not given.path.is_dir():
        return [given]
    paths = sorted(given.path.iterdir(), key=lambda x: (x.suffix.lower() != ".ms", x.name))
    chosen = [path for path in paths if path.suffix.lower() in _BINARY and path.name[0] != "."]
    if not any(path.suffix.lower() == ".ms" for path in chosen):
        chosen = [path for path in paths if path.name == _MASSHUNTER] + chosen
    chosen += [path for path in paths if _EXPORT.fullmatch(path.name)]
    others = [path for path in paths if _OTHER_EXPORT.fullmatch(path.name)]
    chosen = chosen or (others if len(others) == 1 else [])
    if not chosen and any(path.stem.lower() == "analysis" for path in paths):
        raise InputError(f"{given.path} is a Bruker run, which is not read.\nConvert it to mzML.")
    return [RecordFile(path, given.options) for path in chosen]


def _holds_spectra(file: RecordFile) -> bool:
    return bool(re.fullmatch(r".*\.uv|dad\d*\.csv", file.path.name, re.IGNORECASE))


def _channel_name(file: RecordFile, run: Path) -> str:
    """A run's files are named for their detectors, and a lone file perhaps for its sample."""
    header = _header(file)
    signal = header.get("signal", "")
    if file.suffix == ".csv" and not _EXPORT.fullmatch(file.path.name):
        name = "signal"
    elif file.path != run:
        name = "MS (MassHunter)" if file.path.is_dir() else file.path.name
    elif file.suffix != ".ch":
        name = file.suffix[1:].upper()
    elif wavelength := wavelength_in(signal):
        name = "FLD" if wavelength.startswith("ex") else "UV"
    elif module := _MODULE.match(signal) or _MODULE.fullmatch(run.stem):
        name = module[1]
    else:
        name = "FID" if header.get("unit") == "pA" else "signal"
    return f"{name} {wavelength_in(signal)}".strip()


def _version(file: RecordFile) -> str:
    return file.head[1 : 1 + file.head[0]].decode("cp1252", "replace") if file.head else ""


def _header(file: RecordFile) -> dict[str, str]:
    if file.path.is_dir():
        return _sample_information(file.path)
    if file.suffix not in _BINARY:
        return {}
    is_wide, header = len(_version(file)) > 2, {}
    for key in list(_TEXTS)[: None if file.suffix == ".ch" else 3]:
        start = _TEXTS[key][is_wide] + 1
        text = file.head[start : start + sum(file.head[start - 1 : start]) * (1 + is_wide)]
        header[key] = " ".join(text.decode("utf-16-le" if is_wide else "cp1252", "replace").split())
    return {key: text for key, text in header.items() if text and text.isprintable()}


def _sample_information(folder: Path) -> dict[str, str]:
    """MassHunter's, under the keys of ChemStation."""
    header = {}
    for key, name, pattern in (
        ("notebook", "sample_info.xml", r"<Name>Sample Name</Name>.*?<Value ?/?>([^<]*)"),
        ("method", "sample_info.xml", r"<Name>Method</Name>.*?<Value ?/?>([^<]*)"),
        ("date", "Contents.xml", r"<AcquiredTime>([^<.]*)"),
    ):
        with suppress(OSError):
            text = (folder / name).read_text("utf-8", "replace")
            if found := re.search(pattern, text, re.DOTALL):
                header[key] = found[1].strip()
    return header


def _record(file: RecordFile, header: dict[str, str]) -> Record:
    """Its `channel` is left empty, unless one wavelength was taken from spectra."""
    path, suffix = file.path, file.suffix
    if suffix == ".csv":
        found = second_axis(file.block, path, file.options)
        if found:
            return diode_array(file, minutes(found[2][:, 0], "min"), found[1], found[2][:, 1:], {})
        times, values = file.block.values.T
    elif suffix == ".ch":
        times, values = _signal(file)
    else:
        parsed = _masshunter(path) if path.is_dir() else _parsed(file)
        times, values = parsed.xlabels, parsed.data.sum(axis=1, dtype=float)
    record = trace(minutes(times, "min"), values, "", (), header)
    if suffix in (".csv", ".ch") or (suffix != ".uv" and wants_totals(file.options.channel)):
        return record
    if suffix != ".uv":
        masses = np.asarray(parsed.ylabels, float)
        return replace(record, spectra=MassSpectra.of_matrix(parsed.data, masses))
    one = diode_array(file, record.axes[0], np.asarray(parsed.ylabels, float), parsed.data, header)
    summed = Decision("The spectra are summed.", change="`--channel 254` picks one wavelength.")
    return one if one.channel else replace(record, notes=(summed,))


def _signal(file: RecordFile) -> tuple[Vector, Vector]:
    """rainbow-api lacks version 81, misreads 181, and can give a time too few."""
    version = _version(file)
    if version not in ("81", "179", "181"):
        values = _parsed(file).data.ravel()
        return _times(file, ">2i", len(values)), values
    data, is_wide = read_bytes(file.path), version != "81"
    start = _VALUES if is_wide else 512 * (struct.unpack_from(">I", data, _PAGES)[0] - 1)
    if version == "179":
        values = np.frombuffer(data, "<f8", (len(data) - start) // 8, start)
    else:
        values = _summed_twice(np.frombuffer(data, ">i2", (len(data) - start) // 2, start).tolist())
    offset, scale = struct.unpack_from(">2d", data, _SCALING[is_wide])
    return _times(file, ">2f", len(values)), values * scale + np.nan_to_num(offset)


def _times(file: RecordFile, layout: str, count: int) -> Vector:
    first, last = struct.unpack_from(layout, file.head, _TIMES)
    return np.linspace(first, last, count) / 60_000


def _summed_twice(words: list[int]) -> Vector:
    values, value, slope = [], 0, 0
    rest = iter(words)
    for word in rest:
        if word == _WHOLE_VALUE:
            high, middle, low = next(rest), next(rest), next(rest)
            value, slope = (high << 32) + (middle % 65536 << 16) + low % 65536, 0
        else:
            slope += word
            value += slope
        values.append(value)
    return np.array(values, float)


def _parsed(file: RecordFile) -> Any:
    agilent = import_extra("rainbow.agilent", "agilent", f"Reading {file.path}")
    parsed = agilent.chemstation.parse_file(str(file.path))
    if parsed is not None:
        return parsed
    if not _version(file).isdecimal():
        raise ValueError("it states no version")
    raise InputError(
        f"{file.path} is empty, or in version {_version(file)} of Agilent's format, which is not "
        "read.\nExport it from ChemStation as AIA (.cdf) or as CSV."
    )


def _masshunter(folder: Path) -> Any:
    agilent = import_extra("rainbow.agilent", "agilent", f"Reading {folder.parent}")
    # Later versions of rainbow-api read centroids too, and put scans on one grid only if told.
    wanted = {"centroid": (folder / "MSPeak.bin").exists(), "bin_width": 1.0}
    known = {key: wanted[key] for key in wanted.keys() & signature(agilent.read).parameters}
    files = agilent.read(str(folder.parent), hrms=not known.get("centroid"), **known).datafiles
    for file in files:
        if file.detector == "MS":
            return file
    raise InputError(
        f"{folder.parent} is a MassHunter run whose mass spectra cannot be read.\n"
        "Convert it to mzML with msconvert, or export its chromatogram as CSV."
    )


def _stamp(given: RecordFile) -> Stamp:
    with suppress(InputError, OSError):  # reported when the run is read
        header = ChainMap(*map(_header, _files(given)))
        return Stamp(header.get("date", ""), header.get("notebook", ""))
    return Stamp()


_CONDITIONS = {"signal": "detector", "method": "method"}
AGILENT = Format((".d", *_BINARY), _read, _stamp, folders=True, conditions=_CONDITIONS)
