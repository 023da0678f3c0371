"""A table's rows as a complete matrix of numbers."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import digest, winsorised
from inoculum.core.stored import Stored
from inoculum.data.matrix import Codebook, centre_and_scale, with_indicators
from inoculum.data.parts import DEPTH, to_shares
from inoculum.data.table import Roles
from inoculum.imputation.gaussian import GaussianImputer

DRAWS = 32


class TableEncoder(BaseEstimator):
    """Numbers become standard scores and categories indicators; gaps are imputed.

    Parts of a whole become square roots of their shares, so that rare ones count. Sequencing
    depth, the batch and identifiers are not inputs. A level may be someone's name, so only its
    digest is stored.
    """

    MAX_LEVELS = 30
    STORED = Stored(
        roles="roles",
        level_digests="digests_",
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
        self._learn_columns(X)
        self.imputer_ = _imputer(self._encoded(X))
        return self

    def _learn_columns(self, X: pd.DataFrame) -> None:
        found = Codebook.of(X, self.roles.categories, self.roles.categories).levels
        self.levels_ = {name: list(levels[: self.MAX_LEVELS]) for name, levels in found.items()}
        self.digests_ = {name: list(map(digest, levels)) for name, levels in self.levels_.items()}
        numbers = self._numbers(X)
        self.numbers_ = list(numbers)
        self.centre_ = numbers.mean().fillna(0).to_numpy()
        # A column that does not vary in training can teach nothing.
        spread = numbers.std()
        self.factor_ = (1 / spread.where(spread > 1e-12 * abs(self.centre_))).fillna(0).to_numpy()
        steady = (self.factor_ == 0) & (numbers.count() > len(X) / 2)
        self.constants_ = numbers.mean()[steady & ~numbers.columns.isin(self.roles.parts)].to_dict()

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
        new = {name: ~np.isclose(X[name], value, atol=0) for name, value in self.constants_.items()}
        for (name, levels), codes in zip(self.digests_.items(), self._codes(X).T, strict=True):
            new[name] = (codes < 0) & (0 < len(levels) < self.MAX_LEVELS)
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

    def _codes(self, X: pd.DataFrame) -> Matrix:
        levels = {name: pd.Index(digests, object) for name, digests in self.digests_.items()}
        digests = X[list(levels)].astype(object).map(digest, na_action="ignore")
        return Codebook(list(levels), levels).encode(digests)

    def _encoded(self, X: pd.DataFrame) -> Matrix:
        levels = {at: np.arange(len(own)) for at, own in enumerate(self.digests_.values())}
        # Rounded, so that a value at the mean is zero in every unit.
        scores = ((self._numbers(X).to_numpy() - self.centre_) * self.factor_).round(10)
        return np.hstack([scores, with_indicators(self._codes(X), levels)])


def _imputer(encoded: Matrix) -> GaussianImputer:
    """Where a row or two make a column vary, its correlations would spell those rows out."""
    held = winsorised(encoded)
    centre, scale = centre_and_scale(encoded)
    dominated = np.nansum((encoded - held) ** 2, axis=0) > np.nansum((encoded - centre) ** 2, 0) / 2
    imputer = GaussianImputer().fit(np.where(dominated, held, encoded))
    imputer.centre_, imputer.scale_ = centre, scale
    return imputer
