"""Prediction sets, unfamiliar records, regions and numeric targets, on held-out groups."""

from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, publish
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold

import inoculum
from inoculum.core.folds import grouped_splits
from inoculum.core.options import DataOptions
from inoculum.preprocessing.loading import load_records
from inoculum.simulation.gcims import simulate_records
from inoculum.simulation.volatiles import planted_peaks
from inoculum.training.assessment import fit_model, prepare_study
from inoculum.training.catalogue import build_recipes, novelty_step, preparation
from inoculum.training.novelty import held_out_novelty
from inoculum.training.study import study_of_records

SHAPE = (306, 142)
SHUFFLES = (7, 8, 9)


def folds(records, count, seeds=(7,)):
    groups, labels = (records.samples[name].to_numpy(str) for name in ("group", "label"))
    splits = [split for seed in seeds for split in grouped_splits(groups, labels, count, seed)]
    return [map(records.take, split) for split in splits]


def prediction_sets(name, records):
    parts = []
    for train, test in folds(records, 4):
        calls = inoculum.predict(inoculum.train(train).model, test).table
        parts.append(calls.assign(label=test.samples["label"]))
    calls = pd.concat(parts)
    sets = zip(calls["label"], calls["prediction_set"].str.split(" | ", regex=False), strict=True)
    return {
        "data": name,
        "coverage": np.mean([label in names for label, names in sets]),
        "mean set size": calls["set_size"].mean(),
        "mean confidence": calls["confidence"].mean(),
        "accuracy": (calls["prediction"] == calls["label"]).mean(),
    }


def flagged(train, test):
    """The limit of the familiar does not depend on the recipe, so none is compared."""
    study = study_of_records(train, Path(), None, DataOptions())
    novelty, _ = held_out_novelty([*preparation(study), novelty_step(study)], study.samples, seed=0)
    model = fit_model(
        study, prepare_study(study), build_recipes(study, ["pls-da"], 0)[0], None, novelty
    )
    return test.samples.assign(flagged=model.predict(test.values)["unfamiliar"])


def unfamiliar(potato):
    known = pd.concat(flagged(train, test) for train, test in folds(potato, 4, SHUFFLES))
    yield {"class": "all of potato", "flagged when known": known["flagged"].mean()}
    for label, rows in known.groupby("label"):
        left_out = pd.concat(
            flagged(train.take((train.samples["label"] != label).to_numpy()), test)
            for train, test in folds(potato, 4, SHUFFLES)
        )
        yield {
            "class": label,
            "flagged when known": rows["flagged"].mean(),
            "flagged when left out": left_out["flagged"][left_out["label"] == label].mean(),
        }
    fresh = pd.concat(
        flagged(simulate_records(SHAPE, seed=n), simulate_records(SHAPE, unseen=True, seed=50 + n))
        for n in range(4)
    )
    shares = fresh.groupby(fresh["label"] == "B. subtilis")["flagged"].mean()
    yield {
        "class": "simulated: ten known classes, a fifth organism",
        "flagged when known": shares[False],
        "flagged when left out": shares[True],
    }


def markers_among_regions(seed):
    result = inoculum.train(simulate_records(SHAPE, seed=seed), recipe="pls-da")
    top = result.assessment.regions.table[:10]
    times, drifts = (top.iloc[:, column].to_numpy()[:, None] for column in (1, 4))
    markers = planted_peaks().query("role == 'marker' and organism != 'B. subtilis'")
    near = np.abs(times - markers["retention_time"].to_numpy()) < 15
    monomer, dimer = (
        np.abs(drifts - markers[name].to_numpy()) < 0.03
        for name in ("drift_time", "dimer_drift_time")
    )
    hits = near & (monomer | dimer)
    return {"seed": seed, "on markers": hits.any(axis=1).sum(), "distinct": hits.any(axis=0).sum()}


def concentration_errors(smoke, target):
    errors = []
    for train, test in folds(smoke, 4):
        y, truth = (part.samples[target].astype(float).to_numpy() for part in (train, test))
        guesses = {
            "inoculum": inoculum.train(train, target=target).model.outputs(test.values)[:, 0]
        }
        unit = np.median(np.abs(train.values))
        for name, scale in {"PLS": np.asarray, "PLS on arcsinh": np.arcsinh}.items():
            X, new = (scale(part.values.reshape(len(part), -1) / unit) for part in (train, test))
            search = GridSearchCV(
                PLSRegression(scale=False),
                {"n_components": range(1, 16)},
                scoring="neg_mean_squared_error",
                cv=GroupKFold(5),
            )
            guesses[name] = search.fit(X, y, groups=train.samples["group"]).predict(new)
        errors.append(pd.DataFrame(guesses).sub(truth, axis=0))
    return {"target": target, **(pd.concat(errors) ** 2).mean() ** 0.5}


def main() -> None:
    potato = load_records(DATA / "chromatograms" / "potato", DataOptions())
    smoke = load_records(DATA / "spectra" / "smoke", DataOptions())
    publish("unfamiliar", pd.DataFrame(unfamiliar(potato)))
    publish("regions", pd.DataFrame(map(markers_among_regions, range(3))))
    sets = [prediction_sets("potato", potato), prediction_sets("smoke", smoke)]
    publish("prediction_sets", pd.DataFrame(sets))
    errors = [concentration_errors(smoke, name) for name in ("cigarette", "diesel", "wood_smoke")]
    publish("concentration_rmse", pd.DataFrame(errors))


if __name__ == "__main__":
    main()
