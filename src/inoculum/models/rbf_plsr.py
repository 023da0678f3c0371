"""RBF-PLSR: partial least squares regression on the radial basis nodes."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.estimators import Share
from inoculum.core.stored import Stored
from inoculum.models.pls import pls_path
from inoculum.models.rbf import RBFNetwork, Width

MOST_COMPONENTS = 300


class RBFPLSRClassifier(RBFNetwork):
    """The RBF-PLSR network of Zhao, Morgan and Davis (2008).

    Args:
        width: Of every Gaussian node; tuned on held-out groups by default.
        ratio: Components stop at the first whose covariance with the targets is less than this
            share of the sum so far. Larger values give fewer components.
    """

    STORED = Stored(ratio="ratio")

    def __init__(self, width: Width = None, ratio: Share = 1e-4) -> None:
        self.width = width
        self.ratio = ratio

    def _weights(self, nodes: Matrix, targets: Matrix) -> Stack:
        kept, total = np.zeros_like(targets), 0.0
        for dual, covariance in pls_path(nodes, targets, min(*nodes.shape, MOST_COMPONENTS)):
            total += covariance
            if covariance <= max(self.ratio * total, 1e-10):
                break
            kept = dual
        return (nodes.T @ kept)[None]
