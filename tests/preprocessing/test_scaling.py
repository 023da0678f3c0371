import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum.preprocessing.scaling import LogMinMax


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    return rng.normal(0, 2, (6, 40, 9)) + 3000 * (rng.random((6, 40, 9)) < 0.02)


@parametrize_with_checks([LogMinMax()])
def test_it_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)


def test_training_values_span_zero_to_one_in_their_order(records):
    scaled = LogMinMax().fit_transform(records).ravel()
    assert (scaled.min(), scaled.max()) == pytest.approx((0, 1))
    assert (np.argsort(scaled) == np.argsort(records.ravel())).all()


def test_values_far_outside_the_training_range_come_back(records):
    scale, wild = LogMinMax().fit(records), -50 * records
    np.testing.assert_allclose(scale.inverse_transform(scale.transform(wild)), wild, atol=1e-6)


def test_peaks_are_on_a_logarithmic_scale(records):
    peaks = np.broadcast_to(np.array([300.0, 3000, 30000])[:, None, None], (3, 40, 9))
    steps = np.diff(LogMinMax().fit(records).transform(peaks)[:, 0, 0])
    assert steps[0] == pytest.approx(steps[1], rel=1e-3)


def test_the_unit_of_intensity_does_not_matter(records):
    np.testing.assert_allclose(
        LogMinMax().fit_transform(records * 1e-6), LogMinMax().fit_transform(records), atol=1e-9
    )
