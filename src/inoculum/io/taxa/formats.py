"""The formats of taxa, and the one way in: files of any of them become a row for each sample."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.roles import total_of
from inoculum.io.content import suffix_of
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.taxa.biom import read_biom
from inoculum.io.taxa.bracken import read_bracken
from inoculum.io.taxa.feature_columns import read_feature_columns
from inoculum.io.taxa.feature_rows import read_feature_rows
from inoculum.io.taxa.kraken import SingleReadsError, read_kraken
from inoculum.io.taxa.labels import HASH
from inoculum.io.taxa.lineages import RANKS, UNASSIGNED, looks_like_lineage, names_at, rank_named
from inoculum.io.taxa.long_table import read_long_table
from inoculum.io.taxa.metaphlan import read_metaphlan
from inoculum.io.taxa.mothur import read_mothur
from inoculum.io.taxa.profile import Profile, TaxaFile, first_rows, heading_key, sample_name
from inoculum.io.taxa.taxonomy import read_taxonomy, with_taxonomy
from inoculum.io.text import read_frame
from inoculum.io.workbook import WORKBOOKS

# Each returns None for a file that is not in its format. The particular come before the general.
READERS: tuple[Callable[[TaxaFile], Profile | None], ...] = (
    read_biom,
    read_kraken,
    read_metaphlan,
    read_mothur,
    read_bracken,
    read_feature_columns,
    read_long_table,
    read_feature_rows,
)
SUFFIXES = (
    *(".biom", ".qza", ".report", ".kreport", ".kreport2", ".k2report", ".breport", ".bracken"),
    *(".profile", ".mpa", ".shared", ".taxonomy", ".count_table", ".summary"),
)
_SIGNS = {"taxon", "taxa", "taxonomy", "taxonomyid", "taxid", "otu", "otuid", "asv"}
HEADINGS = ("#OTU ID",)  # marks a header below comments


@dataclass(frozen=True)
class Taxa:
    """`cells` has a row for each sample: what is known of it as text, then floats for each taxon.

    `roles` holds those that the format declares, and `files` those that were read.
    """

    cells: pd.DataFrame
    roles: dict[str, str]
    files: tuple[Path, ...]
    notes: tuple[Note, ...]


def read_taxa(
    files: Sequence[Path],
    data: Path,
    options: TableOptions,
    cells_of: Callable[[Path], pd.DataFrame],
) -> Taxa | None:
    """Merge those of the `files` of `data` that list taxa; None if none does.

    `cells_of` gives a file's cells as text under their header. It is asked only about files
    that may be plain tables.
    """
    taxonomy_file = Path(options.taxonomy) if options.taxonomy else None
    taxonomy = {}
    if taxonomy_file:
        whole = replace(options, sheet=None)
        taxonomy = read_taxonomy(TaxaFile(taxonomy_file, whole, lambda p: read_frame(p, whole)))
    profiles, others = _read_profiles(TaxaFile(p, options, cells_of, taxonomy) for p in files)
    if not profiles:
        if options.rank or options.taxonomy:
            raise InputError(f"{data} names no lineages.\nLeave out `--rank` and `--taxonomy`.")
        return None
    first = next(iter(profiles.values()))
    for other in others if first.lineages is None else ():
        if not taxonomy_file and (taxonomy := read_taxonomy(other)).keys() & set(
            first.amounts.index
        ):
            taxonomy_file = other.path
    if not taxonomy_file:
        return _merged(profiles, data, options)
    profiles = {path: with_taxonomy(one, taxonomy, taxonomy_file) for path, one in profiles.items()}
    return replace(_merged(profiles, data, options), files=(*profiles, taxonomy_file))


def shows_taxa(path: Path) -> bool:
    """Whether a file begins with lineages or IDs of taxa. Its counts may look like a signal."""
    head = [] if suffix_of(path) in WORKBOOKS else first_rows(path)
    has_heading = any(heading_key(cell) in _SIGNS for row in head[:2] for cell in row[:20])
    return has_heading or any(looks_like_lineage(cell) for row in head[:5] for cell in row[:20])


def _read_profiles(files: Iterable[TaxaFile]) -> tuple[dict[Path, Profile], list[TaxaFile]]:
    """The profiles, and the files that are other tables."""
    profiles, others, refusal = {}, [], None
    for file in files:
        try:
            profile = next(filter(None, (read(file) for read in READERS)), None)
        except SingleReadsError as error:
            refusal = error  # unless the reports lie beside it
            continue
        if profile:
            profiles[file.path] = profile
        else:
            others.append(file)
    if refusal and not profiles:
        raise refusal
    return profiles, others


def _merged(profiles: dict[Path, Profile], data: Path, options: TableOptions) -> Taxa:
    """A row for each sample, and a column for each taxon: 0 where a file does not list it."""
    (first_path, first), *others = profiles.items()
    for path, profile in others:
        if profile.format != first.format:
            raise InputError(
                f"{data} mixes two kinds of file: {first_path.name} ({first.format}) and "
                f"{path.name} ({profile.format}).\nKeep each kind in a folder of its own."
            )
    rank = rank_named(options.rank) if options.rank else first.rank
    names, notes = _taxon_names(profiles, rank) if rank else _feature_names(profiles)
    taxa = pd.Index(dict.fromkeys(names), dtype=str)
    widths = [profile.amounts.shape[1] for profile in profiles.values()]
    if taxa.empty or not all(widths):
        raise InputError(f"{data} lists no taxon or no sample.\nCheck the run that wrote it.")
    check_size(data, len(taxa) * sum(widths), MAX_CELLS, "cells")
    places = np.split(
        taxa.get_indexer(names), np.cumsum([len(p.amounts) for p in profiles.values()])
    )
    blocks = [
        one.amounts.groupby(at).sum(min_count=1).reindex(range(len(taxa)), fill_value=0.0)
        for one, at in zip(profiles.values(), places, strict=False)
    ]
    amounts = pd.DataFrame(np.vstack([block.to_numpy(float).T for block in blocks]))

    facts = [_sample_facts(one, path, data, bool(others)) for path, one in profiles.items()]
    samples = pd.concat(facts, ignore_index=True).fillna("").astype(str)
    amounts.columns = [f"{name} (taxon)" if name in samples else name for name in taxa]
    is_whole = not (amounts % 1 > 0).any(axis=None) or total_of(amounts) is not None
    roles = dict.fromkeys(amounts, "part" if is_whole else "amount")
    if first.named:
        roles["sample"] = "identifier"
    kind = f"taxa at the rank of {rank}" if rank else "features"
    hint = "`--rank` merges them." if rank is None and first.lineages else ""
    read = Decision(f"Read {len(taxa)} {kind} ({first.format}).", change=hint)
    own = dict.fromkeys(note for profile in profiles.values() for note in profile.notes)
    return Taxa(pd.concat([samples, amounts], axis=1), roles, tuple(profiles), (read, *own, *notes))


def _taxon_names(profiles: dict[Path, Profile], rank: str) -> tuple[list[str], list[Note]]:
    """The name at `rank` of each row of each profile."""
    lineages, notes = [], list[Note]()
    higher = set(RANKS[: max(RANKS.index(rank) + 1, 2)])  # a kingdom stands in for a domain
    for path, profile in profiles.items():
        if profile.lineages is None:
            raise InputError(
                f"{path} does not give the lineage of each row.\n"
                "Give its `--taxonomy`, or leave out `--rank`."
            )
        lower = [one for one in profile.lineages if one and higher.isdisjoint(one)]
        if lower and len(lower) == sum(map(bool, profile.lineages)):
            held = [at for at in RANKS if any(at in one for one in lower)]
            raise InputError(f"{path} names no {rank}.\nGive `--rank` one of: {', '.join(held)}.")
        if lower:
            tops = listed(next(iter(one.values())) for one in lower)
            message = f"{path.name} gives no {rank} or higher taxon for {tops}."
            notes.append(Finding("lineage-incomplete", message, "They count as Unassigned."))
        lineages += profile.lineages
    names, decisions = names_at(lineages, rank)
    return names, [*notes, *decisions]


def _feature_names(profiles: dict[Path, Profile]) -> tuple[list[str], list[Note]]:
    """The features' own names, apart from hashes and whole lineages, which nobody can read."""
    features, short, repeated = [], {}, []
    for profile in profiles.values():
        own = profile.amounts.index.astype(str)
        features += own.tolist()
        repeated += own[own.duplicated()].tolist()
        for feature, lineage in zip(own.tolist(), profile.lineages or (), strict=False):
            lowest = next(reversed(lineage.values()), UNASSIGNED)
            if HASH.fullmatch(feature):
                short[feature] = f"{lowest} {feature[:8]}"
            elif re.search(r";|__", feature):
                short[feature] = lowest
    uses = Counter(short.get(feature, feature) for feature in set(features))
    names = [short[name] if name in short and uses[short[name]] == 1 else name for name in features]
    added = Decision(f"Rows of one name were added up: {listed(dict.fromkeys(repeated))}.")
    return names, [added] if repeated else []


def _sample_facts(profile: Profile, path: Path, data: Path, among_others: bool) -> pd.DataFrame:
    """A file whose samples have no names, as in a course of days, is a batch among others."""
    headings = profile.amounts.columns
    facts = profile.samples.reindex(headings).reset_index(drop=True)
    if not profile.named:
        if among_others and "batch" not in facts:
            facts.insert(0, "batch", sample_name(path.name))
        return facts
    facts = facts.rename(columns={"sample": "sample (metadata)"})
    if among_others and path.parent != data:
        facts["folder"] = path.parent.relative_to(data).as_posix()
    facts.insert(0, "sample", headings)
    return facts
