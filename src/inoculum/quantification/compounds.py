"""The user's list of compounds, and the amounts that the sheet gives for the standards."""

from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.text import find_column, parse_numbers, read_frame

PLACES = ("retention_time", "retention_index", "drift_time", "mz")


def read_compounds(path: Path, options: TextOptions) -> pd.DataFrame:
    """A row for each `compound`, with a number or NaN under each of `PLACES`."""
    cells = read_frame(path, options, ["compound"])
    if not (names := find_column(cells, "compound")):
        raise InputError(f"{path} has no column `compound`.\nAdd one with the compounds' names.")
    places = {name: find_column(cells, name) for name in PLACES}
    return pd.DataFrame({"compound": cells[names]}).assign(
        **{
            name: parse_numbers(cells[[column]], path, options)[column] if column else float("nan")
            for name, column in places.items()
        }
    )
