import numpy as np
import pytest
import spectrum
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum import InputError
from inoculum.features.autoregressive import METHODS, Autoregression, coefficients, rebuilt, roots
from inoculum.features.band_autoregression import BandAutoregression, matched_distances
from inoculum.simulation.gc import simulate_traces

ORACLES = {"yule-walker": spectrum.aryule, "burg": spectrum.arburg, "covariance": spectrum.arcovar}


def peaks(*tops, points=1000):
    places = np.arange(points) / points
    return sum(1 / (1 + ((places - top) / 0.002) ** 2) ** 2 for top in tops)[None] + 0.01


@pytest.mark.parametrize("method", METHODS)
def test_coefficients_agree_with_the_spectrum_package(method):
    traces = simulate_traces(600, days=1).values[:2].astype(float)
    for trace, features in zip(
        traces, Autoregression(20, method).fit_transform(traces), strict=True
    ):
        expected = ORACLES[method](np.fft.ifft(trace), 20)[0]
        np.testing.assert_allclose(features, np.r_[expected.real, expected.imag], atol=1e-8, rtol=0)


@pytest.mark.parametrize("method", METHODS)
def test_a_known_process_is_recovered(method):
    poles = np.array([0.9 * np.exp(0.7j), 0.6 * np.exp(2j), 0.8 * np.exp(4j)])
    noise = np.random.default_rng(0).normal(size=(1, 100_000)).view(complex)
    filters = METHODS[method](lfilter([1], np.poly(poles), noise), 3)
    np.testing.assert_allclose(filters[0], np.poly(poles)[1:], atol=0.015)
    np.testing.assert_allclose(roots(filters)[0], poles, atol=0.015)


def test_roots_lie_at_the_peaks_in_order_of_time():
    features = Autoregression(3, "burg", "roots").fit_transform(peaks(0.8, 0.2, 0.45))[0]
    places = np.angle(features[:3] + 1j * features[3:]) / (2 * np.pi) % 1
    np.testing.assert_allclose(places, [0.2, 0.45, 0.8], atol=0.002)


def test_the_rebuilt_trace_has_its_peak_in_the_same_place():
    trace = peaks(0.3)
    assert rebuilt(trace, coefficients(trace, 20)).argmax() == 300


@pytest.mark.parametrize("method", METHODS)
def test_a_single_spike_gives_finite_features(method):
    assert np.isfinite(Autoregression(10, method).fit_transform(np.eye(100)[[0, 37]])).all()


@pytest.mark.parametrize("transformer", [Autoregression(), BandAutoregression()])
def test_flat_broken_and_short_traces_are_refused(transformer):
    for trace, message in [(np.ones(1000), "2 of 2 is flat"), (np.full(1000, np.nan), "has gaps")]:
        with pytest.raises(InputError, match=message):
            transformer.fit(np.vstack([peaks(0.5), trace]))
    with pytest.raises(InputError, match="too short"):
        transformer.fit(peaks(0.5, points=50))


def test_one_band_solves_the_toeplitz_system_of_the_inverse_transform():
    trace = np.zeros((1, 1000))
    trace[0, [110, 430, 777]] = 3, 5, 1
    half_point = np.exp(1j * np.pi * np.arange(9) / 1000)
    lags = np.fft.ifft(trace[0] / trace.mean() + 0.3)[:9] * half_point
    features = BandAutoregression(1, 8).fit_transform(trace)
    np.testing.assert_allclose(features.view(complex)[0], -solve_toeplitz(lags[:8], lags[1:]), 1e-5)


def test_matching_undoes_a_shift_but_not_a_new_peak():
    tops = np.array([0.21, 0.41, 0.71])
    traces = np.vstack([peaks(*tops), peaks(*tops + 0.02), peaks(*tops, 0.55)])
    features = BandAutoregression(7).fit_transform(traces)
    plain, matched = (matched_distances(features[:1], features, 7, d)[0] for d in (0, 0.05))
    np.testing.assert_allclose(plain, np.square(features - features[0]).sum(axis=1), atol=1e-9)
    assert matched[1] < 0.05 * min(plain[1], matched[2])


@parametrize_with_checks([Autoregression(1), BandAutoregression(1, 1)])
def test_scikit_learn_accepts_the_transformers(estimator, check):
    check(estimator)
