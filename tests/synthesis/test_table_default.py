import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from lab_tables import HOURS, courses, plain
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import inoculum
from inoculum.data.courses import Courses
from inoculum.data.roles import infer_roles
from inoculum.synthesis.tables.donors import deal
from inoculum.synthesis.tables.trees import TreeSampler


@pytest.fixture(scope="module")
def made():
    return inoculum.synthesize(courses(), factor=3).frame


def test_time_courses_come_as_whole_batches_with_constant_constants(made):
    batches = made.groupby("batch")
    assert batches.ngroups == 48
    assert all(hours.tolist() == HOURS.tolist() for _, hours in batches["hour"])
    assert (batches[["label", "temperature"]].nunique() == 1).all(axis=None)


def test_structural_zeros_are_kept(made):
    assert (made.loc[made["label"] == "A", "ethanol"] == 0).all()
    assert (made.loc[made["label"] == "B", "ethanol"] > 0).all()
    with_yeast = (made["yeast"] > 0).groupby(made["batch"]).mean()
    assert set(with_yeast) == {0, 1}


def test_curves_take_steps_of_the_real_size(made):
    real, new = (
        rows.groupby("batch")[["biomass", "redox", "Pantoea"]].diff().abs().mean()
        for rows in (courses(), made)
    )
    assert new.to_numpy() == pytest.approx(real.to_numpy(), rel=0.1)


def test_plain_rows_keep_distributions_and_correlations_without_copying():
    real = plain()
    new = inoculum.synthesize(real).frame
    names = ["sugar", "acid", "score"]
    assert all(ks_2samp(new[name], real[name]).pvalue > 0.2 for name in names)
    assert new[names].corr().to_numpy() == pytest.approx(real[names].corr().to_numpy(), abs=0.08)
    gaps, fresh = (cdist(rows[names], real[names]).min(axis=1) for rows in (new, plain(seed=1)))
    assert np.mean(gaps < np.quantile(fresh, 0.05)) < 0.1


def test_a_single_batch_gives_smooth_new_ones_and_says_what_is_assumed():
    hours = np.arange(40.0)
    real = pd.DataFrame({"batch": "F1", "hour": hours, "ethanol": 20 * np.tanh(hours / 15)})
    result = inoculum.synthesize(real, factor=5)
    curves = result.frame.pivot(index="hour", columns="batch", values="ethanol")
    assert curves.shape == (40, 5)
    assert curves.loc[10].nunique() == 5
    assert curves.diff().min(axis=None) > -0.1
    assert "assumed" in str(result)


def test_no_donor_is_taken_twice_when_another_is_nearly_as_good():
    merits = np.array([[1.0, 0.9], [1.1, 0.2], [1.0, -5.0]])
    slots = np.array([[0, 1], [0, 2], [0, 3]])
    assert deal(merits, slots, tolerance=1).tolist() == [1, 0, 0]


def test_gaps_are_bridged_within_their_own_course():
    layout = Courses(np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 1, 4, 0, 1, 0, 1.0]))
    column = np.array([0, np.nan, 8, np.nan, 3, np.nan, np.nan])
    np.testing.assert_array_equal(layout.bridged(column, False), [0, 2, 8, 3, 3, np.nan, np.nan])


@parametrize_with_checks([TreeSampler()])
def test_the_sampler_follows_scikit_learn(estimator, check):
    check(estimator)


def test_the_sampler_returns_real_rows_first_with_their_gaps_and_types():
    real = courses()
    X = real.drop(columns="label").assign(redox=real["redox"].mask(real.index % 7 == 0))
    rows, y = TreeSampler(infer_roles(real), random_state=0).fit_resample(X, real["label"])
    pd.testing.assert_frame_equal(rows[: len(X)], X)
    assert rows[len(X) :].notna().all(axis=None)
    assert (y == "B").sum() == 2 * (real["label"] == "B").sum()
    assert ((rows["ethanol"] > 0) == (y == "B")).all()


def test_the_sampler_makes_a_numeric_target_that_follows_the_inputs():
    real = plain()
    rows, y = TreeSampler(random_state=0).fit_resample(real.drop(columns="score"), real["score"])
    assert np.corrcoef(rows["sugar"][240:], y[240:])[0, 1] > 0.85
    assert np.isin(y[240:], real["score"]).mean() < 0.1


def test_the_sampler_works_in_a_pipeline():
    X, y = plain()[["sugar", "acid"]].to_numpy(), plain()["label"]
    pipeline = make_pipeline(TreeSampler(random_state=0), LogisticRegression()).fit(X, y)
    assert pipeline.score(X, y) > 0.85


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_the_sampler_takes_the_tiniest_folds(rows):
    real = courses()
    X, y = real[:rows].drop(columns="biomass"), real["biomass"][:rows]
    made, targets = TreeSampler(infer_roles(real), random_state=0).fit_resample(X, y)
    assert len(made) == len(targets) == 2 * rows
    assert made.notna().all(axis=None)
