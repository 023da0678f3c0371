"""MICE beside miceforest, on the same gaps and one core each.

The error is that of the mean of the imputations. It is given for as many imputations as miceforest
makes, and for four times as many, which spends some of the lead in time on a steadier mean.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import peer, publish
from imputation_cases import TABLES, as_codes, complete_table, standard_error
from threadpoolctl import threadpool_limits

from inoculum.imputation.chained import MICEImputer

IMPUTATIONS, ITERATIONS = 5, 3
SMALL = ("ecoli", "yeast")


def compare(name: str, seed: int, folder: Path) -> Iterator[tuple]:
    table, numbers, _ = complete_table(name)
    values, categories = as_codes(table)
    measured = table.columns.isin(numbers)
    hidden = (np.random.default_rng(seed).random(values.shape) < 0.2) & measured
    gappy = np.where(hidden, np.nan, values)

    def error(draws: np.ndarray) -> float:
        mean = pd.DataFrame(draws.mean(axis=0), columns=table.columns)
        return standard_error(mean, table[numbers], hidden[:, measured])

    source, target = folder / "gappy.npy", folder / "draws.npy"
    np.save(source, gappy)
    run = peer("miceforest_tables", source, categories, IMPUTATIONS, ITERATIONS, target)
    for count in (IMPUTATIONS, 4 * IMPUTATIONS):
        imputer = MICEImputer(count, ITERATIONS, categories, random_state=0)
        with threadpool_limits(1):
            start = time.process_time()
            draws = imputer.fit(gappy).draw(gappy)
            seconds = time.process_time() - start
        yield name, count, seconds, run.result["seconds"], error(draws), error(np.load(target))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # The two smallest tables hide too few cells for one mask to say much.
        runs = [(name, seed) for name in TABLES for seed in range(3 if name in SMALL else 1)]
        rows = [row for name, seed in runs for row in compare(name, seed, Path(scratch))]
    columns = ["table", "imputations", "seconds", "miceforest seconds", "error", "miceforest error"]
    means = pd.DataFrame(rows, columns=columns).groupby(columns[:2], sort=False).mean()
    means["times faster"] = means["miceforest seconds"] / means["seconds"]
    publish("speed_mice", means.reset_index())
