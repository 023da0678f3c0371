"""The sets of records that the benchmarks of synthetic records share, and how they are scored."""

from pathlib import Path

import numpy as np
from harness import DATA

from inoculum.core.options import DataOptions
from inoculum.models.pca_forest import PCAForestClassifier
from inoculum.models.recipe import fit_steps, outputs
from inoculum.preprocessing.loading import load_records
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.simulation.gcims import simulate_records
from inoculum.training.study import study_of_records

PAPER_SHAPE = (769, 174)


def study_of(records):
    return study_of_records(records, Path("records"), "classes", DataOptions())


def read_study(path):
    return study_of(load_records(path, DataOptions()))


def simulated_study(batches=4, hours=5, **settings):
    return study_of(simulate_records(PAPER_SHAPE, batches=batches, hours=hours, **settings))


def real_studies(*folders):
    """Those of the folders under the real data that are present, by name."""
    return {Path(name).name: read_study(DATA / name) for name in folders if (DATA / name).is_dir()}


def paper_classifier(seed=0):
    return [LogMinMax(), PCAForestClassifier(random_state=seed)]


def hits(steps, training, test):
    """Whether each test record is called rightly by `steps` fitted on the training records."""
    return outputs(fit_steps(steps, training), test.X, training.task).argmax(axis=1) == test.y


def some_of_each_class(y, count, rng):
    """Positions of `count` records of each class, but never more than half of it."""
    classes = (np.flatnonzero(y == code) for code in np.unique(y))
    return np.concatenate([rng.permutation(at)[: min(count, len(at) // 2)] for at in classes])
