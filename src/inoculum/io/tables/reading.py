"""One way in for every kind of table: a file or a folder becomes a sample a row."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TableOptions
from inoculum.io.content import suffix_of
from inoculum.io.records.folders import find_files, is_sheet
from inoculum.io.tables.marks import with_attached_marks, with_marks_file
from inoculum.io.tables.merging import merge_profiles, stack_sheets
from inoculum.io.tables.metadata import join_metadata
from inoculum.io.tables.plain import frame_sheet, plain_sheet
from inoculum.io.tables.sheet import Sheet
from inoculum.io.taxa.biom import read_biom
from inoculum.io.taxa.bracken import read_bracken
from inoculum.io.taxa.feature_rows import read_feature_rows
from inoculum.io.taxa.kraken import read_kraken
from inoculum.io.taxa.metaphlan import read_metaphlan
from inoculum.io.taxa.profile import Profile
from inoculum.io.taxa.qiime import read_artifact, read_levels, with_taxonomy
from inoculum.io.text import read_frame
from inoculum.io.workbook import WORKBOOKS

# Each returns None for cells that are not in its format.
TAXA_READERS = (read_kraken, read_bracken, read_metaphlan, read_levels, read_feature_rows)

_HEADINGS = ("#OTU ID", "#clade_name", "clade_name")
_SUFFIXES = (".csv", ".tsv", ".txt", ".biom", ".qza", *WORKBOOKS)
_PIPELINE_SUFFIXES = (".report", ".kreport", ".kreport2", ".k2report", ".bracken", ".profile")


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
        path = Path(metadata)
        cells = read_frame(path, replace(options, sheet=None), [options.id] if options.id else ())
        sheet = join_metadata(sheet, plain_sheet(cells, path), options)
    return sheet


def read_file(path: Path, options: TableOptions) -> Profile | Sheet:
    if suffix_of(path) == ".biom":
        return read_biom(path, path)
    if suffix_of(path) == ".qza":
        return read_artifact(path)
    sheet = plain_sheet(read_frame(path, options, _HEADINGS), path)
    for reader in TAXA_READERS:
        if profile := reader(sheet.cells, path, options):
            return replace(profile, notes=sheet.notes + profile.notes)
    return with_marks_file(sheet, options)


def _combine(files: list[Path], data: Path, options: TableOptions) -> Sheet:
    read = {path: read_file(path, options) for path in files}
    profiles = {path: item for path, item in read.items() if isinstance(item, Profile)}
    sheets = [item for item in read.values() if isinstance(item, Sheet)]
    if not profiles:
        if options.rank or options.taxonomy:
            raise InputError(f"{data} names no lineages.\nLeave out `--rank` and `--taxonomy`.")
        return sheets[0] if len(sheets) == 1 else stack_sheets(sheets, data)
    taxonomy = (Path(options.taxonomy),) if options.taxonomy else ()
    for path in taxonomy:
        profiles = {file: with_taxonomy(one, path, options) for file, one in profiles.items()}
    sheet = merge_profiles(profiles, data, options)
    skipped = listed(other.path.name for other in sheets)
    note = (
        (f"Not read, as they list no taxa: {skipped}. `--metadata` joins one.",) if sheets else ()
    )
    return replace(sheet, files=sheet.files + taxonomy, notes=sheet.notes + note)


def _sort_files(
    folder: Path, options: TableOptions
) -> tuple[list[Path], Path | None, Path | None, list[str]]:
    """A folder's tables, its taxonomy, its metadata, and a note on the files left over."""
    named = [Path(path).resolve() for path in (options.metadata, options.taxonomy) if path]
    found = [path for path in find_files(folder) if path.is_file() and path.resolve() not in named]
    tables = [path for path in found if suffix_of(path) in _SUFFIXES + _PIPELINE_SUFFIXES]
    taxonomy = next((path for path in tables if path.name.lower().startswith("taxonomy")), None)
    sheets = (p for p in tables if "metadata" in p.name.lower() or is_sheet(p))
    metadata = next(sheets, None)
    files = [path for path in tables if path not in (taxonomy, metadata)]
    if not files:
        raise InputError(f"{folder} holds no table.\nGive the file, or the folder that holds it.")
    others = [path.name for path in found if path not in tables]
    notes = [f"Not read, as they are no tables: {listed(others)}."] if others else []
    return files, taxonomy, metadata, notes
