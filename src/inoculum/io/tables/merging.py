"""Making one table of several files, and one column of many rare taxa."""

from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.data.part_roles import total_of
from inoculum.data.table import Table
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.tables.sheet import Sheet
from inoculum.io.taxa.profile import Profile, merge_at, rank_named, sample_name
from inoculum.io.text import find_column, name_key

OTHER = "Other"


def merge_profiles(profiles: dict[Path, Profile], data: Path, options: TableOptions) -> Sheet:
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
    hint = "; `--rank` merges them" if rank is None and first.lineages else ""
    notes = [f"Read {len(taxa)} {kind} ({first.format}){hint}."]
    notes += dict.fromkeys(note for profile in profiles.values() for note in profile.notes)
    return Sheet(pd.concat([samples, amounts], axis=1), data, roles, tuple(profiles), tuple(notes))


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


def stack_sheets(sheets: list[Sheet], folder: Path) -> Sheet:
    """Tables of one kind, one below the other. Each file is a batch unless it names its own."""
    names = {name_key(name): name for sheet in reversed(sheets) for name in sheet.cells}
    shared = set.intersection(*({name_key(name) for name in sheet.cells} for sheet in sheets))
    if len(shared) < len(names) / 2:
        raise InputError(
            f"The tables in {folder} have different columns.\n"
            "Give one file, or a folder with a table of the same kind for each batch."
        )
    blocks = [sheet.cells.rename(columns=lambda name: names[name_key(name)]) for sheet in sheets]
    for block, sheet in zip(blocks, sheets, strict=True):
        if block.columns.has_duplicates:
            raise InputError(f"{sheet.path} has two columns of one name.\nRename one of them.")
        if find_column(block, "batch") is None:
            name = sheet.path.relative_to(folder).with_suffix("").as_posix()
            block.insert(0, names.get("batch", "batch"), name)
    cells = pd.concat(blocks, ignore_index=True).fillna("")
    notes = tuple(note for sheet in sheets for note in sheet.notes)
    starts = accumulate(map(len, blocks), initial=0)
    marks = [
        sheet.marks.assign(row=sheet.marks["row"] + start)
        for sheet, start in zip(sheets, starts, strict=False)
        if sheet.marks is not None
    ]
    files = tuple(file for sheet in sheets for file in sheet.files)
    return Sheet(cells, folder, {}, files, notes, pd.concat(marks) if marks else None)


def commonest_parts(table: Table, top: int, path: Path) -> list[str]:
    """The `top` parts with the largest mean share, so that deep samples count no more."""
    if top < 1 or not table.roles.parts:
        raise InputError(
            f"`--top` needs a number from 1 up, and taxa or other parts of a whole in {path}.\n"
            "If they were not recognised, name them with `--role` FIRST:LAST=part."
        )
    parts = table.frame[list(table.roles.parts)]
    shares = parts.div(parts.sum(axis=1), axis=0).mean().drop(OTHER, errors="ignore")
    return shares.sort_values(ascending=False, kind="stable").index[:top].tolist()


def with_other(sheet: Sheet, amounts: pd.DataFrame, kept: list[str]) -> Sheet:
    """Replace the columns of `amounts` by those `kept`, and the sum of the rest as Other."""
    rest = amounts.drop(columns=kept)
    if rest.columns.difference([OTHER]).empty:
        return sheet
    cells = sheet.cells.drop(columns=[*amounts, OTHER], errors="ignore")
    cells = pd.concat(
        [cells, sheet.cells[kept], rest.sum(axis=1, skipna=False).rename(OTHER)], axis=1
    )
    cells.attrs = sheet.cells.attrs
    roles = {name: role for name, role in sheet.roles.items() if name in cells}
    note = f"{len(rest.columns.difference([OTHER]))} rarer taxa were added up as {OTHER}."
    marks = sheet.marks
    if marks is not None:
        merged = marks[marks["column"].isin(rest.columns)]
        marks = pd.concat([marks, merged[["row"]].assign(column=OTHER)])
        marks = marks.drop_duplicates(["row", "column"])
    return replace(
        sheet,
        cells=cells,
        marks=marks,
        roles=roles | dict.fromkeys([*kept, OTHER], "part"),
        notes=(*sheet.notes, note),
    )
