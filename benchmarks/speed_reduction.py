"""Reading, compression, baseline and alignment of full-size GC-IMS files, beside gc-ims-tools.

    python benchmarks/speed_reduction.py [FOLDER]

Without a folder, the full-size simulated study (8.3 GB) is written to benchmarks/results once.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RESULTS, best_seconds, peer, product, publish
from threadpoolctl import threadpool_limits

import inoculum
from inoculum.core.options import RecordOptions
from inoculum.io.records.mea import read_mea
from inoculum.preprocessing.plan import plan_reduction
from inoculum.preprocessing.reduction import compress, remove_baseline
from inoculum.preprocessing.registration import Registration
from inoculum.simulation.gcims import simulate_records

# The peer's time for a record does not depend on their number, so it gets fewer.
PEER_FILES, PEER_RECORDS = 16, 3


def compress_seconds(path, **options):
    plan = plan_reduction(read_mea(path), path.name, RecordOptions(**options))
    return best_seconds(lambda: compress(read_mea(path), path.name, plan), 10)


def reading_rows(folder, scratch):
    files = sorted(folder.rglob("*.mea"))
    theirs = peer("gcims_tools_reduction", "compress", *files[:PEER_FILES])
    each = theirs.result["seconds"]
    loop = theirs.seconds + np.median(each) * (len(files) - len(each))
    # The first run brings the files into the page cache, where the peer's were too.
    command = "prepare", folder, "--out", scratch / "study.nc", "--overwrite", "--quiet"
    ours = min((product(*command) for _ in range(2)), key=lambda run: run.seconds)
    whole = compress_seconds(files[0], rip="keep", level=3)
    return [
        ("one file, default reduction", compress_seconds(files[0]), min(each), None),
        ("one file, uncropped at level 3", whole, min(each), None),
        (f"prepare {len(files)} files, whole process", ours.seconds, loop, ours.peak_mb),
    ]


def alignment_row(scratch):
    stack = simulate_records((769, 174), batches=2, hours=2).values
    np.save(scratch / "records.npy", stack[:: len(stack) // PEER_RECORDS][:PEER_RECORDS])
    theirs = peer("gcims_tools_reduction", "align", scratch / "records.npy").result["seconds"]
    ours = best_seconds(
        lambda: Registration().fit_transform(np.array([remove_baseline(each) for each in stack]))
    )
    return "baseline and alignment, a record of 769 x 174", ours / len(stack), theirs, None


if __name__ == "__main__":
    study = Path(sys.argv[1]) if sys.argv[1:] else RESULTS / "full"
    if not study.exists():
        inoculum.simulate("gcims", study, full_size=True)
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        rows = [*reading_rows(study, Path(temporary)), alignment_row(Path(temporary))]
    table = pd.DataFrame(rows, columns=["job", "inoculum s", "peer s", "peak MB"])
    table.insert(3, "times faster", table["peer s"] / table["inoculum s"])
    publish("speed_reduction", table)
