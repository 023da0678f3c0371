"""Model files: a zip of one JSON document and plain arrays, with a digest and a probe."""

import dataclasses
import hashlib
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from inoculum import __version__
from inoculum.core.arrays import Matrix
from inoculum.core.disclosure import made_up
from inoculum.core.errors import InputError
from inoculum.core.stored import stored
from inoculum.models.samples import Inputs
from inoculum.store.migrations import from_format_1, upgraded

if TYPE_CHECKING:
    from inoculum.training.model import Model

FORMAT_VERSION = 2
DOCUMENT, DIGEST = "model.json", "digest.sha256"

# Only these classes can ever be built. The names are part of the file format; the classes may move.
STEPS = {
    "model": "training.model:Model",
    "confidence": "models.calibration:Confidence",
    "part-confidence": "models.mixtures:PartConfidence",
    "mixtures": "models.mixtures:Mixtures",
    "target-range": "models.extrapolation:TargetRange",
    "edge": "models.extrapolation:Edge",
    "novelty": "training.novelty:Novelty",
    "drift-test": "training.drift:DriftTest",
    "normal-model": "training.normal.model:NormalModel",
    "normality": "training.normal.normality:Normality",
    "normal-encoder": "training.normal.encoder:NormalEncoder",
    "roles": "data.table:Roles",
    "table-encoder": "training.table_encoder:TableEncoder",
    "gaussian-imputer": "imputation.gaussian:GaussianImputer",
    "log-min-max": "preprocessing.scaling:LogMinMax",
    "registration": "preprocessing.registration:Registration",
    "row-pooling": "preprocessing.pooling:RowPooling",
    "view": "models.views:SignalView",
    "ensemble-classifier": "models.ensemble:EnsembleClassifier",
    "ensemble-regressor": "models.ensemble:EnsembleRegressor",
    "unmixing-classifier": "models.unmixing:UnmixingClassifier",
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


class _TooNewError(Exception):
    """A file holds something that only a later release knows."""


def can_store(steps: Iterable[Any]) -> bool:
    return all(f"{type(step).__module__}:{type(step).__name__}" in NAMES for step in steps)


def save_model(model: "Model", X: Inputs, path: Path) -> None:
    """From the training inputs `X` a probe is made up, whose outputs every load must repeat."""
    probe = made_up(X)
    with ZipFile(path, "w") as archive:

        def keep(array: Matrix) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return name

        document = {
            "format_version": FORMAT_VERSION,
            "written_by": f"inoculum {__version__}",
            "model": encode(model, keep),
            "probe": encode([probe, model.outputs(probe)], keep),
        }
        archive.writestr(ZipInfo(DOCUMENT), json.dumps(document))
        archive.writestr(ZipInfo(DIGEST), _digest(archive))


def load_model(path: str | Path) -> "Model":
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the model.inoculum that `train` wrote.")
    try:
        return _load(path)
    except _TooNewError:
        raise InputError(f"{path} was written by a later inoculum. Upgrade to open it.") from None
    except Exception as error:  # a changed file can make any step fail, in any way
        raise InputError(
            f"{path} is not an inoculum model, or is damaged ({error}).\n"
            "Copy it again, or train a new one."
        ) from error


def _load(path: Path) -> "Model":
    with ZipFile(path) as archive:
        # Nothing is compressed and each array is read once, so the file's size bounds memory.
        members = {member.filename: member for member in archive.infolist()}
        packed = any(member.compress_type != ZIP_STORED for member in members.values())
        if packed or sum(member.file_size for member in members.values()) > path.stat().st_size:
            raise ValueError("it has been packed again")

        def fetch(name: str) -> Matrix:
            with archive.open(members.pop(name)) as member:
                return np.lib.format.read_array(member, allow_pickle=False)

        document = json.loads(archive.read(DOCUMENT))
        version = document["format_version"]
        if version > FORMAT_VERSION:
            raise _TooNewError
        if version != 1 and archive.read(DIGEST).decode() != _digest(archive):
            raise ValueError("its contents were changed after it was saved")
        model, (probe, expected) = _decode([document["model"], document["probe"]], fetch, version)

    sizes = np.maximum(np.abs(expected).max(axis=0), 1)
    if not np.all(np.abs(model.outputs(probe) - expected) <= 1e-2 * sizes):
        raise ValueError("it no longer gives the answers that it gave when it was saved")
    return model


def _digest(archive: ZipFile) -> str:
    """Of every other member's name and content. It shows an edit, but is no signature."""
    digest = hashlib.sha256()
    for name in sorted(set(archive.namelist()) - {DIGEST}):
        digest.update(name.encode() + hashlib.sha256(archive.read(name)).digest())
    return digest.hexdigest()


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


def _decode(value: Any, fetch: Callable[[str], Matrix], format_version: int) -> Any:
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
                    raise _TooNewError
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
