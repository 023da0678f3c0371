"""Simulated chromatograms whose peaks have heights that a test chooses."""

import numpy as np
import pandas as pd

from inoculum.data.records import Axis, RecordSet


def runs_with(heights, seed=0, **columns):
    """`heights` is (runs, peaks), over a noise of 0.1. The peaks stand at 1, 2, 3... minutes."""
    count, peaks = np.shape(heights)
    times = np.arange(0, peaks + 1, 0.02)
    shapes = np.exp(-0.5 * ((times - np.arange(1, peaks + 1)[:, None]) / 0.07) ** 2)
    values = heights @ shapes + np.random.default_rng(seed).normal(0, 0.1, (count, len(times)))
    sheet = {"label": "", "group": "", "role": "sample", **columns}
    samples = pd.DataFrame({"file": [f"run{n}.csv" for n in range(count)], **sheet}).astype(str)
    axes = (Axis("retention_time", "min", times),)
    return RecordSet(
        values.astype(np.float32), axes, "chromatogram", samples.assign(synthetic=False)
    )
