"""Profiles in MetaPhlAn's style, which Kraken also writes: a line for every clade at every rank."""

import re

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.io.delimited import rectangle
from inoculum.io.numbers import is_number
from inoculum.io.taxa.lineages import is_placeholder, looks_like_lineage, parse_lineages
from inoculum.io.taxa.profile import (
    COMMENTS,
    Profile,
    TaxaFile,
    heading_key,
    holds_numbers,
    passed_over,
    sample_name,
)
from inoculum.io.taxa.totals import check_shares, own_amounts, without_totals
from inoculum.io.text import distinct_names

_BARRED = re.compile(r"[a-z]__?[^|;]+\|[a-z]__?")
_TOP = re.compile(r"[a-z]__?[A-Z]")
_NOT_SAMPLES = {"ncbitaxid", "cladetaxid", "additionalspecies"}
_LONG = {"sample", "sampleid", "samplename"}


def read_metaphlan(file: TaxaFile) -> Profile | None:
    if not _is_profile(file.head):
        return None
    rows = [list(map(str.strip, row)) for row in file.rows]
    start = next((at for at, row in enumerate(rows) if _is_clade(row)), None)
    if start is None:
        return None
    header = _header(rows[:start])
    if _LONG & set(map(heading_key, header[1:])):
        return None
    clades = [row for row in rows[start:] if not row[0].startswith("#")]
    grid = rectangle([header, *clades], file.path)
    grid = grid[:, (grid != "").any(axis=0)]
    cells = pd.DataFrame(grid[1:, 1:], grid[1:, 0], distinct_names(list(grid[0, 1:])), object)
    shares = [name for name in cells if heading_key(name) == "relativeabundance"]
    columns = shares or [name for name in cells if _is_sample(name, cells[name])]
    if not columns or (not header and len(columns) > 1):
        raise InputError(
            f"{file.path} has no column of amounts, or several and no header.\n"
            "Give each sample's column a name in the first row."
        )
    amounts = file.amounts(cells[columns]).fillna(0)
    if amounts.index.has_duplicates:
        amounts = amounts.groupby(level=0, sort=False).sum()
    amounts.columns = [file.sample] if len(columns) == 1 else list(map(sample_name, columns))
    kept, totals = without_totals(amounts, "row", amounts.index.str.contains("__"))
    amounts = amounts[kept]
    own, notes = own_amounts(amounts, amounts.index.tolist(), file.path, is_usual=True)
    own = own[own.any(axis=1)]
    notes += totals + (check_shares(own, 100, file.path) if shares and own.sum().max() > 2 else ())
    notes += passed_over("they hold no sample", cells.columns.difference(columns, sort=False))
    notes += (COMMENTS,) if len(rows) > len(clades) + bool(header) else ()
    return Profile("MetaPhlAn", own, parse_lineages(own.index), "species", notes=notes)


def _is_profile(head: list[list[str]]) -> bool:
    """By its heading, by its bars, or by a lineage where any other table has its header."""
    named = any(heading_key(row[0]) == "cladename" or _BARRED.match(row[0]) for row in head)
    return named or bool(head and _TOP.match(head[0][0]) and any(map(is_number, head[0][1:])))


def _is_clade(row: list[str]) -> bool:
    is_unknown = row[0] and is_placeholder(row[0]) and any(map(is_number, row[1:]))
    return bool(_TOP.match(row[0]) or looks_like_lineage(row[0]) or is_unknown)


def _header(above: list[list[str]]) -> list[str]:
    """MetaPhlAn 2 puts a line `#SampleID` below the names of merged samples."""
    rows = [row for row in above if any(row[1:])]
    named = [row for row in rows if heading_key(row[0]) == "cladename"]
    return (named or [row for row in rows if row[0] != "#SampleID"] or rows or [[]])[-1]


def _is_sample(name: str, cells: pd.Series) -> bool:
    return heading_key(name) not in _NOT_SAMPLES and holds_numbers(cells)
