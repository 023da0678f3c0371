"""The best linear autoencoder, in closed form: the leading principal axes of the series."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from inoculum.core.arrays import Matrix, Stack

EXACT_UP_TO = 1200


@dataclass(frozen=True)
class LinearStage:
    mean: Stack
    axes: Matrix  # (size, length), orthonormal, the strongest first
    steps: int = 0

    def encode(self, series: Stack) -> Stack:
        return series @ self.axes.T - self.mean @ self.axes.T

    def decode(self, latents: Stack) -> Stack:
        # Transposed, so that columns decode straight into a record's own layout.
        series = (self.axes.T @ latents.mT).mT
        series += self.mean
        return series


def fit_linear(series: Matrix, size: int) -> LinearStage:
    """There are fewer than `size` axes when the series are fewer or shorter than that."""
    mean = series.mean(axis=0)
    centred = series - mean
    size = min(size, *centred.shape)
    if min(centred.shape) > EXACT_UP_TO:
        return LinearStage(mean, randomized_svd(centred, size, n_iter=3, random_state=0)[2])
    if len(centred) >= centred.shape[1]:
        return LinearStage(mean, _leading(centred.T @ centred, size))
    # QR rather than division by the singular values, of which the last may be zero.
    spanning = _leading(centred @ centred.T, size) @ centred
    return LinearStage(mean, np.ascontiguousarray(np.linalg.qr(spanning.T)[0].T))


def _leading(gram: Matrix, size: int) -> Matrix:
    vectors = eigh(gram, subset_by_index=(len(gram) - size, len(gram) - 1))[1]
    return np.ascontiguousarray(vectors[:, ::-1].T)
