"""Bracken's estimates: one sample, or several that its own script has combined, at one rank."""

from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.taxa.profile import RANK_OF_LETTER, Profile, read_amounts, sample_name
from inoculum.io.text import find_column


def read_bracken(cells: pd.DataFrame, path: Path, options: TextOptions) -> Profile | None:
    name, level = find_column(cells, "name"), find_column(cells, "taxonomy_lvl")
    if name is None or level is None:
        return None
    samples = {column: sample_name(column[:-4]) for column in cells if column.endswith("_num")}
    if reads := find_column(cells, "new_est_reads"):
        samples = {reads: sample_name(path.name)}
    rank = RANK_OF_LETTER.get(cells[level].iloc[0][:1].lower())
    if not samples or rank is None:
        raise InputError(
            f"{path} lacks Bracken's estimated reads or their rank.\n"
            "Copy the file again, as Bracken wrote it."
        )
    amounts = read_amounts(cells.set_index(name)[list(samples)], path, options)
    lineages = [{rank: taxon} for taxon in cells[name]]
    return Profile("Bracken", amounts.rename(columns=samples), lineages, rank)
