"""Typos, names, and what belongs to one batch."""

import re

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum.core.options import TableOptions
from inoculum.data.roles import infer_roles
from inoculum.data.typos import find_typos
from inoculum.imputation import BlendImputer
from inoculum.io.tables.loading import load_table

BRIX = np.array([17, 15.1, 11.4, 7, 3.2, 0.4, -0.9, -0.9, -0.8, -0.9])
PH = np.array([6.5, 6.3, 5.8, 5.2, 4.7, 4.4, 4.2, 4.1, 4.05, 4.0])
CFU = 10 ** np.array([2, 3, 4.5, 6, 7.5, 8.2, 8.4, 8.4, 8.3, 8.2])


def musts(count=6):
    noise = np.random.default_rng(0).standard_normal((3, count, 10))
    return pd.DataFrame(
        {
            "batch": np.repeat(list("ABCDEF")[:count], 10),
            "hour": np.tile(np.arange(10) * 24.0, count),
            "brix": (BRIX + 0.1 * noise[0]).round(1).ravel(),
            "pH": (PH + 0.03 * noise[1]).round(2).ravel(),
            "CFU": (CFU * np.exp(0.2 * noise[2])).round().ravel(),
            "warmth": np.repeat([18.5, 24.5] * 3, 10)[: 10 * count],
        }
    )


def typos_in(table):
    found = find_typos(table, infer_roles(table)).stack()
    return set(found.index[found])


@pytest.mark.parametrize(
    ("count", "cells"),
    [
        (6, {(27, "brix"): 22.6}),
        (1, {(7, "brix"): 22.6}),
        (2, {(7, "brix"): 22.6}),
        (6, {(27, "brix"): 22.6, (42, "brix"): 114, (14, "pH"): 7.4}),
        (6, {(21, "brix"): -15.1}),
        (6, {(20, "brix"): 1.7}),
        (6, {(29, "pH"): 40}),
        (6, {(25, "pH"): 0.44}),
        (1, {(5, "pH"): 44}),
        (1, {(9, "pH"): 400}),
        (6, {(25, "pH"): 0}),
        (6, {(33, "pH"): 9999}),
        (6, {(33, "brix"): -999}),
        (6, {(37, "CFU"): 250}),
        (6, {(33, "warmth"): 245}),
    ],
)
def test_typos_are_found_and_their_neighbours_are_not(count, cells):
    table = musts(count)
    for cell, value in cells.items():
        table.loc[cell] = value
    assert typos_in(table.sample(frac=1, random_state=0)) == set(cells)


def test_a_slipped_point_is_found_in_a_table_with_no_times():
    table = pd.DataFrame({"pH": np.random.default_rng(0).uniform(3.4, 4.4, 30).round(2)})
    table.loc[7, "pH"] = 38.5
    assert typos_in(table) == {(7, "pH")}


@pytest.mark.parametrize(
    "courses",
    [
        [[0, 0.2, 1.1, 8, 1.5, 0.3, 0.1, 0]],
        [[1, 1.1, 1.2, 9, 1.1, 1, 0.9, 0.8]] * 4,
        [[0, 0, 0, 5, 0, 0, 0, 0]],
        [[30, 30, 30, 37, 30, 30, 30, 30]],
        [4.0 ** np.arange(10)],
        [[9, 7, 4, 1, 20, 15, 9, 4]],
        [PH, PH + 0.02, PH - 0.03, PH + 0.04, 100 * PH],
    ],
    ids=["peak", "shared peak", "rare", "heat shock", "growth", "feed", "other batch"],
)
def test_what_a_process_can_do_is_no_typo(courses):
    batch, hour = np.indices(np.shape(courses)).reshape(2, -1)
    table = pd.DataFrame({"batch": [f"B{n}" for n in batch], "hour": hour, "x": np.ravel(courses)})
    assert not typos_in(table)


@pytest.mark.parametrize("name", ["coffee", "ecoli", "kombucha", "olives", "syncom", "yeast"])
def test_real_tables_have_no_typo(real_data, name):
    table = load_table(real_data / "tables" / f"{name}.csv", TableOptions())
    assert not find_typos(table.frame, table.roles).any(axis=None)


def test_a_typo_is_named_kept_as_typed_and_teaches_nothing():
    table = musts()[["batch", "hour", "brix"]]
    table.loc[27, "brix"] = 22.6
    result = inoculum.impute(table, every="12h")
    brix = result.frame.query("batch == 'C'").set_index("hour")["brix"]
    assert brix[[156, 168, 180]].tolist() == pytest.approx([-0.9, 22.6, -0.85], abs=0.3)
    assert "brix is 22.6 in row 28 (batch C, hour 168)" in str(result)
    assert not result.table.filled.loc[27, "brix"]
    kept = inoculum.impute(table, every="12h", keep_outliers=True)
    assert kept.frame.query("batch == 'C' and hour == 156")["brix"].item() > 0


def jars():
    batch, day = np.divmod(np.arange(32), 4)
    return pd.DataFrame(
        {"batch": [f"B{n}" for n in batch], "day": 2 * day, "pH": 6.5 - 0.6 * day + 0.05 * batch}
    ), batch


@pytest.mark.parametrize("rows", [range(0, 32, 4), range(3, 32, 4), [1, 7, 8, 14, 19, 20, 25, 30]])
def test_a_value_stated_once_holds_for_its_own_batch_alone(rows):
    table, batch = jars()
    truth = pd.DataFrame({"lot": 4100 + 37 * batch, "salt": 1.5 + 0.5 * batch})
    truth["flour"] = np.array(["rye", "wheat", "spelt"])[batch % 3]
    result = inoculum.impute(table.join(truth.iloc[list(rows)]), method="gri")
    assert result.frame[["lot", "salt"]].to_dict() == truth[["lot", "salt"]].to_dict()
    assert result.marks.query("column == 'salt'")["low"].max() == 0


def test_batches_that_were_each_measured_at_another_age_still_give_a_curve():
    table, batch = jars()
    acid = (3.1 * table["day"] + 0.1 * batch).where(table["day"] == 2 * (batch % 4))
    filled = inoculum.impute(table.assign(acid=acid), method="gri").frame["acid"]
    assert np.corrcoef(filled, table["day"])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lot_number", lambda batch: 4100 + 37 * batch),
        ("vessel_id", lambda batch: f"V-{20 + batch}"),
        ("Tank", lambda batch: 1 + batch % 2),
        ("operator", lambda batch: "Ann"),
        ("salt", lambda batch: 1.5 + 0.5 * batch),
        ("warmth", lambda batch: [20.5, 30.5][batch % 2]),
        ("flour", lambda batch: ["rye", "wheat"][batch % 2]),
    ],
)
def test_a_batch_is_not_given_the_names_or_settings_of_another(name, value):
    table, batch = jars()
    table[name] = pd.Series(map(value, batch)).mask(batch == 3)
    result = inoculum.impute(table, every="1d", imputations=2)
    for frame in (result.frame, *result.imputations):
        assert frame[name].isna().tolist() == (frame["batch"] == "B3").tolist()
        assert frame.groupby("batch")[name].nunique().max() == 1
    assert name in str(result)


def test_added_rows_get_no_other_sample_s_tube_date_or_remark():
    table = jars()[0]
    table["tube"], table["HPLC"] = np.arange(32) % 12 + 1, np.arange(32) + 7001
    table["sent"] = [f"2024-03-{10 + day}" for day in table["day"]]
    table["remark"] = np.where(table.index == 5, "mould", None)
    result = inoculum.impute(table, method="gri", every="1d", role={"tube": "count"})
    added = result.frame[result.frame["day"] % 2 == 1]
    assert added.columns[added.notna().any()].tolist() == ["batch", "day", "pH", "tube"]
    assert inoculum.impute(table, method="gri", every="1d").frame["tube"].count() == 32


def test_the_estimator_leaves_no_gap_for_the_next_step():
    table, batch = jars()
    table["salt"] = np.where(batch == 3, np.nan, 1.5 + 0.5 * batch)
    assert BlendImputer("day", "batch").fit_transform(table)["salt"].notna().all()


def test_errors_are_stated_in_each_column_s_own_unit(tmp_path):
    table = musts()[["batch", "hour", "pH", "CFU"]].assign(acid=lambda t: 1000 * t["pH"])
    table.loc[[3, 14, 25, 36], "CFU"] = table.loc[[5, 17, 22, 48], "acid"] = np.nan
    header, rows = table.drop(columns="pH").to_csv(index=False).split("\n", 1)
    (tmp_path / "in.csv").write_text(f"{header}\n,h,,mg/L\n{rows}")
    result = inoculum.impute(tmp_path / "in.csv")
    # The noise that was put in is 30 mg/L, and a factor of 1.2.
    for text in (str(result), result.page().html()):
        assert "deviations" not in text
        assert 20 <= float(re.search(r"(\d+) mg/L", text)[1]) < 100
        assert 1.1 < float(re.search(r"a factor of (\d\.\d+)", text)[1]) < 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["blend", "gri-stack"])
def test_odd_columns_raise_no_library_warning(method):
    table = musts(3)[["pH"]].assign(huge=lambda t: 1e40 * t["pH"], tiny=lambda t: 1e-200 * t["pH"])
    table["grape"] = [f"clone {n % 18}" for n in range(30)]
    table = table.mask(np.eye(30, 4, dtype=bool))
    assert inoculum.impute(table, method=method).frame.notna().all(axis=None)
    with pytest.raises(inoculum.InputError, match="huge is 6"):
        inoculum.impute(table.assign(huge=table["huge"] * 1e200), method=method)
