"""Small files in instruments' formats, written without the code under test."""

import base64
import struct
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


def agilent(version, counts, **texts):
    """A .ch file over `TIMES`, in which a count is a hundredth."""
    wide = len(version) > 2
    head = bytearray(6144 if wide else 1024)
    head[: 1 + len(version)] = bytes([len(version)]) + version.encode()
    places = {
        "sample": (24, 858),
        "date": (178, 2391),
        "method": (228, 2574),
        "signal": (596, 4213),
    }
    for key, text in texts.items():
        at, coded = places[key][wide], text.encode("utf-16-le" if wide else "ascii")
        head[at : at + 1 + len(coded)] = bytes([len(text)]) + coded
    struct.pack_into(">i", head, 264, len(head) // 512 + 1)
    struct.pack_into(">2i" if version.endswith("30") else ">2f", head, 282, 0, 717_000)
    struct.pack_into(">d", head, 4732 if wide else 644, 0.01)
    if version == "179":
        return bytes(head) + np.array(counts, "<f8").tobytes()
    if version.endswith("30"):
        values = b"".join(b"\x10\x01" + struct.pack(">hi", -32768, count) for count in counts)
        return bytes(head) + values + bytes(2)
    body, last, slope = b"", 0, 0
    for count in map(int, counts):
        if abs(count - last - slope) < 32767:
            body, slope = body + struct.pack(">h", count - last - slope), count - last
        else:
            body, slope = body + b"\x7f\xff" + count.to_bytes(6, signed=True), 0
        last = count
    return bytes(head) + body


def masshunter(path, times, ions):
    """A run of centroided scans, at m/z 50 and upwards."""
    fields = {
        "ScanRecordType": {"ScanTime": "xs:double", "SpectrumParamValues": "SpectrumParamsType"},
        "SpectrumParamsType": dict.fromkeys(
            ["SpectrumOffset", "ByteCount", "PointCount"], "xs:int"
        ),
    }
    schema = "".join(
        f'<xs:complexType name="{name}"><xs:sequence>'
        + "".join(f'<xs:element name="{key}" type="{kind}"/>' for key, kind in inner.items())
        + "</xs:sequence></xs:complexType>"
        for name, inner in fields.items()
    )
    count, space = ions.shape[1], 'xmlns:xs="http://www.w3.org/2001/XMLSchema"'
    scans = (struct.pack("<d3i", t, 8 * count * at, 8 * count, count) for at, t in enumerate(times))
    for name, content in {
        "MSScan.xsd": f"<xs:schema {space}>{schema}</xs:schema>",
        "MSScan.bin": bytes(88) + struct.pack("<i", 92) + b"".join(scans),
        "MSTS.xml": f"<TimeSegments><NumOfScans>{len(times)}</NumOfScans></TimeSegments>",
        "MSPeak.bin": np.array([[*range(50, 50 + count), *scan] for scan in ions], "<f4").tobytes(),
        "Contents.xml": "<C><AcquiredTime>2024-03-05T23:10:00.12-05:00</AcquiredTime></C>",
    }.items():
        saved(path / "AcqData" / name, content)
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
