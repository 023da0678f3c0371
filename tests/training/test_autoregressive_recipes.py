import numpy as np
import pytest

from inoculum.models.recipe import fit_steps, outputs
from inoculum.models.samples import Samples
from inoculum.simulation.gc import simulate_traces
from inoculum.store.model_file import FORMAT_VERSION, _decode, encode
from inoculum.training.catalogue import AR_RECIPES


def samples(drift, seed):
    records = simulate_traces(drift=drift, seed=seed)
    labels, groups = (np.unique_inverse(records.samples[name])[1] for name in ("label", "group"))
    return Samples.real(records.values, labels, groups)


@pytest.mark.parametrize("name", AR_RECIPES)
def test_a_stored_recipe_tells_the_species_on_new_days(name):
    fitted, new = fit_steps(AR_RECIPES[name](0), samples(0.005, 0)), samples(0.005, 1)
    arrays = []
    stored = encode(fitted, lambda array: arrays.append(array) or len(arrays) - 1)
    scores = outputs(_decode(stored, arrays.__getitem__, FORMAT_VERSION), new.X, new.task)
    np.testing.assert_array_equal(scores, outputs(fitted, new.X, new.task))
    assert np.mean(scores.argmax(axis=1) == new.y) > 0.8


def test_matching_withstands_drift_that_plain_coefficients_do_not():
    known, new = samples(0.03, 0), samples(0.03, 1)
    plain, matched = (
        np.mean(
            outputs(fit_steps(AR_RECIPES[name](0), known), new.X, new.task).argmax(axis=1) == new.y
        )
        for name in ("ar-rbf-plsr", "ar-matched")
    )
    assert matched > max(plain, 0.85)
