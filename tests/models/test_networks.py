import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum.models import rbf
from inoculum.models.bpnn import BPNNClassifier
from inoculum.models.rbf_pca import RBFPCAClassifier
from inoculum.models.rbf_plsr import RBFPLSRClassifier
from inoculum.models.shift_matched import ShiftMatchedClassifier

RNG = np.random.default_rng(0)
Y = np.arange(45) % 3
X, NEW = RNG.normal(size=(45, 4)) + np.eye(4)[Y], RNG.normal(size=(10, 4))


def expected_outputs(regressor, width):
    nodes, new = (rbf_kernel(rows, X, gamma=1 / (2 * width**2)) for rows in (X, NEW))
    return 1 - np.abs(1 - regressor.fit(nodes, np.eye(3)[Y]).predict(new))


def test_rbf_pca_equals_principal_component_regression_on_the_nodes():
    expected = expected_outputs(make_pipeline(PCA(0.995), LinearRegression()), 1.5)
    np.testing.assert_allclose(RBFPCAClassifier(1.5).fit(X, Y).outputs(NEW), expected, atol=1e-8)


def test_rbf_plsr_equals_nipals_stopped_by_the_ratio():
    nodes = rbf_kernel(X, gamma=1 / (2 * 1.5**2))
    settings = {"scale": False, "tol": 1e-22, "max_iter": 20_000}
    full = PLSRegression(20, **settings).fit(nodes, np.eye(3)[Y])
    covariances = np.square(full.x_scores_).sum(axis=0) * np.linalg.norm(full.y_loadings_, axis=0)
    count = int(np.argmax(covariances < 0.01 * covariances.cumsum()))
    assert count > 3
    outputs = RBFPLSRClassifier(1.5, ratio=0.01).fit(X, Y).outputs(NEW)
    expected = expected_outputs(PLSRegression(count, **settings), 1.5)
    np.testing.assert_allclose(outputs, expected, atol=1e-6)


@pytest.mark.parametrize(
    "model", [RBFPCAClassifier(), RBFPLSRClassifier(), BPNNClassifier(random_state=0)]
)
def test_networks_learn_what_no_line_separates(model):
    rings, labels = make_circles(200, noise=0.08, factor=0.4, random_state=0)
    assert model.fit(rings[:120], labels[:120]).score(rings[120:], labels[120:]) > 0.93


def test_synthetic_samples_have_no_say_in_the_width():
    marks = np.arange(90) >= 45
    model = RBFPCAClassifier().fit(np.vstack([X, X + 0.01]), np.r_[Y, Y], synthetic=marks)
    assert model.width_ == pytest.approx(RBFPCAClassifier().fit(X, Y).width_)


def test_many_samples_share_a_limited_number_of_centres(monkeypatch):
    monkeypatch.setattr(rbf, "MOST_CENTRES", 40)
    monkeypatch.setattr(rbf, "MOST_TUNING_SAMPLES", 30)
    rings, labels = make_circles(200, noise=0.08, factor=0.4, random_state=0)
    model = RBFPLSRClassifier().fit(rings, labels)
    assert (len(model.centres_), model.score(rings, labels) > 0.95) == (40, True)


@parametrize_with_checks(
    [
        RBFPCAClassifier(),
        RBFPLSRClassifier(),
        BPNNClassifier(starts=1),
        ShiftMatchedClassifier(bands=1),
    ]
)
def test_scikit_learn_accepts_the_networks(estimator, check):
    check(estimator)
