import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum import InputError
from inoculum.features.autoencoders.double import DoubleAutoencoder
from inoculum.fidelity.records.likeness import ghost_dip_ratio
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.synthesis.methods import METHODS, record_sampler
from inoculum.synthesis.record_sampler import deviation_weights
from inoculum.synthesis.registered_draws import RegisteredDraws
from inoculum.synthesis.tables.trees import TreeSampler

ROWS = np.arange(400)
TOPS = np.array([60, 130, 200, 270, 340])
every_method = pytest.mark.parametrize("method", METHODS)


def traces(count=24, drift=8.0, seed=0):
    """Five peaks that shift together. Class 1 has a taller third one, and the fourth is small."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 2
    heights = np.array([900, 400, 200, 25, 600]) * rng.lognormal(0, 0.1, (count, 5))
    heights[:, 2] *= 1 + 2 * y
    tops = TOPS + rng.uniform(-drift, drift, (count, 1))
    peaks = heights[..., None] * np.exp(-(((ROWS - tops[..., None]) / 3) ** 2) / 2)
    return (peaks.sum(axis=1) + rng.normal(0, 1, (count, 400))).astype(np.float32), y


def made(sampler, X, y):
    X_all, y_all = sampler.fit_resample(X, y)
    return X_all[len(X) :], y_all[len(X) :]


def height(X, peak):
    return X[:, TOPS[peak] - 20 : TOPS[peak] + 20].max(axis=1)


@parametrize_with_checks([kind(random_state=0) for kind in METHODS.values()])
def test_they_are_scikit_learn_estimators(estimator, check):
    check(estimator)


@every_method
def test_they_work_in_an_imbalanced_learn_pipeline(method):
    pipeline = make_pipeline(record_sampler(method), RidgeClassifier(1e4))
    assert pipeline.fit(*traces(drift=2)).score(*traces(drift=2, seed=1)) == 1


@every_method
def test_real_records_come_first_and_classes_keep_their_proportions(method):
    X, y = traces(12)
    X, y = X[..., None] * [1, 0.5, 0.1], np.array(["a"] * 8 + ["b"] * 3 + ["lone"])
    X_all, y_all = record_sampler(method).set_params(factor=2).fit_resample(X, y)
    np.testing.assert_array_equal(X_all[:12], X.astype(np.float32))
    assert list(y_all) == [*y, *np.repeat(y, 2)]
    assert np.isfinite(X_all).all()
    assert len(np.unique(X_all[y_all == "lone"], axis=0)) == 3


@every_method
def test_the_seed_alone_decides_the_records(method):
    one, same, other = (made(record_sampler(method, seed=seed), *traces())[0] for seed in (0, 0, 1))
    assert (one == same).all()
    assert not np.allclose(one, other)


@every_method
def test_masked_points_stay_masked_and_amounts_stay_positive(method):
    X, y = traces()
    X = np.abs(X)
    X[:, 120:140] = 0
    synthetic = made(record_sampler(method), X, y)[0]
    assert not synthetic[:, 120:140].any()
    assert synthetic.min() >= 0


@every_method
def test_a_numeric_target_follows_the_peak_that_sets_it(method):
    X, _ = traces(36, drift=1)
    amount = np.linspace(0.5, 2, 36)
    X[:, 40:80] *= amount[:, None]
    y = height(X, 0).astype(float)
    synthetic, targets = made(record_sampler(method), X, y)
    np.testing.assert_allclose(height(synthetic, 0), targets, rtol=0.15)


def test_mixed_rows_have_the_sample_covariance():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5, 8)) + 100
    deviations = deviation_weights(5, 200_000, rng) @ rows
    np.testing.assert_allclose(deviations.mean(axis=0), 0, atol=0.02)
    np.testing.assert_allclose(np.cov(deviations.T), np.cov(rows.T), atol=0.04)


def test_latent_draws_have_the_mean_and_covariance_of_their_class():
    rng = np.random.default_rng(0)
    # The extremes lie in a third class, so that no draw of the other two meets the range's ends.
    y = np.repeat([0, 1, 2], [6, 9, 2])
    X = rng.normal(0, 1, (17, 6, 5)) * (1 + y)[:, None, None] + 100 + 10 * y[:, None, None]
    X[15], X[16] = 10, 1000
    sampler = LatentGaussian(autoencoder=DoubleAutoencoder(2), random_state=0).fit(X, y)
    for label in (0, 1):
        drawn = sampler.sample(np.full(20_000, np.argmax(y == label)))[0]
        real, synthetic = (
            sampler.autoencoder_.transform(sampler.scale_.transform(part))
            for part in (X[y == label], drawn)
        )
        spread = real.std(axis=0).max()
        np.testing.assert_allclose(synthetic.mean(axis=0), real.mean(axis=0), atol=0.04 * spread)
        np.testing.assert_allclose(np.cov(synthetic.T), np.cov(real.T), atol=0.05 * spread**2)


def test_drawing_works_with_a_latent_of_128_by_128():
    X = np.random.default_rng(0).normal(size=(4, 140, 130))
    sampler = record_sampler(latent_size=128)
    assert made(sampler, X, [0, 0, 1, 1])[0].shape == X.shape
    assert sampler.latents_.shape == (4, 128 * 128)


def test_the_default_digs_no_dips_where_the_papers_gaussian_does():
    X, y = traces()
    default, paper = (
        ghost_dip_ratio(np.arcsinh(made(sampler, X + 30, y)[0] / 30), np.arcsinh(X / 30 + 1))
        for sampler in (RegisteredDraws(random_state=0), LatentGaussian(random_state=0))
    )
    assert default < 1.4 < paper


@pytest.mark.parametrize("method", ["registered-draws", "warp"])
def test_peaks_noise_and_drift_are_as_in_the_real_records(method):
    X, y = traces(60)
    synthetic, labels = made(record_sampler(method).set_params(factor=3), X, y)
    for peak, label in ((3, 0), (2, 0), (2, 1)):
        real = height(X[y == label], peak).mean()
        assert height(synthetic[labels == label], peak).mean() == pytest.approx(real, rel=0.12)
    assert synthetic[:, 5:35].std() == pytest.approx(1, abs=0.15)
    real_tops, new_tops = (part[:, 180:220].argmax(axis=1) for part in (X, synthetic))
    # Registration finds only about nine tenths of a shift.
    assert new_tops.std() == pytest.approx(real_tops.std(), rel=0.25)


def test_a_peak_that_few_records_have_stays_rare_and_tall():
    X = np.random.default_rng(0).normal(10, 1, (20, 100))
    X[:4, 50] += 1000
    sampler = RegisteredDraws(drifts=False, random_state=0).fit(X, np.zeros(20, int))
    heights = sampler.sample(np.tile(np.arange(20), 50))[0][:, 50]
    assert np.mean(heights > 100) == pytest.approx(0.2, abs=0.05)
    assert np.mean(heights > 500) > 0.1 and np.mean(heights < 15) > 0.65


def test_a_shift_that_belongs_to_the_class_is_not_taken_for_drift():
    X, y = traces(drift=1)
    X[y == 1] = np.roll(X[y == 1], 12, axis=1)
    synthetic, labels = made(RegisteredDraws(random_state=0), X, y)
    np.testing.assert_allclose(synthetic[:, :100].argmax(axis=1), TOPS[0] + 12 * labels, atol=3)


def test_a_steady_axis_is_never_warped():
    X, y = traces()
    X[:, 20] = 500 + np.arange(24)
    synthetic = made(RegisteredDraws(drifts=False, random_state=0), X, y)[0]
    assert (synthetic[:, 20] > 490).all()


every_sampler = pytest.mark.parametrize("kind", [*METHODS.values(), TreeSampler])


@every_sampler
def test_labels_written_as_floats_stay_labels(kind):
    X, y = traces(12)
    targets = kind(random_state=0).fit_resample(X[:, 190:210], y.astype(float))[1]
    assert targets.dtype == float and np.bincount(targets.astype(int)).tolist() == [12, 12]
    assert set(targets) == {0.0, 1.0}


@pytest.mark.parametrize("kind", [RegisteredDraws, LatentGaussian, TreeSampler])
def test_whole_numbers_are_mixed_when_the_task_says_that_they_are_numbers(kind):
    y = np.arange(12) * 100
    targets = kind(random_state=0, task="numbers").fit_resample(traces(12)[0][:, 190:210], y)[1]
    assert not np.isin(targets[12:], y).all()


@every_sampler
@pytest.mark.parametrize("setting", [{"factor": -1}, {"factor": "2"}, {"task": "regression"}])
def test_a_bad_parameter_is_refused_by_name(kind, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        kind(**setting).fit(*traces(4))
