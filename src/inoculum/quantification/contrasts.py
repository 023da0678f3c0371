"""One comparison of every peak, with an error that comes from how the groups disagree."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.sparse import csr_array
from scipy.special import digamma, polygamma

from inoculum.core.arrays import Matrix, Vector

FEWEST_GROUPS = 3
BORROWED = 4  # degrees of freedom that a peak takes from the others, at most


class Contrast(NamedTuple):
    """Each field has a value for each peak; NaN where it is unknown.

    The `variance` of the `slope` is that of one group's mean, times `weight`. `absent` marks the
    peaks that some runs lack.
    """

    slope: Vector
    variance: Vector
    freedom: Vector
    groups: Vector
    weight: Vector
    absent: Vector


def contrast(logs: Matrix, x: Vector, groups: Vector, stages: Vector) -> Contrast:
    """How `logs`, as (runs, peaks), rise with `x` among runs at one stage.

    For two labels this is Welch's test on the groups' means, or the paired test if most groups
    hold both.
    """
    found = np.full((5, logs.shape[1]), np.nan)
    known = np.isfinite(logs)
    patterns = np.unique_inverse([column.tobytes() for column in np.packbits(known.T, axis=1)])[1]
    for pattern in range(patterns.max() + 1):
        peaks = patterns == pattern
        if (rows := known[:, peaks.argmax()]).any() and np.ptp(x[rows]):
            keys, means = cell_means(logs[rows][:, peaks], x[rows], groups[rows], stages[rows])
            found[:, peaks] = np.broadcast_arrays(*_fit(means, *keys))
    return Contrast._make([*found, is_ever_absent(logs)])


def moderated(contrasts: Sequence[Contrast], labels: int) -> Iterator[Contrast]:
    """From few groups, some variances are tiny by luck. So each is drawn towards those that the
    peak has under the other labels, and then towards those of the other peaks."""
    spreads = [np.where(one.absent, np.nan, one.variance / one.weight) for one in contrasts]
    usual, sharing = pd.DataFrame(spreads).mean().to_numpy(), np.isfinite(spreads).mean(axis=0)
    for one, spread in zip(contrasts, spreads, strict=True):
        more = np.minimum(2 * BORROWED, one.freedom * (labels * sharing - 2).clip(0) / 2)
        more = np.where(np.isfinite(spread), more, 0)
        freedom = one.freedom + more
        variance = (one.freedom * one.variance + more * np.nan_to_num(usual) * one.weight) / freedom
        # A peak that comes and goes can follow the labels by luck, and then seems to be steady.
        # It is trusted only as far as the others of its kind are steady.
        if (absent := one.absent & np.isfinite(variance)).any():
            own = freedom[absent] / (freedom[absent] + BORROWED)
            pooled = own * variance[absent] + (1 - own) * variance[absent].mean()
            variance[absent] = np.maximum(variance[absent], pooled)
        variance, freedom = _among_peaks(variance, freedom, ~absent)
        yield one._replace(variance=variance, freedom=freedom)


def is_ever_absent(logs: Matrix) -> Vector:
    """Whether each peak is at its floor in several runs."""
    return np.sum(logs == np.fmin.reduce(logs), axis=0) > 1


def cell_means(values: Matrix, *keys: Vector) -> tuple[Matrix, Matrix]:
    """The distinct combinations of `keys`, a row for each key, and the mean of each combination."""
    cells, cell_of = np.unique(np.array(keys, float), axis=1, return_inverse=True)
    return cells, _sums(cell_of) @ values / np.bincount(cell_of)[:, None]


def centred(values: Matrix, groups: Vector) -> Matrix:
    return values - cell_means(values, groups)[1][np.unique_inverse(groups)[1]]


def is_crossed(x: Vector, groups: Vector) -> bool:
    """Whether enough groups hold several values of `x` to compare within them."""
    kinds = np.unique_counts(np.unique(np.c_[groups, x], axis=0)[:, 0])[1]
    return bool(np.sum(kinds > 1) >= max(FEWEST_GROUPS, len(kinds) / 2))


def _sums(codes: Vector) -> csr_array:
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _fit(y: Matrix, x: Vector, groups: Vector, stages: Vector) -> tuple[Any, ...]:
    """Least squares, with a cluster-robust variance and Bell and McCaffrey's degrees of freedom."""
    blocks = groups if is_crossed(x, groups) else np.zeros(len(x))
    y, x = centred(y, blocks), centred(x[:, None], blocks)[:, 0]
    dummies = centred(1.0 * (stages[:, None] == np.unique(stages)), blocks)
    course = orth(dummies, 1e-9) if np.abs(dummies).max() > 1e-9 else dummies[:, :0]
    if np.linalg.norm(apart := x - course @ (course.T @ x)) > 1e-6 * np.linalg.norm(x):
        x = apart
    else:  # the label is the stage
        course = course[:, :0]
    basis, weights = np.c_[course, x / np.linalg.norm(x)], x / (x @ x)
    if not blocks.any():
        basis = np.c_[basis, np.full(len(x), len(x) ** -0.5)]
    sums = _sums(np.unique_inverse(groups)[1]) * weights
    shares = sums @ weights
    sums, shares = sums.tocsr()[shares > 1e-9 * shares.max()], shares[shares > 1e-9 * shares.max()]
    # Fitting takes a part of each group's error with it, and all of that of a label's only group.
    taken = sums @ basis
    left = 1 - np.square(taken).sum(axis=1) / shares
    if len(shares) < FEWEST_GROUPS or left.min() < 1e-6:
        return weights @ y, np.full(y.shape[1], np.nan), np.nan, len(shares), np.nan
    variance = (1 / left) @ np.square(sums @ y - taken @ (basis.T @ y))
    taken /= np.sqrt(left)[:, None]
    overlap = np.square(taken.T @ taken).sum() - np.square(np.square(taken).sum(axis=1)).sum()
    freedom = min(shares.sum() ** 2 / (shares @ shares + overlap), len(shares) - 1)
    return weights @ y, variance, freedom, len(shares), shares.sum()


def _among_peaks(variance: Vector, freedom: Vector, typical: Vector) -> tuple[Vector, Vector]:
    """Smyth's empirical Bayes: towards the `typical` peaks, as far as these are alike."""
    varies = variance > 1e-20
    if not (seen := varies & typical).any():
        return np.where(varies, variance, np.nan), freedom
    half = freedom[seen] / 2
    logs = np.log(variance[seen]) - digamma(half) + np.log(half)
    # A spread that few peaks show is taken at the high end of what they allow.
    spread = logs.var() * (1 + 3 / np.sqrt(len(logs))) - polygamma(1, half).mean()
    grid = np.geomspace(min(BORROWED, len(logs) / 4), 0.01, 50)
    borrowed = np.interp(spread, polygamma(1, grid / 2), grid) * (len(logs) > 2)
    usual = np.exp(logs.mean() + digamma(borrowed / 2) - np.log(borrowed / 2)) if borrowed else 0
    pooled = (freedom * variance + borrowed * usual) / (freedom + borrowed)
    pooled = np.where(seen, pooled, np.maximum(variance, np.exp(logs.mean())))
    return pooled, freedom + borrowed
