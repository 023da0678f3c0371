"""Chains of steps that carry groups and the synthetic mark from the first step to the last."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from inoculum.core.arrays import Matrix, Stack, Vector

Inputs: TypeAlias = Stack | pd.DataFrame
Steps: TypeAlias = Sequence[Any]
Recipes: TypeAlias = Mapping[str, Steps]


@dataclass(frozen=True)
class Samples:
    """`y` holds class codes or floats, and `groups` whole numbers.

    Real samples come first. The last `made` are synthetic: they descend from every group and
    so have none.
    """

    X: Inputs
    y: Vector
    groups: Vector
    made: int = 0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Vector) -> Self:
        return type(self)(self.X.take(rows, axis=0), self.y[rows], self.groups[rows])

    def only_real(self) -> Self:
        real = len(self) - self.made
        return type(self)(self.X[:real], self.y[:real], self.groups)


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def uses_synthesis(steps: Steps) -> bool:
    return any(map(is_sampler, steps))


def fit_recipes(recipes: Recipes, samples: Samples) -> Iterator[tuple[str, list[Any]]]:
    """Yield each name with the fitted steps that predict, which leaves out its synthesiser.

    Recipes that begin with the same steps share their fits.
    """
    branches: dict[str, dict[str, Steps]] = {}
    for name, steps in recipes.items():
        if len(steps) == 1:
            yield name, [_fit(clone(steps[0]), samples)]
        else:
            branches.setdefault(joblib.hash(steps[0]), {})[name] = steps
    for branch in branches.values():
        step = clone(next(iter(branch.values()))[0])
        rest = {name: steps[1:] for name, steps in branch.items()}
        if is_sampler(step):
            yield from fit_recipes(rest, _resampled(step, samples))
            continue
        _fit(step, samples.only_real())
        for name, fitted in fit_recipes(rest, replace(samples, X=step.transform(samples.X))):
            yield name, [step, *fitted]


def fit_steps(steps: Steps, samples: Samples) -> list[Any]:
    return next(fit_recipes({"": steps}, samples))[1]


def transformed(steps: Steps, X: Inputs) -> Stack:
    for step in steps:
        X = step.transform(X)
    return X


def outputs(fitted: Steps, X: Inputs, class_count: int) -> Matrix:
    """A column for each class, -inf where it was not in training; or one column of numbers."""
    values = fitted[-1].outputs(transformed(fitted[:-1], X))
    if not hasattr(fitted[-1], "classes_"):
        return values.astype(float)
    scores = np.full((len(values), class_count), -np.inf)
    scores[:, fitted[-1].classes_] = values
    return scores


def _fit(step: Any, samples: Samples) -> Any:
    marks = {
        "groups": np.pad(samples.groups, (0, samples.made), constant_values=-1),
        "synthetic": np.arange(len(samples)) >= len(samples) - samples.made,
    }
    wanted = {name: mark for name, mark in marks.items() if has_fit_parameter(step, name)}
    return step.fit(samples.X, samples.y, **wanted)


def _resampled(sampler: Any, samples: Samples) -> Samples:
    X, y = sampler.fit_resample(samples.X, samples.y, groups=samples.groups)
    return Samples(X, np.asarray(y, samples.y.dtype), samples.groups, len(y) - len(samples))


def fingerprints(X: Inputs) -> Vector:
    """A number for each sample, shared only by exact copies."""
    if isinstance(X, pd.DataFrame):
        return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    return np.unique_inverse([hashlib.sha1(record.tobytes()).hexdigest() for record in X])[1]
