"""What estimators share: checked parameters, and spectra as input as well as traces."""

import inspect
from typing import Annotated, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from inoculum.core.options import Between, checked
from inoculum.core.stored import Stored

# Both precisions are kept as they are, and other numbers become the first.
FLOATS = [np.float64, np.float32]
COMPACT_FLOATS = [np.float32, np.float64]

Count: TypeAlias = Annotated[int, Between(1)]
Share: TypeAlias = Annotated[float, Between(0, 1)]


def check_parameters(estimator: BaseEstimator) -> None:
    """Hold each parameter to its annotation. scikit-learn checks the seed where it is used."""
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        if name != "random_state" and parameter.annotation is not parameter.empty:
            checked(name, getattr(estimator, name), parameter.annotation)


class StackEstimator(BaseEstimator):
    STORED = Stored(n_features_in="n_features_in_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class StackTransformer(TransformerMixin, StackEstimator):
    """Its output has the precision of its input."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32", "float64"]
        return tags
