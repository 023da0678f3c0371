"""The GC-IMS paper's classifier: principal components, then a default random forest."""

from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.core.stored import Stored
from inoculum.models.targets import Classifier, Regressor, TargetModel
from inoculum.models.trees import mean_leaf_value, node_arrays

ROWS_PER_TREE = 2000


class _PCAForest(TargetModel):
    """
    Args:
        variance: Share of the variance that the components keep. None gives the forest the
            inputs as they are.
    """

    STORED = Stored(
        variance="variance", random_state="random_state", mean="mean_", axes="axes_", nodes="nodes_"
    )

    def __init__(self, variance: float | None = 0.9, random_state: int | None = None) -> None:
        self.variance = variance
        self.random_state = random_state

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            self.mean_ = inputs.mean(axis=0)
            self.axes_, _, inputs = principal_components(inputs, self.variance)
        kind = RandomForestClassifier if is_classifier(self) else RandomForestRegressor
        forest = kind(
            random_state=self.random_state,
            max_samples=ROWS_PER_TREE if len(X) > ROWS_PER_TREE else None,
            n_jobs=1,
        )
        y = targets.argmax(axis=1) if is_classifier(self) else targets[:, 0]
        self.nodes_ = node_arrays(forest.fit(inputs, y))

    def _outputs(self, X: Stack) -> Matrix:
        inputs = X.reshape(len(X), -1)
        if self.variance is not None:
            inputs = (inputs - self.mean_) @ self.axes_.T
        return mean_leaf_value(self.nodes_, inputs)


class PCAForestClassifier(Classifier, _PCAForest):
    """PCA and a random forest of classification trees."""

    def predict_proba(self, X: Stack) -> Matrix:
        return self.outputs(X)


class PCAForestRegressor(Regressor, _PCAForest):
    """PCA and a random forest of regression trees."""
