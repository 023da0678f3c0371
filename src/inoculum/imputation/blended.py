"""The default imputer as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.errors import InputError
from inoculum.core.estimators import check_parameters
from inoculum.data.roles import assign_roles
from inoculum.data.table import Table
from inoculum.imputation.base import Imputer, Seed, seed_from
from inoculum.imputation.tables import impute_table


@dataclass(eq=False, repr=False)
class BlendImputer(Imputer):
    """A blend of curves, Gaussian processes and trees, weighed by hiding measured cells.

    A DataFrame may hold text, and then a DataFrame is returned. New rows are filled together with
    the training rows and each other, since a batch's own samples say most about its gaps. A column
    with no measurement stays empty.

    Args:
        time: Name or position of the column of sampling times.
        batch: Name or position of the column that names the batches.
        random_state: Seed of every random choice.
    """

    time: str | int | None = None
    batch: str | int | None = None
    random_state: Seed = None

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
        self.rows_ = self._frame(X, fitting=True)
        self.roles_ = assign_roles(self.rows_, self._name(self.time), self._name(self.batch))
        self.seed_ = seed_from(self.random_state)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        asked = self._frame(X, fitting=False)
        if self.roles_.time and (
            asked[self.roles_.time].hasnans or self.rows_[self.roles_.time].hasnans
        ):
            raise InputError(f"Some rows have no {self.time}. Give each a time, or drop them.")
        if asked.isna().any(axis=None):
            # A training row that is asked for again must not pass for a second measurement.
            hashes = (pd.util.hash_pandas_object(rows, index=False) for rows in (self.rows_, asked))
            frame = pd.concat([self.rows_[~np.isin(*hashes)], asked], ignore_index=True)
            marks = pd.DataFrame(False, frame.index, frame.columns)
            table = Table(frame, self.roles_, np.zeros(len(frame), bool), marks)
            filled = impute_table(table, seed=self.seed_).table.frame
            asked = filled.tail(len(asked)).fillna(self._typical())
        if _has_text(X):
            return asked.set_axis(X.index).set_axis(X.columns, axis=1)
        return asked.to_numpy(float, copy=True)

    def _typical(self) -> dict[str, Any]:
        """For a setting that a batch does not state, since the next step may take no gaps."""
        stated = self.rows_[self.roles_.measures].dropna(axis=1, how="all")
        numbers = stated.select_dtypes("number")
        return {
            n: cells.median() if n in numbers else cells.mode()[0] for n, cells in stated.items()
        }

    def _frame(self, X: Any, *, fitting: bool) -> pd.DataFrame:
        if _has_text(X):
            validate_data(self, X, reset=fitting, skip_check_array=True)
            frame = X.astype(dict.fromkeys(X.select_dtypes("number"), float))
        else:
            frame = pd.DataFrame(self._read(X, fitting=fitting))
        return frame.set_axis(self.get_feature_names_out(), axis=1).reset_index(drop=True)

    def _name(self, column: str | int | None) -> str | None:
        names = list(self.get_feature_names_out())
        if column not in (None, *names, *range(-len(names), len(names))):
            raise InputError(f"There is no column {column!r}. Name one, or give its position.")
        return column if column is None or isinstance(column, str) else names[column]


def _has_text(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.select_dtypes("number").shape != X.shape
