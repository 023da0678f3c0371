"""Vendors' formats that are not read, and the export to use in place of each."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.io.content import opened, suffix_of

_MZML = "Convert it to mzML with ProteoWizard's msconvert"
_COLUMNS = "Export it as CSV"
_FILES = {
    ".lcd .gcd .qgd": ("Shimadzu LabSolutions or GCsolution", "Export it as ASCII text or as AIA"),
    ".raw": ("Thermo or PerkinElmer", f"{_MZML}, or export it as AIA (.cdf)"),
    ".wiff .wiff2": ("Sciex", _MZML),
    ".mzxml .mzdata .mz5 .mzmlb .mgf": ("mass spectrometry", _MZML),
    ".dx": ("Agilent OpenLab or JCAMP-DX", "Export it as AIA (.cdf) or as CSV"),
    ".jdx": ("JCAMP-DX", _COLUMNS),
    ".cmbx .cmb": ("Thermo Chromeleon", "Export each channel as text"),
    ".run .sms .xms": ("Varian", "Export it as AIA (.cdf)"),
    ".peg .smp": ("LECO ChromaTOF", "Export it as ANDI (.cdf)"),
    ".prm": ("DataApex Clarity", "Export it as AIA (.cdf) or as text"),
    ".spc": ("GRAMS or Shimadzu UVProbe", _COLUMNS),
    ".spa .spg": ("Thermo OMNIC", _COLUMNS),
    ".sp": ("PerkinElmer", _COLUMNS),
    ".0": ("Bruker OPUS", "Export it as a data point table (.dpt)"),
    ".wdf": ("Renishaw WiRE", "Export it as text"),
    ".jws .jwb": ("JASCO", _COLUMNS),
    ".fbsw .fdsw .bsw .dsw": ("Agilent Cary", _COLUMNS),
    ".opj .opju": ("Origin or Aqualog", "Export each map as ASCII (.dat)"),
}
_DAT = ("binary, perhaps of EZChrom or Class-VP", "Export it as AIA (.cdf)")
_WATERS = ("Waters MassLynx", f"{_MZML}, or export it as netCDF with DataBridge")


def is_unread(path: Path) -> bool:
    return _vendor(path) is not None


def refuse_unread(path: Path) -> None:
    if found := _vendor(path):
        vendor, export = found
        raise InputError(
            f"{path} is in a vendor's own format ({vendor}), which is not read.\n{export}."
        )


def _vendor(path: Path) -> tuple[str, str] | None:
    suffix = suffix_of(path)
    if suffix == ".dat" and path.is_file():  # which is also a suffix of text
        return _DAT if is_binary(path) else None
    found = next((_FILES[key] for key in _FILES if suffix in key.split()), None)
    if found and path.is_dir():
        return _WATERS if suffix == ".raw" and any(path.glob("_*")) else None
    return found


def is_binary(path: Path) -> bool:
    """Text has no NUL, unless it is UTF-16, where every other byte may be one."""
    with opened(path) as stream:
        head = stream.read(4096)
    is_wide = head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or head.count(0) > len(head) / 3
    return bytes(4) in head or (0 in head and not is_wide)
