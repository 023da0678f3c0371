"""What the first lines of a record say about it, without reading the rest."""

import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.content import opened
from inoculum.io.dates import parse_dates
from inoculum.io.records.matrix import SYNTHETIC_MARK

_HEAD = 1 << 16
_SYNTHETIC = re.compile(rb'(?m)^Synthetic *= *"?yes|\A.*' + re.escape(SYNTHETIC_MARK.encode()))
# As .mea, ISAS, Shimadzu and Chromeleon files give the moment of acquisition.
_ACQUIRED = re.compile(
    rb'\n(?:Timestamp *= *"|#,date,|Acquired[\t,]|Injection Date\t)(?!1970)([0-9][-0-9/.:T APM]+)'
)


def read_stamps(paths: list[Path], options: TextOptions) -> pd.DataFrame:
    """`synthetic` and `date` for each file. Dates are left empty if their order is in doubt."""
    found = {path: _stamp(path) for path in dict.fromkeys(paths)}
    stamps = pd.DataFrame([found[path] for path in paths], columns=["synthetic", "date"])
    dates = [""] * len(paths)
    with suppress(InputError):
        dates = iso_text(parse_dates(stamps["date"], paths[0], options))
    return stamps.assign(date=dates)


def iso_text(moments: pd.Series) -> list[str]:
    return ["" if pd.isna(x) else x.isoformat().removesuffix("T00:00:00") for x in moments]


def _stamp(path: Path) -> tuple[bool, str]:
    if path.is_dir():
        return False, ""
    with opened(path) as stream:
        head = stream.read(_HEAD).partition(b"\0")[0]
    acquired = _ACQUIRED.search(head)
    is_synthetic = b"ynthetic" in head and _SYNTHETIC.search(head) is not None
    return is_synthetic, acquired[1].decode().strip() if acquired else ""
