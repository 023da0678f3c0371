"""RBF-PCA: regression on the principal components of the radial basis nodes."""

import numpy as np

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.estimators import Share
from inoculum.core.linear import principal_components
from inoculum.core.stored import Stored
from inoculum.models.rbf import RBFNetwork, Width


class RBFPCAClassifier(RBFNetwork):
    """The RBF-PCA network of Zhao, Morgan and Davis (2008).

    Args:
        width: Of every Gaussian node; tuned on held-out groups by default.
        variance: Share of the nodes' variance that the components keep.
    """

    STORED = Stored(variance="variance")

    def __init__(self, width: Width = None, variance: Share = 0.995) -> None:
        self.width = width
        self.variance = variance

    def _weights(self, nodes: Matrix, targets: Matrix) -> Stack:
        axes = principal_components(nodes, self.variance).axes.T
        scores = nodes @ axes
        powers = np.maximum(np.square(scores).sum(axis=0), 1e-30)
        return (axes / powers @ (scores.T @ targets))[None]
