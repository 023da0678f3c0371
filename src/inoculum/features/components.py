"""Principal components of few records with many points."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from inoculum.core.arrays import Matrix, Vector

EXACT_UP_TO, APPROXIMATE_COUNT = 1000, 100


class Components(NamedTuple):
    axes: Matrix  # of unit length, as rows
    shares: Vector  # of the variance
    scores: Matrix


def principal_components(centred: Matrix, variance: float) -> Components:
    """The fewest components that explain `variance`.

    The smaller of the two Gram matrices is decomposed. When both are large, only the first
    100 axes are sought, by a randomised method.
    """
    wide = centred.shape[0] < centred.shape[1]
    if min(centred.shape) > EXACT_UP_TO:
        left, singular, axes = randomized_svd(centred, APPROXIMATE_COUNT, n_iter=2, random_state=0)
        shares = singular**2 / np.einsum("ij,ij->", centred, centred)
        count = _needed(shares, variance)
        return Components(axes[:count], shares[:count], (left * singular)[:, :count])

    gram = centred @ centred.T if wide else centred.T @ centred
    powers, vectors = np.linalg.eigh(gram.astype(float))
    powers, vectors = np.maximum(powers[::-1], 1e-30), vectors[:, ::-1]
    shares = powers / powers.sum()
    count = _needed(shares, variance)
    vectors = vectors[:, :count].astype(centred.dtype)
    if not wide:
        return Components(vectors.T, shares[:count], centred @ vectors)
    sizes = np.sqrt(powers[:count]).astype(centred.dtype)
    return Components((vectors / sizes).T @ centred, shares[:count], vectors * sizes)


def _needed(shares: Vector, variance: float) -> int:
    """Components that are only rounding error are never counted."""
    enough = int(np.searchsorted(np.cumsum(shares), variance, side="right")) + 1
    return max(1, min(enough, int(np.count_nonzero(shares > 1e-7))))
