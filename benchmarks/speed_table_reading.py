"""Reading large tables with all their roles, beside pandas' bare read_csv, and forecasting them."""

import tempfile
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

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


def at_the_limit(folder):
    """Nearly the most cells that a table may have, at full precision."""
    rng, path = np.random.default_rng(0), folder / "large.csv"
    values = [",".join(map(repr, row)) for row in rng.gamma(4, 1, (997, 37)).tolist()]
    with path.open("w") as file:
        file.write("batch,day," + ",".join(f"measure {at}" for at in range(37)) + "\n")
        file.writelines(f"B{at // 100},{at % 100},{values[at % 997]}\n" for at in range(499_000))
    seconds = best_seconds(lambda: load_table(path, TableOptions()), 1)
    return {
        "rows": 499_000,
        "load, s": seconds,
        "peak, MB": getrusage(RUSAGE_SELF).ru_maxrss // 1000,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sizes = [(24, 8, 10), (1000, 100, 10), (24, 8, 2000)]
        rows = [measure(Path(scratch), *size) for size in sizes]
        rows.append(at_the_limit(Path(scratch)))
    publish("speed_table_reading", pd.DataFrame(rows))
