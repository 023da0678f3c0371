"""Fitted steps as JSON and plain arrays. Only the classes named here can ever be built."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix
from inoculum.core.stored import stored
from inoculum.store.migrations import from_format_1, upgraded

# The names are part of the file format; the classes may move.
STEPS = {
    "model": "training.model:Model",
    "confidence": "models.calibration:Confidence",
    "novelty": "training.novelty:Novelty",
    "roles": "data.table:Roles",
    "table-encoder": "training.table_encoder:TableEncoder",
    "gaussian-imputer": "imputation.gaussian:GaussianImputer",
    "log-min-max": "preprocessing.scaling:LogMinMax",
    "registration": "preprocessing.registration:Registration",
    "view": "models.views:View",
    "ensemble-classifier": "models.ensemble:EnsembleClassifier",
    "ensemble-regressor": "models.ensemble:EnsembleRegressor",
    "pca-forest-classifier": "models.pca_forest:PCAForestClassifier",
    "pca-forest-regressor": "models.pca_forest:PCAForestRegressor",
    "pls-classifier": "models.pls:PLSClassifier",
    "pls-regressor": "models.pls:PLSRegressor",
    "autoregression": "features.autoregressive:Autoregression",
    "band-autoregression": "features.band_autoregression:BandAutoregression",
    "bpnn-classifier": "models.bpnn:BPNNClassifier",
    "rbf-pca-classifier": "models.rbf_pca:RBFPCAClassifier",
    "rbf-plsr-classifier": "models.rbf_plsr:RBFPLSRClassifier",
    "shift-matched-classifier": "models.shift_matched:ShiftMatchedClassifier",
}
NAMES = {f"inoculum.{place}": name for name, place in STEPS.items()}


class TooNewError(Exception):
    """A file holds something that only a later release knows."""


def can_store(steps: Iterable[Any]) -> bool:
    return all(f"{type(step).__module__}:{type(step).__name__}" in NAMES for step in steps)


def encode(value: Any, keep: Callable[[Matrix], str]) -> Any:
    """`keep` stores an array and returns its name."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return {"array": keep(value)}
    if isinstance(value, list):
        return [encode(item, keep) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), keep)}
    if isinstance(value, Mapping):
        return {"mapping": {key: encode(item, keep) for key, item in value.items()}}
    if isinstance(value, pd.DataFrame):
        return {"frame": encode(value.to_dict("list"), keep)}

    step = NAMES[f"{type(value).__module__}:{type(value).__name__}"]
    declared = stored(type(value))
    if dataclasses.is_dataclass(value):
        forgotten = {field.name for field in dataclasses.fields(value)}
        if forgotten := forgotten - set(declared.attributes.values()):
            raise TypeError(f"STORED of {type(value).__name__} lacks {sorted(forgotten)}")
    state = {
        name: encode(getattr(value, attribute), keep)
        for name, attribute in declared.attributes.items()
        if hasattr(value, attribute)
    }
    return {"step": step, "version": declared.version, "state": state}


def decode(value: Any, fetch: Callable[[str], Matrix], format_version: int) -> Any:
    def decoded(value: Any) -> Any:
        match value:
            case list():
                return list(map(decoded, value))
            case {"array": name}:
                return fetch(name)
            case {"tuple": items}:
                return tuple(decoded(items))
            case {"mapping": items}:
                return {key: decoded(item) for key, item in items.items()}
            case {"frame": columns}:
                return pd.DataFrame(decoded(columns))
            case {"step": step} if format_version == 1:
                state = from_format_1(decoded(value["settings"]), decoded(value["fitted"]))
                return _built(step, 0, state)
            case {"step": step, "version": version, "state": state}:
                if step not in STEPS or version > stored(_class_of(step)).version:
                    raise TooNewError
                return _built(step, version, decoded({"mapping": state}))
        return value

    return decoded(value)


def _class_of(step: str) -> type:
    module, _, kind = STEPS[step].partition(":")
    return getattr(import_module(f"inoculum.{module}"), kind)


def _built(step: str, version: int, state: dict[str, Any]) -> Any:
    kind = _class_of(step)
    declared, parameters = stored(kind), inspect.signature(kind).parameters
    state = upgraded(step, state, version, declared.version)
    values = {declared.attributes[name]: value for name, value in state.items()}
    built = kind(**{name: values.pop(name) for name in parameters if name in values})
    vars(built).update(values)
    return built
