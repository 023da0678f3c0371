"""Several folders or tables given to `train` at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import table, traces, with_columns, write_traces

import inoculum
from inoculum.cli import main
from inoculum.core.options import DataOptions
from inoculum.data.records import Axis
from inoculum.preprocessing.joining import load_joined


def joined(*parts, **options):
    return load_joined(parts, DataOptions(**options)).data


def test_folders_with_the_same_file_names_and_other_axes_are_joined(tmp_path):
    old = write_traces(traces(4, 1), tmp_path / "old")
    fresh = traces(4, 1, seed=1)
    time = np.linspace(0.1, 9.9, 320)
    finer = np.array([np.interp(time, fresh.axes[0].values, each) for each in fresh.values])
    fresh = replace(fresh, values=finer, axes=(Axis("retention_time", "min", time),))
    labels = fresh.samples["label"].where(fresh.samples.index < 4, "")
    new = write_traces(with_columns(fresh, label=labels), tmp_path / "new")
    arguments = [str(old), str(new), "--recipe", "pls-da", "--out", str(tmp_path / "out")]
    assert main(["train", *arguments]) == 0
    calls = pd.read_csv(tmp_path / "out/out_of_fold.csv").drop_duplicates("file")
    assert calls["source"].value_counts().to_dict() == {"old": 8, "new": 4}
    assert {"old/run0.csv", "new/run0.csv"} < set(calls["file"])
    assert calls.groupby("group")["fold"].nunique().max() == 1
    rest = pd.read_csv(tmp_path / "out/unlabelled.csv")
    assert list(rest["prediction"]) == list(fresh.samples["label"][4:])
    assert sorted(rest["label_next"]) == [1, 2, 3, 4]


def test_a_record_in_both_is_taken_once_with_its_label():
    records = traces(2, 1)
    some = with_columns(records, label=["", "class 1", "class 0", "class 1"])
    both = joined(some, records.take(np.array([0, 1])))
    assert list(both.samples["file"].str[5:]) == [
        "1/run1.csv",
        "1/run2.csv",
        "1/run3.csv",
        "2/run0.csv",
    ]
    assert (both.samples["label"] != "").all()


def test_groups_of_one_name_are_parted_only_when_their_labels_show_them_to_differ():
    old = with_columns(traces(2, 2), group=np.repeat(list("abcd"), 2))
    same, other = (
        with_columns(traces(2, 2, seed=1), group=np.repeat(list(names), 2))
        for names in ("abcd", "bacd")
    )
    assert joined(old, same).samples["group"].nunique() == 4
    assert joined(old, other).samples["group"].nunique() == 8


def test_a_sheet_for_the_new_folder_leaves_the_old_labels_alone(tmp_path):
    old, new = (write_traces(traces(2, 1, seed=n), tmp_path / f"{n}" / "runs") for n in (0, 1))
    (new / "samples.csv").unlink()
    (tmp_path / "labels.csv").write_text("file,label\n1/runs/run1.csv,class 1\n")
    rows = joined(old, new, samples=tmp_path / "labels.csv").samples.set_index("file")
    assert list(rows["label"].sort_index().str[-1:]) == ["0", "1", "0", "1", "", "1", "", ""]


def test_tables_meet_in_their_columns_units_and_decimal_marks(tmp_path):
    old, new = table(4).rename(columns={"sugar": "sugar (g/L)"}), table(2, seed=1)
    old.to_csv(tmp_path / "old.csv", index=False)
    typed = new.assign(sugar=1000 * new["sugar"], smell=1.5).drop(columns="salt")
    typed = typed.rename(columns={"sugar": "Sugar (mg/L)", "label": "Label"}).iloc[:, ::-1]
    typed.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    frame = joined(tmp_path / "old.csv", tmp_path / "new.csv").frame
    assert list(frame["sugar (g/L)"][20:]) == pytest.approx(list(new["sugar"]))
    assert list(frame["label"][20:]) == list(new["label"])
    assert frame["salt"][20:].isna().all()
    assert frame["batch"].nunique() == 6  # B0 has two of each day, so it names two batches


def test_a_table_that_has_grown_adds_only_its_new_rows():
    rows = table(6)
    later = rows.assign(label=rows["label"].where(rows.index < 25))
    result = inoculum.train([rows[:20], later], recipe="pls-da")
    assert (result.results["samples"], result.results["groups"]) == (25, 5)
    assert list(result.assessment.unlabelled["group"]) == ["B5"] * 5


def test_tables_of_one_course_each_are_batches():
    parts = [rows.drop(columns="batch") for _, rows in table(3).groupby("batch")]
    both = joined(*parts)
    assert both.frame[both.roles.batch].nunique() == 3


@pytest.mark.parametrize(
    ("parts", "message"),
    [([traces(), table()], "data 1 holds records, and data 2 a table"), ([], "empty")],
)
def test_what_cannot_be_joined_is_refused(parts, message):
    with pytest.raises(inoculum.InputError, match=message):
        inoculum.train(parts)
