"""The tables of one file, from its cells to one sheet with a sample in each row."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Note
from inoculum.core.options import TableOptions
from inoculum.data.reading import Block, Use
from inoculum.data.vocabulary import name_key
from inoculum.io.cells import Grid, read_grids
from inoculum.io.content import file_of
from inoculum.io.tables.account import Account
from inoculum.io.tables.blocks import find_blocks, without_formula_rows
from inoculum.io.tables.joining import join_sheets, stack_sheets
from inoculum.io.tables.layouts import with_layout
from inoculum.io.tables.sheet import SECTION, WORKSHEET, Sheet, apply_block
from inoculum.io.tables.uses import (
    MOST_JOINS,
    Piece,
    labels_of,
    time_in,
    with_join,
    with_reads,
    with_uses,
)
from inoculum.io.taxa.formats import HEADINGS


@dataclass(frozen=True)
class Book:
    """The grids of a file and the tables in them. Those that a Reading gave are `settled`."""

    path: Path
    grids: dict[str, Grid]
    hidden: Sequence[Note]
    pieces: Sequence[Piece] = ()
    settled: bool = False

    @property
    def samples(self) -> list[Piece]:
        if samples := self.used_as("samples"):
            return samples
        raise InputError(f"No block of {self.path} is used as samples.\nCorrect the `--reading`.")

    @property
    def account(self) -> Account:
        return Account(self.path.name, self.grids, [piece.block for piece in self.pieces])

    def used_as(self, use: Use) -> list[Piece]:
        return [piece for piece in self.pieces if piece.block.use == use]

    def piece_of(self, block: Block) -> Piece:
        return Piece(block, apply_block(block, self.grids[block.sheet], self.path))

    def noted_in(self, sheet: Sheet, *, is_taxa: bool = False) -> Sheet:
        """`sheet`, which was made of this book, with its blocks and their account."""
        return replace(
            sheet,
            blocks=(*sheet.blocks, *self.account.blocks),
            files=(*sheet.files, file_of(self.path)),
            notes=(*sheet.notes, *self.hidden, *self.account.notes(is_taxa=is_taxa)),
        )


def open_book(
    path: Path,
    name: str,
    options: TableOptions,
    given: Sequence[Block],
    apart: Collection[str] = (),
) -> Book:
    """The file's tables, each with a sample in each row unless the `given` blocks say otherwise.

    The file is called `name` in a Reading. The worksheets that are `apart` serve other ends.
    """
    grids, hidden = read_grids(path, options)
    book = Book(path, {x.sheet: x for x in grids if x.sheet.casefold() not in apart}, hidden)
    if given := [block for block in given if block.file == name and block.sheet in book.grids]:
        unread = Sheet(pd.DataFrame(), path)
        pieces = [Piece(x, unread) if x.use == "none" else book.piece_of(x) for x in given]
        return replace(book, pieces=pieces, settled=True)
    pieces, expected = [], [*HEADINGS, *filter(None, [options.id])]
    for grid in book.grids.values():
        for block in find_blocks(grid.cells, name, grid.sheet, expected):
            pieces.append(book.piece_of(without_formula_rows(block, grid)))
    if not pieces:
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    return replace(book, pieces=with_uses(pieces))


def with_layouts(book: Book, options: TableOptions, named: Collection[str]) -> Book:
    """The book with each table in the layout that it shows, or that `--layout` gives.

    No table is reshaped so that it would lose one of the `named` columns.
    """
    if book.settled and not options.layout:
        return book
    pieces = [_laid_out(piece, book, options, set(map(name_key, named))) for piece in book.pieces]
    if book.settled or all(new is old for new, old in zip(pieces, book.pieces, strict=True)):
        return replace(book, pieces=pieces)
    book = replace(book, pieces=with_uses(pieces))
    blocks = iter(with_reads(book.samples))
    pieces = [
        book.piece_of(next(blocks)) if piece.block.use == "samples" else piece
        for piece in book.pieces
    ]
    return replace(book, pieces=pieces)


def with_labels(book: Book) -> Book:
    """The book with the titles that are needed to tell its tables of samples apart."""
    if book.settled:
        return book
    labels = iter(labels_of(book.samples))
    pieces = [
        piece.used_as("samples", title=next(labels)) if piece.block.use == "samples" else piece
        for piece in book.pieces
    ]
    return replace(book, pieces=pieces)


def stacked(pieces: Sequence[Piece], path: Path) -> Sheet:
    if len(pieces) == 1:
        return pieces[0].sheet
    labels = [piece.block.title for piece in pieces]
    column = "time" if all(map(time_in, labels)) else SECTION
    if len({piece.block.sheet for piece in pieces}) > 1:
        column = WORKSHEET
    return stack_sheets([piece.sheet for piece in pieces], path, column, labels)


def with_joins(sheet: Sheet, book: Book, target: str | None, *, is_taxa: bool = False) -> Sheet:
    """`sheet` with the book's other tables that match its rows, and with an account of all."""
    own, reads = replace(sheet, notes=()), defaultdict(list)
    for piece in book.used_as("measures"):
        if piece.block.measure:
            reads[piece.block.measure].append(piece.used_as("measures", title=""))
    for name, group in reads.items():
        own = join_sheets(own, stacked(group, book.path), group[0].block.join, name, measures=True)

    pieces, account, tries = [], book.account, 0
    # A map of the plate comes last, since a list may say the same under a better name.
    for piece in sorted(book.pieces, key=lambda x: x.block.layout == "plate"):
        if piece.block.use == "none" and not (book.settled or piece.block.reason):
            tries += 1
            piece = with_join(piece, own, book.samples, target) if tries <= MOST_JOINS else piece
        block, is_measured = piece.block, piece.block.use == "measures"
        if block.use == "metadata" or (is_measured and not block.measure):
            own = join_sheets(
                own, piece.sheet, block.join, account.place(block), measures=is_measured
            )
        pieces.append(piece)
    noted = replace(book, pieces=pieces).noted_in(replace(own, notes=()), is_taxa=is_taxa)
    return replace(noted, notes=(*noted.notes, *sheet.notes, *own.notes))


def _laid_out(piece: Piece, book: Book, options: TableOptions, named: set[str]) -> Piece:
    block, is_samples = piece.block, piece.block.use == "samples"
    wanted = options.layout if is_samples else None
    columns = set(map(name_key, piece.sheet.cells.columns[:500]))
    # With a label for each row, each row is a sample, even if it holds a curve.
    is_labelled = name_key(options.target or "label") in columns and not wanted
    if block.layout != "rows" or is_labelled or (book.settled and not wanted):
        return piece
    needed = set() if wanted else named & columns
    try:
        arranged = with_layout(block, book.grids[block.sheet].cells, book.path, wanted)
        new = piece if arranged is block else book.piece_of(arranged)
    except InputError:
        if is_samples and not needed:
            raise
        return piece
    return new if needed <= set(map(name_key, new.sheet.cells.columns[:500])) else piece
