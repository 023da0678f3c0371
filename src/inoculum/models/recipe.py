"""Named chains of steps, each of which is given the context that it asks for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.models.samples import Context, Inputs, Samples
from inoculum.models.tasks import Task

Steps: TypeAlias = Sequence[Any]


@dataclass(frozen=True)
class Recipe:
    """A way to get a model from samples.

    Args:
        model: The name of the steps.
        steps: Transformers, which are fitted on the real samples alone, and then a model.
        sampler: Adds synthetic samples before the first step, by its `fit_resample`.
        synthesiser: The name of the sampler; that of its class by default.
    """

    model: str
    steps: Steps
    sampler: Any = None
    synthesiser: str = ""

    def __post_init__(self) -> None:
        if self.sampler is not None and not self.synthesiser:
            object.__setattr__(self, "synthesiser", type(self.sampler).__name__)

    @property
    def name(self) -> str:
        return f"{self.model}+{self.synthesiser}" if self.synthesiser else self.model


Recipes: TypeAlias = Sequence[Recipe]


class ForeignModel(BaseEstimator):
    """Any scikit-learn classifier or regressor as the last step. Spectra reach it flattened."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(
        self, X: Stack, y: Vector, groups: Vector | None = None, synthetic: Vector | None = None
    ) -> Self:
        known = Context(groups, synthetic).asked_by(self.estimator.fit)
        self.fitted_ = clone(self.estimator).fit(X.reshape(len(X), -1), y, **known)
        self.classes_ = np.unique(y)
        return self

    def outputs(self, X: Stack) -> Matrix:
        model, X = self.fitted_, X.reshape(len(X), -1)
        if not is_classifier(model):
            return np.reshape(model.predict(X), (len(X), 1))
        if hasattr(model, "predict_proba"):
            return model.predict_proba(X)
        if not hasattr(model, "decision_function"):
            return (model.predict(X)[:, None] == self.classes_).astype(float)
        scores = model.decision_function(X)
        return np.c_[-scores, scores] if scores.ndim == 1 else scores


def fit_recipes(
    recipes: Recipes, samples: Samples, on_draw: Callable[[str, Samples], None] | None = None
) -> Iterator[tuple[str, list[Any]]]:
    """Yield each recipe's name with its fitted steps. Those that begin alike share their fits.

    `on_draw` is shown each synthesiser's name, and what it made.
    """
    for alike in _by_settings({recipe.name: recipe.sampler for recipe in recipes}):
        branch = [recipe for recipe in recipes if recipe.name in alike]
        known = resampled(branch[0].sampler, samples)
        if on_draw and known is not samples:
            on_draw(branch[0].synthesiser, known.only_made())
        yield from _fit_chains({recipe.name: recipe.steps for recipe in branch}, known)
        del known  # before the next draw, since each is larger than the data


def fit_steps(steps: Steps, samples: Samples) -> list[Any]:
    return next(_fit_chains({"": steps}, samples))[1] if steps else []


def resampled(sampler: Any, samples: Samples) -> Samples:
    if sampler is None:
        return samples
    asked = samples.context.asked_by(sampler.fit_resample)
    return samples.with_made(*clone(sampler).fit_resample(samples.X, samples.y, **asked))


def transformed(steps: Steps, X: Inputs, context: Context | None = None) -> Stack:
    for step in steps:
        X = step.transform(X, **(context or Context()).asked_by(step.transform))
    return X


def outputs(fitted: Steps, X: Inputs, task: Task, context: Context | None = None) -> Matrix:
    return task.outputs(fitted[-1], fitted[-1].outputs(transformed(fitted[:-1], X, context)))


def _fit_chains(chains: Mapping[str, Steps], samples: Samples) -> Iterator[tuple[str, list[Any]]]:
    for name, steps in chains.items():
        if len(steps) == 1:
            yield name, [_fit(steps[0], samples)]
    for alike in _by_settings({name: steps[0] for name, steps in chains.items() if steps[1:]}):
        step = _fit(chains[alike[0]][0], samples)
        rest = {name: chains[name][1:] for name in alike}
        X = transformed([step], samples.X, samples.context)
        for name, fitted in _fit_chains(rest, replace(samples, X=X)):
            yield name, [step, *fitted]
        del X


def _fit(step: Any, samples: Samples) -> Any:
    known = samples if hasattr(step, "outputs") else samples.only_real()
    return clone(step).fit(known.X, known.y, **known.context.asked_by(step.fit))


def _by_settings(steps: Mapping[str, Any]) -> list[list[str]]:
    alike: dict[str, list[str]] = {}
    for name, step in steps.items():
        alike.setdefault(joblib.hash(step), []).append(name)
    return list(alike.values())
