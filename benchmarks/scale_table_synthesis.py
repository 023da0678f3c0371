"""How `synthesize` and `compare` grow when a simulated table gets ten times as long or as wide."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import product, publish

# Batches, samples in each, and columns; at the usual size and at ten times it.
SHAPES = {
    "rows": ((10_000, 1, 10), (100_000, 1, 10)),
    "taxa": ((25, 8, 200), (25, 8, 2000)),
    "batches": ((100, 10, 20), (1000, 10, 20)),
    "samples a batch": ((10, 1000, 10), (10, 10_000, 10)),
}


def simulated(batches: int, samples: int, columns: int) -> pd.DataFrame:
    """Amounts that follow time and three hidden traits of a batch; read counts if they are many."""
    rng, hours = np.random.default_rng(0), np.tile(np.arange(samples), batches)
    traits = rng.standard_normal((batches, 3)).repeat(samples, axis=0)
    logs = np.c_[traits / 3, 2 * hours / samples] @ rng.standard_normal((4, columns))
    amounts = np.exp(logs + rng.normal(0, 0.1, logs.shape) + rng.normal(0, 1.5, columns))
    values = rng.poisson(5 * amounts) if columns > 100 else amounts.round(4)
    table = pd.DataFrame(values).add_prefix("x")
    if samples == 1:
        return table
    keys = {"batch": np.arange(batches).repeat(samples), "hour": hours}
    return pd.concat([pd.DataFrame(keys), table], axis=1)


def measure(name: str, shape: tuple[int, int, int]) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        real, made = Path(scratch, "real.csv"), Path(scratch, "made.csv")
        simulated(*shape).to_csv(real, index=False)
        runs = {
            "synthesize": product("synthesize", real, "--out", made),
            "compare": product("compare", real, made, "--out", Path(scratch, "report")),
        }
    row = {"more": name, "rows": shape[0] * shape[1], "columns": shape[2]}
    for command, run in runs.items():
        row |= {f"{command} s": run.seconds, f"{command} MB": run.peak_mb}
    return row


if __name__ == "__main__":
    rows = [measure(name, shape) for name, shapes in SHAPES.items() for shape in shapes]
    publish("scale_table_synthesis", pd.DataFrame(rows))
