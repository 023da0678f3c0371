"""Kraken2 reports: one sample, with a line for every taxon at every rank, and no header."""

import re
from itertools import dropwhile
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision
from inoculum.core.options import TextOptions
from inoculum.io.numbers import is_number
from inoculum.io.taxa.profile import (
    RANK_OF_LETTER,
    RANKS,
    Lineage,
    Profile,
    read_amounts,
    sample_name,
)
from inoculum.io.text import read_rows

_CODE = re.compile(r"[URDKPCOFGS]\d*")


def read_kraken(cells: pd.DataFrame, path: Path, options: TextOptions) -> Profile | None:
    """Takes the reads of each taxon itself, since those of its clade include all lower lines."""
    if not _is_line(cells.iloc[0].tolist()) or not is_number(cells.columns[0]):
        return None
    rows = ([cell.strip() for cell in row if cell] for row in read_rows(path, options).rows)
    lines = list(dropwhile(lambda row: not any(map(is_number, row[:1])), filter(None, rows)))
    for line in lines:
        if not _is_line(line):
            raise InputError(
                f"{path}: '{' '.join(line)[:80]}' is not a line of a Kraken2 report.\n"
                "Copy the report again, as Kraken2 wrote it."
            )
    classified = [line for line in lines if line[-3] != "U"]
    own = pd.DataFrame(
        {"reads": [line[2] for line in classified]}, [line[-1] for line in classified], dtype=str
    )
    reads = read_amounts(own, path, options).set_axis([sample_name(path.name)], axis=1)
    has_reads = (reads.iloc[:, 0] != 0).tolist()
    lineages = [one for one, kept in zip(_lineages(classified), has_reads, strict=True) if kept]
    note = Decision("Reads that Kraken2 left unclassified are not counted.")
    notes = (note,) if len(classified) < len(lines) else ()
    return Profile("Kraken2", reads.loc[has_reads], lineages, "species", notes=notes)


def _is_line(row: list[str]) -> bool:
    """Share, the clade's reads, own reads, perhaps two minimizer counts, rank, ID and name."""
    return (
        len(row) in (6, 8)
        and bool(_CODE.fullmatch(row[-3]))
        and is_number(row[-2])
        and is_number(row[0])
    )


def _lineages(lines: list[list[str]]) -> list[Lineage]:
    """Lines come parent first. A code such as G1 lies below the genus, with no rank of its own."""
    lineages: list[Lineage] = [{}]
    for *_, code, _, name in lines:
        rank, is_between = RANK_OF_LETTER.get(code[0].lower()), len(code) > 1
        kept = RANKS[: RANKS.index(rank) + is_between] if rank else ()
        above = {higher: taxon for higher, taxon in lineages[-1].items() if higher in kept}
        lineages.append(above | {rank: name} if rank and not is_between else above)
    return lineages[1:]
