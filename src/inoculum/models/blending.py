"""Mixtures of aligned pure samples, as the instrument would have measured them."""

import numpy as np
from numpy.random import Generator

from inoculum.core.arrays import Matrix, Stack, Vector

EVENNESS = 2.0  # of the Dirichlet shares: nine pairs in ten lie between 14:86 and 86:14
AGE_SLACK = 0.25  # in deviations of the ages
MOST_USED = 0.9  # of the reactant ions; nearer to all, noise would decide the amounts


def makeable(make_up: Matrix, y: Vector) -> Vector:
    """The classes of several parts that each have a pure sample in `y`."""
    holding = make_up[y]
    has_pure = holding[holding.sum(axis=1) == 1].any(axis=0)
    return np.flatnonzero((make_up.sum(axis=1) > 1) & (make_up <= has_pure).all(axis=1))


def draw_shares(
    wanted: Vector, make_up: Matrix, y: Vector, ages: Vector | None, rng: Generator
) -> Matrix:
    """(wanted, samples): for each wanted class, the shares of one pure sample of each part.

    The samples of a mixture are of about one age. Their shares sum to one, so the medium, which is
    in them all, counts once.
    """
    pure = make_up[y] & (make_up[y].sum(axis=1, keepdims=True) == 1)
    ages = np.zeros(len(y)) if ages is None or np.isnan(ages).all() else ages
    slack = AGE_SLACK * np.nanstd(ages) or 1.0
    shares = np.zeros((len(wanted), len(y)), np.float32)
    for row, code in zip(shares, wanted, strict=True):
        sources = [np.flatnonzero(pure[:, part]) for part in np.flatnonzero(make_up[code])]
        age = ages[rng.choice(np.concatenate(sources))]
        gaps = np.nan_to_num(np.abs(ages - age)) + slack * rng.random(len(y))
        chosen = [rows[gaps[rows].argmin()] for rows in sources]
        row[chosen] = rng.dirichlet(np.full(len(chosen), EVENNESS))
    return shares


def blended(shares: Matrix, X: Stack, charge: float | None = None) -> Stack:
    """The samples `X`, mixed in each row of `shares`.

    In ion mobility all that elutes at one time shares a fixed charge, which would give a row the
    mean `charge`. So that competition is undone, the amounts are mixed, and it is applied again.
    """
    used = shares.any(axis=0)
    shares, X = shares[:, used], X[used]
    if not charge:
        return np.tensordot(shares, X, axes=1)
    demand = 1 / (1 - np.clip(X.mean(axis=2, keepdims=True) / charge, 0, MOST_USED))
    return np.tensordot(shares, X * demand, axes=1) / np.tensordot(shares, demand, axes=1)
