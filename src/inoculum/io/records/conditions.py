"""How a run was measured, in one spelling whichever vendor's header states it."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath

from inoculum.data.records import Record

_DETECTORS = {
    "MS": r"ms[d1]?|tic",
    "FLD": r"fld|fluorescence",
    "UV": r"uv|vis|dad|pda|vwd|mwd",
    "RI": r"rid?|refractive",
    "FID": r"fid",
    "TCD": r"tcd",
    "ECD": r"ecd",
    "ELSD": r"elsd?",
}
_NANOMETRES = r"([1-9]\d\d)(?:[.,]\d+)?(?!\d)"
_EXCITED = re.compile(rf"ex\w*?\W*{_NANOMETRES}.*?em\w*?\W*{_NANOMETRES}", re.I)
_ABSORBED = re.compile(
    rf"(?:sig=|wavelength\W*|(?:uv|dad|pda)[ _]?){_NANOMETRES}|(?<![\d.,]){_NANOMETRES} ?nm", re.I
)
_UNSTATED = re.compile(r"\W*|signal|none|n\.?a\.?|unknown|off|xxx", re.I)


def detector_in(text: str) -> str:
    """The kind of detector that a channel's name shows, as `DAD1A` shows `UV`."""
    if ion := re.search(r"m/z\W*(\d+)", text):
        return f"MS at m/z {ion[1]}"
    if level := re.match(r"MS([2-9])\b", text):
        return f"MS{level[1]}"
    words = re.findall(r"[a-z]+", text.casefold())
    kinds = (kind for kind, name in _DETECTORS.items() for x in words if re.fullmatch(name, x))
    return next(kinds, "")


def wavelength_in(text: str) -> str:
    """`254 nm` for `Sig=254,4 Ref=360,100`, and `ex 280 nm, em 350 nm` for `ex280/em350`."""
    if found := _EXCITED.search(text):
        return f"ex {found[1]} nm, em {found[2]} nm"
    found = _ABSORBED.search(text)
    return f"{found[1] or found[2]} nm" if found else ""


def conditions_of(record: Record, keys: Mapping[str, str]) -> dict[str, str]:
    """What the reader found, what the header has under the `keys`, and what the channel says."""
    stated = {
        name: record.header[key]
        for key, name in reversed(list(keys.items()))
        if not _UNSTATED.fullmatch(record.header.get(key, ""))
    } | dict(record.conditions)
    channel = record.channel or ""
    wavelength = stated.get("wavelength", "")
    detector = detector_in(channel) or detector_in(stated.get("detector", ""))
    polarity = re.search("positive|negative", f"{stated.get('polarity')} {channel}".casefold())
    stated |= {
        # Every format has its own name for the total ions.
        "channel": "" if detector.startswith("MS") else channel,
        "detector": detector,
        "wavelength": wavelength_in(wavelength) or wavelength_in(f"{channel} {wavelength} nm"),
        "polarity": polarity[0] if polarity else "",
        # A method is a file, which may be copied to another folder for each sequence.
        "method": re.sub(r"\.[A-Za-z]{1,4}$", "", PureWindowsPath(stated.get("method", "")).name),
    }
    return {name: text.strip() for name, text in stated.items() if not _UNSTATED.fullmatch(text)}
