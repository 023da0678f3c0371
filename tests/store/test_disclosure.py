"""Attempts of someone who receives a model file to get its simulated training samples back."""

import io
import itertools
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from scipy.linalg import orth
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize
from studies import saved, table, traces, with_columns

from inoculum.core.disclosure import pools
from inoculum.models import PCAForestClassifier, PCAForestRegressor
from inoculum.models.recipe import transformed
from inoculum.store import load_model


def arrays_in(path):
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return [np.load(io.BytesIO(archive.read(name))) for name in names]


def vectors_in(path, length):
    """For each array, whatever in it is as long as a sample."""
    return [
        np.moveaxis(array, array.shape.index(length), -1).reshape(-1, length).astype(float)
        for array in arrays_in(path)
        if length in array.shape
    ]


def with_own_peaks(seed):
    """A peak that only one record has makes it a vertex, by which full mixtures are undone."""
    records = traces(groups=6, seed=seed)
    values = records.values.copy()
    values[np.arange(24), 8 * np.arange(24) + 3 * seed] += 12
    return replace(records, values=values)


@pytest.mark.parametrize(
    ("recipe", "target"),
    [
        ("ensemble", "label"),
        ("ensemble+registered-draws", "label"),
        ("pls-da", "label"),
        ("unmixing", "label"),
        ("pls", "dose"),
        ("pca-forest", "dose"),
        ("pca-forest+latent-gaussian", "label"),
    ],
)
def test_no_array_holds_a_record_or_can_be_mixed_into_one(recipe, target, tmp_path):
    records = with_own_peaks(0)
    if target == "dose":
        records = with_columns(records, label=records.values[:, 70].astype(str))
    if recipe == "unmixing":
        records = with_columns(records, label=["a", "a+b", "b", "b"] * 6)
    model, X = saved(tmp_path / "m", records, recipe, target=target)
    X = np.vstack([X, with_own_peaks(1).values])  # the training records, then strangers
    aligned = transformed(model.novelty[:-1], X)
    forms = [X, aligned, transformed(model.steps[:-1], X), model.novelty[-1]._features(aligned)]
    stored = vectors_in(tmp_path / "m", 200)
    for form, vectors in itertools.product(forms, [*stored, np.vstack(stored)]):
        # The best mixture of all, which only someone who knew the record could find.
        vectors = np.vstack([vectors, form[:24].mean(axis=0)])
        span = orth(normalize(vectors).T, 1e-5)
        known, unknown = np.linalg.norm(form - form @ span @ span.T, axis=1).reshape(2, 24)
        assert known.min() > 0.4 * unknown.min()


def wide_table():
    rng = np.random.default_rng(0)
    rows = table(8).drop(columns=["sugar", "salt"])
    rows[[f"ester {n}" for n in range(9)]] = rng.normal(10, 1, (40, 9))
    return rows.assign(cook=["Ada Byron", *rng.choice(["Marie", "Louis"], 39)])


@pytest.mark.parametrize("recipe", ["ensemble", "ensemble+trees", "pls", "forest"])
def test_no_stored_vector_lies_near_a_row_and_no_name_is_spelled(recipe, tmp_path):
    rows = wide_table()
    model, X = saved(tmp_path / "m", rows, recipe, target="acid")
    encoded = model.steps[0].transform(X)
    stored = np.vstack(vectors_in(tmp_path / "m", encoded.shape[1]))
    stored[np.isinf(stored)] = 0  # the unit of a column that a view leaves out
    likeness = 1 - cdist(encoded, stored, "correlation")
    assert np.nanmax(np.abs(likeness)) < 0.96
    document = ZipFile(tmp_path / "m").read("model.json").decode()
    texts = ["Ada", "Marie", "B3", *(str(value)[:9] for value in rows["ester 0"])]
    assert [text for text in texts if text in document] == []
    assert np.array_equal(load_model(tmp_path / "m").outputs(X), model.outputs(X))


def test_the_imputer_does_not_fill_in_the_one_row_that_has_a_rare_level(tmp_path):
    _, X = saved(tmp_path / "m", wide_table(), "pls", target="acid")
    asked = X[:1].copy()
    asked[X.select_dtypes("number").columns] = np.nan
    encoder = load_model(tmp_path / "m").steps[0]
    with_name, without = (encoder.transform(asked.assign(cook=name)) for name in ("Ada Byron", "?"))
    assert with_name[0, :10] == pytest.approx(without[0, :10], abs=1e-6)


def leaf_boxes(nodes, width):
    """Each leaf's value, with the least and largest inputs that reach it."""
    low, high = np.full((2, len(nodes["feature"]), width), [[[-np.inf]], [[np.inf]]])
    for node, (left, right) in enumerate(nodes["children"]):
        if left >= 0:
            low[[left, right]], high[[left, right]] = low[node], high[node]
            high[left, nodes["feature"][node]] = nodes["threshold"][node]
            low[right, nodes["feature"][node]] = nodes["threshold"][node]
    leaves = nodes["children"][:, 0] < 0
    return nodes["value"][leaves, 0], low[leaves], high[leaves]


def test_leaves_of_one_value_do_not_close_in_on_a_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    y = X[:, 0] + rng.normal(size=60)
    values, low, high = leaf_boxes(PCAForestRegressor(None, 0, shareable=True).fit(X, y).nodes_, 5)
    alike = values == np.unique(values)[:, None]
    low, high = (
        np.array([low[at].max(axis=0) for at in alike]).clip(-2),
        np.array([high[at].min(axis=0) for at in alike]).clip(None, 2),
    )
    guesses = ((low + high) / 2)[(low < high).all(axis=1)]
    strangers = rng.normal(size=(500, 5))
    known, unknown = (np.median(cdist(rows, guesses).min(axis=1)) for rows in (X, strangers))
    assert known > 0.75 * unknown


@pytest.mark.parametrize("kind", [PCAForestClassifier, PCAForestRegressor])
def test_a_forest_has_too_few_thresholds_to_solve_for_a_column(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    nodes = kind(None, 0, shareable=True).fit(X, rng.integers(2, size=60)).nodes_
    assert len(np.unique(nodes["threshold"][nodes["feature"] == 0])) <= 20
    assert not nodes["value"][nodes["children"][:, 0] >= 0].any()


@pytest.mark.parametrize("count", [3, 5, 12, 14, 30])
def test_pools_hold_three_samples_or_more_and_never_just_replicates(count):
    rng = np.random.default_rng(0)
    groups = np.arange(count) // 3
    places = rng.normal(size=(10, 20))[groups] + rng.normal(0, 0.01, (count, 20))
    pool = pools(places, groups, np.zeros(count))
    assert np.bincount(pool).min() >= 3
    if count > 3:
        assert all(len(set(groups[pool == number])) > 1 for number in set(pool))
