import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import inoculum
from inoculum import InputError
from inoculum.io.records.netcdf import read_records, write_records
from inoculum.preprocessing.restore import restore
from inoculum.simulation.gcims import simulate_records

KEPT = Path(__file__).parents[1] / "kept" / "prepared-1.nc"


@pytest.fixture
def records():
    records = simulate_records((24, 10), batches=1, hours=2, classes=2)
    awkward = {"label": ["NA", "001", "CHIMARRÃO", "=1+1"], "dose (g/l)": "", "record": "r"}
    return replace(records, samples=records.samples.assign(**awkward), checksums={"é": "1"})


def test_prepared_records_read_back_as_they_were(records, tmp_path):
    write_records(records, tmp_path / "x.nc")
    read = read_records(tmp_path / "x.nc")
    np.testing.assert_array_equal(read.values, records.values)
    pd.testing.assert_frame_equal(read.samples, records.samples)
    for field in ("kind", "reduction", "checksums", "notes", "simulated"):
        assert getattr(read, field) == getattr(records, field)
    assert [(a.name, a.unit) for a in read.axes] == [(a.name, a.unit) for a in records.axes]


def test_xarray_opens_prepared_records(records, tmp_path):
    write_records(records, tmp_path / "x.nc")
    with xr.open_dataarray(tmp_path / "x.nc") as array:
        assert array.dims == ("record", "retention_time", "drift_time")
        assert array["label"].to_numpy().tolist() == records.samples["label"].to_list()


def test_a_kept_file_of_format_1_opens():
    records = inoculum.prepare(KEPT).records
    assert records.values.shape == (4, 24, 10)
    assert records.simulated
    assert records.values.sum(dtype=float) == pytest.approx(71818.89)
    assert records.samples["label"].to_list() == ["E. coli"] * 2 + ["L. brevis"] * 2
    assert next(restore(records)).values.shape == (306, 630)


def test_a_kept_file_of_format_2_opens_with_its_notes_and_conditions():
    records = inoculum.prepare(KEPT.with_name("prepared-2.nc")).records
    assert records.simulated
    assert records.notes[0].code == "simulated"
    assert records.conditions["column"].to_list() == ["SE-54"] * 4
    np.testing.assert_array_equal(records.values, inoculum.prepare(KEPT).records.values)


def test_a_later_format_and_a_cut_file_are_refused(records, tmp_path):
    write_records(records, tmp_path / "x.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "x.nc").read_bytes()[:9000])
    with h5py.File(tmp_path / "x.nc", "r+") as file:
        file.attrs["inoculum_format"] += 1
    with pytest.raises(InputError, match="Upgrade"):
        inoculum.prepare(tmp_path / "x.nc")
    with pytest.raises(InputError, match=r"cut\.nc is damaged"):
        inoculum.prepare(tmp_path / "cut.nc")


def test_csv_has_a_sample_in_each_row_and_names_each_point(records, tmp_path):
    write_records(records, tmp_path / "x.nc")
    inoculum.prepare(tmp_path / "x.nc", tmp_path / "x.csv")
    frame = pd.read_csv(tmp_path / "x.csv", keep_default_na=False)
    np.testing.assert_allclose(frame.iloc[:, -240:], records.values.reshape(4, -1), rtol=1e-6)
    assert frame.columns[-1] == "retention_time=896.7 drift_time=2.25"
    assert not frame["label"].str.startswith("=").any()


def test_an_input_is_never_replaced(tmp_path):
    inoculum.simulate("gc", tmp_path / "study")
    for name in ("samples.csv", "simulated_001.csv"):
        with pytest.raises(InputError, match="is an input"):
            inoculum.prepare(tmp_path / "study", tmp_path / "study" / name, overwrite=True)


def test_real_fluorescence_maps_are_untouched(real_data):
    path = real_data / "spectra/smoke/smoke_001.csv.gz"
    expected = pd.read_csv(path, index_col=0).to_numpy(np.float32)
    np.testing.assert_array_equal(inoculum.prepare(path).records.values[0], expected)


FULL_DISK = """
import resource, sys, inoculum
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    inoculum.prepare(sys.argv[1], sys.argv[2])
except inoculum.InputError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_failed_write_is_an_error_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK, KEPT, tmp_path / "x.nc"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert "could not be written" in done.stdout
    assert not list(tmp_path.iterdir())
