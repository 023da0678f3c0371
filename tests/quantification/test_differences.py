"""Fold changes are right, and q-values count groups."""

import numpy as np
import pandas as pd
import pytest
from peak_studies import runs_with
from scipy import stats

import inoculum
from inoculum.quantification.contrasts import contrast
from inoculum.quantification.design import StudyDesign
from inoculum.quantification.differences import find_differences
from inoculum.quantification.levels import logarithms


def differences(logs, y, groups, times=None):
    classes = [] if y.dtype.kind == "f" else [f"c{code}" for code in range(y.max() + 1)]
    timed = ("", np.full(len(y), np.nan)) if times is None else ("hour", times)
    design = StudyDesign("label", 1.0 * y, classes, groups, *timed)
    return find_differences(logs, range(logs.shape[1]), design, 0)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.15, shape)


def test_nested_groups_give_welchs_error_and_crossed_ones_the_paired_test():
    means, x = noise(10, 1), np.repeat([0.0, 1], 5)
    for groups, test in ((np.arange(10), stats.ttest_ind), (np.arange(10) % 5, stats.ttest_rel)):
        injections = [np.repeat(each, 3, axis=0) for each in (means, x, groups, np.zeros(10))]
        found, expected = contrast(*injections), test(means[5:], means[:5])
        assert found.slope / np.sqrt(found.variance) == pytest.approx(expected.statistic)
        assert found.freedom == pytest.approx(expected.df)
    x, groups = 1.0 * (np.arange(10) > 2), np.arange(10)
    found = contrast(means, x, groups, np.zeros(10))
    welch = stats.ttest_ind(means[3:], means[:3], equal_var=False)
    assert found.slope / np.sqrt(found.variance) == pytest.approx(welch.statistic)


@pytest.mark.parametrize("size", [3, 6])
def test_skewed_peaks_that_come_and_go_rarely_differ_between_random_groups(size):
    groups, shown = np.repeat(np.arange(2 * size), 4), 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        areas = np.exp(rng.lognormal(0, 0.6, (2 * size, 30)))
        areas[:, :8] *= rng.random((2 * size, 8)) < 0.5
        areas = areas[groups] * rng.lognormal(0, 0.02, (len(groups), 30))
        logs = logarithms(areas, np.zeros(areas.shape))
        shown += len(differences(logs, groups % 2, groups).found) > 0
    assert shown <= 3


def test_intervals_cover_the_true_fold_change():
    logs, y = noise(8, 1000) * np.geomspace(0.5, 3, 1000), np.arange(8) % 2
    table = differences(logs + y[:, None], y, np.arange(8)).table
    assert 0.93 < np.mean((table["low"] < 2) & (table["high"] > 2)) < 0.98


def test_a_difference_within_days_shows_through_large_differences_between_days():
    day, y = np.indices((6, 2)).reshape(2, -1)
    logs = noise(12, 20) + 20 * noise(6, 20, seed=1)[day]
    logs[:, 0] += 1.5 * y
    assert list(differences(logs, y, day).found["peak"]) == [0]


def test_batches_that_were_sampled_for_longer_do_not_differ_for_that():
    batch, hour = np.indices((8, 8)).reshape(2, -1)
    batch, hour = (each[(batch % 2 == 1) | (hour < 4)] for each in (batch, hour))
    logs = noise(len(batch), 10) + hour[:, None]
    logs[:, 3] += batch % 2
    found = differences(logs, batch % 2, batch, 1.0 * hour).found
    assert list(found["peak"]) == [3] and found["fold_change"][0] == pytest.approx(2, rel=0.1)


def test_a_label_that_is_a_number_gives_the_change_over_its_range():
    dose, logs = np.linspace(10, 50, 12), noise(12, 10)
    logs[:, 2] -= dose / 20
    logs[:3, 5] = np.nan
    [row] = differences(logs, dose, np.arange(12)).found.to_dict("records")
    assert (row["peak"], row["label"], row["against"]) == (2, "50", "10")
    assert row["low"] < 0.25 < row["high"]


def test_one_strain_among_many_is_set_against_the_rest():
    y, logs = np.arange(60) // 3, 2 * noise(60, 4)
    logs[y == 4, 1] += 2
    found = differences(logs, y, np.arange(60)).found
    assert found[["peak", "label", "against"]].to_numpy().tolist() == [[1, "c4", "the rest"]]


def test_two_groups_of_each_label_get_no_q_however_often_they_are_injected():
    groups = np.repeat(np.arange(4), 10)
    found = differences(noise(40, 5) + 3 * (groups[:, None] % 2), groups % 2, groups)
    assert found.table["q"].isna().all()
    assert found.table["fold_change"].to_numpy() == pytest.approx(8, rel=0.1)
    assert [note.code for note in found.notes] == ["too-few-groups"]


def test_the_command_compares_undiluted_samples_with_the_control_and_leaves_blanks_out():
    label = np.repeat(["treated", "acid", "control", ""], [4, 4, 4, 1])
    dilution = np.where(label == "treated", 5, 1)
    heights = 100 * np.exp(noise(13, 4) / 3) * (label != "")[:, None] / dilution[:, None]
    heights[label == "treated", 1] *= 3
    role = np.where(label == "", "blank", "sample")
    result = inoculum.peaks(runs_with(heights, label=label, role=role, dilution=dilution))
    table = result.differences.table
    first, rest = table[:2], table[2:]
    assert set(first["peak"]) == {result.table.peaks["peak"][1]} and first["q"].max() < 0.05
    assert set(first["label"]) == {"treated"} and set(first["against"]) == {"acid", "control"}
    assert first["fold_change"].to_numpy() == pytest.approx(3, rel=0.15)
    assert rest["fold_change"].to_numpy() == pytest.approx(1, rel=0.15)
    assert "control" not in set(table["label"]) and set(table["groups"]) == {8}


def test_a_peak_that_one_label_lacks_is_found_and_said_to_be_absent():
    y, areas = np.arange(6) % 2, 100 * np.exp(noise(6, 20))
    areas[y == 0, 7] = 0
    found = differences(logarithms(areas, np.ones(areas.shape)), y, np.arange(6)).found
    assert found[["peak", "absent_in", "high"]].to_numpy().tolist() == [[7, "c0", np.inf]]


def test_injections_of_one_vial_count_once_without_a_column_of_groups():
    vial = np.repeat(np.arange(8), 3)
    heights = 100 * np.exp(3 * noise(8, 8)[vial] + noise(24, 8, seed=1) / 20)
    names = pd.Series(vial).map("vial {}".format)
    result = inoculum.peaks(runs_with(heights, label=np.where(vial % 2, "a", "b"), sample=names))
    assert set(result.differences.table["groups"]) == {8}
