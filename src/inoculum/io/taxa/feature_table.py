"""Tables of features by samples: QIIME 2's, DADA2's, and Rank, Taxonomy, Name."""

import re
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.core.options import TableOptions
from inoculum.data.vocabulary import parse_duration, unit_in
from inoculum.io.numbers import is_number
from inoculum.io.tables.times import looks_like_times
from inoculum.io.taxa.profile import (
    RANKS,
    Lineage,
    Profile,
    parse_lineage,
    rank_named,
    read_amounts,
)
from inoculum.io.text import find_column, name_key

_FEATURE = re.compile(r"#?(?:otu|asv|zotu)(?:-?id)?|#?feature-?id|taxon|taxa")
_TIME_COLUMN = {"d": "day", "h": "hour", "min": "minute", "week": "week", "month": "month"}
_SHARE = re.compile(r"ratio|proportion|percent|%", re.IGNORECASE)


def read_feature_rows(cells: pd.DataFrame, path: Path, options: TableOptions) -> Profile | None:
    taxonomy = find_column(cells, "taxonomy") or find_column(cells, "Consensus Lineage")
    rank, name = find_column(cells, "rank"), find_column(cells, "name")
    if taxonomy and rank and name:
        return _read_ranked(cells, rank, taxonomy, name, path, options)
    first = next((name for name in cells if _FEATURE.fullmatch(name_key(name))), cells.columns[0])
    ranks = {rank: column for rank in RANKS if (column := find_column(cells, rank))}
    has_lineages = bool(taxonomy) and cells[taxonomy].iloc[:20].str.contains(";").any()
    is_listed = _FEATURE.fullmatch(name_key(first)) or has_lineages or len(ranks) > 3
    if not is_listed or not cells[first].is_unique:
        return None
    others = cells.columns.difference([first, taxonomy, *ranks.values()], sort=False)
    columns = _amount_columns(cells[others])
    if not columns or len(others) - len(columns) > 1:
        return None

    lineages = None
    if taxonomy or cells[first].iloc[:20].str.contains(";").any():
        lineages = [parse_lineage(text) for text in cells[taxonomy or first]]
    elif ranks:
        steps = [
            rank[0] + "__" + cells[c].str.replace(r"^\w__", "", regex=True)
            for rank, c in ranks.items()
        ]
        lineages = [parse_lineage(";".join(row)) for row in zip(*steps, strict=True)]
    amounts = read_amounts(cells.set_index(first)[columns], path, options)
    times = _times(columns, need_unit=True)
    return Profile("feature table", amounts, lineages, samples=times, is_course=not times.empty)


def read_levels(cells: pd.DataFrame, path: Path, options: TableOptions) -> Profile | None:
    """A sample in each row, a lineage in each column, and then any metadata."""
    taxa = [name for name in cells.columns[1:] if name[1:3] == "__" or name.count(";") > 1]
    if not taxa:
        return None
    unassigned = [name for name in cells.columns[1:] if name.startswith("Unassigned")]
    taxa = list(dict.fromkeys(taxa + unassigned))
    samples = cells.set_index(cells.columns[0])
    if cells.columns[0].lower() != "index" or not samples.index.is_unique:
        return None
    amounts = read_amounts(samples[taxa], path, options).T
    lineages = [parse_lineage(name) for name in taxa]
    return Profile("QIIME 2", amounts, lineages, samples=samples.drop(columns=taxa))


def _read_ranked(
    cells: pd.DataFrame, rank: str, taxonomy: str, name: str, path: Path, options: TableOptions
) -> Profile:
    """Rows of several ranks count the same reads again, so those of one rank are taken."""
    ranks = cells[rank].map(name_key).str.strip(".")
    held = [known for known in RANKS if (ranks == known).any()]
    wanted = rank_named(options.rank) if options.rank else None
    chosen = wanted if wanted in held else next(reversed(held), None)
    columns = _amount_columns(cells.drop(columns=[rank, taxonomy, name]))
    if chosen is None or not columns:
        raise InputError(
            f"{path} needs a rank such as Species in '{rank}', and a column of counts for each "
            "sample.\nCheck that it was saved whole."
        )
    columns = [column for column in columns if not _SHARE.search(column)] or columns
    rows = cells[ranks == chosen]
    lineages = [
        _higher_ranks(text, chosen) | {chosen: taxon or "Unassigned"}
        for text, taxon in zip(rows[taxonomy], rows[name], strict=True)
    ]
    amounts = read_amounts(rows.set_index(name)[columns], path, options)
    times = _times(columns, need_unit=False)
    others = cells.loc[ranks != chosen, name]
    note = Decision(f"Rows of other ranks than {chosen} are left out: {listed(others)}.")
    notes = (note,) if len(others) else ()
    return Profile("table of taxa", amounts, lineages, chosen, times, notes, not times.empty)


def _higher_ranks(text: str, rank: str) -> Lineage:
    higher = RANKS[: RANKS.index(rank)]
    return {at: name for at, name in parse_lineage(text).items() if at in higher}


def _amount_columns(cells: pd.DataFrame) -> list[str]:
    def holds_amounts(name: str) -> bool:
        filled = [cell for cell in cells[name].iloc[:50] if cell]
        is_sum = name_key(name) in ("total", "sum", "totalcount", "confidence")
        return not is_sum and (not filled or any(map(is_number, filled)))

    return list(filter(holds_amounts, cells))


def _times(headings: list[str], *, need_unit: bool) -> pd.DataFrame:
    """A column of times, if every heading states one: `Day 3`, `count 3rd day`, `24h` or `3`."""
    bare = [
        re.sub(r"total|counts?|reads|[()\[\]]", "", h, flags=re.I).strip(" _-") for h in headings
    ]
    spans = [parse_duration(text) for text in bare]
    if not all(spans) or len(set(spans)) < max(2, len(spans)):
        return pd.DataFrame()
    if need_unit and not looks_like_times(pd.Series(bare)):
        return pd.DataFrame()
    return pd.DataFrame(
        {_TIME_COLUMN.get(unit_in(bare[-1]) or "", "time"): bare}, headings, dtype=str
    )
