"""Maximum mean discrepancy: how far apart two sets of rows are as distributions."""

import numpy as np

from inoculum.core.arrays import Matrix

BANDWIDTHS = (0.25, 0.5, 1.0)  # times the median distance between real rows


class Discrepancy:
    """The biased estimate against `real`, with the mean of three Gaussian kernels."""

    def __init__(self, real: Matrix) -> None:
        self.real = real
        squares = _squared_distances(real, real)
        apart = squares[squares > 1e-9]
        self.usual = np.median(apart) if len(apart) else 1.0
        self.within = self._likeness(real, real)

    def __call__(self, made: Matrix) -> float:
        square = self.within + self._likeness(made, made) - 2 * self._likeness(made, self.real)
        return float(np.sqrt(max(square, 0)))

    def _likeness(self, first: Matrix, second: Matrix) -> float:
        squares = _squared_distances(first, second) / (2 * self.usual)
        return float(np.mean([np.exp(-squares / width**2).mean() for width in BANDWIDTHS]))


def _squared_distances(first: Matrix, second: Matrix) -> Matrix:
    norms = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return np.maximum(norms - 2 * first @ second.T, 0)
