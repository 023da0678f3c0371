"""A taxon in each row and a sample in each column: QIIME 2, taxpasta, and most people's own."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.notes import Decision
from inoculum.data.vocabulary import (
    likeness_to_time,
    names_a_condition,
    names_an_identifier,
    parse_duration,
    unit_in,
)
from inoculum.io.numbers import parse_numbers
from inoculum.io.taxa.labels import (
    AS_IT_STANDS,
    Evidence,
    amount_kind,
    find_labels,
    is_share,
    profile_of,
    row_names,
)
from inoculum.io.taxa.profile import (
    Profile,
    TaxaFile,
    heading_key,
    holds_numbers,
    is_row_numbers,
    passed_over,
)
from inoculum.io.taxa.totals import without_totals

_TIME_COLUMN = {"d": "day", "h": "hour", "min": "minute", "week": "week", "month": "month"}
_OF_THE_FEATURE = re.compile(
    r"confidence|consensus|size|(?:seq|sequence)?length|(?:percent|perc)?identity|pident|evalue"
    r"|bitscore|prevalence|mean|average|sd|idlineage|(?:boot(?:strap)?|tax)(?:kingdom|phylum|class"
    r"|order|family|genus|species)?"
)


def read_feature_rows(file: TaxaFile) -> Profile | None:
    labels = find_labels(file)
    if labels is None:
        return None
    cells = file.cells
    others = cells.columns.difference(labels.columns, sort=False).tolist()
    first = cells.columns[0]
    counter = [name for name in {first, cells.columns[-1]} if is_row_numbers(cells[name])]
    columns = _amount_columns(cells, [name for name in others if name not in counter])
    is_free = first in others and (first not in columns or names_an_identifier(first))
    is_named = labels.feature or labels.name or labels.ncbi_id
    if is_free and not is_named and labels.evidence > Evidence.WEAK and cells[first].is_unique:
        labels, others = replace(labels, feature=first), others[1:]
        columns = [name for name in columns if name != first]
    names = row_names(labels, cells)
    if labels.evidence < Evidence.CERTAIN and not names.is_unique:
        return None  # the classes of samples
    texts = [name for name in others if name not in (*columns, *counter)]
    if not columns or not _count_taxa(file, columns, texts, labels.evidence):
        return None

    amounts = file.amounts(cells[columns].set_axis(names))
    rows, row_totals = without_totals(amounts, "row", labels.placed(cells))
    rows &= amounts.notna().to_numpy().any(axis=1) | labels.in_rows(cells)
    samples, column_totals = without_totals(amounts.T, "column")
    profile = profile_of(file, labels, cells[rows], amounts.loc[rows, samples])
    notes = profile.notes + row_totals + column_totals
    notes += passed_over("they hold no sample", (name for name in others if name not in columns))
    if labels.evidence < Evidence.CERTAIN:
        what = "Each row was taken as a taxon, and each column of numbers as a sample."
        notes += (Decision(what, "The numbers look like reads or shares.", AS_IT_STANDS),)
    columns = profile.amounts.columns.tolist()
    if len(columns) == 1 and (amount_kind(columns[0]) or heading_key(columns[0]) == "total"):
        return replace(
            profile, amounts=profile.amounts.set_axis([file.sample], axis=1), notes=notes
        )
    times = _times(columns, need_unit=not labels.level)
    if not times.empty:
        notes += (Decision("The headings were taken as the times of one batch."),)
    return replace(profile, samples=times, notes=notes, named=times.empty)


def _amount_columns(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """Where the same reads are given as counts and as shares, the counts."""
    names = [name for name in names if not _OF_THE_FEATURE.fullmatch(heading_key(name))]
    top = cells.iloc[:50]
    names = [name for name in names if holds_numbers(top[name])]
    if names and all(map(amount_kind, names)):
        return [max(reversed(names), key=amount_kind)]
    counts = [name for name in names if not is_share(name)]
    return counts if len(counts) >= len(names) / 3 else names


def _count_taxa(file: TaxaFile, columns: list[str], others: list[str], evidence: Evidence) -> bool:
    """Whether the columns are samples, and not properties of the organisms in the rows."""
    # A sample may be called `pH 4` or `low pH`, and `day 3`.
    headings = [name for name in [*columns, *others] if not re.search(r"\d", name)]
    conditions = [name for name in headings if names_a_condition(name)]
    if any(likeness_to_time(name) > 2 for name in headings) or len(conditions) == 1:
        return False
    if evidence == Evidence.CERTAIN:
        return True
    values = parse_numbers(file.cells[columns], file.path, file.options).to_numpy()
    if len(others) > 2 * evidence or (values < 0).any() or len(values) < 2:
        return False
    values = np.nan_to_num(values)
    if any(np.allclose(values.sum(axis=0), whole, rtol=0.015) for whole in (1, 100)):
        return True
    is_whole = not (values % 1).any()
    are_alike = all(re.search(r"\d", name) or amount_kind(name) for name in columns)
    if evidence == Evidence.FAIR:
        return is_whole or are_alike
    # Reads span orders of magnitude, and stay below what plate counts reach.
    like_reads = is_whole and 100 <= values.max() < 1e7 and values.min() <= values.max() / 20
    return bool(like_reads and (are_alike or (len(columns) > 2 and values.min() == 0)))


def _times(headings: list[str], *, need_unit: bool) -> pd.DataFrame:
    """A column of times, if every heading states one: `Day 3`, `count 3rd day`, `24h` or `3`."""
    bare = [
        re.sub(r"total|counts?|reads|[()\[\]]", "", h, flags=re.I).strip(" _-") for h in headings
    ]
    spans = [parse_duration(text) for text in bare]
    if not all(spans) or len(set(spans)) < max(2, len(spans)):
        return pd.DataFrame()
    # D1 might as well be a well or a donor.
    if need_unit and not all(unit_in(text) and not re.match(r"\D\d", text) for text in bare):
        return pd.DataFrame()
    return pd.DataFrame(
        {_TIME_COLUMN.get(unit_in(bare[-1]) or "", "time"): bare}, headings, dtype=str
    )
