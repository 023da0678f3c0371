"""mzML: the spectra with their total-ion traces, and the chromatograms that the file stores."""

import base64
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree.ElementTree import Element, XMLPullParser

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.data.mass_spectra import MassSpectra, centroids
from inoculum.data.records import Axis, Record
from inoculum.io.content import damage_reported, opened
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.records.axes import convert_time, minutes, time_unit
from inoculum.io.records.ions import wants_totals
from inoculum.io.records.reader import Format, RecordFile, Stamp, pick_channel, trace

# An element's terms from the PSI-MS vocabulary, by accession.
Terms: TypeAlias = dict[str, dict[str, str]]
# Its time, its total, and perhaps its masses and intensities.
_Scan: TypeAlias = tuple[float, float, tuple[Vector, Vector] | None]

_EMPTY = np.empty(0, np.float32), np.empty(0, np.float32)
_NS = "{http://psi.hupo.org/ms/mzml}"
_MAX_ELEMENT = 1 << 27  # bytes of one spectrum; the file is streamed and may be far larger
_LEVEL, _START, _TOTAL = "MS:1000511", "MS:1000016", "MS:1000285"
_MASSES, _TIMES, _INTENSITIES, _SERIAL = "MS:1000514", "MS:1000595", "MS:1000515", "MS:1000529"
# Spectra of radiation, emission, absorption or a diode array, and an array of wavelengths.
_LIGHT = {"MS:1000804", "MS:1000805", "MS:1000806", "MS:1000620", "MS:1000617"}
_SUMMED_LIGHT = "UV, summed"
_POLARITIES = {"MS:1000130": "positive", "MS:1000129": "negative"}
_UNITS = {"UO:0000010": "s", "UO:0000028": "ms", "UO:0000031": "min", "UO:0000032": "h"}
_TYPES = {"MS:1000521": "<f4", "MS:1000523": "<f8", "MS:1000519": "<i4", "MS:1000522": "<i8"}
_ZLIB = {"MS:1000574", "MS:1002746", "MS:1002747", "MS:1002748"}


def _read(file: RecordFile) -> Record:
    """Each MS level and polarity is a channel of its own, so interleaved scans never mix."""
    path = file.path
    shared: dict[str, Terms] = {}
    scans: dict[str, list[_Scan]] = defaultdict(list)
    stored: dict[str, Element] = {}
    header = {}
    with damage_reported(path, "mzML"):
        for element in _elements(path):
            if element.tag == f"{_NS}referenceableParamGroup":
                shared[element.get("id", "")] = _terms(element, shared)
            elif element.tag == f"{_NS}instrumentConfiguration":
                if serial := _terms(element, shared).get(_SERIAL):
                    header["instrument serial number"] = serial.get("value", "")
            elif element.tag == f"{_NS}chromatogram":
                if _find_array(element, _INTENSITIES, shared):
                    stored[element.get("id", "")] = element
            else:
                _add_scan(element, shared, scans, file)
                element.clear()
        ions = sorted(scans.keys() - {_SUMMED_LIGHT}, key=lambda x: (x[:3], "positive" not in x, x))
        channels = [*ions, *stored, *(scans.keys() & {_SUMMED_LIGHT})]
        channel = pick_channel(channels, file.options.channel, path)
        if channel in scans:
            times, totals, spectra = zip(*scans[channel], strict=True)
            record = trace(
                minutes(np.array(times), "min"), np.array(totals), channel, channels, header
            )
            if any(spectra):
                return replace(record, spectra=MassSpectra.of([x or _EMPTY for x in spectra]))
            return record
        return trace(*_stored_trace(stored[channel], shared, path), channel, channels, header)


def _elements(path: Path) -> Iterator[Element]:
    tags = ("referenceableParamGroup", "instrumentConfiguration", "spectrum", "chromatogram")
    wanted = {f"{_NS}{tag}" for tag in tags}
    parser: Any = XMLPullParser()
    pending = 0
    with opened(path) as stream:
        while block := stream.read(1 << 16):
            pending += len(block)
            check_size(path, pending, _MAX_ELEMENT, "bytes in one spectrum")
            parser.feed(block)
            for _, element in parser.read_events():
                if element.tag in wanted:
                    pending = 0
                    yield element
    parser.close()


def _terms(element: Element, shared: dict[str, Terms]) -> Terms:
    terms = {term.get("accession", ""): term.attrib for term in element.iter(f"{_NS}cvParam")}
    for reference in element.iter(f"{_NS}referenceableParamGroupRef"):
        terms |= shared.get(reference.get("ref", ""), {})
    return terms


def _add_scan(
    spectrum: Element,
    shared: dict[str, Terms],
    scans: dict[str, list[_Scan]],
    file: RecordFile,
) -> None:
    """Fragments keep only their totals, since those of different precursors make no map."""
    terms, path = _terms(spectrum, shared), file.path
    if _START not in terms:
        return
    level, ions = int(terms[_LEVEL]["value"]) if _LEVEL in terms else 1, None
    if found := _find_array(spectrum, _INTENSITIES, shared):
        intensities = _decode(spectrum, *found, path)
        total = intensities.sum(dtype=float)
        is_wanted = level == 1 and not wants_totals(file.options.channel)
        if is_wanted and (masses := _find_array(spectrum, _MASSES, shared)):
            ions = centroids(_decode(spectrum, *masses, path), intensities)
    else:
        total = float(terms[_TOTAL]["value"]) if _TOTAL in terms else 0.0
    time = convert_time(np.array(terms[_START]["value"], float), _unit(terms[_START]), "min")
    sign = next((name for term, name in _POLARITIES.items() if term in terms), "")
    name = _SUMMED_LIGHT if _LIGHT & terms.keys() else f"MS{level} {sign}".strip()
    scans[name].append((float(time), total, ions))


def _stored_trace(element: Element, shared: dict[str, Terms], path: Path) -> tuple[Axis, Vector]:
    times, values = (_find_array(element, kind, shared) for kind in (_TIMES, _INTENSITIES))
    if not times or not values:
        raise ValueError("a chromatogram has no times")
    axis = minutes(_decode(element, *times, path), _unit(times[1][_TIMES]))
    return axis, _decode(element, *values, path)


def _unit(term: dict[str, str]) -> str:
    return _UNITS.get(term.get("unitAccession", "")) or time_unit(term.get("unitName", "")) or "s"


def _find_array(
    owner: Element, kind: str, shared: dict[str, Terms]
) -> tuple[Element, Terms] | None:
    arrays = ((array, _terms(array, shared)) for array in owner.iter(f"{_NS}binaryDataArray"))
    return next(((array, terms) for array, terms in arrays if kind in terms), None)


def _decode(owner: Element, array: Element, terms: Terms, path: Path) -> Vector:
    count = int(array.get("arrayLength") or owner.attrib["defaultArrayLength"])
    check_size(path, count, MAX_CELLS, "points in one array")
    data = base64.b64decode(array.findtext(f"{_NS}binary") or "")
    if not data and not count:
        return np.empty(0)
    if not _KNOWN_CODINGS & terms.keys():
        raise InputError(
            f"{path} is compressed in a way that cannot be read.\n"
            "Convert it again with zlib compression, or with none."
        )
    if _ZLIB & terms.keys():
        data = zlib.decompressobj().decompress(data, 8 * max(count, 0) + 32)
    unpack = next((_NUMPRESS[term] for term in terms if term in _NUMPRESS), None)
    kinds = [_TYPES[term] for term in terms if term in _TYPES]
    values = unpack(data) if unpack else np.frombuffer(data, kinds[0])
    if len(values) != count:
        raise ValueError(f"an array has {len(values)} values where {count} are promised")
    return values


def _stamp(file: RecordFile) -> Stamp:
    head = file.head.decode(errors="replace")
    date, name = (
        re.search(x, head) for x in (r'startTimeStamp="(.*?)"', r'<sample .*?name="(.*?)"')
    )
    return Stamp(date[1] if date else "", unescape(name[1]) if name else "")


# The three MS-Numpress codings (Teleman et al. 2014).


def _decode_linear(data: bytes) -> Vector:
    """Fixed-point numbers, stored as two starting values and then second differences."""
    (scale,) = struct.unpack_from(">d", data)
    first = np.frombuffer(data[8:16], "<u4").astype(np.int64)
    steps = np.cumsum([*np.diff(first), *_integers(data[16:])])
    return np.cumsum([*first[:1], *steps]) / scale


def _decode_whole(data: bytes) -> Vector:
    return np.array(_integers(data), np.int64) % 2**32


def _decode_logarithms(data: bytes) -> Vector:
    (scale,) = struct.unpack_from(">d", data)
    return np.expm1(np.frombuffer(data[8:], "<u2") / scale)


def _integers(data: bytes) -> list[int]:
    """Each is a hex digit that counts leading 0s or Fs, then the other digits, lowest first."""
    digits, at, numbers = data.hex(), 0, []
    while digits[at : at + 2] not in ("", "0"):  # a lone 0 pads the last byte
        lead = int(digits[at], 16)
        count = 8 - lead if lead <= 8 else 16 - lead
        stored = digits[at + 1 : at + 1 + count]
        if len(stored) < count:
            raise ValueError("a Numpress array ends within a number")
        number = int(stored[::-1].rjust(8, "0" if lead <= 8 else "f"), 16)
        numbers.append(number - 2**32 * (number >= 2**31))
        at += 1 + count
    return numbers


_NUMPRESS = {
    **dict.fromkeys(["MS:1002312", "MS:1002746"], _decode_linear),
    **dict.fromkeys(["MS:1002313", "MS:1002747"], _decode_whole),
    **dict.fromkeys(["MS:1002314", "MS:1002748"], _decode_logarithms),
}
_KNOWN_CODINGS = {"MS:1000576", *_ZLIB, *_NUMPRESS}

MZML = Format((".mzml",), _read, _stamp, conditions={"instrument serial number": "instrument"})
