"""Stand-ins for training samples, for whatever a model file keeps: people send models to others.

Nothing here relies on a secret. Each stand-in holds too few numbers to determine a sample.
"""

import hashlib

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances

POOL = 3  # the fewest samples that anything in a model file may describe
_AT_ONCE = 1000  # columns, which then stay in the cache


def pools(places: Matrix, groups: Vector, classes: Vector) -> Vector:
    """Number the pool of each sample: three neighbours or a few more, of one class if they can be.

    This is microaggregation (Domingo-Ferrer and Mateo-Sanz 2002). Every sample is in exactly one
    pool, or a difference of means would single it out. Neighbours come from other groups while
    there are any, since the mean of replicates is as good as a sample.
    """
    places = places - places.mean(axis=0)
    distances = squared_distances(places, places).astype(float)
    same_group, same_class = groups[:, None] == groups, classes[:, None] == classes
    distances += (distances.max() or 1) * (2 * same_group + 5 * ~same_class)
    pool, count = np.full(len(places), -1), 0
    # The outermost choose first, or they would be left with each other.
    for first in np.argsort(-np.einsum("ij,ij->i", places, places), kind="stable"):
        free = pool < 0
        if not free[first]:
            continue
        left = free & same_class[first]
        too_few = left.sum() < (2 * POOL if same_group[first, left].all() else POOL)
        if (too_few and same_class[first, ~free].any()) or (count and free.sum() < POOL):
            pool[first] = pool[np.where(free, np.inf, distances[first]).argmin()]
            continue
        pool[first] = count
        for _ in range(min(POOL, len(pool)) - 1):
            remoteness = distances[pool == count].sum(axis=0)
            pool[np.where(pool < 0, remoteness, np.inf).argmin()] = count
        count += 1
    return pool


def winsorised(values: Matrix, real: Vector | slice = slice(None)) -> Matrix:
    """Each column held to its third least and third largest value in the `real` rows; gaps stay.

    A covariance or a principal axis spells out any row that alone makes a column vary.
    """
    held = np.empty_like(values)
    for start in range(0, values.shape[1], _AT_ONCE):
        block = slice(start, start + _AT_ONCE)
        ordered = np.sort(values[real, block].T.copy())
        counts, columns = np.isfinite(ordered).sum(axis=1), np.arange(len(ordered))
        depth = np.minimum(POOL - 1, counts // 4)
        low, high = ordered[columns, depth], ordered[columns, counts - 1 - depth]
        np.minimum(np.maximum(values[:, block], low), high, out=held[:, block])
    return held


def digest(text: object) -> str:
    """Recognises a text without spelling it. A right guess can still be confirmed."""
    return hashlib.sha256(str(text).encode()).hexdigest()[:16]


def made_up(X: Stack | pd.DataFrame) -> Stack | pd.DataFrame:
    """Two samples of the form of `X`, near its mean. Text becomes gaps."""
    steps = (0.13, 0.61)  # off the mean, which in a designed study may be a tree's very threshold
    if isinstance(X, pd.DataFrame):
        numbers = X.select_dtypes("number").astype(float)
        rows = [numbers.mean() + step * numbers.std(ddof=0) for step in steps]
        return pd.DataFrame(rows).reindex(columns=X.columns)
    mean = X.mean(axis=0)
    return np.array([(1 + step) * mean for step in steps])
