"""Reading large tables with all their roles, beside pandas' bare read_csv, and forecasting them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_seconds, publish

import inoculum
from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table


def table(batches, times, taxa):
    rng = np.random.default_rng(0)
    rows = batches * times
    keys = {
        "batch": np.repeat([f"B{at}" for at in range(batches)], times),
        "day": np.tile(np.arange(times), batches),
        "strain": np.repeat(rng.choice(["x", "y"], batches), times),
    }
    chemistry = {name: rng.gamma(4, 1, rows).round(3) for name in ("pH", "sugar", "acid")}
    shares = rng.dirichlet(np.full(taxa, 0.3), rows)
    reads = rng.multinomial(rng.integers(5_000, 50_000, rows), shares)
    return pd.DataFrame(keys | chemistry).join(pd.DataFrame(reads).add_prefix("taxon "))


def measure(folder, batches, times, taxa):
    frame, path = table(batches, times, taxa), folder / "table.csv"
    frame.to_csv(path, index=False)
    assert len(load_table(path, TableOptions()).roles.parts) == taxa
    running = frame.tail(times).head(times // 4)
    return {
        "rows": len(frame),
        "batches": batches,
        "taxa": taxa,
        "read_csv, s": best_seconds(lambda: pd.read_csv(path)),
        "load, s": best_seconds(lambda: load_table(path, TableOptions()), 2),
        "forecast, s": best_seconds(
            lambda: inoculum.forecast(path, running=running, until="pH < 2"), 1
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = [(24, 8, 10), (1000, 100, 10), (24, 8, 2000)]
        rows = [measure(Path(scratch), *size) for size in sizes]
    publish("speed_table_reading", pd.DataFrame(rows))
