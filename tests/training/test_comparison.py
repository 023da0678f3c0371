import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from studies import study_of, traces

from inoculum.models.validation import make_folds
from inoculum.simulation.gcims import simulate_records
from inoculum.training.catalogue import build_recipes
from inoculum.training.comparison import compare_recipes
from inoculum.training.selection import choose_on_folds


def compared(records):
    study = study_of(records)
    return study, compare_recipes(build_recipes(study, ["pls-da"], 0), study.samples, 1, 0)


def test_one_recipe_has_one_score_which_is_projected_while_more_groups_still_help():
    study, result = compared(simulate_records(batches=3, hours=2))
    assert result.score == result.recipes["pls-da"]
    hits = result.outputs["pls-da"].argmax(axis=-1) == study.samples.y
    plain = result.scoring.estimate(hits.astype(float))
    assert (result.held_out, result.score.low) == pytest.approx((np.mean(hits), plain.low))
    assert result.held_out + 0.03 < result.score.value < result.score.high
    assert plain.high + 0.03 < result.score.high <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_lifts_no_score_that_is_at_chance(seed):
    _, result = compared(traces(signal=0, seed=seed))
    assert (
        result.score.value - 0.5
        <= max(result.held_out - 0.5, 1.25 * (result.held_out - 0.5)) + 1e-9
    )


def test_a_clearly_better_later_recipe_wins_in_every_fold():
    study = study_of(traces(groups=20))
    recipes = build_recipes(study, [DummyClassifier(), "pls-da"], 0)
    result = compare_recipes(recipes, study.samples, 1, 0)
    assert {pick.recipe for pick in result.picks} == {"pls-da"}
    assert choose_on_folds(recipes, study.samples, 0) == "pls-da"


def test_a_hopeless_recipe_is_fitted_only_in_the_outer_folds_and_the_heats(monkeypatch):
    study, fits, fit = study_of(traces(groups=20)), [], DummyClassifier.fit
    monkeypatch.setattr(DummyClassifier, "fit", lambda *given: fits.append(1) or fit(*given))
    compare_recipes(build_recipes(study, ["pls-da", DummyClassifier()], 0), study.samples, 1, 0)
    assert make_folds(study.samples, 1, 0).max() == 4
    assert len(fits) == 5 + 3
