"""Proposing what each table of a file is for: samples, further measures, metadata, or nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from inoculum.data.reading import Block, Use
from inoculum.data.vocabulary import (
    SUMMARY,
    likeness_to_time,
    name_key,
    names_a_batch,
    names_a_key,
    names_remarks,
    shared_stem,
    words_of,
)
from inoculum.io.cells import is_word, valued_columns
from inoculum.io.dates import parse_span
from inoculum.io.numbers import rough_number
from inoculum.io.tables.joining import column_key, find_join, share_matched
from inoculum.io.tables.sheet import Sheet
from inoculum.io.taxa.lineages import RANKS
from inoculum.io.text import find_column
from inoculum.io.workbook import COVER_CELLS

MOST_JOINS = 30  # tables that are tried, of a file that has very many
FEWEST_CELLS = 12  # fewer are a heading, and no table
_DERIVED = re.compile(
    r"summary|pivot|statisti|overview|zusammenf|\bcopy\b|backup|template"
    r"|[_(]old\b|old (?:data|ver)",
    re.IGNORECASE,
)
_UNNAMED = {"sheet", "tabelle", "feuil", "hoja", "data"}  # as programs and hurried people number
_OUTCOMES = {"final", "end", "last", "delta", "change"}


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
    def measures(self) -> list[str]:
        return [name for name in self.valued if not names_a_key(name)]

    @property
    def size(self) -> tuple[int, int]:
        """About how many values it holds, and how many cells."""
        return len(self.sheet.cells) * len(self.valued), self.sheet.cells.size

    def used_as(self, use: Use, **fields: Any) -> "Piece":
        return Piece(replace(self.block, use=use, **fields), self.sheet)


def with_uses(pieces: list[Piece]) -> list[Piece]:
    """Mark the main table and those like it, and a taxonomy. Joins are looked for later."""
    if len(pieces) == 1:
        return [pieces[0].used_as("samples")]
    main = _main(pieces)
    used: list[Piece] = []
    for piece in pieces:
        if piece is not main and _is_taxonomy(piece, main):
            used.append(piece.used_as("taxonomy"))
        elif _is_derived(piece) and not _is_derived(main):
            used.append(piece.used_as("none", reason="is named as a summary or a copy"))
        elif piece is not main and not _are_alike(main, piece):
            used.append(piece.used_as("none", reason=""))
        elif _is_copy(piece, [one for one in used if one.block.use == "samples"]):
            used.append(piece.used_as("none", reason="repeats rows of another table"))
        else:
            used.append(piece.used_as("samples"))
    return used


def with_reads(samples: Sequence[Piece]) -> list[Block]:
    """Their blocks. Curves or wells that hold another measure than the first are further reads."""
    first, *others = samples
    keys = [name for name in first.sheet.cells if name not in first.valued]
    names = [piece.block.title or piece.block.sheet for piece in samples]
    are_runs = all(map(time_in, names)) or (len(set(names)) > 1 and shared_stem(names) is not None)
    blocks = [piece.block for piece in samples]
    for at, (piece, name) in enumerate(zip(others, names[1:], strict=True), 1):
        cells, measure = piece.sheet.cells, piece.block.measure
        if not (measure and keys and set(keys) <= set(cells)):
            continue
        # With no title to go by, the same wells on another scale are another read.
        is_unnamed = measure == first.block.measure == "value" and not are_runs
        is_same = is_unnamed and cells[keys].equals(first.sheet.cells[keys])
        if is_same and not 0.2 < _largest(piece) / _largest(first) < 5:
            measure = name if name and name != names[0] else f"value {at + 1}"
        if measure != first.block.measure:
            join = {key: key for key in keys}
            blocks[at] = replace(piece.block, use="measures", measure=measure, join=join)
    return blocks


def labels_of(samples: Sequence[Piece]) -> list[str]:
    """What tells each table's rows from the others': nothing, if its own columns do."""
    blocks = [piece.block for piece in samples]
    titles, sheets = [block.title for block in blocks], Counter(block.sheet for block in blocks)
    if len(samples) == 1:
        return titles if blocks[0].headings else [""]
    if len(sheets) > 1:
        own = ("" if sheets[block.sheet] == 1 else block.title or block.area for block in blocks)
        return [f"{block.sheet} {part}".strip() for block, part in zip(blocks, own, strict=True)]
    if all(map(time_in, titles)):
        return list(map(time_in, titles))
    if all(titles) and len(set(titles)) == len(titles):
        return titles
    first, second = (piece.sheet.cells for piece in samples[:2])
    names = (name for name in first if name not in samples[0].valued or names_a_batch(name))
    is_told = any(
        x in second and first[x].iat[0] and not first[x].isin(second[x]).any() for x in names
    )
    if is_told or not (any(map(likeness_to_time, first)) or blocks[0].measure):
        return [""] * len(blocks)
    return [f"table {number}" for number in range(1, len(blocks) + 1)]


def time_in(title: str) -> str:
    """The time in a title such as `24 h`, `Time: 0:30:00` or `Cycle 2 (0 h 30 min)`."""
    stated = re.sub(r"^\D*[:=] *|^(?i:time|t) ", "", title)
    for part in (title, *re.findall(r"\((.*?)\)", title), stated):
        span = parse_span(part)
        if span and span[1] and not re.match(r"\D\d", part):
            return part
    return ""


def with_join(piece: Piece, sheet: Sheet, samples: Sequence[Piece], target: str | None) -> Piece:
    """The piece as measures or metadata of `sheet`, if its rows plainly are, or with why not."""
    cells = piece.sheet.cells
    twins = {twin: name for name in cells.columns[:50] if (twin := find_column(sheet.cells, name))}
    timed = [name for name in twins if likeness_to_time(name)][:1]
    keys = [x for x, own in twins.items() if own not in piece.measures and not names_remarks(x)]
    keys = [name for name in keys if name not in timed]
    reason = "matches too few of the samples"
    if _summarises(piece, samples):
        reason = "repeats or summarises measures of the samples"
    elif timed and keys and piece.measures:
        if all(cells[twins[name]].isin(sheet.cells[name]).mean() >= 0.5 for name in keys):
            return piece.used_as("measures", measure="", join={x: twins[x] for x in keys + timed})
    elif (join := find_join(sheet, piece.sheet)) and _is_plain_match(piece, sheet, join):
        # A legend of the labels would give them away.
        is_legend = name_key(target or "label") in map(name_key, join)
        if not is_legend and _adds_something(piece, sheet, join):
            return piece.used_as("metadata", join=join)
        reason = "tells nothing new of the samples"
    return piece.used_as("none", reason=reason if cells.size >= FEWEST_CELLS else "")


def _main(pieces: list[Piece]) -> Piece:
    """The largest table of the first worksheet that is no cover page and describes no other."""
    by_sheet = groupby(pieces, lambda piece: piece.block.sheet)
    largest = [max(own, key=lambda piece: piece.size) for _, own in by_sheet]
    largest = [piece for piece in largest if not _is_derived(piece)] or largest
    sheets = {name_key(piece.block.sheet) for piece in largest}
    largest = [piece for piece in largest if not _lists_worksheets(piece, sheets)] or largest
    most = max(largest, key=lambda piece: piece.size)
    for piece in largest[: [piece is most for piece in largest].index(True)]:
        values, cells = piece.size
        is_ample = cells >= COVER_CELLS - piece.sheet.cells.shape[1] and piece.measures
        is_ample = is_ample and values >= min(most.size[0] / 10, 100)
        if is_ample and not any(_describes(piece, other) for other in largest[:MOST_JOINS]):
            return piece
    return most


def _lists_worksheets(piece: Piece, sheets: set[str]) -> bool:
    """Whether it is a design with a row for each worksheet: `Run 1`, or `1` under `Run`."""
    if len(sheets) < 3 or len(piece.sheet.cells) > 2 * len(sheets):
        return False
    column = piece.sheet.cells.iloc[:, 0]
    names = {name_key(name) for cell in column for name in (cell, f"{column.name} {cell}")}
    return len(names & sheets) > max(1, len(column) / 2)


def _describes(piece: Piece, other: Piece) -> bool:
    """Whether each row of `piece` is about a column of `other`, or about several of its rows."""
    cells, theirs = piece.sheet.cells, other.sheet.cells
    if other is piece or not other.valued or _are_alike(piece, other):
        return False
    if any(cells[name].isin(theirs.columns).mean() > 0.5 for name in cells.columns[:3]):
        return True
    join = find_join(other.sheet, piece.sheet) if len(cells) < len(theirs) else {}
    return bool(join) and min(share_matched(other.sheet, piece.sheet, join)) >= 0.5


def _is_derived(piece: Piece) -> bool:
    names = (piece.block.sheet, piece.block.title[:30])
    return any(_DERIVED.search(x) or (len(x) > 3 and SUMMARY.fullmatch(x)) for x in names)


def _is_taxonomy(piece: Piece, main: Piece) -> bool:
    names = set(map(name_key, piece.sheet.cells))
    has_lineages = len(names.intersection(RANKS)) > 2 or names & {"taxon", "taxonomy"}
    if not has_lineages or piece.block.sheet == main.block.sheet:
        return False
    features, table = piece.sheet.cells.iloc[:, 0], main.sheet.cells
    return any(own.isin(features).mean() > 0.5 for own in (table.iloc[:, 0], table.columns))


def _are_alike(main: Piece, piece: Piece) -> bool:
    """The same kind of row, and mostly the same measures."""
    if main.block.layout != piece.block.layout:
        return False
    if main.block.measure and piece.block.measure:
        # Which of these are reads of the same wells is settled later. A map of names is neither.
        return bool(main.measures) == bool(piece.measures)
    names, theirs = (set(map(column_key, one.sheet.cells)) for one in (main, piece))
    measures, others = (set(map(column_key, one.measures)) for one in (main, piece))
    is_close = 2 * len(measures & others) >= max(len(measures), len(others), 1)
    return names == theirs or (is_close and _keys(main) <= theirs and _keys(piece) <= names)


def _keys(piece: Piece) -> set[str]:
    """The columns that say what a row is: its time, and text that every row has."""
    cells = piece.sheet.cells
    texts = (name for name in cells if name not in piece.valued and not names_remarks(name))
    full = [name for name in texts if (cells[name] != "").all()]
    return set(map(column_key, [*full, *filter(likeness_to_time, piece.valued)]))


def _is_copy(piece: Piece, samples: list[Piece]) -> bool:
    """Whether another worksheet already gave nearly all of these rows."""
    earlier = [one.sheet.cells for one in samples if one.block.sheet != piece.block.sheet]
    names = piece.valued[:20]
    if not (earlier and names) or shared_stem([piece.block.sheet]) not in (None, *_UNNAMED):
        return False
    if not all(name in cells for cells in earlier for name in names):
        return False
    rows = {row for cells in earlier for row in cells[names].itertuples(index=False)}
    own = [row in rows for row in piece.sheet.cells[names].itertuples(index=False)]
    return len(own) > 2 and sum(own) >= 0.8 * len(own)


def _largest(piece: Piece) -> float:
    values = np.abs([rough_number(cell) for cell in piece.sheet.cells.iloc[:5000, -1]])
    return float(np.nanmax([*values, 1e-100]))


def _summarises(piece: Piece, samples: Sequence[Piece]) -> bool:
    """Means and final values of the samples' measures would give a model the answers."""
    measured = [set(words_of(name)) for one in samples[:1] for name in one.measures[:200]]
    derived = []
    for words in (set(words_of(name)) for name in piece.measures[:200]):
        rest = {word for word in words - _OUTCOMES if not SUMMARY.fullmatch(word)}
        derived.append(bool(words) and (not rest or rest in measured))
    return 2 * sum(derived) >= max(len(derived), 1)


def _is_plain_match(piece: Piece, sheet: Sheet, join: dict[str, str]) -> bool:
    """Nearly all samples have their row, and numbers match only under the same name."""
    numeric = {x: own for x, own in join.items() if not is_word(str(sheet.cells[x].iat[0]))}
    if any(own in piece.valued and name_key(own) != name_key(x) for x, own in numeric.items()):
        return False
    ours, theirs = share_matched(sheet, piece.sheet, join)
    return len(piece.sheet.cells) > 1 and (ours >= 0.8 or (ours >= 0.5 and theirs == 1))


def _adds_something(piece: Piece, sheet: Sheet, join: dict[str, str]) -> bool:
    cells = piece.sheet.cells
    if piece.block.layout == "plate":
        known = (column.isin(cells.iloc[:, -1]) for _, column in sheet.cells.iloc[:, :20].items())
        return not any(one.mean() > 0.9 for one in known)
    return bool(set(map(name_key, cells)) - set(map(name_key, [*sheet.cells, *join.values()])))
