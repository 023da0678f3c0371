"""Rows that hold a statistic of the others, and so no sample.

Such a row has a label unlike a sample's, and values that agree with the statistic within their
rounding. A known word such as `Mean` lowers the evidence that is needed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.vocabulary import AVERAGE, SUMMARY
from inoculum.io.cells import is_word, valued_columns
from inoculum.io.numbers import rough_number

_CLOSING = 12  # rows at the end, among which a statistic may stand under any name
_LABELS, _COMPARED = 3, 10  # leading columns that may hold its label, and columns that test it
_MOST_LABELS, _MOST_TESTS = 30, 6  # more odd labels are the samples' own; tests of each
_MOST_ROWS = 5000  # of a longer table, only the closing rows are looked at
_FEWEST_SAMPLES = 4  # that show what a sample is like
_CHANCE = 0.005  # that a sample passes for a statistic under a name that is not known
_QUANTILE = re.compile(r"Q[13]|[PQ]?(?:25|75) ?%?|(?:1st|3rd) Qu\w*\.?|Quartile? ?[13]", re.I)
_RANGE = re.compile(r"[(\[]?(-?[\d.,]*\d) ?(?:[-\u2013\u2014;]|to|\.{2,3}) ?(-?[\d.,]*\d)[)\]]?")


def summary_rows(cells: Matrix) -> list[int]:
    valued = valued_columns(cells)
    if (end := _range_row(cells, valued)) is not None:
        return [*summary_rows(cells[:end]), *range(end, len(cells))]
    found = _labelled_rows(cells, valued)
    if len(cells) > _MOST_ROWS or valued[:1].all():
        return found
    if not found:
        return _means_by_name(cells, valued)
    # Among names that all differ only the last few were tried, so try those before them.
    if found[0] == len(cells) - len(found) and len(set(cells[:, 0])) == len(cells):
        return [*summary_rows(cells[: found[0]]), *found]
    return found


def _range_row(cells: Matrix, valued: Vector) -> int | None:
    """A closing row such as `3.4-4.8` that spans the rows above, with no sample after it."""
    places = np.flatnonzero(valued)[:_COMPARED]
    for at in range(max(3, len(cells) - _CLOSING), len(cells)):
        spans = {x: match for x in places if (match := _RANGE.fullmatch(cells[at, x]))}
        if not spans or any(re.search(r"\d", x) or x in cells[:at, 0] for x in cells[at:, 0] if x):
            continue
        above = np.delete(cells[:at], summary_rows(cells[:at]), axis=0)
        agreeing = 0
        for place, span in spans.items():
            numbers = np.ma.masked_invalid([_number_in(x) for x in above[:, place]])
            ends = np.ma.array([rough_number(x) for x in span.groups()])
            errors = np.abs(ends - [numbers.min(), numbers.max()]) if numbers.count() else np.inf
            agreeing += bool(np.all(errors <= _rounding(ends, np.array(span.groups()))))
        if 2 * agreeing > len(spans):
            return at
    return None


def _means_by_name(cells: Matrix, valued: Vector) -> list[int]:
    """Closing rows that each repeat a name, with a statistic of its rows, and their title."""
    names = cells[:, 0]
    texts = cells[:, np.flatnonzero(valued)[:_COMPARED]]
    start = len(cells)
    if len(set(names[-2:])) < 2:
        return []
    while start and texts.size and names[start - 1] not in names[start:]:
        rows = np.flatnonzero(names[:start] == names[start - 1])
        numbers = np.ma.masked_invalid(np.vectorize(_number_in, [float])(texts[rows]))
        if not _is_statistic(numbers[-1], texts[start - 1], numbers[:-1], 10 * _CHANCE):
            break
        start -= 1
    above = set(names[:start][(texts[:start] != "").any(axis=1)])
    if len(cells) - start < 2 or not above <= set(names[start:]):
        return []
    return list(range(start - (not any(texts[start - 1])), len(cells)))


def _labelled_rows(cells: Matrix, valued: Vector) -> list[int]:
    labels = _odd_labels(cells, valued) if len(cells) > 2 and valued.any() else {}
    if not labels:
        return []
    texts = cells[:, np.flatnonzero(valued)[: _COMPARED if len(cells) <= _MOST_ROWS else 2]]
    numbers = np.ma.masked_invalid(np.vectorize(_number_in, [float])(texts))
    is_sample = ~np.isin(np.arange(len(cells)), list(labels))
    is_full = (cells[is_sample][:_MOST_ROWS] != "").all(axis=0)
    rows_of = defaultdict(list)
    for at, label in labels.items():
        rows_of[label].append(at)

    def agrees(at: int, doubt: float | None) -> bool:
        # One row halfway between two others, with more to follow, is a blend or a centre point.
        is_lone = doubt is not None and len(rows_of[labels[at]]) == 1 and is_sample[at:].any()
        choices = _summarised(at, is_sample, anywhere=doubt is None)
        groups = (numbers[rows] for rows in choices if len(rows) > 2 or not is_lone)
        return any(_is_statistic(numbers[at], texts[at], group, doubt) for group in groups)

    found: set[int] = set()
    for label, rows in rows_of.items():
        doubt = min(0.1, (_CHANCE / max(1, len(rows_of) / 4)) ** (1 / len(rows)))
        if (cells[rows[0], is_full] == "").any():
            doubt = min(0.1, 10 * doubt)  # it also lacks what every sample has
        tested = rows[:_MOST_TESTS]
        if _names_a_statistic(label) or _QUANTILE.fullmatch(label):
            is_summary = 2 * sum(agrees(at, None) for at in tested) > len(tested)
        else:
            # Replicates that hardly differ, as at the start of a run, show nothing.
            excused = int(len(tested) > 3)
            misses = (at for at in tested if not agrees(at, doubt))
            is_summary = len(list(islice(misses, excused + 1))) <= excused
        found.update(rows if is_summary else [])

    # Statistics keep company, and one that was worked out another way keeps its usual name.
    closing = range(max([1, *np.flatnonzero(is_sample)[-1:]]) + 1, len(cells))
    samples = numbers[is_sample]
    # Among the many rows of a category that stands last, one is bound to be the greatest.
    single = [at for at in closing if len(rows_of[labels[at]]) == 1]
    found.update(_agreeing_together(numbers, texts, samples, single))
    for at in closing:
        label, words = labels[at], {cell for cell in cells[at] if is_word(cell)}
        name = re.sub(r" ?\(.*\)$", "", label).rstrip(":.")
        is_named = SUMMARY.fullmatch(name) and words == {label}
        # A yogurt may be called Total, and a standard Std. Only an average looks like them.
        is_named = is_named and not (_is_usual(numbers[at], samples) and not AVERAGE.match(name))
        is_among = at - 1 in found or (not found.isdisjoint(closing) and agrees(at, None))
        if len(rows_of[label]) == 1 and (is_among or (is_named and _ends_table(at, labels, cells))):
            found.add(at)
    return sorted(found)


def _agreeing_together(
    numbers: np.ma.MaskedArray, texts: Matrix, samples: np.ma.MaskedArray, closing: list[int]
) -> list[int]:
    """Closing rows of which each alone may be chance, as a least and a greatest value may."""
    if len(samples) < _FEWEST_SAMPLES:
        return []
    chances = {at: _chance_of_statistic(numbers[at], texts[at], samples) for at in closing}
    agreeing = {at: chance for at, chance in chances.items() if chance < 1}
    return list(agreeing) if np.prod(list(agreeing.values())) < _CHANCE / 2 else []


def _chance_of_statistic(row: np.ma.MaskedArray, texts: Vector, values: np.ma.MaskedArray) -> float:
    """That a sample agrees with a statistic in every column, as this row does; 1 if it does not."""
    tested = (np.ma.ptp(values, axis=0) > 0).filled(False) & ~np.ma.getmaskarray(row)
    if not tested.any():
        return 1
    row, values, rounding = row[tested], values[:, tested], _rounding(row, texts)[tested]
    sums = values.sum(axis=0)
    sum_or_mean = np.ma.where(np.abs(sums - row) <= rounding, sums, values.mean(axis=0))
    statistics = [*_statistics(values, ranks=True), sum_or_mean, values.count(axis=0)]
    if not any((np.abs(one - row) <= rounding).all() for one in statistics):
        return 1
    deviation = values.std(axis=0)
    is_far = np.abs(row - values.mean(axis=0)) > 3 * deviation
    ties = (np.abs(values - row) <= rounding).sum(axis=0)
    chances = np.maximum(ties / len(values), rounding / deviation / np.where(is_far, 5, 1))
    # It is no surprise that a blank has 0, or that a control has a score which several have.
    is_plain = (row == 0) | (ties > max(1, len(values) / 4))
    return min(1, 2 * float(np.prod(np.where(is_plain, 1, np.minimum(1, chances)))))


def _is_usual(row: np.ma.MaskedArray, samples: np.ma.MaskedArray) -> bool:
    """Whether it has every value, each like the samples', and so is no total and no spread."""
    if len(samples) < _FEWEST_SAMPLES or row.count() < samples.count(axis=1).min():
        return False
    mean, deviation = samples.mean(axis=0), samples.std(axis=0, ddof=1)
    is_near = np.ma.filled(np.abs(row - mean) <= 3 * deviation, True).all()
    return bool(is_near and np.ma.filled(np.abs(row) > 2 * deviation, False).any())


def _ends_table(at: int, labels: dict[int, str], cells: Matrix) -> bool:
    """A cow may be called Max, but not with nothing but statistics after her."""
    return all(_names_a_statistic(labels[row]) for row in range(at, len(cells)))


def _number_in(cell: str) -> float:
    """A number with a deviation or a footnote mark went into the statistic too."""
    return rough_number(re.sub(r"(?<=\d)(?: ?\u00b1.*| ?[^\d\s/]{1,2}$)", "", cell))


def _names_a_statistic(label: str) -> bool:
    return any(map(SUMMARY.fullmatch, [label.rstrip(":."), *re.split(r"[\s(:]+", label)]))


def _odd_labels(cells: Matrix, valued: Vector) -> dict[int, str]:
    """The rows whose label does not follow the pattern of its column, with that label."""
    labels: dict[int, str] = {}
    first = 0 if len(cells) <= _MOST_ROWS else len(cells) - 10 * _CLOSING
    closing = range(max(2, len(cells) - _CLOSING), len(cells))
    for place in dict.fromkeys([*range(len(valued))[:_LABELS], *np.flatnonzero(~valued)[:1]]):
        column, holds_values = cells[first:, place], valued[place]
        rows_of = defaultdict(list)
        for at, name in enumerate(column.tolist(), first):
            rows_of[name].append(at)
        plain = [name for name in rows_of if is_word(name) and not re.search(r"\d", name)]
        others = len(column) - sum(len(rows_of[name]) for name in [*plain, ""])
        is_coded = len(plain) <= _MOST_LABELS and (holds_values or others > len(column) / 4)
        repeats = len(rows_of) < len(column) - len(rows_of[""])
        odd = [name for name in rows_of if is_word(name) and _names_a_statistic(name)]
        odd += [name for name in plain if is_coded and len(rows_of[name]) <= len(column) / 3]
        odd += [x for x in plain if repeats and rows_of[x][0] in closing and not rows_of[x][1:]]
        # A name, or a gap, that closes each of several groups.
        closers = rows_of[column[-1]]
        is_spaced = 2 < len(closers) <= len(column) / 3 and np.diff([-1, *closers]).min() > 2
        odd += [column[-1]] if is_spaced and not first and column[-1] in ("", *plain) else []
        labels = {at: name for name in odd[: 2 * _MOST_LABELS] for at in rows_of[name]} | labels
    # Q1 may also be a sample, but then the first is numbered in the same way.
    if not re.match(r"[PQ]?\d", cells[0, 0], re.IGNORECASE):
        quantiles = [at for at in closing if _QUANTILE.fullmatch(cells[at, 0])]
        if not any(re.match(r"[PQ]\d", cells[at, 0]) for at in closing if at not in quantiles):
            labels |= {at: cells[at, 0] for at in quantiles}
    unnamed = [at for at in closing if not cells[at, 0] and at not in labels]
    if unnamed and len(cells) - unnamed[0] <= 4 and all(cells[: unnamed[0], 0]):
        labels |= {at: f"row {at}" for at in unnamed}
    if not labels and not valued[0]:
        # Among names that all differ, the last may be a statistic's in any language.
        names = cells[first:, 0].tolist()
        last = {at: cells[at, 0] for at in closing[-3:]}
        labels = {
            at: x for at, x in last.items() if names.count(x) == 1 and not re.search(r"\d", x)
        }
    return dict(sorted(labels.items()))


def _summarised(at: int, is_sample: Vector, *, anywhere: bool) -> Iterator[Vector]:
    """The rows that row `at` may stand for: its own group, all above it, or else all."""
    above = np.flatnonzero(is_sample[:at])
    if len(breaks := np.flatnonzero(np.diff(above) > 1)):
        yield above[breaks[-1] + 1 :]
    yield above
    # Rows with odd labels may have been samples after all.
    for end in range(above[-1] + 2 if len(above) else at + 1, at + 1)[:3]:
        yield np.arange(end)
    if len(breaks):
        yield np.arange(above[-1] + 1)
    if anywhere and not len(above):
        yield np.flatnonzero(is_sample)


def _is_statistic(
    row: np.ma.MaskedArray, texts: Vector, values: np.ma.MaskedArray, doubt: float | None
) -> bool:
    """`doubt` is the most that may be left to chance, or None if the label names a statistic."""
    if len(values) < 2:
        return False
    tested = (np.ma.ptp(values, axis=0) > 0).filled(False) & ~np.ma.getmaskarray(row)
    if not tested.any():
        return False
    row, values = row[tested], values[:, tested]
    rounding, deviation = _rounding(row, texts[tested]), values.std(axis=0, ddof=1)
    for statistic in _statistics(values, ranks=doubt is None):
        agrees = np.ma.filled(np.abs(statistic - row) <= rounding, False)
        chance = np.prod(np.minimum(1, rounding / deviation)[agrees].filled(1))
        if doubt is None:
            is_enough = agrees.mean() > 0.5
        else:
            is_enough = agrees.mean() >= 0.5 and chance < doubt ** (1 + (agrees.mean() < 0.8))
        if is_enough:
            return True
    return False


def _rounding(row: np.ma.MaskedArray, texts: Vector) -> np.ma.MaskedArray:
    decimals = np.array([len(re.sub(r"^[^.,]*[.,]?|\D.*", "", text)) for text in texts])
    return 0.51 * 10.0**-decimals + 1e-9 * np.abs(row)


def _statistics(values: np.ma.MaskedArray, *, ranks: bool) -> list[np.ma.MaskedArray]:
    """A sample may well equal one of the `ranks`: the median, a quartile or an extreme."""
    mean, deviation = values.mean(axis=0), values.std(axis=0, ddof=1)
    error = deviation / np.sqrt(values.count(axis=0))
    found = [mean, values.sum(axis=0), deviation, values.std(axis=0), error, 100 * deviation / mean]
    found.append(deviation**2)
    if ranks:
        found += [np.ma.median(values, axis=0), values.min(axis=0), values.max(axis=0)]
        found += [np.ma.ptp(values, axis=0), np.ma.exp(np.ma.log(values).mean(axis=0))]
        if values.count(axis=0).all():
            low, high = np.ma.array(np.nanquantile(values.filled(np.nan), [0.25, 0.75], axis=0))
            found += [low, high, high - low]
    return found
