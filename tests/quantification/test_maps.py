"""Peaks of GC-IMS maps and of mass spectra, against what was put into them."""

import mass_runs
import numpy as np
import pandas as pd
import pytest
from record_files import andi, lines, mea, saved
from scipy.stats import exponnorm, norm

import inoculum
from inoculum.core.errors import InputError

TIMES, DRIFT = np.arange(700) * 0.21, np.arange(420) / 30  # s and ms
RIP, RIP_HEIGHT = 7.0, 3000
# Retention time, drift time relative to the RIP, and volume.
PEAKS = pd.DataFrame(
    {
        "monomer": (30, 1.20, 60),
        "dimer": (30, 1.50, 25),
        "in its tail": (39, 1.20, 6),
        "fast": (55, 0.90, 10),
        "large": (80, 1.40, 50),
        "shoulder": (80, 1.427, 15),
        "late": (120, 1.70, 20),
        "rare": (100, 1.10, 3),
    },
    ["retention_time", "drift_time", "volume"],
).T
TUBE = (
    "nom Drift Tube Length = 98000 [µm]\nnom Drift Potential Difference = 5000 [V]\n"
    "EPC ambient pressure = 101.325 [kPa]\nStart temp 1 = 45 [°C]\n"
)


def write_run(path, peaks, rng, shift=0.0, rows=None, sign=1, ceiling=None):
    """Tailing peaks that drain the RIP, and the RIP's own tail with it."""
    relative = DRIFT / (RIP * rng.normal(1, 0.003))
    ions = np.zeros((len(TIMES), len(DRIFT)))
    for time, drift, volume in peaks:
        elution = exponnorm.pdf(TIMES, 1, time + shift - 0.7, 1.0)
        ions += volume * np.outer(elution, norm.pdf(relative, drift, 0.007 * drift))
    charge = 1 - ions.sum(axis=1) / (RIP_HEIGHT * 8)
    rip = np.exp(-0.5 * ((relative - 1) / 0.007) ** 2) + 0.02 * np.exp(1 - relative) * (
        relative > 1
    )
    values = ions + RIP_HEIGHT * np.outer(charge, rip) + rng.normal(50, 3, ions.shape)
    content = mea(sign * values[:rows].clip(max=ceiling).round(), extra=TUBE)
    return saved(path, content.replace(b"150.000000", b"30"))


def nearest(table, wanted):
    places = ["retention_time", "drift_time"]
    offsets = (wanted[places].to_numpy()[:, None] - table.peaks[places].to_numpy()) / [1.5, 0.008]
    distances = np.abs(offsets).max(axis=2)
    assert (distances.min(axis=1) < 1).all()
    return distances.argmin(axis=1)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("gcims"), np.random.default_rng(0)
    volumes = PEAKS["volume"].to_numpy() * rng.lognormal(0, 0.3, (8, len(PEAKS)))
    volumes[:, 1], volumes[1:, -1] = 25 * (volumes[:, 0] / 60) ** 2, 0
    for number, (own, shift) in enumerate(zip(volumes, np.linspace(-3, 3, 8), strict=True)):
        peaks = PEAKS.assign(volume=own).to_numpy()
        write_run(folder / f"runs/{number}.mea", peaks, rng, shift)
    return folder, volumes, inoculum.peaks(folder / "runs", out=folder / "out", jobs=1).table


def test_every_peak_is_found_once_and_has_its_volume_in_every_run(study):
    _, volumes, table = study
    assert len(table.peaks) == len(PEAKS)
    np.testing.assert_allclose(table.areas[:, nearest(table, PEAKS)], volumes, rtol=0.06, atol=0.5)
    assert not any(flags.any() for flags in table.flags.values())


def test_only_the_dimer_is_paired_and_the_tube_gives_mobilities(study):
    peaks = study[2].peaks.iloc[nearest(study[2], PEAKS)]
    assert peaks["dimer_of"].tolist() == ["", peaks["peak"].iloc[0], *[""] * 6]
    mobilities = 9.8**2 / (5000 * RIP / 1000 * PEAKS["drift_time"]) * 273.15 / 318.15
    np.testing.assert_allclose(peaks["reduced_mobility"], mobilities, rtol=0.01)


def test_like_measures_a_run_alone_as_the_study_did(study):
    folder, _, table = study
    again = inoculum.peaks(folder / "runs/3.mea", like=folder / "out").table
    np.testing.assert_allclose(again.areas[0], table.areas[3], rtol=1e-5)


def test_runs_that_are_clipped_short_or_negative_are_measured_for_what_they_hold(study, tmp_path):
    folder, _, table = study
    rng, peaks = np.random.default_rng(1), PEAKS.to_numpy()
    write_run(tmp_path / "a.mea", [*peaks[:-2], (120, 1.70, 450)], rng, ceiling=3500)
    write_run(tmp_path / "b.mea", peaks, rng, rows=520)
    write_run(tmp_path / "c.mea", peaks, rng, sign=-1)
    new, at = inoculum.peaks(tmp_path, like=folder / "out", jobs=1).table, nearest(table, PEAKS)
    assert PEAKS.index[new.flags["saturated"][0, at]].tolist() == ["late"]
    assert PEAKS.index[np.isnan(new.areas[1, at])].tolist() == ["late"]
    np.testing.assert_allclose(new.areas[2, at], PEAKS["volume"], rtol=0.06, atol=0.5)


def test_ketones_give_indices_by_which_a_list_names_peaks(study, tmp_path):
    rungs = 20 * 1.45 ** np.arange(6)
    ketones = [(time, drift + at / 20, 30) for at, time in enumerate(rungs) for drift in (1.1, 1.3)]
    ladder = write_run(tmp_path / "ketones.mea", ketones, np.random.default_rng(0))
    index = 400 + 100 * np.log(30 / 20) / np.log(1.45)
    listed = saved(tmp_path / "list.csv", f"compound,RI,drift_time\nhexanal,{index:.0f},1.21\n")
    table = inoculum.peaks(study[0] / "runs", ladder=ladder, compounds=listed, jobs=1).table
    peaks = table.peaks.iloc[nearest(table, PEAKS)]
    assert peaks["peak"].tolist()[:2] == ["hexanal", "hexanal (dimer)"]
    assert peaks["retention_index"].iloc[0] == pytest.approx(index, abs=8)


def test_prepared_records_and_a_crop_give_the_peaks_within_them(study):
    runs, within = study[0] / "runs", PEAKS.loc[["large", "shoulder", "late"]]
    nearest(inoculum.peaks(inoculum.prepare(runs).records, jobs=1).table, within[::2])
    table = inoculum.peaks(runs, crop=["drift_time=1.3:1.8", "retention_time=50:"], jobs=1).table
    assert len(table.peaks) == len(nearest(table, within))


def test_a_run_of_noise_has_no_peaks(tmp_path):
    with pytest.raises(InputError, match="No peak"):
        inoculum.peaks(write_run(tmp_path / "a.mea", [], np.random.default_rng(0)))


def test_exact_masses_part_isobars_and_the_ions_of_a_compound_belong_together(tmp_path):
    truth = pd.DataFrame(mass_runs.write_study(tmp_path / "runs", each=3, exact=True)).T
    listed = saved(tmp_path / "list.csv", "compound,rt,m/z\nsugar,5,325.113\nisobar,2,181.122\n")
    table = inoculum.peaks(tmp_path / "runs", compounds=listed, out=tmp_path / "out", jobs=1).table
    order, ions = table.peaks["mz"].argsort(), mass_runs.IONS[:, 1].argsort()
    np.testing.assert_allclose(table.peaks["mz"][order], mass_runs.IONS[ions, 1], rtol=3e-6)
    np.testing.assert_allclose(table.areas[:, order], truth[ions], rtol=0.05, atol=1)
    assert table.peaks["ion_of"][order].tolist() == ["", "sugar", *[""] * 5, "sugar"]
    assert table.peaks["compound"][order].tolist() == [*[""] * 3, "isobar", "", "", "sugar", ""]
    again = inoculum.peaks(tmp_path / "runs/wild/run0.cdf", like=tmp_path / "out").table
    np.testing.assert_allclose(again.areas[0], table.areas[3], rtol=1e-5)


def test_one_run_without_spectra_gives_the_peaks_of_the_total_ions(tmp_path):
    spectra = mass_runs.scans(np.random.default_rng(0), True)[0]
    mass_runs.write_andi(tmp_path / "a.cdf", spectra)
    totals = [sizes.sum() for _, sizes in spectra]
    andi(tmp_path / "b.cdf", scan_acquisition_time=mass_runs.TIMES, total_intensity=totals)
    assert "mz" not in inoculum.peaks(tmp_path, jobs=1).table.peaks


def test_a_diode_array_is_summed_and_a_fluorescence_map_is_refused(tmp_path):
    noise = np.random.default_rng(0).normal(0, 1e-4, (4, len(TIMES)))
    body = lines(TIMES, *(np.outer([1, 2, 3, 4], norm.pdf(TIMES, 60, 2)) + noise))
    run = saved(tmp_path / "a.csv", "time_min\\wavelength_nm,210,220,230,240\n" + body)
    assert inoculum.peaks(run).table.areas.max() == pytest.approx(10, rel=0.02)
    eem = saved(tmp_path / "b.csv", "emission_nm\\excitation_nm,210,220,230,240\n" + body)
    with pytest.raises(InputError, match="nothing elutes"):
        inoculum.peaks(eem)


def test_the_main_peaks_of_a_real_gc_ms_run_hold_its_total_ions(real_data):
    path = real_data / "formats/chromatography/HP_MS.CDF"
    table, run = inoculum.peaks(path).table, inoculum.inspect(path).record
    total = np.trapezoid(run.values - np.median(run.values), run.axes[0].values)
    assert table.areas.sum() == pytest.approx(total, rel=0.05)
    largest = table.peaks.assign(area=table.areas[0]).nlargest(1, "area")
    assert largest["mz"].round().item() == 154  # biphenyl
