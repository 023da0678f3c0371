"""RBF-PLSR: partial least squares regression on the radial basis nodes."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.stored import Stored
from inoculum.models.rbf import RBFNetwork

MOST_COMPONENTS = 300


class RBFPLSRClassifier(RBFNetwork):
    """
    Args:
        width: Of every Gaussian node; tuned on held-out groups by default.
        ratio: Components stop at the first whose covariance with the targets is less than this
            share of the sum so far. Larger values give fewer components.
    """

    STORED = Stored(ratio="ratio")

    def __init__(self, width: float | None = None, ratio: float = 1e-4) -> None:
        self.width = width
        self.ratio = ratio

    def _weights(self, nodes: Matrix, targets: Matrix) -> Stack:
        most = min(*nodes.shape, MOST_COMPONENTS)
        scores, directions = np.zeros((most, len(nodes))), np.zeros((most, nodes.shape[1]))
        residual, total = targets, 0.0
        for k in range(most):
            cross = nodes.T @ residual
            mixture = np.linalg.eigh(cross.T @ cross)[1][:, -1]
            direction = cross @ mixture
            covariance = float(np.linalg.norm(direction))
            total += covariance
            if covariance <= max(self.ratio * total, 1e-10):
                break
            score = nodes @ direction
            # Deflation: each score is made orthogonal to those before it.
            overlap = scores[:k] @ score
            score, direction = score - overlap @ scores[:k], direction - overlap @ directions[:k]
            size = np.linalg.norm(score)
            scores[k], directions[k] = score / size, direction / size
            residual = residual - np.outer(scores[k], scores[k] @ residual)
        return (directions.T @ (scores @ targets))[None]
