"""Parts of a whole: read counts as shares and a depth, and shares that keep their total."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack
from inoculum.data.table import Roles, put

DEPTH = "log10 depth"


def share_total(roles: Roles) -> float:
    """What the parts add up to as shares. Those of read counts are percentages."""
    return roles.total or 100.0


def read_depth(frame: pd.DataFrame, roles: Roles) -> pd.Series:
    """The sum of each row's parts; NaN if one is missing."""
    return frame[list(roles.parts)].sum(axis=1, skipna=False)


def to_shares(frame: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, Roles]:
    """Turn read counts into percentages and add the column `DEPTH`; leave other tables alone.

    Sequencing depth would otherwise pass for biology. Each row is treated by itself. One with no
    reads, or a missing count, has no known shares.
    """
    if not roles.has_reads:
        return frame, roles
    parts = list(roles.parts)
    depth = read_depth(frame, roles).where(lambda reads: reads > 0)
    shares = put(frame, 100 * frame[parts].div(depth, axis=0))
    return pd.concat([shares, np.log10(depth).rename(DEPTH)], axis=1), replace(
        roles,
        numbers=(*roles.numbers, DEPTH),
        counts=tuple(name for name in roles.counts if name not in set(parts)),
        total=100.0,
    )


def from_shares(shares: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Undo `to_shares`. `roles` are those of the counts."""
    if not roles.has_reads:
        return shares
    parts = list(roles.parts)
    counts = shares[parts].mul(10 ** shares[DEPTH] / 100, axis=0)
    if set(parts) <= set(roles.counts):
        counts = counts.round()
    return put(shares, counts).drop(columns=DEPTH)


def closed(shares: Stack, total: Stack | float, weights: Stack | None = None) -> Stack:
    """The least change that makes the last axis sum to `total` and leaves no share negative.

    Each share moves in proportion to its weight, which by default is its size.
    """
    weights = np.array(shares if weights is None else weights, float)
    while True:
        moves = weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)
        shares = shares + moves * (total - shares.sum(axis=-1, keepdims=True))
        negative = shares < 0
        if not negative.any():
            return shares
        shares[negative] = weights[negative] = 0


def round_to_total(shares: Matrix, total: Matrix | float, decimals: float) -> Matrix:
    """Each row scaled to `total` and rounded so that it keeps it, by the largest remainders."""
    scale, sums = 10.0**decimals, shares.sum(axis=1, keepdims=True)
    steps = np.where(sums > 0, np.round(total * scale), 0)
    units = shares / np.where(sums > 0, sums, 1) * steps
    whole = np.floor(units)
    places = np.argsort(np.argsort(whole - units, axis=1, kind="stable"), axis=1)
    return (whole + (places < steps - whole.sum(axis=1, keepdims=True))) / scale
