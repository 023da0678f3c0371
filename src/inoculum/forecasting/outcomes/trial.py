"""The model of an outcome at one age, and its test on past batches beside the plain baseline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import Split, grouped_splits, over_splits
from inoculum.models.calibration import NO_DOUBT, Confidence, Doubt
from inoculum.models.ensemble import EnsembleClassifier, EnsembleRegressor
from inoculum.models.tasks import Task

_FOLDS = 10
_FOCUS = 1.5  # the power of its correlation with the outcome by which an input is weighed
_FARTHEST = 6  # standard deviations


@dataclass(frozen=True)
class _Model:
    """Among many inputs and few batches, those that go with the outcome must count most."""

    centre: Vector
    scale: Vector
    weights: Vector
    ensemble: EnsembleClassifier | EnsembleRegressor | None
    plain: Vector  # the outputs that know nothing of a batch

    @classmethod
    def fit(cls, X: Matrix, y: Vector, task: Task) -> Self:
        known = np.ma.masked_invalid(X)
        centre, scale = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        scale = np.where(scale > 1e-9 * np.abs(centre), scale, np.inf)
        scores = np.nan_to_num((X - centre) / scale)
        targets = np.eye(task.width)[y] if task.classes else y[:, None]
        plain = targets.mean(axis=0)
        links = np.abs(scores.T @ (targets - plain)).max(axis=1, initial=0)
        if np.ptp(y) == 0 or not links.max(initial=0) > 0:
            return cls(centre, scale, np.zeros_like(centre), None, plain)
        weights = (links / links.max()) ** _FOCUS
        kind = EnsembleClassifier if task.classes else EnsembleRegressor
        return cls(centre, scale, weights, kind(views=("plain",)).fit(scores * weights, y), plain)

    def inputs(self, X: Matrix) -> Matrix:
        return np.nan_to_num((X - self.centre) / self.scale) * self.weights

    def outputs(self, X: Matrix, task: Task) -> Matrix:
        if self.ensemble is None:
            return np.tile(self.plain, (len(X), 1))
        values = self.ensemble.outputs(self.inputs(X).clip(-_FARTHEST, _FARTHEST))
        # A class that was not among these batches is unlikely, not impossible.
        return np.nan_to_num(task.outputs(self.ensemble, values), neginf=0)


@dataclass(frozen=True)
class Trial:
    """Past batches cut to one `age`, each answered by a model of the others.

    `errors` are sizes of errors for a number, and Brier scores for classes. The plain baseline
    is the mean, or the shares of the classes, among the others.
    """

    age: float
    X: Matrix
    y: Vector
    task: Task
    outputs: Matrix
    plain: Matrix
    calls: pd.DataFrame
    errors: Vector
    plain_errors: Vector

    @classmethod
    def run(cls, age: float, X: Matrix, y: Vector, task: Task, coverage: float, seed: int) -> Self:
        batches = np.arange(len(y))
        splits = grouped_splits(batches, task.strata(y), _FOLDS, seed)

        def held_out(split: Split) -> Matrix:
            model = _Model.fit(X[split[0]], y[split[0]], task)
            outputs = model.outputs(X[split[1]], task)
            return np.stack([outputs, np.broadcast_to(model.plain, outputs.shape)], axis=1)

        order = np.argsort(np.concatenate([test for _, test in splits]))
        found = over_splits(held_out, batches, splits, "Back-testing", is_long=False)
        outputs, plain = np.concatenate(found)[order].swapaxes(0, 1)
        parts = [_calls(task, outputs[b], outputs[a], y[a], coverage) for a, b in splits]
        calls = pd.concat(parts).iloc[order].reset_index(drop=True).assign(label=task.labels(y))
        if task.classes:
            truth, chances = np.eye(task.width)[y], calls.filter(regex=r"^p\(").to_numpy()
            errors = [((one - truth) ** 2).sum(axis=1) / 2 for one in (chances, plain)]
        else:
            errors = [np.abs(one[:, 0] - y) for one in (outputs, plain)]
        return cls(age, X, y, task, outputs, plain, calls, *errors)

    @property
    def margin(self) -> float:
        """Half the 95% interval of the gain over the baseline, paired by batch."""
        gains = self.plain_errors - self.errors
        return float(stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / np.sqrt(len(gains)))

    @property
    def gain(self) -> float:
        return float(np.mean(self.plain_errors - self.errors))

    @property
    def is_useful(self) -> bool:
        return self.gain > self.margin

    def row(self) -> dict[str, Any]:
        row = {
            "age": self.age,
            "batches": len(self.y),
            "error": self.errors.mean(),
            "baseline_error": self.plain_errors.mean(),
            "gain_low": self.gain - self.margin,
            "gain_high": self.gain + self.margin,
            "useful": self.is_useful,
            "held": self.task.allowed(self.calls).mean(),
        }
        if self.task.classes:
            row["right"] = np.mean(self.calls["prediction"] == self.calls["label"])
            row["baseline_right"] = np.bincount(self.y).max() / len(self.y)
        return row

    def answer(self, X: Matrix, coverage: float) -> pd.DataFrame:
        """For running batches. Where the model did no better than the baseline, that answers."""
        model = _Model.fit(self.X, self.y, self.task)
        known, new = model.inputs(self.X), model.inputs(X)
        usual = np.sort(cdist(known, known))[:, 1].max() + 0.5
        novelty = cdist(new, known).min(axis=1) / usual
        if self.gain > 0:
            outputs, held_out = model.outputs(X, self.task), self.outputs
            calls = _calls(self.task, outputs, held_out, self.y, coverage, Doubt(novelty))
        elif self.task.classes:
            shares = (np.bincount(self.y, minlength=self.task.width) + 0.5)[None].repeat(len(X), 0)
            as_they_are = Confidence(1.0, np.zeros(1), 10**6)
            doubt = Doubt(np.maximum(novelty, 1 + 1e-9))  # so that sets reach the coverage
            calls = self.task.calls(np.log(shares), as_they_are, coverage, doubt)
        else:
            outputs = np.tile(model.plain, (len(X), 1))
            calls = _calls(self.task, outputs, self.plain, self.y, coverage, Doubt(novelty))
        return calls.assign(unfamiliar=novelty > 1)


def _calls(
    task: Task,
    outputs: Matrix,
    held_out: Matrix,
    y: Vector,
    coverage: float,
    doubt: Doubt = NO_DOUBT,
) -> pd.DataFrame:
    """Calibrated on the `held_out` outputs of other batches."""
    if task.classes:
        return task.calls(outputs, Confidence.of_scores(held_out[None], y), coverage, doubt)
    errors = np.abs(held_out[:, 0] - y)
    confidence = Confidence.of_errors(errors[None])
    if np.isinf(confidence.tolerance(coverage)):
        # Too few errors to rank, so they are taken to be normal.
        normal = stdtrit(len(y) - 1, (1 + coverage) / 2) * np.sqrt(np.mean(errors**2))
        confidence = Confidence(1.0, np.array([max(normal, errors.max())]), 10**6)
    return task.calls(outputs, confidence, coverage, doubt)
