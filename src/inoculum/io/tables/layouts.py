"""Proposing how a block lays out its samples: in rows, in columns, as curves, or as a plate.

Curves in rows are curves in columns once the cells are turned, so most of this serves both.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import LayoutName
from inoculum.data.reading import Block
from inoculum.data.vocabulary import (
    SUMMARY,
    WELL,
    hints_at_time,
    likeness_to_time,
    name_key,
    names_a_batch,
    names_a_design,
    names_a_measure,
    names_a_replicate,
    names_an_identifier,
    names_variables,
    shared_stem,
    unit_in,
)
from inoculum.io.cells import is_value, is_word, valued_columns, values_in, words_in
from inoculum.io.dates import DATE, parse_span
from inoculum.io.numbers import is_number, rough_number
from inoculum.io.tables.blocks import is_axis
from inoculum.io.tables.sheet import View, spread_header, view_of
from inoculum.io.tables.summaries import summary_rows
from inoculum.io.units import split_unit

_FEWEST_WELLS = 6  # B1, B2, G1 and G2 are aflatoxins
_LEADING = 5  # lines among which the time is looked for


def with_layout(block: Block, cells: Matrix, path: Path, wanted: LayoutName | None) -> Block:
    """The block in the layout that is `wanted`, or else in the one that its cells show."""
    view = view_of(block, cells)
    if wanted == "rows" or not len(view.body):
        return block
    for layout, propose in _PROPOSALS.items():
        if wanted in (None, layout) and (found := propose(block, view, path, bool(wanted))):
            return found
    if wanted:
        raise InputError(
            f"{path} ({block.area}) does not have the layout of `--layout {wanted}`.\n"
            "Curves need rising times, and a plate needs its row letters and column numbers."
        )
    return replace(block, header=()) if _lacks_header(view) else block


def with_plate_layout(block: Block, cells: Matrix, path: Path) -> Block:
    """For metadata, which may be a map of a plate but holds no curves."""
    return _as_plate(block, view_of(block, cells), path, False) or block


def _as_plate(block: Block, view: View, path: Path, is_wanted: bool) -> Block | None:
    numbers, letters = view.header[-1, 1:].tolist(), view.body[:33, 0].tolist()
    wells = [cell for cell in numbers if cell]
    if len(wells) < 3 or not all(cell.isdecimal() and len(cell) < 3 for cell in wells):
        return None
    if len(letters) < 2 or not all(re.fullmatch("[A-P]", cell) for cell in letters):
        return None
    is_counted = (np.diff(list(map(int, wells))) == 1).all() and wells[0] != "0"
    corner = view.header[-1, 0]
    is_other = hints_at_time(corner) or names_a_batch(corner) or names_an_identifier(corner)
    if not is_counted or len(set(letters)) < len(letters) or (is_other and not is_wanted):
        return None
    beside = [place for place, cell in zip(view.places[1:], numbers, strict=True) if not cell]
    left_out = {**block.left_out, **dict.fromkeys(beside, "lies beside the plate")}
    is_text = not valued_columns(view.body[:, 1:]).any()
    measure = _measure_in(block) or (is_text and (block.title.strip(": ") or block.sheet))
    return replace(block, layout="plate", left_out=left_out, measure=measure or "value")


def _as_curves_in_columns(block: Block, view: View, path: Path, is_wanted: bool) -> Block | None:
    """A time, and then wells, numbered vessels, or names that a header of several rows repeats."""
    header = spread_header(view.header)
    names = header[-1]
    wells = _wells_among(names, view.body)
    body = _read_times(view.body, wells) if wells.any() else view.body
    time = _time_column(view.header, body, is_sure=is_wanted or bool(wells.any()))
    if time is None:
        return None
    valued = valued_columns(body) | (body[:50] == "").all(axis=0)
    curves = wells if wells.any() else valued & (np.arange(len(names)) > time)
    if not wells.any():
        curves &= [
            not (_is_shared(name) or SUMMARY.fullmatch(name)) or len(header) > 1 for name in names
        ]
    varied = any(len(set(column)) > 1 for column in body[:, ~curves & ~valued].T)
    if not curves.any() or not (
        is_wanted
        or (not varied and (wells.any() or _are_curves(block, header[:, curves], body[:, curves])))
    ):
        return None
    unread = dict.fromkeys(view.lines[view.depth + len(body) :], "has no reading")
    others = [at for at in np.flatnonzero(~curves).tolist() if at != time]
    means = [at for at in others if at > time and SUMMARY.fullmatch(names[at])]
    unread |= {view.places[at]: "summarises others" for at in means}
    return replace(
        _with_measures(block, view, header[:, curves], body[:, curves], header[:, time]),
        layout="curves-in-columns",
        shared=tuple(view.places[at] for at in [time, *others] if at not in means),
        left_out={**block.left_out, **unread},
    )


def _wells_among(names: Vector, body: Matrix) -> Vector:
    """Which columns are named as wells: `A1`, or `Sample 3 (A01)`."""
    matches = [WELL.fullmatch(re.sub(r".*\((\w+)\)$", r"\1", name)) for name in names]
    wells = np.array(list(map(bool, matches)))
    places = [(match[1], int(match[2])) for match in matches if match]
    if len(places) < (3 if places[:1] == [("A", 1)] else _FEWEST_WELLS) or places[0][0] > "H":
        return np.zeros_like(wells)
    # The vitamins B1, B2, B6 and B12 have holes among their numbers, and scales of their own.
    letters, numbers = zip(*places, strict=True)
    has_holes = len(set(letters)) == 1 and np.ptp(numbers) > 1.5 * len(numbers)
    return wells & (not (has_holes and _lie_apart(list(body[:, wells].T))))


def _read_times(body: Matrix, wells: Vector) -> Matrix:
    """Plate readers go on to list the times that were planned, and what they worked out."""
    beside = body[:, ~wells][:, :_LEADING]
    is_labelled = (words_in(beside) & ~words_in(beside[0])).any(axis=1)
    return body[
        : np.flatnonzero((body[:, wells] != "").any(axis=1) & ~is_labelled).max(initial=0) + 1
    ]


def _time_column(header: Matrix, body: Matrix, *, is_sure: bool) -> int | None:
    """The likeliest of the first columns in which times follow each other and never repeat."""
    names = [" ".join(cells) for cells in header[:, :_LEADING].T]
    ranks = [max(map(likeness_to_time, cells)) for cells in header[:, :_LEADING].T]
    for at in sorted(range(len(names)), key=lambda at: (-ranks[at], not hints_at_time(names[at]))):
        times = [cell for cell in body[:200, at] if cell]
        if len(set(times)) < len(times) and ":" not in times[0]:
            continue
        is_named = ranks[at] or hints_at_time(names[at]) or (is_sure and not names[at].strip())
        if _are_times(times, is_named=bool(is_named), may_wrap=True):
            return at
    return None


def _are_times(cells: Sequence[str], *, is_named: bool, may_wrap: bool = False) -> bool:
    if len(cells) > 2 and all(map(DATE.match, cells)):
        return len(set(cells)) == len(cells)
    spans = [parse_span(cell) for cell in cells[:2]]
    # D1 and H1 may be wells, but none has the number 0.
    are_wells = all(map(WELL.fullmatch, cells[:2]))
    has_unit = all(span and span[1] for span in spans[1:]) and not are_wells
    is_clock = may_wrap and len(cells) > 2 and all(":" in x and parse_span(x) for x in cells)
    return (is_named or has_unit or cells[:1] == ["T0"]) and (is_axis(cells) or is_clock)


def _is_shared(name: str) -> bool:
    """What a plate reader notes beside each time."""
    return bool(likeness_to_time(name) or re.match(r"cycle|temp|t ?\u00b0", name, re.IGNORECASE))


def _are_curves(block: Block, header: Matrix, body: Matrix) -> bool:
    """Whether columns under this header hold one kind of course, and not one measure each."""
    names = header[-1].tolist()
    if len(names) < 2 or any(map(SUMMARY.fullmatch, names)):
        return False
    if len(header) > 1 and len(set(names)) < len(names) and all(header[0]):
        return True
    if min(Counter(names).values()) > 1:
        return True
    stem = shared_stem(names)
    if stem and (names_a_batch(stem) or names_a_replicate(stem)):
        return True
    if any(map(names_a_measure, names)):
        return False
    # Strains with numbered replicates, all on one scale: `wild_1`, `wild_2`, `ldh_1`, `ldh_2`.
    stems = Counter(re.sub(r"[ _.-]+(?:[Rr](?:ep)? ?)?\d$", "", name) for name in names)
    is_replicated = len(names) >= _FEWEST_WELLS and len(stems) > 1 and min(stems.values()) > 1
    return bool(_measure_in(block)) or (is_replicated and not _lie_apart(list(body.T[:30])))


def _as_curves_in_rows(block: Block, view: View, path: Path, is_wanted: bool) -> Block | None:
    """One of the first rows holds the times, and the columns without a time hold names."""
    if crossed := _as_times_by_measures(block, view):
        return crossed
    found = _time_row(view, is_wanted)
    if found is None:
        return None
    time, timed = found
    turned = view.cells.T
    labels, body = turned[~timed], turned[timed]
    curves = np.arange(len(view.cells)) > time
    curves &= [any(cells) and not _is_shared(cells[0] or cells[-1]) for cells in labels.T]
    # A name may stand only in the first of its rows.
    curves |= (np.cumsum(curves) > 0) & (labels == "").all(axis=0)
    if not curves.any() or not valued_columns(body[:, curves]).mean() > 0.5:
        return None
    corner = labels[:, time]
    if (
        len(labels) == 1
        and not is_wanted
        and _names_measures(block, path, corner[0], labels[0, curves], body[:, curves])
    ):
        return _turned(block, view, time)
    lines = [place for place, is_time in zip(view.places, timed, strict=True) if not is_time]
    names = View(turned[np.argsort(timed, kind="stable")], lines, view.lines, len(labels))
    shared = [time, *(at for at in np.flatnonzero(~curves).tolist() if at != time)]
    return replace(
        _with_measures(block, names, spread_header(labels)[:, curves], body[:, curves], corner),
        layout="curves-in-rows",
        header=tuple(lines),
        units="",
        shared=tuple(view.lines[at] for at in shared),
    )


def _as_times_by_measures(block: Block, view: View) -> Block | None:
    """Two rows of a header cross times with measures, either above the other."""
    top = spread_header(view.cells[:2])
    for time, other in ((0, 1), (1, 0)) if len(view.body) > 1 else ():
        start = next((at for at, cell in enumerate(top[time, :_LEADING]) if _is_time(cell)), 0)
        times, names = top[time, start:], top[other, start:]
        kinds, steps = list(dict.fromkeys(names)), list(dict.fromkeys(times))
        if not start or min(len(kinds), len(steps)) < 2 or not all(map(is_word, kinds)):
            continue
        is_crossed = len(set(zip(times, names, strict=True))) == len(times)
        is_crossed &= len(times) >= 0.75 * len(kinds) * len(steps)
        are_measures = shared_stem(kinds) is None and not any(map(SUMMARY.fullmatch, kinds))
        if (
            is_crossed
            and are_measures
            and all((parse_span(x) or (0, None))[1] and not WELL.fullmatch(x) for x in steps)
            and not _mostly_measures(view.cells[2:200, 0])
        ):
            return replace(
                block,
                layout="curves-in-rows",
                header=tuple(view.places[:start]),
                shared=(view.lines[time], view.lines[other]),
                measures_in=view.lines[other],
            )
    return None


def _time_row(view: View, is_wanted: bool) -> tuple[int, Vector] | None:
    """Its place, and which of its cells are times. A row of cycles gives way to one of times."""
    # The letter and the number of a well may have a column each.
    names = [*view.cells[:200, 0], *map("".join, view.cells[:200, :2])]
    wells = sum(bool(WELL.fullmatch(name)) for name in set(names)) >= _FEWEST_WELLS
    for at, row in enumerate(view.cells[:_LEADING]):
        start = next((x for x, cell in enumerate(row[:20]) if x and _is_time(cell)), None)
        if start is None:
            continue
        timed = np.array([x >= start and _is_time(cell) for x, cell in enumerate(row)])
        over = set(view.cells[:at, start:][-1:].ravel()) - {""}
        beside = [*row[max(0, start - 2) : start], *(over if len(over) == 1 else ())]
        is_named = any(map(likeness_to_time, beside))
        if at == 0:
            # In `batch, day, 400, 410` the day heads a column of its own.
            is_named &= not values_in(view.cells[1:4, start - 1]).any()
            is_named |= is_wanted or (wells and rough_number(row[start]) == 0)
        elif not is_named and any(map(is_word, row[:start])):
            continue
        if (~timed[start:]).sum() <= 3 and _are_times(row[timed].tolist(), is_named=is_named):
            above = view.cells[:at, timed]
            # What stands above the times must be as regular as they are: not a row of samples.
            is_regular = all(len(set(line)) <= 2 or is_axis(line.tolist()) for line in above)
            if is_regular or (wells and is_named):
                return at, timed
    return None


def _is_time(cell: str) -> bool:
    return bool(parse_span(cell) or DATE.match(cell))


def _names_measures(block: Block, path: Path, corner: str, names: Vector, body: Matrix) -> bool:
    """Whether rows that run through time are the measures of one batch, and not batches."""
    if len(set(names)) < len(names) or _measure_in(block):
        return False
    if names_variables(corner) or _mostly_measures(names):
        return True
    if (corner and not hints_at_time(corner)) or shared_stem(names) is not None:
        return False
    if _lie_apart([body[:, at] for at in range(min(len(names), 30))]) or len(names) == 1:
        return True
    if all(re.search(r"\d", name) or len(name) == 1 for name in names):
        return False
    raise InputError(
        f"{path}: the rows {listed(names, 4)} run through time, and could be batches or the "
        "measures of one batch.\nSay which with `--layout curves-in-rows` for batches, or "
        "`--layout columns` for measures."
    )


def _with_measures(block: Block, view: View, header: Matrix, body: Matrix, corner: Vector) -> Block:
    """Say what the curves hold: one measure for all, or the one that a line of the header names."""
    measure = _measure_in(block)
    for at, names in enumerate(header if not measure else ()):
        kinds = list(dict.fromkeys(names))
        if len(kinds) == len(names) or not all(map(is_word, kinds)):
            continue
        others = [shared_stem(line) for line in np.delete(header, at, axis=0)]
        beside_batches = any(stem and names_a_batch(stem) for stem in others)
        is_crossed = (
            len(kinds) > 1 and shared_stem(kinds) is None and not names_a_design(corner[at])
        )
        groups = [body[:, names == kind] for kind in kinds[:30]]
        is_repeated = min(group.shape[1] for group in groups) > 1
        if (
            names_variables(corner[at])
            or (_mostly_measures(kinds) and not names_a_design(corner[at]))
            or (
                is_crossed
                and is_repeated
                and (_lie_apart(groups) or (beside_batches and at == len(header) - 1))
            )
        ):
            return replace(block, measures_in=view.lines[at])
    return replace(block, measure=measure or "value")


def _measure_in(block: Block) -> str:
    """The measure that the block's title or its worksheet names: `OD:600`, `Label: GFP`."""
    title = re.sub(r"^(?:label|read)\s*\d*\s*:\s*", "", block.title, flags=re.IGNORECASE)
    names = (name for name in (title, block.sheet) if len(name.split()) <= 3)
    return next((name.strip(": ") for name in names if names_a_measure(name)), "")


def _mostly_measures(names: Collection[str]) -> bool:
    return 2 * sum(map(names_a_measure, names)) >= len(names)


def _lie_apart(groups: list[Matrix]) -> bool:
    """Whether some never take each other's values, as different measures and unlike batches do."""
    ranges = []
    for cells in groups:
        numbers = np.array([rough_number(cell) for cell in cells.ravel()[:2000]])
        if np.isfinite(numbers).any():
            ranges.append((np.nanmin(numbers), np.nanmax(numbers)))
    return any(a[1] < b[0] / 1.5 or b[1] < a[0] / 1.5 for a, b in combinations(ranges, 2))


def _as_samples_in_columns(block: Block, view: View, path: Path, is_wanted: bool) -> Block | None:
    """Then each row is of one kind and one scale, as each column is in other tables."""
    cells = view.cells[:200, :40]
    if is_wanted:
        return _turned(block, view, 0)
    if cells.shape[1] < 4 or len(cells) < 3:
        return None
    first = 1 + _has_unit_column(view)
    names, rest = cells[1:, 0], cells[1:, first:]
    corner, samples = cells[0, 0], [x for x in cells[0, first:] if x and not SUMMARY.fullmatch(x)]
    if len(set(names)) < len(names) or words_in(names).mean() < 0.8 or _mostly_measures(samples):
        return None
    words = words_in(rest).sum(axis=1)
    is_text = words > 2 * values_in(rest).sum(axis=1)
    if is_text.all() or (words[~is_text] > 0.2 * rest.shape[1]).mean() > 0.3:
        return None
    is_labelled = any(
        1 < len(set(row) - {""}) < np.sum(row != "") or names_a_design(name) or names_a_batch(name)
        for name, row in zip(names[is_text], rest[is_text], strict=True)
    )
    if is_labelled:
        return _turned(block, view, 0)

    stem = shared_stem(samples)
    is_neutral = (
        names_an_identifier(corner) or hints_at_time(corner) or corner.lower() in ("", "name")
    )
    are_samples = not is_neutral or shared_stem(names) is not None
    # No sample is called `pH`, `Day` or `sugar (g/L)`, whatever the corner says.
    stated = [split_unit(x)[1] or x.lower() == "ph" or likeness_to_time(x) > 2 for x in names]
    are_variables = names_variables(corner) or (
        2 * sum(map(bool, stated)) > len(names) and shared_stem(names) is None
    )
    # Nor do a few samples differ by orders of magnitude in each of many numbered measures.
    is_wide = stem is not None and len(samples) > max(len(names), _LEADING)
    is_wide = is_wide and not names_a_design(corner) and shared_stem(names) is None
    are_variables = are_variables or (is_wide and _scale_is_by_row(rest[~is_text]))
    if (are_samples and not are_variables) or (stem and names_a_replicate(stem)):
        return None
    are_coded = np.mean([bool(re.search(r"\d|^.$", name)) for name in samples]) > 0.7
    signs = [
        are_variables,
        _mostly_measures(names),
        bool(are_coded) or len(set(samples)) <= len(samples) / 2,
        _scale_is_by_row(rest[~is_text]),
    ]
    is_turned = sum(signs) > 1 and not _scale_is_by_row(rest[~is_text].T)
    return _turned(block, view, 0) if is_turned or (stem and names_an_identifier(stem)) else None


def _has_unit_column(view: View) -> bool:
    return view.cells.shape[1] > 2 and name_key(view.cells[0, 1]) in ("unit", "units", "einheit")


def _scale_is_by_row(cells: Matrix) -> bool:
    """Whether rows differ by orders of magnitude, and columns hardly."""
    numbers = np.vectorize(rough_number, [float])(cells)
    sizes = np.ma.log10(np.ma.masked_invalid(np.abs(numbers)))
    by_row, by_column = (sizes.mean(axis=axis).std() for axis in (1, 0))
    return bool(sizes.count() > 8 and by_row > 0.4 and by_row > 4 * by_column)


def _turned(block: Block, view: View, names: int) -> Block:
    """A sample in each column. A second column of units is kept as such."""
    left_out = dict(block.left_out) | dict.fromkeys(view.lines[:names], "stands above the times")
    has_units = _has_unit_column(view)
    first = 1 + has_units
    for at in summary_rows(view.cells[names:100, first:].T):
        left_out[view.places[first + at]] = "summarises others"
    units = view.places[1] if has_units else ""
    return replace(
        block,
        layout="columns",
        header=(view.places[0],),
        units=units,
        headings=(),
        left_out=left_out,
    )


def _lacks_header(view: View) -> bool:
    """Whether the first row is like the others: the same kinds of cell, and numbers of no order."""
    if len(view.header) > 1 or len(view.body) < 2:
        return False
    first, second = view.cells[:2, :40]
    valued = valued_columns(view.body[:, :40])
    if not valued.any() or not all(is_value(cell) for cell in first[valued]) or not all(first):
        return False
    numbers = [rough_number(cell) for cell in first[valued] if is_number(cell)]
    if valued.all() or not numbers:
        is_spaced = len(numbers) > 1 and np.allclose(np.diff(numbers), numbers[1] - numbers[0])
        return (
            bool(numbers)
            and not (is_spaced and not np.any(np.mod(numbers, 1)))
            and not any(map(unit_in, first))
        )
    below = view.body[:200, :40][:, ~valued].T
    return all(
        name in column or shared_stem([name, next_name]) is not None
        for name, next_name, column in zip(first[~valued], second[~valued], below, strict=True)
    )


_PROPOSALS = {
    "plate": _as_plate,
    "curves-in-columns": _as_curves_in_columns,
    "curves-in-rows": _as_curves_in_rows,
    "columns": _as_samples_in_columns,
}
