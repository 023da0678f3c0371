"""What `synthesize` and `compare` take as the real rows of a table."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.core.options import DataOptions
from inoculum.data.roles import naming_columns
from inoculum.data.table import Roles, Table
from inoculum.data.vocabulary import names_a_label
from inoculum.io.text import find_column

FEWEST_ROWS = 3


def real_rows(table: Table) -> Table:
    """The table without synthetic rows and those with no time, if enough is left."""
    roles = table.roles
    untimed = table.frame[roles.time].isna().to_numpy() if roles.time else np.zeros(1, bool)
    real = ~table.synthetic & ~untimed
    if real.sum() < FEWEST_ROWS:
        raise InputError(
            f"{origin_of(table)} has {real.sum()} real rows, and {FEWEST_ROWS} are needed.\n"
            "Give the table of measured samples."
        )
    frame = table.frame[real]
    if not (frame[roles.measures].nunique() > 1).any():
        raise InputError(
            f"No number or category in {origin_of(table)} differs between rows.\n"
            "See how it was read with `inoculum inspect`, and correct that with `--role`."
        )
    left = {"that are synthetic": table.synthetic.sum(), f"with no {roles.time}": untimed.sum()}
    notes = [Decision(f"Rows {kind} are left out: {n:,}.") for kind, n in left.items() if n]
    return replace(table.take(real), notes=(*table.notes, *notes))


def with_names_apart(table: Table, options: DataOptions) -> Table:
    """Columns that only name a batch become identifiers, so are neither made nor scored.

    They are those of a joint batch, and lots or vessels that no two batches share.
    """
    frame, roles = table.frame, table.roles
    given = {find_column(frame, pair.rpartition("=")[0]) for pair in options.role}
    naming = [name for name in naming_columns(roles.batch) if name in roles.categories]
    for name in roles.measures if roles.batch else ():
        if name not in {*given, *naming} and names_a_label(name, is_text=name in roles.categories):
            pairs = frame[[roles.batch, name]].dropna().drop_duplicates()
            if len(pairs) > 2 and (pairs.nunique() == len(pairs)).all():
                naming.append(name)
    naming = [name for name in naming if name != target_of(frame, options)]
    roles = replace(reduce(Roles.without, naming, roles), identifiers=(*roles.identifiers, *naming))
    return replace(table, roles=roles)


def origin_of(table: Table) -> Path:
    return Path(next(iter(table.checksums), "The table"))


def target_of(frame: pd.DataFrame, options: DataOptions) -> str | None:
    return find_column(frame, options.target or "label")
