"""A table's rows as a complete matrix of numbers."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.stored import Stored
from inoculum.data.matrix import Codebook, with_indicators
from inoculum.data.parts import DEPTH, to_shares
from inoculum.data.table import Roles
from inoculum.imputation.gaussian import GaussianImputer

DRAWS = 32


class TableEncoder(BaseEstimator):
    """Numbers become standard scores and categories indicators; gaps are imputed.

    Parts of a whole become square roots of their shares, so that rare ones count. Sequencing
    depth, the batch and identifiers are not inputs.
    """

    MAX_LEVELS = 30
    STORED = Stored(
        roles="roles",
        levels="levels_",
        numbers="numbers_",
        centre="centre_",
        factor="factor_",
        constants="constants_",
        imputer="imputer_",
        max_levels="MAX_LEVELS",
    )

    def __init__(self, roles: Roles) -> None:
        self.roles = roles

    def fit(self, X: pd.DataFrame, y: Vector | None = None) -> Self:
        found = Codebook.of(X, self.roles.categories, self.roles.categories).levels
        self.levels_ = {name: list(levels[: self.MAX_LEVELS]) for name, levels in found.items()}
        numbers = self._numbers(X)
        self.numbers_ = list(numbers)
        self.centre_ = numbers.mean().fillna(0).to_numpy()
        # A column that does not vary in training can teach nothing.
        self.factor_ = (1 / numbers.std().where(lambda spread: spread > 1e-12)).fillna(0).to_numpy()
        steady = (self.factor_ == 0) & (numbers.count() > len(X) / 2)
        self.constants_ = numbers.mean()[steady & ~numbers.columns.isin(self.roles.parts)].to_dict()
        self.imputer_ = GaussianImputer().fit(self._encoded(X))
        return self

    def transform(self, X: pd.DataFrame) -> Matrix:
        return self.imputer_.transform(self._encoded(X))

    def lacks_inputs(self, X: pd.DataFrame) -> Vector:
        return np.isnan(self._encoded(X)).sum(axis=1) > 0

    def draws(self, X: pd.DataFrame) -> Stack:
        """(draws, rows, columns): the matrix, with plausible values in its gaps."""
        return self.imputer_.draws(self._encoded(X), DRAWS)

    def surprises(self, X: pd.DataFrame) -> pd.Series:
        """What each row holds that the matrix cannot show, since training never did; or ""."""
        found = pd.Series("", X.index)
        new = {name: ~np.isclose(X[name], value) for name, value in self.constants_.items()}
        for name, levels in self.levels_.items():
            new[name] = ~X[name].isin(levels) & (0 < len(levels) < self.MAX_LEVELS)
        for name, unseen in new.items():
            found = found.mask(unseen & X[name].notna(), f"its {name} was never seen in training")
        return found

    def sources(self) -> list[tuple[str, str]]:
        """The column, and the level if it is a category, behind each column of the matrix."""
        indicators = [(name, level) for name, levels in self.levels_.items() for level in levels]
        return [(name, "") for name in self.numbers_] + indicators

    def _numbers(self, X: pd.DataFrame) -> pd.DataFrame:
        frame, roles = to_shares(X, self.roles)
        names = [n for n in (roles.time, *roles.numbers) if n not in (None, DEPTH)]
        numbers = frame[names].to_numpy(float, copy=True)
        parts = np.isin(names, roles.parts)
        numbers[:, parts] = np.sqrt(np.abs(numbers[:, parts]))
        return pd.DataFrame(numbers, columns=names)

    def _encoded(self, X: pd.DataFrame) -> Matrix:
        codebook = Codebook(
            list(self.levels_), {n: pd.Index(at, object) for n, at in self.levels_.items()}
        )
        levels = {at: np.arange(count) for at, count in codebook.categories.items()}
        scores = (self._numbers(X).to_numpy() - self.centre_) * self.factor_
        return np.hstack([scores, with_indicators(codebook.encode(X), levels)])
