"""What `--channel` asks of a mass spectrometer's scans: their spectra, their totals or one ion."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from inoculum.core.errors import FailedRunError
from inoculum.data.mass_spectra import MZ, MassSpectra, nominal
from inoculum.data.records import Record
from inoculum.io.records.conditions import detector_in

MASS_AXES = MZ, "m_z"
LEAST_WINDOW = 2e-5  # to each side of an exact mass, as a share of it
_ION = re.compile(r"(.*?)[ ,]*m/?z *= *(\d+(?:[.,]\d+)?) *", re.IGNORECASE)
_TOTALS = re.compile(r"(?<![a-z])tic(?![a-z])", re.IGNORECASE)


def wants_totals(channel: str | None) -> bool:
    return bool(_TOTALS.search(channel or ""))


def without_totals(channel: str) -> str:
    """The words that pick the scans, as `negative` in `negative TIC`."""
    return _TOTALS.sub("", channel).strip(" ,").removeprefix("of ")


def split_ion(channel: str | None) -> tuple[str | None, str | None]:
    """`negative` and `326` for `negative mz=326`."""
    found = _ION.fullmatch(channel or "")
    return (found[1] or None, found[2].replace(",", ".")) if found else (channel, None)


def spectra_of(record: Record) -> MassSpectra | None:
    """Those that a run came with, or that a map of whole masses holds."""
    axis, spectra = record.axes[-1], record.spectra
    if record.values.ndim == 2 and axis.name in MASS_AXES and not (axis.values % 1).any():
        spectra = MassSpectra.of_matrix(record.values, axis.values)
    return spectra if spectra and len(spectra.masses) and np.ptp(spectra.nominal) else None


def ion_trace(record: Record, typed: str, path: Path) -> Record:
    """An exact mass is taken to half its last digit, if the instrument can tell that much."""
    spectra, mass = record.spectra or spectra_of(record), float(typed)
    if spectra is None or not len(spectra.masses):
        raise FailedRunError(
            f"{path} holds no mass spectra, so it has no ion at m/z {typed}.\n"
            "Export it with its spectra; or see its channels with `inoculum inspect`."
        )
    whole, (low, high) = nominal(np.array(mass)), spectra.scanned
    if not low <= whole <= high:
        raise FailedRunError(
            f"{path} has spectra from m/z {spectra.nominal.min()} to {spectra.nominal.max()}.\n"
            "Give `--channel` a mass within that."
        )
    chosen = spectra.nominal == whole
    if (decimals := len(typed.partition(".")[2])) and spectra.scatter is not None:
        window = max(0.5 / 10**decimals, mass * max(LEAST_WINDOW, 3 * spectra.scatter))
        chosen = np.abs(spectra.masses - mass) <= window
    channel = f"m/z {typed}"
    return replace(
        record,
        values=np.bincount(spectra.scans, spectra.intensities * chosen, spectra.count),
        axes=record.axes[:1],
        kind="chromatogram",
        channel=channel,
        channels=(channel,),
        conditions={**record.conditions, "detector": detector_in(channel)},
        spectra=None,
    )
