"""The paper's comparison, with and without Gaussian draws, beside a plain scikit-learn script.

    python benchmarks/speed_paper.py [PREPARED.nc]

Both get the same records and the same folds, and every core. By default the records are simulated
at the size of the paper's study.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, publish, run
from record_cases import read_study, simulated_study

from inoculum.core.options import RunOptions
from inoculum.core.parallel import workers
from inoculum.models.validation import cross_validate, make_folds
from inoculum.training.catalogue import build_recipes

RECIPES = ["pca-forest", "pca-forest+latent-gaussian"]
RECORDS = 214


def main():
    study = read_study(Path(sys.argv[1])) if sys.argv[1:] else simulated_study(hours=6)
    samples = study.samples
    samples = samples.take(np.random.default_rng(0).permutation(len(samples))[:RECORDS])
    folds = make_folds(samples, 1, 0)

    start = time.perf_counter()
    with workers(RunOptions()):
        outputs = cross_validate(build_recipes(study, RECIPES, 0), samples, folds)
    seconds = time.perf_counter() - start
    ours = [np.mean(outputs[name][0].argmax(axis=1) == samples.y) for name in RECIPES]

    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "study.npz"), X=samples.X, y=samples.y, folds=folds[0])
        plain = run(sys.executable, HERE / "peers" / "plain_paper.py", Path(scratch, "study.npz"))
    peer = plain.result
    table = pd.DataFrame(
        [("inoculum", seconds, *ours), ("plain script", peer["seconds"], *peer["accuracies"])],
        columns=["program", "seconds", "real", "real + synthetic"],
    )
    publish("speed_paper", table.assign(ratio=table["seconds"] / seconds))


if __name__ == "__main__":
    main()
