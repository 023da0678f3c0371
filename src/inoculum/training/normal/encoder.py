"""A table's rows as a matrix for the model of what is normal."""

from typing import Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.stored import Stored
from inoculum.training.table_encoder import TableEncoder

WIDE_RANGE = 30  # the ratio of the highest tenth to the lowest, past which errors are relative


class NormalEncoder(TableEncoder):
    """Gaps stay, since only what was measured can be unusual. Amounts that span decades, such as
    cell counts, are taken on a logarithmic scale.
    """

    STORED = Stored(log_units="log_units_")

    def fit(self, X: pd.DataFrame, y: Vector | None = None) -> Self:
        amounts = X[[name for name in self.roles.amounts if name not in self.roles.parts]]
        low, high = (amounts.where(amounts > 0).quantile(share) for share in (0.1, 0.9))
        # A power of ten, since the quantile may be one sample's value.
        self.log_units_ = (10 ** np.round(np.log10(low[high > WIDE_RANGE * low]))).to_dict()
        self._learn_columns(X)
        # A taxon that no good sample has must count, and a few reads of a rare one must not.
        if (parts := np.isin(self.numbers_, self.roles.parts)).any():
            spreads = self._numbers(X).std().fillna(0).to_numpy()[parts]
            self.factor_ = self.factor_.copy()
            self.factor_[parts] = 1 / (spreads.mean() or 1.0)
        return self

    def transform(self, X: pd.DataFrame) -> Matrix:
        return self._encoded(X)

    def decoded(self, encoded: Matrix) -> pd.DataFrame:
        """The numbers in the table's own units. Read counts are percentages."""
        scores = encoded[:, : len(self.numbers_)] / np.where(self.factor_, self.factor_, np.inf)
        numbers = pd.DataFrame(self.centre_ + scores, columns=self.numbers_)
        for name, unit in self.log_units_.items():
            numbers[name] = unit * np.sinh(numbers[name])
        amounts, parts = (list(names) for names in (self.roles.amounts, self.roles.parts))
        numbers[amounts] = numbers[amounts].clip(lower=0)
        numbers[parts] = numbers[parts] ** 2
        return numbers

    def _numbers(self, X: pd.DataFrame) -> pd.DataFrame:
        numbers = super()._numbers(X)
        for name, unit in self.log_units_.items():
            numbers[name] = np.arcsinh(numbers[name] / unit)
        return numbers
