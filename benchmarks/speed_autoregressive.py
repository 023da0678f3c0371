"""Autoregressive features of traces of 4,000 points, beside spectrum and statsmodels."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_seconds, peer, publish
from threadpoolctl import threadpool_limits

from inoculum.features.autoregressive import Autoregression
from inoculum.features.band_autoregression import BandAutoregression
from inoculum.simulation.gc import simulate_traces

JOBS = [
    ("Yule-Walker, order 40", Autoregression(), "spectrum aryule"),
    ("Burg, order 40", Autoregression(method="burg"), "spectrum arburg"),
    ("covariance, order 40", Autoregression(method="covariance"), "spectrum arcovar"),
    ("matched features", BandAutoregression(), "statsmodels yule_walker"),
]

if __name__ == "__main__":
    traces = simulate_traces(4000, days=25).values
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "traces.npy"), traces)
        theirs = peer("autoregression", Path(folder, "traces.npy")).result
    rows = []
    for job, transformer, other in JOBS:
        with threadpool_limits(1):
            ours = best_seconds(lambda step=transformer: step.fit_transform(traces), 5) / len(
                traces
            )
        rows.append((job, 1e3 * ours, other, 1e3 * theirs[other], theirs[other] / ours))
    columns = ["job", "inoculum ms", "peer", "peer ms", "times faster"]
    publish("speed_autoregressive", pd.DataFrame(rows, columns=columns))
