"""Several folders or tables as one study, such as the old runs and the new."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, about, listed
from inoculum.core.options import DataOptions
from inoculum.data.copies import fingerprints
from inoculum.data.reading import FIRST
from inoculum.data.records import RecordSet
from inoculum.data.table import Table
from inoculum.data.vocabulary import name_key
from inoculum.io.content import checksum, file_of
from inoculum.io.records.folders import is_simulated
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.sheet import NameIndex, find_sheet, read_sample_sheet
from inoculum.io.records.study import Listing, list_samples, relabel
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.text import distinct_names, find_column
from inoculum.preprocessing.conditions import with_conditions
from inoculum.preprocessing.loading import are_records, load, load_records, refuse_foreign_options
from inoculum.preprocessing.plan import plan_of
from inoculum.preprocessing.study import reduce_study

# These options are about the columns of a sheet, which one of the folders may lack.
_UNCHOSEN: dict[str, Any] = dict.fromkeys(("target", "group", "time", "samples", "id"))
_UNCHOSEN |= {"where": (), "metadata": ()}


@dataclass(frozen=True)
class Joined:
    """`origin` is what to call the data in a message. `sources` has the name of the folder or
    table of each sample, by its `file` or its row counted from 1; None if there is only one.
    """

    data: RecordSet | Table
    origin: Path
    sources: pd.Series | None = None


def load_joined(parts: Sequence[Any], options: DataOptions) -> Joined:
    if len(parts) == 1:
        return Joined(load(parts[0], options, courses=False), origin_of(parts[0]))
    names = _names(parts)
    if missing := [part for part in parts if isinstance(part, Path) and not file_of(part).exists()]:
        raise InputError(f"{missing[0]} does not exist.\nCheck the path.")
    kinds = [are_records(part, options) for part in parts]
    if len(set(kinds)) > 1:
        raise InputError(
            f"{names[kinds.index(True)]} holds records, and {names[kinds.index(False)]} a table."
            "\nGive data of one kind."
        )
    refuse_foreign_options(options, records=kinds[0])
    origin = Path(" + ".join(name.replace("/", " ") for name in names))
    return (_records if kinds[0] else _tables)(
        dict(zip(names, parts, strict=True)), origin, options
    )


def _names(parts: Sequence[Any]) -> list[str]:
    """As much of each path as tells them apart."""
    paths = [
        part.resolve().parts if isinstance(part, Path) else (f"data {number}",)
        for number, part in enumerate(parts, start=1)
    ]
    depth = 1
    while len({path[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return distinct_names(["/".join(path[-depth:]) for path in paths])


def _records(parts: dict[str, Any], origin: Path, options: DataOptions) -> Joined:
    reduced = [part for part in parts.values() if not isinstance(part, Path) or is_prepared(part)]
    records = _onto(reduced[0], parts, origin, options) if reduced else _raw(parts, origin, options)
    rows = records.samples
    sources = _sources(rows["file"], list(parts))
    kept, notes = _without_copies(fingerprints(records.values), rows["label"], sources)
    groups, more = _groups(rows["group"][kept], rows["label"][kept], sources[kept])
    records = records if kept.all() else records.take(kept)
    counts = sources[kept].value_counts(sort=False)
    joined = Decision(f"Joined {listed(f'{name} ({n} records)' for name, n in counts.items())}.")
    records = replace(
        records,
        samples=records.samples.assign(group=groups.to_numpy()),
        notes=(joined, *notes, *more, *records.notes),
    )
    return Joined(records, origin, sources.set_axis(rows["file"]))


def _raw(parts: dict[str, Path], origin: Path, options: DataOptions) -> RecordSet:
    """They are reduced together, so that the grid is one that all of them cover."""
    listings = {
        name: list_samples(path, replace(options, **_UNCHOSEN)) for name, path in parts.items()
    }
    rows = _described({name: each.samples for name, each in listings.items()}, origin, options)
    files = [source for each in listings.values() for source in each.sources]
    notes = (
        about(name, note)
        for name, each in listings.items()
        for note in (*each.guesses, *each.notes)
    )
    listing = Listing(rows.reset_index(drop=True), [files[at] for at in rows.index], tuple(notes))
    records = reduce_study(listing, options)
    sheets = {name: find_sheet(path) for name, path in parts.items() if path.is_dir()}
    digests = {f"{name}/{path.name}": checksum(path) for name, path in sheets.items() if path}
    records = replace(records, checksums={**records.checksums, **digests})
    return records.as_simulated() if any(map(is_simulated, parts.values())) else records


def _onto(first: Any, parts: dict[str, Any], origin: Path, options: DataOptions) -> RecordSet:
    """Records that are reduced already, as the `first` are, set the grid for the others."""
    unchosen = replace(options, **_UNCHOSEN)
    grid = load_records(first, unchosen)
    sets = {
        name: grid if part is first else load_records(part, unchosen, plan_of(grid).settings())
        for name, part in parts.items()
    }
    rows = _described({name: each.samples for name, each in sets.items()}, origin, options)
    records = replace(
        grid,
        values=np.concatenate([each.values for each in sets.values()])[rows.index],
        samples=rows.reset_index(drop=True),
        checksums={
            f"{n}/{f}": sha for n, each in sets.items() for f, sha in each.checksums.items()
        },
        notes=tuple(about(name, note) for name, each in sets.items() for note in each.notes),
        simulated=any(each.simulated for each in sets.values()),
    )
    return with_conditions(records)


def _described(sheets: dict[str, pd.DataFrame], origin: Path, options: DataOptions) -> pd.DataFrame:
    """One sheet, indexed by the records' positions. `--samples` serves the folders it names."""
    spelling: dict[str, str] = {}
    rows = _stacked(
        [
            sheet.rename(columns=lambda x: spelling.setdefault(name_key(x), x)).assign(
                file=f"{name}/" + sheet["file"]
            )
            for name, sheet in sheets.items()
        ]
    ).reset_index(drop=True)
    if options.samples:
        index, sources = NameIndex(rows["file"]), _sources(rows["file"], list(sheets))
        typed = read_sample_sheet(Path(options.samples), options)[0]["file"]
        named = rows["file"].isin([file for text in typed for file in index.find(text)])
        served = sources.isin(sources[named])
        if not served.any():
            raise InputError(f"{options.samples} names no file of {origin}.\nCheck `--samples`.")
        given = replace(replace(options, **_UNCHOSEN), samples=options.samples)
        own = rows[served]
        described = relabel(own.reset_index(drop=True), given, origin)
        described.index = own.index[described.index]
        rows = _stacked([rows[~served], described]).sort_index()
    return relabel(rows, replace(options, samples=None), origin)


def _stacked(sheets: Sequence[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(sheets)
    return rows.fillna(dict.fromkeys(rows.select_dtypes(exclude=["number", "bool"]), ""))


def _sources(files: pd.Series, names: list[str]) -> pd.Series:
    return files.map(lambda file: next(name for name in names if file.startswith(f"{name}/")))


def _tables(parts: dict[str, Any], origin: Path, options: DataOptions) -> Joined:
    """The first table says what the columns mean, and the others are read to meet it."""
    (name, data), *others = parts.items()
    first = load_table(data, options, courses=False)
    roles, tables = first.roles, {name: first}
    later = replace(options, start=(*options.start, FIRST), reading=None, columns=(), ignore=())
    for name, data in others:
        tables[name] = load_new_rows(data, later, roles, first.time_unit, first.reading)
    table, sources, notes = _one_below_another(tables)
    frame = table.frame

    if roles.time and not roles.batch:
        roles = replace(roles, batch=distinct_names([*frame, "batch"])[-1])
        frame = frame.assign(**{str(roles.batch): sources})
        notes.append(
            Decision("Each table is a batch.", change="`--group` names a column of batches.")
        )
    target = find_column(frame, options.target or "label")
    labels = (frame[target] if target else pd.Series("", frame.index)).astype("string").fillna("")
    placing = [name for name in (first.roles.batch, roles.time) if name]
    values = frame[[*placing, *(name for name in roles.measures if name != target)]]
    # So few columns agree by accident.
    copies = fingerprints(values) if len(placing) == 2 or len(roles.numbers) > 2 else frame.index
    kept, dropped = _without_copies(np.asarray(copies), labels, sources)
    if roles.batch:
        ages = frame[roles.time][kept] if roles.time else None
        groups, more = _groups(frame[roles.batch][kept], labels[kept], sources[kept], ages)
        frame, dropped = frame.assign(**{roles.batch: groups}), [*dropped, *more]
    filled = table.filled.reindex(columns=frame.columns, fill_value=False)
    table = replace(
        table, frame=frame, roles=roles, filled=filled, notes=(*notes, *dropped, *table.notes)
    )
    return Joined(table.take(kept), origin, sources.set_axis(sources.index + 1))


def _one_below_another(tables: dict[str, Table]) -> tuple[Table, pd.Series, list[Note]]:
    """With the source of each row. Rows are numbered on from one table to the next."""
    first, start = next(iter(tables.values())), 0
    frames, marks, cells, spans, notes = [], [], [], [], []
    for name, table in tables.items():
        assert table.spelling is not None and first.spelling is not None
        typed = table.spelling.cells
        typed = typed.rename(columns=lambda x: find_column(first.spelling.cells, x) or x)
        frames.append(table.frame.reindex(columns=first.frame.columns).rename(start.__add__))
        marks.append(
            table.filled.reindex(columns=first.frame.columns, fill_value=False).rename(
                start.__add__
            )
        )
        cells.append(typed.loc[:, ~typed.columns.duplicated()].rename(start.__add__))
        spans.append(f"{name} (rows {start + 1} to {(start := int(cells[-1].index.max()) + 1)})")
        notes += [about(name, note) for note in table.notes]
        if extra := [x for x in typed if x not in first.spelling.cells and x not in first.frame]:
            what = f"Columns that the first table lacks are not used: {listed(extra)}."
            notes.append(about(name, Decision(what)))
    frame = pd.concat(frames)
    table = replace(
        first,
        frame=frame,
        synthetic=np.concatenate([each.synthetic for each in tables.values()]),
        filled=pd.concat(marks),
        checksums={file: sha for each in tables.values() for file, sha in each.checksums.items()},
        notes=tuple(notes),
        spelling=first.spelling and replace(first.spelling, cells=_stacked(cells)),
    )
    sources = pd.Series(np.repeat(list(tables), list(map(len, frames))), frame.index)
    return table, sources, [Decision(f"Joined {listed(spans)}.")]


def _without_copies(
    copies: Vector, labels: pd.Series, sources: pd.Series
) -> tuple[Vector, list[Note]]:
    """A sample that another source has too is kept where it first has its label.

    Copies whose labels differ both stay, and `train` points them out.
    """
    rows = pd.DataFrame({"copy": copies, "label": labels, "source": sources})
    keepers = rows.sort_values("label", key=lambda cells: cells == "", kind="stable")
    keeper = keepers.groupby("copy").transform("first").loc[rows.index]
    is_copy = (rows["source"] != keeper["source"]) & (labels.eq("") | labels.eq(keeper["label"]))
    what = f"{is_copy.sum()} samples were given twice, and are taken once."
    return ~is_copy.to_numpy(), [Decision(what)] * bool(is_copy.any())


def _groups(
    groups: pd.Series, labels: pd.Series, sources: pd.Series, ages: pd.Series | None = None
) -> tuple[pd.Series, list[Note]]:
    """A name in several sources is one group, which keeps tests honest; unless it cannot be."""
    rows = pd.DataFrame({"group": groups, "label": labels, "source": sources, "age": ages})
    rows = rows[groups.notna() & (groups != "")]
    shared = rows[rows.groupby("group")["source"].transform("nunique") > 1]
    if shared.empty:
        return groups, []
    names = listed(shared["group"].unique(), 3)
    labelled = rows[rows["label"] != ""]
    within = labelled.groupby(["source", "group"])["label"]
    has_one = within.nunique().max() == 1 and within.size().max() > 1
    if (shared.groupby(["group", "age"])["source"].nunique() > 1).any():
        why = "They have the same times twice."
    elif has_one and labelled.groupby("group")["label"].nunique().max() > 1:
        why = "Their labels differ."
    else:
        what = f"Groups of one name in several sources are one group: {names}."
        return groups, [Decision(what, change="If they are not, rename them in one source.")]
    apart = groups.mask(groups.index.isin(shared.index), sources + "/" + groups.astype(str))
    return apart, [
        Decision(f"Groups of one name in several sources are different ones: {names}.", why)
    ]
