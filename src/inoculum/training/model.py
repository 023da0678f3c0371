"""A trained model: all that is needed to go from reduced data to a decision."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.stored import Stored
from inoculum.models.calibration import Confidence
from inoculum.models.recipe import Inputs, Steps, outputs

SET_SEPARATOR = " | "


@dataclass(frozen=True)
class Model:
    """`classes` is empty for a numeric target, and `reading` says how to read new data.

    `confidence` is None when no group could be held out to learn it from. A sample is unfamiliar
    when the `novelty` steps put it beyond `familiar_up_to`.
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

    def outputs(self, X: Inputs) -> Matrix:
        """The model's scores, then a last column: novelty over the limit of the familiar."""
        distances = outputs(self.novelty, X, 1) / self.familiar_up_to
        return np.hstack([outputs(self.steps, X, len(self.classes)), distances])

    def predict(self, X: Inputs, coverage: float = 0.9) -> pd.DataFrame:
        values = self.outputs(X)
        calls = decisions(values[:, :-1], self.classes, self.confidence, coverage)
        reasons = self._reasons(X, values)
        flags = pd.DataFrame(
            {"unfamiliar": reasons != "", "novelty": values[:, -1].round(3), "reason": reasons}
        )
        flags_at = sum(not name.startswith("p(") for name in calls)
        return pd.concat([calls.iloc[:, :flags_at], flags, calls.iloc[:, flags_at:]], axis=1)

    def _reasons(self, X: Inputs, values: Matrix) -> Vector:
        """Why each sample is unfamiliar, or ""; the most specific reason wins."""
        reasons = np.where(values[:, -1] > 1, "unlike the training data", "").astype(object)
        if not self.classes:
            reasons[np.isin(values[:, 0], self.steps[-1].limits_)] = "beyond the training range"
        if isinstance(X, pd.DataFrame):
            surprises = self.novelty[0].surprises(X).to_numpy(object)
            reasons = np.where(surprises != "", surprises, reasons)
        return reasons


def decisions(
    scores: Matrix, classes: list[str], confidence: Confidence | None, coverage: float
) -> pd.DataFrame:
    if not classes:
        value, margin = scores[:, 0], confidence.tolerance(coverage) if confidence else np.nan
        return pd.DataFrame({"prediction": value, "low": value - margin, "high": value + margin})

    names = np.array(classes, object)
    chances, sets = np.full(scores.shape, np.nan), np.ones(scores.shape, bool)
    if confidence:
        chances, sets = confidence.probabilities(scores).round(4), confidence.sets(scores, coverage)
    order = np.argsort(-scores, axis=1, kind="stable")
    possible = [names[rank[kept[rank]]] for rank, kept in zip(order, sets, strict=True)]
    return pd.DataFrame(
        {
            "prediction": names[order[:, 0]],
            "confidence": chances.max(axis=1),
            "prediction_set": list(map(SET_SEPARATOR.join, possible)),
            "set_size": sets.sum(axis=1),
            **{f"p({name})": column for name, column in zip(classes, chances.T, strict=True)},
        }
    )
