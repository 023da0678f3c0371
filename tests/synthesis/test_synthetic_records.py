import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import inoculum
from inoculum import InputError
from inoculum.cli import main
from inoculum.core.options import DataOptions
from inoculum.fidelity.records.compare import read_synthetic
from inoculum.io.records.mea import read_mea
from inoculum.io.records.netcdf import write_records
from inoculum.preprocessing.loading import load_records
from inoculum.simulation.gcims import simulate_records

LABELS = ["=a$<b>", "NA", "001"]


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    """Classes of 6, 6 and 3 simulated records, prepared."""
    records = simulate_records((150, 70), batches=3, hours=2, classes=3).take(np.arange(15))
    records.samples["label"] = np.repeat(LABELS, [6, 6, 3])
    path = tmp_path_factory.mktemp("spectra") / "real.nc"
    write_records(records, path)
    return path


@pytest.fixture
def traces(tmp_path):
    """Unlabelled files, whose peak is 100 times the sheet's `dose`."""
    rng, times = np.random.default_rng(0), np.arange(200) / 20
    folder, doses = tmp_path / "traces", np.linspace(1, 3, 12)
    folder.mkdir()
    for number, dose in enumerate(doses):
        signal = 100 * dose * np.exp(-(((times - rng.normal(5, 0.1)) / 0.3) ** 2))
        table = pd.DataFrame({"time (min)": times, "signal": signal + rng.normal(0, 1, 200)})
        table.to_csv(folder / f"run{number}.csv", index=False)
    names = [f"run{number}.csv" for number in range(12)]
    pd.DataFrame({"file": names, "dose": doses}).to_csv(folder / "samples.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({}, [6, 6, 3]),
        ({"factor": 2}, [12, 12, 6]),
        ({"count": 5}, [2, 2, 1]),
        ({"balance": True}, [0, 0, 3]),
        ({"label": "NA", "count": 7}, [0, 7, 0]),
    ],
)
def test_each_class_gets_the_number_asked_for(spectra, wanted, expected):
    labels = inoculum.synthesize(spectra, **wanted).records.samples["label"]
    assert [(labels == label).sum() for label in LABELS] == expected


@pytest.mark.parametrize(
    ("name", "form", "tolerance"),
    [("made.nc", None, 0), ("made", "csv", 1e-6), ("made", None, 0.2)],
)
def test_written_records_read_back_marked_and_as_made(spectra, tmp_path, name, form, tolerance):
    made = inoculum.synthesize(spectra, tmp_path / name, format=form, count=5).records
    real = load_records(spectra, DataOptions())
    read = read_synthetic(tmp_path / name, real, DataOptions())
    assert read.samples["synthetic"].all()
    assert list(read.samples["label"]) == list(made.samples["label"])
    assert np.linalg.norm(read.values - made.values) <= tolerance * np.linalg.norm(made.values)


def test_mea_files_have_the_instruments_grid_a_rip_and_the_mark(spectra, tmp_path):
    inoculum.synthesize(spectra, tmp_path, count=1)
    record = read_mea(tmp_path / "synthetic_1.mea")
    assert record.header["Synthetic"] == "yes"
    assert record.values.shape == (306, 630)
    assert record.axes[1].values[record.values[0].argmax()] == pytest.approx(7.75, abs=0.04)


def test_other_instruments_get_the_even_axes_that_mea_can_state(real_data, tmp_path):
    for path in sorted((real_data / "spectra" / "candy").glob("*.gz"))[:2]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    inoculum.synthesize(tmp_path, tmp_path / "made", count=1)
    path = tmp_path / "made" / "synthetic_1.mea"
    record = read_mea(path)
    assert b"Drift times" not in path.read_bytes()
    assert record.axes[1].values[record.values[0].argmax()] == pytest.approx(16.9, abs=0.3)


def test_xarray_opens_the_netcdf_file_and_a_sheet_lies_beside_it(spectra, tmp_path):
    inoculum.synthesize(spectra, tmp_path / "made.nc", autoencoder="refined", steps=4, count=2)
    with xr.open_dataset(tmp_path / "made.nc") as opened:
        assert opened["intensity"].shape == (2, 150, 70)
        assert opened["synthetic"].all()
    sheet = pd.read_csv(tmp_path / "made.samples.csv")
    assert sheet.loc[
        0, ["synthesis_method", "synthesis_autoencoder", "synthesis_steps"]
    ].tolist() == [
        "latent-gaussian",
        "refined",
        4,
    ]


def test_synthetic_records_are_not_learned_from_again(spectra, tmp_path):
    inoculum.synthesize(spectra, tmp_path / "made.nc")
    with pytest.raises(InputError, match="no real records"):
        inoculum.synthesize(tmp_path / "made.nc")


def test_a_class_of_one_is_made_with_a_note(spectra):
    result = inoculum.synthesize(load_records(spectra, DataOptions()).take(np.arange(13)))
    assert "one real record of 001" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factor": 1e4}, "more than the limit"),
        ({"count": 10**12}, "more than the limit"),
        ({"factor": float("nan")}, "--factor is nan"),
        ({"count": 0}, "--count is 0"),
        ({"count": 3, "balance": True}, "only one"),
        ({"label": "yeast"}, "label 'yeast'"),
        ({"method": "trees"}, "no method for records"),
        ({"method": "warp", "latent_size": 8}, "has no autoencoder"),
        ({"latent_size": 0}, "--latent-size is 0"),
        ({"steps": 10}, "for neural autoencoders"),
        ({"every": "6h"}, "--every does not apply"),
    ],
)
def test_bad_requests_are_refused_and_leave_nothing(spectra, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        inoculum.synthesize(spectra, tmp_path / "made", **options)
    assert not list(tmp_path.iterdir())


def test_the_real_folder_is_never_written_into(traces):
    with pytest.raises(InputError, match="holds the real records"):
        inoculum.synthesize(traces, traces, overwrite=True)


def test_traces_cannot_be_mea_files(traces, tmp_path):
    with pytest.raises(InputError, match="Only ion-mobility"):
        inoculum.synthesize(traces, tmp_path / "made", format="mea")


def test_traces_with_a_numeric_target_come_out_in_their_own_units(traces, tmp_path):
    inoculum.synthesize(traces, tmp_path / "made", target="dose")
    sheet = pd.read_csv(tmp_path / "made" / "samples.csv")
    files = [pd.read_csv(tmp_path / "made" / name, index_col=0) for name in sheet["file"]]
    np.testing.assert_allclose(files[0].index, np.arange(200) / 20)
    np.testing.assert_allclose([file.max().item() for file in files], 100 * sheet["dose"], rtol=0.2)
    compared = inoculum.compare(traces, tmp_path / "made", target="dose", jobs=1)
    assert compared.results["usefulness"]["metric"] == "r2"


def test_unlabelled_records_compared_with_themselves_are_copies(traces):
    results = inoculum.compare(traces, traces, jobs=1).results
    assert results["fidelity"]["near_copies"] == 1
    assert results["usefulness"] is None
    assert "near-copies" in [finding["code"] for finding in results["findings"]]


def test_the_command_line_compares_what_it_made(spectra, tmp_path):
    made, out = str(tmp_path / "made.nc"), tmp_path / "compared"
    assert main(["synthesize", str(spectra), "--out", made]) == 0
    assert main(["compare", str(spectra), made, "--out", str(out), "--jobs", "1"]) == 0
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    assert results["synthesiser"] == {"method": "registered-draws"}
    assert results["fidelity"]["ghost_dip_ratio"] < 1.4
    assert results["usefulness"]["gain"]["low"] < results["usefulness"]["gain"]["high"]
    assert (out / "report.html").read_text(encoding="utf-8").count("<img") == 2
