"""Finding the tables among the cells of a grid: where each lies, its header, and its title.

A table begins where words stand over values. What lies around it is left out.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.reading import Block
from inoculum.data.vocabulary import hints_at_time, names_a_batch, unit_in
from inoculum.io.cells import Grid, is_value, is_word, valued_columns, values_in, words_in
from inoculum.io.dates import DATE, parse_span
from inoculum.io.tables.sheet import area_of, extent_of, row_address
from inoculum.io.tables.summaries import summary_rows
from inoculum.io.taxa.labels import heads_taxa
from inoculum.io.text import SEARCHED_ROWS, find_header
from inoculum.io.units import is_unit

_PROBED = 30  # columns of a row that are enough to tell its kind
_MOST_HEADER_ROWS, _MOST_FOOTER_ROWS = 5, 12
_QIIME_ID = re.compile(r"#?(?:sample|feature|otu)?[ _-]?id|sample_name", re.I)
_METHOD_LIMIT = re.compile(r"[LU]?LO[DQ]\b|(?i:limit of |detection limit)")
_MAY_BE_A_UNIT = re.compile(r"[(\[].*[)\]]|[^\W\d].{0,14}|[%\u00b0].*|1/\w+|10\^.*")
_IS_A_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%\u00b0].*|.*[^\W\d]\^?[-\u207b].|log.*|OD\d*")


def find_blocks(cells: Matrix, file: str, sheet: str, expected: Collection[str]) -> list[Block]:
    """The tables from top to bottom, each with a sample in each row until shown otherwise.

    A row with one of the `expected` names is a header.
    """
    counts = (cells != "").sum(axis=1)
    blocks, end = [], 0
    for rows in _sections(cells, counts, expected):
        rows = _without_footer(cells, counts, rows)
        if len(rows) < 2:
            continue
        header, units = _header_rows(cells, counts, rows, end)
        body = rows[rows > max(*header, units or 0)]
        margin = 0
        for left, right, lines in _side_by_side(cells, header, body):
            own = cells[:, left:right]
            filled = body[(own[body] != "").any(axis=1)] if right - left < cells.shape[1] else body
            if len(filled):
                area = area_of(lines[0], left, filled[-1], right - 1)
                title = _title(cells[:, margin:right], max(end, lines[0] - 4), lines[0])
                block = Block(file, area, sheet, title=title)
                block = _with_rows(block, own, lines, units, filled)
                has_rows = len(filled) > len(block.left_out) + len(block.headings)
                blocks += [block] if has_rows else []
            margin = right
        end = rows[counts[rows] > 1].max(initial=rows[0]) + 1
    return blocks


def without_formula_rows(block: Block, grid: Grid) -> Block:
    """A row of nothing but formulas, under columns that were typed, is worked out from them."""
    if not grid.uncomputed:
        return block
    down, across = extent_of(block)
    rows, columns = range(down.start, down.stop), range(across.start, across.stop)
    inside = [(y, x) for y, x in grid.uncomputed if y in rows and x in columns]
    typed = {
        x for x in {x for _, x in inside} if values_in(grid.cells[down, x]).sum() > len(rows) / 2
    }
    found = {
        row_address(y): "summarises others"
        for y, x in inside
        if x in typed and y > down.start + 2 and not values_in(grid.cells[y, across]).any()
    }
    return replace(block, left_out={**block.left_out, **found})


def is_axis(cells: Collection[str]) -> bool:
    """Whether these are three or more times or numbers, each larger than the last."""
    spans = [parse_span(cell) for cell in cells]
    if len(spans) < 3 or None in spans:
        return False
    return all(a and b and (a[0] < b[0] or a[1] != b[1]) for a, b in pairwise(spans))


def _sections(cells: Matrix, counts: Vector, expected: Collection[str]) -> Iterator[Vector]:
    """The rows of each table that are not empty, from its header up to the next table."""
    filled, wide = np.flatnonzero(counts), np.flatnonzero(counts > 1)
    steps, starts = np.diff(wide), [0]
    # Some programs leave every other line empty.
    for at in (np.flatnonzero(steps > steps.min()) + 1 if len(steps) else np.array([]))[:2000]:
        near = cells[wide[at - 1 : at + 3], :_PROBED]
        if len(near) > 2 and _begins_table(near[0], near[1], near[2:], at - starts[-1]):
            starts.append(at)
    for rows in np.split(filled, np.searchsorted(filled, wide[starts[1:]])):
        if len(rows) < 2:
            continue
        top = cells[rows[:SEARCHED_ROWS], : max(_PROBED, 20_000 // len(rows[:SEARCHED_ROWS]))]
        rows = rows[find_header(top.tolist(), expected) :]
        yield from np.split(rows, _repeats_of_header(cells, rows))


def _begins_table(above: Vector, row: Vector, below: Matrix, rows_above: int) -> bool:
    """Whether a row that follows a break is a header, and not one more row of the table above."""
    over, own, under = values_in(above), values_in(row), values_in(below).any(axis=0)
    if rows_above <= 2 and not over.any():
        return False  # no more than a header so far
    words = words_in(row) & (over | under)
    if len(set(row[words])) > 2 * (own & (over | under)).sum():
        return True
    if not own.any():
        reach, before, after = (
            np.flatnonzero(x != "").max(initial=0) + 1 for x in (row, above, below[0])
        )
        return not over.any() and reach == after and max(reach, before) >= 2 * min(reach, before)
    labels = " ".join(row[: own.argmax()]).lower()
    values = [cell for cell in row[own.argmax() :] if cell]
    is_plate = len(values) > 2 and values[:3] == list("123") and "A" in below[0]
    is_timed = hints_at_time(labels) or "cycle" in labels or all(map(unit_in, values))
    return is_plate or (is_timed and is_axis(values))


def _repeats_of_header(cells: Matrix, rows: Vector) -> list[int]:
    header = cells[rows[0]]
    named = np.flatnonzero(header != "")[:_PROBED]
    if len(named) < 2 or not words_in(header[named]).any():
        return []
    same = np.flatnonzero(cells[rows, named[0]] == header[named[0]])
    shares = (cells[np.ix_(rows[same], named)] == header[named]).mean(axis=1)
    # Cells that are merged down over the rows of a header are no repeat.
    repeats = set(same[shares > 0.5].tolist())
    return sorted(at for at in repeats if at > 1 and at - 1 not in repeats)


def _without_footer(cells: Matrix, counts: Vector, rows: Vector) -> Vector:
    """Footnotes, the next table's title and lines such as `End time: 12:00` are no samples."""
    usual = np.median(counts[rows[:SEARCHED_ROWS]])
    sparse = counts[rows] <= (2 if usual > 4 else 1)
    # Apart from the last result may stand a line such as `Checked by, JK, 2024-05-01`.
    for at in range(len(rows) - 1, max(2, len(rows) - _MOST_FOOTER_ROWS), -1):
        if _has_result(cells[rows[at]]):
            break
        if rows[at] - rows[at - 1] > 1 and _has_result(cells[rows[at - 1]]):
            sparse[at:] = True
    tail = len(rows) - np.argmin(sparse[::-1])
    if sparse.all() or tail == len(rows):
        return rows
    above = cells[rows[max(1, tail - 50) : tail]]
    spacing = np.diff(rows).min()
    for at in range(tail, len(rows)):
        place = np.argmax(cells[rows[at]] != "")
        text, column = cells[rows[at], place], above[:, place]
        if not is_word(text):
            continue
        is_prose = _is_longer(text, column) or re.search(r"^[*#`\u2020]|:(?: |$)", text)
        is_apart = rows[at] - rows[at - 1] > spacing and counts[rows[at]] == 1
        is_odd = _holds_no_names(column) or (
            names_a_batch(text) and not any(map(names_a_batch, column))
        )
        if is_prose or is_apart or is_odd:
            return rows[:at]
    return rows


def _has_result(row: Vector) -> bool:
    return any(is_value(cell) and not DATE.match(cell) for cell in row[:_PROBED])


def _is_longer(text: str, names: Vector) -> bool:
    """Whether this is a sentence, beside these names."""
    return len(text.split()) > max([2, *(len(name.split()) for name in names)])


def _holds_no_names(column: Vector) -> bool:
    return bool(not words_in(column).any() and (values_in(column).any() or not any(column)))


def _header_rows(
    cells: Matrix, counts: Vector, rows: Vector, first: int
) -> tuple[list[int], int | None]:
    """The rows of the header, which begins at `rows[0]` or just above, and the row of units."""
    columns = np.flatnonzero((cells[rows[:SEARCHED_ROWS]] != "").any(axis=0))[:SEARCHED_ROWS]
    valued = valued_columns(cells[np.ix_(rows[min(3, len(rows) // 2) : SEARCHED_ROWS], columns)])
    header, units = [int(rows[0])], None
    if not valued.any():
        return header, units
    for at in rows[1 : min(_MOST_HEADER_ROWS, len(rows) - 2)].tolist():
        kind = _kind_of_row(cells[np.ix_(np.array(header), columns)], cells[at, columns], valued)
        if kind != "names":
            units = at if kind == "units" else None
            break
        header.append(at)
    while header[0] > first and counts[header[0] - 1] > 1 and len(header) < _MOST_HEADER_ROWS:
        above, names = cells[header[0] - 1, columns], cells[header[0], columns]
        repeats = len(set(names[valued])) < valued.sum()
        is_merged_down = names[0] == "" and is_axis(names[valued].tolist()) and above[valued][0]
        if not (repeats or ((above[0] == "" or is_merged_down) and not values_in(above).any())):
            break
        header.insert(0, header[0] - 1)
    return header, units


def _kind_of_row(header: Matrix, row: Vector, valued: Vector) -> Literal["names", "units", "data"]:
    """What the row under a header holds, going by the columns that hold values further down."""
    row = np.where(row == header[-1], "", row)  # merged downwards
    uses = Counter(zip(*header[:, valued], strict=True))
    unnamed = sum(count for name, count in uses.items() if count > 1 or not any(name))
    stated = [cell for cell in row[valued] if is_word(cell) or _is_surely_unit(cell)]
    if any(row) and not any(cell.strip("-\u2013 ") for cell in row):
        return "units"
    if not stated or any(is_value(cell) and not _is_surely_unit(cell) for cell in row):
        # Numbers can name curves, as doses do, but then no time stands before them.
        lacks_time = valued[0] and not is_value(row[0])
        return "names" if lacks_time and unnamed >= max(2, valued.sum() / 2) else "data"
    has_no_name = not words_in(row[~valued]).any() and any(row[1:])
    may_be_units = has_no_name and not unnamed and all(map(_MAY_BE_A_UNIT.fullmatch, stated))
    if may_be_units or 2 * sum(map(_is_surely_unit, stated)) > len(stated):
        return "units"
    is_full = 2 * len(stated) >= (row[valued] != "").sum()
    return "names" if is_full and (unnamed or has_no_name) else "data"


def _is_surely_unit(cell: str) -> bool:
    if is_value(cell) and not re.match(r"1/[^\W\d]|10(?:\^\d+|[^\x00-\x7f]+) ?/?[^\W\d]", cell):
        return False
    is_time = cell.isalpha() and unit_in(cell)
    return bool(
        is_unit(cell) or is_time or (is_word(cell) and _IS_A_UNIT.fullmatch(cell)) or is_value(cell)
    )


def _side_by_side(
    cells: Matrix, header: list[int], body: Vector
) -> Iterator[tuple[int, int, list[int]]]:
    """The first column of each table in these rows, the one past its last, and its header.

    A second table begins where the first name recurs, or is a short one beyond an empty column.
    """
    filled = cells[np.r_[header, body]] != ""
    used = np.flatnonzero(filled.any(axis=0))
    names, starts = cells[header[-1]], [int(used[0])]
    again = used[1:][names[used[1:]] == names[used[0]]] if names[used[0]] else used[:0]
    edges = [used[0], *again, used[-1] + 1]
    tables = [
        names[left:right][names[left:right] != ""].tolist() for left, right in pairwise(edges)
    ]
    if len(again) and is_word(names[used[0]]) and min(map(len, tables)) > 1:
        is_one_key = all((cells[body, at] == cells[body, used[0]]).all() for at in again)
        if not is_one_key or tables[0] == tables[1]:
            starts, header = edges[:-1], header[-1:]
    for left in used[1:][np.diff(used) > 1]:
        right = min((at for at in starts if at > left), default=used[-1] + 1)
        height = np.flatnonzero(filled[:, left])[-1] + 1
        is_short = height <= len(filled) / 2 and not filled[height:, left:right].any()
        is_table = height > 2 or values_in(names[left:right]).any()
        is_keyed = words_in(cells[body[: height - len(header)], left]).all()
        if is_short and is_table and is_keyed and right - left > 1:
            starts = sorted({*starts, left})
    for left, right in pairwise([*starts, used[-1] + 1]):
        yield int(left), int(used[used < right][-1] + 1), header


def _title(cells: Matrix, first: int, header: int) -> str:
    """The nearest row above the header, if it says one thing."""
    for row in cells[first:header][::-1]:
        if texts := list(dict.fromkeys(filter(None, row))):
            is_pair = len(texts) == 2 and (texts[0].endswith(":") or names_a_batch(texts[0]))
            return " ".join(texts) if len(texts) == 1 or is_pair else ""
    return ""


def _with_rows(
    block: Block, cells: Matrix, header: list[int], units: int | None, body: Vector
) -> Block:
    """The block with its header, and with the rows of its body that hold no sample."""
    left_out = {}
    if cells[body[0], 0].startswith("#q2:") or _has_comments(cells, header, body):
        left_out = {int(at): "is a comment" for at in body if cells[at, 0].startswith("#")}
        body = body[~np.isin(body, list(left_out))]
    for at in np.r_[body[:3], body[3:][-3:]]:
        if _METHOD_LIMIT.match(cells[at, 0]) and is_word(cells[body[len(body) // 2], 0]):
            left_out[int(at)] = "states the limits of a method"
    headings = _headings(cells, body)
    if len(headings) == 1 or (len(headings) and headings[0] != body[0] and not block.title):
        left_out |= dict.fromkeys(headings, "is a remark")
        headings = []
    body = body[~np.isin(body, [*headings, *left_out])]
    is_taxa = bool(header) and heads_taxa(cells[header[-1], :_PROBED])  # they check their own sums
    for at in () if is_taxa else summary_rows(cells[body, : 3 * _PROBED]):
        left_out[body[at]] = "summarises others"
    return replace(
        block,
        header=tuple(map(row_address, header)),
        units="" if units is None else row_address(units),
        headings=tuple(map(row_address, headings)),
        left_out={row_address(at): reason for at, reason in sorted(left_out.items())},
    )


def _has_comments(cells: Matrix, header: list[int], body: Vector) -> bool:
    """In QIIME's metadata, a row that begins with # is no sample. #1 and #2 are names."""
    if not header or not _QIIME_ID.fullmatch(cells[header[-1], 0]):
        return False
    names = cells[body, 0]
    return any(re.match(r"#\D", name) for name in names) and any(name[:1] != "#" for name in names)


def _headings(cells: Matrix, body: Vector) -> list[int]:
    """Rows with nothing but a word in the first column, which holds no such words otherwise."""
    if cells.shape[1] < 2:
        return []
    maybe = body[cells[body, 1] == ""]
    alone = [int(at) for at in maybe[(cells[maybe, 1:] == "").all(axis=1)] if is_word(cells[at, 0])]
    if not alone:
        return []
    others = cells[body[~np.isin(body, alone)][:SEARCHED_ROWS], 0]
    if len(others) and _holds_no_names(others):
        return alone
    are_batches = all(names_a_batch(cells[at, 0]) for at in alone)
    if are_batches and len(others) and not any(map(names_a_batch, others)):
        return alone
    # Where names repeat, one that has no second row and no value is a remark.
    do_repeat = len(set(others)) <= len(others) / 2
    return [at for at in alone if do_repeat and _is_longer(cells[at, 0], others)]
