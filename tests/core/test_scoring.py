import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score

from inoculum.core.scoring import BalancedAccuracy, RSquared


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, scores, groups = (
        rng.choice(3, 60, p=[0.6, 0.3, 0.1]),
        rng.random((60, 3)),
        np.arange(60) // 4,
    )
    scoring = BalancedAccuracy(y, groups)
    expected = balanced_accuracy_score(y, scores.argmax(axis=1))
    assert scoring.value(scoring.contributions(scores[None])) == pytest.approx(expected)
    scoring = RSquared(scores[:, 0], groups)
    guesses = scores[:, :1] + 0.2 * scores[:, 1:2]
    expected = r2_score(scores[:, 0], guesses)
    assert scoring.value(scoring.contributions(guesses[None])) == pytest.approx(expected)


def test_repeats_and_copied_replicates_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    y, hits = np.arange(20) % 2, (rng.random((1, 20)) < 0.7).astype(float)
    once = BalancedAccuracy(y, np.arange(20)).estimate(hits)
    repeated = BalancedAccuracy(y, np.arange(20)).estimate(np.tile(hits, (50, 1)))
    copied = BalancedAccuracy(np.repeat(y, 30), np.repeat(np.arange(20), 30)).estimate(
        np.repeat(hits, 30, 1)
    )
    assert vars(repeated) == pytest.approx(vars(once))
    assert copied.high - copied.low > 0.95 * (once.high - once.low)


@pytest.mark.parametrize("accuracy", [0.55, 0.8, 0.95])
def test_intervals_cover_a_known_accuracy_when_groups_differ(accuracy):
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(16), 6)
    scoring, covered = BalancedAccuracy(groups % 2, groups), []
    for _ in range(300):
        rates = rng.beta(3 * accuracy, 3 * (1 - accuracy), 16)[groups]
        score = scoring.estimate((rng.random((1, 96)) < rates).astype(float))
        covered.append(score.low <= accuracy <= score.high)
    assert np.mean(covered) >= 0.92


def test_a_gain_needs_an_interval_that_excludes_zero():
    scoring = BalancedAccuracy(np.arange(40) % 2, np.arange(40) // 2)
    worse, better = np.ones((2, 1, 40))
    assert scoring.gain(better, worse).verdict == "unclear"
    worse[0, :2] = 0
    assert scoring.gain(better, worse).verdict == "unclear"
    worse[0, ::3] = 0
    assert scoring.gain(better, worse).verdict == "helps"
    assert scoring.gain(worse, better).verdict == "hurts"
