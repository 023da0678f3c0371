import h5py
import numpy as np
import pandas as pd
import pytest
import record_files as files
from record_files import SIGNAL, TIMES, lines, mzml, mzml_array, mzml_scan, saved, term

from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.io.records.formats import RecordSource, read_record


def read(path, **options):
    return read_record(path, RecordOptions(**options))


def assert_is_the_trace(record):
    assert (record.kind, record.axes[0].unit) == ("chromatogram", "min")
    np.testing.assert_allclose(record.axes[0].values, TIMES, atol=1e-9)
    np.testing.assert_allclose(record.values, SIGNAL)


@pytest.mark.parametrize(
    ("name", "points", "first", "last", "total"),
    [
        ("HP_MS.CDF", 621, 5.03002, 9.99700, 55492205),
        ("VARIAN1.CDF", 1302, 0, 7.99312, 13.41356662),
        ("08GB.cdf", 61051, 7.98317, 18.15817, 6623963162),
        ("example.mzML.gz", 11, 0.00147, 0.04605, 1114770197),
        ("mini.chrom.mzML", 175, 57.4967, 67.3968, 14213),
        ("mini_numpress.chrom.mzML", 176, 38.3755, 48.33267, 3657),  # by pynumpress
        ("carotenoid.D", 2534, 0.07917, 44.97287, 17657612),
        ("yellow.D", 1307, 0.09555, 8.49383, 307807852),
        ("yellow.D/data.ms", 1307, 0.09555, 8.49383, 307807852),
        ("fid_v179.ch", 12000, 0.00083, 9.99999, 94299.46979),
        ("shimadzu_multichannel.txt", 3360, 0.01, 28.00167, 190.672),
        ("../../chromatograms/teas/ASCIIData011.txt", 4689, 0, 50.00533, 147287217),
        ("chromeleon_comma.txt", 3241, 0, 54, 25631.529),
        ("empower.arw", 6601, 0, 55, 144023.4075),
    ],
)
def test_real_files_give_their_known_values(real_data, name, points, first, last, total):
    record = read(real_data / "formats/chromatography" / name)
    assert record.values.shape == (points,)
    assert record.axes[0].values[[0, -1]] == pytest.approx([first, last], abs=5e-5)
    assert record.values.sum() == pytest.approx(total, rel=1e-9)


PLAIN = lines(TIMES, SIGNAL)
TEXTS = {
    "seconds": "Time (s),Signal\n" + lines(TIMES * 60, SIGNAL),
    "milliseconds": "rt_ms,counts\n" + lines(TIMES * 60000, SIGNAL),
    "units in a row": "Time,Signal\n[s],[mV]\n" + lines(TIMES * 60, SIGNAL),
    "European": ("Lauf 4\n\nZeit [min];Signal\n" + lines(TIMES, SIGNAL, separator=";")).replace(
        ".", ","
    ),
    "spaces": "time_min  y\n" + lines(TIMES, SIGNAL, separator="   "),
    "numbered points": "Point,X(Minutes),Y(Counts)\n" + lines(range(240), TIMES, SIGNAL),
    "time last": "intensity,time_min\n" + lines(SIGNAL, TIMES),
    "margins and a total": ",min,y,\n" + lines([""] * 240, TIMES, SIGNAL, [""] * 240) + ",Total,5,",
    "Shimadzu": files.shimadzu(),
    "Shimadzu with decimal commas": files.shimadzu().replace(".", ","),
    "Chromeleon with thousands": files.chromeleon(),
    "Chromeleon, European": files.chromeleon().translate(str.maketrans(".,", ",.")),
    "Empower": ('"SampleName"\t"Channel"\n"14"\t"UV"\n' + PLAIN.replace(",", "\t")).replace(
        "\n", "\r"
    ),
}


@pytest.mark.parametrize("form", TEXTS)
def test_every_text_export_gives_the_same_trace(tmp_path, form):
    assert_is_the_trace(read(saved(tmp_path / "run.txt", TEXTS[form].encode("utf-16"))))


@pytest.mark.parametrize("marks", [",.", ";,", "\t."])
def test_a_long_trace_gives_every_number_exactly(tmp_path, marks):
    times, values = np.arange(4000) / 400, np.random.default_rng(0).normal(0, 1e4, 4000).round(3)
    text = "µV\nmin,y\n" + lines(times, values)
    record = read(saved(tmp_path / "run.csv", text.translate(str.maketrans(",.", marks))))
    np.testing.assert_array_equal([record.axes[0].values, record.values], [times, values])


def test_a_trace_in_a_workbook_is_read(tmp_path):
    frame = pd.DataFrame({"Time (min)": TIMES, "FID": SIGNAL})
    frame.to_excel(tmp_path / "run.xlsx", index=False, startrow=2, startcol=1)
    assert_is_the_trace(read(tmp_path / "run.xlsx"))


def test_a_channel_is_picked_by_name_and_status_traces_are_none(tmp_path):
    path = saved(tmp_path / "run.txt", files.shimadzu())
    record = read(path, channel="detector b")
    assert record.channels == ("Detector A-Ch1", "Detector B-Ch1")
    np.testing.assert_allclose(record.values, 2 * SIGNAL)
    with pytest.raises(InputError, match="one of: Detector A-Ch1, Detector B-Ch1"):
        read(path, channel="pump")


def test_an_export_with_fewer_points_than_promised_is_refused(tmp_path):
    with pytest.raises(InputError, match="promises 500 points and it holds 240"):
        read(saved(tmp_path / "run.txt", files.shimadzu(points=500)))


@pytest.mark.parametrize(("unit", "step"), [("Seconds", 3), ("minutes", 0.05)])
def test_an_hplc_cdf_is_read_in_its_own_unit(tmp_path, unit, step):
    attributes = {"retention_unit": unit, "sample_name": b"\x81\xff", "detector_name": 7}
    variables = {"ordinate_values": SIGNAL, "actual_sampling_interval": step}
    assert_is_the_trace(read(files.andi(tmp_path / "run.cdf", attributes, **variables)))


def test_an_ms_cdf_without_totals_sums_its_scans(tmp_path):
    path = files.andi(
        tmp_path / "run.cdf",
        scan_acquisition_time=TIMES * 60,
        total_intensity=np.full(240, -9999),
        scan_index=np.arange(240) * 2,
        intensity_values=np.repeat(SIGNAL / 2, 2),
    )
    assert_is_the_trace(read(path))


def test_one_unreadable_field_does_not_cost_a_netcdf4_trace(tmp_path):
    with h5py.File(tmp_path / "run.cdf", "w") as file:
        file["scan_acquisition_time"], file["total_intensity"] = [TIMES * 60], [SIGNAL]
        scalar = h5py.h5s.create(h5py.h5s.SCALAR)
        h5py.h5a.create(file.id, b"sample_name", h5py.h5t.UNIX_D32LE, scalar).close()
    assert_is_the_trace(read(tmp_path / "run.cdf"))


def test_mzml_in_milliseconds_without_a_stored_trace_is_summed(tmp_path):
    scans = [
        mzml_scan(t * 6e4, [1, y - 1], "UO:0000028") for t, y in zip(TIMES, SIGNAL, strict=True)
    ]
    assert_is_the_trace(read(saved(tmp_path / "run.mzML", mzml(scans))))


def test_interleaved_polarities_and_levels_are_separate_channels(tmp_path):
    group = f'<referenceableParamGroup id="n">{term("MS:1000129")}</referenceableParamGroup>'
    scans = []
    for time, value in zip(TIMES, SIGNAL, strict=True):
        scans.append(mzml_scan(time, [7], terms='<referenceableParamGroupRef ref="n"/>'))
        scans.append(mzml_scan(time, [value], terms=term("MS:1000130")))
        scans.append(mzml_scan(time, [9], terms=term("MS:1000130") + term("MS:1000511", 2)))
    path = saved(tmp_path / "run.mzML", mzml(scans, group))
    assert_is_the_trace(read(path))
    assert read(path).channels == ("MS1 positive", "MS1 negative", "MS2 positive")
    assert set(read(path, channel="negative").values) == {7}


@pytest.mark.parametrize(
    ("coding", "packed", "values"),
    [
        (
            "MS:1002312",
            "408f400000000000a0860100340f0300c206db09d7c0",
            [100, 200.5, 290.25, 150],
        ),
        ("MS:1002313", "8765c213071110", [0, 6, 300, 70000]),
        ("MS:1002314", "40c0d68000000000c050fcffae78", [10, 2000, 35]),
    ],
)
def test_arrays_that_other_tools_packed_with_numpress_are_decoded(tmp_path, coding, packed, values):
    array = mzml_array(term("MS:1000515"), bytes.fromhex(packed), coding)
    path = saved(tmp_path / "run.mzML", mzml([mzml_scan(1, values, array=array)]))
    assert read(path).values[0] == pytest.approx(sum(values), rel=1e-4)


def test_an_unknown_mzml_compression_is_refused(tmp_path):
    array = mzml_array(term("MS:1000515"), bytes(8), "MS:1003780")
    with pytest.raises(InputError, match="zlib"):
        read(saved(tmp_path / "run.mzML", mzml([mzml_scan(1, [0], array=array)])))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(TIMES, [5] * 240), "is flat: every value is 5"),
        (PLAIN + "3.0,7\n", "out of order after 11.95"),
        (PLAIN.replace("\n4.0,", "\n,"), "gap in its retention_time axis"),
        (PLAIN.replace("0.0,", "n/a,", 1), "no time in its first row"),
        (PLAIN + "12.0", "cut short"),
    ],
    ids=["flat", "disordered", "no time", "no first time", "cut"],
)
def test_an_unusable_trace_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"run\.csv.*{message}"):
        RecordSource(saved(tmp_path / "run.csv", "time_min,y\n" + text), RecordOptions()).read()


def test_times_that_an_export_rounded_together_are_spread_out(tmp_path):
    path = saved(tmp_path / "run.csv", "min,y\n" + lines(np.round(TIMES / 10, 2), SIGNAL))
    times = RecordSource(path, RecordOptions()).read().axes[0].values
    assert (np.diff(times) > 0).all()
    np.testing.assert_allclose(times, TIMES / 10, atol=0.011)
