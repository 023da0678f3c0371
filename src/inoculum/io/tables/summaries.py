"""Rows that hold a statistic of the rows above them, and so no sample."""

import re
from collections import defaultdict

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.vocabulary import SUMMARY
from inoculum.io.cells import is_word, valued_columns
from inoculum.io.numbers import is_number, rough_number

_CLOSING = 12  # rows at the end, among which a statistic may stand under any name
_LABELS, _COMPARED = 3, 10  # leading columns that may hold its name, and columns that test it
_CHANCE = 0.02  # that a sample passes for a statistic under a name that is not known
_MOST_ROWS = 5000  # past this, only a statistic's usual names are looked for


def summary_rows(cells: Matrix) -> list[int]:
    """The places of such rows. Their label must be unlike a sample's, and their values agree."""
    valued = valued_columns(cells)
    if len(cells) < 3 or not valued.any():
        return []
    labels = _odd_labels(cells, valued)
    if not labels:
        return []
    compared = cells[-_MOST_ROWS:, np.flatnonzero(valued)[:_COMPARED]]
    offset = len(cells) - len(compared)
    numbers = np.vectorize(_number_in, [float])(compared)
    is_sample = ~np.isin(np.arange(offset, len(cells)), list(labels))

    found: set[int] = set()
    by_label = defaultdict(list)
    for at, label in labels.items():
        by_label[label].append(at - offset)
    for label, rows in by_label.items():
        is_named = _names_a_statistic(label)
        doubt = _CHANCE ** (1 / len(rows))
        agreeing = [
            at
            for at in rows
            if at > 0 and _is_statistic(numbers, compared, at, is_sample, found, is_named, doubt)
        ]
        if 2 * len(agreeing) > len(rows):
            found.update(rows)
    found = {at + offset for at in found}

    # A statistic that was worked out another way still closes the table under its usual name.
    for at in range(len(cells) - 1, 1, -1):
        label = labels.get(at, "")
        is_single = len(by_label[label]) == 1
        words = {cell for cell in cells[at] if is_word(cell)}
        is_named = bool(SUMMARY.fullmatch(label.rstrip(":."))) and words == {label}
        follows_one = found & set(range(at - 3, at)) and labels.keys() >= set(range(at, len(cells)))
        if is_single and (is_named or follows_one):
            found.add(at)
        elif at not in found:
            break
    return sorted(found)


def _number_in(cell: str) -> float:
    """A number with a deviation or a footnote mark went into the statistic too."""
    return rough_number(re.sub(r"(?<=\d)(?: ?\u00b1.*| ?[^\d\s/]{1,2}$)", "", cell))


def _names_a_statistic(label: str) -> bool:
    return any(map(SUMMARY.fullmatch, [label.rstrip(":."), *re.split(r"[\s(:]+", label)]))


def _odd_labels(cells: Matrix, valued: Vector) -> dict[int, str]:
    """The rows whose label does not follow the pattern of its column, with that label."""
    labels: dict[int, str] = {}
    first = 0 if len(cells) <= _MOST_ROWS else len(cells) - _CLOSING
    closing = range(max(2, len(cells) - _CLOSING), len(cells))
    for at, column in enumerate(cells[first:, :_LABELS].T):
        names, codes, counts = np.unique(
            column.astype(str), return_inverse=True, return_counts=True
        )
        has_digit = np.array([bool(re.search(r"\d", name)) for name in names])
        is_numbered = counts[has_digit].sum() > len(column) / 4
        for code in np.flatnonzero(names != ""):
            name = str(names[code])
            if has_digit[code] and (is_number(name) or not _names_a_statistic(name)):
                continue
            rows = np.flatnonzero(codes == code) + first
            if is_word(name) and (is_numbered or valued[at] or _names_a_statistic(name)):
                labels |= {int(row): name for row in rows if row not in labels}
            elif is_word(name) and len(rows) == 1 and rows[0] in closing and (counts > 1).any():
                labels.setdefault(int(rows[0]), name)
    unnamed = [at for at in closing if not cells[at, 0] and at not in labels]
    if unnamed and all(cells[: unnamed[0], 0]) and len(cells) - unnamed[0] <= 4:
        labels |= {at: f"row {at}" for at in unnamed}
    # Among names that all differ, the last may be a statistic's in any language.
    for at in closing[-4:] if not valued[0] and not labels else ():
        if not re.search(r"\d", cells[at, 0]) and (cells[:, 0] == cells[at, 0]).sum() == 1:
            labels[at] = cells[at, 0]
    return dict(sorted(labels.items()))


def _is_statistic(
    numbers: Matrix,
    texts: Matrix,
    at: int,
    is_sample: Vector,
    found: set[int],
    is_named: bool,
    doubt: float,
) -> bool:
    """Whether row `at` agrees, within its rounding, with one statistic of the samples above."""
    above = np.flatnonzero(is_sample[:at])
    breaks = np.flatnonzero(np.diff(above) > 1)
    recent = above[breaks[-1] + 1 :] if len(breaks) else above
    unfound = np.array([row for row in range(at) if row not in found], int)
    decimals = np.array([len(re.sub(r"^[^.,]*[.,]?", "", text)) for text in texts[at]])
    rounding = 0.51 * 10.0**-decimals + 1e-9 * np.abs(numbers[at])
    for rows in (recent, above, unfound):
        values = np.ma.masked_invalid(numbers[rows])
        tested = (
            (np.ma.ptp(values, axis=0) > 0).filled(False) & ~np.isnan(numbers[at])
            if len(rows) > 1
            else np.zeros(1, bool)
        )
        if not tested.any():
            continue
        for statistic in _statistics(values, is_named):
            agrees = (np.abs(statistic - numbers[at]) <= rounding).filled(False)[tested]
            if is_named and agrees.mean() > 0.5:
                return True
            # Without the word, chance must be ruled out: each column could have missed.
            chance = np.prod(np.minimum(1, rounding / values.std(axis=0))[tested][agrees])
            if chance < (doubt if agrees.mean() >= 0.8 else doubt**2) and agrees.mean() >= 0.5:
                return True
    return False


def _statistics(values: np.ma.MaskedArray, is_named: bool) -> list[np.ma.MaskedArray]:
    mean, deviation = values.mean(axis=0), values.std(axis=0, ddof=1)
    error = deviation / np.sqrt(np.maximum(values.count(axis=0), 1))
    usual = [mean, values.sum(axis=0), deviation, values.std(axis=0), error, 100 * deviation / mean]
    # A sample may well equal one of these.
    order = [np.ma.median(values, axis=0), values.min(axis=0), values.max(axis=0)]
    return usual + order if is_named else usual
