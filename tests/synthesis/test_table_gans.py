import numpy as np
import pandas as pd
import pytest
from lab_tables import plain
from scipy.spatial.distance import cdist

import inoculum
from inoculum.data.roles import infer_roles
from inoculum.synthesis.tables.coding import encode
from inoculum.synthesis.tables.gan.mixtures import MixtureCode

torch = pytest.importorskip("torch")

from inoculum.synthesis.tables.gan import networks, training  # noqa: E402
from inoculum.synthesis.tables.gan.networks import gradient_penalty  # noqa: E402


def test_every_mode_of_a_ring_of_gaussians_is_recovered():
    angles = np.arange(8) * np.pi / 4
    modes = 2 * np.c_[np.cos(angles), np.sin(angles)]
    real = modes[np.arange(400) % 8] + np.random.default_rng(0).normal(0, 0.08, (400, 2))
    table = pd.DataFrame(real, columns=["a", "b"])
    made = inoculum.synthesize(table, method="tgan-skip-wgan-gp", steps=125, count=800).frame
    distances = cdist(made[["a", "b"]], modes)
    on_a_mode = distances.min(axis=1) < 0.3
    # Independent columns with the right marginals would put a third of the rows on a mode.
    assert on_a_mode.mean() > 0.85
    assert np.bincount(distances.argmin(axis=1)[on_a_mode], minlength=8).min() > 50


def test_decoding_inverts_the_encoding_within_two_deviations_of_a_component():
    coded = encode(plain(), infer_roles(plain()))
    code = MixtureCode(coded, np.random.default_rng(0))
    blocks = code.encode(coded.values)
    assert blocks.shape[1] == 2 + 3 + 3 * 6
    assert np.isclose(code.decode(blocks), coded.values).mean() > 0.98


def test_the_gradient_penalty_of_a_linear_critic_is_known():
    critic = torch.nn.Linear(2, 1)
    critic.weight.data = torch.tensor([[3.0, 4.0]])
    assert gradient_penalty(critic, torch.zeros(8, 2), torch.ones(8, 2)).item() == (5 - 1) ** 2


@pytest.mark.parametrize("skip", [False, True])
def test_only_the_skip_connection_takes_the_lstms_output_past_the_first_dense_layer(skip):
    generator = networks.Generator([1, 3], torch.tensor([0, 0.2, 0.3, 0.5]), skip)
    noise = torch.randn(16, networks.NOISE)
    for layer in generator.dense:
        torch.nn.init.zeros_(layer.weight)
    assert (generator(noise).std(dim=0) > 1e-4).tolist() == [skip] * 4
    torch.nn.init.zeros_(generator.from_noise.weight)
    assert generator(noise).std(dim=0).max() < 1e-4  # the noise has no way round the LSTM


def test_the_diversity_vector_shows_a_collapse():
    critic, varied = networks.Critic(4, layer_norm=True), torch.randn(16, networks.HIDDEN)
    assert critic.diversity(varied[:1].expand(16, -1)).min() > 0.99
    assert critic.diversity(varied).max() < 0.3


def test_training_stops_when_rows_no_longer_improve_and_keeps_the_best(monkeypatch):
    found = iter([0.5, 0.3, 0.2, 0.25, 0.21, 0.1])
    monkeypatch.setattr(training.Discrepancy, "__call__", lambda *_: next(found))
    monkeypatch.setattr(training, "CHECK_EVERY", 2)
    monkeypatch.setattr(training, "PATIENCE", 4)
    coded, cpu = encode(plain(30), infer_roles(plain(30))), torch.device("cpu")
    rng = np.random.default_rng(0)
    gan = training.trained_gan(coded, rng, skip=False, wasserstein=False, steps=None, device=cpu)
    assert gan.game.steps == 10
    assert "step 6 " in str(gan.notes[0])
    assert not torch.equal(gan.best.gates, gan.game.average.gates)


def test_a_seed_repeats_a_gan_and_leaves_the_global_generator_alone():
    state = torch.get_rng_state()
    first, again = (inoculum.synthesize(plain(9), method="tgan", steps=2).frame for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert torch.equal(state, torch.get_rng_state())


def test_an_absent_device_is_refused():
    with pytest.raises(inoculum.InputError, match="no device 'cuda:99'"):
        inoculum.synthesize(plain(), method="tgan", device="cuda:99")
