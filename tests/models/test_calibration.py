import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from inoculum.models.calibration import Confidence
from inoculum.models.tasks import Classes, Numbers
from inoculum.training.calls import call_replicates


def scored(count, rng):
    scores = rng.normal(size=(count, 4))
    return scores, np.array([rng.choice(4, p=chances) for chances in softmax(2.5 * scores, axis=1)])


def test_calibration_recovers_a_known_temperature_and_sets_cover_new_samples():
    rng = np.random.default_rng(0)
    (scores, y), (new, truth) = scored(3000, rng), scored(3000, rng)
    confidence = Confidence.of_scores(scores[None], y)
    assert confidence.inverse_temperature == pytest.approx(2.5, rel=0.1)
    for coverage in (0.8, 0.95):
        covered = confidence.sets(new, coverage)[np.arange(3000), truth]
        assert covered.mean() == pytest.approx(coverage, abs=0.025)


def test_a_perfect_record_on_few_samples_does_not_claim_certainty():
    y = np.arange(10) % 2
    confidence = Confidence.of_scores(np.eye(2)[y][None], y)
    assert 0.9 < confidence.probabilities(np.eye(2)).max() < 0.97
    assert confidence.sets(np.eye(2), 0.99).all()


def test_intervals_have_the_quantile_of_the_errors():
    y = np.random.default_rng(0).normal(size=5000)
    confidence = Numbers().calibrate(np.zeros((1, 5000, 1)), y, np.arange(5000))
    assert confidence.tolerance(0.9) == pytest.approx(1.645, 0.04)


def test_a_class_whose_name_holds_the_separator_of_sets_is_counted_rightly():
    task, y = Classes(["a", "a | b", "b"]), np.arange(60) % 3
    confidence = Confidence.of_scores(np.eye(3)[y][None], y)
    calls = task.calls(np.eye(3)[[1, 1, 0]], confidence, 0.9).assign(label=["a | b", "a", "a"])
    assert task.allowed(calls).tolist() == [True, False, True]


def test_replicates_get_one_call_and_their_agreement():
    chances = np.array([0.9, 0.8, 0.4, 0.1, 0.9])
    calls = pd.DataFrame(
        {"prediction": list("aabba"), "p(a)": chances, "p(b)": 1 - chances, "unfamiliar": False}
    )
    sets = call_replicates(calls, pd.Series(["x", "x", "x", "y", ""]), ["a", "b"])
    assert sets[["group", "prediction", "agreement"]].to_numpy().tolist() == [
        ["x", "a", 0.667],
        ["y", "b", 1.0],
    ]
