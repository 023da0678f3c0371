import numpy as np
import pandas as pd
import pytest

import inoculum

DAYS = np.array([0, 2, 4, 8.0])


def _cellar(count=30, seed=0):
    """Simulated: vigour shows from day 4 on, and sets the score."""
    rng = np.random.default_rng(seed)
    vigour = rng.normal(size=count)
    sugar = 100 - 8 * DAYS - np.outer(vigour, [0, 0, 4, 8]) + rng.normal(0, 0.5, (count, 4))
    return pd.DataFrame(
        {
            "batch": np.repeat([f"s{seed}b{at}" for at in range(count)], 4),
            "day": np.tile(DAYS, count),
            "sugar": sugar.ravel(),
            "pH": (4 - 0.05 * DAYS + rng.normal(0, 0.05, (count, 4))).ravel(),
            "score": np.repeat(80 + 3 * vigour + rng.normal(0, 0.5, count), 4),
        }
    )


@pytest.fixture(scope="module")
def new():
    return _cellar(40, seed=1)


@pytest.fixture(scope="module")
def outcome(new, tmp_path_factory):
    out = tmp_path_factory.mktemp("outcome")
    return inoculum.forecast(_cellar(), out, running=new.query("day <= 4"), target="score")


def test_new_batches_get_one_answer_each_and_intervals_hold(outcome, new):
    true = new.groupby("batch", sort=False)["score"].first().to_numpy()
    batches = pd.read_csv(outcome.written[0].parent / "batches.csv")
    assert np.abs(batches["prediction"] - true).mean() < 1
    assert ((batches["low"] < true) & (true < batches["high"])).mean() >= 0.8


def test_the_answer_is_useful_only_from_the_age_that_tells_it(outcome):
    assert outcome.results["useful_from"] == 4
    assert list(outcome.backtest["useful"]) == [False, False, True, True]


def test_a_class_on_last_rows_is_forecast_for_the_batches_that_lack_it():
    table = _cellar()
    grade = np.where(table.pop("score") > 80, "good", "poor")
    table["grade"] = pd.Series(grade).where(table["day"] == 8)
    running = table.groupby("batch")["sugar"].last().sort_values().index[[3, -4]]
    table = table[~(table["batch"].isin(running) & (table["day"] > 4))]
    batches = inoculum.forecast(table, target="grade").batches.set_index("batch")
    assert sorted(batches.index) == sorted(running)
    assert batches.loc[running[0], "p(good)"] > 0.8 > 0.2 > batches.loc[running[1], "p(good)"]


def test_the_last_value_of_a_measure_is_never_its_own_input(new):
    young = new.query("day <= 2 and batch == 's1b0'").drop(columns="score")
    outcome = inoculum.forecast(_cellar().drop(columns="score"), running=young, target="sugar")
    assert list(outcome.backtest["age"]) == [0, 2, 4]
    (row,) = outcome.batches.itertuples()
    assert row.high - row.low > 2 * 8
    assert not row.useful


def test_too_few_outcomes_are_refused():
    with pytest.raises(inoculum.InputError, match="needs 5 past batches"):
        inoculum.forecast(_cellar(4), target="score")


def test_train_says_at_which_age_its_score_holds():
    training = inoculum.train(_cellar(20), target="score", recipe=["pls"])
    early, *_, late = training.results["by_age"]
    assert early["score"]["value"] < late["score"]["value"] - 0.3
    assert "at day 0 to 2" in str(training)
    assert "outcome-of-batch" in [one.code for one in training.assessment.findings]


def test_train_on_last_rows_claims_nothing_for_earlier_ones():
    table = _cellar(12)
    table["score"] = table["score"].where(table["day"] == 8)
    said = str(inoculum.train(table, target="score", recipe=["pls"]))
    assert "for samples at day 8, and is not known for earlier ones" in said
    assert "use forecast" in said
