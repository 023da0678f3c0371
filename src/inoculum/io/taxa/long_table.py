"""A row for each sample and taxon, as R's and pandas' melting functions and taxpasta write it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Decision, listed
from inoculum.data.vocabulary import (
    likeness_to_time,
    names_a_batch,
    names_a_replicate,
    names_an_identifier,
    words_of,
)
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.numbers import parse_numbers
from inoculum.io.taxa.labels import (
    AS_IT_STANDS,
    Evidence,
    amount_kind,
    find_labels,
    profile_of,
    row_names,
)
from inoculum.io.taxa.profile import Profile, TaxaFile, holds_numbers, is_row_numbers, passed_over
from inoculum.io.taxa.totals import without_totals

_SAMPLE_WORDS = {"sample", "samples", "sampleid", "file", "barcode", "library"}


def read_long_table(file: TaxaFile) -> Profile | None:
    labels = find_labels(file)
    if labels is None:
        return None
    cells = file.cells
    others = cells.columns.difference(labels.columns, sort=False).tolist()
    numbered = [
        name
        for name in others[:1] + others[-1:]
        if is_row_numbers(cells[name]) and cells[name].is_unique
    ]
    rest = [name for name in others if name not in numbered]
    value = _value_column(cells, rest)
    if value is None:
        return None
    cells = cells[labels.in_rows(cells) | cells[value].str.contains(r"\d")]
    if cells.empty:
        return None
    taxa = _numbered(cells, labels.columns)
    rest = [name for name in rest if name != value and not _is_another_amount(cells[name])]
    sample = next(filter(_names_a_sample, rest), None)
    keys = _sample_keys(cells, rest, sample, taxa)
    if not keys or (samples := _numbered(cells, keys)).max() + 1 == len(cells):
        return None
    signs = bool(sample) + bool(amount_kind(value)) + _names_reads(value)
    if labels.evidence + signs < Evidence.CERTAIN and not _are_shares(
        file, cells[[value]], samples
    ):
        return None  # perhaps a measurement on cultures of one species each

    check_size(file.path, (taxa.max() + 1) * (samples.max() + 1), MAX_CELLS, "cells")
    names = row_names(labels, cells)
    values = file.amounts(cells[[value]].set_axis(names)).to_numpy()[:, 0]
    grid = np.zeros((taxa.max() + 1, samples.max() + 1))
    np.add.at(grid, (taxa, samples), values)
    known = [name for name in rest if _is_fixed_by(cells[name], samples)]
    facts = cells[known].iloc[_firsts(samples)].reset_index(drop=True)
    named = keys == [sample]
    facts = facts.set_index(sample) if named else facts
    amounts = pd.DataFrame(grid, names.iloc[_firsts(taxa)], facts.index)
    rows = cells.iloc[_firsts(taxa)]
    kept, totals = without_totals(amounts, "row", labels.placed(rows))
    profile = profile_of(file, labels, rows[kept], amounts[kept])

    notes = [
        Decision(
            f"The rows with the same {listed(keys)} were taken as one sample, with the amounts in "
            f"'{value}'. A taxon that a sample does not list is 0.",
            change=AS_IT_STANDS,
        ),
        *passed_over("they describe no sample", (n for n in others if n not in (value, *known))),
    ]
    if repeats := _repeats(samples, taxa):
        notes.append(Decision(f"{repeats} rows repeat a sample's taxon, and were added to it."))
    return replace(profile, samples=facts, notes=(*notes, *totals, *profile.notes), named=named)


def _value_column(cells: pd.DataFrame, names: list[str]) -> str | None:
    """The column that is headed like amounts, or else the only one of numbers that can be."""
    if headed := [name for name in names if amount_kind(name) and holds_numbers(cells[name])]:
        return max(headed, key=amount_kind)
    if len(names) > 20:
        return None
    placing = (likeness_to_time, names_a_batch, names_a_replicate, names_an_identifier)
    measured = [n for n in names if holds_numbers(cells[n]) and not any(f(n) for f in placing)]
    return measured[0] if len(measured) == 1 else None


def _sample_keys(
    cells: pd.DataFrame, names: list[str], sample: str | None, taxa: Vector
) -> list[str]:
    """The column that names samples, with as few others as keep a taxon from repeating in one."""
    keys = [sample] if sample else []
    repeats = _repeats(_numbered(cells, keys), taxa) if keys else _repeats(taxa * 0, taxa)
    # Columns with few values come first: one with a value for each row would explain any repeat.
    for name in sorted(set(names) - {sample}, key=lambda n: (cells[n].nunique(), names.index(n))):
        if not repeats:
            break
        samples = _numbered(cells, [*keys, name])
        if (left := _repeats(samples, taxa)) < repeats and samples.max() + 1 < len(cells) * 0.9:
            keys, repeats = [*keys, name], left
    return sorted(keys, key=names.index)


def _names_a_sample(name: str) -> bool:
    words = set(words_of(name)) - {"id", "name", "no", "number", "code"}
    return bool(words) and words <= _SAMPLE_WORDS


def _names_reads(name: str) -> bool:
    """Unlike `count`, which may be of colonies."""
    return bool({"read", "reads", "abundance"} & set(words_of(name)))


def _are_shares(file: TaxaFile, values: pd.DataFrame, samples: Vector) -> bool:
    sums = parse_numbers(values, file.path, file.options).groupby(samples).sum()
    return any(np.allclose(sums, whole, rtol=0.015) for whole in (1, 100))


def _is_another_amount(cells: pd.Series) -> bool:
    return bool(amount_kind(str(cells.name))) and holds_numbers(cells)


def _numbered(cells: pd.DataFrame, names: list[str]) -> Vector:
    """A number for each row, the same where these columns agree, in order of appearance."""
    return cells.groupby(names, sort=False).ngroup().to_numpy()


def _firsts(numbers: Vector) -> Vector:
    return np.unique(numbers, return_index=True)[1]


def _repeats(samples: Vector, taxa: Vector) -> int:
    return len(taxa) - len(pd.unique(samples * (taxa.max() + 1) + taxa))


def _is_fixed_by(cells: pd.Series, numbers: Vector) -> bool:
    codes = pd.factorize(cells)[0]
    return bool((codes == codes[_firsts(numbers)][numbers]).all())
