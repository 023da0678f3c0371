"""One way in for every kind of table: a file, a folder or a DataFrame becomes a sample a row."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.core.options import TableOptions
from inoculum.data.reading import Block
from inoculum.data.vocabulary import name_key
from inoculum.io.content import file_of, split_worksheet, suffix_of
from inoculum.io.records.folders import find_files, is_sheet
from inoculum.io.selection import named_column
from inoculum.io.tables.book import Book, open_book, stacked, with_joins, with_labels, with_layouts
from inoculum.io.tables.joining import find_join, join_sheets, stack_sheets
from inoculum.io.tables.layouts import with_plate_layout
from inoculum.io.tables.marks import with_attached_marks, with_marks_file
from inoculum.io.tables.sheet import Sheet, frame_sheet
from inoculum.io.tables.uses import FEWEST_CELLS
from inoculum.io.taxa.formats import SUFFIXES, read_taxa
from inoculum.io.text import find_column
from inoculum.io.workbook import WORKBOOKS

_SUFFIXES = (".csv", ".tsv", ".txt", ".asc", *WORKBOOKS, *SUFFIXES)


def read_sheet(
    data: Path | pd.DataFrame,
    options: TableOptions,
    blocks: Sequence[Block] = (),
    named: Collection[str] = (),
) -> Sheet:
    """The cells, with their metadata. Files that none of the `blocks` is for are proposed afresh.

    No table is reshaped so that it would lose one of the `named` columns.
    """
    metadata = list(map(Path, options.metadata))
    if isinstance(data, pd.DataFrame):
        if options.layout not in (None, "rows"):
            raise InputError("A DataFrame must have a sample in each row.\nLeave out `--layout`.")
        sheet = with_attached_marks(frame_sheet(data), data, options)
    elif data.is_dir():
        files, taxonomy, found, notes = _sort_files(data, options)
        metadata = metadata or found
        own = replace(options, taxonomy=options.taxonomy or taxonomy)
        sheet = _read_files(files, data, own, blocks, named)
        sheet = replace(sheet, notes=(*sheet.notes, *notes))
    else:
        sheet = _read_files([data], data, options, blocks, named)
    return with_metadata(sheet, metadata, options, blocks)


def with_metadata(
    sheet: Sheet, paths: Sequence[Path], options: TableOptions, blocks: Sequence[Block] = ()
) -> Sheet:
    """Join each file on whichever of its columns matches, or on `--id` where it has that."""
    books = [open_book(x, file_of(x).name, replace(options, sheet=None), blocks) for x in paths]
    tables = [piece.sheet for book in books for piece in book.pieces]
    if options.id and tables and not any(find_column(one.cells, options.id) for one in tables):
        named_column(tables[0].cells, options.id, tables[0].path, "`--id`")
    for book in books:
        if not (book.settled and book.used_as("metadata")):
            book = _as_metadata(book, sheet, options)
        for piece in book.used_as("metadata"):
            sheet = join_sheets(sheet, piece.sheet, piece.block.join, book.path.name)
        sheet = book.noted_in(sheet)
    return sheet


def _as_metadata(book: Book, sheet: Sheet, options: TableOptions) -> Book:
    """Use the first table that matches the samples, and every map of their plate."""
    pieces, found = [], False
    for piece in sorted(book.pieces, key=lambda piece: piece.block.use != "samples"):
        block = with_plate_layout(piece.block, book.grids[piece.block.sheet].cells, book.path)
        piece = piece if block is piece.block else book.piece_of(block)
        key = find_column(piece.sheet.cells, options.id) if options.id else None
        join = find_join(sheet, piece.sheet, key) if not found or block.layout == "plate" else {}
        found |= bool(join)
        reason = (
            "is not the first table that matches" if piece.sheet.cells.size >= FEWEST_CELLS else ""
        )
        pieces.append(
            piece.used_as("metadata", join=join) if join else piece.used_as("none", reason=reason)
        )
    if not found:
        raise InputError(
            f"Nothing in {book.path} ({options.id or listed(pieces[0].sheet.cells)}) matches the "
            f"samples of {sheet.path}, such as '{sheet.cells.iloc[0, 0]}'.\n"
            "Spell them alike, or name the column with `--id`."
        )
    return replace(book, pieces=pieces)


def _read_files(
    files: list[Path],
    data: Path,
    options: TableOptions,
    blocks: Sequence[Block],
    named: Collection[str],
) -> Sheet:
    opened: dict[Path, Book] = {}

    def book_of(path: Path) -> Book:
        if path not in opened:
            name = file_of(path).name if path == data else path.relative_to(data).as_posix()
            opened[path] = open_book(path, name, options, blocks, _worksheets_apart(path, options))
        return opened[path]

    is_arranged = options.layout not in (None, "rows") or any(
        block.use == "samples" and block.layout != "rows" for block in blocks
    )
    offers = _offers(files, data, book_of)
    own = replace(options, taxonomy=options.taxonomy or _taxonomy_in(opened.get(data)))
    taxa = None if is_arranged else read_taxa(list(offers), data, own, lambda path: offers[path]())
    if taxa is None:
        sheets = []
        for path in files:
            book = with_labels(with_layouts(book_of(path), options, named))
            sheet = with_marks_file(
                replace(stacked(book.samples, path), path=file_of(path)), options
            )
            sheets.append(with_joins(sheet, book, options.target))
        return sheets[0] if len(sheets) == 1 else _stack_files(sheets, data)

    read = tuple(dict.fromkeys(map(file_of, taxa.files)))
    sheet = Sheet(taxa.cells, data, taxa.roles, read, taxa.notes)
    if data in opened:
        return with_joins(sheet, opened[data], options.target, is_taxa=True)
    books = (book for path, book in opened.items() if path in read)
    notes = [note for book in books for note in book.account.notes(is_taxa=True)]
    if skipped := [path.name for path in files if file_of(path) not in read]:
        what = f"Not read, as they list no taxa: {listed(skipped)}."
        notes.append(Decision(what, change="`--metadata` joins one."))
    return replace(sheet, notes=(*sheet.notes, *dict.fromkeys(notes)))


def _offers(
    files: list[Path], data: Path, book_of: Callable[[Path], Book]
) -> dict[Path, Callable[[], pd.DataFrame]]:
    """What the readers of taxa may ask for: each file's cells, or those of a workbook's like
    worksheets. Formats of their own, such as BIOM, are never opened as tables."""

    def cells(path: Path, sheet: str | None = None) -> pd.DataFrame:
        own = [x.sheet.cells for x in book_of(path).samples if sheet in (None, x.block.sheet)]
        return own[0] if len(own) == 1 else pd.concat(own, ignore_index=True).fillna("")

    if files == [data] and suffix_of(data) in WORKBOOKS:
        book = book_of(data)
        sheets = list(dict.fromkeys(piece.block.sheet for piece in book.samples))
        if sheets != list(book.grids)[:1]:
            return {_worksheet(data, sheet): partial(cells, data, sheet) for sheet in sheets}
    return {path: partial(cells, path) for path in files}


def _worksheet(path: Path, sheet: str) -> Path:
    return Path(f"{file_of(path)}#{sheet}")


def _taxonomy_in(book: Book | None) -> Path | None:
    found = book.used_as("taxonomy") if book else []
    return _worksheet(book.path, found[0].block.sheet) if book and found else None


def _worksheets_apart(path: Path, options: TableOptions) -> set[str]:
    """Those of this workbook that the user named as metadata or as the taxonomy."""
    named = (split_worksheet(Path(one)) for one in (*options.metadata, options.taxonomy) if one)
    own = file_of(path).resolve()
    return {sheet.casefold() for file, sheet in named if sheet and file.resolve() == own}


def _stack_files(sheets: list[Sheet], folder: Path) -> Sheet:
    """Each file is a batch, unless it names its own."""
    names = [set(map(name_key, sheet.cells)) for sheet in sheets]
    if len(set.intersection(*names)) < len(set.union(*names)) / 2:
        raise InputError(
            f"The tables in {folder} have different columns.\n"
            "Give one file, or a folder with a table of the same kind for each batch."
        )
    batch = next(filter(None, (find_column(sheet.cells, "batch") for sheet in sheets)), "batch")
    labels = [
        "" if "batch" in own else sheet.path.relative_to(folder).with_suffix("").as_posix()
        for sheet, own in zip(sheets, names, strict=True)
    ]
    return stack_sheets(sheets, folder, batch, labels)


def _sort_files(
    folder: Path, options: TableOptions
) -> tuple[list[Path], Path | None, list[Path], list[Decision]]:
    """A folder's tables, its taxonomy, its metadata, and a note on the files left over."""
    given = (*options.metadata, options.taxonomy, options.reading)
    named = [file_of(Path(path)).resolve() for path in given if path]
    found = [path for path in find_files(folder) if path.is_file() and path.resolve() not in named]
    tables = [path for path in found if suffix_of(path) in _SUFFIXES]
    taxonomy = next((path for path in tables if path.name.lower().startswith("taxonomy")), None)
    metadata = [path for path in tables if "metadata" in path.name.lower() or is_sheet(path)]
    files = [path for path in tables if path not in (taxonomy, *metadata)]
    if not files:
        raise InputError(f"{folder} holds no table.\nGive the file, or the folder that holds it.")
    others = [path.name for path in found if path not in tables]
    notes = [Decision(f"Not read, as they are no tables: {listed(others)}.")] if others else []
    return files, taxonomy, metadata, notes
