"""A trained model: all that is needed to go from reduced data to a decision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.stored import Stored
from inoculum.models.calibration import Confidence, Doubt
from inoculum.models.extrapolation import TargetRange
from inoculum.models.recipe import Steps, outputs, transformed
from inoculum.models.samples import Context, Inputs
from inoculum.models.tasks import Classes, Numbers, Task
from inoculum.training.novelty import departing_columns, departing_place
from inoculum.training.table_encoder import TableEncoder

_ROWS_AT_ONCE = 100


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
        origin: The model's `id`, and the `samples` and `score` of its training.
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

    STORED = Stored(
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
    )

    @property
    def task(self) -> Task:
        return Classes(self.classes) if self.classes else Numbers()

    def outputs(self, X: Inputs, context: Context | None = None) -> Matrix:
        """The model's scores, then a last column: novelty over the limit of the familiar."""
        distances = self.novelty[-1].outputs(transformed(self.novelty[:-1], X, context))
        scores = outputs(self.steps, X, self.task, context)
        return np.hstack([scores, distances / self.familiar_up_to])

    @property
    def name(self) -> str:
        return f"{self.recipe} {self.origin.get('id', '')}".strip()

    def predict(
        self, X: Inputs, coverage: float = 0.9, context: Context | None = None
    ) -> pd.DataFrame:
        """A row for each sample, which does not depend on the other samples."""
        prepared = transformed(self.novelty[:-1], X, context)
        novelty = self.novelty[-1].outputs(prepared)[:, 0] / self.familiar_up_to
        scores = self._scores(transformed(self.steps[:-1], X, context))
        calls = self.task.calls(scores, self.confidence, coverage, Doubt(novelty))
        for rows, draws in self._draws(X, context or Context()):
            doubt = Doubt(novelty[rows], draws)
            harder = self.task.calls(scores[rows], self.confidence, coverage, doubt)
            calls.loc[rows] = harder.set_axis(rows)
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
        flags["differs_in"] = self._differences(prepared, novelty > 1, context or Context())
        flags_at = sum(not name.startswith("p(") for name in calls)
        return pd.concat([calls.iloc[:, :flags_at], flags, calls.iloc[:, flags_at:]], axis=1)

    def _differences(self, prepared: Stack, is_far: Vector, context: Context) -> Vector:
        found = np.full(len(is_far), "", object)
        if is_far.any():
            departures, first = self.novelty[-1].departures(prepared[is_far]), self.novelty[0]
            if isinstance(first, TableEncoder):
                found[is_far] = [departing_columns(each, first.numbers_) for each in departures]
            elif context.axes:
                found[is_far] = [departing_place(each, context.axes) for each in departures]
        return found

    def _scores(self, inputs: Stack) -> Matrix:
        last = self.steps[-1]
        return self.task.outputs(last, getattr(last, "unbounded_outputs", last.outputs)(inputs))

    def _draws(self, X: Inputs, context: Context) -> Iterator[tuple[Vector, Stack]]:
        """Rows that lack inputs, a few at a time, with their scores for plausible values."""
        encoder = self.steps[0]
        if not isinstance(encoder, TableEncoder) or not isinstance(X, pd.DataFrame):
            return
        lacking = np.flatnonzero(encoder.lacks_inputs(X))
        for start in range(0, len(lacking), _ROWS_AT_ONCE):
            rows = lacking[start : start + _ROWS_AT_ONCE]
            draws = encoder.draws(X.iloc[rows])
            each = context.take(np.tile(rows, len(draws)))
            scores = self._scores(transformed(self.steps[1:-1], np.vstack(list(draws)), each))
            yield rows, scores.reshape(len(draws), len(rows), -1)
