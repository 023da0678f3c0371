"""Are `train`'s claims true? Many simulated studies, without and with a signal.

python benchmarks/truthfulness.py records|mixtures|tables|amounts STUDIES_A_SIGNAL [RECIPE ...]
python benchmarks/truthfulness.py markers [STUDIES]
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import publish

from inoculum.core.options import DataOptions, RunOptions
from inoculum.core.parallel import parallel_map, workers
from inoculum.data.records import Axis, RecordSet
from inoculum.io.tables.loading import load_table
from inoculum.models.recipe import fit_steps, outputs, resampled
from inoculum.simulation.gcims import simulate_records
from inoculum.training.assessment import repeats_for
from inoculum.training.catalogue import build_recipes
from inoculum.training.comparison import compare_recipes
from inoculum.training.regions import find_regions
from inoculum.training.study import study_of_records, with_mixtures
from inoculum.training.table_study import study_of_table

SIGNALS = {"records": (0, 0.1, 0.2), "mixtures": (0,), "tables": (0, 0.6), "amounts": (0, 1)}
# Studies a signal, and recipes; with none named, all the default ones are compared.
WHOLE_RUN = {
    "records": (24, "ensemble"),
    "mixtures": (60,),
    "tables": (72, "ensemble"),
    "amounts": (72, "ensemble"),
    "markers": (100,),
}
FIRST_SEED = 5000  # the estimate was developed on lower ones
ORIGIN, OPTIONS = Path("simulated"), DataOptions()


def simulated(kind: str, signal: float, seed: int, draw: int, batches: int):
    """One `draw` of batches from the population that `seed` sets."""
    classes = 2 + seed % 3
    if kind in ("records", "mixtures"):
        classes += 3 * (kind == "mixtures")  # four pure cultures come first
        records = simulate_records(
            batches=batches, hours=3, classes=classes, signal=signal, seed=seed + 10_000 * draw
        )
        return with_mixtures(study_of_records(records, ORIGIN, None, OPTIONS), None, None)
    width = (5, 12, 30)[seed // 12 % 3]
    effects = signal * np.random.default_rng(seed).normal(size=(classes, width))
    rng, batch = np.random.default_rng([seed, draw + 1]), np.repeat(np.arange(classes * batches), 3)
    noise = rng.normal(0, 0.7, (2, len(batch), width + 1))
    noise = noise[0] + noise[1, batch]
    values = noise[:, 1:]
    if kind == "tables":
        values = values + (10 / width) ** 0.4 * effects[batch % classes]
        target = np.array(list("ABCD"))[batch % classes]
    else:
        target = 2 * values @ effects[0] / width**0.5 + noise[:, 0]
    rows = pd.DataFrame(values).add_prefix("peak").assign(batch=batch, y=target)
    options = DataOptions(target="y", group="batch")
    return study_of_table(load_table(rows, options, courses=False), ORIGIN, None, options)


def one_study(kind: str, asked: tuple[str, ...], case: tuple[float, int]) -> dict:
    signal, seed = case
    study = simulated(kind, signal, seed, 0, batches=3 + seed // 3 % 4)
    recipes = build_recipes(study, asked, seed=0)
    with workers(RunOptions(jobs=1)):
        result = compare_recipes(recipes, study.samples, repeats_for(study), seed=0)
    fresh = simulated(kind, signal, seed, 1, batches=30).samples
    known = resampled(result.chosen.sampler, study.samples)
    calls = outputs(fit_steps(result.chosen.steps, known), fresh.X, study.task)
    scoring, score = study.task.scoring(fresh.y, fresh.groups), result.score
    truth = scoring.value(scoring.contributions(calls[None]))
    return {
        "signal": signal,
        "held out": result.held_out,
        "score": score.value,
        "on fresh batches": truth,
        "mean error": abs(score.value - truth),
        "better than chance": score.low > result.scoring.chance,
        "helps": result.synthesis.verdict == "helps" if result.synthesis else np.nan,
        "covered": score.low <= truth <= score.high,
        "width": score.high - score.low,
    }


def one_search(case: tuple[str, float, int]) -> dict:
    """Twelve groups of four traces with 30 peaks, the first five of which follow the target.

    Each peak varies by one deviation between groups, and by one within them.
    """
    design, effect, seed = case
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(12), 4)
    target = {
        "a class for each group": group % 2,
        "both classes in each group": np.arange(48) % 2,
        "an amount": (rng.normal(size=12)[group] + rng.normal(size=48)) / 2**0.5,
    }[design]
    logs = rng.normal(size=(12, 30))[group] + rng.normal(size=(48, 30))
    logs[:, :5] += effect * target[:, None] / (2 if design == "an amount" else 1)
    time, centres = np.arange(620.0), 20 * np.arange(1, 31)
    signals = (20 + logs) @ np.exp(-(((time - centres[:, None]) / 3) ** 2))
    signals = (signals + rng.normal(0, 0.3, signals.shape)).astype(np.float32)
    rows = pd.DataFrame({"file": range(48), "label": target, "group": group}).astype(str)
    rows = rows.assign(role="sample", synthetic=False)
    records = RecordSet(signals, (Axis("time", "", time),), "chromatogram", rows)
    task = "numbers" if design == "an amount" else "classes"
    study = study_of_records(records, ORIGIN, task, replace(OPTIONS, group="group"))
    places = find_regions(study, signals, [], seed).markers["time"].to_numpy()
    hits = (np.abs(places[:, None] - centres[:5]) < 8) & (effect > 0)
    return {
        "design": design,
        "effect": effect,
        "false discovery rate": np.mean(~hits.any(axis=1)) if len(places) else 0.0,
        "markers found": hits.any(axis=0).mean(),
    }


def measure(kind: str, count: int = 100, *asked: str) -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + int(count))
    if kind == "markers":
        designs = "a class for each group", "both classes in each group", "an amount"
        cases = [(d, effect, seed) for d in designs for effect in (0, 2, 3) for seed in seeds]
        work, keys = one_search, ["design", "effect"]
    else:
        cases = [(signal, seed) for signal in SIGNALS[kind] for seed in seeds]
        work, keys = partial(one_study, kind, asked), ["signal"]
    with workers(RunOptions()):
        studies = pd.DataFrame(parallel_map(work, cases, "")).groupby(keys)
    publish(f"truthfulness_{kind}", studies.mean().assign(studies=studies.size()).reset_index())


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(*sys.argv[1:])
    else:
        for kind, design in WHOLE_RUN.items():
            measure(kind, *design)
