"""MetaPhlAn profiles, single or merged: a line for every clade at every rank."""

from pathlib import Path

import pandas as pd

from inoculum.core.options import TextOptions
from inoculum.io.taxa.profile import Profile, parse_lineage, read_amounts, sample_name
from inoculum.io.text import find_column, name_key

_NOT_SAMPLES = {"ncbitaxid", "cladetaxid", "additionalspecies"}


def read_metaphlan(cells: pd.DataFrame, path: Path, options: TextOptions) -> Profile | None:
    named = [name for name in cells if name_key(name).lstrip("#") == "cladename"]
    first = next(iter(named), cells.columns[0])
    if not named and not cells[first].iloc[:200].str.match(r"[kd]__[^|]+\|[a-z]__").any():
        return None
    single = find_column(cells, "relative_abundance")
    columns = [name for name in cells.columns.drop(first) if name_key(name) not in _NOT_SAMPLES]
    columns = [single] if single else columns
    clades = cells[~cells[first].str.startswith("#")].set_index(first)
    amounts = read_amounts(clades[columns], path, options).fillna(0)
    amounts = amounts.groupby(level=0, sort=False).sum()
    amounts.columns = [sample_name(path.name if len(columns) == 1 else name) for name in columns]

    # A clade's amount includes those of its children, so only what they leave over is its own.
    parents = pd.Index([clade.rpartition("|")[0] for clade in amounts.index])
    children = amounts.groupby(parents).sum().reindex(amounts.index, fill_value=0)
    own = (amounts - children).round(8)
    own = own.mask((children > 0) & (own < 1e-3), 0)  # rounding
    own = own[own.any(axis=1)]
    return Profile("MetaPhlAn", own, [parse_lineage(clade) for clade in own.index], "species")
