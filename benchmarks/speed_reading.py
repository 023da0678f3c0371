"""Reading files, beside the library that one would otherwise call directly."""

import gzip
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, best_seconds, peer, product, publish
from scipy.io import netcdf_file

from inoculum.core.options import RecordOptions
from inoculum.io.content import suffix_of
from inoculum.io.records.formats import read_record

POINTS, TRACES = 60_000, 500


def pandas_isas(path):
    return -pd.read_csv(path, skiprows=132, header=None).to_numpy(float)[:, 2:].T


def pandas_trace(path):
    return pd.read_csv(path).to_numpy(float)


def scipy_andi(path):
    with netcdf_file(path, mmap=False) as file:
        times, totals = (file.variables[x][:] for x in ("scan_acquisition_time", "total_intensity"))
        return times / 60, totals.astype(float)


def pymzml_seconds(path):
    return peer("pymzml_reading", path).result["seconds"]


def in_process(read):
    return lambda path: best_seconds(partial(read, path), 15)


def write_trace(path):
    times = np.arange(POINTS) / 1200
    signal = np.random.default_rng(0).normal(500, 5, POINTS) + 9e4 * np.sin(times * 3) ** 40
    table = pd.DataFrame({"time_min": times.round(5), "intensity": signal.round(2)})
    table.to_csv(path, index=False)
    return path


def write_long_andi(path, scans=12_000, ions=400):
    """A GC-MS run of the usual size, in which the spectra far outweigh the total."""
    with netcdf_file(path, "w") as file:
        file.createDimension("scan", scans)
        file.createDimension("point", scans * ions)
        for name in ("scan_acquisition_time", "total_intensity"):
            file.createVariable(name, "d", ["scan"])[:] = np.arange(scans) + 1
        for name in ("mass_values", "intensity_values"):
            file.createVariable(name, "f", ["point"])[:] = 1
    return path


def write_long_mzml(source, path, copies=100):
    text = gzip.decompress(source.read_bytes())
    start, end = text.index(b"<spectrum "), text.rindex(b"</spectrum>") + len(b"</spectrum>")
    opening, closing = text.index(b"<mzML"), text.index(b"</mzML>") + len(b"</mzML>")
    declaration = text[: text.index(b"\n") + 1]
    path.write_bytes(
        declaration + text[opening:start] + text[start:end] * copies + text[end:closing]
    )
    return path


def single_files(scratch):
    formats = DATA / "formats"
    mzml = formats / "chromatography/example.mzML.gz"
    breath = DATA / "spectra/candy/BD18_1408280826_ims.csv.gz"
    cases = [
        ("ISAS CSV", formats / "ims/lav_export.csv", "pandas", in_process(pandas_isas)),
        ("ISAS CSV, gzipped", breath, "pandas", in_process(pandas_isas)),
        ("ANDI", formats / "chromatography/HP_MS.CDF", "SciPy", in_process(scipy_andi)),
        ("ANDI, 38 MB", write_long_andi(scratch / "a.cdf"), "SciPy", in_process(scipy_andi)),
        ("mzML", mzml, "pymzml", pymzml_seconds),
        (
            "mzML, 1,100 spectra",
            write_long_mzml(mzml, scratch / "a.mzML"),
            "pymzml",
            pymzml_seconds,
        ),
        ("60,000-point CSV", write_trace(scratch / "a.csv"), "pandas", in_process(pandas_trace)),
    ]
    # The peers give only the total ions.
    totals = {".cdf": "TIC", ".mzml": "MS1 TIC"}
    ours = in_process(lambda x: read_record(x, RecordOptions(channel=totals.get(suffix_of(x)))))
    rows = [(name, 1e3 * ours(path), other, 1e3 * time(path)) for name, path, other, time in cases]
    table = pd.DataFrame(rows, columns=["file", "ms", "peer", "peer ms"])
    return table.assign(ratio=table["ms"] / table["peer ms"])


def many_traces(scratch):
    trace = write_trace(scratch / "trace.csv")
    for at in range(TRACES):
        folder = scratch / "study" / f"class{at % 5}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(trace, folder / f"{at}.csv")
    run = product("prepare", scratch / "study", "--out", scratch / "study.nc")
    return pd.DataFrame([{"traces": TRACES, "seconds": run.seconds, "peak MB": run.peak_mb}])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        publish("speed_reading", single_files(Path(name)))
        publish("speed_reading_traces", many_traces(Path(name)))
