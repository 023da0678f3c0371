import numpy as np
import pandas as pd
import pytest
from studies import table, traces, with_columns, write_traces

import inoculum

QUICK = {"recipe": "pls-da", "jobs": 1}


@pytest.fixture(scope="module")
def trace_model():
    return inoculum.train(traces(groups=6, each=1), **QUICK).model


@pytest.fixture(scope="module")
def rows():
    return table(8).assign(flour=np.repeat(["rye", "rye", "wheat", "wheat"] * 2, 5), heat=30)


@pytest.fixture(scope="module")
def table_model(rows, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    inoculum.train(rows, out, **QUICK)
    return out / "model.inoculum"


def with_failures(records, folder):
    """Run 0 is flat, and run 3 stopped halfway."""
    records.values[0] = 0
    write_traces(records, folder)
    pd.read_csv(folder / "run3.csv")[:100].to_csv(folder / "run3.csv", index=False)
    return folder


def test_failed_runs_get_a_row_and_do_not_stop_the_others(trace_model, tmp_path):
    new = traces(groups=2, seed=1)
    folder = with_failures(new, tmp_path / "new")
    result = inoculum.predict(trace_model, folder, tmp_path / "p.csv", group="group")
    calls = pd.read_csv(tmp_path / "p.csv")
    assert calls["file"].tolist() == new.samples["file"].tolist()
    assert calls["prediction"].dropna().to_dict() == new.samples["label"].drop([0, 3]).to_dict()
    assert calls["unfamiliar"][[0, 3]].tolist() == [True, True]
    assert calls["reason"][0] == "is flat: every value is 0"
    assert calls["reason"][3].startswith("covers 0 to 4.9")
    assert result.replicates.set_index("group")["replicates"].to_dict() == {
        "batch 0": 2,
        "batch 1": 4,
    }
    assert "6 of 8 samples" in str(result)
    with pytest.raises(inoculum.InputError, match=r"run0\.csv is flat"):
        inoculum.predict(trace_model, folder / "run0.csv")


def test_only_a_labelled_run_that_failed_stops_training(tmp_path):
    records = traces(groups=3)
    with pytest.raises(inoculum.InputError, match=r"run0\.csv is flat"):
        inoculum.train(with_failures(records, tmp_path), **QUICK)
    labels = records.samples["label"].mask(records.samples.index.isin([0, 3]), "")
    spared = with_columns(records, label=labels, role=["blank"] + ["sample"] * 11)
    study = inoculum.train(with_failures(spared, tmp_path), **QUICK).assessment.study
    assert pytest.approx(np.delete(records.values, [0, 3], axis=0), abs=1e-4) == study.samples.X
    assert sum(str(note).startswith("Not usable") for note in study.notes) == 2


def test_rows_that_the_model_cannot_speak_for_are_flagged_with_the_reason(table_model, rows):
    new = rows[:4].assign(flour=["spelt", "rye", "rye", "rye"], heat=[30, 45, 30, 30])
    new.loc[2, ["acid", "sugar", "salt"]] = np.nan
    calls = inoculum.predict(table_model, new).table
    assert calls["reason"].tolist() == [
        "its flour was never seen in training",
        "its heat was never seen in training",
        "has no measurement",
        "",
    ]
    assert calls["unfamiliar"].tolist() == [True, True, True, False]
    assert calls["prediction"].isna().tolist() == [False, False, True, False]


def test_a_lone_dated_row_is_not_taken_for_the_start_of_its_batch():
    rows = table(8)
    dated = rows.drop(columns="day").assign(
        date=(np.datetime64("2024-03-01") + rows["day"].to_numpy().astype("m8[D]")).astype(str)
    )
    model = inoculum.train(dated, target="acid", recipe="pls", jobs=1).model
    last = dated[rows["day"] == 4]
    with pytest.raises(inoculum.InputError, match="not the start of batch"):
        inoculum.predict(model, last.drop(columns="acid"))
    calls = inoculum.predict(model, last.drop(columns="acid"), start="2024-03-01").table
    assert calls["prediction"].mean() == pytest.approx(last["acid"].mean(), abs=0.6)


@pytest.mark.parametrize("name", ["calls", "calls.json", "calls.ods"])
def test_an_output_that_is_no_table_is_refused(trace_model, name, tmp_path):
    with pytest.raises(inoculum.InputError, match="End its name"):
        inoculum.predict(trace_model, traces(), tmp_path / name)


def test_data_of_the_other_kind_is_named_as_such(trace_model, table_model, rows, tmp_path):
    rows.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(inoculum.InputError, match="trained on records"):
        inoculum.predict(trace_model, tmp_path / "t.csv")
    with pytest.raises(inoculum.InputError, match="trained on a table"):
        inoculum.predict(table_model, write_traces(traces(groups=1), tmp_path / "runs"))
