"""The GC-IMS paper's classifier: principal components, then a random forest."""

from typing import Annotated

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, winsorised
from inoculum.core.linear import binary_unit, principal_components
from inoculum.core.options import Between
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel
from inoculum.models.trees import Nodes, mean_leaf_value, random_forest

FEW_SAMPLES = 60  # below which leaves of three cost too much accuracy, and hold two


class _PCAForest(TargetModel):
    STORED = Stored(
        variance="variance", random_state="random_state", mean="mean_", axes="axes_", nodes="nodes_"
    )

    def __init__(
        self,
        variance: Annotated[float | None, Between(0, 1)] = 0.9,
        random_state: int | None = None,
        shareable: bool = False,
    ) -> None:
        self.variance = variance
        self.random_state = random_state
        self.shareable = shareable

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            self.mean_ = inputs.mean(axis=0)
            # Nearly as many axes as samples would span each sample, and so give it away.
            most = max(1, len(real) // 2) if self.shareable else None
            self.axes_ = principal_components(
                winsorised(inputs, real) if self.shareable else inputs, self.variance, most
            ).axes
            inputs = self._scores(inputs)
        # scikit-learn takes very small differences for none, in inputs and targets alike.
        units = binary_unit(inputs, axis=0)
        if is_classifier(self):
            nodes = random_forest(inputs / units, targets, self.random_state, max_features="sqrt")
        elif not self.shareable:
            unit = binary_unit(targets, axis=0)
            nodes = random_forest(inputs / units, targets / unit, self.random_state)
            nodes["value"] *= unit
        else:
            leaf = POOL if len(real) >= FEW_SAMPLES else 2
            nodes = _regression_nodes(inputs / units, targets, leaf, self.random_state)
        splits = nodes["children"][:, 0] >= 0
        nodes["value"][splits] = 0  # unused, and they tell how many samples went each way
        for column in np.unique(nodes["feature"][splits]):
            own = splits & (nodes["feature"] == column)
            kept = nodes["threshold"][own]
            kept = _few(kept, max(2, len(real) // POOL)) if self.shareable else kept
            nodes["threshold"][own] = units[column] * kept
        self.nodes_ = nodes

    def _outputs(self, X: Stack) -> Matrix:
        inputs = X.reshape(len(X), -1)
        return mean_leaf_value(
            self.nodes_, inputs if self.variance is None else self._scores(inputs)
        )

    def _scores(self, inputs: Matrix) -> Matrix:
        parts = np.array_split(inputs, 1 + inputs.size // 10_000_000)  # a centred copy is large
        return np.vstack([(part - self.mean_) @ self.axes_.T for part in parts])


class PCAForestClassifier(Classifier, _PCAForest):
    """PCA and a random forest of classification trees.

    The steps are those of *Synthetic generation of 2D data records based on Autoencoders*.

    Args:
        variance: Share of the variance that the components keep. None gives the forest the
            inputs as they are.
        random_state: Seed of the forest.
        shareable: Keep too few axes and thresholds to give a training sample back, as `train` does.
    """

    def predict_proba(self, X: Stack) -> Matrix:
        return self.outputs(X)


class PCAForestRegressor(Regressor, _PCAForest):
    """PCA and a random forest of regression trees.

    The steps are those of *Synthetic generation of 2D data records based on Autoencoders*.

    Args:
        variance: Share of the variance that the components keep. None gives the forest the
            inputs as they are.
        random_state: Seed of the forest.
        shareable: Keep too few axes and thresholds to give a training sample back, as `train` does.
    """


def _regression_nodes(inputs: Matrix, y: Matrix, leaf: int, seed: int | None) -> Nodes:
    """Leaves hold means of `leaf` samples or more, rounded so that they cannot be solved.

    A leaf of one sample would hold its target, which marks that sample's leaf in every tree.
    """
    low, span = y.min(), np.ptp(y) or 1.0
    shares = ((y - low) / span).astype(np.float32)
    nodes = random_forest(inputs, shares, seed, min_samples_leaf=leaf)
    digits, exponents = np.frexp(nodes["value"])
    return nodes | {"value": low + span * np.ldexp(np.round(128 * digits) / 128, exponents)}


def _few(thresholds: Vector, most: int) -> Vector:
    """Each moved to the nearest of `most` quantiles. Midpoints between all neighbouring values
    would give the values back.
    """
    if len(np.unique(thresholds)) <= most:
        return thresholds
    kept = np.quantile(thresholds, (np.arange(most) + 0.5) / most, method="nearest")
    return kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, thresholds)]
