import inspect
import io
import json
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pytest
from studies import saved, table, traces, with_columns

import inoculum
from inoculum.features import BandAutoregression
from inoculum.models import (
    EnsembleClassifier,
    EnsembleRegressor,
    ShiftMatchedClassifier,
    ensemble,
    kernel_ridge,
)
from inoculum.models.views import VIEWS
from inoculum.preprocessing.registration import Registration
from inoculum.store.model_file import FORMAT_VERSION, NAMES, STEPS, encode, load_model
from inoculum.training.novelty import Novelty
from inoculum.training.table_encoder import TableEncoder

KEPT = Path(__file__).parents[1] / "kept"
MODELS = sorted(KEPT.glob("*/*.inoculum"))


@pytest.mark.parametrize(
    ("data", "recipe", "options"),
    [
        *((traces(), name, {}) for name in ("ensemble+warp", "pca-forest", "pls-da", "ar-matched")),
        (with_columns(traces(), dose=np.arange(32).astype(str)), "ensemble", {"target": "dose"}),
        (table(), "forest+trees", {}),
        (table(), "pls", {"target": "acid"}),
    ],
)
def test_a_loaded_model_predicts_exactly_as_the_saved_one(data, recipe, options, tmp_path):
    model, X = saved(tmp_path / "m", data, recipe, **options)
    loaded = load_model(tmp_path / "m")
    assert np.array_equal(loaded.outputs(X), model.outputs(X))
    assert loaded.reading == model.reading


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_kept_files_of_every_format_version_give_their_predictions(path):
    data = path.parent / path.stem.partition("-")[0]
    calls = inoculum.predict(path, next(data.parent.glob(f"{data.name}.*"))).table
    expected = pd.read_csv(path.with_suffix(".expected"))
    pd.testing.assert_frame_equal(calls[list(expected)], expected, check_dtype=False, atol=2e-3)


def test_the_kept_files_hold_every_step():
    text = json.dumps([encode(load_model(path), lambda _: "") for path in MODELS])
    assert [name for name in STEPS if f'"step": "{name}"' not in text] == []


def retune(monkeypatch):
    for kind in (
        Registration,
        Novelty,
        TableEncoder,
        BandAutoregression,
        ShiftMatchedClassifier,
        EnsembleClassifier,
        EnsembleRegressor,
    ):
        for name in dir(kind):
            if name.isupper() and isinstance(value := getattr(kind, name), int | float):
                other = min(value // 2, 50) if isinstance(value, int) else 3 * value
                monkeypatch.setattr(kind, name, other)
    for name, view in VIEWS.items():
        monkeypatch.setitem(VIEWS, name, replace(view, knots=3, pooling=2))
    for name in kernel_ridge.WIDTHS:
        monkeypatch.setitem(kernel_ridge.WIDTHS, name, 7.0)


@pytest.mark.parametrize("recipe", ["ensemble", "ar-matched"])
def test_retuning_constants_changes_new_models_and_no_saved_one(recipe, tmp_path, monkeypatch):
    model, X = saved(tmp_path / "m", traces(), recipe)
    before = model.outputs(X)
    retune(monkeypatch)
    assert np.array_equal(load_model(tmp_path / "m").outputs(X), before)
    assert not np.allclose(saved(tmp_path / "new", traces(), recipe)[0].outputs(X), before, 0.01)
    for path in MODELS:
        load_model(path)  # which repeats the probe


def test_renaming_an_attribute_leaves_saved_models_as_they_are(tmp_path, monkeypatch):
    model, X = saved(tmp_path / "m", traces(), "ensemble")
    renamed = ModuleType(ensemble.__name__)
    monkeypatch.setitem(sys.modules, ensemble.__name__, renamed)
    exec(inspect.getsource(ensemble).replace("level_", "offset_"), vars(renamed))
    loaded = load_model(tmp_path / "m")
    assert hasattr(loaded.steps[-1], "offset_")
    assert np.array_equal(loaded.outputs(X), model.outputs(X))
    assert hasattr(load_model(KEPT / "models-1/traces-ensemble.inoculum").steps[-1], "offset_")


@pytest.mark.parametrize("novelty", ["version", "step"])
def test_a_step_from_a_later_release_asks_for_an_upgrade(novelty, tmp_path):
    with pytest.MonkeyPatch.context() as later:
        if novelty == "version":
            later.setattr(Registration.STORED, "version", Registration.STORED.version + 1)
        else:
            later.setitem(NAMES, f"inoculum.{STEPS['registration']}", "not-yet-invented")
        saved(tmp_path / "m", traces(), "pls-da")
    with pytest.raises(inoculum.InputError, match="Upgrade"):
        load_model(tmp_path / "m")


def rewritten(path, change, **how):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with ZipFile(path, "w", **how) as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def in_arrays(change):
    return lambda name, data: change(np.load(io.BytesIO(data))) if name.endswith("npy") else data


CHANGES = {
    "pickle": in_arrays(lambda _: as_npy(np.array([Touch()]))),
    "other numbers": in_arrays(lambda a: as_npy(a[::-1] if a.dtype.kind == "f" else a)),
    "looping trees": in_arrays(lambda a: as_npy(a * 0 if a.dtype.kind == "i" else a)),
    "unknown step": lambda _, data: data.replace(b'"log-min-max"', b'"os:system"'),
    "special attribute": lambda _, data: data.replace(b'"span"', b'"__class__"'),
    "other class names": lambda _, data: data.replace(b'"class 0"', b'"class 9"'),
    "called format 1": lambda _, data: data.replace(b'"format_version": 2', b'"format_version": 1'),
    "cut short": lambda _, data: data[: len(data) // 2],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_file_is_refused_and_runs_nothing(change, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "m", traces(), "pca-forest")
    rewritten(tmp_path / "m", CHANGES[change])
    with pytest.raises(inoculum.InputError, match="damaged"):
        load_model(tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_compressed_members_are_refused_unread(tmp_path):
    saved(tmp_path / "m", traces(), "pls-da")
    rewritten(tmp_path / "m", lambda _, data: data, compression=ZIP_DEFLATED)
    with pytest.raises(inoculum.InputError, match="packed again"):
        load_model(tmp_path / "m")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(inoculum.InputError, match="Upgrade"):
        load_model(tmp_path / "m")
