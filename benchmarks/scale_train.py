"""Default `train` at ten times the usual size, on simulated data, as whole processes."""

import tempfile
from pathlib import Path

import pandas as pd
from harness import product, publish
from speed_table_reading import table

from inoculum.io.records.netcdf import write_records
from inoculum.simulation.gc import simulate_traces
from inoculum.simulation.gcims import simulate_records

# 7,500 points are what the reduction leaves of a trace of 60,000.
RECORDS = {
    "2,000 spectra of 769 x 174": lambda: simulate_records((769, 174), batches=40, hours=5),
    "5,000 traces of 7,500 points": lambda: simulate_traces(7500, days=1250),
}
TABLES = {"100,000 rows in 1,000 batches": (1000, 100, 10), "192 rows of 2,000 taxa": (24, 8, 2000)}


def runs(folder: Path):
    out = "--out", folder / "out", "--overwrite"
    for name, size in TABLES.items():
        table(*size).to_csv(folder / "table.csv", index=False)
        yield name, product("train", folder / "table.csv", "--target", "strain", *out)
    for name, simulate in RECORDS.items():
        write_records(simulate(), folder / "study.nc")
        yield name, product("train", folder / "study.nc", *out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [(name, done.seconds, done.peak_mb) for name, done in runs(Path(scratch))]
    publish("scale_train", pd.DataFrame(rows, columns=["study", "seconds", "peak MB"]))
