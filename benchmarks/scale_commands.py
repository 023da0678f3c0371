"""Commands at the usual size and at ten times it, on simulated data, as whole processes.

python benchmarks/scale_commands.py [tables|traces|spectra ...]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import product, publish
from speed_table_reading import table

from inoculum.io.records.netcdf import write_records
from inoculum.simulation.gc import simulate_traces
from inoculum.simulation.gcims import simulate_records


def tables(folder: Path, times: int):
    rows, path, running = table(100 * times, 100, 10), folder / "rows.csv", folder / "running.csv"
    rows.to_csv(path, index=False)
    rows.tail(100).head(25).to_csv(running, index=False)
    name = f"{len(rows):,} rows"
    yield name, ("train", path, "--target", "strain", "--out", folder / "model")
    yield name, ("predict", folder / "model/model.inoculum", path, "--out", folder / "calls.csv")
    yield name, ("forecast", path, "--running", running, "--out", folder / "forecast")
    yield name, ("kinetics", path, "--columns", "pH,strain", "--out", folder / "kinetics")


def records(name: str, folder: Path):
    study, made = folder / "study.nc", folder / "made.nc"
    yield name, ("peaks", study, "--out", folder / "peaks")
    yield name, ("synthesize", study, "--out", made)
    yield name, ("compare", study, made, "--out", folder / "compared")
    yield name, ("train", study, "--out", folder / "model")
    yield name, ("predict", folder / "model/model.inoculum", study, "--out", folder / "calls.csv")


def traces(folder: Path, times: int):
    """7,500 points are what the reduction leaves of a trace of 60,000."""
    write_records(simulate_traces(7500, days=50 * times), folder / "study.nc")
    return records(f"{200 * times:,} traces of 7,500 points", folder)


def spectra(folder: Path, times: int):
    write_records(simulate_records((769, 174), batches=4 * times, hours=5), folder / "study.nc")
    return records(f"{200 * times:,} spectra of 769 x 174", folder)


def runs(kind):
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            for name, command in kind(Path(scratch), times):
                done = product(*command)
                yield name, command[0], done.seconds, done.peak_mb


if __name__ == "__main__":
    for kind in (tables, traces, spectra):
        if kind.__name__ in sys.argv or not sys.argv[1:]:
            columns = ["data", "command", "seconds", "peak MB"]
            publish(f"scale_{kind.__name__}", pd.DataFrame(runs(kind), columns=columns))
