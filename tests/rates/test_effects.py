import numpy as np
import pandas as pd
import pytest
from growth_curves import hill
from scipy import stats

import inoculum
from inoculum.data.table import Roles
from inoculum.rates.design import read_design
from inoculum.rates.effects import Response, estimate_effects


def _effects(values, **columns):
    """The effects on each row of `values`, and the codes of the findings."""
    frame = pd.DataFrame(columns)
    roles = Roles("hour", "batch", constants=tuple(frame))
    design = read_design(frame.assign(batch=frame.index, hour=0.0), roles, [])
    names = frozenset(design.columns)
    responses = [Response("y", "lag", "h", y, len(y), names) for y in np.atleast_2d(values)]
    effects, findings = estimate_effects(design, responses, 0.95)
    return effects, [note.code for note in (*design.notes, *findings) if hasattr(note, "code")]


def _covers(effects, column, true):
    own = effects[effects["column"] == column]
    return ((own["low"] < true) & (true < own["high"])).mean()


def test_two_equal_groups_get_the_interval_of_a_t_test():
    y = np.random.default_rng(0).normal(size=10)
    effects, _ = _effects(y, strain=["mutant"] * 5 + ["wt"] * 5)
    expected = stats.ttest_ind(y[:5], y[5:]).confidence_interval()
    assert effects.loc[0, ["level", "reference"]].tolist() == ["mutant", "wt"]
    assert effects.loc[0, ["low", "high"]].tolist() == pytest.approx(list(expected))


def test_intervals_cover_with_unequal_groups_scatter_and_a_linked_number():
    rng = np.random.default_rng(0)
    is_b = np.arange(14) < 4
    heat = 25 + 3 * is_b + rng.normal(0, 2, 14)
    y = 2 * is_b + 0.5 * heat + rng.normal(size=(1000, 14)) * np.where(is_b, 2, 1)
    effects, _ = _effects(y, strain=np.where(is_b, "b", "control"), heat=heat)
    assert _covers(effects, "strain", 2) > 0.92
    assert _covers(effects, "heat", 0.5) > 0.92


def test_a_setting_of_whole_tanks_counts_each_tank_once():
    rng = np.random.default_rng(0)
    tank = np.repeat(np.arange(6), 4)
    y = rng.normal(size=(1000, 6))[:, tank] + rng.normal(0, 0.1, (1000, 24)) + np.arange(24) % 2
    brine = np.where(tank < 3, "weak", "strong")
    effects, _ = _effects(y, tank=tank.astype(str), brine=brine, depth=["top", "low"] * 12)
    assert set(effects.query("column == 'brine'")["batches"]) == {6}
    assert _covers(effects, "brine", 0) > 0.92
    assert _covers(effects, "depth", 1) > 0.92
    assert effects.query("column == 'depth'")["clear"].all()


def test_columns_that_change_together_get_no_effect_of_their_own():
    y = np.random.default_rng(0).normal(size=12)
    effects, codes = _effects(y, strain=list("ab") * 6, heat=[20.0, 30.0] * 6)
    assert (list(effects["column"]), codes) == (["strain / heat"], ["confounded"])
    malt, rice = np.arange(12.0) % 3, np.arange(12.0) % 4
    effects, codes = _effects(y, malt=malt, rice=rice, water=10 - malt - rice)
    assert effects["effect"].isna().all()
    assert codes == ["confounded"]


def test_more_columns_than_batches_are_taken_one_at_a_time():
    rng = np.random.default_rng(0)
    columns = {f"x{at}": rng.normal(size=8) for at in range(10)}
    effects, codes = _effects(3 * columns["x0"] + rng.normal(0, 0.1, 8), **columns)
    assert codes == ["few-batches"]
    assert effects.loc[0, "effect"] == pytest.approx(3, abs=0.2)


def test_an_optimum_is_shown_by_its_steps():
    heat = np.repeat([20.0, 30, 40], 3)
    effects, _ = _effects((heat == 30) + np.random.default_rng(0).normal(0, 0.05, 9), heat=heat)
    assert effects.set_index("level").loc["30", "effect"] == pytest.approx(1, abs=0.1)


def test_a_community_is_read_as_the_presence_of_its_members():
    mixes = pd.Series(["Sc", "Lt", "Td", "Sc+Lt", "Sc + Td", "Lt+Td"] * 2)
    y = 5.0 * mixes.str.contains("Sc") + np.random.default_rng(0).normal(0, 0.1, 12)
    effects, _ = _effects(y, community=mixes)
    assert list(effects.query("clear")["column"]) == ["has Sc"]


def test_blanks_do_not_dilute_the_effect_of_a_medium():
    times, rng = np.linspace(0, 24, 25), np.random.default_rng(0)
    table = pd.concat(
        pd.DataFrame({"batch": f"w{at}", "hour": times, "medium": "ab"[at % 2]}).assign(
            cells="yes" if at < 6 else "no",
            OD=0.1 + hill(times, 3, 0.25, 1 + at % 2) * (at < 6) + rng.normal(0, 0.005, 25),
        )
        for at in range(12)
    )
    effects = inoculum.kinetics(table).effects.query("parameter == 'plateau'").set_index("column")
    assert list(effects.loc[["medium", "cells"], "effect"]) == pytest.approx([1, 1.5], abs=0.1)


def test_a_species_that_was_left_out_of_some_batches_is_design():
    times, rng = np.array([0, 12, 24, 48.0]), np.random.default_rng(0)
    table = pd.concat(
        pd.DataFrame({"batch": f"c{at}", "hour": times}).assign(
            yeast_OD=(at % 2) * (0.01 + times / 48),
            ethanol=(1 + 9 * (at % 2)) * times / 48 * rng.uniform(0.95, 1.05),
        )
        for at in range(8)
    )
    effect = inoculum.kinetics(table).effects.query("time == 48").iloc[0]
    assert (effect["measure"], effect["column"]) == ("ethanol", "has yeast_OD")
    assert effect["low"] < 9 < effect["high"]
