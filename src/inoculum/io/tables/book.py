"""The tables of one file, and what each is for: samples, further measures, metadata, or nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.reading import Block, Use
from inoculum.data.vocabulary import (
    SUMMARY,
    likeness_to_time,
    name_key,
    names_a_batch,
    names_a_replicate,
    names_an_identifier,
    names_remarks,
    shared_stem,
    words_of,
)
from inoculum.io.cells import Grid, read_grids, valued_columns
from inoculum.io.content import file_of
from inoculum.io.dates import parse_span
from inoculum.io.numbers import rough_number
from inoculum.io.tables.blocks import find_blocks
from inoculum.io.tables.joining import (
    column_key,
    find_join,
    join_sheets,
    share_matched,
    stack_sheets,
)
from inoculum.io.tables.layouts import with_layout
from inoculum.io.tables.sheet import SECTION, WORKSHEET, Sheet, apply_block, extent_of
from inoculum.io.taxa.formats import HEADINGS
from inoculum.io.text import find_column
from inoculum.io.workbook import COVER_CELLS, column_letters

_RANKS = {"kingdom", "domain", "phylum", "class", "order", "family", "genus", "species"}
_DERIVED = re.compile(
    r"summary|pivot|statisti|overview|\bcopy\b|backup|\bold\b|template|zusammenf", re.I
)
_MOST_JOINS = 30
_LAYOUTS = {
    "columns": "a sample in each column",
    "curves-in-columns": "a curve in each column, and given a row for each curve and time",
    "curves-in-rows": "a curve in each row, and given a row for each curve and time",
    "plate": "a plate, and given a row for each well",
}


@dataclass(frozen=True)
class Piece:
    """A block, and its cells with a sample in each row."""

    block: Block
    sheet: Sheet

    @cached_property
    def valued(self) -> list[str]:
        cells = self.sheet.cells
        some = cells.iloc[:: len(cells) // 40 + 1].to_numpy(object)
        return cells.columns[valued_columns(some)].tolist()

    @cached_property
    def measures(self) -> set[str]:
        return {column_key(name) for name in self.valued if not _is_key(name)}

    @property
    def size(self) -> int:
        return len(self.sheet.cells) * len(self.valued)

    def used_as(self, use: Use, **fields: object) -> "Piece":
        return Piece(replace(self.block, use=use, **fields), self.sheet)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Book:
    """The grids of a file and the tables in them. Those that a Reading gave are `settled`."""

    path: Path
    grids: dict[str, Grid]
    pieces: list[Piece]
    notes: Sequence[Note]
    settled: bool

    def used_as(self, use: Use) -> list[Piece]:
        return [piece for piece in self.pieces if piece.block.use == use]

    @property
    def samples(self) -> list[Piece]:
        if samples := self.used_as("samples"):
            return samples
        raise InputError(
            f"No block of {self.path} has the use 'samples'.\nCorrect the `--reading`."
        )

    def piece_of(self, block: Block) -> Piece:
        return Piece(block, apply_block(block, self.grids[block.sheet], self.path))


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
    read, notes = read_grids(path, options)
    book = Book(
        path, {x.sheet: x for x in read if x.sheet.casefold() not in apart}, [], notes, True
    )
    given = [block for block in given if block.file == name and block.sheet in book.grids]
    if given:
        unread = Sheet(pd.DataFrame(), path)
        pieces = [Piece(x, unread) if x.use == "none" else book.piece_of(x) for x in given]
        return replace(book, pieces=pieces)
    pieces, expected = [], [*HEADINGS, *filter(None, [options.id])]
    for grid in book.grids.values():
        for block in find_blocks(grid.cells, name, grid.sheet, expected):
            with suppress(InputError):  # a header with nothing but summaries below it
                pieces.append(book.piece_of(block))
    if not pieces:
        raise InputError(f"{path} has no rows of data.\nCheck that it was saved whole.")
    return replace(book, pieces=_with_uses(pieces), settled=False)


def with_layouts(book: Book, options: TableOptions, named: Collection[str]) -> Book:
    """The book with each table in the layout that it shows, or that `--layout` gives."""
    if book.settled and not options.layout:
        return book
    pieces = []
    for piece in book.pieces:
        block, is_samples = piece.block, piece.block.use == "samples"
        try:
            if block.layout == "rows" and (is_samples or not book.settled):
                wanted = options.layout if is_samples else None
                block = with_layout(block, book.grids[block.sheet].cells, book.path, wanted, named)
            pieces.append(piece if block is piece.block else book.piece_of(block))
        except InputError:
            if is_samples:
                raise
            pieces.append(piece)
    is_same = all(new is old for new, old in zip(pieces, book.pieces, strict=True))
    if is_same or book.settled:
        return replace(book, pieces=pieces)
    reset = (piece.used_as("none", reason="") for piece in pieces)
    return replace(book, pieces=_as_reads(book, _with_uses(list(reset))))


def samples_of(book: Book) -> tuple[Sheet, Book]:
    """The tables of samples as one, and the book with the labels that tell them apart."""
    if not book.settled:
        labels = iter(_labels(book.samples))
        pieces = [
            x.used_as("samples", title=next(labels)) if x.block.use == "samples" else x
            for x in book.pieces
        ]
        book = replace(book, pieces=pieces)
    return _stacked(book.samples, book.path), book


def with_joins(sheet: Sheet, book: Book, target: str | None, *, is_taxa: bool = False) -> Sheet:
    """`sheet` with the book's other tables that match its rows, and with an account of all."""
    pieces, reads = [], defaultdict(list)
    for piece in book.used_as("measures"):
        if piece.block.measure:
            reads[piece.block.measure].append(piece)
    for name, group in reads.items():
        other = _stacked([x.used_as("measures", title="") for x in group], book.path)
        sheet = join_sheets(sheet, other, group[0].block.join, name, measures=True)
    tries = 0
    # A map of the plate comes last, since a list may say the same under a better name.
    for piece in sorted(book.pieces, key=lambda piece: piece.block.layout == "plate"):
        if piece.block.use == "none" and not (book.settled or piece.block.reason):
            tries += 1
            piece = _with_join(sheet, piece, book, target) if tries <= _MOST_JOINS else piece
        block = piece.block
        if block.use == "metadata" or (block.use == "measures" and not block.measure):
            is_measured = block.use == "measures"
            sheet = join_sheets(
                sheet, piece.sheet, block.join, _place(block, book), measures=is_measured
            )
        pieces.append(piece)
    blocks = tuple(piece.block for piece in pieces)
    return replace(
        sheet,
        blocks=(*sheet.blocks, *blocks),
        files=(*sheet.files, file_of(book.path)),
        notes=(*account(book, blocks, is_taxa=is_taxa), *sheet.notes),
    )


def account(book: Book, blocks: Sequence[Block], *, is_taxa: bool = False) -> list[Note]:
    """What became of every cell that is not simply data or the one row of a header."""
    used = [block for block in blocks if block.use != "none"]
    samples = [block for block in used if block.use == "samples"]
    notes: list[Note] = list(book.notes)
    sheets = list(dict.fromkeys(block.sheet for block in samples))
    if len(samples) > 1:
        places = f"worksheets {listed(map(repr, sheets))}"
        if len(sheets) == 1:
            places = listed(block.area for block in samples)
        change = "`--sheet` reads one alone." if len(sheets) > 1 else ""
        notes.append(Decision(f"Read as one table, since they are alike: {places}.", change=change))
    elif samples and len(book.grids) > 1:
        what = f"Read worksheet '{sheets[0]}' of {book.path.name}."
        notes.append(Decision(what, change="`--sheet` picks another."))
    for block in [*samples[:1], *(block for block in used if block.use == "metadata")]:
        notes += () if is_taxa and block.use == "samples" else _header_notes(block, book)

    reasons = defaultdict(list)
    for block in used:
        cells, (_, across) = book.grids[block.sheet].cells, extent_of(block)
        for address, reason in block.left_out.items():
            is_row = address.isdecimal()
            line = cells[int(address) - 1 : int(address), across].ravel() if is_row else cells[:0]
            label = next((f" ({cell[:20]})" for cell in line if cell), "")
            within = f" of '{block.sheet}'" if len(book.grids) > 1 else ""
            reasons[reason].append(f"{'row' if is_row else 'column'} {address}{within}{label}")
    for block in blocks:
        if block.use == "none" and (block.reason or book.settled):
            reasons[block.reason or "is not used in the reading"].append(_place(block, book))
    for grid in book.grids.values():
        own = [x for x in blocks if x.sheet == grid.sheet and (x.use != "none" or x.reason)]
        notes += grid.notes if own else ()
        if not own and grid.sheet:
            reasons["holds no table"].append(f"worksheet '{grid.sheet}'")
        elif not (is_taxa and not grid.sheet):
            within = f" of '{grid.sheet}'" if len(book.grids) > 1 else ""
            reasons["stands outside any table"] += (x + within for x in _outside(grid, own))
    return notes + [
        Decision(f"Left out, as it {reason}: {listed(places)}.")
        for reason, places in reasons.items()
        if places
    ]


def _header_notes(block: Block, book: Book) -> Iterator[Decision]:
    place = _place(block, book)
    if block.layout != "rows":
        change = "`--layout rows` reads it as it stands."
        yield Decision(f"Read {place} as {_LAYOUTS[block.layout]}.", change=change)
    elif not block.header:
        why = "Its first row is like the others."
        yield Decision(f"No header was found in {place}, so its columns are numbered.", why)
    elif len(block.header) > 1:
        yield Decision(f"Rows {listed(block.header)} of {place} together name the columns.")
    if block.units.isdecimal():
        row = int(block.units)
        stated = listed(
            filter(None, book.grids[block.sheet].cells[row - 1 : row, extent_of(block)[1]].ravel())
        )
        yield Decision(f"The row under the header was taken as units: {stated}.")
    if block.headings:
        rows = listed(block.headings)
        yield Decision(f"The headings in rows {rows} name the rows below them, in '{SECTION}'.")


def _outside(grid: Grid, blocks: list[Block]) -> Iterator[str]:
    """The runs of rows that have cells in none of the blocks."""
    outside = np.ones(grid.cells.shape, bool)
    for block in blocks:
        outside[extent_of(block)] = False
    outside[outside] = grid.cells[outside] != ""
    rows = np.flatnonzero(outside.any(axis=1))
    for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        own = [row for _, row in run]
        columns = np.flatnonzero(outside[own].any(axis=0))
        first, last = (f"{column_letters(columns[at])}{own[at] + 1}" for at in (0, -1))
        yield first if first == last else f"{first}:{last}"


def _place(block: Block, book: Book) -> str:
    """How to tell the user which table is meant."""
    whole = f"worksheet '{block.sheet}'" if len(book.grids) > 1 else book.path.name
    others = sum(piece.block.sheet == block.sheet for piece in book.pieces) > 1
    return f"{block.area} of {whole}" if others else whole


def _is_key(name: str) -> bool:
    return bool(
        likeness_to_time(name)
        or names_a_batch(name)
        or names_a_replicate(name)
        or names_an_identifier(name)
    )


def _with_uses(pieces: list[Piece]) -> list[Piece]:
    """Mark the main table and those like it, and a taxonomy. Joins are looked for later."""
    if len(pieces) == 1:
        return [pieces[0].used_as("samples")]
    main, used = _main(pieces), []
    family: list[Piece] = []
    for piece in pieces:
        if piece is not main and _is_taxonomy(piece, main):
            piece = piece.used_as("taxonomy")
        elif piece is not main and _is_derived(piece) and not _is_derived(main):
            piece = piece.used_as("none", reason="is named as a summary or a copy")
        elif piece is main or _are_alike(main, piece):
            is_copy = _is_copy(piece, family)
            family += [] if is_copy else [piece]
            piece = (
                piece.used_as("none", reason="repeats rows of another table")
                if is_copy
                else piece.used_as("samples")
            )
        used.append(piece)
    return used


def _main(pieces: list[Piece]) -> Piece:
    """The largest table of the first worksheet that is no cover page and describes no other."""
    by_sheet = groupby(pieces, lambda piece: piece.block.sheet)
    largest = [max(own, key=lambda x: (x.size, x.sheet.cells.size)) for _, own in by_sheet]
    largest = [piece for piece in largest if not _is_derived(piece)] or largest
    most = max(largest, key=lambda piece: (piece.size, piece.sheet.cells.size))
    for piece in largest:
        cells = piece.sheet.cells.size + piece.sheet.cells.shape[1]
        is_ample = (
            cells >= COVER_CELLS and piece.size >= min(most.size / 10, 100) and piece.measures
        )
        if piece is most or (
            is_ample and not any(_describes(piece, x) for x in largest[:_MOST_JOINS])
        ):
            return piece
    return most


def _describes(piece: Piece, other: Piece) -> bool:
    """Whether each row of `piece` is about a column of `other`, or about several of its rows."""
    cells, theirs = piece.sheet.cells, other.sheet.cells
    if other is piece or not other.size or _are_alike(piece, other):
        return False
    if any(cells[name].isin(theirs.columns).mean() > 0.5 for name in cells.columns[:3]):
        return True
    join = find_join(other.sheet, piece.sheet) if len(cells) < len(theirs) else {}
    return bool(join) and min(share_matched(other.sheet, piece.sheet, join)) >= 0.5


def _is_derived(piece: Piece) -> bool:
    names = (piece.block.sheet, piece.block.title[:30])
    return any(
        _DERIVED.search(name) or (len(name) > 3 and SUMMARY.fullmatch(name)) for name in names
    )


def _is_taxonomy(piece: Piece, main: Piece) -> bool:
    names = set(map(name_key, piece.sheet.cells))
    if (
        not (len(names & _RANKS) > 2 or names & {"taxon", "taxonomy"})
        or piece.block.sheet == main.block.sheet
    ):
        return False
    features, table = piece.sheet.cells.iloc[:, 0], main.sheet.cells
    return bool(
        table.iloc[:, 0].isin(features).mean() > 0.5 or table.columns.isin(features).mean() > 0.5
    )


def _are_alike(main: Piece, piece: Piece) -> bool:
    """The same kind of row, and mostly the same measures."""
    if main.block.layout != piece.block.layout:
        return False
    if main.block.measure and piece.block.measure:
        return True  # which of these are reads of the same wells is settled later

    def keys(one: Piece) -> set[str]:
        cells = one.sheet.cells
        texts = (
            x
            for x in cells
            if x not in one.valued and not names_remarks(x) and (cells[x] != "").all()
        )
        timed = (name for name in one.valued if likeness_to_time(name))
        return set(map(column_key, [*texts, *timed]))

    names, theirs = (set(map(column_key, one.sheet.cells)) for one in (main, piece))
    if names == theirs:
        return True
    shared = len(main.measures & piece.measures)
    is_close = shared and 2 * shared >= max(len(main.measures), len(piece.measures))
    return bool(is_close) and keys(main) <= theirs and keys(piece) <= names


def _is_copy(piece: Piece, family: list[Piece]) -> bool:
    """Whether another worksheet already gave nearly all of these rows."""
    earlier = [one for one in family if one.block.sheet != piece.block.sheet]
    if not earlier or shared_stem([piece.block.sheet, earlier[-1].block.sheet]) is not None:
        return False
    names = piece.valued[:20]
    if not names or not all(name in one.sheet.cells for one in earlier for name in names):
        return False
    rows = {row for one in earlier for row in one.sheet.cells[names].itertuples(index=False)}
    own = [row in rows for row in piece.sheet.cells[names].itertuples(index=False)]
    return len(own) > 2 and sum(own) >= 0.8 * len(own)


def _as_reads(book: Book, pieces: list[Piece]) -> list[Piece]:
    """Among like tables of curves or wells, those of another measure are further reads."""
    samples = [piece for piece in pieces if piece.block.use == "samples" and piece.block.measure]
    if len(samples) < 2:
        return pieces
    first = samples[0]
    names = [piece.block.title or piece.block.sheet for piece in samples]
    are_runs = all(map(_time_in, names)) or (len(set(names)) > 1 and shared_stem(names) is not None)
    labels = [name for name in first.sheet.cells if name not in first.valued]
    reads = {}
    for number, (piece, name) in enumerate(zip(samples[1:], names[1:], strict=True), 2):
        cells, measure = piece.sheet.cells, piece.block.measure
        if not labels or not all(label in cells for label in labels):
            continue
        if measure == first.block.measure == "value" and not are_runs:
            is_same = cells[labels].equals(first.sheet.cells[labels])
            if is_same and abs(_magnitude(piece) - _magnitude(first)) > 0.7:
                measure = name if name and name != names[0] else f"value {number}"
        if measure != first.block.measure:
            block = replace(
                piece.block, use="measures", measure=measure, join={x: x for x in labels}
            )
            reads[id(piece)] = book.piece_of(block)
    return [reads.get(id(piece), piece) for piece in pieces]


def _magnitude(piece: Piece) -> float:
    values = np.abs([rough_number(cell) for cell in piece.sheet.cells.iloc[:5000, -1]])
    return float(np.log10(np.nanmax([*values, 1e-300])))


def _time_in(title: str) -> str:
    """The time in a title such as `24 h`, `Time: 0:30:00` or `Cycle 2 (0 h 30 min)`."""
    parts = [
        title,
        *re.findall(r"\((.*?)\)", title),
        re.sub(r"^\D*[:=] *|^(?i:time|t) ", "", title),
    ]
    return next(
        (x for x in parts if (parse_span(x) or (0, None))[1] and not re.match(r"\D\d", x)), ""
    )


def _labels(samples: list[Piece]) -> list[str]:
    """What tells each table's rows from the others': nothing, if its own columns do."""
    blocks = [piece.block for piece in samples]
    titles = [block.title for block in blocks]
    if len(samples) == 1:
        return titles if blocks[0].headings else [""]
    if len(sheets := Counter(block.sheet for block in blocks)) > 1:
        return [
            x.sheet if sheets[x.sheet] == 1 else f"{x.sheet} {x.title or x.area}" for x in blocks
        ]
    if all(map(_time_in, titles)):
        return list(map(_time_in, titles))
    if all(titles) and len(set(titles)) == len(titles):
        return titles
    first, second = (piece.sheet.cells for piece in samples[:2])
    names = [
        name
        for name in first
        if name in second and (name not in samples[0].valued or names_a_batch(name))
    ]
    is_told = any(not first[name].isin(second[name]).any() and first[name].iat[0] for name in names)
    if is_told or not (any(map(likeness_to_time, first)) or blocks[0].measure):
        return [""] * len(blocks)
    return [f"table {number}" for number in range(1, len(blocks) + 1)]


def _stacked(pieces: list[Piece], path: Path) -> Sheet:
    if len(pieces) == 1:
        return pieces[0].sheet
    labels = [piece.block.title for piece in pieces]
    column = "time" if all(map(_time_in, labels)) else SECTION
    if len({piece.block.sheet for piece in pieces}) > 1:
        column = WORKSHEET
    return stack_sheets([piece.sheet for piece in pieces], path, column, labels)


def _with_join(sheet: Sheet, piece: Piece, book: Book, target: str | None) -> Piece:
    """The piece as measures or metadata of the samples, if its rows plainly are."""
    cells = piece.sheet.cells
    measures = {
        words
        for one in book.used_as("samples")
        for words in map(frozenset, map(words_of, one.valued))
        if words and not _is_key(" ".join(words))
    }
    own = [set(words_of(name)) for name in piece.valued if not _is_key(name)]
    # Means and final values of the measures would give a model the answers.
    is_derived = any(any(map(SUMMARY.fullmatch, words)) for words in own) or any(
        words - {"final", "end", "last", "delta", "change"} in measures
        for words in map(frozenset, own)
    )
    reason = "is unlike the samples' table and matches none of its columns"
    twins = {twin: name for name in cells.columns[:50] if (twin := find_column(sheet.cells, name))}
    timed = [name for name in twins if likeness_to_time(name)][:1]
    naming = [
        x
        for x, y in twins.items()
        if x not in timed and not names_remarks(x) and (y not in piece.valued or _is_key(x))
    ]
    if is_derived:
        reason = "repeats or summarises measures of the samples"
    elif timed and naming and piece.measures:
        shares = [cells[twins[name]].isin(sheet.cells[name]).mean() for name in naming]
        if min(shares) >= 0.5:
            return piece.used_as(
                "measures", measure="", join={x: twins[x] for x in [*naming, *timed]}
            )
    elif join := find_join(sheet, piece.sheet):
        ours, theirs = share_matched(sheet, piece.sheet, join)
        is_chance = any(y in piece.valued and x not in twins for x, y in join.items())
        # A legend of the labels would give them away.
        is_legend = name_key(target or "label") in map(name_key, join)
        if (
            (ours >= 0.8 or (ours >= 0.5 and theirs == 1))
            and len(cells) > 1
            and not (is_chance or is_legend)
        ):
            added = set(map(name_key, cells)) - set(map(name_key, [*sheet.cells, *join.values()]))
            is_known = piece.block.layout == "plate" and any(
                sheet.cells[name].isin(cells.iloc[:, -1]).mean() > 0.9
                for name in sheet.cells.columns[:20]
            )
            if added and not is_known:
                return piece.used_as("metadata", join=join)
        reason = (
            "matches too few of the samples" if ours < 0.8 else "tells nothing new of the samples"
        )
    # A few cells are a heading, and no table.
    return piece.used_as("none", reason=reason if cells.size >= 12 else "")
