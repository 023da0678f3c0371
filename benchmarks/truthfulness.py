"""Are `train`'s claims true? Many simulated studies, without and with a class signal.

python benchmarks/truthfulness.py [STUDIES WITHOUT SIGNAL] [STUDIES WITH SIGNAL]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import publish

from inoculum.core.options import DataOptions, RunOptions
from inoculum.core.parallel import parallel_map, workers
from inoculum.models.recipe import fit_steps, outputs, resampled
from inoculum.simulation.gcims import simulate_records
from inoculum.training.assessment import repeats_for
from inoculum.training.catalogue import build_recipes
from inoculum.training.comparison import compare_recipes
from inoculum.training.study import study_of_records

SIGNALS = (0.1, 0.2, 0.4)


def simulated(signal: float, seed: int, classes: int, batches: int):
    records = simulate_records(batches=batches, hours=3, classes=classes, signal=signal, seed=seed)
    return study_of_records(records, Path("simulated"), None, DataOptions())


def one_study(case: tuple[float, int]) -> dict:
    signal, seed = case
    classes, batches = 2 + seed % 3, 3 + seed // 3 % 4
    study = simulated(signal, seed, classes, batches)
    recipes = build_recipes(study, [], seed=0)
    with workers(RunOptions(jobs=1)):
        result = compare_recipes(recipes, study.samples, repeats_for(study), seed=0)
    fresh = simulated(signal, 10_000 + seed, classes, batches=30).samples
    known = resampled(result.chosen.sampler, study.samples)
    calls = outputs(fit_steps(result.chosen.steps, known), fresh.X, study.task)
    truth, score = np.mean(calls.argmax(axis=1) == fresh.y), result.score
    return {
        "signal": signal,
        "estimate": score.value,
        "on fresh batches": truth,
        "better than chance": score.low > result.scoring.chance,
        "helps": result.synthesis.verdict == "helps",
        "covered": score.low <= truth <= score.high,
        "width": score.high - score.low,
    }


def main(without: int = 200, with_signal: int = 90) -> None:
    cases = [(0.0, seed) for seed in range(without)]
    cases += [(SIGNALS[n * 3 // with_signal], 1000 + n) for n in range(with_signal)]
    with workers(RunOptions()):
        studies = pd.DataFrame(parallel_map(one_study, cases, "")).groupby("signal")
    publish("truthfulness", studies.mean().assign(studies=studies.size()).reset_index())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
