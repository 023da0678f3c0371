"""Read counts as percentages and a depth, so that sequencing depth does not pass for biology."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.data.table import Roles, put

DEPTH = "log10 depth"


def to_shares(frame: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, Roles]:
    """Turn read counts into percentages and add the column `DEPTH`; leave other tables alone.

    Each row is treated by itself. One with no reads, or a missing count, has no known shares.
    """
    if not roles.has_reads:
        return frame, roles
    parts = list(roles.parts)
    depth = frame[parts].sum(axis=1, skipna=False).where(lambda reads: reads > 0)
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
