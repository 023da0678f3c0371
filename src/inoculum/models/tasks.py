"""What is to be predicted. A task says how its targets are split, scored and calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.options import TaskName
from inoculum.core.scoring import BalancedAccuracy, RSquared, Scoring, is_numeric
from inoculum.models.calibration import NO_DOUBT, Confidence, Doubt

SET_SEPARATOR = " | "


class Task:
    """Outputs have a row for each sample, and `width` columns."""

    name: ClassVar[TaskName]
    scoring: ClassVar[type[Scoring]]
    classes: Sequence[str] = ()

    @property
    def width(self) -> int:
        return len(self.classes) or 1

    def strata(self, y: Vector) -> Vector:
        """What every fold should have its share of."""
        raise NotImplementedError

    def testable(self, y: Vector, groups: Vector) -> Vector:
        """Mark the samples on which holding out groups can test a model; maybe none."""
        raise NotImplementedError

    def labels(self, y: Vector) -> Vector:
        """The targets as the user knows them."""
        raise NotImplementedError

    def recognised(self, labels: pd.Series) -> pd.Series:
        """New samples' labels, with any other spelling of a class replaced by its name."""
        return labels

    def outputs(self, model: Any, values: Matrix) -> Matrix:
        """The `values` that a fitted `model` gave, in the task's columns."""
        raise NotImplementedError

    def only_answer(self, target: Any) -> Vector:
        """The outputs of a model that was only ever shown this one target."""
        raise NotImplementedError

    def calls(
        self,
        outputs: Matrix,
        confidence: Confidence | None,
        coverage: float,
        doubt: Doubt = NO_DOUBT,
    ) -> pd.DataFrame:
        """The `prediction`, and how sure it is."""
        raise NotImplementedError

    def covered(
        self, outputs: Matrix, confidence: Confidence, coverage: float, y: Vector
    ) -> Vector:
        """Whether each sample's prediction set or interval holds its truth."""
        raise NotImplementedError

    def allowed(self, calls: pd.DataFrame) -> pd.Series:
        """Whether each call's prediction set or interval holds the `label` beside it."""
        raise NotImplementedError

    def summary(self, calls: pd.DataFrame) -> dict[str, float]:
        """Totals of calls that stand beside their true `label`."""
        raise NotImplementedError

    def calibrate(self, outputs: Stack, y: Vector, groups: Vector) -> Confidence | None:
        """From held-out outputs, shaped (repeats, samples, width)."""
        counted = self.testable(y, groups)
        return self._confidence(outputs[:, counted], y[counted]) if counted.any() else None

    def _confidence(self, outputs: Stack, y: Vector) -> Confidence:
        raise NotImplementedError


@dataclass(frozen=True)
class Classes(Task):
    """Each sample is of one class, and its target is that class's position.

    Args:
        classes: Their names.
    """

    classes: Sequence[str]
    name: ClassVar[TaskName] = "classes"
    scoring = BalancedAccuracy

    def strata(self, y: Vector) -> Vector:
        return y

    def testable(self, y: Vector, groups: Vector) -> Vector:
        """Only a class that lies in two or more groups can be learned and then tested."""
        codes, counts = np.unique_counts(np.unique(np.c_[y, groups], axis=0)[:, 0])
        return np.isin(y, codes[counts > 1]) & (np.sum(counts > 1) > 1)

    def labels(self, y: Vector) -> Vector:
        return np.array(self.classes, object)[y]

    def outputs(self, model: Any, values: Matrix) -> Matrix:
        scores = np.full((len(values), len(self.classes)), -np.inf)  # for those that it never saw
        scores[:, model.classes_] = values
        return scores

    def only_answer(self, target: Any) -> Vector:
        return np.where(np.arange(self.width) == target, 1, -np.inf)

    def calls(
        self,
        outputs: Matrix,
        confidence: Confidence | None,
        coverage: float,
        doubt: Doubt = NO_DOUBT,
    ) -> pd.DataFrame:
        chances, sets = np.full(outputs.shape, np.nan), np.ones(outputs.shape, bool)
        if confidence:
            chances = confidence.probabilities(outputs, doubt)
            sets = confidence.sets(outputs, coverage, doubt)
        order = np.lexsort((-outputs, -np.nan_to_num(chances)))
        chances = chances.round(4)
        possible = [self.labels(rank[kept[rank]]) for rank, kept in zip(order, sets, strict=True)]
        return pd.DataFrame(
            {
                "prediction": self.labels(order[:, 0]),
                "confidence": chances.max(axis=1),
                "prediction_set": list(map(SET_SEPARATOR.join, possible)),
                "set_size": sets.sum(axis=1),
                **{f"p({name})": chances[:, at] for at, name in enumerate(self.classes)},
            }
        )

    def covered(
        self, outputs: Matrix, confidence: Confidence, coverage: float, y: Vector
    ) -> Vector:
        return confidence.sets(outputs, coverage)[np.arange(len(y)), y]

    def allowed(self, calls: pd.DataFrame) -> pd.Series:
        """A name may hold the separator, so a set's text is checked against its probabilities."""
        chances = calls[[f"p({name})" for name in self.classes]].to_numpy()
        own = chances[np.arange(len(calls)), pd.Index(self.classes).get_indexer(calls["label"])]
        texts = SET_SEPARATOR + calls[["label", "prediction_set"]] + SET_SEPARATOR
        named = [label in names for label, names in texts.to_numpy()]
        return (np.sum(chances > own[:, None], axis=1) < calls["set_size"]) & np.array(named)

    def summary(self, calls: pd.DataFrame) -> dict[str, float]:
        sure = calls[calls["confidence"].notna()]
        return {
            "accuracy": (calls["prediction"] == calls["label"]).mean(),
            "mean_set_size": sure["set_size"].mean(),
            "mean_confidence": sure["confidence"].mean(),
        }

    def _confidence(self, outputs: Stack, y: Vector) -> Confidence:
        return Confidence.of_scores(outputs, y)


@dataclass(frozen=True)
class Numbers(Task):
    """Each sample's target is a float.

    Args:
        is_amount: Whether it is never negative.
    """

    is_amount: bool = False
    name = "numbers"
    scoring = RSquared

    def strata(self, y: Vector) -> Vector:
        return np.zeros(len(y), int)

    def testable(self, y: Vector, groups: Vector) -> Vector:
        return np.full(len(y), len(np.unique(groups)) > 1 and np.ptp(y) > 0)

    def labels(self, y: Vector) -> Vector:
        return y

    def outputs(self, model: Any, values: Matrix) -> Matrix:
        return values.astype(float)

    def only_answer(self, target: Any) -> Vector:
        return np.array([target])

    def calls(
        self,
        outputs: Matrix,
        confidence: Confidence | None,
        coverage: float,
        doubt: Doubt = NO_DOUBT,
    ) -> pd.DataFrame:
        value, margin = outputs[:, 0], np.full(len(outputs), np.nan)
        if confidence:
            margin = confidence.margins(outputs, coverage, doubt)
        low = np.maximum(value - margin, 0) if self.is_amount else value - margin
        return pd.DataFrame({"prediction": value, "low": low, "high": value + margin})

    def covered(
        self, outputs: Matrix, confidence: Confidence, coverage: float, y: Vector
    ) -> Vector:
        return self.allowed(self.calls(outputs, confidence, coverage).assign(label=y)).to_numpy()

    def allowed(self, calls: pd.DataFrame) -> pd.Series:
        return calls["label"].between(calls["low"], calls["high"])

    def summary(self, calls: pd.DataFrame) -> dict[str, float]:
        return {
            "rmse": ((calls["prediction"] - calls["label"]) ** 2).mean() ** 0.5,
            "mean_interval_width": (calls["high"] - calls["low"]).mean(),
        }

    def _confidence(self, outputs: Stack, y: Vector) -> Confidence:
        return Confidence.of_errors(np.abs(outputs[..., 0] - y))


def task_of(y: Vector, classes: Sequence[str] = ()) -> Task:
    """Numbers for floats. Otherwise classes, which without names go by their codes."""
    if is_numeric(y):
        return Numbers(is_amount=bool(y.min() >= 0))
    return Classes(list(classes or map(str, range(y.max() + 1))))
