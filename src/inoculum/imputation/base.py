"""What scikit-learn asks of every imputer."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.options import Between

Count: TypeAlias = Annotated[int, Between(1)]
Seed: TypeAlias = int | np.random.RandomState | None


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


def seed_from(random_state: Seed) -> int:
    """A seed to keep at `fit`, so that every later `transform` gives the same answer."""
    return int(check_random_state(random_state).randint(2**30))


def majority(votes: Matrix) -> Vector:
    """The commonest value in each column of `votes`."""
    agreeing = np.array([(votes == vote).sum(axis=0) for vote in votes])
    return np.take_along_axis(votes, agreeing.argmax(axis=0)[None], axis=0)[0]


@contextmanager
def allowing_rare_levels() -> Iterator[None]:
    """scikit-learn warns that a category with many levels may be a number. Here it is known."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        yield
