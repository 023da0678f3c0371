"""Can a correction learned from earlier days close potato's gap on later ones?

Corrections are compared forward in time within the earlier days. Only the best, and the
uncorrected model that `train` reports, are scored on the later days.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, publish
from sklearn.metrics import balanced_accuracy_score

from inoculum.core.folds import forward_split
from inoculum.core.options import DataOptions
from inoculum.models.ensemble import EnsembleClassifier
from inoculum.preprocessing.loading import load_records
from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.smoothing import typical_size
from inoculum.training.study import study_of_records


def uncorrected(X, y, days, new, **settings):
    return EnsembleClassifier(**settings).fit(X, y, days).predict(new)


def tuned_on_weeks(X, y, days, new):
    return uncorrected(X, y, days // 7, new)


def without_day_directions(X, y, days, new, count):
    """Project out the main directions in which days differ once classes are accounted for."""
    unit = typical_size(X)
    known, new = np.arcsinh(X / unit), np.arcsinh(new / unit)
    residuals = known - pd.DataFrame(known).groupby(y).transform("mean")
    directions = np.linalg.svd(residuals.groupby(days).mean(), full_matrices=False)[2][:count]
    known, new = (
        np.sinh(logs - (logs - known.mean(axis=0)) @ directions.T @ directions)
        for logs in (known, new)
    )
    return uncorrected(known, y, days, new)


def with_other_days_effects(X, y, days, new):
    """Add a copy of each trace that carries the difference between two random days."""
    unit, rng = typical_size(X), np.random.default_rng(0)
    logs = np.arcsinh(X / unit)
    effects = (logs - pd.DataFrame(logs).groupby(y).transform("mean")).groupby(days).mean()
    first, second = rng.choice(effects.to_numpy(), (2, len(X)))
    both = np.r_[X, unit * np.sinh(logs + first - second)]
    made = np.arange(len(both)) >= len(X)
    return EnsembleClassifier().fit(both, np.r_[y, y], np.r_[days, days], made).predict(new)


CORRECTIONS = {
    "none": uncorrected,
    "tuned by leaving out weeks": tuned_on_weeks,
    "2 day directions removed": partial(without_day_directions, count=2),
    "5 day directions removed": partial(without_day_directions, count=5),
    "other days' effects added": with_other_days_effects,
    "normalised views only": partial(uncorrected, views=("root", "relative", "coarse relative")),
}


def score(correction, samples, days, train, test):
    X = Registration().fit(samples.X[train]).transform(samples.X)
    calls = CORRECTIONS[correction](X[train], samples.y[train], days[train], X[test])
    return balanced_accuracy_score(samples.y[test], calls)


def main() -> None:
    records = load_records(DATA / "chromatograms" / "potato", DataOptions())
    study = study_of_records(records, Path(), None, DataOptions())
    days = study.dates.astype(int)
    earlier, later = forward_split(study.samples.groups, study.dates)
    cuts = np.quantile(days[earlier], [0.5, 0.6, 0.7, 0.8])
    inner = [(earlier[days[earlier] <= cut], earlier[days[earlier] > cut]) for cut in cuts]
    within = pd.Series(
        {
            name: np.mean([score(name, study.samples, days, *split) for split in inner])
            for name in CORRECTIONS
        }
    )
    scored = {
        name: score(name, study.samples, days, earlier, later) for name in ("none", within.idxmax())
    }
    table = pd.DataFrame({"within the earlier days": within, "later days": pd.Series(scored)})
    publish("later_days", table.reset_index(names="correction"))


if __name__ == "__main__":
    main()
