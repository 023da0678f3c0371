"""The neural methods on a GPU, against the same on the CPU. Skipped where there is none."""

import numpy as np
import pandas as pd
import pytest
from lab_tables import plain

import inoculum
from inoculum.features.autoencoders.double import NEURAL_STAGES, DoubleAutoencoder
from inoculum.io.records.netcdf import write_records
from inoculum.simulation.gcims import simulate_records
from inoculum.synthesis.tables.methods import GANS

torch = pytest.importorskip("torch")
GPU = str(torch.accelerator.current_accelerator(check_available=True))
pytestmark = pytest.mark.skipif(GPU == "None", reason="PyTorch finds no GPU")


def rebuilt(stage, device):
    tops = np.random.default_rng(0).uniform(8, 32, (100, 1, 12))
    X = np.exp(-(((np.arange(40)[:, None] - tops) / 3) ** 2)).astype(np.float32)
    coder = DoubleAutoencoder(4, stage, 60, device, random_state=0).fit(X[:80])
    return coder.inverse_transform(coder.transform(X[80:])) - X[80:]


@pytest.mark.parametrize("stage", NEURAL_STAGES)
def test_an_autoencoder_repeats_itself_and_errs_as_on_the_cpu(stage):
    errors = rebuilt(stage, GPU)
    np.testing.assert_array_equal(errors, rebuilt(stage, GPU))
    assert errors.var() == pytest.approx(rebuilt(stage, "cpu").var(), rel=0.02)


@pytest.mark.parametrize("method", GANS)
def test_a_gan_repeats_itself_and_learns_the_relation(method):
    first, again = (
        inoculum.synthesize(plain(), method=method, steps=200, device=GPU).frame for _ in range(2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert first["sugar"].corr(first["score"]) > 0.5  # 0.92 in the real rows


def test_a_model_that_was_trained_with_the_gpu_is_saved_and_used(tmp_path):
    study = tmp_path / "study.nc"
    write_records(simulate_records(batches=3, hours=2, classes=2), study)
    neural = {"autoencoder": "refined", "steps": 20, "device": GPU}
    trained = inoculum.train(study, tmp_path, recipe=["pca-forest+latent-gaussian"], **neural)
    calls = inoculum.predict(tmp_path / "model.inoculum", study).table
    assert trained.model.recipe == "pca-forest+latent-gaussian"
    assert set(calls["prediction"]) == set(trained.model.classes)
