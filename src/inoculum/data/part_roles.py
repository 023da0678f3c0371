"""Recognising the columns that are parts of one whole: percentages, fractions or read counts."""

from collections.abc import Iterator
from itertools import groupby, product

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.vocabulary import names_a_condition, words_of

TOTALS = (100.0, 1.0)
_ROUNDING = 0.015  # of the total: published shares are rounded, and so miss it a little
_MOST_ROWS = 2000
_NOT_READS = {
    *("cfu", "ml", "mg", "g", "l", "ppm", "ppb", "area", "rpm"),
    *("total", "sum", "depth", "reads", "replicate", "rep"),
}


def find_shares(amounts: pd.DataFrame) -> tuple[tuple[str, ...], float] | None:
    """The columns that sum to 100 or to 1 in every row, though cells are missing, and that sum."""
    names = [not names_a_condition(name) for name in amounts]
    sample = amounts.iloc[:: 1 + len(amounts) // _MOST_ROWS].loc[:, names]
    for total in TOTALS:
        eligible = sample.loc[:, sample.max() <= total * (1 + _ROUNDING)]
        shares = eligible.to_numpy(float) / total
        for search in (_neighbouring, _scattered):
            found = [at for at in search(shares) if len(at) > 1 and _fill_whole(shares[:, at])]
            if found:
                return tuple(eligible.columns[_closest(shares, found)]), total
    return None


def total_of(parts: pd.DataFrame) -> float | None:
    """The sum that columns known to be parts share, or None if it differs between rows."""
    values = parts.to_numpy(float)
    sums = values.sum(axis=1)
    usual = np.median(sums[sums > 0]) if (sums > 0).any() else np.nan
    if not np.any(values % 1 > 0) and usual > 2 * max(TOTALS):
        return None  # rarefied reads are still reads
    totals = [*TOTALS, float(f"{usual:.3g}")] if usual > 0 else TOTALS
    return next((total for total in totals if _fill_whole(values / total)), None)


def find_reads(numbers: pd.DataFrame, whole: set[str]) -> tuple[str, ...]:
    """The longest run of `whole` columns that looks like sequencing reads.

    Reads, unlike scores and plate counts, span orders of magnitude, reach zero and are not round.
    """
    runs = groupby(numbers, lambda name: name in whole and _may_be_reads(name))
    names = max((list(run) for suits, run in runs if suits), key=len, default=[])
    spread = numbers[names].min() <= numbers[names].max() / 5
    if spread.sum() < 4 or spread.mean() < 0.7:
        return ()
    reads = numbers[names].loc[:, spread.idxmax() : spread[::-1].idxmax()]
    values = reads.to_numpy(float)
    values = values[~np.isnan(values)]
    large = values[values >= 100]
    deep = reads.mean().sum() >= 200 and len(large) > 0
    return (
        tuple(reads)
        if deep and np.mean(values <= 5) >= 0.02 and np.mean(large % 10 > 0) > 0.6
        else ()
    )


def _may_be_reads(name: str) -> bool:
    return not (names_a_condition(name) or _NOT_READS & set(words_of(name)))


def _neighbouring(shares: Matrix) -> Iterator[Vector]:
    """The longest runs of columns within the whole, and those less a few at each end."""
    sums = np.pad(np.nan_to_num(shares).cumsum(axis=1), ((0, 0), (1, 0)))
    means = np.r_[0, np.nanmean(shares, axis=0).cumsum()]
    width, end = shares.shape[1], 0
    for start in range(width):
        reached, end = end, max(end, start)
        while end < width and not _exceed(sums[:, end + 1] - sums[:, start]):
            end += 1
        if end > reached and means[end] - means[start] > 0.7:
            for left, right in product(range(4), repeat=2):
                yield np.arange(start + left, end - right)


def _scattered(shares: Matrix) -> Iterator[Vector]:
    """Parts with other columns among them get the weight 1 in a regression onto the whole."""
    complete = shares[~np.isnan(shares).any(axis=1)]
    if len(complete) > shares.shape[1] + 2 and shares.shape[1] < 200:
        weights = np.linalg.lstsq(complete, np.ones(len(complete)))[0]
        yield np.flatnonzero(np.abs(weights - 1) < 0.4)


def _exceed(sums: Vector) -> bool:
    return bool(np.mean(sums > 1 + _ROUNDING) > 0.02)


def _fill_whole(shares: Matrix) -> bool:
    shares = shares[np.nansum(shares, axis=1) > 0]
    seen = ~np.isnan(shares)
    if not len(shares) or not seen.any(axis=0).all() or _exceed(np.nansum(shares, axis=1)):
        return False
    complete = shares[seen.all(axis=1)].sum(axis=1)
    if np.sum(np.abs(complete - 1) > _ROUNDING) > 0.1 * len(complete):
        return False
    if len(complete) >= min(3, len(shares)):
        # Columns that hardly vary may come near the whole by chance.
        return len(shares) == 1 or bool(np.nanstd(shares, axis=0).sum() > 4 * complete.std())
    # Hardly a row is complete, but the columns' means must still add up, within their error.
    error = np.sqrt(np.sum(np.nanvar(shares, axis=0) * (~seen).mean(axis=0) / seen.sum(axis=0)))
    return bool(abs(np.nanmean(shares, axis=0).sum() - 1) <= min(3 * error + 0.005, 0.25))


def _closest(shares: Matrix, found: list[Vector]) -> Vector:
    """The longest set of columns that sums about as well as any."""

    def error(at: Vector) -> float:
        excess = np.nansum(shares[:, at], axis=1) - 1
        complete = ~np.isnan(shares[:, at]).any(axis=1) & (excess > -1)
        return float(np.mean(np.where(complete, np.abs(excess), excess.clip(min=0))))

    errors = [error(at) for at in found]
    near = [at for at, e in zip(found, errors, strict=True) if e <= 1.25 * min(errors) + 1e-9]
    return max(near, key=len)
