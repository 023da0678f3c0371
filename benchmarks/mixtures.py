"""Calls of simulated cultures and their pairs on fresh batches, beside unrelated classes.

python benchmarks/mixtures.py [STUDIES]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import publish

import inoculum

FIRST_SEED = 5000  # the method was developed on lower ones
WAYS = {
    "default": ("", {}),
    "pure cultures only": ("GCIMS_pure_cultures", {"mixtures": 2}),
    "unrelated classes, ensemble": ("", {"task": "classes", "recipe": "ensemble"}),
    "unrelated classes, PLS-DA": ("", {"task": "classes", "recipe": "pls-da"}),
}


def one_study(seed: int, interacting: bool) -> list[dict]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        known, fresh = Path(scratch, "known"), Path(scratch, "fresh")
        inoculum.simulate("gcims", known, seed=seed, interacting=interacting)
        inoculum.simulate("gcims", fresh, seed=seed + 10_000, interacting=interacting)
        for way, (folder, options) in WAYS.items():
            score = inoculum.predict(inoculum.train(known / folder, **options).model, fresh).score
            figures = {"right": score["accuracy"], "confidence": score["mean_confidence"]}
            figures |= {"coverage": score["coverage"], "records": score["samples"]}
            rows.append({"interacting": interacting, "trained": way, **figures})
    return rows


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + int(sys.argv[1] if sys.argv[1:] else 5))
    studies = [row for hard in (False, True) for seed in seeds for row in one_study(seed, hard)]
    ways = pd.DataFrame(studies).groupby(["interacting", "trained"], sort=False)
    publish("mixtures", ways.mean().assign(worst=ways["right"].min()).reset_index())
