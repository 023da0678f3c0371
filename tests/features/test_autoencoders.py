import sys

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from inoculum import InputError
from inoculum.core import linear
from inoculum.features.autoencoders.double import DoubleAutoencoder, validation_records


def moving_peaks(count, seed, columns=6):
    """Each column is one peak at a random place: one number, which no linear latent can hold."""
    rng = np.random.default_rng(seed)
    tops = rng.uniform(8, 32, (count, 1, columns))
    return np.exp(-(((np.arange(40)[:, None] - tops) / 3) ** 2)).astype(np.float32)


def error(coder, X):
    return np.mean((coder.inverse_transform(coder.transform(X)) - X) ** 2)


@parametrize_with_checks([DoubleAutoencoder(2)])
def test_it_is_a_scikit_learn_transformer(estimator, check):
    check(estimator)


def test_linear_stages_equal_pca_of_the_columns_then_of_the_rows():
    X = np.random.default_rng(0).normal(size=(7, 20, 12)).cumsum(axis=1).cumsum(axis=2)
    first, second = PCA(4), PCA(4)
    rows = first.fit_transform(X.mT.reshape(-1, 20)).reshape(7, 12, 4).mT.reshape(-1, 12)
    # A component's sign is arbitrary, and it moves the mean of the rows.
    coder = DoubleAutoencoder(4).fit(X)
    signs = np.sign(np.sum(coder.stages_[0].axes * first.components_, axis=1))
    flips = np.tile(signs, 7)[:, None]
    rebuilt = flips * second.inverse_transform(second.fit_transform(flips * rows))
    expected = first.inverse_transform(rebuilt.reshape(7, 4, 12).mT.reshape(-1, 4))

    assert coder.transform(X).shape == (7, 16)
    np.testing.assert_allclose(
        coder.inverse_transform(coder.transform(X)), expected.reshape(7, 12, 20).mT, atol=1e-8
    )


@pytest.mark.parametrize("exact_up_to", [5, 1000])
def test_few_long_traces_get_their_principal_components(exact_up_to, monkeypatch):
    monkeypatch.setattr(linear, "EXACT_AXES_UP_TO", exact_up_to)
    X = np.random.default_rng(0).normal(size=(12, 300)).cumsum(axis=1)
    pca, coder = PCA(3).fit(X), DoubleAutoencoder(3).fit(X)
    np.testing.assert_allclose(
        coder.inverse_transform(coder.transform(X)), pca.inverse_transform(pca.transform(X))
    )


def test_a_latent_larger_than_the_record_loses_nothing():
    X = moving_peaks(10, 0)
    assert error(DoubleAutoencoder(128).fit(X), X) < 1e-10


def test_validation_takes_about_15_percent_in_whole_groups():
    groups = np.repeat(np.arange(20), 3)
    held = validation_records(60, groups, seed=1)
    assert held.sum() == 9
    assert not set(groups[held]) & set(groups[~held])


@pytest.mark.parametrize("stage", ["refined", "transformer"])
def test_neural_stages_follow_a_curve_that_a_linear_one_cannot(stage):
    known, unseen = moving_peaks(600, 0, 1)[..., 0], moving_peaks(50, 1, 1)[..., 0]
    coder = DoubleAutoencoder(2, stage, steps=120, random_state=0).fit(known)
    assert coder.stages_[0].steps == 120
    assert error(coder, unseen) < 0.6 * error(DoubleAutoencoder(2).fit(known), unseen)


def test_the_refined_stage_starts_as_the_linear_one():
    X = moving_peaks(30, 0)
    refined = DoubleAutoencoder(3, "refined", steps=1, random_state=0).fit(X)
    assert error(refined, X) == pytest.approx(error(DoubleAutoencoder(3).fit(X), X), rel=1e-4)


def test_the_seed_alone_decides_a_transformer():
    import torch

    X, state = moving_peaks(12, 0), torch.get_rng_state()
    one, same, other = (
        DoubleAutoencoder(3, "transformer", 3, random_state=seed).fit_transform(X)
        for seed in (0, 0, 1)
    )
    assert one.shape == (12, 9)
    assert (one == same).all()
    assert not np.allclose(one, other)
    assert torch.equal(state, torch.get_rng_state())


def test_a_transformer_stops_early_when_validation_gets_no_better():
    from inoculum.features.autoencoders import transformer

    series = np.random.default_rng(0).normal(size=(24, 16)).astype(np.float32)
    series[12:] = series[:12].mean(axis=0) + 100 * series[12:]
    series[:12] *= 1e-3
    stage = transformer.fit_stage(series, np.arange(24) >= 12, 1, 10_000, "cpu", 0)
    assert transformer.STOPPING_EPOCHS <= stage.steps < transformer.EPOCHS


def test_a_quarter_of_the_flat_series_and_all_the_lively_ones_are_kept():
    from inoculum.features.autoencoders.transformer import undersample

    rng = np.random.default_rng(0)
    series = rng.normal(size=(4000, 20)) * np.repeat([0.01, 1], 2000)[:, None]
    kept = undersample(series, np.zeros(4000, bool), rng)
    assert kept[2000:].all()
    assert kept[:2000].mean() == pytest.approx(0.25, abs=0.03)


def test_an_absent_device_is_named():
    with pytest.raises(InputError, match=r"no device 'cuda:99'.*only cpu"):
        DoubleAutoencoder(stage="refined", device="cuda:99").check()


def test_without_pytorch_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install.*\[neural\]"):
        DoubleAutoencoder(stage="transformer").check()
