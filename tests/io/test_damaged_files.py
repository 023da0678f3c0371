"""Whatever a file holds, reading it gives a result or an InputError."""

import gzip
import os
import subprocess
import sys
from contextlib import suppress

import h5py
import numpy as np
import openpyxl
import pytest
import record_files as files
from record_files import SIGNAL, TIMES, lines, saved

from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.io.records.recognition import holds_records
from inoculum.io.records.study import list_samples
from inoculum.io.text import parse_dates, parse_numbers, read_frame

ROUNDS = int(os.environ.get("INOCULUM_FUZZ_ROUNDS", "40"))
OPTIONS = RecordOptions()
VALUES = np.arange(54).reshape(6, 9)
SEEDS = {
    "a.mea": files.mea(VALUES),
    "isas.csv": files.isas(VALUES, np.arange(6) / 2, np.arange(9) / 4).encode(),
    "matrix.csv": ("nm;1,5;2,5;3,5;4,5\n" + lines(*VALUES[:5], separator=";")).encode(),
    "wide.tsv": ("rt\ta\tb\n" + lines(TIMES[:9], *VALUES[:2], separator="\t")).encode(),
    "trace.csv": b"min,signal\n0,1\n0.5,3\n1,2\n",
    "shimadzu.txt": b"[Header]\n[LC Chromatogram(A)]\n# of Points\t2\nmin\ty\n0,5\t1\n1\t2\n",
    "chromeleon.txt": b"Raw Data:\nTime (min)\tStep\tValue\n0\tn.a.\t1,000.5\n1\t60\t2.5\n",
    "a.mzML": files.mzml(files.mzml_scan(t, [t, 2]) for t in range(3)).encode(),
    "pda.txt": b"[Header]\n[PDA 3D]\nR.Time (min)\n\t20000\t21000\n0\t1\t2\n0.5\t3\t1\n",
    "pda.arw": b'"SampleName"\n"a"\nWavelength\t200\t210\nTime\n0\t1\t2\n0.5\t3\t1\n',
    "cary.csv": b"a_EX_250,,a_EX_255,,a_EX_260,\n300,1,300,2,305,3\n305,4,305,5,310,7\n\nSlit 5\n",
    "stacked.txt": lines(np.tile(np.arange(300, 310), 3), range(30)).encode(),
    "rows.csv": lines(["id", "a", "b"], *([900 + 2 * x, x, x * x] for x in range(40))).encode(),
    "long.csv": lines(np.arange(2000) / 8, np.arange(2000) % 7 * 10**5).encode(),
    "a.ch": files.agilent("81", [5, 9, 10**6, 7] * 200, signal="RID1A"),
    "samples.csv": b'Title\nfile,label,role,date\n"r.csv",a,sample,25/03/24\nx,b,exclude,\n',
}
PIECES = [
    b"",
    b"\0",
    b"\n",
    b'"',
    b",",
    b";",
    b"\t",
    b" ",
    b"-",
    b".",
    b"9" * 30,
    b"nan",
    b"1e999",
    b"\xff",
]


def damaged(content, rng):
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(len(content) + 1)
        lost = rng.choice([0, 1, 1, 3, 20, len(content)])
        content = content[:at] + PIECES[rng.integers(len(PIECES))] + content[at + lost :]
    return content


def read_every_way(path):
    with suppress(InputError):
        holds_records(path, OPTIONS)
    with suppress(InputError):
        cells = read_frame(path, OPTIONS)
        assert parse_numbers(cells, path, OPTIONS).shape == cells.shape
        parse_dates(cells.iloc[:, -1], path, OPTIONS)
    with suppress(InputError):
        for source in list_samples(path, OPTIONS).sources:
            record = source.read()
            assert record.values.shape == tuple(len(axis.values) for axis in record.axes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*SEEDS, "a.cdf"])
def test_a_damaged_file_gives_a_sound_record_or_a_message(tmp_path, name):
    files.trace_csv(tmp_path / "r.csv")
    cdf = files.andi(tmp_path / "seed", ordinate_values=SIGNAL[76:84], actual_sampling_interval=1)
    content, rng = SEEDS.get(name) or cdf.read_bytes(), np.random.default_rng(0)
    assert list_samples(saved(tmp_path / name, content), OPTIONS).sources[0].read().values.any()
    for _ in range(ROUNDS):
        read_every_way(saved(tmp_path / name, damaged(content, rng)))


def write_oversized_files(folder):
    saved(folder / "shape.mea.gz", gzip.compress(files.mea(VALUES, rows=10**11)))
    saved(folder / "bomb.csv.gz", gzip.compress(b"0" * 2**22) * 1000)
    saved(
        folder / "array.mzML",
        files.mzml([files.mzml_scan(1, [1])]).replace('h="1', 'h="10000000000'),
    )
    saved(folder / "lines.csv.gz", gzip.compress(b"\n" * 10**7))
    with h5py.File(folder / "shape.hdf5", "w") as file:
        for key in ("values", "ret_time", "drift_time"):
            file.create_dataset(key, (10**6, 10**6), "f8", chunks=True)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(folder / "corner.xlsx")


CAPPED = """
import resource, sys
from pathlib import Path
from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.io.records.formats import read_record
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in Path(sys.argv[1]).iterdir():
    try:
        read_record(path, RecordOptions())
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_oversized_files_are_refused_within_two_gigabytes(tmp_path):
    write_oversized_files(tmp_path)
    command = [sys.executable, "-c", CAPPED, tmp_path]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert done.stdout.count("is too large") == 6, done.stderr
