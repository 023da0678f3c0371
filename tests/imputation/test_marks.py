"""Filled cells stay known as filled, whatever a spreadsheet does to their table."""

import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import inoculum
from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table

KEPT = Path(__file__).parents[1] / "kept" / "filled-1"
GAPS = {(2, "pH"), (8, "pH"), (16, "pH"), (16, "sugar"), (21, "sugar"), (27, "sugar"), (4, "look")}
NAMES = {"pH": "acidity", "sugar": "Zucker (g/L)", "look": "Bild", "batch": "vat", "day": "Tag"}
ROUNDINGS = {
    "as written": lambda frame: frame,
    "one decimal": lambda frame: frame.round(1),
    "whole": lambda frame: frame.round(),
    "two digits": lambda frame: frame.assign(sugar=frame["sugar"].map("{:.2g}".format)),
}
ORDERS = {
    "in order": lambda frame: frame,
    "sorted": lambda frame: frame.sort_values("day", ascending=False),
    "cut": lambda frame: frame.drop(index=[0, 8]).assign(temp=30.5).iloc[:, ::-1],
}


def gappy():
    batch, day = np.divmod(np.arange(30), 5)
    noise = np.random.default_rng(0).standard_normal((2, 30))
    table = pd.DataFrame(
        {
            "batch": [f"B{n}" for n in batch],
            "day": day,
            "pH": (6.5 - 0.4 * day + 0.08 * noise[0]).round(2),
            "sugar": (20 - 3 * day + 0.4 * noise[1]).round(1),
            "look": np.where(day < 2, "clear", "cloudy"),
        }
    )
    for cell in GAPS:
        table.loc[cell] = np.nan
    return table


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    inoculum.impute(gappy(), folder / "full.csv", method="gri")
    return folder


def marked_after(edit, source, folder, name="full.csv"):
    """The marked cells of the edited table, by their first rows and names."""
    shutil.copy(source / "full.filled.csv", folder)
    frame = edit(pd.read_csv(source / "full.csv"))
    if name.endswith(".xlsx"):
        frame.to_excel(folder / name, index=False)
    else:
        frame.to_csv(folder / name, index=False, sep=";", decimal=",")
    marks = load_table(folder / name, TableOptions(), courses=False).spelling.marks
    old = {new: name for name, new in NAMES.items()}
    return {(frame.index[at], old.get(name, name)) for at, name in marks[["row", "column"]].values}


@pytest.mark.parametrize("names", [{}, NAMES])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_marks_outlast_rounding_sorting_and_renaming(written, tmp_path, rounding, order, names):
    def edit(frame):
        return ORDERS[order](ROUNDINGS[rounding](frame)).rename(columns=names)

    expected = GAPS - {(8, "pH")} if order == "cut" else GAPS
    assert marked_after(edit, written, tmp_path, "full.xlsx") == expected
    if not names:
        # A list from an earlier release has less to go by, and errs on the safe side.
        assert marked_after(edit, KEPT, tmp_path, "full.xlsx") >= expected


@pytest.mark.parametrize("edit", ["as written", "one decimal"])
def test_a_list_from_an_earlier_release_marks_the_same_cells(tmp_path, edit):
    assert marked_after(ROUNDINGS[edit], KEPT, tmp_path) == GAPS
    assert marked_after(lambda frame: frame.rename(columns=NAMES), KEPT, tmp_path) == GAPS


def test_a_cell_that_was_measured_since_loses_its_mark_and_its_row_keeps_the_others(
    written, tmp_path
):
    def edit(frame):
        frame.loc[16, "pH"] = 6.25
        return frame.sort_values("sugar")

    assert marked_after(edit, written, tmp_path) == GAPS - {(16, "pH")}


def test_marks_outlast_a_change_of_unit(written, tmp_path):
    assert marked_after(lambda f: f.assign(sugar=f["sugar"] / 10), written, tmp_path) == GAPS


def test_rows_that_cannot_be_told_apart_all_count_as_filled(tmp_path):
    table = pd.DataFrame({"x": np.arange(12) % 6 + 0.5, "y": 2.0 * (np.arange(12) % 6) + 0.01})
    table.loc[2, "y"] = np.nan
    inoculum.impute(table, tmp_path / "a" / "full.csv", method="gri")
    marked = marked_after(lambda frame: frame.round().iloc[::-1], tmp_path / "a", tmp_path)
    assert marked == {(2, "y"), (8, "y")}


def test_a_workbook_has_dates_and_shades_just_the_filled_cells(tmp_path):
    table = gappy().drop(columns="look").rename(columns={"day": "date"})
    table["date"] = [f"{13 + 2 * day}.03.2024" for day in table["date"]]
    table = table.assign(bottled="2024-04-02", code="1.2.10")
    out = tmp_path / "full.xlsx"
    for every in (None, "1d"):
        result = inoculum.impute(table, out, method="gri", every=every, overwrite=True)
        header, *rows = openpyxl.load_workbook(out).active.iter_rows()
        shaded = {
            (c.row - 1, header[c.column - 1].value) for r in rows for c in r if c.fill.fill_type
        }
        assert shaded == set(zip(result.marks["row"], result.marks["column"], strict=True))
        expected = [datetime(2024, 3, 13), datetime(2024, 4, 2), "1.2.10"]
        assert [rows[0][at].value for at in (1, 4, 5)] == expected
        assert len(load_table(out, TableOptions()).spelling.marks) == len(shaded)

    frame = pd.read_excel(out, engine="openpyxl").round({"pH": 1}).sort_values("sugar")
    frame.to_csv(out.with_suffix(".csv"), index=False, date_format="%d/%m/%Y")
    assert len(load_table(out.with_suffix(".csv"), TableOptions()).spelling.marks) == len(shaded)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_workbook_that_cannot_be_written_is_an_error_with_no_traceback(tmp_path):
    script = """
import pathlib, resource, pandas
from inoculum import InputError
from inoculum.io.destination import Destination
from inoculum.io.text import write_frame

resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))
for rows in (3, 60, 3000):
    try:
        with Destination(pathlib.Path(), overwrite=False).staged() as scratch:
            write_frame(pandas.DataFrame({"x": range(rows)}), scratch / "out.xlsx")
    except InputError as error:
        print(error)
"""
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout.count("could not be written"), done.stderr) == (3, "")
    assert not list(tmp_path.iterdir())
