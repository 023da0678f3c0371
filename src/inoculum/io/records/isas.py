"""ISAS CSV, from MCC-IMS instruments and G.A.S. LAV: a line for each drift time."""

import re
from pathlib import Path

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.records import Record
from inoculum.io.numbers import parse_row
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.block import Block

_MISSING = re.compile(r"|-9999([.,][09])?")


def is_isas(block: Block) -> bool:
    return _retention_row(block) is not None


def isas_record(block: Block, path: Path, options: TextOptions) -> Record:
    """The header's counts are often wrong, so the shape comes from the lines themselves."""
    cells = [cell for cell in _retention_row(block) or [] if cell]
    retention = parse_row(cells[2:], path, options)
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


def _retention_row(block: Block) -> list[str] | None:
    rows = (row for row in block.head[-3:] if len(row) > 2)
    return next((row for row in rows if row[0] == "\\" and row[1].casefold() == "tr"), None)
