"""A region is a marker only if shuffled targets, tied to the groups, do not give its like."""

from dataclasses import replace

import numpy as np
import pytest
from studies import study_of, table, traces

import inoculum
from inoculum.models.samples import Samples
from inoculum.training import regions

GROUPS = np.repeat(np.arange(10), 4)
TARGETS = {
    "a class for each group": lambda rng: GROUPS % 2,
    "classes within groups": lambda rng: np.arange(40) % 2,
    "an amount for each group": lambda rng: rng.normal(size=10)[GROUPS],
    "courses": lambda rng: rng.normal(size=(10, 4)).cumsum(axis=1).ravel(),
}


def table_of(values, y, groups, study=study_of(table())):  # noqa: B008
    study = replace(study, samples=Samples.real(values, y, groups))
    return regions.find_regions(study, values, [(str(at), "") for at in range(30)], 0).table


@pytest.mark.parametrize("target", TARGETS)
def test_columns_that_follow_only_their_groups_are_seldom_markers(target, monkeypatch):
    monkeypatch.setattr(regions, "PERMUTATIONS", (39, 39))
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        values = rng.normal(size=(10, 4, 30)).cumsum(axis=1) + 3 * rng.normal(size=(10, 1, 30))
        found.append(table_of(values.reshape(40, 30), TARGETS[target](rng), GROUPS)["q"].min())
    assert np.mean(np.array(found) <= 0.05) <= 0.15
    assert 0.3 < np.mean(found) < 0.7


def test_three_groups_a_class_can_give_no_q_under_a_tenth():
    """Two of the 20 ways to label six groups part them as the truth does."""
    y = GROUPS[:24] % 2
    values = np.random.default_rng(0).normal(size=(24, 30)) + 50 * np.eye(30)[0] * y[:, None]
    assert table_of(values, y, GROUPS[:24])["q"][0] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("unit", [1, 1e-13])
def test_a_column_that_follows_an_amount_is_the_only_marker_in_any_unit(unit):
    values = np.random.default_rng(0).normal(size=(40, 30))
    found = table_of(unit * values, unit * (values[:, 7] + 0.1 * GROUPS), GROUPS)
    assert found.query("q <= 0.05")["column"].tolist() == ["7"]


def test_the_report_shows_the_planted_markers_and_none_for_meaningless_labels():
    planted, empty = (inoculum.train(traces(signal=s), recipe="pls-da", jobs=1) for s in (1, 0))
    places = planted.assessment.regions.markers["retention_time (min)"][:2]
    assert sorted(places) == pytest.approx([3.5, 6.0], abs=0.11)
    assert empty.assessment.regions.table["stability"].max() < 0.5
    [section] = (part for part in empty.page().sections if part.title == "What drives a call")
    assert [block[:18] for block in section.blocks] == ["There is no marker"]
