"""Processor time for each trace's peaks, beside hplc-py. Neither side's reading is counted."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, peer, publish

import inoculum
from inoculum.core.options import RecordOptions
from inoculum.quantification.runs import Runs
from inoculum.quantification.traces.finding import find_in_traces

PEER_RUNS = 6


def compare(name, folder, start, scratch):
    """Both begin at `start`, since hplc-py fails on the dip before the first peaks."""
    options = RecordOptions(crop=[f"retention_time={start}:"])
    runs = Runs.of(folder, options)
    records = [source.read() for source in runs.sources]
    held = [replace(x, held=record) for x, record in zip(runs.sources, records, strict=True)]
    seconds = []
    for _ in range(3):
        began = time.process_time()
        find_in_traces(replace(runs, sources=held), options)
        seconds.append((time.process_time() - began) / len(records))

    times = records[0].axes[0].values
    chosen = np.linspace(1, len(records) - 2, PEER_RUNS).astype(int)
    values = [records[at].values[times >= start] for at in chosen]
    np.savez(scratch / "traces.npz", times=times[times >= start], values=values)
    theirs = pd.Series(peer("hplc_py_peaks", scratch / "traces.npz").result["seconds"], dtype=float)
    return {
        "study": name,
        "runs": len(records),
        "ms a run": 1e3 * min(seconds),
        "hplc-py ms": 1e3 * theirs.median(),
        "hplc-py failed": f"{theirs.isna().sum()} of {PEER_RUNS}",
        "times faster": theirs.median() / min(seconds),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        inoculum.simulate("hplc", scratch / "lab")
        rows = [
            compare("gut cultures", DATA / "peaks/broths", 11.5, scratch),
            compare("simulated fermentations", scratch / "lab/runs", 7.5, scratch),
        ]
    publish("speed_trace_peaks", pd.DataFrame(rows))
