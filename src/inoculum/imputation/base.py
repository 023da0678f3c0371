"""What scikit-learn asks of every imputer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Vector


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Takes a matrix with NaN for gaps, and returns it with only the gaps changed."""

    def _read(self, X: Any, *, fitting: bool) -> Matrix:
        if not fitting:
            check_is_fitted(self)
        return validate_data(self, X, reset=fitting, dtype=float, ensure_all_finite="allow-nan")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def centre_and_scale(values: Matrix) -> tuple[Vector, Vector]:
    """Mean and deviation of each column's measured cells; 0 and 1 where there is none."""
    counts = np.maximum(np.isfinite(values).sum(axis=0), 1)
    centre = np.nansum(values, axis=0) / counts
    scale = np.sqrt(np.nansum((values - centre) ** 2, axis=0) / counts)
    return centre, np.where(scale > 1e-12 * np.abs(centre), scale, 1.0)


def seed_from(random_state: Any) -> int:
    """A seed to keep at `fit`, so that every later `transform` gives the same answer."""
    return int(check_random_state(random_state).randint(2**30))
