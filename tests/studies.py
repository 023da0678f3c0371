"""Small studies for tests of training."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.options import DataOptions
from inoculum.data.records import Axis, RecordSet
from inoculum.io.tables.loading import load_table
from inoculum.store.model_file import save_model
from inoculum.training.assessment import fit_model, prepare_study
from inoculum.training.catalogue import build_recipes
from inoculum.training.study import study_of_records, with_mixtures
from inoculum.training.table_study import study_of_table


def traces(groups=8, each=2, classes=2, signal=1.0, seed=0, **columns):
    """Simulated traces with shared peaks and one marker a class; every group has every class."""
    rng = np.random.default_rng(seed)
    time = np.linspace(0, 10, 200)
    group, label = np.indices((groups, classes, each))[:2].reshape(2, -1)
    centres = np.r_[1.0, 2.5, 7.0, 8.5, np.linspace(3.5, 6, classes)]
    heights = np.c_[np.full((len(label), 4), 100), 30 * signal * np.eye(classes)[label]]
    peaks = np.exp(-(((time - centres[:, None]) / 0.12) ** 2))
    values = heights * rng.lognormal(0, 0.1, heights.shape) @ peaks
    values += rng.normal(5, 1, values.shape)
    samples = pd.DataFrame(
        {
            "file": [f"run{n}.csv" for n in range(len(label))],
            "label": [f"class {code}" for code in label],
            "group": [f"batch {number}" for number in group],
            "role": "sample",
            "synthetic": False,
        }
    )
    axes = (Axis("retention_time", "min", time),)
    return RecordSet(values.astype(np.float32), axes, "chromatogram", samples.assign(**columns))


def cultures(labels=("A", "B", "C", "A+B", "A+C"), batches=3, hours=2, signal=1.0, seed=0):
    """Simulated traces of batches, in which a marker of each organism rises hour by hour."""
    rng = np.random.default_rng(seed)
    time = np.linspace(0, 10, 200)
    kind, batch, hour = np.indices((len(labels), batches, hours)).reshape(3, -1)
    holds = np.array([[part in label for part in "ABC"] for label in labels])[kind]
    markers = 40 * signal * holds / holds.sum(axis=1, keepdims=True).clip(1)
    heights = np.c_[np.full((len(kind), 4), 100), markers * (hour[:, None] + 1) / hours]
    peaks = np.exp(-(((time - np.c_[[1.0, 2.5, 7.0, 8.5, 3.5, 4.75, 6]]) / 0.12) ** 2))
    values = heights * rng.lognormal(0, 0.1, heights.shape) @ peaks
    values += rng.normal(5, 1, values.shape)
    samples = pd.DataFrame(
        {
            "file": [f"run{n}.csv" for n in range(len(kind))],
            "label": np.array(labels)[kind],
            "group": [f"batch {number}" for number in kind * batches + batch],
            "hour": hour.astype(str),
        }
    ).assign(role="sample", synthetic=False)
    axes = (Axis("retention_time", "min", time),)
    return RecordSet(values.astype(np.float32), axes, "chromatogram", samples)


def with_columns(records, **columns):
    return replace(records, samples=records.samples.assign(**columns))


def table(batches=12, seed=0):
    """Simulated batches of five days, in which acid rises faster under the label `fast`."""
    rng = np.random.default_rng(seed)
    batch, day = np.indices((batches, 5)).reshape(2, -1)
    fast = batch % 2
    return pd.DataFrame(
        {
            "batch": [f"B{number}" for number in batch],
            "day": day,
            "label": np.where(fast, "fast", "slow"),
            "acid": 5 + day + 2 * fast + rng.normal(0, 0.6, len(day)),
            "sugar": 20 - 2 * day + rng.normal(0, 1, len(day)),
            "salt": rng.normal(5, 0.5, len(day)),
        }
    )


def study_of(data, mixtures=None, **options):
    settings = DataOptions(**options)
    if isinstance(data, RecordSet):
        study = study_of_records(data, Path("data"), None, settings)
    else:
        table = load_table(data, settings, courses=False)
        study = study_of_table(table, Path("data"), None, settings)
    return with_mixtures(study, None, mixtures)


def saved(path, data, recipe, **options):
    """Fit one recipe with no comparison, and save it. Gives the model and its inputs."""
    study = study_of(data, **options)
    model = fit_model(
        study, prepare_study(study), build_recipes(study, [recipe], 0)[0], None, np.ones(3)
    )
    save_model(model, study.samples.X, path)
    return model, study.samples.X


def write_traces(records, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, values in zip(records.samples["file"], records.values, strict=True):
        trace = pd.DataFrame({"time_min": records.axes[0].values, "intensity": values})
        trace.to_csv(folder / name, index=False)
    records.samples.to_csv(folder / "samples.csv", index=False)
    return folder
