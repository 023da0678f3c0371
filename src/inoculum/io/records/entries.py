"""Which records a file or a folder holds."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.content import suffix_of
from inoculum.io.records.folders import find_files, is_record_folder, is_sheet
from inoculum.io.records.formats import READERS, read_sheet
from inoculum.io.records.gcims_tools import HDF5, list_members
from inoculum.io.records.recognition import are_detectors, are_runs, pick_records
from inoculum.io.records.sheet import NameIndex
from inoculum.io.records.source import Source
from inoculum.io.records.stamps import read_stamps


@dataclass(frozen=True)
class Entry:
    """`name` is the record's path within the data, and `folders` may give its label and group."""

    name: str
    folders: tuple[str, ...]
    source: Source


def entries_of_file(path: Path, options: RecordOptions) -> list[Entry]:
    """A file alone: the runs of a wide sheet or a data set go by their own names."""
    return _members(path, (), options) or [Entry(path.name, (), Source(path, options))]


def folder_entries(
    root: Path, sheet: Path | None, typed_names: list[str], options: RecordOptions
) -> tuple[list[Entry], list[str]]:
    """The records under `root`, and notes on the files that are passed over.

    The files that a sheet names (`typed_names`) are taken on trust; the others are looked at.
    """
    paths = {path.relative_to(root).as_posix(): path for path in find_files(root)}
    if sheet:
        paths = {name: path for name, path in paths.items() if not _is_same(path, sheet)}
    index = NameIndex(paths)
    named = {name for typed in typed_names for name in index.find(typed)}
    elsewhere = {x: root / x for x in typed_names if not index.find(x) and _exists(root / x)}
    paths, named = paths | elsewhere, named | set(elsewhere)
    made = _synthesized_folders(root, list(paths.values()), options)
    others = {
        name: path
        for name, path in paths.items()
        if name not in named and not made & set(path.parents)
    }
    suffixes = {suffix_of(paths[name]) for name in named}
    unnamed = pick_records(others, suffixes, options)
    kept = named.union(unnamed)
    if not kept:
        raise InputError(
            f"{root} holds no records{f', only {listed(list(others))}' if others else ''}.\n"
            "Give the folder with the instrument's files: .mea, .cdf, .mzML, .csv and the like."
        )
    wide = _hold_runs([paths[name] for name in unnamed], options)
    entries = []
    for name, path in paths.items():
        if name in kept:
            parts = tuple(name.split("/"))
            expand = suffix_of(path) in HDF5 or (wide and name not in named)
            members = _members(path, parts, options) if expand else []
            entries += members or [Entry(name, parts[:-1], Source(path, options))]
    notes = [f"Passed over {folder.name}, which holds only synthetic records." for folder in made]
    if strays := [name for name in others if name not in kept]:
        notes.append(f"Passed over, as not records of this study: {listed(strays, 10)}.")
    return entries, notes


def _members(path: Path, parts: tuple[str, ...], options: RecordOptions) -> list[Entry]:
    """The records in a file that holds several; `parts` is that file's place in the data."""
    if suffix_of(path) in HDF5:
        return [
            Entry(
                "/".join([*parts, name]),
                ((label, sample) if sample else (label,)) if label else parts[:-1],
                Source(path, options, name),
            )
            for name, (label, sample) in list_members(path).items()
        ]
    return [
        Entry("/".join([*parts, name]), parts[:-1], Source(path, options, name, trace))
        for name, trace in _runs(path, options).items()
    ]


def _runs(path: Path, options: RecordOptions) -> dict[str, Record]:
    """The columns of a wide sheet, unless their names or --channel make them detectors."""
    if suffix_of(path) in READERS or options.channel:
        return {}
    held = read_sheet(path, options)
    if isinstance(held, Record) or len(held) < 2 or are_detectors(list(held)):
        return {}
    return held


def _hold_runs(paths: list[Path], options: RecordOptions) -> bool:
    """Whether the files' columns are runs. The same names in every file are detectors."""
    first = list(_runs(paths[0], options)) if paths else []
    if not first:
        return False
    return len(paths) == 1 or are_runs(first) or list(_runs(paths[-1], options)) != first


def _synthesized_folders(root: Path, paths: list[Path], options: RecordOptions) -> set[Path]:
    """Folders that `synthesize` wrote among real records, which must not become a class."""
    made = set()
    for folder in {path.parent for path in paths if is_sheet(path)} - {root}:
        inside = [path for path in paths if folder in path.parents and not is_sheet(path)]
        if inside and read_stamps(inside, options)["synthetic"].all():
            made.add(folder)
    return made


def _is_same(path: Path, other: Path) -> bool:
    return path.name == other.name and path.resolve() == other.resolve()


def _exists(path: Path) -> bool:
    with suppress(OSError):  # a name too long to be one
        return path.is_file() or is_record_folder(path)
    return False
