"""A model is applied only to records that were measured like its own, or it says otherwise."""

import numpy as np
import pandas as pd
import pytest
import record_files as files
from record_files import SIGNAL, TIMES, lines, saved

import inoculum
from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.preprocessing.loading import load_records

NOISE = np.random.default_rng(0).normal(0, 20, (12, 240))


def run(path, number=0, signal="DAD1A, Sig=254,4", method="acids.M"):
    counts = 100 * (np.roll(SIGNAL, 60 * (number % 2)) + SIGNAL + NOISE[number])
    return saved(path, files.agilent("179", counts, signal=signal, method=method))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conditions")
    for number in range(12):
        run(folder / "runs" / "ab"[number % 2] / f"{number}.ch", number)
    inoculum.train(folder / "runs", folder / "model", recipe="pls-da", jobs=1)
    return folder / "model/model.inoculum"


@pytest.mark.parametrize(
    ("signal", "fault"),
    [("DAD1A, Sig=280,4", "wavelength '280 nm'.*'254 nm'"), ("RID1A, Refractive", "detector 'RI'")],
)
def test_another_wavelength_or_detector_gets_no_prediction(model, tmp_path, signal, fault):
    other = run(tmp_path / "new/other.ch", signal=signal)
    inoculum.prepare(other, tmp_path / "other.nc")
    for path in (other, tmp_path / "other.nc"):
        with pytest.raises(InputError, match=fault):
            inoculum.predict(model, path)
    run(tmp_path / "new/same.ch")
    calls = inoculum.predict(model, tmp_path / "new").table.set_index("file")
    assert calls["prediction"].isna().to_dict() == {"other.ch": True, "same.ch": False}
    assert calls["reason"].str.contains(fault)["other.ch"]


def test_another_method_is_unfamiliar_with_its_reason(model, tmp_path):
    run(tmp_path / "moved.ch", signal="DAD1C, Sig=254,4", method=r"D:\Seq 2\ACIDS.M")
    run(tmp_path / "other.ch", method="sugars.M")
    moved, other = inoculum.predict(model, tmp_path).table.itertuples()
    assert "where training had" not in moved.reason
    assert other.unfamiliar
    assert "method 'sugars', where training had 'acids'" in other.reason


def test_mixed_conditions_are_per_sample_and_last_through_a_prepared_file(tmp_path):
    for name, method in (("a/1", "x.M"), ("a/2", "x.M"), ("b/3", "y.M")):
        run(tmp_path / f"runs/{name}.ch", method=method)
    inoculum.prepare(tmp_path / "runs", tmp_path / "a.nc")
    records = inoculum.prepare(tmp_path / "a.nc").records
    assert records.conditions["method"].to_list() == ["x", "x", "y"]
    assert records.notes[-1].code == "mixed-conditions"
    part = inoculum.prepare(tmp_path / "a.nc", where={"label": "a"}).records
    assert part.reduction["conditions"]["method"] == ["x"]


def columns(path, *names):
    traces = (SIGNAL * len(name) for name in names)
    return saved(path, f"time_min,{','.join(names)}\n" + lines(TIMES, *traces))


def test_another_named_channel_is_refused(tmp_path):
    for name in "12":
        columns(tmp_path / f"old/{name}.csv", "front", "back")
    reduction = load_records(tmp_path / "old", RecordOptions()).reduction
    new = saved(tmp_path / "new.txt", files.chromeleon())
    with pytest.raises(InputError, match="channel 'ED_1', where training had 'front'"):
        load_records(new, RecordOptions(), reduction, predicting=True)


def test_a_file_is_reduced_alike_alone_and_among_any_others(tmp_path):
    for name in "12":
        columns(tmp_path / f"old/{name}.csv", "front", "back")
    reduction = load_records(tmp_path / "old", RecordOptions()).reduction
    paths = [
        columns(tmp_path / "new/a.csv", "back", "front"),
        columns(tmp_path / "new/b.csv", "run1", "run22"),
        columns(tmp_path / "new/c.csv", "y"),
    ]

    def by_name(path):
        records = load_records(path, RecordOptions(), reduction, predicting=True)
        return pd.Series(records.values.max(axis=1) / SIGNAL.max(), records.samples["file"])

    assert by_name(tmp_path / "new").to_list() == pytest.approx([5, 4, 5, 1])
    assert pd.concat(map(by_name, paths)).to_list() == pytest.approx([5, 4, 5, 1])
