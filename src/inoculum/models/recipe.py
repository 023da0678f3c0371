"""Named chains of steps, each of which is given the context that it asks for."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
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
        suits_threads: Its fits share no state, such as a global seed, and are spent outside Python.
    """

    model: str
    steps: Steps
    sampler: Any = None
    synthesiser: str = ""
    suits_threads: bool = False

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
    """Yield each recipe's name with its fitted steps.

    Those that begin alike share their fits, and those with the same sampler its draw. `on_draw` is
    shown each synthesiser's name, and what it made.
    """
    draws: dict[str, Samples] = {}
    users = Counter(joblib.hash(recipe.sampler) for recipe in recipes if recipe.sampler is not None)

    def made_by(recipe: Recipe) -> Samples:
        if (key := joblib.hash(recipe.sampler)) not in draws:
            made = resampled(recipe.sampler, samples).only_made()
            draws[key] = replace(made, X=made.X.copy())  # a view would keep the real ones too
            if on_draw:
                on_draw(recipe.synthesiser, draws[key])
        users[key] -= 1
        return draws[key] if users[key] else draws.pop(key)

    return _onwards(recipes, [], samples, made_by)


def _onwards(
    branch: Recipes, done: Steps, real: Samples, made_by: Callable[[Recipe], Samples]
) -> Iterator[tuple[str, list[Any]]]:
    """No closure, since one that calls itself would keep the samples until a garbage collection."""
    for alike in _by_step(branch, len(done)):
        if longer := [recipe for recipe in alike if len(recipe.steps) > len(done) + 1]:
            fitted = _fit(alike[0].steps[len(done)], real)
            yield from _onwards(longer, [*done, fitted], _through([fitted], real), made_by)
        ending = [recipe for recipe in alike if len(recipe.steps) == len(done) + 1]
        yield from _last_steps(ending, done, real, made_by)


def _last_steps(
    ending: Recipes, done: Steps, real: Samples, made_by: Callable[[Recipe], Samples]
) -> Iterator[tuple[str, list[Any]]]:
    """Recipes that differ in their samplers alone."""
    model = None
    for recipe in ending:
        # Only a tuning is worth the memory that a model takes.
        known, model = real, model if hasattr(model, "members_") else None
        if recipe.sampler is not None:
            known = real.followed_by(_through(done, made_by(recipe)))
        model = _fit(recipe.steps[-1], known, model)
        del known  # which would stay while the model is applied
        yield recipe.name, [*done, model]


def fit_steps(steps: Steps, samples: Samples) -> list[Any]:
    return next(fit_recipes([Recipe("", steps)], samples))[1] if steps else []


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


def _through(steps: Steps, samples: Samples) -> Samples:
    if not len(samples):
        return samples
    return replace(samples, X=transformed(steps, samples.X, samples.context))


def _fit(step: Any, samples: Samples, earlier: Any = None) -> Any:
    """A model of ours that was fitted `earlier`, to the same real samples, may keep its tuning."""
    known = samples if hasattr(step, "outputs") else samples.only_real()
    step = clone(step) if earlier is None else copy(earlier).set_params(warm_start=True)
    return step.fit(known.X, known.y, **known.context.asked_by(step.fit))


def _by_step(recipes: Recipes, position: int) -> list[list[Recipe]]:
    """Sets of the recipes whose steps at this `position` have the same settings."""
    if len(recipes) == 1:
        return [list(recipes)]
    alike: dict[str, list[Recipe]] = {}
    for recipe in recipes:
        alike.setdefault(joblib.hash(recipe.steps[position]), []).append(recipe)
    return list(alike.values())
