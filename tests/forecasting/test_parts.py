"""The pieces of a forecast, each against a slow or a known answer."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inoculum.core.errors import InputError
from inoculum.curves.condition import parse_condition
from inoculum.forecasting import learners
from inoculum.forecasting.blend import band, detection_limits, project
from inoculum.forecasting.crossing import observed_crossing
from inoculum.forecasting.grid import Course, on_nodes, usual_times
from inoculum.forecasting.learners import LEARNERS
from inoculum.forecasting.problem import Setting, pose

NODES = np.arange(5.0)
SETTING = Setting(
    NODES,
    known=2,
    measured=np.ones((2, 1), bool),
    categorical=np.zeros(0, bool),
    lowest=np.array([-np.inf]),
    highest=np.array([np.inf]),
    parts=np.array([False]),
    seed=0,
)
TOTALS = {"pH": None, "Lactic acid (g/L)": None, "Pediococcus": 1.0, "salt and pepper": None}


def course(times, values):
    return Course("x", np.array(times, float), np.array(values, float)[:, None], np.zeros(0))


def lines(count, seed, noise=0.1):
    rng = np.random.default_rng(seed)
    slopes = rng.uniform(1, 3, count)
    return [course(NODES, slope * NODES + rng.normal(0, noise, 5)) for slope in slopes]


def test_scattered_sampling_times_give_the_plan_behind_them():
    rng = np.random.default_rng(0)
    courses = [course(rng.normal([12, 16, 36], 0.25), [1, 2, 3]) for _ in range(20)]
    np.testing.assert_allclose(usual_times(courses), [12, 16, 36], atol=0.25)


def test_values_are_interpolated_but_not_invented_beyond_the_samples():
    values = on_nodes([course([0.1, 1, 2.9], [1, np.nan, 29])], NODES)[0, :, 0]
    np.testing.assert_allclose(values, [0, 10, 20, 30, np.nan], atol=1e-12)


def test_closed_form_leave_one_out_equals_refitting():
    problem = pose(lines(9, 0), [], SETTING)
    points = np.random.default_rng(0).normal(size=(9, 2))
    kernel, targets = points @ points.T, problem.tails[:, :, 0]
    full, mean = kernel + 7, targets.mean(axis=0)  # the level and the one design
    for at, left_out in enumerate(learners._regress(kernel, targets, problem)):
        rest = np.arange(9) != at
        weights = np.linalg.solve(full[rest][:, rest] + 0.1 * np.eye(8), targets[rest] - mean)
        np.testing.assert_allclose(left_out, mean + full[at, rest] @ weights)


@pytest.mark.parametrize("name", LEARNERS)
def test_no_learner_sees_the_batch_that_it_forecasts(name):
    problem = pose(lines(12, 0), [], SETTING)
    tails = problem.tails.copy()
    tails[3] += 100
    learner = LEARNERS[name][0]
    moved = learner(replace(problem, tails=tails))[3] - learner(problem)[3]
    assert np.abs(moved).max() < 1  # the kernels centre on a mean that holds it, weakly


def test_later_samples_of_a_running_batch_do_not_change_its_forecast():
    past = lines(12, 0)
    sparse = [course([0, 3, 4], [0, end, end]) for end in (5, 50)]
    np.testing.assert_array_equal(*(project(past, [one], SETTING).centre for one in sparse))


def test_bands_hold_their_stated_share():
    unseen = lines(300, 1)
    projection = project(lines(60, 0), unseen, SETTING)
    errors = np.abs(on_nodes(unseen, NODES)[:, 2:] - projection.centre)
    assert 0.84 < np.mean(errors <= projection.spread * projection.errors.multiple(0.9)) < 0.96


def test_a_batch_crosses_its_limit_along_an_s_curve():
    times = np.array([0, 4, 8, 12])
    batch = course(times, 100 / (1 + np.exp(-0.6 * (times - 6))))
    found = observed_crossing(batch, parse_condition("x > 90", {"x": 100}), [0])
    assert found.time == pytest.approx(6 + np.log(9) / 0.6, abs=0.15)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("ph<4,6", "pH < 4.6"),
        ("lactic \u2265 5 AND pH <= 4", "Lactic acid (g/L) >= 5 and pH <= 4"),
        ("Pediococcus > 90%", "Pediococcus > 0.9"),
        ("salt and pepper > -1e-3", "salt and pepper > -0.001"),
        ("pH drops below 4.60 and acid above 5 g/L", "pH < 4.60 and Lactic acid (g/L) > 5"),
        ("pH < 4 and stable for 2 days", "pH < 4 and stable for 2 days"),
        ("stable pH for 48h, Pediococcus > 0.5", "pH stable for 48 h and Pediococcus > 0.5"),
        ("pH is unchanged (\u00b10.02) for two days", "pH stable for 2 days within 0.02"),
    ],
)
def test_conditions_are_read_as_people_write_them(text, read):
    assert str(parse_condition(text, TOTALS, "h")) == read


@pytest.mark.parametrize(
    "text",
    ["", "pH", "pH = 4", "pH < 4 or pH > 9", "p < 4", "OD > 1", "Pediococcus > 90", "pH < 1,000"],
)
def test_unclear_conditions_are_refused(text):
    with pytest.raises(InputError):
        parse_condition(text, TOTALS)


@given(st.lists(st.sampled_from(["pH", "<", ">=", "4", ".", ",", " ", "and", "%", "-", "e"])))
def test_any_text_gives_a_condition_or_a_message(pieces):
    with suppress(InputError):
        assert parse_condition("".join(pieces), TOTALS).columns[0] == "pH"


@pytest.mark.parametrize("text", ["pH stable", "pH stable for 3 readings", "acid > 5 mM"])
def test_a_length_of_time_or_a_unit_that_cannot_be_followed_is_refused(text):
    with pytest.raises(InputError):
        parse_condition(text, TOTALS, "h")


def test_a_lag_is_not_taken_for_a_stable_end():
    days = np.arange(10.0)
    values = np.array([6.5, 6.5, 6.5, 6.5, 5.5, 4.5, 4.2, 4.2, 4.2, 4.2])
    condition = parse_condition("pH stable for 48 h within 0.05", TOTALS, "d")
    assert days[condition.holds(days, values[:, None])].tolist() == [8, 9]


def test_a_band_that_reaches_below_the_detection_limit_holds_zero():
    values = np.array([[0, 1, -1], [0.5, 0.5, 0], [2, 2, 0.5]])
    limits = detection_limits([Course("A", np.arange(3.0), values, np.zeros(0))])
    low, _ = band(np.array([[0.5] * 3, [1.0] * 3]), np.full((2, 3), 0.25), limits)
    assert low.tolist() == [[0, 0.25, 0.25], [0.75] * 3]
