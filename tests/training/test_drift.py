"""Models that last: drift is told, the right samples are labelled, and new ones count more."""

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum.models.samples import Samples
from inoculum.training.weighting import _odd_tail


def batches(count, seed, shift=0.0):
    """Four samples each, of both classes. A `shift` moves the marker and three other columns."""
    rng, batch = np.random.default_rng(seed), np.repeat(np.arange(count), 4)
    is_sour = np.resize([False, True], len(batch))
    values = rng.normal(size=(len(batch), 8)) + rng.normal(0, 0.3, (count, 8))[batch]
    values[:, 0] += 4 * is_sour
    values[:, :4] += shift
    rows = pd.DataFrame(values).add_prefix("peak ")
    names = [f"B{seed}x{number}" for number in batch]
    return rows.assign(batch=names, label=np.where(is_sour, "sour", "sweet"))


def trained(*tables):
    return inoculum.train(list(tables), recipe="ensemble", jobs=1)


@pytest.fixture(scope="module")
def model():
    return trained(batches(30, 0)).model


def test_a_shifted_set_has_drifted_and_fresh_ones_seldom_have(model):
    def drifted(seed, shift):
        return inoculum.predict(model, batches(5, seed, shift)).drift.drifted

    assert sum(drifted(seed, 0) for seed in range(1, 13)) <= 2
    assert all(drifted(seed, 3) for seed in range(1, 4))


def test_too_few_samples_are_not_tested_for_drift(model):
    assert inoculum.predict(model, batches(1, 1, 3)).drift is None


def test_unlabelled_samples_of_the_new_conditions_are_to_be_labelled_first(model):
    rows = pd.concat([batches(5, 1), batches(5, 2, 3)], ignore_index=True)
    rows.loc[4:, "label"] = None
    ranks = inoculum.predict(model, rows).table["label_next"]
    assert sorted(ranks) == list(range(1, 41))
    assert ranks[:4].min() == 37
    assert (ranks[20:] <= 6).sum() >= 4


def test_a_few_new_labels_count_more_and_win_back_the_accuracy(model):
    renewed, fresh = trained(batches(30, 0), batches(3, 1, 3)), batches(25, 2, 3)
    assert any("times" in note for note in renewed.results["notes"])
    before, after = (inoculum.predict(x, fresh).score["accuracy"] for x in (model, renewed.model))
    assert after > max(0.85, before + 0.1)


@pytest.mark.parametrize(("rise", "least", "most"), [(0, 0, 3), (8, 17, 20)])
def test_errors_that_whole_batches_share_are_no_new_condition(rise, least, most):
    groups, found = np.repeat(np.arange(40), 20), 0
    samples = Samples.real(np.zeros((800, 1)), np.arange(800) % 2, groups, ["a", "b"])
    for rng in map(np.random.default_rng, range(20)):
        errors = rng.normal(size=40)[groups] + rng.normal(size=800) + rise * (groups >= 34)
        found += _odd_tail(samples, np.arange(800), errors) is not None
    assert least <= found <= most
