"""Metadata, worksheets and saved readings, for a study of records."""

import numpy as np
import pandas as pd
import pytest
from record_files import SIGNAL, TIMES, lines, saved, trace_csv

import inoculum
from inoculum import InputError

NAMES = ["x/01.csv", "x/02.csv", "y/03.csv", "y/04.csv"]


@pytest.fixture
def runs(tmp_path):
    for name in NAMES:
        trace_csv(tmp_path / "runs" / name)
    return tmp_path / "runs"


def samples_of(data, **options):
    return inoculum.prepare(data, **options).records.samples


@pytest.mark.parametrize(
    "keys", [NAMES, ["01.CSV", "02.csv", "03.csv", "04.csv"], ["01", "02", "03", "04"]]
)
def test_metadata_is_joined_by_file_and_then_by_what_that_brought(runs, keys):
    jars = saved(runs / "jars.csv", "Sample,batch,label\n" + lines(keys, "bbcc", "pqpq"))
    book = runs.parent / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        for sheet, salt in (("Old", [0, 0]), ("Design", [5, 2])):
            design = pd.DataFrame({"batch": ["c", "b"], "salt": salt})
            design.to_excel(writer, sheet_name=sheet, index=False)
    samples = samples_of(runs, metadata=[jars, f"{book}#Design"])
    assert samples[["file", "label", "group", "salt"]].to_numpy().T.tolist() == [
        NAMES,
        list("pqpq"),
        list("bbcc"),
        list("2255"),
    ]


def test_metadata_gives_a_target_to_prepared_records_and_never_overrules_the_sheet(runs):
    saved(runs / "samples.csv", "file,label\n" + lines(NAMES, "aabb"))
    more = saved(runs.parent / "more.csv", "file,label,pH\n" + lines(NAMES[::-1], "zzzz", "4567"))
    assert samples_of(runs, metadata=more)["label"].to_list() == list("aabb")
    records = inoculum.prepare(runs).records
    assert samples_of(records, metadata=more, target="pH")["label"].to_list() == list("7654")


def test_the_runs_and_their_sheet_may_be_worksheets_of_one_workbook(tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        sheet = pd.DataFrame({"file": ["s2", "s1"], "label": ["b", "a"]})
        sheet.to_excel(writer, sheet_name="Samples", index=False)
        for name, scale in (("Old", 9), ("Runs", 1)):
            traces = {"time_min": TIMES, "s1": scale * SIGNAL, "s2": 2 * SIGNAL}
            pd.DataFrame(traces).to_excel(writer, sheet_name=name, index=False)
    records = inoculum.prepare(f"{book}#Runs", samples=f"{book}#Samples").records
    np.testing.assert_allclose(records.values, [2 * SIGNAL, SIGNAL], rtol=1e-6)
    assert records.samples["label"].to_list() == ["b", "a"]


@pytest.fixture
def study(tmp_path):
    """Two detectors, of which only the second shows the dose."""
    doses = np.arange(1, 13)
    noise = np.random.default_rng(0).normal(0, 9, (12, 240))
    for dose, own in zip(doses, noise, strict=True):
        body = lines(TIMES, SIGNAL + own, dose * SIGNAL + own)
        saved(tmp_path / f"study/{dose}.csv", "time_min,UV 254,RI\n" + body)
    saved(tmp_path / "study/samples.csv", "file,label,dose\n" + lines(doses, "ab" * 6, doses))
    return tmp_path / "study"


def test_a_written_reading_repeats_the_study_and_states_its_guesses(study, tmp_path):
    first = inoculum.inspect(study, mask="time=8:9", write_reading=tmp_path / "r.toml").data
    text = (tmp_path / "r.toml").read_text()
    assert all(x in text for x in ('channel = "UV 254"', 'samples = "study/samples.csv"', "# The"))
    again = inoculum.prepare(study, reading=tmp_path / "r.toml").records
    np.testing.assert_array_equal(again.values, first.values)
    pd.testing.assert_frame_equal(again.samples, first.samples)


def test_an_edited_reading_is_applied_by_train_and_predict_and_options_overrule_it(study, tmp_path):
    path = tmp_path / "r.toml"
    inoculum.inspect(study, write_reading=path)
    edits = {'"UV 254"': '"RI"', '"label"': '"dose"', "crop = []": 'crop = ["time=2:6"]'}
    for old, new in edits.items():
        path.write_text(path.read_text().replace(old, new))
    model = inoculum.train(study, reading=path, recipe="pls", jobs=1).model
    new = saved(tmp_path / "new.csv", (study / "7.csv").read_bytes())
    assert model.target == "dose"
    assert inoculum.predict(model, new, reading=path).table["prediction"][0] == pytest.approx(
        7, abs=0.5
    )
    records = inoculum.prepare(study, reading=path, crop="time=3:5").records
    assert records.axes[0].values[[0, -1]] == pytest.approx([3, 5])


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[records]\ncolour = 1", "'colour' is none of"),
        ('[records]\nbaseline = "x"', "is no reading"),
        ('batch = ["jar"]', "is for a table"),
    ],
)
def test_a_reading_that_does_not_fit_is_refused(runs, text, fault):
    with pytest.raises(InputError, match=fault):
        inoculum.prepare(runs, reading=saved(runs.parent / "r.toml", text))
