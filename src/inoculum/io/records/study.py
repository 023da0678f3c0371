"""A study's records and what is known of each, from a folder, a sheet or one file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import RecordOptions
from inoculum.data.records import HEADER, Record
from inoculum.io.content import suffix_of
from inoculum.io.records.folders import (
    find_files,
    folder_labels,
    is_record_folder,
    is_sheet,
    layout_notes,
)
from inoculum.io.records.formats import (
    Source,
    formats_for,
    has_instrument_suffix,
    read_file,
    stamp_of,
)
from inoculum.io.records.reader import RecordFile
from inoculum.io.records.recognition import are_detectors, are_runs, pick_records
from inoculum.io.records.sheet import (
    STAMPED,
    NameIndex,
    choose_columns,
    completed,
    control_role,
    date_notes,
    find_sheet,
    lists_files_beside_it,
    read_sample_sheet,
)
from inoculum.io.selection import lookalike_notes

_ZONE = r"(?i)(\d:\d\d(?:\.\d+)?(?: ?[ap]m)?|T\d{6}) ?(?:Z|[+-]\d\d:?\d\d)$"


@dataclass(frozen=True)
class Listing:
    """`samples` is as in a RecordSet, with a row for each of the `sources`."""

    samples: pd.DataFrame
    sources: list[Source]
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class _Entry:
    """`name` is the record's path within the data, and `folders` may give its label and group."""

    name: str
    folders: tuple[str, ...]
    source: Source


def list_samples(data: Path, options: RecordOptions) -> Listing:
    if not data.exists():
        raise InputError(f"{data} does not exist.\nCheck the path.")
    sheet_path = Path(options.samples) if options.samples else None
    if lists_files_beside_it(data, options):
        data, sheet_path = data.parent, sheet_path or data
    is_folder = data.is_dir() and not is_record_folder(data)
    sheet_path = sheet_path or (find_sheet(data) if is_folder else None)
    sheet, notes = read_sample_sheet(sheet_path, options) if sheet_path else (pd.DataFrame(), [])
    if is_folder:
        entries, remarks = _folder_entries(data, sheet_path, list(sheet.get("file", ())), options)
    else:
        entries, remarks = _file_entries(data, options), []
    origin = sheet_path or data
    whole = is_folder or len(entries) > 1
    samples, more = _described(_defaults(entries, options), sheet, origin, options, whole)
    sources = [entries[at].source for at in samples.index]
    notes += [*remarks, *more, *lookalike_notes(samples, ["label", "group"])]
    notes += date_notes(samples, options, origin)
    notes += dict.fromkeys(note for source in sources if source.held for note in source.held.notes)
    if "label" not in sheet:
        notes += layout_notes([entries[at].folders for at in samples.index[samples["label"] != ""]])
    return Listing(samples.reset_index(drop=True), sources, tuple(notes))


def relabel(samples: pd.DataFrame, options: RecordOptions, origin: Path) -> pd.DataFrame:
    """Apply --samples and the choice of columns to prepared records. Rows keep their index."""
    if not options.samples:
        return choose_columns(samples, options, origin)
    path = Path(options.samples)
    sheet, _ = read_sample_sheet(path, options)
    return _described(samples, sheet, path, options, whole=False)[0]


def _defaults(entries: list[_Entry], options: RecordOptions) -> pd.DataFrame:
    """What is known without a sheet."""
    defaults = folder_labels([entry.folders for entry in entries])
    paths = [entry.source.path for entry in entries]
    found = {path: stamp_of(RecordFile(path, options)) for path in dict.fromkeys(paths)}
    stamps = pd.DataFrame([found[path] for path in paths])
    defaults["synthetic"] = stamps["synthetic"]
    # The lab's own clock tells its days apart. 1970 is what one that was never set says.
    dates = (
        stamps["date"].str.replace(_ZONE, r"\1", regex=True).str.replace(r"^1970.*", "", regex=True)
    )
    names = stamps["sample"].where(stamps["sample"].str.contains(r"\w"), "")
    stated = {STAMPED: dates, f"{HEADER}sample": names}
    defaults = defaults.assign(**{key: cells for key, cells in stated.items() if cells.any()})
    stems = [Path(entry.name).name.split(".")[0] for entry in entries]
    roles = [control_role(*entry.folders, stem) for entry, stem in zip(entries, stems, strict=True)]
    return defaults.assign(file=[entry.name for entry in entries], role=roles)


def _described(
    defaults: pd.DataFrame, sheet: pd.DataFrame, origin: Path, options: RecordOptions, whole: bool
) -> tuple[pd.DataFrame, list[Decision]]:
    """Join the sheet to the records. `whole` says that all its rows should find one."""
    rows = _matched(sheet, list(defaults["file"]), origin, whole)
    samples = completed(rows.reindex(defaults.index), defaults)
    # The sheet's order is the user's order.
    samples = samples.loc[[*rows.index, *defaults.index.difference(rows.index)]]
    unlisted = samples.drop(rows.index)["file"] if len(sheet) else []
    excluded = samples["role"] == "exclude"
    notes = [
        Decision(f"{text}: {listed(names, 3)}.")
        for text, names in (
            (f"Not in {origin.name}, so unlabelled", unlisted),
            ("Excluded", samples["file"][excluded]),
            ("Blanks, which form no class", samples["file"][samples["role"] == "blank"]),
            ("QC runs, which form no class", samples["file"][samples["role"] == "qc"]),
        )
        if len(names)
    ]
    if excluded.all():
        raise InputError(f"{origin} excludes every record.\nGive some the role `sample`.")
    return choose_columns(samples[~excluded], options, origin), notes


def _matched(sheet: pd.DataFrame, names: list[str], origin: Path, whole: bool) -> pd.DataFrame:
    """The sheet's rows, indexed by the positions of their records."""
    index, position = NameIndex(names), {name: at for at, name in enumerate(names)}
    roles = sheet.get("role", [""] * len(sheet))
    found: dict[int, int] = {}
    missing = []
    for row, (typed, role) in enumerate(zip(sheet.get("file", ()), roles, strict=True)):
        matches = index.find(typed)
        if len(matches) > 1:
            raise InputError(
                f"{origin} names {typed}, which could be any of {listed(matches)}.\n"
                "Write its path with its folder and suffix."
            )
        if not matches:
            if whole and role != "exclude":
                missing.append(typed)
        elif found.setdefault(position[matches[0]], row) != row:
            raise InputError(f"{origin} lists {matches[0]} twice.\nKeep one row for each file.")
    if missing:
        raise InputError(
            f"{origin} names {listed(missing)}, which cannot be found.\n"
            "Correct the name, restore the file, or remove its row."
        )
    return sheet.iloc[list(found.values())].set_axis(list(found))


def _file_entries(path: Path, options: RecordOptions) -> list[_Entry]:
    """A file alone: the runs of a wide sheet or a data set go by their own names."""
    return _members(path, (), options) or [_Entry(path.name, (), Source(path, options))]


def _folder_entries(
    root: Path, sheet: Path | None, typed_names: list[str], options: RecordOptions
) -> tuple[list[_Entry], list[Decision]]:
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
            expand = has_instrument_suffix(path) or (wide and name not in named)
            members = _members(path, parts, options) if expand else []
            entries += members or [_Entry(name, parts[:-1], Source(path, options))]
    notes = [Decision(f"Passed over {x.name}, which holds only synthetic records.") for x in made]
    if strays := [name for name in others if name not in kept]:
        notes.append(Decision(f"Passed over, as not records of this study: {listed(strays, 10)}."))
    return entries, notes


def _members(path: Path, parts: tuple[str, ...], options: RecordOptions) -> list[_Entry]:
    """The records in a file that holds several; `parts` is that file's place in the data."""
    if has_instrument_suffix(path):
        return [
            _Entry(
                "/".join([*parts, name]),
                ((label, sample) if sample else (label,)) if label else parts[:-1],
                Source(path, options, name),
            )
            for name, (label, sample) in formats_for(path)[0].members(path).items()
        ]
    return [
        _Entry("/".join([*parts, name]), parts[:-1], Source(path, options, name, trace))
        for name, trace in _runs(path, options).items()
    ]


def _runs(path: Path, options: RecordOptions) -> dict[str, Record]:
    """The columns of a wide sheet, unless their names or --channel make them detectors."""
    if has_instrument_suffix(path) or options.channel:
        return {}
    held = read_file(RecordFile(path, options))
    traces = {} if isinstance(held, Record) else held.traces
    return {} if len(traces) < 2 or are_detectors(list(traces)) else traces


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
        if inside and all(stamp_of(RecordFile(path, options)).synthetic for path in inside):
            made.add(folder)
    return made


def _is_same(path: Path, other: Path) -> bool:
    return path.name == other.name and path.resolve() == other.resolve()


def _exists(path: Path) -> bool:
    with suppress(OSError):  # a name too long to be one
        return path.is_file() or is_record_folder(path)
    return False
