from studies import study_of, traces

from inoculum.evaluate.comparison import compare_recipes
from inoculum.recipes.catalogue import build_recipes


def test_the_saved_models_interval_reaches_higher_while_more_groups_still_help():
    study = study_of(traces(groups=5, each=1, classes=4, signal=0.08))
    result = compare_recipes(build_recipes(study, ["pls-da"], 0), study.samples, 1, 0)
    plain = result.recipes["pls-da"]
    assert (result.score.value, result.score.low) == (plain.value, plain.low)
    assert plain.high < result.score.high <= 1
