import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d, median_filter

from inoculum.fidelity.records.likeness import above_background, measure_fidelity
from inoculum.fidelity.records.reconstruction import noise_floor
from inoculum.fidelity.records.usefulness import measure_usefulness
from inoculum.models.samples import Samples
from inoculum.synthesis.methods import record_sampler

TOPS = np.arange(30, 300, 48)


def traces(seed, small=30, spread=0.2, count=40):
    rng = np.random.default_rng(seed)
    heights = np.tile([small, 800], 3) * rng.lognormal(0, spread, (count, 6))
    shapes = np.exp(-(((np.arange(300) - TOPS[:, None]) / 4) ** 2) / 2)
    return heights @ shapes + rng.normal(0, 1, (count, 300))


def fidelity(made, spread=0.2):
    real, made = (
        Samples.real(X, np.arange(40) % 2, np.arange(40)) for X in (traces(0, spread=spread), made)
    )
    return measure_fidelity(real, made, True, 0)[0]


def test_more_records_of_the_same_kind_score_ideally():
    fresh = fidelity(traces(2))
    assert fresh.detection_auc == pytest.approx(0.5, abs=0.2)
    assert fresh.near_copies == 0
    assert fresh.small_peaks == 6
    ratios = [fresh.spread_ratio, fresh.noise_ratio, fresh.ghost_dip_ratio, fresh.small_peak_recall]
    assert ratios == pytest.approx([1] * 4, abs=0.12)


def test_copies_are_found_although_they_have_more_noise():
    noisy = traces(0, spread=1) + np.random.default_rng(9).normal(0, 0.2, (40, 300))
    assert fidelity(noisy, spread=1).near_copies > 0.8


def test_shifted_copies_lie_nearer_than_new_records():
    shifted, new = np.roll(traces(0, spread=1), 5, axis=1), traces(1, spread=1)
    assert fidelity(shifted, spread=1).nearness < 0.75 * fidelity(new, spread=1).nearness


def test_shifted_and_warped_copies_count_as_copies_and_new_records_do_not():
    real = traces(0, spread=1)
    warped = record_sampler("warp").fit(real, np.arange(40) % 2).sample(np.arange(40))[0]
    for copies in (np.roll(real, 5, axis=1), warped):
        assert fidelity(copies, spread=1).near_copies > 0.7
    assert fidelity(traces(1, spread=1), spread=1).near_copies == 0


def test_lost_peaks_and_smoothed_noise_are_found():
    poor = fidelity(gaussian_filter1d(traces(1, small=5), 1))
    assert poor.small_peak_recall == 0
    assert poor.noise_ratio < 0.7
    assert poor.detection_auc > 0.95


def test_dips_and_too_wide_a_spread_are_found():
    X = traces(1, spread=1)
    X[:, 52] -= 40
    poor = fidelity(X)
    assert poor.ghost_dip_ratio > 2
    assert poor.spread_ratio > 1.5


def test_the_running_median_equals_scipys():
    record = np.random.default_rng(0).normal(size=(100, 7))
    np.testing.assert_allclose(above_background(record), record - median_filter(record, (11, 1)))


def test_the_noise_floor_is_the_variance_of_the_noise():
    X = traces(0)
    assert noise_floor(X) == pytest.approx(1, abs=0.1)
    spectra = X[..., None] + np.random.default_rng(1).normal(0, 2, (40, 300, 9))
    assert noise_floor(spectra) == pytest.approx(4, rel=0.1)


def test_on_pure_noise_only_the_leaky_score_beats_chance():
    rng = np.random.default_rng(0)
    real = Samples.real(rng.normal(size=(40, 300)), np.arange(40) % 2, np.arange(40) // 2)
    sampler = record_sampler("latent-gaussian")
    made = Samples.real(*sampler.fit(real.X, real.y).sample(np.arange(40)), np.arange(40))
    use = measure_usefulness(real, made, sampler, 0)
    assert use.as_given.low > 0.5
    assert use.synthetic.low < 0.5 < use.synthetic.high
    assert use.gain.verdict == "unclear"


def test_records_of_one_class_are_not_detected_by_their_class_alone():
    X = np.vstack([traces(0), traces(1, small=300)])
    real = Samples.real(X, np.arange(80) // 40, np.arange(80))
    fresh = Samples.real(traces(2), np.zeros(40, int), np.arange(40))
    assert measure_fidelity(real, fresh, False, 0)[0].detection_auc < 0.7
