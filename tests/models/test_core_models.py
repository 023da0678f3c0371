import gc
import weakref

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum import InputError, features, models, preprocessing
from inoculum.core.linear import principal_components
from inoculum.models import ensemble, kernel_ridge
from inoculum.models.ensemble import EnsembleClassifier, EnsembleRegressor
from inoculum.models.pca_forest import (
    PCAForestClassifier,
    PCAForestRegressor,
)
from inoculum.models.pls import PLSClassifier, PLSRegressor
from inoculum.models.recipe import fit_steps
from inoculum.models.samples import Samples
from inoculum.models.trees import mean_leaf_value, node_arrays, random_forest
from inoculum.preprocessing.registration import Registration


@parametrize_with_checks(
    [
        EnsembleClassifier(),
        EnsembleRegressor(),
        PCAForestClassifier(random_state=0),
        PCAForestRegressor(random_state=0),
        PLSClassifier(),
        PLSRegressor(),
        Registration(),
    ]
)
def test_estimators_pass_scikit_learns_checks(estimator, check):
    check(estimator)


PUBLIC = [
    getattr(package, name)
    for package in (models, features, preprocessing)
    for name in package.__all__
    if hasattr(getattr(package, name), "fit")
]


@pytest.mark.parametrize("kind", PUBLIC)
def test_every_parameter_is_described_and_a_senseless_value_is_refused(kind):
    X, y = np.random.default_rng(0).normal(size=(12, 300)), np.arange(12) % 2
    for name in kind().get_params():
        assert f"    {name}: " in kind.__doc__
        for value in (-1, "many") if name != "random_state" else ():
            with pytest.raises(InputError):
                kind(**{name: value}).fit(X, y)


def test_the_log_view_learns_a_product_of_skewed_columns():
    X = np.random.default_rng(0).lognormal(0, 1.2, (400, 6)) * [1, 100, 1e-3, 5, 5, 5]
    scores, y = (X - X.mean(axis=0)) / X.std(axis=0), np.log(X[:, 0] * X[:, 1] / X[:, 2])
    plain, logs = (
        EnsembleRegressor([view]).fit(scores[:60], y[:60]).score(scores[60:], y[60:])
        for view in ("plain", "log")
    )
    assert 1 - logs < (1 - plain) / 2


def test_rings_are_told_apart_beside_a_far_larger_nuisance():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    angles = rng.uniform(0, 2 * np.pi, 400)
    rings = (1 + y[:, None]) * np.c_[np.cos(angles), np.sin(angles)]
    X = np.c_[rings, rng.normal(0, 10, (400, 2))] @ np.linalg.qr(rng.normal(size=(30, 4)))[0].T
    assert EnsembleClassifier(["plain"]).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9


@pytest.mark.parametrize("columns", [8, 200])
def test_pls_equals_scikit_learns(columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 6)) @ rng.normal(size=(6, columns)) + rng.normal(size=(40, columns))
    y = X[:, :3].argmax(axis=1)
    ours = PLSClassifier().fit(X, y)
    theirs = PLSRegression(ours.components_, scale=False, tol=1e-20, max_iter=5000)
    assert ours.components_ > 1
    assert ours.outputs(X) == pytest.approx(theirs.fit(X, np.eye(3)[y]).predict(X), abs=1e-6)


@pytest.mark.parametrize("shape", [(30, 5000), (200, 30)])
def test_principal_components_equal_scikit_learns(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 100, shape[1])
    axes, shares, scores = principal_components(X, 0.9)
    theirs = PCA(0.9, svd_solver="full").fit(X)
    assert np.abs(axes) == pytest.approx(np.abs(theirs.components_), abs=1e-8)
    assert scores == pytest.approx((X - X.mean(axis=0)) @ axes.T)
    assert shares == pytest.approx(theirs.explained_variance_ratio_)


def test_node_arrays_answer_as_the_forest_does():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 80, 5))
    forest = RandomForestClassifier(20, random_state=0).fit(X, rng.integers(3, size=80))
    nodes = node_arrays([tree.tree_ for tree in forest])
    assert mean_leaf_value(nodes, new) == pytest.approx(forest.predict_proba(new))
    forest = RandomForestRegressor(20, random_state=0).fit(X, X[:, 0])
    nodes = node_arrays([tree.tree_ for tree in forest])
    assert mean_leaf_value(nodes, new)[:, 0] == pytest.approx(forest.predict(new))


def test_the_forest_differs_from_scikit_learns_only_as_another_seed_does():
    X, new = np.random.default_rng(0).normal(size=(2, 150, 9))
    y = np.digitize(X[:, 0] + X[:, 1] ** 2, [0, 1.5])
    first, second = (
        RandomForestClassifier(random_state=seed).fit(X, y).predict_proba(new) for seed in (0, 1)
    )
    ours = mean_leaf_value(random_forest(X, np.eye(3)[y], 0, max_features="sqrt"), new)
    assert np.abs(ours - first).mean() < 1.15 * np.abs(second - first).mean()


def test_closed_form_held_out_outputs_equal_refits():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(30, 50)), rng.normal(size=(30, 2))
    gram, weights, groups = X @ X.T / 50, rng.uniform(0.5, 2, 30), rng.integers(7, size=30)
    ours = kernel_ridge.held_out_outputs(gram, targets, weights, groups)[6]
    for group in np.unique(groups):
        out = groups == group
        ridge = KernelRidge(alpha=kernel_ridge.PENALTIES[6], kernel="precomputed")
        ridge.fit(gram[~out][:, ~out], targets[~out], weights[~out])
        assert ours[out] == pytest.approx(ridge.predict(gram[out][:, ~out]))


def test_an_ensemble_with_fewer_centres_than_samples_still_learns_a_curve(monkeypatch):
    monkeypatch.setattr(ensemble, "MAX_CENTRES", 40)
    monkeypatch.setattr(ensemble, "MAX_SPANNING", 40)
    monkeypatch.setattr(ensemble, "MAX_TUNING", 60)
    X, new = np.random.default_rng(0).uniform(-2, 2, (2, 500, 2))
    model = EnsembleRegressor(views=["plain"]).fit(X, np.sin(X).sum(axis=1))
    assert len(model.centres_) == 40
    assert model.score(new, np.sin(new).sum(axis=1)) > 0.99


def test_pls_on_a_large_problem_still_recovers_a_known_amount():
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=(2200, 5))
    X = amounts @ rng.normal(size=(5, 2010)) + rng.normal(size=(2200, 2010))
    assert PLSRegressor().fit(X[:2010], amounts[:2010, 0]).score(X[2010:], amounts[2010:, 0]) > 0.99


def test_the_ensemble_finds_the_one_column_that_matters_among_noisy_ones():
    X, new = np.random.default_rng(0).normal(size=(2, 80, 150))
    ridge = max(KernelRidge(alpha=a).fit(X, X[:, 7]).score(new, new[:, 7]) for a in (0.01, 1, 100))
    model = EnsembleRegressor(views=["plain"]).fit(X, X[:, 7])
    assert ridge < 0.6
    assert model.score(new, new[:, 7]) > 0.9


def test_focus_spreads_to_neighbours_in_a_signal_and_not_in_a_table():
    X = np.random.default_rng(0).normal(size=(150, 400))

    def lift_beside_the_marker(views):
        model = EnsembleRegressor(views=views).fit(X, X[:, 200])
        factor = model.views_[max(model.members_, key=lambda each: each.share).view]["factor"]
        assert factor[200] > 3 * np.median(factor)
        return factor[[199, 201]].min() / factor[200]

    assert lift_beside_the_marker(["plain", "band"]) > 0.8
    assert lift_beside_the_marker(["plain"]) < 0.2


def test_the_penalty_path_equals_refits():
    X, targets = np.random.default_rng(0).normal(size=(2, 30, 8))
    gram, weights = X @ X.T, np.linspace(0.5, 2, 20)
    ours = kernel_ridge.path(gram[:20, :20], targets[:20], weights, gram[20:, :20])[6]
    ridge = KernelRidge(alpha=kernel_ridge.PENALTIES[6]).fit(X[:20], targets[:20], weights)
    assert ours == pytest.approx(ridge.predict(X[20:]))


def test_a_warm_start_on_synthetic_samples_equals_a_fresh_fit():
    X = np.random.default_rng(0).normal(size=(60, 40))
    y, made = np.arange(60) % 2, np.arange(60) >= 40
    warm = EnsembleClassifier(warm_start=True).fit(X[~made], y[~made]).fit(X, y, synthetic=made)
    assert np.array_equal(
        warm.outputs(X), EnsembleClassifier().fit(X, y, synthetic=made).outputs(X)
    )


def test_fitting_leaves_no_cycle_that_holds_the_samples():
    X = np.random.default_rng(0).normal(size=(12, 300))
    held = weakref.ref(X)
    gc.disable()
    try:
        fit_steps(
            [Registration(), PLSClassifier()], Samples.real(X, np.arange(12) % 2, np.arange(12))
        )
        del X
        assert held() is None
    finally:
        gc.enable()
