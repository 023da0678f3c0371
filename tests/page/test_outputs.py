"""What is written is complete and current, and nothing else is touched."""

import io
import sys

import numpy as np
import pytest
from studies import table, traces, write_traces

import inoculum
from inoculum.cli import main


@pytest.fixture
def gaps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = table(3)
    rows.loc[[2, 7], "acid"] = np.nan
    rows.to_csv("gaps.csv", index=False)
    return "gaps.csv"


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_overwriting_three_imputations_with_two_leaves_two_and_the_users_own_files(gaps, tmp_path):
    (tmp_path / "full.2024.csv").write_text("mine")
    for count in (3, 2):
        result = inoculum.impute(gaps, "full.csv", imputations=count, overwrite=True)
    others = {gaps, "full.2024.csv", "full.figures/.inoculum-figures"}
    assert names(tmp_path) == {*others, *(path.as_posix() for path in result.written)}
    assert {"full.2.csv", "full.2.filled.csv"} <= names(tmp_path)


def test_the_terminal_names_the_folder_of_figures_and_not_each_file(gaps, capsys):
    assert main(["impute", gaps, "--out", "full.csv"]) == 0
    last = capsys.readouterr().out.splitlines()[-1]
    assert last == "Wrote full.csv, with full.filled.csv, full.report.html, full.figures"


def test_another_commands_marks_and_report_do_not_stay_beside_a_replaced_table(gaps, tmp_path):
    inoculum.impute(gaps, "out.csv")
    inoculum.synthesize(gaps, "out.csv", overwrite=True)
    assert names(tmp_path) == {gaps, "out.csv"}
    assert not (tmp_path / "out.figures").exists()


def test_the_marks_of_a_workbook_outlast_a_table_of_the_same_name(gaps, tmp_path):
    inoculum.impute(gaps, "out.xlsx")
    (tmp_path / "out.csv").write_text("earlier")
    inoculum.synthesize(gaps, "out.csv", overwrite=True)
    assert "out.filled.csv" in names(tmp_path)


def test_overwriting_twelve_synthetic_records_with_four_leaves_four(tmp_path):
    runs, out = write_traces(traces(groups=3), tmp_path / "runs"), tmp_path / "made"
    out.mkdir()
    (out / "synthetic_notes.txt").write_text("mine")
    for count in (12, 4):
        inoculum.synthesize(runs, out, count=count, overwrite=True)
    made = {f"synthetic_{number}.csv" for number in (1, 2, 3, 4)}
    assert names(out) == {*made, "samples.csv", "synthetic_notes.txt"}


def test_a_simulation_replaces_an_earlier_one_and_nothing_else(tmp_path):
    inoculum.simulate("gc", tmp_path)
    (tmp_path / "mine.csv").write_text("mine")
    files = inoculum.simulate("counts", tmp_path, overwrite=True).files
    assert names(tmp_path) == {".simulated", "mine.csv", *(path.name for path in files)}


def test_a_greek_name_can_be_shown_on_a_western_console(tmp_path, monkeypatch):
    table(3).rename(columns={"acid": "β-glucan"}).to_csv(tmp_path / "t.csv", index=False)
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["inspect", str(tmp_path / "t.csv")]) == 0
    assert b"\\u03b2-glucan" in console.buffer.getvalue()
