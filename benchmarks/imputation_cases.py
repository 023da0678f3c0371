"""Real tables without gaps, so that the truth of every hidden cell is known."""

import numpy as np
import pandas as pd
from harness import DATA

# The time column, and the columns left out.
TABLES = {
    "olives": ("day", ["tank"]),
    "syncom": ("hour", []),
    "ecoli": ("hour", ["tryptophan", "ammonium"]),
    "yeast": ("hour", []),
    "coffee": (None, []),
}


def complete_table(name: str) -> tuple[pd.DataFrame, list[str], str | None]:
    """The table, its measured numbers and its time. Read counts become percentages."""
    time, dropped = TABLES[name]
    table = pd.read_csv(DATA / "tables" / f"{name}.csv").drop(columns=dropped).dropna()
    numbers = [column for column in table.select_dtypes("number") if column != time]
    table = table.astype(dict.fromkeys(numbers, float))
    if name == "olives":
        table = table[table[numbers].sum(axis=1) >= 100]
        table[numbers] = 100 * table[numbers].div(table[numbers].sum(axis=1), axis=0)
    if time:
        table = table.sort_values(["batch", time])
    return table.reset_index(drop=True), numbers, time


def as_codes(table: pd.DataFrame) -> tuple[np.ndarray, list[int]]:
    """A matrix with codes for text, and the positions of those columns."""
    text = table.select_dtypes(exclude="number")
    coded = table.assign(**{name: pd.factorize(text[name])[0] for name in text})
    return coded.to_numpy(float), table.columns.get_indexer(text.columns).tolist()


def standard_error(filled: pd.DataFrame, truth: pd.DataFrame, hidden: np.ndarray) -> float:
    """Root mean square over the hidden cells, in column deviations."""
    misses = ((filled[truth.columns] - truth) / truth.std()).to_numpy()
    return float(np.sqrt(np.mean(misses[hidden] ** 2)))
