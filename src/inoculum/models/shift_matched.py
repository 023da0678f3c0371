"""A radial basis network on shift-matched distances, which needs no reference trace."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.estimators import Count, Share
from inoculum.core.linear import decomposed
from inoculum.core.stored import Stored
from inoculum.features.band_autoregression import BANDS, SHIFTS_A_TURN, matched_distances
from inoculum.models.rbf import RBFNetwork, Width

PENALTIES = np.array([1e-3, 5e-3, 0.025, 0.12, 0.6])


class ShiftMatchedClassifier(RBFNetwork):
    """Classify the features of `BandAutoregression`, with ridge regression as the output layer.

    Matched distances give no positive definite kernel, which kernel ridge would need.

    Args:
        width: Of every Gaussian node; tuned on held-out groups by default, as the penalty is.
        bands: As many as the features have.
        max_shift: Largest shift between two traces, as a share of the run.
    """

    SHIFTS_A_TURN = SHIFTS_A_TURN
    STORED = Stored(bands="bands", max_shift="max_shift", shifts_a_turn="SHIFTS_A_TURN")

    def __init__(self, width: Width = None, bands: Count = BANDS, max_shift: Share = 0.05) -> None:
        self.width = width
        self.bands = bands
        self.max_shift = max_shift

    def _squared_distances(self, X: Matrix, centres: Matrix) -> Matrix:
        spare = -X.shape[1] % (2 * self.bands)
        if spare and self.bands > 1:
            raise ValueError(f"{X.shape[1]} features do not divide into {self.bands} bands")
        # With one band, a last real part may lack its imaginary part.
        X, centres = (np.pad(rows, ((0, 0), (0, spare))) for rows in (X, centres))
        return matched_distances(X, centres, self.bands, self.max_shift, self.SHIFTS_A_TURN)

    def _weights(self, nodes: Matrix, targets: Matrix) -> Stack:
        powers, axes = decomposed(nodes.T @ nodes)
        return axes @ (axes.T @ (nodes.T @ targets) / (powers + PENALTIES[:, None])[..., None])
