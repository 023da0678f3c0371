"""`peaks` on full-size GC-IMS files, beside the peak finder of gc-ims-tools.

    python benchmarks/speed_map_peaks.py [FOLDER]

Without a folder, the full-size simulated study (8.3 GB) is written to benchmarks/results once.
The peer only finds peaks, in records that are already reduced. Both get those same records.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RESULTS, peer, product, publish

import inoculum
from inoculum.simulation.gcims import simulate_records

PEER_RECORDS = 2  # its time for a record does not depend on their number


def record_row(scratch):
    records = simulate_records((769, 174), batches=2, hours=3)
    np.save(scratch / "records.npy", records.values[-PEER_RECORDS:])
    theirs = peer("gcims_tools_peaks", scratch / "records.npy").result["seconds"]
    start = time.process_time()
    inoculum.peaks(records, jobs=1)
    ours = (time.process_time() - start) / len(records)
    return "a reduced record, processor time", ours, theirs, None


def study_row(folder, scratch):
    whole = product("peaks", folder, "--out", scratch / "peaks", "--quiet")
    files = len(list(folder.rglob("*.mea")))
    return f"{files} files to a report, whole process", whole.seconds, None, whole.peak_mb


if __name__ == "__main__":
    study = Path(sys.argv[1]) if sys.argv[1:] else RESULTS / "full"
    if not study.exists():
        inoculum.simulate("gcims", study, full_size=True)
    with tempfile.TemporaryDirectory() as temporary:
        rows = [record_row(Path(temporary)), study_row(study, Path(temporary))]
    table = pd.DataFrame(rows, columns=["job", "inoculum s", "peer s", "peak MB"])
    table.insert(3, "times faster", table["peer s"] / table["inoculum s"])
    publish("speed_map_peaks", table)
