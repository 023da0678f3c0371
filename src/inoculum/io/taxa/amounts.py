"""The block of amounts in a file of taxa."""

from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.tables.words import GAP
from inoculum.io.text import parse_numbers


def read_amounts(cells: pd.DataFrame, path: Path, options: TextOptions) -> pd.DataFrame:
    """Numbers that are not negative, with NaN for gaps. The index names the rows in messages."""
    amounts = parse_numbers(cells, path, options)
    texts = cells.to_numpy(object)
    for row, column in np.argwhere(~(amounts.to_numpy() >= 0) & (texts != "")):
        if not GAP.fullmatch(texts[row, column]):
            raise InputError(
                f"{path}: '{texts[row, column]}', for {cells.index[row]} in column "
                f"'{cells.columns[column]}', is not an amount.\nCorrect it, or empty the cell."
            )
    return amounts
