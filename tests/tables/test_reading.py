"""A reading can be saved, edited and applied, and gives new rows their meaning one by one."""

import json

import numpy as np
import pandas as pd
import pytest
from tables.test_layouts import CURVES, OD
from tables.test_workbooks import DATA, DESIGN, percent_book

import inoculum
from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.data.reading import Reading
from inoculum.io.tables.new_rows import load_new_rows

nan = np.nan
PLAIN = (
    "Trial\nbatch,day,acid,pH\nA,0,n.d.,6\nA,1,2,5\nA,2,5,4\nB,0,<0.2,6.1\nB,1,3,5.2\nB,2,9,4.4\n"
)


@pytest.fixture
def saved(tmp_path):
    def saved(path, *edits, **options):
        reading = tmp_path / "reading.toml"
        inoculum.inspect(path, write_reading=reading, overwrite=True, **options)
        text = reading.read_text(encoding="utf-8")
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        reading.write_text(text, encoding="utf-8")
        return reading

    return saved


@pytest.fixture
def new(load, write):
    """New rows, read with what a model file keeps of the earlier table."""

    def new(earlier, rows, **options):
        table = load(earlier, courses=False)
        kept = json.dumps(table.reading.meaning(table.roles.measures).as_plain(), allow_nan=False)
        path = write(rows, "new.csv") if isinstance(rows, str) else rows
        meaning = Reading.from_plain(json.loads(kept))
        return load_new_rows(
            path, TableOptions(**options), table.roles, table.time_unit, meaning
        ).frame

    return new


@pytest.mark.parametrize("text", [PLAIN, *CURVES.values()], ids=["plain", *CURVES])
def test_a_saved_reading_gives_the_same_table_with_no_guess(load, write, saved, monkeypatch, text):
    path = write(text)
    table, reading = load(path), saved(path)
    for guess in ("book.find_blocks", "book.with_layout", "courses.guess_courses"):
        monkeypatch.delattr(f"inoculum.io.tables.{guess}")
    again = load(path, reading=reading)
    pd.testing.assert_frame_equal(again.frame, table.frame)
    assert (again.roles, again.time_unit) == (table.roles, table.time_unit)


def test_a_reading_keeps_options_and_joins(load, write, workbook, saved):
    path, design = (
        workbook({"Data": DATA, "Design": DESIGN}),
        write("strain,origin\nx,1\ny,2\n", "m.csv"),
    )
    options = {"metadata": design, "where": {"strain": ["x", "y"]}, "ignore": "salt"}
    again = load(path, reading=saved(path, **options))
    pd.testing.assert_frame_equal(again.frame, load(path, **options).frame)


def test_an_edited_reading_is_obeyed_and_an_option_overrules_it(load, write, saved):
    path = write(PLAIN)
    reading = saved(path, ('"n.d." = 0.1', '"n.d." = "gap"'), ("A2:D8", "A2:D7"), ('"d"', '"h"'))
    table = load(path, reading=reading)
    np.testing.assert_array_equal(table.frame["acid"], [nan, 2, 5, 0.1, 3])
    assert table.time_unit == "h"
    assert "A8:D8" in " ".join(map(str, table.notes))
    assert "pH" in load(path, reading=reading, role={"pH": "category"}).roles.categories


def test_for_another_file_a_reading_gives_meanings_but_not_places(load, write, saved):
    reading = saved(write(PLAIN))
    other = write("batch,day,acid,pH\nC,0,n.d.,6\nC,1,4,5\n", "other.csv")
    assert load(other, reading=reading).frame["acid"].tolist() == [0.1, 4]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("[time]", "[times]"), "'times' is none of"),
        (('use = "samples"', 'use = "all"'), "cannot be 'all'"),
        (('role = "amount"', 'role = "colour"'), "'colour' is none of"),
        (("A2:D8", "top"), "does not fit"),
        (('header = ["2"]', 'header = ["99"]'), "does not fit"),
        (('column = "day"', 'column = "when"'), "no column 'when'"),
        (("[columns]", "[columns"), "is no reading"),
    ],
)
def test_a_faulty_reading_is_refused_with_its_fault(load, write, saved, edit, message):
    with pytest.raises(InputError, match=message):
        load(write(PLAIN), reading=saved(write(PLAIN), edit))


def test_prepare_writes_the_table_as_it_was_understood(write, tmp_path):
    inoculum.prepare(
        write("kind;time;acid\na;Day 0;<0,2\na;Day 2;1,5 b\na;Day 3;\n"), tmp_path / "o.csv"
    )
    assert (tmp_path / "o.csv").read_text() == "kind,time,acid\na,0,0.1\na,2,1.5\na,3,\n"


@pytest.mark.parametrize(
    ("earlier", "cell", "company", "value"),
    [
        ("x\n20\n280\nTNTC", "TNTC", ["25", "9000"], 280),
        ("x\n20\n284\n100", "TNTC", ["25", "9000"], 290),
        ("x\n1.5\n9.5\n<0.4", "<LOD", ["<3", "5"], 0.2),
        ("x\n1.5\n9.5\n4", "n.d.", ["5.1", "5.2", "5.3", "-1"], 0),
        ("x\n1.01\n1.05\n1.03", "n.d.", ["0.1", "9"], nan),
        ("x (g/L)\n1.5\n9.5\n4", "500 mg/L", ["2 g/L", "700 mg/L", "900 mg/L"], 0.5),
        ("x\n1,5\n9,5\n4", "1,234", ["2,5"], 1.234),
        ("x\n1,5\n9500,5\n4", "1.234", ["2,5", "7"], 1234),
        ("x\n1.5\n9.5\n4", "spilled", ["lost", "foam", "3"], nan),
    ],
)
def test_a_new_cell_has_one_value_alone_and_among_others(new, earlier, cell, company, value):
    def table(name, *cells):
        return f"{name};y\n" + "".join(f"{one};{at * at}\n" for at, one in enumerate(cells))

    name = earlier.split("\n")[0]
    for cells in ([cell], [cell, *company]):
        np.testing.assert_equal(
            new(table(*earlier.split("\n")), table(name, *cells))[name][0], value
        )


def test_a_new_plate_is_reshaped_as_the_earlier_one_was(new):
    text = CURVES["a preamble, a temperature and unread times"]
    assert new(text, text)["600"].tolist() == OD.ravel().tolist()


def test_a_new_column_in_another_unit_is_converted_or_refused(new):
    earlier = "acid (g/L),T [°C]\n1.5,20\n9,30\n4,25\n"
    assert new(earlier, "acid (mg/L),T [°F]\n500,212\n").iloc[0].tolist() == pytest.approx(
        [0.5, 100]
    )
    with pytest.raises(InputError, match="mM, which cannot be converted to g/L"):
        new(earlier, "acid (mM),T [°C]\n5,20\n")


def test_a_new_cell_whose_unit_the_earlier_table_did_not_state_is_judged_by_itself(new):
    for company in ("", "2 g/L,1\n"):
        with pytest.raises(InputError, match="'500 mg/L'"):
            new("x,y\n1.5,1\n9,4\n4,2\n", "x,y\n500 mg/L,1\n" + company)


def test_percentages_meet_a_table_of_fractions_as_fractions(new, workbook):
    values = new("pH,ethanol\n4,0.01\n5,0.08\n6,0.03\n", percent_book(workbook))["ethanol"]
    assert values.tolist() == pytest.approx([0.005, 0.0005, 0.025, 0.07])


def test_without_an_earlier_reading_an_upper_limit_is_a_gap_in_any_company(load, write):
    roles = load("x,y\n20,1\n280,5\nTNTC,2\n").roles
    rows = load_new_rows(write("x,y\nTNTC,1\n25,<LOD\n", "new.csv"), TableOptions(), roles, None)
    np.testing.assert_array_equal(rows.frame, [[nan, 1], [25, 0]])


DATED = "batch,date,pH\nA,2024-03-01,6\nA,2024-03-09,4\nB,2024-04-01,6\nB,2024-04-05,5\n"


@pytest.mark.parametrize(
    ("rows", "start", "days"),
    [
        ("batch,date,pH\nC,2024-05-08,4\nC,2024-05-09,3\n", "2024-05-01", [7, 8]),
        (
            "batch,date,pH\nC,2024-05-08,4\nD,2024-05-09,3\n",
            {"C": "2024-05-01", "D": "2024-05-07"},
            [7, 2],
        ),
        ("batch,date,pH\nC,2024-05-08,4\nC,2024-05-09,3\n", "first", [0, 1]),
        ("batch,Started,date,pH\nC,2024-05-02,2024-05-08,4\n", (), [6]),
        ("batch,filled,date,pH\nC,2024-05-02,2024-05-08,4\n", "filled", [6]),
        ("batch,day,pH\nC,6,4\n", (), [6]),
    ],
)
def test_new_dates_count_from_the_start_that_is_given(new, rows, start, days):
    assert new(DATED, rows, start=start)["date"].tolist() == days


def test_new_dates_without_a_start_are_refused(new):
    with pytest.raises(InputError, match="not the start of batch 'C'"):
        new(DATED, "batch,date,pH\nC,2024-05-08,4\nC,2024-05-09,3\n")


def test_a_column_of_starts_counts_in_the_earlier_table_too(load):
    rows = ("A,2024-03-01,2024-03-03,6", "A,2024-03-01,2024-03-09,4", "B,2024-04-01,2024-04-02,6")
    table = load("batch,inoculated,date,pH\n" + "\n".join([*rows, "B,2024-04-01,2024-04-05,5"]))
    assert table.frame["date"].tolist() == [2, 8, 1, 4]
    assert "inoculated" in table.roles.identifiers


def test_a_saved_model_calls_an_overgrown_plate_alike_in_any_file(write, tmp_path):
    rows = [
        f"{n * 9},{n % 3},ok\nTNTC,{n % 4},spoiled\n{250 + n},{n % 2},spoiled\n" for n in range(8)
    ]
    inoculum.train(write("colonies,salt,label\n" + "".join(rows)), tmp_path / "m", recipe="pls-da")
    for company in ("", "25,1\n", "9000,1\n"):
        path = write("colonies,salt\nTNTC,1\n" + company, "new.csv")
        assert (
            inoculum.predict(tmp_path / "m/model.inoculum", path).table["prediction"][0]
            == "spoiled"
        )
