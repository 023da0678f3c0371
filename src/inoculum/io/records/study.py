"""A study's records and what is known of each, from a folder, a sheet or one file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import RecordOptions, TableOptions
from inoculum.data.records import HEADER
from inoculum.data.vocabulary import names_an_identifier
from inoculum.io.content import file_of, suffix_of
from inoculum.io.delimited import find_separator
from inoculum.io.reach import reached
from inoculum.io.records.folders import (
    find_files,
    folder_labels,
    is_record_folder,
    is_sheet,
    layout_notes,
)
from inoculum.io.records.formats import (
    RecordSource,
    formats_for,
    has_instrument_suffix,
    read_file,
    stamp_of,
)
from inoculum.io.records.reader import Columns, RecordFile
from inoculum.io.records.reading_file import refuse_reading_of_table
from inoculum.io.records.recognition import are_detectors, are_runs, pick_records
from inoculum.io.records.sheet import (
    STAMPED,
    NameIndex,
    choose_columns,
    completed,
    control_role,
    date_notes,
    date_source,
    find_sheet,
    lists_files_beside_it,
    read_sample_sheet,
    with_usual_names,
)
from inoculum.io.records.unread import is_unread, refuse_unread
from inoculum.io.selection import lookalike_notes
from inoculum.io.tables.reading import with_metadata
from inoculum.io.tables.sheet import Sheet

_ZONE = r"(?i)(\d:\d\d(?:\.\d+)?(?: ?[ap]m)?|T\d{6}) ?(?:Z|[+-]\d\d:?\d\d)$"


@dataclass(frozen=True)
class Listing:
    """`samples` is as in a RecordSet, with a row for each of the `sources`.

    `guesses` say how the data was understood, and `notes` what was out of the ordinary.
    """

    samples: pd.DataFrame
    sources: list[RecordSource]
    notes: tuple[Note, ...]
    guesses: tuple[Note, ...] = ()


class Trained(NamedTuple):
    """What a model's records were. It settles what a new file holds, whatever lies beside it."""

    on_traces: bool
    channel: str | None


@dataclass(frozen=True)
class _Entry:
    """`name` is the record's path within the data, and `folders` may give its label and group.

    `cells` are what stands beside a spectrum in its own row.
    """

    name: str
    folders: tuple[str, ...]
    source: RecordSource
    cells: Mapping[str, str] | None = None


def list_samples(data: Path, options: RecordOptions, trained: Trained | None = None) -> Listing:
    if not file_of(data).exists():
        raise InputError(f"{data} does not exist.\nCheck the path.")
    refuse_unread(data)
    refuse_reading_of_table(options)
    sheet_path = Path(options.samples) if options.samples else None
    if lists_files_beside_it(data, options):
        data, sheet_path = data.parent, sheet_path or data
    is_folder = data.is_dir() and not is_record_folder(data)
    sheet_path = sheet_path or (find_sheet(data) if is_folder else None)
    sheet, notes = read_sample_sheet(sheet_path, options) if sheet_path else (pd.DataFrame(), [])
    if is_folder:
        typed = list(sheet.get("file", ()))
        entries, remarks = _folder_entries(data, sheet_path, typed, options, trained)
    else:  # the runs of a wide sheet or a data set go by their own names
        entries, remarks = _members(data, (), options, trained), []
        entries = entries or [_Entry(data.name, (), RecordSource(data, options))]
    origin = sheet_path or data
    defaults, guesses = _defaults(entries, options)
    samples, more = _described(defaults, sheet, origin, options, is_folder or len(entries) > 1)
    by_folder = folder_labels([entry.folders for entry in entries]).loc[samples.index]
    guesses += _folder_guesses(by_folder, samples.drop(columns=list(sheet)), options)
    guesses += date_source(samples, options, origin)
    notes += [*remarks, *more]
    samples = choose_columns(samples, options, origin)
    sources = [entries[at].source for at in samples.index]
    notes += [*lookalike_notes(samples, ["label", "group"]), *date_notes(samples, options, origin)]
    notes += dict.fromkeys(note for source in sources if source.held for note in source.held.notes)
    if "label" not in sheet:
        notes += layout_notes([entries[at].folders for at in samples.index[samples["label"] != ""]])
    return Listing(samples.reset_index(drop=True), sources, tuple(notes), tuple(guesses))


def relabel(samples: pd.DataFrame, options: RecordOptions, origin: Path) -> pd.DataFrame:
    """Apply sheets and the choice of columns to prepared records. Rows keep their index."""
    refuse_reading_of_table(options)
    if options.samples or options.metadata:
        origin = Path(options.samples or origin)
        sheet = read_sample_sheet(origin, options)[0] if options.samples else pd.DataFrame()
        samples = _described(samples, sheet, origin, options, whole=False)[0]
    return choose_columns(samples, options, origin)


def _defaults(entries: list[_Entry], options: RecordOptions) -> tuple[pd.DataFrame, list[Note]]:
    """What is known without the sheet, and the guesses behind it."""
    defaults = folder_labels([entry.folders for entry in entries])
    # The runs of a wide sheet share one stamp.
    keys = [(x.source.path, None if x.source.held else x.source.member) for x in entries]
    found = {key: stamp_of(RecordFile(key[0], options, key[1])) for key in dict.fromkeys(keys)}
    stamps = pd.DataFrame([found[key] for key in keys])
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
    defaults = defaults.assign(file=[entry.name for entry in entries], role=roles)
    guesses: list[Note] = []
    if any(entry.cells is not None for entry in entries):
        defaults, more = _with_own_cells(defaults, entries, options)
        guesses += more
    elif any(entry.source.held for entry in entries):
        change = "With `--channel` they are the detectors of one run."
        guesses.append(Decision("Each column of intensities is a run of its own.", change=change))
    return defaults, guesses


def _folder_guesses(found: pd.DataFrame, kept: pd.DataFrame, options: RecordOptions) -> list[Note]:
    """On what was `found` in the folders, where nothing else has overruled it."""
    guesses: list[Note] = []
    for name, chosen in (("label", options.target), ("group", options.group)):
        if (
            chosen
            or name not in kept
            or not ((kept[name] == found[name]) & (kept[name] != "")).any()
        ):
            continue
        labels = found[(found["group"] != "") & (found["label"] != "")].groupby("group")["label"]
        shared = [group for group, count in labels.nunique().items() if count > 1]
        why = f"A name under several labels is one group: {listed(shared, 3)}."
        guesses.append(
            Decision(
                f"The {name}s are the names of folders.",
                why if shared and name == "group" else "",
                f"A sample sheet gives other {name}s; `--write-samples` drafts one.",
            )
        )
    return guesses


def _with_own_cells(
    defaults: pd.DataFrame, entries: list[_Entry], options: RecordOptions
) -> tuple[pd.DataFrame, list[Note]]:
    cells = pd.DataFrame([entry.cells or {} for entry in entries], dtype=str).fillna("")
    ids = [name for name in cells if names_an_identifier(name)]
    cells, notes = with_usual_names(cells, entries[0].source.path)
    repeated = [name for name in ids if name in cells and 1 < cells[name].nunique() < len(cells)]
    if repeated and "group" not in cells and not options.group:
        cells["group"] = cells[repeated[0]]
        what = f"Rows with the same '{repeated[0]}' are one group."
        notes.append(Decision(what, change="`--group` names another column."))
    return completed(cells.assign(file=defaults["file"]), defaults), notes


def _described(
    defaults: pd.DataFrame, sheet: pd.DataFrame, origin: Path, options: RecordOptions, whole: bool
) -> tuple[pd.DataFrame, list[Note]]:
    """Join the sheet to the records. `whole` says that all its rows should find one."""
    rows = _matched(sheet, list(defaults["file"]), origin, whole)
    described, notes = _with_metadata(rows.reindex(defaults.index), defaults, origin, options)
    samples = completed(described, defaults)
    # The sheet's order is the user's order.
    samples = samples.loc[[*rows.index, *defaults.index.difference(rows.index)]]
    unlisted = samples.drop(rows.index)["file"] if len(sheet) else []
    excluded = samples["role"] == "exclude"
    notes += [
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
    return samples[~excluded], notes


def _with_metadata(
    rows: pd.DataFrame, defaults: pd.DataFrame, origin: Path, options: RecordOptions
) -> tuple[pd.DataFrame, list[Note]]:
    """The sheet's `rows` with the columns of --metadata, which overrule folders but not the sheet.

    A table may go by the file, or by anything else that is known, such as the batch.
    """
    if not options.metadata:
        return rows, []
    known = completed(rows, defaults).select_dtypes(exclude=["bool", "number"])
    known = known.loc[:, (known != "").any()].drop(columns="role")
    names = [PurePosixPath(name.removesuffix(".gz")) for name in known["file"]]
    known = known.assign(**{"file id": [x.stem for x in names], "name id": [x.name for x in names]})
    own = TableOptions(**{x: getattr(options, x) for x in ("id", "encoding", "decimal", "dates")})
    joined = with_metadata(Sheet(known, origin), list(map(Path, options.metadata)), own)
    added = joined.cells.drop(columns=known.columns).astype(str)
    added = added.rename(columns={f"{x} (metadata)": x for x in known if x not in [*rows, "file"]})
    added, notes = with_usual_names(added, Path(options.metadata[0]))
    added = added.drop(columns=["file", *rows], errors="ignore")
    return pd.concat([rows, added], axis=1), [*joined.notes, *notes]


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


def _folder_entries(
    root: Path,
    sheet: Path | None,
    typed_names: list[str],
    options: RecordOptions,
    trained: Trained | None,
) -> tuple[list[_Entry], list[Decision]]:
    """The records under `root`, and notes on the files that are passed over.

    The files that a sheet names (`typed_names`) are taken on trust; the others are looked at.
    """
    paths = {path.relative_to(root).as_posix(): path for path in find_files(root)}
    for given in filter(None, (sheet, options.reading, *options.metadata)):
        paths = {name: x for name, x in paths.items() if not _is_same(x, file_of(Path(given)))}
    # A vendor's own file often lies beside its export, under the same name.
    unread = [path for path in paths.values() if is_unread(path)]
    index = NameIndex(name for name in paths if not is_unread(paths[name]))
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
        for path in unread:
            refuse_unread(path)
        raise InputError(
            f"{root} holds no records{f', only {listed(list(others))}' if others else ''}.\n"
            "Give the folder with the instrument's files: .mea, .cdf, .mzML, .csv and the like."
        )
    wide = trained is not None or _hold_runs([paths[name] for name in unnamed], options)
    entries = []
    for name, path in paths.items():
        if name in kept:
            parts = tuple(name.split("/"))
            expand = has_instrument_suffix(path) or (wide and name not in named)
            members = _members(path, parts, options, trained) if expand else []
            entries += members or [_Entry(name, parts[:-1], RecordSource(path, options))]
    notes = [Decision(f"Passed over {x.name}, which holds only synthetic records.") for x in made]
    if strays := [name for name in others if name not in kept]:
        notes.append(Decision(f"Passed over, as not records of this study: {listed(strays, 10)}."))
    return entries, notes


def _members(
    path: Path, parts: tuple[str, ...], options: RecordOptions, trained: Trained | None
) -> list[_Entry]:
    """The records in a file that holds several; `parts` is that file's place in the data."""
    if has_instrument_suffix(path):
        return [
            _Entry(
                "/".join([*parts, name]),
                ((label, sample) if sample else (label,)) if label else parts[:-1],
                RecordSource(path, options, name),
            )
            for name, (label, sample) in formats_for(path)[0].members(path).items()
        ]
    runs = _runs(path, options, trained)
    if runs is None or (parts and len(runs.traces) == 1):
        return []
    rows = [] if runs.sheet is None else runs.sheet.to_dict("records") or [{}] * len(runs.traces)
    return [
        _Entry(
            "/".join([*parts, name]), parts[:-1], RecordSource(path, options, name, trace), cells
        )
        for (name, trace), cells in zip_longest(runs.traces.items(), rows)
    ]


def _runs(path: Path, options: RecordOptions, trained: Trained | None = None) -> Columns | None:
    """The traces of a wide sheet, unless their names or --channel make them detectors."""
    if has_instrument_suffix(path) or options.channel or (trained and not trained.on_traces):
        return None
    file = RecordFile(path, options)
    held = None if _has_two_columns(file) else read_file(file)
    if not isinstance(held, Columns):
        return None
    names = list(held.traces)
    is_one_run = len(names) < 2 or are_detectors(names) or (trained and trained.channel in names)
    return None if is_one_run and held.sheet is None else held


def _has_two_columns(file: RecordFile) -> bool:
    """Most files have, and are spared being read twice."""
    lines = file.first_lines.split("\n")[:-1]
    separator = find_separator(lines[-5:])
    return bool(lines) and separator != " " and all(x.count(separator) == 1 for x in lines)


def _hold_runs(paths: list[Path], options: RecordOptions) -> bool:
    """Whether the files' columns are runs. The same names in every file are detectors."""
    first = _runs(paths[0], options) if paths else None
    if first is None:
        return False
    if len(paths) == 1 or first.sheet is not None or are_runs(list(first.traces)):
        return True
    last = _runs(paths[-1], options)
    return last is None or list(last.traces) != list(first.traces)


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
    reached(path)
    with suppress(OSError):  # a name too long to be one
        return path.is_file() or is_record_folder(path)
    return False
