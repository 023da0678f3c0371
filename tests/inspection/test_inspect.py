import json

import pandas as pd
import pytest
from record_files import SIGNAL, saved, trace_csv

import inoculum
from inoculum.cli import main


@pytest.fixture
def folder(tmp_path):
    for name in ("$a$/b1/1.csv", "$a$/b1/2.csv", "=b/b2/1.csv", "blanks/1.csv"):
        trace_csv(tmp_path / "study" / name)
    return tmp_path / "study"


def facts(capsys, path):
    assert main(["inspect", str(path), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_of_a_record_describes_the_file_as_read(capsys, folder):
    found = facts(capsys, folder / "blanks/1.csv")
    assert (found["kind"], found["shape"]) == ("chromatogram", [240])
    assert found["sum"] == pytest.approx(SIGNAL.sum())
    assert found["axes"] == [{"name": "retention_time", "unit": "min", "first": 0, "last": 11.95}]


def test_json_of_a_folder_and_of_its_prepared_file_count_labels_and_groups(capsys, folder):
    inoculum.prepare(folder, folder / "prepared.nc")
    for path in (folder, folder / "prepared.nc"):
        found = facts(capsys, path)
        assert (found["count"], found["labels"]) == (4, {"$a$": 2, "=b": 1})
        assert found["groups"] == {"b1": 2, "b2": 1}


def test_a_table_is_described_and_drawn(tmp_path):
    path = saved(tmp_path / "t.csv", "batch,hour,OD\na,0,0.1\na,2,0.4\nb,0,0.2\nb,2,0.5\n")
    result = inoculum.inspect(path, plot=tmp_path / "t.png")
    assert (result.facts["kind"], result.facts["shape"]) == ("table", [4, 3])
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["samples.csv", "samples.xlsx"])
def test_a_drafted_sheet_describes_the_same_study(folder, name):
    before = inoculum.inspect(folder, write_samples=folder / name)
    pd.testing.assert_frame_equal(inoculum.inspect(folder).data.samples, before.data.samples)
    with pytest.raises(inoculum.InputError, match="exists"):
        inoculum.inspect(folder, write_samples=folder / name)


def test_a_study_shows_in_a_notebook(folder):
    assert "data:image/png" in inoculum.inspect(folder)._repr_html_()


@pytest.mark.parametrize(
    ("signal", "fault"),
    [([5] * 99, "is flat"), ([1, 2, 3], "too short"), ([*SIGNAL[:90], "", *SIGNAL[91:]], "gap")],
)
def test_an_unusable_trace_is_shown_alone_and_refused_in_a_study(capsys, folder, signal, fault):
    assert fault in str(inoculum.inspect(trace_csv(folder / "=b/b2/bad.csv", signal)))
    assert main(["inspect", str(folder)]) == 2
    message = capsys.readouterr().err
    assert "bad.csv" in message
    assert fault in message
