"""One way in for every kind of table: a file or a folder becomes a sample a row."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.core.options import TableOptions
from inoculum.io.content import suffix_of
from inoculum.io.records.folders import find_files, is_sheet
from inoculum.io.tables.joining import join_metadata, stack_sheets
from inoculum.io.tables.marks import with_attached_marks, with_marks_file
from inoculum.io.tables.sheet import Sheet, frame_sheet, plain_sheet
from inoculum.io.taxa.formats import HEADINGS, SUFFIXES, read_taxa
from inoculum.io.workbook import WORKBOOKS

_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS, *SUFFIXES)


def read_sheet(data: Path | pd.DataFrame, options: TableOptions) -> Sheet:
    metadata = options.metadata
    if isinstance(data, pd.DataFrame):
        sheet = with_attached_marks(frame_sheet(data), data, options)
    elif data.is_dir():
        files, taxonomy, found_metadata, notes = _sort_files(data, options)
        metadata = metadata or found_metadata
        sheet = _combine(files, data, replace(options, taxonomy=options.taxonomy or taxonomy))
        sheet = replace(sheet, notes=(*sheet.notes, *notes))
    else:
        sheet = _combine([data], data, options)
    if metadata:
        expected = [options.id] if options.id else []
        joined = plain_sheet(Path(metadata), replace(options, sheet=None), expected)
        sheet = join_metadata(sheet, joined, options)
    return sheet


def _combine(files: list[Path], data: Path, options: TableOptions) -> Sheet:
    read: dict[Path, Sheet] = {}

    def cells_of(path: Path) -> pd.DataFrame:
        read[path] = plain_sheet(path, options, HEADINGS)
        return read[path].cells

    taxa = read_taxa(files, data, options, cells_of)
    if taxa is None:
        sheets = [with_marks_file(sheet, options) for sheet in read.values()]
        return sheets[0] if len(sheets) == 1 else stack_sheets(sheets, data)
    notes = list(taxa.notes)
    notes += dict.fromkeys(note for path in read if path in taxa.files for note in read[path].notes)
    if skipped := [path.name for path in files if path not in taxa.files]:
        what = f"Not read, as they list no taxa: {listed(skipped)}."
        notes.append(Decision(what, change="`--metadata` joins one."))
    return Sheet(taxa.cells, data, taxa.roles, taxa.files, tuple(notes))


def _sort_files(
    folder: Path, options: TableOptions
) -> tuple[list[Path], Path | None, Path | None, list[Decision]]:
    """A folder's tables, its taxonomy, its metadata, and a note on the files left over."""
    named = [Path(path).resolve() for path in (options.metadata, options.taxonomy) if path]
    found = [path for path in find_files(folder) if path.is_file() and path.resolve() not in named]
    tables = [path for path in found if suffix_of(path) in _SUFFIXES]
    taxonomy = next((path for path in tables if path.name.lower().startswith("taxonomy")), None)
    sheets = (p for p in tables if "metadata" in p.name.lower() or is_sheet(p))
    metadata = next(sheets, None)
    files = [path for path in tables if path not in (taxonomy, metadata)]
    if not files:
        raise InputError(f"{folder} holds no table.\nGive the file, or the folder that holds it.")
    others = [path.name for path in found if path not in tables]
    notes = [Decision(f"Not read, as they are no tables: {listed(others)}.")] if others else []
    return files, taxonomy, metadata, notes
