import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum import InputError
from inoculum.core.notes import texts
from inoculum.core.options import DataOptions, RecordOptions
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.data.table import Table
from inoculum.io.records.matrix import write_matrix
from inoculum.io.records.mea import read_mea, write_mea
from inoculum.preprocessing.loading import load, load_records
from inoculum.simulation.spectrometer import SMALL, Injection

OPTIONS = RecordOptions()


def write_trace(path, end=10.0, points=501):
    times = np.linspace(0, end, points)
    values = 5 + 100 * np.exp(-(((times - 3) / 0.3) ** 2))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_matrix(Record(values, (Axis("retention_time", "min", times),), "chromatogram"), path)


@pytest.fixture
def traces(tmp_path):
    for name in ("a/2.csv", "a/3.csv", "b/4.csv"):
        write_trace(tmp_path / "traces" / name)
    return tmp_path / "traces"


@pytest.fixture
def spectra(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("a/1.mea", "a/2.mea", "b/3.mea"):
        injection = Injection(np.array([200, 500]), np.array([1.3, 1.6]), rng.uniform(200, 900, 2))
        (tmp_path / "spectra" / name).parent.mkdir(parents=True, exist_ok=True)
        write_mea(SMALL.measure(injection, rng), tmp_path / "spectra" / name)
    return tmp_path / "spectra"


@pytest.mark.parametrize("options", [{}, {"crop": ["retention=100:"], "mask": ["drift=1.5:1.7"]}])
def test_stored_settings_repeat_the_reduction_exactly(spectra, options):
    study = load_records(spectra, RecordOptions(**options))
    stored = json.loads(json.dumps(study.reduction, allow_nan=False))
    alone = load_records(spectra / "b/3.mea", OPTIONS, stored)
    np.testing.assert_array_equal(alone.values[0], study.values[2])


def test_a_record_does_not_depend_on_the_intensities_of_the_others(spectra):
    before = load_records(spectra, OPTIONS).values[2]
    for name in ("a/1.mea", "a/2.mea"):
        record = read_mea(spectra / name)
        write_mea(replace(record, values=record.values[::-1] * 2), spectra / name)
    np.testing.assert_array_equal(load_records(spectra, OPTIONS).values[2], before)


def test_crops_and_masks_of_prepared_records_are_repeated_on_raw_files(spectra, tmp_path):
    inoculum.prepare(spectra, tmp_path / "all.nc")
    options = RecordOptions(crop=["retention=100:600"], mask=["drift=1.5:1.7"])
    study = load_records(tmp_path / "all.nc", options)
    assert study.axes[0].values[[0, -1]] == pytest.approx([100, 600], abs=3)
    assert not study.values[:, :, np.abs(study.axes[1].values - 1.6) < 0.09].any()
    for data in (spectra, tmp_path / "all.nc"):
        again = load_records(data, OPTIONS, study.reduction)
        np.testing.assert_array_equal(again.values, study.values)


def test_prepared_records_cannot_be_reduced_another_way(spectra, tmp_path):
    inoculum.prepare(spectra, tmp_path / "raw.nc", baseline=False)
    with pytest.raises(InputError, match="--level cannot change"):
        load_records(tmp_path / "raw.nc", RecordOptions(level=3))
    with pytest.raises(InputError, match="not prepared like"):
        load_records(tmp_path / "raw.nc", OPTIONS, load_records(spectra, OPTIONS).reduction)


def test_records_prepared_apart_are_moved_to_the_training_grid(traces, tmp_path):
    study = load_records(traces, OPTIONS)
    write_trace(tmp_path / "new.csv", end=11, points=600)
    moved = load_records(load_records(tmp_path / "new.csv", OPTIONS), OPTIONS, study.reduction)
    np.testing.assert_allclose(moved.values[0], study.values[0], atol=0.2)


def test_runs_of_other_lengths_and_rates_meet_on_the_usual_grid(traces):
    write_trace(traces / "a/1.csv", end=8, points=161)
    study = load_records(traces, OPTIONS)
    assert np.diff(study.axes[0].values) == pytest.approx(0.02)
    assert study.axes[0].values[-1] == pytest.approx(8)
    np.testing.assert_allclose(study.values[0], study.values[1], atol=1)
    assert any("1.csv" in note and "cut to 0 to 8 min" in note for note in texts(study.notes))


@pytest.mark.parametrize("name", ["a/1.csv", "b/9.csv"])
def test_an_aborted_run_is_named_and_does_not_cut_the_study_short(traces, name):
    write_trace(traces / name, end=3.5, points=176)
    with pytest.raises(InputError, match=f"{name[2:]} covers 0 to 3.5 min"):
        load_records(traces, OPTIONS)


def test_a_short_blank_has_no_say_in_the_grid(traces):
    write_trace(traces / "blank/1.csv", end=3.5, points=176)
    assert load_records(traces, OPTIONS).values.shape == (4, 501)


def test_a_new_run_may_be_a_little_short_but_not_much(traces, tmp_path):
    reduction = load_records(traces, OPTIONS).reduction
    write_trace(tmp_path / "short.csv", end=9.5)
    assert "fill the rest" in str(
        load_records(tmp_path / "short.csv", OPTIONS, reduction).notes[-1]
    )
    write_trace(tmp_path / "short.csv", end=6)
    with pytest.raises(InputError, match="where 0 to 10 min is needed"):
        load_records(tmp_path / "short.csv", OPTIONS, reduction)


def test_every_file_gives_the_same_detector_whatever_its_column(tmp_path):
    times = np.linspace(0, 10, 300)
    columns = {"FID": np.exp(-((times - 3) ** 2) * 20), "UV": np.exp(-((times - 7) ** 2) * 20)}
    for name, order in (
        ("1.csv", ["FID", "UV"]),
        ("2.csv", ["UV", "FID"]),
        ("3.csv", ["UV", "FID"]),
    ):
        pd.DataFrame(columns, index=pd.Index(times, name="time_min"))[order].to_csv(tmp_path / name)
    (tmp_path / "samples.csv").write_text("file,label\n1.csv,a\n2.csv,b\n3.csv,b\n")
    assert load_records(tmp_path, OPTIONS).values.argmax(axis=1).tolist() == [90] * 3


def test_mixed_kinds_are_refused_by_name(spectra):
    write_trace(spectra / "b/4.csv")
    with pytest.raises(InputError, match=r"4\.csv is a chromatogram"):
        load_records(spectra, OPTIONS)


def test_the_sheet_of_prepared_records_still_gives_other_targets(traces, tmp_path):
    (traces / "samples.csv").write_text("file,label,dose\na/2.csv,a,1\na/3.csv,a,2\nb/4.csv,b,3\n")
    inoculum.prepare(traces, tmp_path / "all.nc")
    records = load_records(tmp_path / "all.nc", RecordOptions(target="dose", where=["label=a"]))
    assert (len(records), records.samples["label"].to_list()) == (2, ["1", "2"])


def test_load_tells_records_from_tables(traces, tmp_path):
    pd.DataFrame({"label": list("abab"), "ph": [4.1, 5, 4.2, 5.1]}).to_csv(tmp_path / "t.csv")
    assert isinstance(load(tmp_path / "t.csv", DataOptions()), Table)
    assert isinstance(load(traces, DataOptions()), RecordSet)


def test_records_do_not_depend_on_the_number_of_jobs(spectra):
    one, many = (inoculum.prepare(spectra, jobs=jobs).records for jobs in (1, 3))
    np.testing.assert_array_equal(one.values, many.values)
    pd.testing.assert_frame_equal(one.samples, many.samples)
    assert (one.reduction, one.checksums) == (many.reduction, many.checksums)


def test_of_two_damaged_files_the_first_is_named_however_slow_it_is(traces):
    write_trace(traces / "a/3.csv", points=50_000)
    with (traces / "a/3.csv").open("a") as file:
        file.write("5,1\n")
    (traces / "b/4.csv").write_text("time_min,signal\n0,1\n1,1\n")
    with pytest.raises(InputError, match=r"3\.csv has its retention_time out of order"):
        inoculum.prepare(traces, jobs=3)


def test_a_set_of_records_is_inspected_and_prepared_like_its_folder(traces):
    records = inoculum.prepare(traces).records
    assert inoculum.inspect(records).facts["labels"] == {"a": 2, "b": 1}
    cropped = inoculum.prepare(records, crop={"retention_time": (2, 4)}).records
    assert cropped.axes[0].values[[0, -1]] == pytest.approx([2, 4])


def test_run_order_is_the_sheets_numbers_or_else_the_dates(traces):
    records = inoculum.prepare(traces).records
    assert records.run_order() is None
    dated = records.samples.assign(date=["2024-03-02", "2024-03-01", "2024-03-02"])
    numbered = dated.assign(Injection_Order=["10", "9", "2"])
    for samples, ranks in ((dated, [1, 0, 1]), (numbered, [2, 1, 0])):
        order = replace(records, samples=samples).run_order()
        assert (order.ranks.tolist(), order.source) == (ranks, samples.columns[-1])
