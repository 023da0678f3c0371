"""A trained model: all that is needed to go from reduced data to a decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.stored import Stored
from inoculum.models.calibration import Confidence
from inoculum.models.recipe import Steps, outputs, transformed
from inoculum.models.samples import Context, Inputs
from inoculum.models.tasks import Classes, Numbers, Task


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
    """

    recipe: str
    target: str
    classes: list[str]
    steps: Steps
    confidence: Confidence | None
    novelty: Steps
    familiar_up_to: float
    reading: Mapping[str, Any]

    STORED = Stored(
        recipe="recipe",
        target="target",
        classes="classes",
        steps="steps",
        confidence="confidence",
        novelty="novelty",
        familiar_up_to="familiar_up_to",
        reading="reading",
    )

    @property
    def task(self) -> Task:
        return Classes(self.classes) if self.classes else Numbers()

    def outputs(self, X: Inputs, context: Context | None = None) -> Matrix:
        """The model's scores, then a last column: novelty over the limit of the familiar."""
        distances = self.novelty[-1].outputs(transformed(self.novelty[:-1], X, context))
        scores = outputs(self.steps, X, self.task, context)
        return np.hstack([scores, distances / self.familiar_up_to])

    def predict(
        self, X: Inputs, coverage: float = 0.9, context: Context | None = None
    ) -> pd.DataFrame:
        values = self.outputs(X, context)
        calls = self.task.calls(values[:, :-1], self.confidence, coverage)
        reasons = self._reasons(X, values)
        flags = pd.DataFrame(
            {"unfamiliar": reasons != "", "novelty": values[:, -1].round(3), "reason": reasons}
        )
        flags_at = sum(not name.startswith("p(") for name in calls)
        return pd.concat([calls.iloc[:, :flags_at], flags, calls.iloc[:, flags_at:]], axis=1)

    def _reasons(self, X: Inputs, values: Matrix) -> Vector:
        """Why each sample is unfamiliar, or ""; the most specific reason wins."""
        reasons = np.where(values[:, -1] > 1, "unlike the training data", "").astype(object)
        if hasattr(self.steps[-1], "limits_"):
            reasons[np.isin(values[:, 0], self.steps[-1].limits_)] = "beyond the training range"
        if isinstance(X, pd.DataFrame):
            surprises = self.novelty[0].surprises(X).to_numpy(object)
            reasons = np.where(surprises != "", surprises, reasons)
        return reasons
