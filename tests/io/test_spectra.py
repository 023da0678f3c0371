import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
import record_files as files
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from record_files import saved

from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.formats import read_record
from inoculum.io.records.matrix import write_matrix
from inoculum.io.records.mea import write_mea

VALUES = np.random.default_rng(0).integers(-300, 4000, (6, 9))
ROWS, COLUMNS = np.arange(6) * 4.5 + 250, np.arange(9) * 10 + 200


def read(path):
    return read_record(path, RecordOptions())


def test_real_ion_mobility_files_give_their_known_values(real_data):
    small, lav = (read(real_data / "formats/ims" / x) for x in ("small.mea.gz", "lav_export.csv"))
    assert (small.values.shape, small.values.sum()) == ((530, 1670), 114706563)
    assert small.axes[0].values[-1] == pytest.approx(206.31)
    assert (lav.values.shape, lav.values.sum()) == ((714, 256), 69178255)


@pytest.mark.parametrize(("name", "pack"), [("oil_0.5ppm.mea", bytes), ("A.MEA.gz", gzip.compress)])
def test_mea_axes_follow_the_header_with_one_idle_trigger(tmp_path, name, pack):
    record = read(saved(tmp_path / name, pack(files.mea(VALUES))))
    np.testing.assert_array_equal(record.values, VALUES)
    assert record.axes[0].values[1] == pytest.approx(7 * 0.030)
    assert record.axes[1].values[3] == pytest.approx(3 / 150)
    assert record.header["Start temp 6"] == "xxx [°C]"


@pytest.mark.parametrize(("name", "pack"), [("t4.mea", bytes), ("t4.mea.gz", gzip.compress)])
def test_a_cut_off_mea_says_how_much_is_there(tmp_path, name, pack):
    with pytest.raises(InputError, match="promises 10 spectra and it holds 6"):
        read(saved(tmp_path / name, pack(files.mea(VALUES, rows=10))))


@given(
    values=arrays(np.int16, array_shapes(min_dims=2, max_dims=2, min_side=2)),
    start=st.sampled_from([0, 50.19]),
    power=st.sampled_from([1, 1.1]),
    step=st.floats(0.001, 5),
    text=st.text(max_size=20) | st.just('a"\nChunks count = 1\0 [&#10;]'),
)
def test_a_written_mea_reads_back_as_it_was(tmp_path_factory, values, start, power, step, text):
    path = tmp_path_factory.mktemp("mea") / "made.mea"
    axes = mobility_axes(*(start + step * np.arange(size) ** power for size in values.shape))
    write_mea(Record(values, axes, "ion-mobility", {"Sample": text}), path)
    record = read(path)
    np.testing.assert_array_equal(record.values, values)
    for axis, written in zip(record.axes, axes, strict=True):
        np.testing.assert_allclose(axis.values, written.values, rtol=1e-6)
    assert record.header["Sample"] == text


def test_a_rewritten_mea_keeps_whole_numbers_in_its_header_and_clips_its_values(tmp_path):
    record = read(saved(tmp_path / "real.mea", files.mea(VALUES)))
    write_mea(Record(VALUES * 100.0, record.axes, record.kind, record.header), tmp_path / "b.mea")
    content = (tmp_path / "b.mea").read_bytes()
    assert b"rate = 150 [kHz]\nChunk trigger repetition = 30 [ms]\n" in content
    np.testing.assert_array_equal(read(tmp_path / "b.mea").values, (VALUES * 100).clip(max=32767))


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_isas_is_transposed_and_negated_whatever_its_header_counts(tmp_path, marks):
    retention, drift = np.array([0, 0.45, 0.98, 1.51, 1.97, 2.5]), np.arange(9) / 50 + 13.85
    text = files.isas(VALUES, retention, drift).translate(str.maketrans(",.", marks))
    record = read(saved(tmp_path / "breath.csv", text))
    np.testing.assert_array_equal(record.values, VALUES)
    np.testing.assert_array_equal(record.axes[0].values, retention)
    np.testing.assert_array_equal(record.axes[1].values, drift)
    assert record.kind == "ion-mobility"
    assert "ambient T" not in record.header


MATRIX = pd.DataFrame(VALUES / 4, ROWS, COLUMNS)
FORMS = {
    "corner": MATRIX.to_csv(index_label="emission_nm"),
    "empty corner": MATRIX.to_csv(sep="\t"),
    "number in the corner": MATRIX.to_csv(index_label="0"),
    "title and no corner": "VOCal export\n" + MATRIX.to_csv(index_label=False),
    "European": "Probe 3\n\n" + MATRIX.to_csv(sep=";", decimal=",", index_label="nm"),
    "units": MATRIX.rename(columns="{} nm".format).to_csv(index_label="Emission"),
}


@pytest.mark.parametrize("form", [*FORMS, "workbook"])
def test_every_layout_of_a_matrix_gives_the_same_record(tmp_path, form):
    if form == "workbook":
        MATRIX.to_excel(path := tmp_path / "map.xlsx", startrow=1, startcol=2)
    else:
        path = saved(tmp_path / "map.csv.gz", gzip.compress(FORMS[form].encode()))
    record = read(path)
    np.testing.assert_array_equal(record.values, VALUES / 4)
    np.testing.assert_array_equal(record.axes[0].values, ROWS)
    np.testing.assert_array_equal(record.axes[1].values, COLUMNS)


def test_a_gap_that_ends_the_first_row_does_not_lose_the_row(tmp_path):
    text = MATRIX.mask(np.eye(6, 9, 8, bool)).to_csv()
    assert read(saved(tmp_path / "map.csv", text)).values.shape == (6, 9)


def test_a_matrix_with_drift_time_down_its_side_is_ion_mobility(tmp_path):
    text = MATRIX.to_csv(index_label="Drift time [ms] / Retention time [min]")
    record = read(saved(tmp_path / "map.csv", text))
    assert record.kind == "ion-mobility"
    np.testing.assert_array_equal(record.values, VALUES.T / 4)
    np.testing.assert_array_equal(record.axes[0].values, COLUMNS * 60)


@given(
    values=arrays(
        np.float32,
        array_shapes(max_dims=2, min_side=2),
        elements=st.floats(-(2.0**90), 2.0**90, width=32),
    ),
    step=st.sampled_from([0.25, -3]),
    name=st.sampled_from(["made.csv", "made.csv.gz"]),
)
def test_a_written_matrix_or_trace_reads_back_as_it_was(tmp_path_factory, values, step, name):
    path = tmp_path_factory.getbasetemp() / name
    titles = [("retention_time", "min"), ("wavenumber", "1/cm")]
    axes = [Axis(*titles[at], 40 + step * np.arange(size)) for at, size in enumerate(values.shape)]
    write_matrix(Record(values, tuple(axes), "spectrum"), path)
    record = read(path)
    np.testing.assert_array_equal(record.values.astype(np.float32), values)
    for axis, written in zip(record.axes, axes, strict=True):
        assert (axis.name, axis.unit) == (written.name, written.unit)
        np.testing.assert_array_equal(axis.values, written.values)


def test_a_single_hdf5_record_is_ion_mobility(tmp_path):
    with h5py.File(tmp_path / "one.hdf5", "w") as file:
        files.hdf5_record(file, VALUES)
    record = read(tmp_path / "one.hdf5")
    assert (record.kind, record.axes[1].values[-1]) == ("ion-mobility", 4)
    np.testing.assert_array_equal(record.values, VALUES)
