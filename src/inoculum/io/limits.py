"""How large an input may be. Each limit is well above what instruments and labs produce."""

from pathlib import Path

from inoculum.core.errors import InputError

MAX_BYTES = 1 << 29  # of a file that is held in memory, after decompression
MAX_POINTS = 200_000_000  # of one record; the largest GC-IMS runs have 45 million
MAX_VALUES = 2_000_000_000  # of a study's reduced records
MAX_CELLS = 50_000_000  # of a record in a text file, or a table of taxa
MAX_TABLE_CELLS = 20_000_000  # of a table that is read cell by cell, which then fits in 4 GB
MAX_COLUMNS = 250_000  # of such a table
MAX_LINES = 5_000_000  # of a text file


def check_size(path: Path, size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{path} is too large: it holds more than the limit of {limit:,} {what}.\n"
            "Export a smaller part of it, or export it again if it should be small."
        )
