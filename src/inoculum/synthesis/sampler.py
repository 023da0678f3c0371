"""What the samplers of records and of tables share."""

from typing import Annotated, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.estimators import check_parameters
from inoculum.core.options import Between, TaskName
from inoculum.synthesis.request import MOST_RECORDS

Factor: TypeAlias = Annotated[float, Between(0, MOST_RECORDS)]


class Sampler(BaseEstimator):
    task: TaskName | None
    random_state: int | None

    def _begin(self, y: Vector) -> Vector:
        """Check the parameters, and seed. Gives `y`, as floats if it holds numbers."""
        check_parameters(self)
        self.rng_ = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        self.numeric_ = self.task == "numbers"
        if self.task is None and y.dtype.kind == "f":
            self.numeric_ = type_of_target(y[~np.isnan(y)]) == "continuous"
        try:
            return y.astype(float) if self.numeric_ and y.dtype.kind != "f" else y
        except ValueError as error:
            raise InputError("The targets are not all numbers.\nPass `--task classes`.") from error

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def evenly(items: Vector, count: int) -> Vector:
    """`count` of the items at even spacing, so that each is taken as often as another, nearly."""
    return items[(2 * np.arange(count) + 1) * len(items) // max(2 * count, 1)]
