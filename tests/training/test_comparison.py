import numpy as np
import pytest
from studies import study_of, traces

from inoculum.simulation.gcims import simulate_records
from inoculum.training.catalogue import build_recipes
from inoculum.training.comparison import compare_recipes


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
