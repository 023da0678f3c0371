"""Lineages as databases write them, and the name that each has at a rank."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
RANK_OF = {
    **{rank: rank for rank in RANKS},
    **{rank[0]: rank for rank in RANKS},
    **dict.fromkeys(("superkingdom", "sk"), "domain"),
}
UNASSIGNED = "Unassigned"
Lineage: TypeAlias = dict[str, str]  # rank to name, from the highest rank down; never changed

_DOMAIN, _KINGDOM, _PHYLUM, _CLASS, _ORDER, _FAMILY, _GENUS, _SPECIES, _END = range(9)
_SEPARATOR = re.compile(r"[;|]|[,.](?= ?[a-z](?:__|:))")  # R turns the others into points
_PREFIX = re.compile(r"(?:tax=)?(sk|[a-zA-Z])(?:__|:|_(?=[A-Z][a-z]))|D_\d+__|__")
_CONFIDENCE = re.compile(r" ?\([\d.]+%?\)$")
_DOMAINS = "Bacteria|Archaea|Eukaryota|Eukarya|Viruses"
_KINGDOMS = "Fungi|Metazoa|Animalia|Plantae|Viridiplantae"
_IS_DOMAIN = re.compile(rf"(?:\S*\d )?({_DOMAINS})")  # SILVA puts an accession before it
_LOOKS_LIKE_LINEAGE = re.compile(
    rf"(?:^|[;|] ?)(?:sk|[dkpcofgs]|D_\d+)__|\b[dk]:\w.*,p:|\b[dk]_\w+\|[kp]_"
    rf"|^(?=.*[;|].*[;|]).*(?:{_DOMAINS}|{_KINGDOMS}|[A-Z][a-z]{{3,}}(?:aceae|ales))\"?[(;|]"
)
# The codes of nomenclature fix these endings. Planctomycetes has been a phylum and a class.
_ENDINGS = {
    _KINGDOM: re.compile(rf"{_KINGDOMS}|[A-Z][a-z]+virae"),
    _PHYLUM: re.compile(r"[A-Z][a-z]+ota"),
    _CLASS: re.compile(r"(?!Plancto)[A-Z][a-z]+mycetes"),
    _ORDER: re.compile(r"[A-Z][a-z]+ales"),
    _FAMILY: re.compile(r"[A-Z][a-z]+aceae"),
    _SPECIES: re.compile(r"(?!.* (?:group|clade|complex|cluster|sensu)\b)\[?[A-Z][a-z]+]? [a-z].+"),
}
_BETWEEN_RANKS = re.compile(
    r"[a-z].*|.*(?: (?:sub)?(?:group|clade|complex|divisions?)|mycotina|idae|ineae|ati)"
)
_FORMAL = re.compile(r"(?:Candidatus )?\[?[A-Z][a-z]+]?")
_ROOT = re.compile(r"root|life|biota|cellular organisms", re.I)
_BLANK = re.compile(r"\W*|n/?a|nan|null|none|others?|bacterium|no (?:blast )?hits?", re.I)
_VAGUE = re.compile(
    r"\b(?:un[a-z]+ed|unknown|metagenomes?|incertae sedis|ambiguous taxa|environmental samples?)\b",
    re.I,
)


def rank_named(text: str) -> str:
    if rank := RANK_OF.get(text.strip().lower()):
        return rank
    raise InputError(f"`--rank {text}` is not a rank.\nGive one of: {', '.join(RANKS)}.")


def looks_like_lineage(text: str) -> bool:
    return _LOOKS_LIKE_LINEAGE.search(text) is not None


@lru_cache(maxsize=2**16)
def is_placeholder(name: str) -> bool:
    """Such as `gut metagenome`. `Bacillaceae unclassified` says where it belongs, and is a name."""
    if _BLANK.fullmatch(name) or _ROOT.fullmatch(name) or name.lower().startswith("uncultured"):
        return True
    rest, found = _VAGUE.subn("", name)
    return found > 0 and not any(w[0].isupper() and w.lower() not in RANKS for w in rest.split())


def lineage_of(steps: Iterable[tuple[str | None, str]], above: Lineage | None = None) -> Lineage:
    """The lineage of these ranks and names, from the top down. None stands for any other rank."""
    lineage = dict(above or {})
    for rank, name in steps:
        if not lineage and (domain := _IS_DOMAIN.fullmatch(name)):
            lineage["domain"] = domain[1]  # databases also call it a kingdom, or give it no rank
        elif rank and rank not in lineage and not is_placeholder(name):
            lineage[rank] = name
    if "genus" in lineage and lineage.get("species", "")[:1].islower():
        lineage["species"] = f"{lineage['genus']} {lineage['species']}"  # an epithet alone
    return lineage


def parse_lineages(texts: Iterable[str]) -> list[Lineage]:
    """Read `k__Fungi; p__Ascomycota`, `k__Bacteria|p__Firmicutes` or `Bacteria;Firmicutes`."""
    return list(map(_parse, texts))


def bare_name(step: str) -> str:
    """`Bacillus subtilis` for `s__Bacillus_subtilis(98)`."""
    return _read_step(step)[1]


def names_at(lineages: Sequence[Lineage], rank: str) -> tuple[list[str], list[Decision]]:
    """The name of each lineage's taxon at `rank`, and what was decided about shared names."""
    upwards = RANKS[RANKS.index(rank) :: -1] if rank != "domain" else RANKS[:2]
    taxa, parents = [], defaultdict(set)
    for lineage in lineages:
        held = (at for at in upwards if at in lineage)
        lowest, above = next(held, ""), next(held, "")
        name, parent = lineage.get(lowest, UNASSIGNED), lineage.get(above, "")
        taxa.append((lowest, name, parent))
        parents[lowest, name].add(parent)
    shared = [taxon for taxon, under in parents.items() if len(under - {""}) > 1]
    apart = {(at, name) for at, name in shared if not _is_scientific(name)}

    def label(lowest: str, name: str, parent: str) -> str:
        whole = f"{name} ({parent})" if parent and (lowest, name) in apart else name
        is_known = lowest in (rank, "") or rank in RANKS[:2] or "unclassified" in name.lower()
        return whole if is_known else f"unclassified {whole}"

    notes = []
    if split := sorted(name for _, name in apart):
        what = f"Kept apart by the taxon above them: {listed(split)}."
        notes.append(Decision(what, "They are no scientific names, and stand under several taxa."))
    if joined := sorted(name for at, name in shared if at == rank and (at, name) not in apart):
        notes.append(
            Decision(f"Taken as one {rank} each, whatever their parent: {listed(joined)}.")
        )
    return [label(*taxon) for taxon in taxa], notes


def _is_above_species(name: str) -> bool:
    return bool(_FORMAL.fullmatch(name)) and not is_placeholder(name)


def _is_scientific(name: str) -> bool:
    return bool(_FORMAL.fullmatch(name) or _ENDINGS[_SPECIES].fullmatch(name))


@lru_cache(maxsize=2**15)  # the files of a folder repeat each other's lineages
def _parse(text: str) -> Lineage:
    steps = [_read_step(step) for step in _SEPARATOR.split(text.strip().rstrip(";"))]
    if any(letter for letter, _ in steps):
        return lineage_of((RANK_OF.get(letter), name) for letter, name in steps)
    names = [name for _, name in steps]
    top = next((at for at, name in enumerate(names) if _IS_DOMAIN.fullmatch(name)), 0)
    return lineage_of(_ranked([name for name in names[top:] if not _ROOT.fullmatch(name)]))


@lru_cache(maxsize=2**16)
def _read_step(step: str) -> tuple[str, str]:
    """The letter of its rank, or "", and the name."""
    step = _CONFIDENCE.sub("", step.strip()).strip('"')
    prefix = _PREFIX.match(step)
    letter, name = ((prefix[1] or "").lower(), step[prefix.end() :]) if prefix else ("", step)
    return letter, name.replace("_", " ").strip('" ')


def _ranked(names: list[str]) -> list[tuple[str, str]]:
    """Names whose form shows their rank take it, and the others fill the ranks between."""
    ranked: list[tuple[int, str]] = []
    waiting: list[str] = []
    above = -1
    for at, name in enumerate(names):
        rank = _rank_shown(name)
        is_misplaced = (
            (rank == _PHYLUM and len(waiting) > 3)
            or (  # Lepiota is a genus
                rank == _SPECIES and any(map(_is_above_species, names[at + 1 :]))
            )
        )
        if rank > above and not is_misplaced:
            ranked += [*_between(waiting, above, rank), (rank, name)]
            above, waiting = rank, []
        else:
            waiting.append(name)
    return [(RANKS[rank], name) for rank, name in ranked + _between(waiting, above, _END)]


@lru_cache(maxsize=2**16)
def _rank_shown(name: str) -> int:
    if _IS_DOMAIN.fullmatch(name):
        return _DOMAIN
    shown = (rank for rank, ending in _ENDINGS.items() if ending.fullmatch(name))
    return -1 if _VAGUE.search(name) else next(shown, -1)


def _between(names: list[str], above: int, below: int) -> list[tuple[int, str]]:
    """Ranks for the names between two known ranks. NCBI lists more steps than there are ranks."""
    if not names:
        return []
    free = list(range(_KINGDOM if above < 0 else max(above + 1, _PHYLUM), below))
    if below == _END and _is_above_species(names[-1]):
        free = free[:-1]
    if len(names) > len(free):
        names = [name for name in names if not _BETWEEN_RANKS.fullmatch(name)] or names
    elif above == _DOMAIN and names[0].endswith((" group", "ati")):
        names = names[1:]
    if below < _SPECIES and (above < 0 or len(names) > len(free)):
        return list(zip(reversed(free), reversed(names), strict=False))[::-1]
    return list(zip(free, names, strict=False))
