"""What is saved of a user's changes, and what the commands then read."""

import os
import shlex

import pandas as pd
import pytest
from studies import traces, write_traces

import inoculum
from inoculum.cli import main
from inoculum.io.cells import read_grids
from inoculum.preprocessing.joining import load_joined
from inoculum.training.request import TrainRequest
from inoculum.web.cell_marks import Worksheet, with_header_in, with_row_kept, with_row_left_out
from inoculum.web.edits import Edits
from inoculum.web.opened import open_data
from inoculum.web.options import command_line
from inoculum.web.places import Compounds, compounds_file
from inoculum.web.questions import QUESTIONS, suited_to
from inoculum.web.sample_sheet import checked_sheet, pasted, sheet_of, with_column
from inoculum.web.steps import steps_for
from inoculum.web.workspace import new_folder

JARS = "jar,day,pH\nA,0,6.5\nA,1,5\nA,2,4.1\nB,0,6.4\nB,1,5.5\nB,2,4.9\n"


def written(folder, text, name="jars.csv"):
    (folder / name).write_text(text)
    return folder / name


def kinds(path):
    opened = open_data(path)
    (grid,), _ = read_grids(path, opened.options)
    sheet = Worksheet(path, grid, opened.table.reading.blocks, opened.table)
    height, width = grid.cells.shape
    return [[sheet.mark(row, at).kind for at in range(width)] for row in range(height - 1)]


def test_cells_are_marked_in_a_table_that_lies_on_its_side(confined):
    path = written(confined, "jar,A,A,A,B,B,B\nday,0,1,2,0,1,2\npH,6.5,5,4.1,6.4,5.5,4.9\n")
    Edits(path).set_options({"layout": "columns"})
    assert kinds(path) == [["header", *[role] * 6] for role in ("batch", "time", "amount")]


def test_a_summary_row_is_marked_and_can_be_kept(confined):
    path = written(confined, "sample,a,b\nx,1,2.5\ny,2,4.5\nz,6,5\nw,3,4\nMean,3,4\n")
    assert kinds(path)[-1] == ["left-out"] * 3
    (block,) = open_data(path).table.reading.blocks
    Edits(path).set_blocks((with_row_kept(block, 5),))
    assert list(open_data(path).table.frame["sample"]) == [*"xyzw", "Mean"]
    Edits(path).set_blocks((with_header_in(block, 1),))
    assert open_data(path).columns == ["x", "1", "2.5"]


def test_rows_that_are_added_to_a_file_later_are_read(confined):
    edits = Edits(path := written(confined, JARS))
    edits.set_column("pH", role="number")
    edits.set_blocks((with_row_left_out(open_data(path).table.reading.blocks[0], 1),))
    assert len(open_data(path).table.frame) == 5
    os.utime(edits.files["reading"], (0, 0))
    written(confined, JARS + "B,3,4.4\n")
    opened = open_data(path)
    assert len(opened.table.frame) == 7 and opened.table.roles.amounts == ()
    assert opened.notes[0].code == "file-changed"


def test_only_questions_that_suit_the_data_are_offered(confined):
    def offered(path):
        return set(suited_to(open_data(path).traits))

    flat = offered(written(confined, "a,b\n1,2.5\n4,4.5\n2,5\n9,1\n", "flat.csv"))
    assert flat == {"train", "predict", "synthesize"}
    assert offered(written(confined, JARS)) - flat == {"forecast", "kinetics", "impute"}
    runs = write_traces(traces(groups=1), confined / "runs")
    assert offered(runs) - flat == {"peaks", "amounts", "like"}
    assert offered(written(confined, "", "empty.csv")) == set()


def test_a_column_of_batches_gives_the_groups_once_it_is_added(confined):
    runs = write_traces(traces(groups=1), confined / "runs")
    (runs / "samples.csv").unlink()
    sheet = checked_sheet(with_column(sheet_of(open_data(runs)), "batch"))
    sheet = pasted(sheet, "x\nx\ny\ny", 0, sheet.columns.get_loc("batch"))
    Edits(runs).save_table("samples", checked_sheet(sheet))
    assert list(open_data(runs).runs.samples["group"]) == [*"xxyy"]
    for text, row, column in (("a\nb", 3, 1), ("a", 0, 0), ("file\tdose\nrun9\t1", 0, 1)):
        with pytest.raises(inoculum.InputError):
            pasted(sheet, text, row, column)


def test_a_list_of_compounds_in_other_units_is_extended_without_being_changed(confined):
    runs = write_traces(traces(groups=1), confined / "runs")
    own = written(runs, "Name;RT (s)\nacetate;150,0\n", "compounds.csv")
    compounds = Compounds(Edits(runs), open_data(runs).first)
    compounds.add("lactate", [7.0])
    assert pd.read_csv(compounds_file(Edits(runs))).to_dict("list") == {
        "compound": ["acetate", "lactate"],
        "retention_time": [2.5, 7],
    }
    compounds.remove("acetate")
    compounds.remove("lactate")
    assert compounds.names == [] and "acetate" in own.read_text()


def test_folders_that_are_joined_each_keep_their_edited_labels(confined):
    folders = [
        write_traces(traces(2, 1, seed=seed), confined / name) for seed, name in enumerate("ab")
    ]
    for folder in folders:
        sheet = sheet_of(open_data(folder)).assign(label=f"from {folder.name}")
        Edits(folder).save_table("samples", sheet)
    steps = steps_for(QUESTIONS["train"], folders[0], {"newer": ["b"]}, new_folder("run"))
    (_, preparing), (_, training) = steps
    inoculum.prepare(**vars(preparing))
    labels = load_joined(training.data, training).data.samples["label"]
    assert list(labels) == ["from a"] * 4 + ["from b"] * 4


def test_the_shown_command_gives_the_same_request(monkeypatch):
    options = {"baseline": False, "crop": ["time=-1:2", "a b=:3"], "target": "-it's", "seed": 3}
    request, asked = TrainRequest(["my runs", "b"], "out", overwrite=True, **options), []

    def train(*data, **given):
        asked.append(TrainRequest(*data, **given))
        raise inoculum.InputError("Enough.")

    monkeypatch.setattr(inoculum, "train", train)
    main(shlex.split(command_line("train", request))[1:])
    assert asked == [request]
