import pickle

import numpy as np
import pandas as pd
import pytest
import record_files as files
from record_files import SIGNAL, TIMES, lines, saved, trace_csv

from inoculum import InputError
from inoculum.core.notes import texts
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.io.content import checksum
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.matrix import write_matrix
from inoculum.io.records.mea import write_mea
from inoculum.io.records.recognition import holds_records
from inoculum.io.records.study import list_samples, relabel


def study(root, names, sheet=None, **options):
    for name in names:
        trace_csv(root / name)
    if sheet:
        saved(root / "samples.csv", sheet)
    return list_samples(root, RecordOptions(**options))


def rows(listing, *columns):
    return listing.samples[list(columns)].to_numpy().tolist()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["r.0.5.csv", "r1.csv"], [["", ""], ["", ""]]),
        (["a/1.csv", "b/1.csv"], [["a", ""], ["b", ""]]),
        (["a/s1/1.csv", "b/s2/1.csv"], [["a", "s1"], ["b", "s2"]]),
        (["a/s1/1.csv", "b/s1/1.csv"], [["a", "s1"], ["b", "s1"]]),
        (["a/2024-01-05/1.csv", "b/2024-01-05/1.csv"], [["a", "2024-01-05"], ["b", "2024-01-05"]]),
        (["a/donor1/1.csv", "b/donor1/1.csv"], [["a", "donor1"], ["b", "donor1"]]),
        (
            ["mixed/E. coli and S/B1/t.csv", "pure/E/B2/t.csv"],
            [["E. coli and S", "B1"], ["E", "B2"]],
        ),
    ],
)
def test_folders_give_labels_and_groups(tmp_path, names, expected):
    listing = study(tmp_path, names)
    assert list(listing.samples["file"]) == names
    assert rows(listing, "label", "group") == expected


def test_blanks_qc_runs_and_unlabelled_folders_are_no_classes(tmp_path):
    names = ["Blanks/1.csv", "QC/1.csv", "a/1.csv", "a/blank_02.csv", "unlabelled/1.csv"]
    assert rows(study(tmp_path, names), "label", "role") == [
        ["", "blank"],
        ["", "qc"],
        ["a", "sample"],
        ["", "blank"],
        ["", "sample"],
    ]


def test_a_sheet_gives_roles_and_files_that_it_omits_are_unlabelled(tmp_path):
    sheet = (
        "file,label,role\n2.csv,NA,\n1.csv,x,QC\n3.csv,x,exclude\n4.csv,blank,\ngone.csv,,exclude"
    )
    listing = study(tmp_path, ["1.csv", "2.csv", "3.csv", "4.csv", "new/5.csv"], sheet)
    assert rows(listing, "file", "label", "role") == [
        ["2.csv", "NA", "sample"],
        ["1.csv", "", "qc"],
        ["4.csv", "", "blank"],
        ["new/5.csv", "", "sample"],
    ]
    assert [source.path.name for source in listing.sources] == ["2.csv", "1.csv", "4.csv", "5.csv"]
    assert all(name in " ".join(texts(listing.notes)) for name in ("3.csv", "new/5.csv"))


def test_a_sheet_finds_files_however_their_paths_are_typed(tmp_path):
    sheet = "Trial 4\n\n File ;LABEL;Batch\nb\\1.CSV;001;x\nD:\\runs\\a\\1.csv;1e3;y\noil_0.5;Ã;y\n"
    listing = study(tmp_path, ["a/1.csv", "b/1.csv", "b/oil_0.5.csv"], sheet.encode("cp1252"))
    assert rows(listing, "file", "label", "group") == [
        ["b/1.csv", "001", "x"],
        ["a/1.csv", "1e3", "y"],
        ["b/oil_0.5.csv", "Ã", "y"],
    ]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("file,label\nc/2.csv,x\n", "names c/2.csv, which cannot be found"),
        ("file,label\n1.csv,x\n", "could be any of a/1.csv, b/1.csv"),
        ("file,label\na/1.csv,x\na\\1.csv,y\n", "lists a/1.csv twice"),
        ("name,label\na/1.csv,x\n", "no column `file`"),
        ("file,role\na/1.csv,spare\n", "role 'spare'"),
    ],
)
def test_a_faulty_sheet_is_refused_with_the_cause(tmp_path, sheet, message):
    with pytest.raises(InputError, match=message):
        study(tmp_path, ["a/1.csv", "b/1.csv", "b/2.csv"], sheet)


def test_an_empty_folder_is_refused(tmp_path):
    assert holds_records(tmp_path, RecordOptions())
    with pytest.raises(InputError, match="holds no records"):
        study(tmp_path, [])


SHEET = (
    "file,label,conc,vat,Sampling date\n"
    "1.csv,a,0.5,v1,25/03/2024\n2.csv,A,2,v2,04/03/2024\n3.csv,b,2,v3,05/03/2024\n"
)


def test_options_choose_the_target_the_group_and_the_rows(tmp_path):
    options = {"target": "Conc", "group": "vat", "where": ["label=a", "label=A"]}
    listing = study(tmp_path, ["1.csv", "2.csv", "3.csv"], SHEET, **options)
    expected = [["0.5", "v1", "2024-03-25"], ["2", "v2", "2024-03-04"]]
    assert rows(listing, "label", "group", "date") == expected
    again = relabel(listing.samples, RecordOptions(target="sheet label"), tmp_path)
    assert list(again["label"]) == ["a", "A"]


def test_grouping_by_date_uses_the_sheets_column_in_any_case(tmp_path):
    sheet = "file,Date\n1.csv,03/04/2024\n"
    assert rows(study(tmp_path, ["1.csv"], sheet, group="date"), "group") == [["03/04/2024"]]


def test_labels_that_differ_only_by_case_are_pointed_out(tmp_path):
    assert "'a' and 'A'" in str(study(tmp_path, ["1.csv", "2.csv", "3.csv"], SHEET).notes[-1])


def test_dates_come_from_the_files_own_stamps(tmp_path):
    saved(tmp_path / "a.mea", files.mea(np.eye(3), extra='Timestamp = "2021-11-08T15:37:00"\n'))
    assert rows(study(tmp_path, []), "date") == [["2021-11-08T15:37:00"]]


def write_synthetic(path):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".mea":
        axes = mobility_axes(np.arange(9000) ** 1.1, np.arange(3))  # listed in a long header
        write_mea(Record(np.eye(9000, 3), axes, "ion-mobility", synthetic=True), path)
    else:
        write_matrix(
            Record(SIGNAL, (Axis("time", "min", TIMES),), "chromatogram", synthetic=True), path
        )


@pytest.mark.parametrize("name", ["made.mea", "made.csv"])
@pytest.mark.parametrize("sheet", [None, "file,label,synthetic\nmade,a,no\n"])
def test_a_synthetic_record_keeps_its_mark_whatever_the_sheet(tmp_path, name, sheet):
    write_synthetic(tmp_path / name)
    assert rows(study(tmp_path, [], sheet), "synthetic") == [[True]]


@pytest.mark.parametrize("sheet", [None, "file,label\na/1.csv,a\nb/1.csv,b\n"])
def test_stray_files_and_earlier_outputs_do_no_harm(tmp_path, sheet):
    for name in (".DS_Store", "a/Thumbs.db", "a/~$x.xlsx", "a/._1.csv", "out/model.inoculum"):
        saved(tmp_path / name, b"\0\1")
    saved(tmp_path / "out/out_of_fold.csv", "file,prediction\na/1.csv,a\n")
    saved(tmp_path / "out/predicted.csv", "file,prediction,confidence\na/1.csv,a,0.5\n")
    saved(tmp_path / "prepared.csv", "file,label,0.1,0.2\n" + "x.csv,a" + ",1.5" * 3000 + "\n")
    saved(tmp_path / "a/notes.txt", "Column changed on Monday.")
    saved(tmp_path / "a/method.dat", b"\x81\x8d")
    write_synthetic(tmp_path / "made/a.csv")
    saved(tmp_path / "made/samples.csv", "file,label,synthetic\na.csv,a,True\n")
    listing = study(tmp_path, ["a/1.csv", "b/1.csv"], sheet)
    assert rows(listing, "file", "label") == [["a/1.csv", "a"], ["b/1.csv", "b"]]
    assert all(name in " ".join(texts(listing.notes)) for name in ("a/notes.txt", "made"))


def test_an_hdf5_data_set_joins_labels_on_file_names(tmp_path):
    names = ["z.1.mea", "a.mea", "m.mea"]
    path = files.hdf5_data_set(tmp_path / "set.hdf5", names, ["Z", "A", "M"], ["z", "a", "m"])
    listing = list_samples(path, RecordOptions())
    assert rows(listing, "label", "group") == [["Z", "z"], ["A", "a"], ["M", "m"]]
    sources = pickle.loads(pickle.dumps(listing.sources))
    assert [source.read().values.max() for source in sources] == [1, 2, 3]


def test_a_wide_sheet_holds_a_run_in_each_column(tmp_path):
    shorter = [*(2 * SIGNAL[:200]), *[""] * 40]
    saved(tmp_path / "runs.csv", "time_min,mate,green\n" + lines(TIMES, SIGNAL, shorter))
    listing = study(tmp_path, [], "file,label\ngreen,g\nmate,m\n")
    assert rows(listing, "file", "label") == [["runs.csv/green", "g"], ["runs.csv/mate", "m"]]
    np.testing.assert_array_equal(listing.sources[0].read().values, 2 * SIGNAL[:200])


@pytest.mark.parametrize(("count", "names"), [(2, ["front", "back"]), (1, ["UV 254", "RI"])])
def test_columns_alike_in_every_file_or_named_so_are_detectors(tmp_path, count, names):
    for at in range(count):
        saved(tmp_path / f"{at}.csv", f"min,{','.join(names)}\n" + lines(TIMES, SIGNAL, -SIGNAL))
    for channel, expected in ((None, names[0]), ("2", names[1])):
        sources = study(tmp_path, [], channel=channel).sources
        assert [source.read().channel for source in sources] == [expected] * count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time_min,intensity\n" + lines(TIMES[:5], SIGNAL[:5]), True),
        ("time,mate,green\n" + lines(TIMES, SIGNAL, SIGNAL), True),
        (pd.DataFrame(np.eye(4), [5, 6, 7, 8], [20, 30, 40, 50]).to_csv(), True),
        ("hour,OD\n" + lines(TIMES[:30], TIMES[:30] ** 2), False),
        ("time,OD,pH\n" + lines(TIMES, TIMES**2, 7 - TIMES / 9), False),
        ("time,batch,OD\n" + lines(TIMES, ["a"] * 240, SIGNAL), False),
        ("id,x,y\n" + lines(range(240), SIGNAL, SIGNAL), False),
        ("day,10,20,30\n1,2,3,4\n2,5,6,7\n", False),
        ("taxon,0,1,3\nAcetobacter,1,2,3\nBrett,4,5,6\n", False),
    ],
    ids=["short trace", "runs", "matrix", "growth", "log", "batches", "samples", "tanks", "taxa"],
)
def test_records_are_told_from_tables(tmp_path, text, expected):
    assert holds_records(saved(tmp_path / "data.csv", text), RecordOptions()) is expected
    assert holds_records(tmp_path, RecordOptions()) is expected


def test_a_checksum_is_the_crc_and_length(tmp_path):
    assert checksum(saved(tmp_path / "check", "123456789")) == "crc32:cbf43926:9"


def test_a_stray_subfolder_that_becomes_a_label_is_pointed_out(tmp_path):
    listing = study(tmp_path, ["a/s1/1.csv", "a/s1/again/1.csv", "b/s2/1.csv"])
    assert str(listing.notes[-1]).startswith("a/s1/again lies within")


def test_the_column_date_comes_before_other_dates(tmp_path):
    sheet = "file,harvest date,date\n1.csv,2023-09-01,2024-01-05\n"
    assert rows(study(tmp_path, ["1.csv"], sheet), "date") == [["2024-01-05"]]


def test_dates_in_doubt_are_noted_with_the_option_that_settles_them(tmp_path):
    sheet = "file,date\n1.csv,03/04/2024\n"
    assert "--dates day-first" in study(tmp_path, ["1.csv"], sheet).notes[-1].remedy
    assert not study(tmp_path, ["1.csv"], sheet, dates="day-first").notes


def test_an_empty_run_of_a_wide_sheet_is_named(tmp_path):
    body = lines(TIMES, SIGNAL, [""] * len(TIMES), SIGNAL * 2)
    listing = list_samples(saved(tmp_path / "w.csv", f"time_min,S1,S2,S3\n{body}"), RecordOptions())
    assert texts(listing.notes) == ["Passed over, as columns without numbers: S2."]


def test_what_folders_gave_is_a_decision_unless_the_sheet_says_otherwise(tmp_path):
    names = ["a/rep1/1.csv", "b/rep1/2.csv"]
    labels, groups = study(tmp_path, names).guesses
    assert "labels are the names of folders" in labels.what
    assert groups.why.endswith("one group: rep1.")
    assert study(tmp_path, names, "file,label\n1.csv,a\n2.csv,b\n").guesses == (groups,)
