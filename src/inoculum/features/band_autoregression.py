"""Autoregressive features that a shift of retention time only turns, and so can be matched."""

from functools import lru_cache
from typing import Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.core.estimators import Count, StackEstimator, check_parameters
from inoculum.core.stored import Stored
from inoculum.features.autoregressive import levinson, valid_traces
from inoculum.preprocessing.smoothing import floor

BANDS = 15
SHIFTS_A_TURN = 6  # of the last coefficient, which turns fastest
PAIRS_AT_ONCE = 1_000_000


class BandAutoregression(TransformerMixin, StackEstimator):
    """Fit a model to each of several half-overlapping bands of a trace. Nothing is learned.

    The band is taken for a power spectrum, so its inverse Fourier transform is the
    autocorrelation itself. Features are the real and imaginary part of each coefficient in turn.

    Args:
        bands: More bands follow more uneven drift, but lose more peaks over their edges.
        order: Of each band's model.
    """

    BASELINE_BLOCKS = 20
    # Added to a trace of unit mean, so that the model follows peaks and not the dips between them.
    FLOOR = 0.3
    STORED = Stored(bands="bands", order="order", baseline_blocks="BASELINE_BLOCKS", floor="FLOOR")

    def __init__(self, bands: Count = BANDS, order: Count = 10) -> None:
        self.bands = bands
        self.order = order

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        check_parameters(self)
        valid_traces(self, X, (self.bands + 1) * self.order, reset=True)
        return self

    def transform(self, X: Stack) -> Matrix:
        check_is_fitted(self)
        traces = valid_traces(self, X, (self.bands + 1) * self.order, reset=False)
        heights = np.maximum(traces - floor(traces, self.BASELINE_BLOCKS), 0)
        waves = _waves(traces.shape[1], self.bands, self.order)
        sums = np.hstack([heights[:, span] @ wave for span, wave in waves], dtype=float)
        sums /= np.maximum(heights.mean(axis=1, keepdims=True), np.finfo(float).tiny, dtype=float)
        autocorrelation = sums.view(complex).reshape(len(traces), self.bands, -1)
        autocorrelation[..., 0] += self.FLOOR
        return levinson(autocorrelation).reshape(len(traces), -1).view(float)


def matched_distances(
    first: Matrix, second: Matrix, bands: int, max_shift: float, shifts_a_turn: int = SHIFTS_A_TURN
) -> Matrix:
    """Squared distances between rows of features, each band at the shift that makes it least.

    Moving a band by a share d of its length multiplies coefficient k by exp(2 pi i k d).
    """
    ours, theirs = (
        np.ascontiguousarray(rows, np.float64).view(complex).reshape(len(rows), bands, -1)
        for rows in (first, second)
    )
    order, reach = ours.shape[2], min(max_shift * (bands + 1) / 2, 0.5)
    shifts = np.linspace(-reach, reach, 2 * int(np.ceil(reach * order * shifts_a_turn)) + 1)
    turns = np.exp(2j * np.pi * np.outer(shifts, np.arange(1, order + 1)))
    products = np.zeros((len(first), len(second)))
    step = max(1, PAIRS_AT_ONCE // (len(shifts) * len(second)))
    for band in range(bands):
        shifted = (turns[:, None] * theirs[:, band]).reshape(-1, order).view(float)
        for at in range(0, len(first), step):
            each = ours[at : at + step, band].view(float) @ shifted.T
            products[at : at + step] += each.reshape(len(each), len(shifts), -1).max(axis=1)
    return squared_distances(first, second, products)


@lru_cache(maxsize=2)
def _waves(points: int, bands: int, order: int) -> list[tuple[slice, Matrix]]:
    """Each band's points, and the cosines and sines that give its autocorrelations."""
    waves = []
    for band in range(bands):
        places = (np.arange(points) + 0.5) / points * (bands + 1) / 2 - band / 2
        span = slice(*np.searchsorted(places, [0, 1]))
        phasors = np.exp(2j * np.pi * np.outer(places[span], np.arange(order + 1)))
        waves.append((span, (phasors / len(phasors)).view(float).astype(np.float32)))
    return waves
