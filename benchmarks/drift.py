"""Grouped accuracy on the potato chromatograms against added drift, beside MiniRocket.

Each of a few evenly spaced points of every trace moves by up to a share of the run. With 2 knots
the drift is linear. All methods get the same traces and the same folds of days.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, peer, publish
from threadpoolctl import threadpool_limits

import inoculum
from inoculum.core.folds import assign_folds
from inoculum.models.ensemble import EnsembleClassifier
from inoculum.models.pls import PLSClassifier
from inoculum.models.recipe import Recipe, fit_recipes, outputs
from inoculum.models.samples import Samples
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.preprocessing.warping import warp
from inoculum.training.catalogue import AR_RECIPES

DRIFTS = [(0, 2), (0.005, 2), (0.01, 2), (0.02, 2), (0.04, 2), (0.02, 6)]
REPEATS = 2
RECIPES = {
    "ensemble": [Registration(), EnsembleClassifier()],
    "aligned PLS-DA": [Registration(), LogMinMax(), PLSClassifier()],
    **{name: steps(0) for name, steps in AR_RECIPES.items()},
}


def drifted(traces, share, knots, rng):
    rows = traces.shape[1]
    places = np.linspace(0, rows - 1, knots)
    shifts = rng.uniform(-share, share, (len(traces), knots)) * rows
    return warp(traces, np.array([np.interp(np.arange(rows), places, each) for each in shifts]))


def accuracies(samples, folds):
    right = dict.fromkeys(RECIPES, 0)
    recipes = [Recipe(name, steps) for name, steps in RECIPES.items()]
    for fold in np.unique(folds):
        held = folds == fold
        for name, fitted in fit_recipes(recipes, samples.take(np.flatnonzero(~held))):
            scores = outputs(fitted, samples.X[held], samples.task)
            right[name] += np.sum(scores.argmax(axis=1) == samples.y[held]) / len(samples)
    return right


if __name__ == "__main__":
    records = inoculum.prepare(DATA / "chromatograms" / "potato").records
    labels, days = (np.unique_inverse(records.samples[name])[1] for name in ("label", "group"))
    rows, stacks, splits = [], [], []
    for seed in range(100, 100 + REPEATS):
        for share, knots in DRIFTS:
            stacks.append(drifted(records.values, share, knots, np.random.default_rng(seed)))
            splits.append(assign_folds(days, labels, 5, seed))
            with threadpool_limits(1):
                scores = accuracies(Samples.real(stacks[-1], labels, days), splits[-1])
            rows.append({"knots": knots, "drift": share, **scores})
    table = pd.DataFrame(rows)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "cases.npz"), stacks=stacks, folds=splits, labels=labels)
        table = table.assign(**peer("minirocket", Path(folder, "cases.npz")).result)
    publish("drift", table.groupby(["knots", "drift"], as_index=False).mean())
