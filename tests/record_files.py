"""Small files in instruments' formats, written without the code under test."""

import base64
import zlib

import h5py
import numpy as np
from scipy.io import netcdf_file

TIMES = np.arange(240) / 20
SIGNAL = np.round(1500.25 + 9000 * np.exp(-((TIMES - 4) ** 2) * 8), 2)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def trace_csv(path, signal=SIGNAL):
    return saved(path, "time_min,intensity\n" + lines(TIMES[: len(signal)], signal))


def mea(values, rows=None, extra=""):
    header = (
        f"Chunk averages = 6\nChunk sample count = {values.shape[1]}\n"
        "Chunk sample rate = 150.000000 [kHz]\nChunk trigger repetition = 30 [ms]\n"
        f"Chunks count = {rows or len(values)}\nStart temp 6 = xxx [°C]\n{extra}"
    )
    return header.encode("cp1252") + b"\0" + values.astype("<i2").tobytes()


def isas(values, retention, drift):
    """`values` is retention by drift, with peaks positive."""
    head = "#,data type,IMS raw data,,\n#,no. of spectra,9143\n#,ambient T,-9999.9\n#\n"
    axes = [["\\   ", "tR", *retention], ["1/K0", "tDcorr.\\SNr", *range(len(retention))]]
    body = lines(np.round(drift / 35, 5), drift, *(-values), separator=", ")
    return head + lines(*zip(*axes, strict=True), separator=", ") + body


def shimadzu(points=240):
    def section(title, scale):
        keys = f"[{title}]\n# of Points\t{points}\nIntensity Multiplier\t0.001\n"
        body = lines(TIMES, np.round(SIGNAL * scale).astype(int), separator="\t")
        return f"{keys}R.Time (min)\tIntensity\n{body}\n"

    return (
        "[Header]\nApplication Name\tLabSolutions\n\n"
        + section("LC Status Trace(Pump A Pressure)", 7)
        + section("LC Chromatogram(Detector A-Ch1)", 1000)
        + section("LC Chromatogram(Detector B-Ch1)", 2000)
    )


def chromeleon():
    """With commas between thousands."""
    steps, values = ["n.a.", *[3] * (len(TIMES) - 1)], [f"{x:,.3f}" for x in SIGNAL]
    head = f"Channel\tED_1\nData Points\t{len(TIMES)}\n\nChromatogram Data:\n"
    return head + "Time (min)\tStep (s)\tValue (nC)\n" + lines(TIMES, steps, values, separator="\t")


def andi(path, attributes=None, **variables):
    with netcdf_file(path, "w") as file:
        for key, value in (attributes or {}).items():
            setattr(file, key, value)
        for name, values in variables.items():
            values = np.atleast_1d(values).astype(float)
            file.createDimension(f"{name}_number", len(values))
            file.createVariable(name, "d", [f"{name}_number"])[:] = values
    return path


def hdf5_record(group, values):
    group["values"] = values
    group["ret_time"], group["drift_time"] = (np.arange(n) / 2 for n in values.shape)


def hdf5_data_set(path, files, labels, samples):
    """Each record's largest value is its place in `files`, counted from one."""
    with h5py.File(path, "w") as file:
        for key, items in (("files", files), ("labels", labels), ("samples", samples)):
            file[f"dataset/{key}"] = items
        for at, name in enumerate(files, 1):
            hdf5_record(file.create_group(name.split(".")[0]), np.eye(6, 9) * at)
    return path


def term(accession, value="", unit=""):
    return f'<cvParam accession="{accession}" value="{value}" unitAccession="{unit}"/>'


def mzml_array(kind, data, coding="MS:1000574"):
    """`data` is numbers to compress with zlib, or bytes that are coded already."""
    packed = data if isinstance(data, bytes) else zlib.compress(np.array(data, "<f8").tobytes())
    terms = kind + term("MS:1000523") + term(coding)
    binary = base64.b64encode(packed).decode()
    return f"<binaryDataArray>{terms}<binary>{binary}</binary></binaryDataArray>"


def mzml_scan(time, intensities, unit="UO:0000031", terms="", array=None):
    array = array or mzml_array(term("MS:1000515"), intensities)
    start = f"<scanList><scan>{term('MS:1000016', time, unit)}</scan></scanList>"
    return f'<spectrum defaultArrayLength="{len(intensities)}">{terms}{start}{array}</spectrum>'


def mzml(scans, groups=""):
    run = f"<run><spectrumList>{''.join(scans)}</spectrumList></run>"
    return f'<mzML xmlns="http://psi.hupo.org/ms/mzml">{groups}{run}</mzML>'
