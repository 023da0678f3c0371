"""No path leads out of the folder that the app was started on, and no option to the network."""

import json

import pytest
from studies import table, traces, write_traces

import inoculum
from inoculum.web.opened import open_data
from inoculum.web.options import options_for, values_for
from inoculum.web.questions import QUESTIONS
from inoculum.web.runs import Run, runs
from inoculum.web.workspace import locate, new_folder

OUT = "leads out of"


@pytest.fixture
def beyond(confined):
    folder = write_traces(traces(groups=1), confined.parent / "lab-beyond")
    table().to_csv(folder / "table.csv", index=False)
    return folder


def test_typed_paths_stay_within_the_folder(confined, beyond):
    (confined / "link").symlink_to(beyond)
    assert locate("a/../b.csv") == locate(str(confined / "b.csv")) == confined / "b.csv"
    for typed in ("..", "../lab-beyond/table.csv", str(beyond), "link/table.csv", "a\0b"):
        with pytest.raises(inoculum.InputError, match=OUT):
            locate(typed)


@pytest.mark.parametrize("name", QUESTIONS)
def test_every_option_that_takes_a_path_is_held_to_the_folder(name, confined, beyond):
    kind = QUESTIONS[name].request
    options = options_for(kind)
    (confined / "holder").mkdir()
    (confined / "holder" / "link.csv").symlink_to(beyond / "table.csv")
    paths = [x for x, field in kind.__dataclass_fields__.items() if "Path" in str(field.type)]
    inside = dict.fromkeys(set(paths) & set(options), "inside.csv")
    for option in inside:
        for typed in (str(beyond / "table.csv"), "../lab-beyond", "holder"):
            with pytest.raises(inoculum.InputError, match=OUT) as caught:
                values_for(kind, inside | {option: typed})
            assert caught.value.option == option
    withheld = {"scheduler": "none://", "out": "inside.csv", "overwrite": True}
    assert not set(values_for(kind, inside | withheld)) & set(withheld)


@pytest.mark.parametrize("way", ["link", "folder", "sheet", "absolute", "reading"])
def test_a_study_cannot_name_a_file_beyond_the_folder(way, confined, beyond):
    study, options = write_traces(traces(groups=1), confined / "study"), {}
    if way in ("link", "folder"):
        (study / "more.csv").symlink_to(beyond / "run0.csv" if way == "link" else beyond)
    elif way == "reading":
        options = {"reading": confined / "reading.toml"}
        options["reading"].write_text('[records]\nsamples = "../lab-beyond/samples.csv"')
    else:
        (beyond / "run0.csv").rename(beyond / "other.csv")
        name = beyond / "other.csv" if way == "absolute" else "../../lab-beyond/other.csv"
        (study / "samples.csv").write_text(f"file,label\nrun0.csv,a\n{name},b\n")
    with pytest.raises(inoculum.InputError, match=OUT):
        inoculum.inspect(study, **options)
    assert options or OUT in open_data(study).error.fact


def test_a_table_cannot_name_a_file_beyond_the_folder(confined, beyond):
    table().to_csv(data := confined / "table.csv", index=False)
    (confined / "reading.toml").write_text('[options]\nmetadata = ["../lab-beyond/table.csv"]')
    with pytest.raises(inoculum.InputError, match=OUT):
        inoculum.inspect(data, reading=confined / "reading.toml")
    (confined / "table.filled.csv").symlink_to(beyond / "table.csv")
    assert OUT in open_data(data).error.fact


def test_results_are_neither_written_nor_read_through_a_link(confined, beyond):
    folder = new_folder("run")
    (folder / "run.json").write_text(json.dumps({"question": "impute", "data": "x", "typed": {}}))
    (folder / "link.csv").symlink_to(beyond / "table.csv")
    assert Run.read(folder).files() == []
    folder.rename(beyond / "run")
    folder.symlink_to(beyond / "run")
    assert runs() == []
    folder.unlink()
    folder.parent.rmdir()
    folder.parent.symlink_to(beyond)
    with pytest.raises(inoculum.InputError, match=OUT):
        new_folder("run")


def test_the_results_of_the_app_are_no_part_of_a_study_around_them(confined):
    write_traces(traces(groups=2), confined)
    (confined / "samples.csv").unlink()
    write_traces(traces(groups=1), new_folder("examples"))
    assert len(open_data(confined).runs.samples) == 8
