import json

import numpy as np
import pandas as pd
import pytest
from lab_tables import courses, plain

import inoculum
from inoculum.fidelity.tables import judgement, learners


@pytest.fixture(autouse=True)
def fewer_repeats(monkeypatch):
    monkeypatch.setattr(learners, "TREES", 15)
    monkeypatch.setattr(judgement, "DETECTION_HALVINGS", 1)


def verdicts(real, made, **options):
    checks = inoculum.compare(real, made, **options).results["checks"]
    return {name: score["verdict"] for name, score in checks.items()}


def test_fresh_batches_of_the_same_process_pass_and_get_a_report(tmp_path):
    real = courses().rename(columns={"biomass": "<b>$x$</b>"})
    fresh = courses(seed=1).set_axis(real.columns, axis=1)
    result = inoculum.compare(real, fresh, tmp_path)
    results = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert results["verdict"] == "like real" and not results["findings"]
    assert {score["verdict"] for score in results["checks"].values()} == {"like real"}
    report = (tmp_path / "report.html").read_text("utf-8")
    assert report.count("<img") == 4 and "<b>" not in report
    assert "Steps in time" in str(result)


def test_shuffled_columns_are_caught_though_the_papers_scores_are_perfect():
    rng = np.random.default_rng(0)
    shuffled = plain(600).apply(lambda column: rng.permutation(column))
    results = inoculum.compare(plain(600), shuffled).results
    assert results["paper"]["mirror_association"]["value"] == pytest.approx(1)
    assert results["paper"]["rmse"]["value"] == 0
    for name in ("detection", "utility", "correlations"):
        assert results["checks"][name]["verdict"] == "fails"


def test_a_collapsed_generator_is_caught():
    collapsed = plain(seed=1).iloc[np.zeros(240, int)].reset_index(drop=True)
    collapsed["score"] += np.random.default_rng(0).normal(0, 0.01, 240)
    found = verdicts(plain(), collapsed)
    assert found["detection"] == found["spread"] == "fails"


@pytest.mark.parametrize("jitter", [0, 0.003])
def test_a_copy_of_the_input_is_caught(jitter):
    copy = plain().assign(score=plain()["score"] + np.random.default_rng(0).normal(0, jitter, 240))
    found = verdicts(plain(), copy)
    assert found["near_copies"] == "fails" and found["detection"] == "like real"


def test_near_copies_do_not_leak_a_target_that_is_pure_noise():
    real = plain().assign(score=np.random.default_rng(9).standard_normal(240))
    assert inoculum.compare(real, real, target="score").judgement.utility.made < 0.1


def test_impossible_rows_are_counted_by_their_fault():
    made = courses(seed=1).astype({"colonies": float})
    made.loc[:1, "biomass"] = -1
    made.loc[10:12, "Other"] += 5
    made.loc[20, "colonies"] = 2.5
    made.loc[30, "temperature"] = 26
    counts = inoculum.compare(courses(), made).judgement.impossible["synthetic"]
    assert counts[counts > 0].to_dict() == {
        "a negative amount": 2,
        "a count that is not whole": 1,
        "parts that miss their total": 3,
        "a constant that changes in its batch": 6,
    }


def test_curves_that_jump_between_batches_are_caught():
    rng, hours = np.random.default_rng(0), np.tile(np.arange(10.0), 12)
    real = pd.DataFrame({"batch": np.repeat(list("abcdefghijkl"), 10), "hour": hours})
    real["acid"] = np.repeat(rng.normal(20, 4, 12), 10) + hours / 3
    jumping = real.assign(acid=real.groupby("hour")["acid"].transform(rng.permutation))
    assert verdicts(real, jumping)["steps"] == "fails"


def test_complete_rows_are_not_detected_by_the_gaps_of_real_ones():
    real = plain().assign(acid=plain()["acid"].mask(np.arange(240) % 2 == 0))
    assert verdicts(real, plain(seed=1))["detection"] == "like real"


def test_a_finer_grid_is_compared_at_the_real_times_but_stray_times_are_all_kept():
    real, fresh = courses(8).query("hour in (0, 12, 48)"), courses(8, seed=1)
    assert len(inoculum.compare(real, fresh).made) == 24
    assert len(inoculum.compare(real, fresh.assign(batch=fresh["sample_id"])).made) == 48


def test_utility_is_scored_on_the_holdout():
    reversed_law = plain(seed=2).assign(score=-plain(seed=2)["score"])
    result = inoculum.compare(plain(), plain(seed=1), holdout=reversed_law, target="score")
    assert result.judgement.utility.made < -1


def test_a_holdout_that_shares_batches_is_refused():
    with pytest.raises(inoculum.InputError, match="shares batches"):
        inoculum.compare(courses(), courses(seed=1), holdout=courses(2))


def test_results_do_not_depend_on_the_jobs():
    one, two = (inoculum.compare(plain(60), plain(60, 1), jobs=jobs).results for jobs in (1, 2))
    assert one == two


def test_forests_on_threads_give_the_scores_of_one_thread_with_a_holdout():
    tables = {"real": courses(6), "synthetic": courses(6, 1), "holdout": courses(4, 2)}
    one, four = (inoculum.compare(**tables, target="redox", jobs=jobs).results for jobs in (1, 4))
    assert one == four


def test_an_ignored_column_need_not_be_in_the_synthetic_table():
    made = inoculum.synthesize(courses(5), ignore=["redox"]).frame
    assert "redox" not in inoculum.compare(courses(5), made, ignore=["redox"]).made
