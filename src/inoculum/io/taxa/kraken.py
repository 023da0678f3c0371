"""Reports in Kraken's style: a line for every taxon at every rank, each below its parent.

A line has a share, the reads of the clade and of the taxon itself, perhaps other counts, the rank
and the taxon's ID in either order, and the indented name.
"""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.io.numbers import is_number
from inoculum.io.taxa.lineages import RANK_OF, RANKS, Lineage, lineage_of
from inoculum.io.taxa.profile import COMMENTS, Profile, TaxaFile, sample_name
from inoculum.io.taxa.totals import summed_children

# G1 lies below a genus. Kraken 1 writes a dash for such ranks; Kraken 2.1.3 may lose the letter.
_RANK = re.compile(r"[URDKPCOFGS]?\d{0,2}|-|[a-z][a-z ]+")
_READ = re.compile(r"[CU]\t[^\t]+\t(?:\d+|.*\(taxid \d+\))\t[\d|]+\t\w+:\d+.*")


class SingleReadsError(InputError):
    """The file has a line for each read."""


@dataclass(frozen=True, slots=True)
class _Line:
    cells: list[str]
    rank: str | None
    name: str
    indent: int
    is_unclassified: bool


def read_kraken(file: TaxaFile) -> Profile | None:
    if file.head and _READ.fullmatch("\t".join(file.head[0])):
        raise SingleReadsError(
            f"{file.path} lists Kraken's single reads, without their lineages.\n"
            "Give the report that Kraken writes beside it."
        )
    if not _is_report(file.head):
        if any("taxReads" in row for row in file.head):
            raise InputError(
                f"{file.path} is a KrakenUniq report whose columns were changed, or it is empty.\n"
                "Give the report as KrakenUniq wrote it."
            )
        return None
    preamble, lines = _read_lines(file)
    samples = _sample_columns(preamble) or {file.sample: 1}
    columns = [1, *samples.values(), *(at + 1 for at in samples.values())]
    if any(max(columns) >= len(line.cells) - 3 for line in lines):
        raise InputError(f"{file.path} lacks columns that its header names.\nCopy it again.")
    texts = [[line.cells[at] for at in [2, *columns]] for line in lines]
    names = [line.name for line in lines]
    reads = file.amounts(pd.DataFrame(texts, names, [at + 1 for at in [2, *columns]], object))
    values = np.nan_to_num(reads.to_numpy())
    used = np.array([not line.is_unclassified for line in lines]) & (values[:, 1] > 0)
    lines, values = [line for line, kept in zip(lines, used, strict=True) if kept], values[used]

    parents = _parents(lines, values[:, 1], values[:, 0])
    clade, own = np.hsplit(values[:, 2:], 2)
    own, notes = _checked(clade, own, parents, lines, file.path)
    if (reads.to_numpy()[~used] > 0).any():
        notes += (Decision("Reads that Kraken left unclassified are not counted."),)
    notes += (COMMENTS,) if preamble else ()
    has_reads = np.flatnonzero(own.any(axis=1))
    lineages = _lineages(lines, parents)
    amounts = pd.DataFrame(own[has_reads], columns=list(samples))
    return Profile("Kraken", amounts, [lineages[at] for at in has_reads], "species", notes=notes)


def _is_report(head: list[list[str]]) -> bool:
    """A table of measurements may have such columns by chance, but it has a header and no root."""
    lines = [line for row in head if (line := _line(row))]
    if not lines or not all(is_number(cell.rstrip("%")) for cell in lines[0].cells[:3]):
        return False
    if any(map(_opens_a_report, lines[:2])):
        return True
    is_ranked = any(line.rank and not is_number(line.name) for line in lines)
    return _line(head[0]) is not None and is_ranked  # filtered by rank


def _opens_a_report(line: _Line) -> bool:
    """Whether it is Kraken's taxon 0 or 1, by both name and number, beside a rank."""
    taxon = {"unclassified": "0", "root": "1"}.get(line.name.lower())
    cells = [cell.strip().removesuffix(".0") for cell in line.cells[-3:-1]]
    return taxon in cells and not all(map(str.isdigit, cells))


def _line(row: list[str]) -> _Line | None:
    while row and not row[-1].strip():
        row = row[:-1]
    if len(row) < 6 or not row[1].strip()[:1].isdigit():
        return None
    rank, taxon = row[-3].strip().removesuffix(".0"), row[-2].strip().removesuffix(".0")
    if not taxon.isdigit():
        rank, taxon = taxon, rank  # KrakenUniq
    if not (taxon.isdigit() and _RANK.fullmatch(rank)):
        return None
    name = row[-1].strip()
    is_unclassified = rank == "U" or (
        taxon == "0" and name != "root" and rank.lower() not in RANK_OF
    )
    indent = len(row[-1]) - len(row[-1].lstrip())
    return _Line(row, RANK_OF.get(rank.lower()), name, indent, is_unclassified)


def _read_lines(file: TaxaFile) -> tuple[list[list[str]], list[_Line]]:
    """The rows above the report, and its lines."""
    preamble, lines = [], []
    for row in file.rows:
        if line := _line(row):
            lines.append(line)
        elif lines or (is_number(row[0]) and len(row) > 2):
            raise InputError(
                f"{file.path}: '{' '.join(row).strip()[:80]}' is not a line of a Kraken report.\n"
                "Copy the report again, as Kraken wrote it."
            )
        else:
            preamble.append([cell.strip() for cell in row])
    if not lines or sum(line.name == "root" for line in lines) > 1:
        raise InputError(
            f"{file.path} is not one Kraken report.\nKeep each in a file, and give their folder."
        )
    return preamble, lines


def _sample_columns(preamble: list[list[str]]) -> dict[str, int]:
    """Where each sample has its clade's reads, in reports that KrakenTools has combined."""
    header = preamble[-1] if preamble else []
    columns = {name[:-4]: at for at, name in enumerate(header) if at > 2 and name.endswith("_all")}
    files = {
        row[0][1:]: sample_name(PureWindowsPath(row[1]).name)
        for row in preamble
        if len(row) > 1 and re.fullmatch(r"#S\d+", row[0])
    }
    named = {files.get(name) or files.get(f"S{name}") or name: at for name, at in columns.items()}
    return named if len(named) == len(columns) else columns


def _parents(lines: list[_Line], clade: Vector, own: Vector) -> Vector:
    """The parent of a line is the last one that is indented less.

    Spreadsheets trim the indentation, and filters leave lines without their parent. Then it is the
    last line of a higher rank whose clade still has room for the reads.
    """
    is_indented = any(line.indent for line in lines)
    is_tree = is_indented and lines[0].name == "root"
    reads, room = clade.tolist(), (clade - own).tolist()
    depth = [RANKS.index(line.rank) if line.rank else -1 for line in lines]

    def holds(parent: int, at: int) -> bool:
        if is_indented and lines[parent].indent >= lines[at].indent:
            return False
        is_higher = not lines[at].rank or depth[parent] < depth[at]
        return is_tree or (is_higher and room[parent] >= reads[at])

    parents = [-1] * len(lines)
    for at in range(1, len(lines)):
        parent = at - 1
        while parent >= 0 and not holds(parent, at):
            parent = parents[parent]
        parents[at] = parent
        if parent >= 0:
            room[parent] -= reads[at]
            depth[at] = max(depth[at], depth[parent])
    return np.array(parents, int)


def _checked(
    clade: Matrix, own: Matrix, parents: Vector, lines: list[_Line], path: Path
) -> tuple[Matrix, tuple[Note, ...]]:
    """Each taxon's own reads, with those of any lines that were removed below it."""
    missing = clade - own - summed_children(clade, parents)
    # Bracken cuts each line's estimate to whole reads, and gives higher taxa none of their own.
    children = np.bincount(parents + 1, minlength=len(lines) + 1)[1:, None]
    is_estimate = not own[children[:, 0] > 0].any()
    is_off = (np.abs(missing) > children * is_estimate).any(axis=1)
    has_root = bool(lines) and lines[0].name == "root"
    strays = np.flatnonzero(parents < 0)[1:].tolist() if has_root else []
    if wrong := np.flatnonzero(is_off & (missing < 0).any(axis=1)).tolist() + strays:
        raise InputError(
            f"{path} does not add up at {listed(lines[at].name for at in wrong)}: a clade has "
            "fewer reads than its lines.\nCopy the report again, as Kraken wrote it."
        )
    if not is_off.any():
        return own, ()
    last_branch = [len(lines) - 1]
    while last_branch[-1] > 0:
        last_branch.append(parents[last_branch[-1]])
    if has_root and is_off[last_branch].sum() == is_off.sum():
        raise InputError(
            f"{path} is cut short: it ends {missing[is_off].sum():.0f} reads short of its total.\n"
            "Copy the report again, as Kraken wrote it."
        )
    finding = Finding(
        "totals-disagree",
        f"{path.name} lacks the lines for {missing[is_off].sum():.0f} of its reads.",
        "They count under the lowest taxon that is listed.",
    )
    return own + missing * is_off[:, None], (finding,)


def _lineages(lines: list[_Line], parents: Vector) -> list[Lineage]:
    lineages: list[Lineage] = []
    for line, parent in zip(lines, parents.tolist(), strict=True):
        above = lineages[parent] if parent >= 0 else {}
        is_step = line.rank or not above
        lineages.append(lineage_of([(line.rank, line.name)], above) if is_step else above)
    return lineages
