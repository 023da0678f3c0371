"""BPNN: principal components, then a back-propagation network with one hidden layer."""

import warnings

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.utils import check_random_state

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.estimators import Count, Share
from inoculum.core.linear import principal_components
from inoculum.core.stored import Stored
from inoculum.models.rbf import nearness_to_one
from inoculum.models.targets import Classifier

STEPS = 200
WEIGHT_DECAY = 0.01


class BPNNClassifier(Classifier):
    """Logistic hidden nodes and linear outputs, fitted to indicators of the classes.

    The BPNN of Zhao, Morgan and Davis (2008).

    Args:
        hidden: Hidden nodes; the paper tries 3, 8 and 16.
        starts: Networks from different random weights, whose outputs are averaged.
        variance: Share of the variance that the components keep.
        random_state: Seed of the starting weights.
    """

    STORED = Stored(
        hidden="hidden",
        starts="starts",
        variance="variance",
        random_state="random_state",
        mean="mean_",
        axes="axes_",
        networks="networks_",
    )

    def __init__(
        self,
        hidden: Count = 8,
        starts: Count = 3,
        variance: Share = 0.99,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.starts = starts
        self.variance = variance
        self.random_state = random_state

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        flat = X.reshape(len(X), -1).astype(float)
        self.mean_ = flat.mean(axis=0)
        axes = principal_components(flat, self.variance).axes.T
        scores = (flat - self.mean_) @ axes
        # One scale for all components, so that the noisy last ones stay small.
        scale = float(scores[:, 0].std()) or 1.0
        self.axes_ = axes / scale
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.starts)
        self.networks_ = [self._network(scores / scale, targets, seed) for seed in seeds]

    def _outputs(self, X: Stack) -> Matrix:
        scores = (X.reshape(len(X), -1) - self.mean_) @ self.axes_
        outputs = [
            expit(scores @ inner + inner_bias) @ outer + outer_bias
            for inner, outer, inner_bias, outer_bias in self.networks_
        ]
        return nearness_to_one(np.mean(outputs, axis=0))

    def _network(self, scores: Matrix, targets: Matrix, seed: int) -> list[Matrix]:
        network = MLPRegressor(
            hidden_layer_sizes=(self.hidden,),
            activation="logistic",
            solver="lbfgs",
            alpha=WEIGHT_DECAY,
            max_iter=STEPS,
            random_state=seed,
        )
        # The limit on steps is meant to end training, as early stopping does.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(scores, targets if targets.shape[1] > 1 else targets[:, 0])
        return [*network.coefs_, *network.intercepts_]
