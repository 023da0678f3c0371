"""The model of what is normal, and its words for what is not."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.stored import Stored
from inoculum.data.records import Axis
from inoculum.models.recipe import transformed
from inoculum.models.samples import Context, Inputs
from inoculum.training.model import Examined, Model
from inoculum.training.normal.normality import Measured
from inoculum.training.normal.task import NORMAL, UNUSUAL, OneClass, novelties
from inoculum.training.novelty import place_text

MOST_NAMED, NAMED_SHARE = 3, 0.5  # of the largest score


@dataclass(frozen=True)
class NormalModel(Model):
    """What `train` learned from good batches alone. Its `novelty` steps are all that it has.

    Args:
        limits: For each of the measures of `Normality`, the values of a novelty of 0 and of 1.
        age: The name of the age at which a sample is judged; None if age does not matter.
    """

    limits: Matrix = field(default_factory=lambda: np.array([[0.0], [1.0]]))
    age: str | None = None

    STORED = Stored(limits="limits", age="age")

    @property
    def task(self) -> OneClass:
        return OneClass(self.classes)

    @property
    def known_ages(self) -> str:
        first, last = self.novelty[-1].span_
        return f"{first:.4g} to {last:.4g}"

    def outputs(self, X: Inputs, context: Context | None = None) -> Matrix:
        return novelties(self.measure(X, context or Context()).measures, self.limits)

    def examine(self, X: Inputs, coverage: float, context: Context) -> Examined:
        return self.judge(X, context, self.measure(X, context))

    def measure(self, X: Inputs, context: Context) -> Measured:
        prepared = transformed(self.novelty[:-1], X, context)
        return self.novelty[-1].measure(prepared, self.ages(X, context))

    def ages(self, X: Inputs, context: Context) -> Vector:
        """NaN where a sample's is not known."""
        if self.age is None:
            return np.zeros(len(X))
        if isinstance(X, pd.DataFrame):
            return X[self.age].to_numpy(float)
        return np.full(len(X), np.nan) if context.ages is None else context.ages

    def judge(self, X: Inputs, context: Context, found: Measured) -> Examined:
        shares, ages = novelties(found.measures, self.limits), self.ages(X, context)
        novelty = shares.max(axis=1).round(3)
        at_age = np.where(np.isnan(ages), " at any age", " at that age" if self.age else "")
        reasons = np.where(novelty > 1, "unlike the good samples" + at_age.astype(object), "")
        reasons[self._is_past(ages)] = f"its {self.age} is outside the known {self.known_ages}"
        if isinstance(X, pd.DataFrame):
            surprises = self.novelty[0].surprises(X).to_numpy(object)
            reasons = np.where(surprises != "", surprises, reasons)
        calls = pd.DataFrame(
            {
                "prediction": np.where(reasons != "", UNUSUAL, NORMAL),
                "unfamiliar": reasons != "",
                "novelty": novelty,
                "reason": reasons,
                "differs_in": self._described(X, found, shares, context.axes),
            }
        )
        return Examined(calls, np.nan_to_num(found.seen), found.away)

    def _is_past(self, ages: Vector) -> Vector:
        """Sampling is never quite on time, so a part of the usual step is allowed."""
        if self.age is None:
            return np.zeros(len(ages), bool)
        (first, last), knots = self.novelty[-1].span_, self.novelty[-1].knots_
        leeway = (last - first) / len(knots) / 3
        return (ages < first - leeway) | (ages > last + leeway)

    def _described(
        self, X: Inputs, found: Measured, shares: Matrix, axes: Sequence[Axis] | None
    ) -> list[str]:
        # Discounting spreads a departure to the points that usually go with it.
        scores = found.scores * (found.scores * (found.seen - found.expected) > 0)
        parts: list[list[str]] = [[] for _ in shares]
        far = np.flatnonzero(shares[:, :-1].max(axis=1) > 1)
        if isinstance(X, pd.DataFrame):
            encoder = self.novelty[0]
            seen, usual = map(encoder.decoded, (found.seen, found.expected))
            for name, value in encoder.constants_.items():
                values = X[name].to_numpy(float)
                for row in np.flatnonzero(~np.isclose(values, value, atol=0) & (values == values)):
                    parts[row].append(_column_text(name, values[row], value))
            for row in far:
                parts[row] += dict.fromkeys(
                    _column_text(self.columns[at], seen.iat[row, at], usual.iat[row, at])
                    if at < len(self.columns)
                    else "a rare mix of categories"
                    for (at,) in _largest(scores[row], 0)
                )
        elif axes:
            for row in np.flatnonzero(shares[:, -1] > 1):
                parts[row].append(
                    f"the whole signal is {np.exp(found.sizes[row]):.2g} times the usual"
                )
            for row in far:
                parts[row] += [
                    place_text(scores[row], at, axes) for at in _largest(scores[row], 0.015)
                ]
        return ["; ".join(own) for own in parts]


def _largest(scores: Vector | Matrix, apart: float) -> list[tuple[int, ...]]:
    """The places of the few largest scores, which lie that share of each axis `apart`."""
    if not (sizes := np.abs(scores)).any():
        return []
    reach = 2 * np.ceil(apart * np.array(sizes.shape) + (apart > 0)).astype(int) + 1
    tops = np.argwhere(
        (sizes == maximum_filter(sizes, reach)) & (sizes > NAMED_SHARE * sizes.max())
    )
    return sorted(map(tuple, tops), key=lambda at: -sizes[at])[:MOST_NAMED]


def _column_text(name: str, value: float, usual: float) -> str:
    digits = next((n for n in range(3, 9) if f"{value:.{n}g}" != f"{usual:.{n}g}"), 3)
    value, usual = (float(f"{number:.{digits}g}") for number in (value, usual))
    return f"{'high' if value > usual else 'low'} {name} ({value:.9g}, usually {usual:.9g})"
