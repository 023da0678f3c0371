"""Finding listed cells again in a table that was since sorted, rounded, renamed or cut.

A cell is known by its value, its row's position and key, and a few other cells of that row. Where
those fit several cells, all are taken, since a filled value must not pass for a measurement.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.io.tables.columns import as_text
from inoculum.io.text import find_column

# Before the name of a column that says where a listed row stands, and of one that it also holds.
PLACE, BESIDE = "at ", "with "
_LEAST_SHARE = 0.5
_MOST_DECIMALS = 12
_NEAREST = 12  # rows that are tried for each line
_MOST_TRIED = 200  # lines, to recognise a renamed column


@dataclass(frozen=True)
class _Cells:
    """`numbers` has NaN for text. A number stands for any within its `slack`."""

    texts: Matrix
    numbers: Matrix
    slack: Matrix

    @classmethod
    def of(cls, texts: Matrix, numbers: Matrix) -> Self:
        codes, distinct = pd.factorize(texts.ravel())
        plain = np.array([text.casefold().removesuffix(" 00:00:00") for text in distinct], object)
        return cls(plain[codes].reshape(texts.shape), numbers, _half_last_digit(numbers))

    @classmethod
    def listed(cls, texts: pd.Series) -> Self:
        return cls.of(texts.to_numpy(object), listed_numbers(texts))

    def __getitem__(self, at: Any) -> Self:
        return type(self)(self.texts[at], self.numbers[at], self.slack[at])

    def hold(self, listed: Self) -> Matrix:
        """Whether each cell could be the `listed` one, rounded."""
        near = np.abs(self.numbers - listed.numbers) <= self.slack + 1e-6 * np.abs(listed.numbers)
        return near | (self.texts == listed.texts)


def listed_numbers(texts: pd.Series) -> Vector:
    """The list may itself have been saved by a spreadsheet, with decimal commas."""
    numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").to_numpy(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def follow(
    listing: pd.DataFrame, cells: pd.DataFrame, numbers: pd.DataFrame, keys: pd.Series
) -> pd.DataFrame:
    """The `line`, `row` and `column` of each cell that counts as filled, all as positions.

    `is_same` is false where a cell has a new form, so that its interval no longer applies.
    `keys` holds the present key of each row.
    """
    table = _Cells.of(cells.apply(as_text).to_numpy(object), numbers.to_numpy(float))
    values = _Cells.listed(listing["value"])
    anchors = {name: name.split(" ", 1)[1] for name in listing if name.startswith((PLACE, BESIDE))}
    named = {n: find_column(cells, n) for n in {*listing["column"], *anchors.values()}}
    columns = {n: [cells.columns.get_loc(now)] for n, now in named.items() if now is not None}
    others = [at for at in range(cells.shape[1]) if [at] not in columns.values()]

    witnesses = {}
    for heading, name in anchors.items():
        listed = _Cells.listed(listing[heading])
        if fitting := _columns_with(listed, table, columns.get(name, others)):
            witnesses[heading] = listed, table[:, fitting[0]]
    pairs = _rows(listing, keys, witnesses)
    for name in named.keys() - columns.keys():
        own = pairs[listing["column"].to_numpy()[pairs["line"]] == name].head(_MOST_TRIED)
        columns[name] = _columns_at(values[own["line"]], table[own["row"]], others)
        if not columns[name] and not witnesses:
            columns[name] = _columns_with(values[listing["column"] == name], table, others)

    across = listing["column"].map(columns).explode().dropna().astype(int)
    across = across.rename_axis("line").reset_index()
    pairs = pairs.merge(across)
    if not witnesses:
        pairs = _with_lookalikes(pairs, across, values, table)
    found = table[pairs["row"], pairs["column"]]
    is_same = found.hold(values[pairs["line"]])
    is_kept = is_same | _was_converted(pairs, is_same, found, listing)
    return pairs.assign(is_same=is_same)[is_kept][["line", "row", "column", "is_same"]]


def _rows(
    listing: pd.DataFrame, keys: pd.Series, witnesses: Mapping[str, tuple[_Cells, _Cells]]
) -> pd.DataFrame:
    """The rows that best fit each line, of those with its key, its position or its like."""
    lines, positions = np.arange(len(listing)), listed_numbers(listing["row"]) - 1
    placed = pd.DataFrame({"line": lines, "row": positions})[np.isin(positions, keys.index)]
    pairs = _scored(placed.astype(int), listing, keys, witnesses)
    if len(pairs) < len(lines) or not (pairs["is_keyed"] & (pairs["share"] == 1)).all():
        keyed = pd.DataFrame({"line": lines, "key": listing["row_key"]})
        keyed = keyed.merge(keys.rename("key").rename_axis("row").reset_index())[["line", "row"]]
        tried = pd.concat([placed.astype(int), keyed, *_nearest(witnesses)]).drop_duplicates()
        pairs = _scored(tried, listing, keys, witnesses)
    is_unmoved = pairs["row"] == positions[pairs["line"]]
    has_place = any(heading.startswith(PLACE) for heading in witnesses)
    # A row's batch or time may have been corrected, which shows while the rows keep their order.
    is_in_order = (is_unmoved & pairs["is_there"]).sum() >= _LEAST_SHARE * len(lines)
    is_alike = (pairs["share"] >= _LEAST_SHARE) & ((is_unmoved & is_in_order) | (not has_place))
    score = 100 * pairs["is_keyed"] + 10 * pairs["is_there"] + pairs["exactly"] + pairs["share"]
    score = score.where(pairs["is_keyed"] | (has_place & pairs["is_there"]) | is_alike)
    is_best = score == score.groupby(pairs["line"]).transform("max")
    # Rows that look the same can be told apart only while none has moved.
    if (is_best & is_unmoved).sum() == len(lines):
        is_best &= is_unmoved
    return pairs.loc[is_best, ["line", "row", "is_keyed"]]


def _scored(
    pairs: pd.DataFrame,
    listing: pd.DataFrame,
    keys: pd.Series,
    witnesses: Mapping[str, tuple[_Cells, _Cells]],
) -> pd.DataFrame:
    lines, rows = pairs["line"].to_numpy(), pairs["row"].to_numpy()
    agreeing = {name: now[rows].hold(then[lines]) for name, (then, now) in witnesses.items()}
    # Batch 2000 could be 2003 rounded, but is not if there is a batch 2003.
    exact = [
        now.texts[rows] == then.texts[lines]
        for name, (then, now) in witnesses.items()
        if name.startswith(PLACE)
    ]
    agreed = pd.DataFrame(agreeing, range(len(pairs)), dtype=bool)
    return pairs.reset_index(drop=True).assign(
        is_keyed=keys.to_numpy()[rows] == listing["row_key"].to_numpy()[lines],
        is_there=agreed[[name for name in agreed if name.startswith(PLACE)]].all(axis=1),
        exactly=np.sum(exact, axis=0),
        share=agreed.mean(axis=1).fillna(1),
    )


def _nearest(witnesses: Mapping[str, tuple[_Cells, _Cells]]) -> list[pd.DataFrame]:
    """A few rows for each line, which spares holding every line against every row."""
    from scipy.spatial import KDTree

    axes = []
    for heading, (then, now) in witnesses.items():
        numbers = np.r_[then.numbers, now.numbers]
        spread = np.ptp(np.nan_to_num(numbers)) or 1
        codes = 2.0 * (2 + pd.factorize(np.r_[then.texts, now.texts])[0])
        axis = np.where(np.isnan(numbers), codes, (numbers - np.nan_to_num(numbers).min()) / spread)
        axes.append(axis * (1e3 if heading.startswith(PLACE) else 1))
    if not axes:
        return []
    lines, rows = np.split(np.column_stack(axes), [len(then.texts)])
    ranks = range(1, min(_NEAREST, len(rows)) + 1)
    nearest = KDTree(rows).query(lines, list(ranks), p=1)[1]
    return [pd.DataFrame({"line": np.arange(len(lines)), "row": one}) for one in nearest.T]


def _with_lookalikes(
    pairs: pd.DataFrame, across: pd.DataFrame, values: _Cells, table: _Cells
) -> pd.DataFrame:
    """With nothing else to go by, a value that has left its place may be any cell that holds it."""
    holds = table[pairs["row"], pairs["column"]].hold(values[pairs["line"]])
    is_sure = pairs["is_keyed"] | (holds.all() and across["line"].isin(pairs["line"]).all())
    lost = across[~across["line"].isin(pairs["line"][is_sure])]
    found = [
        (line, row, column)
        for line, column in lost.to_numpy()
        for row in np.flatnonzero(table[:, column].hold(values[[line]]))
    ]
    more = pd.DataFrame(found, columns=["line", "row", "column"], dtype=int)
    return pd.concat([pairs[more.columns], more], ignore_index=True).drop_duplicates()


def _columns_with(listed: _Cells, table: _Cells, tried: list[int]) -> list[int]:
    """Of the `tried` columns that hold most of the listed values somewhere, the closest."""
    listed = listed[np.flatnonzero(listed.texts != "")]
    listed = listed[np.unique(listed.texts, return_index=True)[1]]
    listed = listed[:: 1 + len(listed.texts) // _MOST_TRIED]
    rows = np.zeros((len(listed.texts), len(tried)), int)
    for at, column in enumerate(tried):
        cells = table[:, column]
        order = np.argsort(cells.numbers)[: max(np.isfinite(cells.numbers).sum(), 1)]
        middles = (cells.numbers[order][1:] + cells.numbers[order][:-1]) / 2
        by_text = pd.Series(np.arange(len(cells.texts)), cells.texts).groupby(level=0).first()
        near = order[np.searchsorted(middles, listed.numbers)]
        same = by_text.reindex(listed.texts).to_numpy()
        rows[:, at] = np.where(np.isnan(same), near, same)
    nearest = table[rows, np.array(tried, int)]
    return [tried[at] for at in _columns_at(listed, nearest, list(range(len(tried))))]


def _columns_at(listed: _Cells, rows: _Cells, tried: list[int]) -> list[int]:
    """Of the `tried` columns that hold most of the listed values in these `rows`, the closest."""
    if not tried or not len(listed.texts):
        return []
    cells, wanted = rows[:, tried], listed[:, None]
    holds = cells.hold(wanted)
    shares = holds.mean(axis=0)
    # One cell that was measured since must not outweigh the others.
    distances = np.where(holds, np.abs(cells.numbers - wanted.numbers), np.nan)
    off = np.nan_to_num(np.where(holds, distances, np.nan_to_num(distances).max())).sum(axis=0)
    is_fitting = (shares >= _LEAST_SHARE) & (shares >= shares.max() * 3 / 4)
    is_best = is_fitting & (off == off[is_fitting].min(initial=np.inf))
    return np.array(tried)[is_best].tolist()


def _was_converted(
    pairs: pd.DataFrame, is_same: Vector, found: _Cells, listing: pd.DataFrame
) -> Vector:
    """Where most of a column's cells changed out of recognition, it took a new unit or spelling.

    Measurements that replace filled values would lie near their intervals.
    """
    low, high = (listed_numbers(listing[name])[pairs["line"]] for name in ("low", "high"))
    is_near = np.abs(found.numbers - (low + high) / 2) <= 1.5 * (high - low)
    is_filled = found.texts != ""
    is_strange = pd.Series(~is_same & ~is_near & is_filled)
    says_much = pd.Series(~is_same | (found.numbers != 0))  # zero is zero in any unit
    by_column = is_strange[says_much].groupby(pairs["column"].to_numpy()[says_much]).mean()
    return (pairs["column"].map(by_column) > 0.5).to_numpy() & is_filled


def _half_last_digit(numbers: Matrix) -> Matrix:
    """Half a unit of each number's last digit. 1200 may be rounded to hundreds, but 10 is 10."""
    slack, sizes = np.zeros(numbers.shape), np.abs(np.clip(numbers, -1e200, 1e200))
    for unit in 10.0 ** np.arange(-_MOST_DECIMALS, 16):
        steps = sizes / unit
        is_round = np.abs(steps - np.round(steps)) <= 1e-9 * steps
        slack[is_round & ((unit <= 1) | (steps >= 10))] = unit / 2
    return slack
