"""A study's records and what is known of each, from a folder, a sheet or one file."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import RecordOptions
from inoculum.io.records.entries import Entry, entries_of_file, folder_entries
from inoculum.io.records.folders import folder_labels, is_record_folder, layout_notes
from inoculum.io.records.sample_columns import (
    STAMPED,
    choose_columns,
    completed,
    control_role,
    date_notes,
    lookalike_notes,
)
from inoculum.io.records.sheet import (
    NameIndex,
    find_sheet,
    lists_files_beside_it,
    read_sample_sheet,
)
from inoculum.io.records.source import Source
from inoculum.io.records.stamps import read_stamps


@dataclass(frozen=True)
class Listing:
    """`samples` is as in a RecordSet, with a row for each of the `sources`."""

    samples: pd.DataFrame
    sources: list[Source]
    notes: tuple[str, ...]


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
        entries, remarks = folder_entries(data, sheet_path, list(sheet.get("file", ())), options)
    else:
        entries, remarks = entries_of_file(data, options), []
    origin = sheet_path or data
    whole = is_folder or len(entries) > 1
    samples, more = _described(_defaults(entries, options), sheet, origin, options, whole)
    sources = [entries[at].source for at in samples.index]
    notes += [*remarks, *more, *lookalike_notes(samples), *date_notes(samples, options, origin)]
    notes += _unread_columns(sources)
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


def _unread_columns(sources: list[Source]) -> list[str]:
    """Columns of wide sheets that hold no numbers, which may be runs that were never pasted in."""
    headers = [source.held.header for source in sources if source.held]
    names = {header.get(key) for header in headers for key in ("Text columns", "Empty columns")}
    return [f"Passed over, as columns without numbers: {x}." for x in sorted(filter(None, names))]


def _defaults(entries: list[Entry], options: RecordOptions) -> pd.DataFrame:
    """What is known without a sheet."""
    defaults = folder_labels([entry.folders for entry in entries])
    stamps = read_stamps([entry.source.path for entry in entries], options)
    stamps = stamps.rename(columns={"date": STAMPED})
    stems = [Path(entry.name).name.split(".")[0] for entry in entries]
    roles = [control_role(*entry.folders, stem) for entry, stem in zip(entries, stems, strict=True)]
    return defaults.assign(file=[entry.name for entry in entries], role=roles, **stamps)


def _described(
    defaults: pd.DataFrame, sheet: pd.DataFrame, origin: Path, options: RecordOptions, whole: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Join the sheet to the records. `whole` says that all its rows should find one."""
    rows = _matched(sheet, list(defaults["file"]), origin, whole)
    samples = completed(rows.reindex(defaults.index), defaults)
    # The sheet's order is the user's order.
    samples = samples.loc[[*rows.index, *defaults.index.difference(rows.index)]]
    unlisted = samples.drop(rows.index)["file"] if len(sheet) else []
    excluded = samples["role"] == "exclude"
    notes = [
        f"{text}: {listed(names, 3)}."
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
