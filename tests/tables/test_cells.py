import numpy as np
import pandas as pd
import pytest

from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.core.options import TableOptions
from inoculum.io.tables.new_rows import load_new_rows

nan = np.nan


def column(name, cells):
    return f"{name};other\n" + "".join(f"{cell};{at}.5\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("acid", ["1.5", "<0.1", "2", "< 0.4"], [1.5, 0.05, 2, 0.2]),
        ("acid", ["1,5", "<0,1", "<LOD"], [1.5, 0.05, 0.05]),
        ("acid", ["1.5", "n.d.", "ND", "<LOQ", "bdl"], [1.5, 0, 0, 0, 0]),
        ("acid", ["<LOD", "<LOD", "<LOD"], [0, 0, 0]),
        ("pH", ["4.5", "n.d.", "4.1"], [4.5, nan, 4.1]),
        ("cfu", ["120", ">300", "TNTC"], [120, 300, 300]),
        ("acid", ["1.5", "NA", "-", "#DIV/0!", "n.m."], [1.5, nan, nan, nan, nan]),
        ("ethanol", ["1.5 %", "2%", "3"], [1.5, 2, 3]),
        ("acid", ["1.5", "2.5", "spilled", "3.5"], [1.5, 2.5, nan, 3.5]),
    ],
)
def test_words_among_numbers_follow_the_stated_rule(load, name, cells, values):
    np.testing.assert_array_equal(load(column(name, cells)).frame[name], values)


def test_what_was_assumed_is_reported(load):
    notes = " ".join(texts(load(column("acid", ["1.5", "<0.1", "2.5", "3..5", "4"])).notes))
    assert "'<0.1' as 0.05 (1)" in notes
    assert "'3..5' in row 4" in notes


@pytest.mark.parametrize(
    "cells", [["1", "2", "control", "1", "2", "control"], ["<30", ">30", "<30"], ["+", "-", "+"]]
)
def test_categories_that_resemble_numbers_stay_text(load, cells):
    assert load(column("kind", cells)).frame["kind"].tolist() == cells


@pytest.mark.parametrize(
    "labels", [["001", "1e3", "NA"], ["001", "002"], ["1e3", "1000", "5"], ["NA", "EU"], ["0", "1"]]
)
def test_labels_of_the_target_survive_as_typed(load, labels):
    table = load(column("kind", labels * 3), target="kind")
    assert table.frame["kind"].tolist() == labels * 3
    assert "kind" in table.roles.categories


def test_a_numeric_target_stays_numeric(load):
    table = load(column("yield", ["1", "2", "NA", "1e3", "7"]), target="yield")
    np.testing.assert_array_equal(table.frame["yield"], [1, 2, nan, 1000, 7])


def test_na_is_a_gap_in_text_only_where_the_numbers_use_it_so(load):
    assert load("region,x\nNA,1\nEU,\nNA,3\n").frame["region"].count() == 3
    assert load("region,x\nNA,NA\nEU,2\nEU,3\n").frame["region"].count() == 2


@pytest.mark.parametrize(
    ("name", "cells", "values", "unit"),
    [
        ("Time (min)", ["0", "30", "90"], [0, 30, 90], "min"),
        ("when", ["Day 0", "day 3", "DAY 10"], [0, 3, 10], "d"),
        ("time", ["12 h", "24h", "2 d"], [12, 24, 48], "h"),
        ("timepoint", ["T0", "T1", "T2"], [0, 1, 2], None),
        ("day", ["start", "1st day", "3"], [0, 1, 3], "d"),
        ("time", ["0:00", "12:30", "36:15"], [0, 12.5, 36.25], "h"),
        (
            "sampled",
            ["2024-03-01 08:00", "2024-03-01 20:30", "2024-03-03 08:00"],
            [0, 12.5, 48],
            "h",
        ),
        ("Date", ["45364", "45366", "45370"], [0, 2, 6], "d"),
        ("date", ["28.02.2024", "01.03.2024", "04.03.2024"], [0, 2, 5], "d"),
    ],
)
def test_times_are_read_as_people_write_them(load, name, cells, values, unit):
    table = load(column(name, cells))
    assert (table.roles.time, table.time_unit) == (name, unit)
    assert table.frame[name].tolist() == values


def test_timestamps_count_from_the_start_of_each_batch(load):
    table = load("""
        batch,date,time,pH
        A,2024-03-01,20:00,6.1
        A,2024-03-02,08:00,5.1
        B,2024-05-01,09:00,6.2
        B,2024-05-02,09:00,4.9
    """)
    assert table.frame[table.roles.time].tolist() == [0, 12, 0, 24]


def test_units_summaries_and_merged_cells_are_understood(load):
    table = load("""
        batch,time,pH
        ,h,-
        A,0,6.1
        ,6,5.1
        B,0,6.2
        ,6,4.9
        Mean,,5.6
    """)
    assert table.frame["batch"].tolist() == ["A", "A", "B", "B"]
    assert table.time_unit == "h"


def test_names_that_differ_only_in_case_or_spaces_are_pointed_out(load):
    notes = texts(load("kind,x\nRye malt,1\nrye  malt,2\nRye malt,3\n").notes)
    assert "look alike: 'Rye malt', 'rye  malt'" in notes[0]


def test_an_empty_column_is_named_and_not_used(load):
    table = load("a,ammonium,b\n1,,2\n3,,4\n")
    assert "'ammonium'" in texts(table.notes)[0]
    assert table.roles.numbers == ("a", "b")


def test_a_repeated_batch_and_time_is_named(load):
    text = "batch,hour,OD\nA,0,1\nA,6,2\nA,6,3\nB,0,1\nB,6,2\n"
    with pytest.raises(InputError, match="hour 6 of batch 'A' is repeated, in rows 2, 3"):
        load(text)
    assert "repeated" in texts(load(text, courses=False).notes)[0]


def test_a_missing_time_is_named(load):
    with pytest.raises(InputError, match="'hour' is empty in row 2"):
        load("batch,hour,OD\nA,0,1\nA,,2\nA,9,3\nA,12,4\n")


def test_a_single_row_is_named(load):
    with pytest.raises(InputError, match=r"table\.csv has a single row"):
        load("batch,hour,OD\nA,0,1\n")


def test_rows_keep_their_place_in_the_file(load):
    table = load("kind,x,y\na,1,5\nb,2,6\nb,3,7\n", where=["kind=b"], ignore=["y"])
    assert table.frame.to_dict() == {"kind": {1: "b", 2: "b"}, "x": {1: 2, 2: 3}}


def test_marks_of_made_rows_and_filled_cells_are_honoured(load, write):
    write("row,column,value,low,high\n2,x,2.5,2,3\n3,x,9,8,10\n", "table.filled.csv")
    table = load("x,synthetic\n1.5,False\n2.5,False\n3.5,True\n")
    assert list(table.frame) == ["x"]
    assert table.synthetic.tolist() == [False, False, True]
    assert table.filled["x"].tolist() == [False, True, False]  # row 3 was measured since


def test_new_rows_take_the_columns_types_and_time_unit_of_the_table(load, write):
    table = load("batch,day,dose,pH,OD\nA,0,01,6,1\nA,1,01,5,2\nB,0,02,6,1\nB,1,02,4,3\n")
    path = write("Hours,PH,dose,extra\n0,6.5,10,x\n36,<4,10,y\n", "new.csv")
    new = load_new_rows(path, TableOptions(), table.roles, table.time_unit)
    assert set(new.frame) == set(table.frame)
    assert new.frame["day"].tolist() == [0, 1.5]
    assert new.frame["dose"].tolist() == ["10", "10"]
    assert new.frame["OD"].isna().all()
    assert "OD" in " ".join(texts(new.notes))


def test_a_dataframe_is_read_and_left_unchanged(load):
    frame = pd.DataFrame(
        {
            "batch": [1, 1, 2, 2],
            "time": pd.to_timedelta([0, 90, 0, 90], "min"),
            "cells": pd.array([1, None, 3, 4], "Int64"),
            "stirred": [True, True, False, False],
        }
    )
    before = frame.copy()
    table = load(frame)
    assert table.frame["batch"].tolist() == ["1", "1", "2", "2"]
    assert table.frame["time"].tolist() == [0, 1.5, 0, 1.5]
    assert table.roles.constants == ("stirred",)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("choice", [{"ignore": ["OD"]}, {"columns": ["pH"]}])
def test_columns_of_new_rows_can_be_left_out(load, write, choice):
    table = load("batch,day,pH,OD\nA,0,6,1\nA,1,5,2\nB,0,6,1\nB,1,4,3\n")
    path = write("batch,day,pH,OD\nC,0,6.5,1\nC,1,5,2\n", "new.csv")
    new = load_new_rows(path, TableOptions(**choice), table.roles, table.time_unit).frame
    assert new["OD"].isna().all()
    assert new[["batch", "day", "pH"]].notna().all(axis=None)


def test_plate_counts_may_be_written_with_powers_of_ten(load):
    cells = ["4,4 x 10^5", "2\u00d710\u2076", "10\u2075", "<10^2", "1,5\u00b710\u207b\u00b2", "310"]
    table = load("n;CFU\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert table.frame["CFU"].tolist() == [4.4e5, 2e6, 1e5, 50, 0.015, 310]


def test_a_mean_with_its_error_is_read_as_the_mean(load):
    table = load("n,acid\na,4.5 \u00b1 0.2\na,5.25+/-0.1\na,6.0\u00b10.3 ab\n")
    assert table.frame["acid"].tolist() == [4.5, 5.25, 6]


def test_german_limits_gaps_and_closing_means_are_understood(load):
    table = load("Tag;Menge\n0;<BG\n1;n.b.\n2;1,5\n3;k.A.\n4;2,5\nMittelwert;2\n")
    assert table.frame["Menge"].fillna(-1).tolist() == [0, -1, 1.5, -1, 2.5]


def test_a_column_whose_name_holds_an_equals_sign_can_be_named(load):
    text = "OD (d=1 cm),kind,x\n1,a=b,5\n2,a=b,6\n2,c,7\n2,a=b,8\n"
    table = load(text, where=["OD (d=1 cm)=2", "kind=a=b"], role={"OD (d=1 cm)": "category"})
    assert table.frame["x"].tolist() == [6, 8]
    assert "OD (d=1 cm)" in table.roles.categories


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("acid (g/L)", ["500 mg/L", "2", "0.3 g/100 mL", "<20 mg/L"], [0.5, 2, 3, 0.01]),
        ("acid_mM", ["250 µM", "2", "0.01 M"], [0.25, 2, 10]),
        ("acid [g L-1]", ["1", "2", "3"], [1, 2, 3]),
        ("acid", ["1.5 g/L", "500 mg/L", "2 g/L"], [1.5, 0.5, 2]),
        ("warmth (°C)", ["30", "86 °F", "25°C"], [30, 30, 25]),
        ("share", ["0.02", "0.05", "3%"], [0.02, 0.05, 0.03]),
        ("acid", ["5.2²", "4.8*", "3¹", "2.5†", "1.5 (est.)", "~7"], [5.2, 4.8, 3, 2.5, 1.5, 7]),
        ("acid", ["5.2a", "4.8 bc", "3.1ᵃᵇ", "2.5 d", "1.0 ± 0.1 Aa"], [5.2, 4.8, 3.1, 2.5, 1]),
        ("acid", ["5,2 ± 0,3ᵃ", "4,8 (0,2)", "12 ± 1b"], [5.2, 4.8, 12]),
        ("density", ["1.06", "n.d.", "1.01", "1.03", "<1.00"], [1.06, nan, 1.01, 1.03, 1]),
        ("acidity", ["3.3", "3.9", "4.3", "<3.0"], [3.3, 3.9, 4.3, 3]),
        ("pH value", ["3.3", "6.9", "<3.0"], [3.3, 6.9, 3]),
        ("log CFU", ["7.1", "7.9", "8.3", "ND"], [7.1, 7.9, 8.3, 0]),
    ],
)
def test_units_marks_and_limits_give_the_value_that_was_meant(load, name, cells, values):
    np.testing.assert_allclose(load(column(name, cells)).frame[name], values)


def test_a_cell_with_a_unit_far_above_numbers_without_one_is_refused(load):
    with pytest.raises(InputError, match=r"'500 mg/L'.*in mg/L or in a larger unit"):
        load(column("acid", ["1.5", "2.5", "500 mg/L"]))


@pytest.mark.parametrize(
    "cells", [["1a", "1b", "2a"], ["1 a", "1 b", "2 a"], ["5-10", "1-5", "1-5"]]
)
def test_names_that_begin_with_a_number_stay_text(load, cells):
    assert load(column("kind", cells)).frame["kind"].tolist() == cells


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("acid (g/L)", "250 ppm", 0.25),
        ("lead (mg/L)", "40 ppb", 0.04),
        ("sulfite (ppm)", "0.03 g/L", 30),
        ("Temp (°C)", "295.15 K", 22),
        ("jacket (°C)", "68 F", 20),
        ("Temperature (K)", "20 °C", 293.15),
        ("Potassium (K)", "22 mg/L", 22),
    ],
)
def test_a_unit_with_one_meaning_is_converted(load, name, cell, value):
    table = load(column(name, ["21.5", cell, "23.5", "20.5"]))
    assert table.frame[name][1] == pytest.approx(value)
    assert ("ppm was taken as mg/L" in " ".join(texts(table.notes))) == ("pp" in name + cell)


@pytest.mark.parametrize(("name", "cell"), [("acid (%)", "7 g/L"), ("acid (g/L)", "12 mM")])
def test_a_measurement_in_a_unit_that_does_not_convert_is_no_gap(load, name, cell):
    with pytest.raises(InputError, match=f"'{cell}' in row 2 cannot be converted"):
        load(column(name, ["1.5", cell, "2.5", "3.5"]))
