"""A trained model: all that is needed to go from reduced data to a decision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.stored import Stored
from inoculum.models.calibration import Confidence, Doubt
from inoculum.models.extrapolation import TargetRange
from inoculum.models.mixtures import Mixtures
from inoculum.models.recipe import Steps, transformed
from inoculum.models.samples import Context, Inputs
from inoculum.models.tasks import Classes, Numbers, Task
from inoculum.training.drift import DriftTest
from inoculum.training.novelty import departing_columns, departing_place
from inoculum.training.table_encoder import TableEncoder

_ROWS_AT_ONCE = 100


@dataclass(frozen=True)
class Examined:
    """A model's `calls`, the samples as they are `seen` for their novelty, and how far each point
    lies `away` from the training data.
    """

    calls: pd.DataFrame
    seen: Stack
    away: Stack


@dataclass(frozen=True)
class Model:
    """What `train` learned. Get one from its result or from `load_model`, and give it to `predict`.

    Args:
        recipe: The name of the recipe that was kept.
        target: The column that it predicts.
        classes: Their names; none for a numeric target.
        steps: The recipe's steps, fitted.
        confidence: None when no group could be held out to learn it from.
        novelty: Fitted steps that give a sample's distance from the training samples.
        familiar_up_to: The distance beyond which a sample is unfamiliar.
        reading: How to read new data.
        target_range: For a numeric target, what to say past the range of the training targets.
        origin: The model's `id`, and the `samples`, `score` and `false_alarms` of its training.
        drift_test: Judges new samples as a whole; None where the groups were too few for it.
        mixtures: The task, if the classes are made of parts.
    """

    recipe: str
    target: str
    classes: list[str]
    steps: Steps
    confidence: Confidence | None
    novelty: Steps
    familiar_up_to: float
    reading: Mapping[str, Any]
    target_range: TargetRange | None
    origin: Mapping[str, Any]
    drift_test: DriftTest | None = None
    mixtures: Mixtures | None = None

    STORED = Stored(
        version=2,
        recipe="recipe",
        target="target",
        classes="classes",
        steps="steps",
        confidence="confidence",
        novelty="novelty",
        familiar_up_to="familiar_up_to",
        reading="reading",
        target_range="target_range",
        origin="origin",
        drift_test="drift_test",
        mixtures="mixtures",
    )

    @property
    def task(self) -> Task:
        return self.mixtures or (Classes(self.classes) if self.classes else Numbers())

    def outputs(self, X: Inputs, context: Context | None = None) -> Matrix:
        """The model's scores, then a last column: novelty over the limit of the familiar."""
        prepared, inputs = self._transformed(X, context)
        scores = self.task.outputs(self.steps[-1], self.steps[-1].outputs(inputs))
        return np.hstack([scores, self.novelty[-1].outputs(prepared) / self.familiar_up_to])

    @property
    def name(self) -> str:
        return f"{self.recipe} {self.origin.get('id', '')}".strip()

    @property
    def columns(self) -> list[str]:
        """Of a table, the numbers that come first in a sample as it is seen."""
        first = self.novelty[0]
        return first.numbers_ if isinstance(first, TableEncoder) else []

    def predict(
        self, X: Inputs, coverage: float = 0.9, context: Context | None = None
    ) -> pd.DataFrame:
        """A row for each sample, which does not depend on the other samples."""
        return self.examine(X, coverage, context or Context()).calls

    def examine(self, X: Inputs, coverage: float, context: Context) -> Examined:
        prepared, inputs = self._transformed(X, context)
        seen, away = self.novelty[-1].departures(prepared)
        novelty = np.linalg.norm(away.reshape(len(X), -1), axis=1) / self.familiar_up_to
        scores = self._scores(inputs)
        parts = (
            self.task.calls(
                scores[rows], self.confidence, coverage, Doubt(novelty[rows], draws)
            ).set_axis(rows)
            for rows, draws in self._draws(X, context)
        )
        calls = pd.concat(parts).sort_index().reset_index(drop=True)
        reasons = np.where(novelty > 1, "unlike the training data", "").astype(object)
        if self.target_range:
            calls, is_past = self.target_range.applied(calls, prepared, coverage)
            reasons[is_past] = "beyond the training range"
        if isinstance(X, pd.DataFrame):
            surprises = self.novelty[0].surprises(X).to_numpy(object)
            reasons = np.where(surprises != "", surprises, reasons)
        flags = pd.DataFrame(
            {"unfamiliar": reasons != "", "novelty": novelty.round(3), "reason": reasons}
        )
        flags["differs_in"] = self._differences(away, novelty > 1, context)
        flags_at = sum(not name.startswith("p(") for name in calls)
        columns = [calls.iloc[:, :flags_at], flags, calls.iloc[:, flags_at:]]
        return Examined(pd.concat(columns, axis=1), seen, away)

    @cached_property
    def _shares_preparation(self) -> bool:
        """Whether the recipe begins with the steps that prepare a sample for its novelty."""
        pairs = zip(self.novelty[:-1], self.steps[:-1], strict=False)
        alike = sum(one is other or joblib.hash(one) == joblib.hash(other) for one, other in pairs)
        return alike == len(self.novelty) - 1

    def _transformed(self, X: Inputs, context: Context | None) -> tuple[Stack, Stack]:
        """The samples as the last step of `novelty` takes them, and as that of `steps` does."""
        prepared = transformed(self.novelty[:-1], X, context)
        if self._shares_preparation:
            return prepared, transformed(self.steps[len(self.novelty) - 1 : -1], prepared, context)
        return prepared, transformed(self.steps[:-1], X, context)

    def _differences(self, away: Stack, is_far: Vector, context: Context) -> Vector:
        found = np.full(len(is_far), "", object)
        if self.columns:
            found[is_far] = [departing_columns(each, self.columns) for each in away[is_far]]
        elif context.axes:
            found[is_far] = [departing_place(each, context.axes) for each in away[is_far]]
        return found

    def _scores(self, inputs: Stack) -> Matrix:
        last = self.steps[-1]
        return self.task.outputs(last, getattr(last, "unbounded_outputs", last.outputs)(inputs))

    def _draws(self, X: Inputs, context: Context) -> Iterator[tuple[Vector, Stack | None]]:
        """The complete rows; then the others, a few at a time, with scores for plausible values."""
        encoder = self.steps[0]
        if not isinstance(encoder, TableEncoder) or not isinstance(X, pd.DataFrame):
            yield np.arange(len(X)), None
            return
        lacks = encoder.lacks_inputs(X)
        if not lacks.all():
            yield np.flatnonzero(~lacks), None
        lacking = np.flatnonzero(lacks)
        for start in range(0, len(lacking), _ROWS_AT_ONCE):
            rows = lacking[start : start + _ROWS_AT_ONCE]
            draws = encoder.draws(X.iloc[rows])
            each = context.take(np.tile(rows, len(draws)))
            scores = self._scores(transformed(self.steps[1:-1], np.vstack(list(draws)), each))
            yield rows, scores.reshape(len(draws), len(rows), -1)
