"""Findings about a table's columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.evaluate.findings.finding import Finding
from inoculum.io.selection import listed
from inoculum.metrics.scoring import is_numeric
from inoculum.recipes.study import Study

NEARLY_ALL = 0.98


def giveaway_columns(study: Study) -> Iterator[Finding]:
    if study.roles is None or len(study.samples) < 12:
        return
    rows = study.samples.take(np.arange(len(study.samples))[:: len(study.samples) // 2000 + 1])
    found = [name for name in study.input_columns if _explained(rows.X[name], rows.y) >= NEARLY_ALL]
    if found:
        message = f"One column alone gives {study.target} almost exactly: {listed(found)}."
        yield Finding("giveaway-column", message)


def _explained(column: pd.Series, y: Vector) -> float:
    """How much better the next row in the column's order foretells a row than any other does."""
    if column.count() < len(y) / 2:
        column = column.isna()  # a column filled in for one class alone gives it away too
    known = column.notna().to_numpy()
    codes, y = pd.factorize(column[known], sort=True)[0], y[known]
    # Ties are shuffled, since files are often sorted by the target.
    ordered = y[np.lexsort((np.random.default_rng(0).random(len(y)), codes))]
    if is_numeric(y):
        ranks = pd.Series(ordered).rank().to_numpy()
        return 1 - np.mean(np.diff(ranks) ** 2) / (2 * ranks.var()) if ranks.var() else 0.0
    shares = np.bincount(y) / len(y)
    changes, needed = np.count_nonzero(np.diff(ordered)), np.count_nonzero(shares) - 1
    expected = len(y) * (1 - shares @ shares) - needed
    return float(1 - (changes - needed) / expected) if expected > 3 else 0.0
