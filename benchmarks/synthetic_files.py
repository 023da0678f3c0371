"""Whether gc-ims-tools reads from synthetic .mea files the axes and values that were written."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, peer, publish
from record_cases import PAPER_SHAPE

import inoculum
from inoculum.io.records.mea import read_mea
from inoculum.simulation.gcims import simulate_records


def check(name, data):
    with tempfile.TemporaryDirectory() as scratch:
        inoculum.synthesize(data, scratch, count=1)
        path = Path(scratch, "synthetic_1.mea")
        theirs, ours = peer("gcims_tools_axes", path).result, read_mea(path)
        errors = {
            f"{axis.name} error": np.abs(axis.values - theirs[axis.name]).max()
            for axis in ours.axes
        }
        same = theirs["sum"] == ours.values.sum(dtype=np.int64)
        return {"data": name, "shape": ours.values.shape, **errors, "same values": same}


def main():
    sets = {"simulated": simulate_records(PAPER_SHAPE, classes=1)}
    if (DATA / "spectra" / "candy").is_dir():
        sets["candy"] = DATA / "spectra" / "candy"
    publish("synthetic_files", pd.DataFrame([check(*pair) for pair in sets.items()]))


if __name__ == "__main__":
    main()
