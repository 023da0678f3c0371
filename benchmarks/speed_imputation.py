"""Time and memory of `inoculum impute`, as a whole process, as simulated tables grow tenfold."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import product, publish

# Batches, times and columns.
SHAPES = [(100, 10, 12), (1000, 10, 12), (10_000, 10, 12), (10, 10, 200), (10, 10, 2000)]


def simulated(batches: int, times: int, columns: int) -> pd.DataFrame:
    """Logistic curves that run at each batch's own pace, with a tenth of the cells lost."""
    rng = np.random.default_rng(0)
    batch, hour = np.divmod(np.arange(batches * times), times)
    progress = (hour * rng.lognormal(0, 0.2, batches)[batch])[:, None]
    values = 10 / (1 + np.exp(rng.normal(size=columns) * (progress - times * rng.random(columns))))
    values = (values * rng.lognormal(0, 0.05, values.shape)).round(4)
    values[rng.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values).add_prefix("compound ").assign(batch=batch, hour=hour)


if __name__ == "__main__":
    rows = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            simulated(*shape).to_csv(Path(folder, "gappy.csv"), index=False)
            run = product("impute", Path(folder, "gappy.csv"), "--out", Path(folder, "full.csv"))
        rows.append((shape[0], shape[0] * shape[1], shape[2], run.seconds, run.peak_mb))
    columns = ["batches", "rows", "columns", "seconds", "peak MB"]
    publish("speed_imputation", pd.DataFrame(rows, columns=columns))
