"""Shimadzu LabSolutions text: `[Sections]` of `key, value` lines, some followed by a trace."""

import re
from dataclasses import replace

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.records import Record
from inoculum.io.records.axes import minutes, time_unit
from inoculum.io.records.block import block_of_text
from inoculum.io.records.matrix import second_axis
from inoculum.io.records.reader import (
    SHEETS,
    Format,
    RecordFile,
    Stamp,
    check_count,
    diode_array,
    pick_channel,
    trace,
)
from inoculum.io.text import distinct_names

_SECTION = re.compile(r'\n"?\[([^\]\n]+)\]"?[^\w\n]*(?=\n)')
# Status traces, such as the pump's pressure, are no signal.
_TRACE = re.compile(r"(?:\w+ )*Chromatogram ?(?:\((.+)\))?")
_SPECTRA = "PDA 3D"
_ION = re.compile(r'\n"?m/z"?[\t,;]"?([^\t\n;"]+)')
_WAVELENGTH = re.compile(r'\n"?Wavelength ?\(nm\)"?[\t,;]"?(\d{3})')
_ROWS_OF_NUMBERS = re.compile(r'\n"?\d[^\n]*\n"?\d')
_FACTOR = re.compile(r"[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?")
_CONDITIONS = {"Method File": "method", "Instrument Name": "instrument"}


def _read(file: RecordFile) -> Record | None:
    if "[Header]" not in file.text[:200]:
        return None
    _, *parts = _SECTION.split("\n" + file.text)
    sections = list(zip(parts[::2], parts[1::2], strict=True))
    traces = [(title, text) for title, text in sections if _TRACE.fullmatch(title)]
    names = distinct_names([_channel_name(*section) for section in traces])
    texts = {name: text for name, (_, text) in zip(names, traces, strict=True)}
    texts |= {title: text for title, text in sections if title == _SPECTRA}
    # Total ions come before single ions, and otherwise the file's order is kept.
    channels = sorted(texts, key=lambda name: "m/z" in name)
    spectra = _SPECTRA if _SPECTRA in texts else None
    channel = pick_channel(channels, file.options.channel, file.path, spectra)
    record = _record(file, texts[channel], channel)
    others = dict.fromkeys(
        title.partition("(")[0].strip()
        for title, text in sections
        if not (title == _SPECTRA or _TRACE.fullmatch(title)) and _ROWS_OF_NUMBERS.search(text)
    )
    notes = (Decision(f"Passed over, as no detector's signal: {listed(others)}."),)
    channel = record.channel or channel
    return replace(record, channel=channel, channels=tuple(channels), notes=notes if others else ())


def _channel_name(title: str, text: str) -> str:
    name = title.partition("(")[2].removesuffix(")") or title
    if ion := _ION.search(text[:1000]):
        return f"{name} {ion[1].strip(', ')}"
    wavelength = _WAVELENGTH.search(text[:1000])
    return f"{name} {wavelength[1]} nm" if wavelength else name


def _record(file: RecordFile, text: str, channel: str) -> Record:
    path = file.path
    block = block_of_text(text, path, file.options)
    header = {key: value for key in _CONDITIONS if (value := file.stated(key))}
    header |= {row[0]: row[1] for row in block.head if len(row) > 1 and row[0]}
    promised = header.get("# of Points") or header.get("# of Time Axis Points", "")
    check_count(promised, len(block.values), path)
    # The multiplier is never written with thousands, so either mark in it is decimal.
    multiplier = header.get("Intensity Multiplier", "1").replace(",", ".")
    found = second_axis(block, path, file.options) if channel == _SPECTRA else None
    is_whole = block.values.shape[1] > 1 and block.head and (found or channel != _SPECTRA)
    if not is_whole or not _FACTOR.fullmatch(multiplier):
        raise InputError(f"{path} has no readable trace for {channel}.\nExport it again.")
    axis = minutes(block.values[:, 0], time_unit(block.head[-1][0]) or "min")
    values = block.values[:, 1:] * float(multiplier)
    if found:  # whose wavelengths are in hundredths of a nanometre
        wavelengths = found[1] / (100 if found[1].max() > 10_000 else 1)
        return diode_array(file, axis, wavelengths, values, header)
    return trace(axis, values[:, 0], channel, [channel], header)


def _stamp(file: RecordFile) -> Stamp:
    return Stamp(file.stated("Acquired"), file.stated("Sample Name"))


SHIMADZU = Format(SHEETS, _read, _stamp, signature=r"\[Header\]", conditions=_CONDITIONS)
