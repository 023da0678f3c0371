"""What scikit-learn is told about estimators that take spectra as well as traces."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from inoculum.core.stored import Stored

# Both precisions are kept as they are, and other numbers become the first.
FLOATS = [np.float64, np.float32]
COMPACT_FLOATS = [np.float32, np.float64]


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
