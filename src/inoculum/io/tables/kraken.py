"""Kraken2 reports: one sample, with a line for every taxon at every rank."""

import re
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.content import opened, read_text
from inoculum.io.tables.taxa import RANK_OF_LETTER, RANKS, Lineage, Profile, sample_name

# Share, reads in the clade, the taxon's own reads, perhaps two minimizer counts, rank, ID, name.
_LINE = r" *\d+[.,]\d+\t\d{1,15}\t(\d{1,15})\t(?:\d+\t\d+\t)?([URDKPCOFGS])(\d*)\t\d+\t *(.+)"


def is_kraken(path: Path) -> bool:
    with opened(path) as stream:
        return re.search(_LINE.encode(), stream.readline(1000)) is not None


def read_kraken(path: Path, options: TextOptions) -> Profile:
    """Takes the reads of each taxon itself, since those of its clade include all lower lines."""
    reads, lineages, unclassified = [], [], 0
    lineage: Lineage = {}
    for number, text in enumerate(read_text(path, options).split("\n"), 1):
        if not text.strip():
            continue
        line = re.fullmatch(_LINE, text.rstrip())
        if not line:
            raise InputError(
                f"{path}: line {number} is not a line of a Kraken2 report.\n"
                "Copy the report again, as Kraken2 wrote it."
            )
        own, letter, sublevel, name = line.groups()
        rank = RANK_OF_LETTER.get(letter.lower())
        kept = RANKS[: RANKS.index(rank) + bool(sublevel)] if rank else ()
        lineage = {higher: lineage[higher] for higher in kept if higher in lineage}
        if rank and not sublevel:
            lineage[rank] = name
        if letter == "U":
            unclassified += int(own)
        elif int(own):
            reads.append(float(own))
            lineages.append(lineage)
    note = ("Reads that Kraken2 left unclassified are not counted.",) if unclassified else ()
    amounts = pd.DataFrame({sample_name(path.name): reads}, dtype=float)
    return Profile("Kraken2", amounts, lineages, "species", notes=note)
