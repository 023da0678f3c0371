"""What each synthesiser of records adds to a model, and how like real records its own are."""

import numpy as np
import pandas as pd
from harness import publish
from record_cases import hits, real_studies, simulated_study, some_of_each_class
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from inoculum.fidelity.records.likeness import KEPT_HEIGHT, measure_fidelity
from inoculum.models.recipe import resampled
from inoculum.models.samples import Samples
from inoculum.models.validation import cross_validate, make_folds
from inoculum.simulation.volatiles import planted_peaks
from inoculum.synthesis.methods import DEFAULT_METHOD, METHODS, record_sampler
from inoculum.training.catalogue import build_recipes

DRIFTS, SEEDS, REAL_A_CLASS, REPEATS = (0, 0.01, 0.02), 16, 5, 2
RECIPES = [
    "pca-forest",
    *(f"pca-forest+{method}" for method in METHODS),
    "ensemble",
    f"ensemble+{DEFAULT_METHOD}",
]
SEARCHED_SECONDS = 25  # on each side of a planted peak: its drift, and a little more


def simulated_gains(drift):
    """Five records a class, doubled by synthesis, and scored on 100 records of new batches."""
    rows = []
    for seed in range(SEEDS):
        study = simulated_study(3, 5, drift=drift, seed=seed)
        test = simulated_study(2, 5, drift=drift, seed=1000 + seed).samples
        chosen = some_of_each_class(study.samples.y, REAL_A_CLASS, np.random.default_rng(seed))
        few, recipes = study.samples.take(chosen), build_recipes(study, RECIPES, seed)
        rows.append(
            {r.name: hits(r.steps, resampled(r.sampler, few), test).mean() for r in recipes}
        )
    scores = 100 * pd.DataFrame(rows)
    for name in RECIPES:
        gain = scores[name] - scores[name.partition("+")[0]]
        margin = stdtrit(SEEDS - 1, 0.975) * gain.sem()
        yield row(f"simulated, {drift:.0%} drift", name, scores[name].mean(), gain.mean(), margin)


def real_gains(name, study):
    """Balanced accuracy on held-out groups, with the set doubled inside each fold."""
    samples = study.samples
    recipes = build_recipes(study, RECIPES, 0)
    outputs = cross_validate(recipes, samples, make_folds(samples, REPEATS, 0))
    scoring = samples.task.scoring(samples.y, samples.groups, samples.testable)
    credits = {recipe: scoring.contributions(scores) for recipe, scores in outputs.items()}
    for recipe, earned in credits.items():
        gain = scoring.gain(earned, credits[recipe.partition("+")[0]])
        score = scoring.value(earned)
        yield row(name, recipe, 100 * score, 100 * gain.value, 100 * (gain.high - gain.value))


def row(data, recipe, score, gain, margin):
    shown = f"{gain:+.1f} ± {margin:.1f}" if "+" in recipe else ""
    return {"data": data, "recipe": recipe, "accuracy": score, "gain": shown}


def fidelity(name, study):
    real, drifts = study.samples, study.drifts is not False
    samplers = {method: record_sampler(method, drifts=drifts) for method in METHODS}
    samplers["latent-gaussian, d = 128"] = record_sampler(latent_size=128)
    for method, sampler in samplers.items():
        X, y = sampler.fit(real.X, real.y, real.groups).sample(np.arange(len(real)))
        made = Samples.real(X, y, np.arange(len(y)))
        figures = vars(measure_fidelity(real, made, drifts, 0)[0])
        planted = planted_recall(study, made) if name == "simulated" else np.nan
        yield {"data": name, "method": method, **figures, "planted_recall": planted}


def planted_recall(study, made):
    """How often the simulator's small peaks reach half their usual height, made over real.

    This looks where the peaks were planted, so it depends on no registration or peak finding.
    """
    times, drift = (axis.values for axis in study.records.axes)
    shown = np.zeros(2)
    for peak in planted_peaks().query("small").itertuples():
        rows = np.abs(times - peak.retention_time) < SEARCHED_SECONDS
        column = np.abs(drift - peak.drift_time).argmin()
        for code in (code for code, label in enumerate(study.classes) if peak.organism in label):
            windows = [part.X[:, rows, column][part.y == code] for part in (study.samples, made)]
            heights = [part.max(axis=1) - np.quantile(part, 0.25, axis=1) for part in windows]
            shown += [np.mean(part >= KEPT_HEIGHT * np.median(heights[0])) for part in heights]
    return shown[1] / shown[0]


def main():
    real = real_studies("spectra/candy", "spectra/smoke", "chromatograms/potato")
    studies = {"simulated": simulated_study(), **real}
    rows = [row for name, study in studies.items() for row in fidelity(name, study)]
    publish("synthetic_records_fidelity", pd.DataFrame(rows))
    rows = [row for drift in DRIFTS for row in simulated_gains(drift)]
    rows += [row for name, study in real.items() for row in real_gains(name, study)]
    publish("synthetic_records_gains", pd.DataFrame(rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
