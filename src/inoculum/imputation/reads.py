"""Read counts, filled as shares and a depth."""

from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.parts import DEPTH, to_shares
from inoculum.data.table import Roles, put
from inoculum.imputation.frames import FilledFrame, arrange, fill_frame
from inoculum.imputation.procedure import Chooser
from inoculum.imputation.smoothers import design_curves

PASSES = 4
SHARE_ERROR = 0.5  # the log error to expect in a guess at the missing share


def fill_reads(
    frame: pd.DataFrame, roles: Roles, choose: Chooser, seed: int
) -> tuple[FilledFrame, FilledFrame]:
    """The filled counts, and the filled percentages that they came from."""
    parts = list(roles.parts)
    shares, share_roles = to_shares(frame, roles)
    counts = frame[parts].to_numpy(float)
    partial = np.isnan(counts).any(axis=1) & (np.nansum(counts, axis=1) > 0)
    if partial.any():
        # Such a row's depth is itself a guess, so its total says nothing about the missing parts.
        depths = _depths(counts, frame, roles)
        known = pd.DataFrame(100 * counts / depths[:, None], frame.index, parts)
        shares = put(shares, known.assign(**{DEPTH: np.log10(depths)}))
        share_roles = replace(share_roles, total=None)
    unread = shares[[*parts, DEPTH]].isna().all()  # measured only in samples with no reads
    shares = put(shares, shares[unread.index[unread]].fillna(0))
    filled = fill_frame(shares, share_roles, choose, seed)

    def as_counts(percent: pd.DataFrame, depth: Matrix) -> pd.DataFrame:
        made = frame[parts].fillna(percent[parts] * depth / 100)
        return put(percent.drop(columns=DEPTH), made)

    def whole(percent: pd.DataFrame) -> pd.DataFrame:
        return as_counts(percent, _depth(percent, parts, partial))

    # A part that is larger than guessed leaves less for the measured ones, so the sample is deeper.
    best, depth = filled.frame[parts].to_numpy(), _depth(filled.frame, parts, partial)
    measured = np.where(np.isnan(counts), 0, best).sum(axis=1, keepdims=True)
    bounds = []
    for bound in (filled.low, filled.high):
        left = np.maximum(measured - (bound[parts].to_numpy() - best), measured / 10) + 1e-9
        deeper = np.where(partial[:, None], measured / left, 1)
        drift = (bound[DEPTH] - filled.frame[DEPTH]).clip(-1, 1).to_numpy()[:, None]
        bounds.append(as_counts(bound, depth * deeper * 10**drift))
    return replace(
        filled,
        frame=whole(filled.frame),
        low=bounds[0],
        high=bounds[1],
        draws=[whole(draw) for draw in filled.draws],
    ), filled


def _depth(percent: pd.DataFrame, parts: list[str], partial: Vector) -> Matrix:
    """Reads in 100% of each row; the parts of a row with no reads of its own add up to it."""
    total = np.where(partial, 100, percent[parts].sum(axis=1).clip(lower=1e-9))
    return (10 ** percent[DEPTH].to_numpy() * 100 / total)[:, None]


def _depths(counts: Matrix, frame: pd.DataFrame, roles: Roles) -> Vector:
    """Each row's measured reads over the share that its measured parts should have; NaN if none."""
    order, design = arrange(frame, roles)
    counts = counts[order]
    gaps, reads = np.isnan(counts), np.nansum(counts, axis=1)
    reads[reads == 0] = np.nan
    design = design.seeing(reads[:, None])
    expected = np.broadcast_to(np.nanmean(counts, axis=0), counts.shape)
    for _ in range(PASSES):
        share = np.clip((expected * ~gaps).sum(axis=1) / (expected.sum(axis=1) + 1e-12), 1e-3, 1)
        logs = np.log(reads / share)
        # Where the main parts are missing, the usual depth says more than the few measured reads.
        usual, spread = design_curves(logs[:, None], design)
        uncertainty = (SHARE_ERROR * (1 - share) / np.sqrt(share)) ** 2
        logs += uncertainty / (uncertainty + spread[:, 0] ** 2) * (usual[:, 0] - logs)
        depths = np.maximum(np.exp(logs), reads)
        expected = design_curves(counts / depths[:, None], design)[0].clip(0)
    return depths[np.argsort(order)]
