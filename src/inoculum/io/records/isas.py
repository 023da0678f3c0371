"""ISAS CSV, from MCC-IMS instruments and G.A.S. LAV: a line for each drift time."""

import re

import numpy as np

from inoculum.core.errors import InputError
from inoculum.data.records import Record
from inoculum.io.numbers import parse_row
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.reader import SHEETS, Format, RecordFile, Stamp

_MISSING = re.compile(r"|-9999([.,][09])?")
_CONDITIONS = {
    "polarity": "polarity",
    "pre-separation type": "column",
    "drift gas": "gas",
    "IMS": "instrument",
}


def _read(file: RecordFile) -> Record | None:
    """The header's counts are often wrong, so the shape comes from the lines themselves."""
    block, path = file.block, file.path
    rows = (row for row in block.head[-3:] if len(row) > 2)
    times = next((row for row in rows if row[0] == "\\" and row[1].casefold() == "tr"), None)
    if times is None:
        return None
    retention = parse_row([cell for cell in times[2:] if cell], path, file.options)
    # Lines open with 1/K0 and the drift time, and peaks are stored negative.
    values = np.negative(block.values[:, 2:].T, order="C")
    if len(retention) != len(values):
        raise InputError(
            f"{path} lists {len(retention)} retention times for {len(values)} spectra.\n"
            "Export it again, or leave it out."
        )
    header = {
        row[1]: row[2]
        for row in block.head
        if row[0] == "#" and len(row) > 2 and not _MISSING.fullmatch(row[2])
    }
    drift = block.values[:, 1].copy()
    return Record(values, mobility_axes(retention, drift), "ion-mobility", header)


def _stamp(file: RecordFile) -> Stamp:
    return Stamp(file.stated("#,date", "#,time"), file.stated("#,sample ID"))


ISAS = Format(SHEETS, _read, _stamp, signature="#.data type", conditions=_CONDITIONS)
