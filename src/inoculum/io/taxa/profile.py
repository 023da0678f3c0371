"""Amounts of taxa in samples, whichever pipeline counted them, and merging them at a rank."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Note
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import GAP
from inoculum.io.text import parse_numbers

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
RANK_OF_LETTER = {rank[0]: rank for rank in RANKS}
Lineage: TypeAlias = dict[str, str]  # rank to name, from the highest rank down

_NO_NAME = re.compile(
    r"|na|unassigned|unidentified|unknown|unclassified|uncultured.*|metagenome", re.I
)
_FILE_TAIL = re.compile(
    r"(?:[._-](?:kraken2?|k2|k?report2?|bracken|metaphlan\d?|profiled?|metagenome|txt|tsv|csv|xlsx"
    r"|out|biom|gz))+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Profile:
    """`amounts` has a feature in each row and a sample in each column, and counts each read once.

    `rank` is the one to merge at unless the user asks for another; None keeps the features.
    `samples` holds the text that the file itself gives about each.
    """

    format: str
    amounts: pd.DataFrame
    lineages: list[Lineage] | None = None
    rank: str | None = None
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[Note, ...] = ()
    is_course: bool = False  # the samples are the times of one batch


def read_amounts(cells: pd.DataFrame, path: Path, options: TextOptions) -> pd.DataFrame:
    """Numbers that are not negative, with NaN for gaps. The index names the rows in messages."""
    amounts = parse_numbers(cells, path, options, "\t")  # so 1.234 among whole reads is in doubt
    texts = cells.to_numpy(object)
    for row, column in np.argwhere(~(amounts.to_numpy() >= 0) & (texts != "")):
        if not GAP.fullmatch(texts[row, column]):
            raise InputError(
                f"{path}: '{texts[row, column]}', for {cells.index[row]} in column "
                f"'{cells.columns[column]}', is not an amount.\nCorrect it, or empty the cell."
            )
    return amounts


def sample_name(file_name: str) -> str:
    """`S1` for `S1.kraken2.report.txt`."""
    return _FILE_TAIL.sub("", file_name) or file_name


def parse_lineage(text: str) -> Lineage:
    """Read `k__Fungi; p__Ascomycota`, `k__Bacteria|p__Firmicutes` or `Bacteria;Firmicutes`."""
    lineage = {}
    steps = [step.strip() for step in re.split(r"[;|]", text)]
    for step, by_position in zip(steps, [*RANKS[1:], "", ""], strict=False):
        prefix = re.match(r"([a-zA-Z])__|D_\d+__|__", step)
        rank = RANK_OF_LETTER.get(prefix[1].lower()) if prefix and prefix[1] else by_position
        name = step[prefix.end() :] if prefix else step
        if rank and not _NO_NAME.fullmatch(name):
            lineage[rank] = name.replace("_", " ")
    if "genus" in lineage and lineage.get("species", "")[:1].islower():
        lineage["species"] = f"{lineage['genus']} {lineage['species']}"  # Greengenes
    return lineage


def rank_named(text: str) -> str:
    rank = text.strip().lower()
    if rank not in RANKS and rank not in RANK_OF_LETTER:
        raise InputError(f"`--rank {text}` is not a rank.\nGive one of: {', '.join(RANKS)}.")
    return RANK_OF_LETTER.get(rank, rank)


def merge_at(profile: Profile, rank: str | None, path: Path) -> pd.DataFrame:
    """The amounts with a row for each taxon of `rank`, or for each feature if that is None."""
    lineages = profile.lineages
    if rank is None:
        return profile.amounts.set_axis(_feature_names(profile))
    if lineages is None:
        raise InputError(
            f"{path} does not say which taxon each feature is.\n"
            "Give its `--taxonomy`, or leave out `--rank`."
        )
    held = [name for name in RANKS if any(name in lineage for lineage in lineages)]
    if rank not in held and rank in RANKS[:2] and set(RANKS[:2]) & set(held):
        rank = held[0]  # bacteria are a kingdom in some databases and a domain in others
    if rank not in held and held and RANKS.index(rank) < RANKS.index(held[0]):
        raise InputError(f"{path} names no {rank}.\nGive `--rank` one of: {', '.join(held)}.")
    names = pd.Index([_name_at(lineage, rank) for lineage in lineages], dtype=str)
    return profile.amounts.groupby(names, sort=False).sum(min_count=1)


def _name_at(lineage: Lineage, rank: str) -> str:
    if rank in lineage:
        return lineage[rank]
    above = [lineage[higher] for higher in RANKS[: RANKS.index(rank)] if higher in lineage]
    return f"unclassified {above[-1]}" if above else "Unassigned"


def _feature_names(profile: Profile) -> list[str]:
    """The features' own names, apart from hashes and whole lineages, which nobody can read."""
    features = [str(name) for name in profile.amounts.index]
    names = features.copy()
    for at, lineage in enumerate(profile.lineages or []):
        lowest = next(reversed(lineage.values()), "Unassigned")
        if re.fullmatch(r"[0-9a-f]{32}", names[at]):
            names[at] = f"{lowest} {names[at][:8]}"
        elif re.search(r";|__", names[at]):
            names[at] = lowest
    uses = Counter(names)
    return [name if uses[name] == 1 else whole for name, whole in zip(names, features, strict=True)]
