"""The columns that say which taxon a row is about, and what follows from them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, field
from enum import IntEnum

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.data.vocabulary import words_of
from inoculum.io.numbers import is_number
from inoculum.io.taxa.lineages import (
    RANK_OF,
    RANKS,
    UNASSIGNED,
    Lineage,
    bare_name,
    lineage_of,
    looks_like_lineage,
    parse_lineages,
    rank_named,
)
from inoculum.io.taxa.profile import Profile, TaxaFile, heading_key
from inoculum.io.taxa.totals import own_amounts

AS_IT_STANDS = "`--layout rows` takes each row as a sample."
FEATURE = re.compile(r"(?i:asv|z?otu|sv|esv)[ _.-]?\d+|[ACGTN]{50,}")
HASH = re.compile(r"[0-9a-f]{32}")

_FEATURE_HEADING = re.compile(
    r"(?:z?otu|asv)(?:s|id|number)?|featureid|representativesequence|otuname"
)
_TAXON_HEADINGS = ("taxon", "taxa", "taxonname", "taxname", "cladename")
_NCBI_HEADINGS = ("taxonomyid", "taxid", "taxonid", "ncbitaxid")
_READS = {"count", "counts", "read", "reads", "readcount", "n", "freq", "frequency", "hits"}
_SHARES = {
    "abundance",
    "abund",
    "relabund",
    "pct",
    "percent",
    "percentage",
    "proportion",
    "fraction",
    "share",
    "ratio",
    "ra",
}
_QUALIFIERS = {"rel", "relative", "est", "estimated", "new", "total", "number", "num", "of", "raw"}
_SAMPLED_ROWS = 40


class Evidence(IntEnum):
    """How surely a table counts taxa. A column of species may as well name the cultures tested."""

    WEAK, FAIR, CERTAIN = range(3)


@dataclass(frozen=True)
class Labels:
    """Each field is the name of a column, if the table has one for it."""

    feature: str | None
    name: str | None
    lineage: str | None
    level: str | None  # the rank of each row
    ncbi_id: str | None
    lineage_ranks: str | None  # the rank of each step in `lineage`
    ranks: dict[str, str] = field(default_factory=dict)
    evidence: Evidence = Evidence.WEAK

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*filter(None, astuple(self)[:6]), *self.ranks.values()]))

    def in_rows(self, cells: pd.DataFrame) -> Vector:
        """Which rows have any label."""
        return (cells[self.columns].to_numpy(object) != "").any(axis=1)

    def placed(self, cells: pd.DataFrame) -> Vector:
        """Which rows have a place in the tree of taxa."""
        columns = list(filter(None, [self.lineage, self.level, self.ncbi_id]))
        return (cells[columns].to_numpy(object) != "").any(axis=1)


def find_labels(file: TaxaFile) -> Labels | None:
    if file.options.layout == "rows":
        return None
    cells, headings = file.cells, file.headings
    some = cells.iloc[:: 1 + len(cells) // _SAMPLED_ROWS].to_numpy(object).T
    filled = {name: list(filter(None, column)) for name, column in zip(cells, some, strict=True)}
    texts = {name: held for name, held in filled.items() if held and not is_number(held[-1])}

    def holding(suits: Callable[[str], object], share: float = 0.5) -> str | None:
        found = (
            n for n, held in texts.items() if sum(map(bool, map(suits, held))) > share * len(held)
        )
        return next(found, None)

    def headed(*keys: str) -> str | None:
        return next((headings[key] for key in keys if key in headings), None)

    ranks = {
        RANK_OF[key]: name for key, name in headings.items() if len(key) > 2 and key in RANK_OF
    }
    ranks = {rank: ranks[rank] for rank in RANKS if rank in ranks}
    stated = headed("taxonomy", "lineage", "consensuslineage")
    lineage = stated if stated and any(";" in cell for cell in filled[stated]) else None
    lineage = lineage or holding(looks_like_lineage, 0.2)
    if lineage in ranks.values() and not any(";" in cell for cell in texts.get(lineage, ())):
        lineage = None  # single names with their prefix
    declared = headed(*filter(_FEATURE_HEADING.fullmatch, headings))
    if file.taxonomy:
        known = (name for name, held in filled.items() if file.taxonomy.keys() & held)
        declared = next((name for name in known if name == declared or name in texts), declared)
    feature = declared or holding(FEATURE.fullmatch) or holding(HASH.fullmatch)
    ncbi_id = headed(*_NCBI_HEADINGS)
    level = headed("rank", "taxonomylvl", "level", "taxrank")
    if level and not any(map(_rank_in, filled[level])):
        level = None
    name = headed(*_TAXON_HEADINGS, *["name"] * bool(ncbi_id or level), "organism")
    name = None if name == lineage else name
    if not (feature or name or lineage or ranks or ncbi_id):
        return None

    is_named = headed(*_TAXON_HEADINGS) or holding(FEATURE.fullmatch)
    if declared or lineage or file.is_declared or "taxonomyid" in headings:
        evidence = Evidence.CERTAIN
    else:
        evidence = Evidence.FAIR if is_named or len(ranks) > 3 or ncbi_id else Evidence.WEAK
    lineage = lineage or (stated if level and name else None)
    steps = headed("ranklineage")
    labels = Labels(feature, name, lineage, name and level, ncbi_id, steps, ranks, evidence)
    is_target = heading_key(file.options.target or "") in map(heading_key, labels.columns)
    return None if is_target else labels


def heads_taxa(header: Iterable[str]) -> bool:
    """Whether the rows below are surely taxa. One that sums others may then be their clade."""
    keys = set(map(heading_key, header))
    is_tree = {"rank", "taxonomy", "name"} <= keys or keys & {"taxonomyid", "taxlevel", "cladename"}
    return bool(is_tree or any(map(_FEATURE_HEADING.fullmatch, keys)))


def amount_kind(heading: str) -> int:
    """2 for a heading such as `Read count`, 1 for `rel. abundance` or `value`, and else 0."""
    words = set(words_of(heading)) - _QUALIFIERS
    if re.search(r"\d", heading) or not words <= _READS | _SHARES | {"value"}:
        return 0
    return 1 if is_share(heading) or "value" in words else 2 * bool(words)


def is_share(heading: str) -> bool:
    return "%" in heading or bool((_SHARES | {"rel", "relative"}) & set(words_of(heading)))


def row_names(labels: Labels, cells: pd.DataFrame) -> pd.Series:
    """What the file calls each row."""
    ranks = list(labels.ranks.values())
    if column := labels.feature or labels.name or labels.lineage or (len(ranks) == 1 and ranks[0]):
        names = cells[column]
    else:
        names = _joined_ranks(labels, cells) if ranks else cells[labels.ncbi_id]
    return names.where(names != "", cells[labels.ncbi_id] if labels.ncbi_id else UNASSIGNED)


def lineages_in(labels: Labels, cells: pd.DataFrame) -> list[Lineage] | None:
    if labels.lineage and labels.lineage_ranks:
        pairs = zip(cells[labels.lineage_ranks], cells[labels.lineage], strict=True)
        return [
            lineage_of(zip(map(_rank_in, ranks.split(";")), names.split(";"), strict=False))
            for ranks, names in pairs
        ]
    if labels.level and labels.name:
        above = parse_lineages(_clades(labels, cells)) if labels.lineage else [{}] * len(cells)
        ranks = map(_rank_in, cells[labels.level])
        return list(map(_down_to, above, ranks, cells[labels.name]))
    if labels.lineage and len(labels.ranks) < 4:
        return parse_lineages(_clades(labels, cells))
    return parse_lineages(_joined_ranks(labels, cells)) if labels.ranks else None


def profile_of(
    file: TaxaFile, labels: Labels, cells: pd.DataFrame, amounts: pd.DataFrame
) -> Profile:
    """The profile of these rows, in which no read counts twice."""
    notes: tuple[Note, ...] = ()
    if (
        labels.ncbi_id
        and (unclassified := cells[labels.ncbi_id].isin(("0", "0.0")).to_numpy()).any()
    ):
        cells, amounts = cells[~unclassified], amounts[~unclassified]
        notes = (Decision("Unclassified reads, with the ID 0, are not counted."),)
    form = "taxpasta" if heading_key(labels.ncbi_id or "") == "taxonomyid" else "feature table"
    lineages, rank = lineages_in(labels, cells), None
    kept = np.ones(len(cells), bool)
    if labels.level and not (labels.ncbi_id and labels.lineage):
        levels = np.array([_rank_in(cell) or "" for cell in cells[labels.level]])
        if not labels.ncbi_id or _repeat_by_rank(amounts, levels):
            rank = _chosen_rank(file, levels)
            kept = levels == rank
            left = f"Rows of other ranks than {rank} are left out: {listed(amounts.index[~kept])}."
            notes += () if kept.all() else (Decision(left),)
            form = form if labels.ncbi_id else "table of taxa"
        else:
            what = "Each row was taken to hold its own reads alone."
            notes += (Decision(what, "The higher ranks hold fewer than the lower ones."),)
            lineages = None
    elif lineages is not None and not labels.feature:
        own, nesting = own_amounts(amounts, _clades(labels, cells), file.path)
        if own is not amounts or labels.ncbi_id:
            kept = own.any(axis=1).to_numpy()
            rank = next((r for r in RANKS[::-1] if any(r in one for one in lineages)), None)
        amounts, notes = own, notes + nesting
    elif labels.ncbi_id and not labels.feature:
        _refuse_clade_sums(file, cells[labels.ncbi_id].to_numpy(), amounts)
    if lineages is not None:
        lineages = [one for one, is_kept in zip(lineages, kept, strict=True) if is_kept]
    return Profile(form, amounts[kept], lineages, rank, notes=notes)


def _rank_in(cell: str) -> str | None:
    return RANK_OF.get(cell.strip(". ").lower())


def _joined_ranks(labels: Labels, cells: pd.DataFrame) -> pd.Series:
    """The columns of ranks as one lineage, without the ranks that are empty."""
    steps = [
        [f"{rank[0]}__{bare_name(cell)};" if cell else "" for cell in cells[name].tolist()]
        for rank, name in labels.ranks.items()
    ]
    return pd.Series(["".join(row)[:-1] for row in zip(*steps, strict=True)], cells.index, object)


def _clades(labels: Labels, cells: pd.DataFrame) -> list[str]:
    """Each row's steps from the top down, as far as the row's own taxon."""
    if not labels.lineage:
        return _joined_ranks(labels, cells).tolist()
    clades = cells[labels.lineage].tolist()
    if not (labels.name and labels.ncbi_id):
        return clades
    pairs = list(zip(clades, cells[labels.name].tolist(), strict=True))
    if 2 * sum(clade.rstrip(";").endswith(name) for clade, name in pairs) > len(pairs):
        return clades
    return [f"{clade.rstrip(';')};{name}".lstrip(";") for clade, name in pairs]


def _down_to(above: Lineage, rank: str | None, name: str) -> Lineage:
    if rank is None or not name:
        return above
    higher = RANKS[: RANKS.index(rank)]
    return lineage_of([(rank, name)], {at: above[at] for at in above if at in higher})


def _repeat_by_rank(amounts: pd.DataFrame, levels: Vector) -> bool:
    """Whether there is one rank, or each rank counts the reads of the next again."""
    if len(set(levels)) == 1:
        return bool(levels[0])
    # Not every taxon has a kingdom.
    held = [rank for rank in RANKS if rank != "kingdom" and rank in levels]
    sums = np.array([amounts[levels == rank].sum() for rank in held]).reshape(-1, amounts.shape[1])
    falls = (sums[:-1] >= 0.95 * sums[1:]).all()
    return bool(
        len(held) > 1 and falls and (len(held) > 2 or np.allclose(sums[0], sums[1], rtol=1e-3))
    )


def _chosen_rank(file: TaxaFile, levels: Vector) -> str:
    held = [rank for rank in RANKS if rank in levels]
    wanted = rank_named(file.options.rank) if file.options.rank else None
    if not held:
        raise InputError(f"{file.path} gives no row a rank such as Species.\nCheck its ranks.")
    return wanted if wanted in held else held[-1]


def _refuse_clade_sums(file: TaxaFile, ids: Vector, amounts: pd.DataFrame) -> None:
    """Root or bacteria outweigh all else, and rows repeat, as a parent does its only child."""
    largest = ids[amounts.sum(axis=1).to_numpy().argmax()] if len(ids) else ""
    deep = amounts[amounts.sum(axis=1) > 20 * amounts.shape[1]]
    if largest in ("1", "2", "131567") and deep.duplicated().any():
        raise InputError(
            f"{file.path} seems to count each read at every rank, and has no lineages to undo "
            "that.\nWrite it again with taxpasta's --add-name, --add-rank and --add-lineage."
        )
