"""The formats of taxa, and the one way in: files of any of them become a row for each sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note
from inoculum.core.options import TableOptions
from inoculum.data.roles import total_of
from inoculum.io.content import suffix_of
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.taxa.biom import read_artifact, read_biom, unpacked
from inoculum.io.taxa.bracken import read_bracken
from inoculum.io.taxa.feature_table import read_feature_rows, read_levels
from inoculum.io.taxa.kraken import read_kraken
from inoculum.io.taxa.metaphlan import read_metaphlan
from inoculum.io.taxa.profile import Profile, merge_at, parse_lineage, rank_named, sample_name
from inoculum.io.text import find_column, read_frame

_BY_SUFFIX: dict[str, Callable[[Path], Profile]] = {".biom": read_biom, ".qza": read_artifact}
# Each returns None for cells that are not in its format.
_BY_CELLS = (read_kraken, read_bracken, read_metaphlan, read_levels, read_feature_rows)

SUFFIXES = (*_BY_SUFFIX, ".report", ".kreport", ".kreport2", ".k2report", ".bracken", ".profile")
HEADINGS = ("#OTU ID", "#clade_name", "clade_name")  # these mark a header below comments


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
    profiles = {path: one for path in files if (one := _read_profile(path, options, cells_of))}
    if not profiles:
        if options.rank or options.taxonomy:
            raise InputError(f"{data} names no lineages.\nLeave out `--rank` and `--taxonomy`.")
        return None
    if not options.taxonomy:
        return _merged(profiles, data, options)
    taxonomy = Path(options.taxonomy)
    profiles = {path: _with_taxonomy(one, taxonomy, options) for path, one in profiles.items()}
    return replace(_merged(profiles, data, options), files=(*profiles, taxonomy))


def _read_profile(
    path: Path, options: TableOptions, cells_of: Callable[[Path], pd.DataFrame]
) -> Profile | None:
    if suffix_of(path) in _BY_SUFFIX:
        return _BY_SUFFIX[suffix_of(path)](path)
    cells = cells_of(path)
    return next(filter(None, (reader(cells, path, options) for reader in _BY_CELLS)), None)


def _with_taxonomy(profile: Profile, path: Path, options: TableOptions) -> Profile:
    if suffix_of(path) == ".qza":
        with unpacked(path, "taxonomy.tsv") as file:
            cells = read_frame(file, options)
    else:
        cells = read_frame(path, replace(options, sheet=None))
    column = find_column(cells, "taxon") or find_column(cells, "taxonomy")
    known = dict(zip(cells.iloc[:, 0], cells[column], strict=True)) if column else {}
    absent = [feature for feature in profile.amounts.index if feature not in known]
    if len(absent) == len(profile.amounts):
        raise InputError(
            f"{path} gives no Taxon for the table's features.\n"
            "Use the taxonomy that was made from this feature table."
        )
    lineages = [parse_lineage(known.get(feature, "")) for feature in profile.amounts.index]
    lack = f"{len(absent)} features are not in {path.name}, and count as Unassigned."
    notes = (Finding("features-without-taxonomy", lack),) if absent else ()
    return replace(profile, lineages=lineages, notes=profile.notes + notes)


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
    blocks = [merge_at(profile, rank, path) for path, profile in profiles.items()]
    taxa = pd.Index(dict.fromkeys(name for block in blocks for name in block.index), dtype=str)
    if taxa.empty or not all(block.shape[1] for block in blocks):
        raise InputError(f"{data} lists no taxon or no sample.\nCheck the run that wrote it.")
    check_size(data, len(taxa) * sum(block.shape[1] for block in blocks), MAX_CELLS, "cells")
    blocks = [block.reindex(taxa, fill_value=0.0).T for block in blocks]
    amounts = pd.concat(blocks, ignore_index=True).astype(float)

    facts = [_sample_facts(one, path, data, bool(others)) for path, one in profiles.items()]
    samples = pd.concat(facts, ignore_index=True).fillna("").astype(str)
    amounts.columns = [f"{name} (taxon)" if name in samples else name for name in taxa]
    is_whole = not (amounts % 1 > 0).any(axis=None) or total_of(amounts) is not None
    roles = dict.fromkeys(amounts, "part" if is_whole else "amount")
    if "sample" in samples:
        roles["sample"] = "identifier"
    kind = f"taxa at the rank of {rank}" if rank else "features"
    hint = "`--rank` merges them." if rank is None and first.lineages else ""
    read = Decision(f"Read {len(taxa)} {kind} ({first.format}).", change=hint)
    notes = dict.fromkeys(note for profile in profiles.values() for note in profile.notes)
    return Taxa(pd.concat([samples, amounts], axis=1), roles, tuple(profiles), (read, *notes))


def _sample_facts(profile: Profile, path: Path, data: Path, among_others: bool) -> pd.DataFrame:
    """Headings that are times make the file a batch; any others name the samples."""
    headings = profile.amounts.columns
    facts = profile.samples.reindex(headings).reset_index(drop=True)
    if profile.is_course:
        return (
            facts.assign(batch=sample_name(path.name))[["batch", *facts]] if among_others else facts
        )
    facts = facts.rename(columns={"sample": "sample (metadata)"})
    if among_others and path.parent != data:
        facts["folder"] = path.parent.relative_to(data).as_posix()
    facts.insert(0, "sample", headings)
    return facts
