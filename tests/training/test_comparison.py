import pytest
from studies import study_of

from inoculum.simulation.gcims import simulate_records
from inoculum.training.catalogue import build_recipes
from inoculum.training.comparison import compare_recipes


def test_the_saved_models_interval_reaches_higher_while_more_groups_still_help():
    study = study_of(simulate_records(batches=3, hours=2))
    result = compare_recipes(build_recipes(study, ["pls-da"], 0), study.samples, 1, 0)
    plain = result.recipes["pls-da"]
    assert (result.score.value, result.score.low) == pytest.approx((plain.value, plain.low))
    assert plain.high + 0.03 < result.score.high <= 1
