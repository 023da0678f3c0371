"""Runs of mass spectra as maps, as total ions and as one ion."""

import numpy as np
import pytest
import record_files as files
from mass_runs import IONS, TIMES, scans, write_andi, write_mzml, write_study
from record_files import term

import inoculum
from inoculum.core.errors import InputError
from inoculum.data.mass_spectra import centroids


def prepared(data, **options):
    return inoculum.prepare(data, **options).records


def area(records, mass=None):
    """In intensity x min, for each record."""
    values = records.values
    if mass:
        values = values[:, :, list(records.axes[1].values).index(mass)]
    return values.sum(axis=1) * np.diff(records.axes[0].values)[0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lcms")
    return folder, np.array(list(write_study(folder).values()))


def test_compression_keeps_each_ion_apart_from_its_neighbour(study):
    folder, truth = study
    records = prepared(folder, level=2)
    assert (records.kind, records.axes[1].name) == ("mass-spectra", "mz")
    assert set(np.diff(records.axes[1].values)) == {1}
    np.testing.assert_allclose(area(records, 325), truth[:, 2], rtol=0.04)
    np.testing.assert_allclose(area(records, 326), truth[:, 5], rtol=0.1)


def test_maps_tell_classes_that_total_ions_cannot(study):
    maps, totals = (
        inoculum.train(study[0], recipe="ensemble", jobs=1, channel=x) for x in (None, "TIC")
    )
    assert maps.score.value >= 0.8 > 0.7 >= totals.score.value  # two of twelve runs may be missed


def test_one_file_shows_its_total_ions_and_a_channel_picks_one_ion(study):
    folder, truth = study
    assert inoculum.inspect(folder / "wild/run0.cdf").facts["shape"] == [len(TIMES)]
    assert prepared(folder, channel="TIC").kind == "chromatogram"
    np.testing.assert_allclose(area(prepared(folder, channel="mz=325")), truth[:, 2], rtol=0.04)
    with pytest.raises(InputError, match="spectra from m/z 100 to 400"):
        prepared(folder, channel="mz=900")


def test_an_exact_mass_leaves_out_its_isobar_other_polarities_and_fragments(tmp_path):
    rng = np.random.default_rng(0)
    (positive, truth), (negative, other), (fragments, _) = (scans(rng, True) for _ in range(3))
    kinds = (
        (term("MS:1000130"), positive),
        (term("MS:1000129"), negative),
        (term("MS:1000130") + term("MS:1000511", 2), fragments),
    )
    path = write_mzml(tmp_path / "run.mzML", kinds)
    ion = sum(size[np.abs(mz - 181.0707) < 0.003].sum() for mz, size in positive) * 2 / 60
    assert area(prepared(path, channel="mz=181.0707")) == pytest.approx(ion, rel=1e-3)
    assert area(prepared(path), 181) == pytest.approx(truth[:2].sum(), rel=0.05)
    assert area(prepared(path, channel="negative"), 325) == pytest.approx(other[2], rel=0.05)
    assert area(prepared(path, channel="negative mz=325")) == pytest.approx(other[2], rel=0.05)
    total = sum(size.sum() for _, size in negative) * 2 / 60
    assert area(prepared(path, channel="negative TIC")) == pytest.approx(total)


def test_a_profile_becomes_its_centroids():
    grid = np.arange(181.0, 181.2, 0.002)
    profile = sum(h * np.exp(-0.5 * ((grid - mz) / 0.005) ** 2) for _, mz, h in IONS[:2]).round()
    masses, sizes = centroids(grid, profile)
    np.testing.assert_allclose(masses, IONS[:2, 1], rtol=1e-6)
    assert sizes.sum() == pytest.approx(profile.sum())


def test_runs_are_cut_to_the_masses_that_all_scanned_and_not_to_those_that_all_hold(tmp_path):
    rng = np.random.default_rng(0)
    for number, masses in enumerate([(100, 400), (100, 400), (120, 380)]):
        write_andi(tmp_path / f"scanned/{number}.cdf", scans(rng, True, masses=masses)[0])
    assert prepared(tmp_path / "scanned").axes[1].values[[0, -1]].tolist() == [120, 380]
    for number, last in enumerate([200, 310]):
        spectra = [(np.array([90.0, last]), rng.uniform(1, 2, 2)) for _ in TIMES]
        write_andi(tmp_path / f"sparse/{number}.cdf", spectra)
    assert prepared(tmp_path / "sparse").axes[1].values[[0, -1]].tolist() == [90, 310]


def test_one_run_without_spectra_makes_all_total_ions(tmp_path):
    write_andi(tmp_path / "a.cdf", scans(np.random.default_rng(0), True)[0])
    files.andi(tmp_path / "b.cdf", scan_acquisition_time=TIMES, total_intensity=TIMES)
    assert prepared(tmp_path).kind == "chromatogram"


@pytest.mark.parametrize("name", ["HP_MS.CDF", "yellow.D", "carotenoid.D", "example.mzML.gz"])
def test_real_spectra_add_up_to_their_total_ions(real_data, name):
    result = inoculum.inspect(real_data / "formats/chromatography" / name)
    assert result.data.kind == "mass-spectra"
    assert result.record.spectra.intensities.sum() == pytest.approx(result.facts["sum"], rel=1e-3)
