"""Fitted steps as JSON and plain arrays. Only the classes named here can ever be built."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix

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
FITTED = re.compile(r"[a-z][a-z0-9_]*_")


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

    if dataclasses.is_dataclass(value):
        settings, fitted = vars(value), {}
    else:
        settings = value.get_params(deep=False)
        fitted = {name: item for name, item in vars(value).items() if FITTED.fullmatch(name)}
    name = NAMES[f"{type(value).__module__}:{type(value).__name__}"]
    return {"step": name, "settings": encode(settings, keep), "fitted": encode(fitted, keep)}


def decode(value: Any, fetch: Callable[[str], Matrix]) -> Any:
    match value:
        case list():
            return [decode(item, fetch) for item in value]
        case {"array": name}:
            return fetch(name)
        case {"tuple": items}:
            return tuple(decode(items, fetch))
        case {"mapping": items}:
            return {key: decode(item, fetch) for key, item in items.items()}
        case {"frame": columns}:
            return pd.DataFrame(decode(columns, fetch))
        case {"step": name, "settings": settings, "fitted": fitted}:
            module, _, kind = STEPS[name].partition(":")
            step = getattr(import_module(f"inoculum.{module}"), kind)(**decode(settings, fetch))
            for attribute, item in decode(fitted, fetch).items():
                if not FITTED.fullmatch(attribute):
                    raise ValueError(f"{attribute} is no fitted attribute")
                setattr(step, attribute, item)
            return step
    return value
