"""The order in which new samples are most worth labelling."""

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import squared_distances

MOST_COMPARED, MOST_PICKED = 1000, 60
NOISE = 0.1  # of a label, as a share of the usual doubt
LEAST_DOUBT = 0.05  # a model that has drifted can be sure and wrong


def labelling_order(calls: pd.DataFrame, seen: Matrix, away: Matrix) -> Vector:
    """Positions, best first. `seen` has the samples, and `away` their departures from training.

    Each pick is the label that would most reduce the doubt about all the samples, in a Gaussian
    process (Cohn 1996). So it is doubtful, is like many others, and is unlike the earlier picks.
    Samples are alike if they lie near each other, or depart in one direction.
    """
    doubts = _doubts(calls)
    # Evenly from the most doubtful to the least, so that they stand for all.
    by_doubt = np.argsort(-doubts, kind="stable")
    rows = by_doubt[:: -(-len(doubts) // MOST_COMPARED)]
    doubt, units = doubts[rows] / doubts.mean(), away[rows].astype(float)
    units /= np.maximum(np.linalg.norm(units, axis=1, keepdims=True), 1e-12)
    centred = seen[rows] - seen[rows].mean(axis=0, dtype=float)
    distances = squared_distances(centred, centred)
    nearness = np.exp(-distances / max(np.median(distances), 1e-12))
    left = (units @ units.T + nearness) / 2 * np.sqrt(np.outer(doubt, doubt))

    picks: list[int] = []
    for _ in range(min(len(rows), MOST_PICKED)):
        gains = doubt @ left**2 / (np.diag(left) + NOISE)
        gains[picks] = -1
        picks.append(pick := int(gains.argmax()))
        left -= np.outer(left[pick], left[pick]) / (left[pick, pick] + NOISE)
    return pd.unique(np.r_[rows[picks], by_doubt])


def _doubts(calls: pd.DataFrame) -> Vector:
    """The chance that a call is wrong or, where there is none, how novel the sample is."""
    if "confidence" in calls and calls["confidence"].notna().all():
        return LEAST_DOUBT + 1 - calls["confidence"].to_numpy(float)
    return calls["novelty"].to_numpy(float).clip(0.5, 2)
