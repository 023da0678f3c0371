"""What vendors' files hold beside a plain trace: versions, channels, spectra, dates, conditions."""

import h5py
import numpy as np
import pandas as pd
import pytest
import record_files as files
from record_files import SIGNAL, TIMES, lines, mzml, mzml_scan, saved, term

import inoculum
from inoculum import InputError
from inoculum.core.notes import texts
from inoculum.core.options import RecordOptions
from inoculum.io.records.formats import read_record
from inoculum.io.records.study import list_samples

WAVELENGTHS = np.arange(200, 280, 10)
SPECTRA = np.outer(SIGNAL, np.arange(1, 9)).round().astype(int)
EMISSION, EXCITATION = np.arange(300, 360, 5), np.arange(250, 270, 5)
MAP = np.arange(48.0).reshape(12, 4)


def read(path, **options):
    return read_record(path, RecordOptions(**options))


def listed(path, column, **options):
    return list_samples(path, RecordOptions(**options)).samples[column].to_list()


@pytest.mark.parametrize("version", ["81", "181", "179", "30", "130"])
def test_each_agilent_version_gives_its_values_with_a_time_for_each(tmp_path, version):
    counts = np.round(SIGNAL * (400_000 if version in ("81", "181") else 100)).astype(int) - 10**6
    path = saved(tmp_path / "jar.ch", files.agilent(version, counts, date="13-Oct-22, 08:52:05"))
    record = read(path)
    np.testing.assert_allclose(record.values, counts / 100)
    np.testing.assert_allclose(record.axes[0].values, TIMES, atol=1e-6)
    assert listed(path, "date") == ["2022-10-13T08:52:05"]


def test_an_unknown_agilent_version_is_named_with_the_export_to_use(tmp_path):
    with pytest.raises(InputError, match=r"(?s)version 8 .*AIA"):
        read(saved(tmp_path / "jar.ch", files.agilent("8", [1, 2])))


def agilent_run(folder, **signals):
    """Each trace is the signal times its place in the list."""
    for at, (name, signal) in enumerate(signals.items(), 1):
        saved(folder / f"{name}.ch", files.agilent("179", 100 * at * SIGNAL, signal=signal))
    return folder


@pytest.mark.parametrize(("channel", "place"), [("280", 2), ("DAD1A", 1), ("RID", 3), ("RI", 3)])
def test_agilent_channels_go_by_file_detector_or_wavelength(tmp_path, channel, place):
    signals = {"DAD1A": "DAD1A, Sig=254,4 Ref=360,100", "DAD1B": "DAD1B, Sig=280,4 Ref=off"}
    run = agilent_run(tmp_path / "jar.D", **signals, RID1A="RID1A,Refractive Index Signal")
    np.testing.assert_allclose(read(run, channel=channel).values, place * SIGNAL)
    assert read(run / "RID1A.ch").channel == "RID"


def test_a_study_follows_a_wavelength_to_another_letter(tmp_path):
    agilent_run(tmp_path / "1.D", DAD1A="Sig=254,4", DAD1B="Sig=280,4")
    agilent_run(tmp_path / "2.D", DAD1A="Sig=280,4", DAD1B="Sig=254,4")
    records = inoculum.prepare(tmp_path).records
    np.testing.assert_allclose(records.values, [SIGNAL, 2 * SIGNAL], rtol=1e-5)
    assert records.conditions["wavelength"].to_list() == ["254 nm"] * 2


def test_what_a_sequence_keeps_beside_its_runs_is_named_and_not_read(tmp_path):
    for name in ("001-0101.D", "002-0201.D"):
        agilent_run(tmp_path / name, FID1A="FID1A, Front Signal")
    saved(tmp_path / "Acids.M/ACQ.MS", "settings")
    saved(tmp_path / "Acids.S", b"\0\1")
    files.trace_csv(tmp_path / "export of 001.csv")
    listing = list_samples(tmp_path, RecordOptions())
    assert len(listing.sources) == 2
    assert "Acids.M, Acids.S" in str(listing.notes[0])


def test_masshunter_centroids_give_the_total_ions(tmp_path):
    pytest.importorskip("rainbow.agilent.method", reason="earlier versions read only profiles")
    run = files.masshunter(tmp_path / "jar.d", TIMES, np.c_[SIGNAL.round(), np.full(240, 7)])
    np.testing.assert_allclose(read(run).values, SIGNAL.round() + 7)
    np.testing.assert_allclose(read(run).axes[0].values, TIMES)
    assert listed(run, "date") == ["2024-03-05T23:10:00"]


def spectra(separator="\t"):
    return lines(TIMES, *SPECTRA.T, separator=separator)


def joined(cells, separator="\t"):
    return separator.join(map(str, cells)) + "\n"


SHIMADZU_PDA = "[Header]\n\n[PDA 3D]\n# of Time Axis Points\t240\nR.Time (min)\n"
SHIMADZU_PDA += joined(["", *WAVELENGTHS * 100]) + spectra()
DIODE_ARRAYS = {
    "run.txt": SHIMADZU_PDA,
    "commas.txt": SHIMADZU_PDA.replace("\t", ","),
    "decimal commas.txt": SHIMADZU_PDA.replace(".", ",").replace("R,T", "R.T"),
    "run.arw": '"SampleName"\t"Channel"\n"brine"\t"PDA Spectrum"\n'
    + joined(["Wavelength", *WAVELENGTHS])
    + f"Time\n{spectra()}",
    "run.D/DAD1.CSV": (joined(["", *WAVELENGTHS], ",") + spectra(",")).encode("utf-16"),
}


@pytest.mark.parametrize("name", DIODE_ARRAYS)
def test_a_diode_array_is_a_map_or_the_trace_at_one_wavelength(tmp_path, name):
    saved(tmp_path / name, DIODE_ARRAYS[name])
    path = tmp_path / name.split("/")[0]
    record = read(path)
    np.testing.assert_array_equal(record.values, SPECTRA)
    assert [(x.name, x.unit, x.values[-1]) for x in record.axes] == [
        ("retention_time", "min", 11.95),
        ("wavelength", "nm", 270),
    ]
    np.testing.assert_array_equal(read(path, channel="230").values, SPECTRA[:, 3])


def test_shimadzu_ions_are_channels_with_the_total_first_and_other_blocks_are_named(tmp_path):
    def block(ion, scale):
        titles = "R.Time(min)\tAbsolute Intensity\tRelative Intensity\n"
        body = lines(TIMES, scale * SIGNAL, SIGNAL / 99, separator="\t")
        return f"[MS Chromatogram]\nm/z\t1-1MS(E+) {ion}\n{titles}{body}\n"

    text = files.shimadzu().partition("[LC Chrom")[0] + block("m/z 828.0", 1) + block("TIC", 4)
    path = saved(tmp_path / "run.txt", text)
    np.testing.assert_allclose(read(path).values, 4 * SIGNAL)
    np.testing.assert_allclose(read(path, channel="828").values, SIGNAL)
    assert "LC Status Trace" in " ".join(texts(read(path).notes))


NAMES = [f"wine_EX_{nm}.00" for nm in EXCITATION]
FOOTER = "\nwine_EX_250.00,\nInstrument      Cary Eclipse\n" + "Ex. Slit (nm)    5\n" * 40
PAIRS = "".join(f"{name},," for name in NAMES) + "\n" + "Wavelength (nm),Intensity (a.u.)," * 4
PAIRS += "\n" + lines(*(x for scan in MAP.T for x in (EMISSION, scan)), [""] * 12) + FOOTER
FLUORESCENCE = {
    "Cary in pairs": PAIRS,
    "Cary with semicolons": PAIRS.translate(str.maketrans(",.", ";,")),
    "Cary 3D": "Wavelength (nm),Intensity (a.u.),Z Axis,\n"
    + joined(["", *NAMES], ",")
    + f",1,2,3,4\n{lines(EMISSION, *MAP.T)}{FOOTER}",
    "excitation scans": joined(["nm", *(f"Em {nm} nm" for nm in EMISSION)], ",")
    + lines(EXCITATION, *MAP),
    "Aqualog": joined(["Sample - Blank", *EXCITATION])
    + "nm\t\t\t\t\nNormalized by 12.5\t\t\t\t\n"
    + lines(EMISSION, *MAP.T, separator="\t"),
    "a point a row": "ex (nm),em (nm),intensity\n"
    + lines(EXCITATION.repeat(12), np.tile(EMISSION, 4), MAP.T.ravel()),
}


@pytest.mark.parametrize("form", FLUORESCENCE)
def test_every_fluorescence_export_gives_the_same_map(tmp_path, form):
    record = inoculum.inspect(saved(tmp_path / "wine.csv", FLUORESCENCE[form])).record
    np.testing.assert_array_equal(record.values, MAP)
    for axis, expected in zip(record.axes, (EMISSION, EXCITATION), strict=True):
        np.testing.assert_array_equal(axis.values, expected)
        assert axis.unit == "nm"


def test_stacked_scans_are_a_map_and_stacked_runs_are_named(tmp_path):
    scans = saved(tmp_path / "scans.txt", lines(np.tile(EMISSION, 4), MAP.T.ravel()))
    np.testing.assert_array_equal(read(scans).values, MAP)
    runs = saved(tmp_path / "runs.csv", "min,y\n" + 2 * lines(TIMES, SIGNAL))
    with pytest.raises(InputError, match="stacked"):
        inoculum.prepare(runs)


def test_spectra_with_a_wavelength_beside_each_take_the_names_above_them(tmp_path):
    text = "must,,wine,,\n" + "Wavelength (nm),Abs," * 2 + "\n"
    path = saved(tmp_path / "a.csv", text + lines(EMISSION, MAP[:, 0], EMISSION, MAP[:, 1]))
    records = inoculum.prepare(path).records
    assert records.samples["file"].to_list() == ["must", "wine"]
    np.testing.assert_array_equal(records.values, MAP.T[:2])


@pytest.mark.parametrize("cycle", [2, 3])
def test_andi_scans_that_take_turns_are_parted(tmp_path, cycle):
    totals = np.column_stack([SIGNAL, SIGNAL / 9, SIGNAL / 3][:cycle]).ravel()
    seconds = np.arange(len(totals))
    path = files.andi(tmp_path / "a.cdf", scan_acquisition_time=seconds, total_intensity=totals)
    np.testing.assert_array_equal(read(path).values, SIGNAL)
    np.testing.assert_array_equal(read(path, channel="TIC").values, totals)


@pytest.mark.parametrize("unfilled", [-9999, 0])
def test_andi_with_an_unfilled_list_of_times_uses_its_interval(tmp_path, unfilled):
    variables = {"raw_data_retention": np.full(240, unfilled), "actual_sampling_interval": 3}
    record = read(files.andi(tmp_path / "a.cdf", ordinate_values=SIGNAL, **variables))
    np.testing.assert_allclose(record.axes[0].values, TIMES)


def test_absorption_spectra_in_mzml_are_a_channel_apart_from_the_ions(tmp_path):
    scans = [
        mzml_scan(t, [y], terms=term(x)) for t in range(3) for x, y in [("", 5), ("MS:1000806", 2)]
    ]
    path = saved(tmp_path / "a.mzML", mzml(scans))
    assert (list(read(path).values), list(read(path, channel="UV").values)) == ([5] * 3, [2] * 3)


def test_the_units_in_a_mea_header_count(tmp_path):
    content = files.mea(np.eye(6, 9)).replace(b"30 [ms]", b"0.03 [s]")
    record = read(saved(tmp_path / "a.mea", content.replace(b"150.000000 [k", b"150000 [")))
    assert [axis.values[1] for axis in record.axes] == pytest.approx([7 * 0.03, 1 / 150])


def test_an_averaged_data_set_whose_rip_was_cut_has_a_record_for_each_sample(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        lists = {"files": ["0.mea", "1.mea", "2.mea"], "labels": ["B", "A"], "samples": ["z", "y"]}
        for key, items in (lists | {"preprocessing": ["mean()"]}).items():
            file[f"dataset/{key}"] = items
        for name in lists["samples"]:
            files.hdf5_record(file.create_group(name), np.random.default_rng(0).random((20, 30)))
    samples = inoculum.prepare(tmp_path / "a.hdf5").records.samples
    assert samples[["file", "label"]].to_numpy().tolist() == [["z", "B"], ["y", "A"]]


OLE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("jar.gcd", "Shimadzu.*ASCII"),
        ("jar.RAW", "Thermo.*mzML"),
        ("jar.raw/_HEADER.TXT", "Waters.*mzML"),
        ("jar.dat", "EZChrom.*AIA"),
        ("jar.d/analysis.baf", "Bruker.*mzML"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_the_export_to_use(tmp_path, name, advice):
    saved(tmp_path / "a" / name, OLE)
    for path in (tmp_path, tmp_path / "a" / name.split("/")[0]):
        with pytest.raises(InputError, match=f"(?s){advice}"):
            inoculum.prepare(path)


def test_an_unknown_binary_file_is_not_taken_for_text(tmp_path):
    with pytest.raises(InputError, match="binary file"):
        inoculum.inspect(saved(tmp_path / "jar.xyz", OLE))


def test_a_vendors_file_beside_its_export_is_passed_over(tmp_path):
    saved(tmp_path / "jar.lcd", OLE)
    saved(tmp_path / "jar.txt", files.shimadzu())
    saved(tmp_path / "samples.csv", "file,label\njar,a\n")
    assert listed(tmp_path, "file") == ["jar.txt"]


def stamped_files(folder):
    """Each was measured late on 25 March 2024 by the lab's clock, and names its sample."""
    keys = {"injection_date_time_stamp": "20240325231000-0800", "sample_name": "jar 1"}
    files.andi(folder / "a.cdf", keys, ordinate_values=SIGNAL, actual_sampling_interval=3)
    run = '<sample id="s" name="jar 1"/><run startTimeStamp="2024-03-25T23:10:00Z">'
    saved(folder / "a.mzML", mzml([mzml_scan(1, [1])]).replace("<run>", run))
    extra = 'Timestamp = "2024-03-25T23:10:00"\nSample = "jar 1"\n'
    saved(folder / "a.mea", files.mea(np.eye(6, 9), extra=extra))
    keys = {"date": "25 Mar 24  11:10 pm -0500", "sample": "jar 1"}
    saved(folder / "a.D/FID1A.ch", files.agilent("81", SIGNAL.astype(int), **keys))
    keys = "Acquired\t25/03/2024 23:10:00\nSample Name\tjar 1\nApplication"
    saved(folder / "s.txt", files.shimadzu().replace("Application", keys).encode("utf-16"))
    keys = "Injection\tjar 1\nInjection Date\t25.03.2024\nInjection Time\t23:10:00\nData P"
    saved(folder / "c.txt", files.chromeleon().replace("Data P", keys))
    keys = '"SampleName"\t"Date Acquired"\r"jar 1"\t"3/25/2024 11:10:00 PM CET"\r'
    saved(folder / "a.arw", keys + lines(TIMES, SIGNAL, separator="\t"))
    return sorted(folder.iterdir())


def test_every_header_gives_its_date_and_its_samples_name(tmp_path):
    for path in stamped_files(tmp_path):
        found = listed(path, "date") + listed(path, "header sample")
        assert found == ["2024-03-25T23:10:00", "jar 1"], path.name


def test_the_drafted_sheet_has_the_headers_name_and_headers_give_the_run_order(tmp_path):
    for name, hour in (("a", 11), ("b", 9)):
        keys = {"injection_date_time_stamp": f"20240325{hour:02}0000", "sample_name": f"jar {hour}"}
        variables = {"ordinate_values": SIGNAL, "actual_sampling_interval": 3}
        files.andi(tmp_path / f"{name}.cdf", keys, **variables)
    saved(tmp_path / "samples.csv", "file,date\na,2024-03-25\nb,2024-03-25\n")
    records = inoculum.inspect(tmp_path, write_samples=tmp_path / "draft.csv").data
    assert pd.read_csv(tmp_path / "draft.csv")["header sample"].to_list() == ["jar 11", "jar 9"]
    assert records.run_order().ranks.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "chromatography/VARIAN1.CDF",
            {"detector": "UV", "wavelength": "210 nm", "method": "MEA1"},
        ),
        ("chromatography/HP_MS.CDF", {"detector": "MS", "polarity": "positive"}),
        ("chromatography/empower.arw", {"wavelength": "ex 280 nm, em 350 nm"}),
        ("chromatography/fid_v179.ch", {"detector": "FID", "method": "BB-CHIRAL-160_200C__ramp4"}),
        ("chromatography/shimadzu_multichannel.txt", {"method": "fermentation_nobutanol-96"}),
        ("chromatography/example.mzML.gz", {"instrument": "Exactive Series slot 0244"}),
        ("ims/small.mea.gz", {"column": "FS-SE54-CB1,15m,0.53mmID,1um", "gas": "nitrogen"}),
    ],
)
def test_real_headers_give_their_conditions(real_data, name, expected):
    assert read(real_data / "formats" / name).conditions.items() >= expected.items()
